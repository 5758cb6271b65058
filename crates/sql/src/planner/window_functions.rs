//! The functions that need `OVER`.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::functions_window::{cume_dist, lead_lag, ntile, rank, row_number};
use datafusion::logical_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits, lit};
use sqlparser::ast;
use sqlparser::ast::{FunctionArgumentClause, FunctionArguments, NullTreatment};

use super::clause_planner::ClausePlanner;
use super::datafusion_functions::from_arrow_expr;
use super::error::{PlanError, Result, wrong_arguments};
use super::scope::Scope;
use super::syntax::arguments_of;
use super::typed::TypedExpr;
use super::window_frames::{UNBOUNDED, constant_row_count};
use super::windows::OverClause;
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

impl ClausePlanner<'_> {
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

fn rows_frame(start: WindowFrameBound, end: WindowFrameBound) -> WindowFrame {
    WindowFrame::new_bounds(WindowFrameUnits::Rows, start, end)
}
