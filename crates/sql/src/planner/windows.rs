//! `OVER`, and the functions that need it.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Column, ScalarValue};
use datafusion::functions_window::{cume_dist, lead_lag, ntile, rank, row_number};
use datafusion::logical_expr::expr::{WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{
    AggregateUDF, Expr, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits,
    WindowFunctionDefinition, lit,
};
use icesonde_functions::{Arithmetic, SqlType, SqlValue};
use sqlparser::ast;
use sqlparser::ast::{FunctionArgumentClause, FunctionArguments, NamedWindowExpr, NullTreatment};

use super::calls::{arguments_of, wrong_arguments};
use super::datafusion_functions::from_arrow_expr;
use super::expressions::ClausePlanner;
use super::scope::{Scope, is_same_name};
use super::steps::PlanStep;
use super::typed::TypedExpr;
use super::{PlanError, Result};
use crate::execution::FrameComputation;

pub(crate) const NAMES: [&str; 11] = [
    "cume_dist",
    "dense_rank",
    "first_value",
    "lag",
    "last_value",
    "lead",
    "nth_value",
    "ntile",
    "percent_rank",
    "rank",
    "row_number",
];

/// What `OVER` says, over columns.
#[derive(Clone)]
pub struct OverClause {
    partition: Vec<Expr>,
    order: Vec<SortExpr>,
    frame: WindowFrame,
}

const UNBOUNDED: ScalarValue = ScalarValue::UInt64(None);

fn rows_frame(start: WindowFrameBound, end: WindowFrameBound) -> WindowFrame {
    WindowFrame::new_bounds(WindowFrameUnits::Rows, start, end)
}

/// Nulls come last in both directions, unless the query says otherwise.
pub(crate) fn sort_key(value: Expr, options: &ast::OrderByOptions) -> SortExpr {
    value.sort(
        options.asc != Some(false),
        options.nulls_first == Some(true),
    )
}

impl ClausePlanner<'_> {
    /// Rows with -0 and with 0 are peers.
    pub(crate) fn plan_sort_keys(
        &mut self,
        keys: &[ast::OrderByExpr],
        scope: &Scope,
    ) -> Result<Vec<SortExpr>> {
        let values = self.plan_all(keys.iter().map(|key| &key.expr), scope)?;
        values
            .into_iter()
            .zip(keys)
            .map(|(value, key)| self.sort_column(value, key))
            .collect()
    }

    fn sort_column(&mut self, value: TypedExpr, key: &ast::OrderByExpr) -> Result<SortExpr> {
        let value = value.require_order("ORDER BY")?.into_key("ORDER BY")?;
        Ok(sort_key(self.column_for(value).expr(), &key.options))
    }

    /// Plans a part of a window function, in which no other may stand.
    pub(crate) fn without_windows<T>(
        &mut self,
        plan: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let windows = self.windows.take();
        let name = std::mem::replace(&mut self.name, "another window function");
        let planned = plan(self);
        self.windows = windows;
        self.name = name;
        planned
    }

    pub(crate) fn plan_over_clause(
        &mut self,
        over: &ast::WindowType,
        scope: &Scope,
    ) -> Result<OverClause> {
        let named = self.windows.ok_or_else(|| {
            PlanError::mistake(
                format!("a window function cannot stand in {}", self.name),
                "Compute it in an inner query, and use its column.",
            )
        })?;
        let spec = match over {
            ast::WindowType::WindowSpec(spec) => resolve_window_spec(spec, named)?,
            ast::WindowType::NamedWindow(name) => resolve_window_name(name, named)?,
        };
        self.without_windows(|clause| {
            let mut partition = Vec::new();
            for key in clause.plan_all(&spec.partition_by, scope)? {
                partition.push(clause.column_for(key.into_key("PARTITION BY")?).expr());
            }
            let mut keys = clause.plan_all(spec.order_by.iter().map(|key| &key.expr), scope)?;
            let frame = clause.plan_frame(spec.window_frame.as_ref(), &mut keys, scope)?;
            let order = keys
                .into_iter()
                .zip(&spec.order_by)
                .map(|(value, key)| clause.sort_column(value, key))
                .collect::<Result<_>>()?;
            Ok(OverClause {
                partition,
                order,
                frame,
            })
        })
    }

    /// A `RANGE` with a distance brings its one key to the type of that distance.
    fn plan_frame(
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

    fn add_window(
        &mut self,
        window: &OverClause,
        function: impl Into<WindowFunctionDefinition>,
        args: Vec<Expr>,
    ) -> Expr {
        let fun = function.into();
        let name = self.planner.unique_name(fun.name());
        let OverClause {
            partition: partition_by,
            order: order_by,
            frame: window_frame,
        } = window.clone();
        let params = WindowFunctionParams {
            args,
            partition_by,
            order_by,
            window_frame,
            filter: None,
            null_treatment: None,
            distinct: false,
        };
        self.steps.push(PlanStep::Window(
            Expr::from(WindowFunction { fun, params }).alias(&name),
        ));
        Expr::Column(Column::new_unqualified(name))
    }

    /// The column of one of DataFusion's aggregates over each row's frame.
    pub(crate) fn aggregate_over(
        &mut self,
        window: &OverClause,
        function: Arc<AggregateUDF>,
        arguments: Vec<TypedExpr>,
        is_distinct: bool,
        filter: Option<TypedExpr>,
        result: &DataType,
    ) -> Result<Expr> {
        let is_exact = !arguments
            .iter()
            .any(|argument| argument.data_type.is_floating());
        let can_slide = ["count", "sum", "min", "max"].contains(&function.name())
            && is_exact
            && !is_distinct
            && filter.is_none();
        let mut exprs: Vec<_> = arguments
            .into_iter()
            .map(|argument| self.column_for(argument).expr())
            .collect();
        // A frame that shrinks towards the partition's end would otherwise take time quadratic in its rows.
        if can_slide
            && !window.frame.start_bound.is_unbounded()
            && window.frame.end_bound.is_unbounded()
        {
            return Ok(self.add_window(window, function, exprs));
        }
        exprs.push(filter.map_or(lit(true), |filter| filter.expr));
        Ok(self.add_window(
            window,
            FrameComputation::Aggregate {
                function,
                is_distinct,
            }
            .function(result.clone()),
            exprs,
        ))
    }

    pub(crate) fn plan_window_function(
        &mut self,
        name: &str,
        function: &ast::Function,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let Some(over) = &function.over else {
            return Err(wrong_arguments(name, "a call with OVER"));
        };
        let window = self.plan_over_clause(over, scope)?;
        let arguments =
            self.without_windows(|clause| clause.plan_all(arguments_of(function)?, scope))?;
        let (has_distinct, clauses) = match &function.args {
            FunctionArguments::List(list) => {
                (list.duplicate_treatment.is_some(), &list.clauses[..])
            }
            _ => (false, &[][..]),
        };
        let nulls = match clauses {
            _ if has_distinct || function.filter.is_some() => None,
            [] => Some(function.null_treatment),
            [FunctionArgumentClause::IgnoreOrRespectNulls(treatment)] => Some(Some(*treatment)),
            _ => None,
        };
        let nulls = nulls.ok_or_else(|| {
            PlanError::mistake(
                format!("{name} is not an aggregate"),
                "Leave out DISTINCT, ORDER BY and FILTER.",
            )
        })?;
        let ignores_nulls = nulls == Some(NullTreatment::IgnoreNulls);
        let whole = OverClause {
            frame: WindowFrame::new(None),
            ..window.clone()
        };
        let mut ranking = |function, arguments, result: DataType| {
            Ok(from_arrow_expr(
                self.add_window(&whole, function, arguments),
                &result,
            ))
        };
        match (name, &arguments[..]) {
            ("row_number", []) => {
                ranking(row_number::row_number_udwf(), Vec::new(), DataType::UInt64)
            }
            ("rank", []) => ranking(rank::rank_udwf(), Vec::new(), DataType::UInt64),
            ("dense_rank", []) => ranking(rank::dense_rank_udwf(), Vec::new(), DataType::UInt64),
            ("percent_rank", []) => {
                ranking(rank::percent_rank_udwf(), Vec::new(), DataType::Float64)
            }
            ("cume_dist", []) => {
                ranking(cume_dist::cume_dist_udwf(), Vec::new(), DataType::Float64)
            }
            ("ntile", [tiles]) => ranking(
                ntile::ntile_udwf(),
                vec![lit(constant_row_count(tiles, 1)? as i64)],
                DataType::UInt64,
            ),
            ("first_value" | "last_value", [value]) => Ok(self.frame_value(
                &window,
                value,
                FrameComputation::Value {
                    skipped: 0,
                    is_from_end: name == "last_value",
                    ignores_nulls,
                },
            )),
            ("nth_value", [value, place]) => Ok(self.frame_value(
                &window,
                value,
                FrameComputation::Value {
                    skipped: constant_row_count(place, 1)? - 1,
                    is_from_end: false,
                    ignores_nulls,
                },
            )),
            ("lag" | "lead", [value, rest @ ..]) if rest.len() < 3 => {
                let offset = rest
                    .first()
                    .map_or(Ok(1), |offset| constant_row_count(offset, 0))?;
                let shifted =
                    self.shifted_value(&whole, value, name == "lag", offset, ignores_nulls);
                let Some(default) = rest.get(1) else {
                    return Ok(shifted);
                };
                let found = if ignores_nulls && offset > 0 {
                    shifted.clone()
                } else {
                    self.shifted_value(&whole, &TypedExpr::bigint(1), name == "lag", offset, false)
                };
                TypedExpr::case(
                    vec![(found.is_null(), default.clone())],
                    Some(shifted),
                    name,
                )
            }
            _ => Err(PlanError::mistake(
                format!("{name} does not take {} arguments", arguments.len()),
                "Check its arguments and brackets.",
            )),
        }
    }

    fn frame_value(
        &mut self,
        window: &OverClause,
        value: &TypedExpr,
        which: FrameComputation,
    ) -> TypedExpr {
        let column = self.column_for(value.clone()).expr();
        TypedExpr {
            expr: self.add_window(
                window,
                which.function(value.data_type.to_arrow()),
                vec![column],
            ),
            data_type: value.data_type.clone(),
        }
    }

    /// The value `offset` rows before or after each row.
    fn shifted_value(
        &mut self,
        window: &OverClause,
        value: &TypedExpr,
        is_before: bool,
        offset: usize,
        ignores_nulls: bool,
    ) -> TypedExpr {
        if offset == 0 {
            return value.clone();
        }
        if !ignores_nulls {
            let function = if is_before {
                lead_lag::lag_udwf()
            } else {
                lead_lag::lead_udwf()
            };
            let column = self.column_for(value.clone()).expr();
            return TypedExpr {
                expr: self.add_window(window, function, vec![column, lit(offset as i64)]),
                data_type: value.data_type.clone(),
            };
        }
        let (one, edge) = (ScalarValue::UInt64(Some(1)), UNBOUNDED);
        let frame = if is_before {
            rows_frame(
                WindowFrameBound::Preceding(edge),
                WindowFrameBound::Preceding(one),
            )
        } else {
            rows_frame(
                WindowFrameBound::Following(one),
                WindowFrameBound::Following(edge),
            )
        };
        self.frame_value(
            &OverClause {
                frame,
                ..window.clone()
            },
            value,
            FrameComputation::Value {
                skipped: offset - 1,
                is_from_end: is_before,
                ignores_nulls,
            },
        )
    }
}

/// The window with what it takes from the one that it names.
fn resolve_window_spec(
    spec: &ast::WindowSpec,
    named: &[ast::NamedWindowDefinition],
) -> Result<ast::WindowSpec> {
    let Some(name) = &spec.window_name else {
        return Ok(spec.clone());
    };
    let base = resolve_window_name(name, named)?;
    if !spec.partition_by.is_empty()
        || base.window_frame.is_some()
        || !(spec.order_by.is_empty() || base.order_by.is_empty())
    {
        return Err(PlanError::mistake(
            format!("a window can add only an order and a frame to {name}"),
            "Write the window out in full.",
        ));
    }
    Ok(ast::WindowSpec {
        order_by: [&base.order_by[..], &spec.order_by].concat(),
        window_frame: spec.window_frame.clone(),
        ..base
    })
}

/// A window can name only those before it.
fn resolve_window_name(
    name: &ast::Ident,
    named: &[ast::NamedWindowDefinition],
) -> Result<ast::WindowSpec> {
    let place = named
        .iter()
        .position(|window| is_same_name(&window.0.value, &name.value));
    let place = place.ok_or_else(|| {
        PlanError::mistake(format!("there is no window {name}"), "Define it in WINDOW.")
            .at(name.span)
    })?;
    match &named[place].1 {
        NamedWindowExpr::NamedWindow(other) => resolve_window_name(other, &named[..place]),
        NamedWindowExpr::WindowSpec(spec) => resolve_window_spec(spec, &named[..place]),
    }
}

/// A number of rows. No partition here has more than an `i32` can count.
fn constant_row_count(number: &TypedExpr, least: i128) -> Result<usize> {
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
