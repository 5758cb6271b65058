//! Plans the functions that need `OVER`: ranks, and the values of other rows.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::functions_window::{cume_dist, lead_lag, ntile, rank, row_number};
use datafusion::logical_expr::{WindowFrame, WindowFrameBound, WindowFrameUnits, lit};
use sqlparser::ast;
use sqlparser::ast::{FunctionArgumentClause, FunctionArguments, NullTreatment};

use super::clause_planner::ClausePlanner;
use super::datafusion_functions::from_arrow_expr;
use super::error::{PlanError, Result, wrong_argument_count};
use super::scope::Scope;
use super::syntax::arguments_of;
use super::typed::TypedExpr;
use super::window_frames::{UNBOUNDED, constant_row_count};
use super::windows::OverClause;
use crate::execution::{FrameComputation, NthValue};

/// The names of the functions that need `OVER`.
pub(super) const NAMES: [&str; 11] = [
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

/// Which row `lag` or `lead` takes its value from.
#[derive(Clone, Copy)]
struct RowShift {
    /// How many rows away it is.
    offset: usize,
    /// Whether it is before the current row, as for `lag`.
    is_backward: bool,
    /// Whether rows whose value is null are left out of the count.
    ignores_nulls: bool,
}

impl ClausePlanner<'_> {
    /// Plans a call of one of [`NAMES`], whose window is `over`.
    pub(super) fn plan_window_function(
        &mut self,
        name: &str,
        function: &ast::Function,
        over: &ast::WindowType,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let window = self.plan_over_clause(over, scope)?;
        let arguments =
            self.without_windows(|clause| clause.plan_all(arguments_of(function)?, scope))?;
        let ignores_nulls = null_treatment(name, function)? == Some(NullTreatment::IgnoreNulls);

        // The ranks, `lag` and `lead` take no notice of the frame.
        let whole_partition = window.with_frame(WindowFrame::new(None));
        let mut ranking = |function, arguments, result_type: DataType| {
            let column = self.add_window(&whole_partition, function, arguments);
            Ok(from_arrow_expr(column, &result_type))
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
            ("ntile", [tiles]) => {
                let tile_count = lit(constant_row_count(tiles, 1)? as i64);
                ranking(ntile::ntile_udwf(), vec![tile_count], DataType::UInt64)
            }
            ("first_value" | "last_value", [value]) => {
                let row = NthValue {
                    skipped: 0,
                    is_from_end: name == "last_value",
                    ignores_nulls,
                };
                Ok(self.frame_value(&window, value, row))
            }
            ("nth_value", [value, position]) => {
                let row = NthValue {
                    skipped: constant_row_count(position, 1)? - 1,
                    is_from_end: false,
                    ignores_nulls,
                };
                Ok(self.frame_value(&window, value, row))
            }
            ("lag" | "lead", [value, rest @ ..]) if rest.len() < 3 => {
                let offset = match rest.first() {
                    Some(offset) => constant_row_count(offset, 0)?,
                    None => 1,
                };
                let shift = RowShift {
                    offset,
                    is_backward: name == "lag",
                    ignores_nulls,
                };
                let shifted = self.shifted_value(&whole_partition, value, shift);
                let Some(default) = rest.get(1) else {
                    return Ok(shifted);
                };
                let has_no_row = self.has_no_shifted_row(&whole_partition, &shifted, shift);
                TypedExpr::if_else(has_no_row, default.clone(), Some(shifted), name)
            }
            _ => Err(wrong_argument_count(name, arguments.len())),
        }
    }

    /// Plans the value in one row of each row's frame.
    fn frame_value(&mut self, window: &OverClause, value: &TypedExpr, row: NthValue) -> TypedExpr {
        let column = self.column_for(value.clone()).expr();
        let function = FrameComputation::Value(row).function(value.data_type.to_arrow());
        TypedExpr {
            expr: self.add_window(window, function, vec![column]),
            data_type: value.data_type.clone(),
        }
    }

    /// Plans the value some rows before or after each row. It is null if there is no such row.
    fn shifted_value(
        &mut self,
        window: &OverClause,
        value: &TypedExpr,
        shift: RowShift,
    ) -> TypedExpr {
        if shift.offset == 0 {
            return value.clone();
        }
        if shift.ignores_nulls {
            let row = NthValue {
                skipped: shift.offset - 1,
                is_from_end: shift.is_backward,
                ignores_nulls: true,
            };
            return self.frame_value(&window.with_frame(shift.rows_on_its_side()), value, row);
        }

        let function = if shift.is_backward {
            lead_lag::lag_udwf()
        } else {
            lead_lag::lead_udwf()
        };
        let column = self.column_for(value.clone()).expr();
        TypedExpr {
            expr: self.add_window(window, function, vec![column, lit(shift.offset as i64)]),
            data_type: value.data_type.clone(),
        }
    }

    /// Plans the test that a shift leaves the partition. Unless nulls are ignored, a null in
    /// `shifted` does not show that, and so a constant is shifted too.
    fn has_no_shifted_row(
        &mut self,
        window: &OverClause,
        shifted: &TypedExpr,
        shift: RowShift,
    ) -> TypedExpr {
        if shift.ignores_nulls && shift.offset > 0 {
            return shifted.is_null();
        }
        let shift = RowShift {
            ignores_nulls: false,
            ..shift
        };
        self.shifted_value(window, &TypedExpr::bigint(1), shift)
            .is_null()
    }
}

impl RowShift {
    /// Returns the frame of all rows before the current one, or of all rows after it.
    fn rows_on_its_side(self) -> WindowFrame {
        use WindowFrameBound::{Following, Preceding};

        let one_row = ScalarValue::UInt64(Some(1));
        if self.is_backward {
            WindowFrame::new_bounds(
                WindowFrameUnits::Rows,
                Preceding(UNBOUNDED),
                Preceding(one_row),
            )
        } else {
            WindowFrame::new_bounds(
                WindowFrameUnits::Rows,
                Following(one_row),
                Following(UNBOUNDED),
            )
        }
    }
}

/// Returns the call's `IGNORE NULLS` or `RESPECT NULLS`, and fails if it has any other modifier.
fn null_treatment(name: &str, function: &ast::Function) -> Result<Option<NullTreatment>> {
    let list = match &function.args {
        FunctionArguments::List(list) => Some(list),
        _ => None,
    };
    let has_distinct = list.is_some_and(|list| list.duplicate_treatment.is_some());
    if !has_distinct && function.filter.is_none() && function.within_group.is_empty() {
        match list.map_or(&[][..], |list| &list.clauses) {
            [] => return Ok(function.null_treatment),
            [FunctionArgumentClause::IgnoreOrRespectNulls(treatment)] => {
                return Ok(Some(*treatment));
            }
            _ => {}
        }
    }
    Err(PlanError::mistake(
        format!("{name} is not an aggregate"),
        "Leave out DISTINCT, ORDER BY and FILTER.",
    ))
}
