//! Plans the frame of a window: `ROWS`, `RANGE` or `GROUPS`, with its two bounds.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, WindowFrame, WindowFrameBound, WindowFrameUnits};
use icesonde_functions::{ArithmeticOperator, SqlType};
use sqlparser::ast;
use sqlparser::ast::WindowFrameBound::{CurrentRow, Following, Preceding};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::scope::Scope;
use super::typed::TypedExpr;

/// The distance by which DataFusion writes `UNBOUNDED`.
pub(super) const UNBOUNDED: ScalarValue = ScalarValue::UInt64(None);

impl ClausePlanner<'_> {
    /// Plans a frame, or with `None` the default one, which ends at the row's last peer. `keys` are
    /// those of the window's `ORDER BY`. A `RANGE` with a distance converts its one key in place.
    pub(super) fn plan_frame(
        &mut self,
        frame: Option<&ast::WindowFrame>,
        keys: &mut [TypedExpr],
        scope: &Scope,
    ) -> Result<WindowFrame> {
        let frame = frame.unwrap_or(&ast::WindowFrame {
            units: ast::WindowFrameUnits::Range,
            start_bound: Preceding(None),
            end_bound: None,
        });
        let start = &frame.start_bound;
        let end = frame.end_bound.as_ref().unwrap_or(&CurrentRow);
        if bound_rank(start) > bound_rank(end)
            || matches!(start, Following(None))
            || matches!(end, Preceding(None))
        {
            return Err(backward_frame());
        }

        let distances =
            self.plan_all([start, end].into_iter().filter_map(written_distance), scope)?;
        // With no order, all rows of a partition are peers.
        if frame.units != ast::WindowFrameUnits::Rows && keys.is_empty() && distances.is_empty() {
            return Ok(WindowFrame::new(None));
        }
        let (units, distances) = match (frame.units, keys) {
            (ast::WindowFrameUnits::Rows, _) => {
                (WindowFrameUnits::Rows, row_distances(&distances)?)
            }
            (ast::WindowFrameUnits::Groups, [_, ..]) => {
                (WindowFrameUnits::Groups, row_distances(&distances)?)
            }
            (_, [_, ..]) if distances.is_empty() => (WindowFrameUnits::Range, Vec::new()),
            (ast::WindowFrameUnits::Range, [key]) => {
                (WindowFrameUnits::Range, range_distances(key, distances)?)
            }
            _ => {
                return Err(PlanError::mistake(
                    "this frame needs an ORDER BY with one key",
                    "Add one, or use ROWS.",
                ));
            }
        };

        let is_backward = match (start, end, &distances[..]) {
            (Preceding(_), Preceding(_), [to_start, to_end]) => to_start < to_end,
            (Following(_), Following(_), [to_start, to_end]) => to_start > to_end,
            _ => false,
        };
        if is_backward {
            return Err(backward_frame());
        }

        let mut distances = distances.into_iter();
        let [start, end] = [start, end].map(|bound| match bound {
            Preceding(None) => WindowFrameBound::Preceding(UNBOUNDED),
            Preceding(Some(_)) => {
                WindowFrameBound::Preceding(distances.next().unwrap_or(UNBOUNDED))
            }
            CurrentRow => WindowFrameBound::CurrentRow,
            Following(Some(_)) => {
                WindowFrameBound::Following(distances.next().unwrap_or(UNBOUNDED))
            }
            Following(None) => WindowFrameBound::Following(UNBOUNDED),
        });
        Ok(WindowFrame::new_bounds(units, start, end))
    }
}

/// Orders the kinds of bound from the partition's start to its end.
fn bound_rank(bound: &ast::WindowFrameBound) -> u8 {
    match bound {
        Preceding(None) => 0,
        Preceding(Some(_)) => 1,
        CurrentRow => 2,
        Following(Some(_)) => 3,
        Following(None) => 4,
    }
}

fn written_distance(bound: &ast::WindowFrameBound) -> Option<&ast::Expr> {
    match bound {
        Preceding(distance) | Following(distance) => distance.as_deref(),
        CurrentRow => None,
    }
}

fn backward_frame() -> PlanError {
    PlanError::mistake(
        "the frame ends before it starts",
        "Name its earlier end first.",
    )
}

/// Reads a number of rows, and fails unless it is a whole constant of at least `minimum`. It is
/// capped at `i32::MAX`, as no partition here has more rows.
pub(super) fn constant_row_count(number: &TypedExpr, minimum: i128) -> Result<usize> {
    match number.constant_integer() {
        Some(count) if count >= minimum => Ok(count.min(i32::MAX.into()) as usize),
        _ => Err(PlanError::mistake(
            format!("a number of rows must be a whole constant of at least {minimum}"),
            "Write it as a number.",
        )),
    }
}

fn row_distances(distances: &[TypedExpr]) -> Result<Vec<ScalarValue>> {
    let to_scalar = |distance: &TypedExpr| {
        let count = constant_row_count(distance, 0)?;
        Ok(ScalarValue::UInt64(Some(count as u64)))
    };
    distances.iter().map(to_scalar).collect()
}

/// Makes the key and the distances numbers of one type, in which their sums cannot overflow.
fn range_distances(key: &mut TypedExpr, mut distances: Vec<TypedExpr>) -> Result<Vec<ScalarValue>> {
    if key.data_type.is_datetime() {
        let is_day_to_second =
            |distance: &TypedExpr| distance.data_type == SqlType::IntervalDayToSecond;
        if !distances.iter().all(is_day_to_second) {
            return Err(unsupported_range());
        }
        *key = TypedExpr::call("$epoch_nanos", vec![key.clone()])?;
        distances = distances
            .into_iter()
            .map(interval_nanos)
            .collect::<Result<_>>()?;
    }
    if !key.data_type.is_numeric() {
        return Err(unsupported_range());
    }

    let mut common = key.data_type.clone();
    for distance in &distances {
        common = common
            .common_supertype(&distance.data_type)
            .ok_or_else(unsupported_range)?;
    }
    if !matches!(common, SqlType::Real | SqlType::Double) {
        common = SqlType::Decimal {
            precision: 38,
            scale: common.scale(),
        };
    }
    *key = key.clone().cast(&common)?;

    let mut scalars = Vec::new();
    for distance in distances {
        let is_valid = distance.constant().is_some_and(|value| {
            !value.is_null() && value.double() >= 0.0 && !value.unscaled().is_negative()
        });
        match distance.cast(&common)?.expr {
            Expr::Literal(scalar, _) if is_valid => scalars.push(scalar),
            _ => return Err(unsupported_range()),
        }
    }
    Ok(scalars)
}

fn interval_nanos(interval: TypedExpr) -> Result<TypedExpr> {
    TypedExpr::call("to_milliseconds", vec![interval])?
        .cast(&SqlType::WideBigint)?
        .compute(ArithmeticOperator::Multiply, TypedExpr::bigint(1_000_000))
}

fn unsupported_range() -> PlanError {
    PlanError::unsupported(
        "this RANGE",
        "Give it a constant that is not negative: a number, or an interval of days or less for a \
         time.",
    )
}
