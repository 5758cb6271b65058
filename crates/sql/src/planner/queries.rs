//! Plans a whole query: its `WITH`, its body, and the `ORDER BY` and `LIMIT` at its end.

use std::rc::Rc;

use sqlparser::ast;
use sqlparser::ast::SetExpr;

use super::error::{PlanError, Result};
use super::order_by::{OrderAndLimit, SelectOutput};
use super::query_planner::QueryPlanner;
use super::scope::{Cte, RelationPlan, Scope};

impl QueryPlanner<'_> {
    /// Plans a query that can see the names in `outer`. The plan has the columns of the result's
    /// fields, and no others.
    pub(super) fn plan_query(&self, query: &ast::Query, outer: &Scope) -> Result<RelationPlan> {
        let mut scope = outer.clone();
        if let Some(with) = &query.with {
            for definition in &with.cte_tables {
                let cte = Cte::Query {
                    definition: definition.clone().into(),
                    is_recursive: with.recursive,
                    scope: scope.clone(),
                };
                scope = scope.with_cte(&definition.alias.name.value, Rc::new(cte));
            }
        }

        let order_and_limit = self.plan_order_and_limit(query)?;
        self.plan_body(&query.body, &order_and_limit, &scope)
    }

    /// Plans a `SELECT`, a `VALUES`, a set operation or a query in brackets, and then sorts and
    /// limits its rows.
    pub(super) fn plan_body(
        &self,
        body: &SetExpr,
        order_and_limit: &OrderAndLimit,
        scope: &Scope,
    ) -> Result<RelationPlan> {
        self.count_relation()?;
        let RelationPlan { plan, fields } = match body {
            SetExpr::Select(select) => return self.plan_select(select, order_and_limit, scope),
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

        let output = SelectOutput {
            items: &[],
            fields: &fields,
            item_scope: scope,
        };
        self.sort_and_limit(plan, &output, order_and_limit, scope)
    }
}
