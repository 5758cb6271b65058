//! Plans the use of a catalog's view.

use icesonde_core::Cause;

use super::error::{PlanError, Result};
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField, is_same_name};
use super::tables::QueryView;

impl QueryPlanner<'_> {
    /// Plans the view's query, which sees no name from outside, under the view's column names.
    ///
    /// Columns are matched by name, and only if the query lacks some name by position. So a view
    /// of `SELECT *` keeps its columns when its table gains or reorders some.
    pub(super) fn plan_view(&self, view: &QueryView) -> Result<RelationPlan> {
        let name = view.name.join(".");
        let RelationPlan { plan, fields } = self
            .plan_query(&view.syntax, &Scope::default())
            .map_err(|mut error| {
                // The error's position is in the view's text, and not in the user's.
                error.span = None;
                error
            })?;

        let find = |wanted: &str| {
            let mut named = fields
                .iter()
                .filter(|field| is_same_name(&field.name, wanted));
            named.next().filter(|_| named.next().is_none())
        };
        let by_name: Option<Vec<_>> = view
            .columns
            .iter()
            .map(|column| find(&column.source))
            .collect();
        let by_position = (fields.len() == view.columns.len()).then(|| fields.iter().collect());
        let Some(sources) = by_name.or(by_position) else {
            return Err(PlanError::new(
                Cause::Unsupported,
                format!("the query of the view {name} no longer gives the view's columns"),
                "Create the view again in Spark or Trino.",
            ));
        };

        let fields = sources
            .into_iter()
            .zip(&view.columns)
            .map(|(field, column)| ScopeField {
                qualifier: view.name.clone(),
                name: column.name.clone(),
                ..field.clone()
            });
        Ok(RelationPlan {
            plan,
            fields: fields.collect(),
        })
    }
}
