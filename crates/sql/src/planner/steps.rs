//! What must be added to a plan before an expression can be computed over it.

use std::collections::HashSet;

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan};

use super::error::{PlanError, Result};
use super::nodes;
use super::outer_references::outer_columns;
use super::query_planner::QueryPlanner;

pub enum PlanStep {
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
    /// The columns that it needs of the plan, among others.
    pub(crate) fn columns(&self) -> HashSet<Column> {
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
    pub(super) fn apply_steps(
        &self,
        mut plan: LogicalPlan,
        steps: Vec<PlanStep>,
    ) -> Result<LogicalPlan> {
        let mut computed = Vec::new();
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
            let is_ready = needed.iter().all(|column| plan.schema().has_column(column));
            if !(is_ready && matches!(step, PlanStep::Compute(_))) {
                plan = nodes::extend(plan, std::mem::take(&mut computed))?;
            }
            match step {
                PlanStep::Compute(expr) => computed.push(expr),
                PlanStep::Window(function) => plan = nodes::window(plan, function)?,
                PlanStep::Subquery(subquery) => plan = self.cross_join_lateral(plan, subquery)?,
                PlanStep::Exists(subquery, kind) => {
                    plan = self.join_lateral(plan, subquery, kind, Vec::new())?
                }
                PlanStep::Unnest(column) => unnested.push(column),
            }
        }
        nodes::Unnesting {
            columns: unnested,
            keeps_empty: false,
        }
        .over(nodes::extend(plan, computed)?)
    }
}
