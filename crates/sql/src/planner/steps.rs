//! Adds to a plan what must be there before an expression can be computed over it.

use std::collections::HashSet;

use datafusion::common::{Column, NullHandling};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan};

use super::error::{PlanError, Result};
use super::nodes;
use super::outer_references::outer_columns;
use super::query_planner::QueryPlanner;

/// One addition to a plan that an expression needs.
pub(super) enum PlanStep {
    /// Adds a column.
    Compute(Expr),
    /// Adds the column of a window function.
    Window(Expr),
    /// Adds the columns of a subquery that gives exactly one row.
    Subquery(LogicalPlan),
    /// Keeps the rows for which a subquery has a row, with [`JoinType::LeftSemi`], or has none.
    Exists(LogicalPlan, JoinType),
    /// Gives a row for each element of this column. All such steps come last, and side by side.
    Unnest(Column),
}

impl PlanStep {
    /// Returns the columns that it needs of the plan. For a subquery, they include those that it
    /// takes from queries further out.
    pub(super) fn columns(&self) -> HashSet<Column> {
        match self {
            Self::Compute(expr) | Self::Window(expr) => {
                expr.column_refs().into_iter().cloned().collect()
            }
            Self::Subquery(plan) | Self::Exists(plan, _) => {
                outer_columns(plan).into_iter().collect()
            }
            Self::Unnest(column) => HashSet::from([column.clone()]),
        }
    }
}

impl QueryPlanner<'_> {
    /// Adds the steps to the plan in order, and keeps the columns that it has. It fails if a step
    /// needs a column that an earlier one unnests.
    pub(super) fn apply_steps(
        &self,
        mut plan: LogicalPlan,
        steps: Vec<PlanStep>,
    ) -> Result<LogicalPlan> {
        let mut pending_exprs = Vec::new();
        let mut unnested = Vec::new();
        for step in steps {
            let needed = step.columns();
            if unnested.iter().any(|column| needed.contains(column)) {
                return Err(PlanError::unsupported(
                    "unnest inside this expression",
                    "Write FROM t CROSS JOIN UNNEST(tags) AS u(tag).",
                ));
            }

            // Columns are computed in one projection, unless one needs another.
            let shares_projection = matches!(step, PlanStep::Compute(_))
                && needed.iter().all(|column| plan.schema().has_column(column));
            if !shares_projection {
                plan = nodes::extend(plan, std::mem::take(&mut pending_exprs))?;
            }

            match step {
                PlanStep::Compute(expr) => pending_exprs.push(expr),
                PlanStep::Window(function) => plan = nodes::window(plan, function)?,
                PlanStep::Subquery(subquery) => plan = self.cross_join_lateral(plan, subquery)?,
                PlanStep::Exists(subquery, join_type) => {
                    plan = self.join_lateral(plan, subquery, join_type, Vec::new())?
                }
                PlanStep::Unnest(column) => unnested.push(column),
            }
        }
        let plan = nodes::extend(plan, pending_exprs)?;
        nodes::unnest(plan, unnested, NullHandling::Drop)
    }
}
