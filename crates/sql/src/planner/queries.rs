//! A whole query: its `WITH`, its body, and the `ORDER BY` and `LIMIT` at its end.

use std::rc::Rc;

use sqlparser::ast;
use sqlparser::ast::SetExpr;

use super::error::{PlanError, Result};
use super::order_by::{OrderAndLimit, SelectOutput};
use super::query_planner::QueryPlanner;
use super::scope::{Cte, RelationPlan, Scope};

impl QueryPlanner<'_> {
    /// The plan has the columns of the fields, and no others.
    pub(super) fn plan_query(&self, query: &ast::Query, outer: &Scope) -> Result<RelationPlan> {
        let mut scope = outer.clone();
        for (with, definition) in query
            .with
            .iter()
            .flat_map(|with| with.cte_tables.iter().map(move |cte| (with, cte)))
        {
            let cte = Cte::Query {
                definition: definition.clone().into(),
                is_recursive: with.recursive,
                scope: scope.clone(),
            };
            scope = scope.with_cte(&definition.alias.name.value, Rc::new(cte));
        }
        self.plan_body(&query.body, &self.plan_order_and_limit(query)?, &scope)
    }

    pub(super) fn plan_body(
        &self,
        body: &SetExpr,
        ending: &OrderAndLimit,
        scope: &Scope,
    ) -> Result<RelationPlan> {
        self.count_relation()?;
        let RelationPlan { plan, fields } = match body {
            SetExpr::Select(select) => return self.plan_select(select, ending, scope),
            SetExpr::Query(query) => self.plan_query(query, scope)?,
            SetExpr::Values(values) => self.plan_values(values, scope)?,
            SetExpr::SetOperation {
                left,
                op,
                set_quantifier,
                right,
            } => self.plan_set_operation(left, *op, *set_quantifier, right, scope)?,
            _ => {
                return Err(PlanError::unsupported(
                    "this kind of query",
                    "Start it with SELECT or VALUES.",
                ));
            }
        };
        self.sort_and_limit(
            plan,
            &SelectOutput {
                items: &[],
                outputs: &fields,
                scope,
            },
            ending,
            scope,
        )
    }
}
