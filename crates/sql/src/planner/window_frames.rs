//! The frame of a window.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits};
use icesonde_functions::{Arithmetic, SqlType, SqlValue};
use sqlparser::ast;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::scope::Scope;
use super::typed::TypedExpr;

pub(crate) const UNBOUNDED: ScalarValue = ScalarValue::UInt64(None);

impl ClausePlanner<'_> {
    /// A `RANGE` with a distance brings its one key to the type of that distance.
    pub(crate) fn plan_frame(
        &mut self,
        frame: Option<&ast::WindowFrame>,
        keys: &mut [TypedExpr],
        scope: &Scope,
    ) -> Result<WindowFrame> {
        use ast::WindowFrameBound::{CurrentRow, Following, Preceding};
        let (units, bounds) = match frame {
            Some(frame) => (
                frame.units,
                [
                    &frame.start_bound,
                    frame.end_bound.as_ref().unwrap_or(&CurrentRow),
                ],
            ),
            None => (
                ast::WindowFrameUnits::Range,
                [&Preceding(None), &CurrentRow],
            ),
        };
        let rank = |bound: &ast::WindowFrameBound| match bound {
            Preceding(distance) => i32::from(distance.is_some()),
            CurrentRow => 2,
            Following(distance) => 3 + i32::from(distance.is_none()),
        };
        let backwards = || {
            PlanError::mistake(
                "the frame ends before it starts",
                "Name its earlier end first.",
            )
        };
        if rank(bounds[0]) > rank(bounds[1]) || rank(bounds[0]) == 4 || rank(bounds[1]) == 0 {
            return Err(backwards());
        }
        let written = bounds.iter().filter_map(|bound| {
            if let Preceding(Some(distance)) | Following(Some(distance)) = bound {
                Some(&**distance)
            } else {
                None
            }
        });
        let distances = self.plan_all(written, scope)?;
        if units != ast::WindowFrameUnits::Rows && keys.is_empty() && distances.is_empty() {
            return Ok(WindowFrame::new(None));
        }
        let (units, distances) = match (units, keys) {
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
        if let [first, second] = &distances[..]
            && rank(bounds[0]) == rank(bounds[1])
            && if matches!(bounds[0], Preceding(_)) {
                first < second
            } else {
                first > second
            }
        {
            return Err(backwards());
        }
        let mut distances = distances.into_iter();
        let [start, end] = bounds.map(|bound| match bound {
            CurrentRow => WindowFrameBound::CurrentRow,
            Preceding(distance) => WindowFrameBound::Preceding(
                distance
                    .as_ref()
                    .and_then(|_| distances.next())
                    .unwrap_or(UNBOUNDED),
            ),
            Following(distance) => WindowFrameBound::Following(
                distance
                    .as_ref()
                    .and_then(|_| distances.next())
                    .unwrap_or(UNBOUNDED),
            ),
        });
        Ok(WindowFrame::new_bounds(units, start, end))
    }
}

/// A number of rows. No partition here has more than an `i32` can count.
pub(crate) fn constant_row_count(number: &TypedExpr, least: i128) -> Result<usize> {
    match number.constant().filter(|_| number.data_type.is_integer()) {
        Some(SqlValue::Integer(count)) if count >= least => Ok(count.min(i32::MAX.into()) as usize),
        _ => Err(PlanError::mistake(
            format!("a number of rows must be a whole constant of at least {least}"),
            "Write it as a number.",
        )),
    }
}

fn row_distances(distances: &[TypedExpr]) -> Result<Vec<ScalarValue>> {
    distances
        .iter()
        .map(|distance| {
            Ok(ScalarValue::UInt64(Some(
                constant_row_count(distance, 0)? as u64
            )))
        })
        .collect()
}

/// Makes the key and the distances numbers of one type, in which their sums cannot overflow.
fn range_distances(key: &mut TypedExpr, mut distances: Vec<TypedExpr>) -> Result<Vec<ScalarValue>> {
    let wrong = || {
        PlanError::unsupported(
            "this RANGE",
            "Give it a constant that is not negative: a number, or an interval of days or less for a time.",
        )
    };
    if key.data_type.is_datetime() {
        if distances
            .iter()
            .any(|distance| distance.data_type != SqlType::IntervalDayToSecond)
        {
            return Err(wrong());
        }
        *key = TypedExpr::call("$epoch_nanos", vec![key.clone()])?;
        let nanos = |distance: TypedExpr| {
            TypedExpr::call("to_milliseconds", vec![distance])?
                .cast(&SqlType::WideBigint)?
                .compute(Arithmetic::Multiply, TypedExpr::bigint(1_000_000))
        };
        distances = distances.into_iter().map(nanos).collect::<Result<_>>()?;
    }
    let common = distances
        .iter()
        .try_fold(key.data_type.clone(), |common, distance| {
            common.common(&distance.data_type)
        });
    let common = match common
        .filter(|_| key.data_type.is_numeric())
        .ok_or_else(wrong)?
    {
        floating @ (SqlType::Real | SqlType::Double) => floating,
        exact => SqlType::Decimal {
            precision: 38,
            scale: exact.scale(),
        },
    };
    *key = key.clone().cast(&common)?;
    let scalar = |distance: TypedExpr| {
        let is_valid = distance.constant().is_some_and(|value| {
            !value.is_null() && value.double() >= 0.0 && !value.unscaled().is_negative()
        });
        distance
            .cast(&common)?
            .expr
            .as_literal()
            .cloned()
            .filter(|_| is_valid)
            .ok_or_else(wrong)
    };
    distances.into_iter().map(scalar).collect()
}
