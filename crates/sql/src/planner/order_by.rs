//! `ORDER BY` and `LIMIT`.

use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use icesonde_functions::SqlValue;
use sqlparser::ast;
use sqlparser::ast::{LimitClause, OrderByKind, Spanned};

use super::canonical::canonical;
use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField};
use super::select_items::{OutputItem, by_position};
use super::symbol::Symbol;
use super::syntax::span_of;

/// What follows a query's body.
#[derive(Default)]
pub struct OrderAndLimit<'a> {
    pub order: &'a [ast::OrderByExpr],
    skip: i64,
    fetch: Option<i64>,
}

impl OrderAndLimit<'_> {
    /// `order` is [`Self::order`] over the plan's columns.
    pub(crate) fn apply(
        &self,
        plan: LogicalPlan,
        order: Vec<SortExpr>,
        fields: Vec<ScopeField>,
    ) -> Result<RelationPlan> {
        let plan = nodes::limit(nodes::sort(plan, order), self.skip, self.fetch);
        Ok(RelationPlan {
            plan: nodes::keep(plan, fields.iter().map(|field| &field.symbol))?,
            fields,
        })
    }
}

impl QueryPlanner<'_> {
    pub(crate) fn plan_order_and_limit<'q>(
        &self,
        query: &'q ast::Query,
    ) -> Result<OrderAndLimit<'q>> {
        if !query.locks.is_empty() || query.for_clause.is_some() {
            return Err(PlanError::unsupported(
                "FOR at the end of a query",
                "Leave it out.",
            ));
        }
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => &keys[..],
            Some(OrderByKind::All(_)) => {
                return Err(PlanError::unsupported(
                    "ORDER BY ALL",
                    "Write ORDER BY 1, 2.",
                ));
            }
            None => &[],
        };
        let (limit, offset) = match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            None => (None, None),
        };
        let fetch = match (&query.fetch, limit) {
            (Some(fetch), None) if !fetch.with_ties && !fetch.percent => Some(
                fetch
                    .quantity
                    .as_ref()
                    .map_or(Ok(1), |count| self.plan_row_count(count))?,
            ),
            (Some(_), _) => {
                return Err(PlanError::unsupported(
                    "this FETCH",
                    "Write LIMIT, or for ties filter on rank() in an outer query.",
                ));
            }
            (None, limit) => limit.map(|count| self.plan_row_count(count)).transpose()?,
        };
        let skip = offset.map_or(Ok(0), |count| self.plan_row_count(count))?;
        // DataFusion adds the two in 32 bits here. No result has that many rows.
        Ok(OrderAndLimit {
            order,
            skip: skip.min(i32::MAX.into()),
            fetch: fetch.filter(|count| *count < i32::MAX.into()),
        })
    }

    fn plan_row_count(&self, expr: &ast::Expr) -> Result<i64> {
        let count = ClausePlanner::new(self, "LIMIT").plan(expr, &Scope::default())?;
        match count.constant().filter(|_| count.data_type.is_integer()) {
            Some(SqlValue::Integer(count @ 0..)) => Ok(count.try_into().unwrap_or(i64::MAX)),
            _ => Err(PlanError::mistake(
                "LIMIT and OFFSET need a whole number that is not negative",
                "Write it as LIMIT 100.",
            )
            .at(expr.span())),
        }
    }
}

impl<'a> QueryPlanner<'a> {
    /// Sorts and limits rows of which only the selected columns are left.
    pub(super) fn sort_and_limit(
        &self,
        plan: LogicalPlan,
        selected: &SelectOutput,
        ending: &OrderAndLimit,
        outer: &Scope,
    ) -> Result<RelationPlan> {
        let mut clause = ClausePlanner {
            windows: Some(&[]),
            ..ClausePlanner::new(self, "ORDER BY")
        };
        let order = selected.plan_order_by(&mut clause, ending.order, outer)?;
        ending.apply(
            self.apply_steps(plan, clause.steps)?,
            order,
            selected.outputs.to_vec(),
        )
    }
}

/// The result of a `SELECT`, as `ORDER BY` sees it.
pub struct SelectOutput<'a> {
    pub items: &'a [OutputItem],
    pub outputs: &'a [ScopeField],
    /// That of the items.
    pub scope: &'a Scope,
}

impl SelectOutput<'_> {
    pub(crate) fn plan_order_by(
        &self,
        clause: &mut ClausePlanner,
        keys: &[ast::OrderByExpr],
        rest: &Scope,
    ) -> Result<Vec<SortExpr>> {
        let mut sorted = Vec::new();
        for (place, key) in keys.iter().enumerate() {
            let value = self.key_column(clause, &key.expr, rest)?.typed();
            let value = value
                .require_order("ORDER BY")
                .map_err(|failure| failure.at(span_of(&key.expr)))?;
            // Between -0 and 0, the next key decides.
            let value = if place + 1 < keys.len() {
                value.into_key("ORDER BY")?
            } else {
                value
            };
            sorted.push(sort_key(clause.column_for(value).expr(), &key.options));
        }
        Ok(sorted)
    }

    /// A key is a position, or an expression in which the result's names come before those of `rest`.
    pub(crate) fn key_column(
        &self,
        clause: &mut ClausePlanner,
        key: &ast::Expr,
        rest: &Scope,
    ) -> Result<Symbol> {
        if let Some(output) = by_position(key, self.outputs, "ORDER BY")? {
            return Ok(output.symbol.clone());
        }
        // An item that is written again is not computed again, and is known even after DISTINCT.
        let wanted = canonical(key, &self.scope.with_fields(self.outputs.to_vec()));
        if let Some(place) = self
            .items
            .iter()
            .position(|item| item.canonical(self.scope) == wanted)
        {
            return Ok(self.outputs[place].symbol.clone());
        }
        let value = clause
            .plan(key, &rest.with_fields(self.outputs.to_vec()))
            .map_err(|failure| match key {
                ast::Expr::Identifier(name)
                    if matches!(self.scope.find(std::slice::from_ref(name)), Ok(Some(_)))
                        && matches!(rest.find(std::slice::from_ref(name)), Ok(None)) =>
                {
                    PlanError::mistake(
                        format!(
                            "after DISTINCT, ORDER BY cannot use {name}, which is not selected"
                        ),
                        "Select it too, or use GROUP BY with min or max.",
                    )
                    .at(name.span)
                }
                _ => failure,
            })?;
        Ok(clause.column_for(value))
    }
}

/// Nulls come last in both directions, unless the query says otherwise.
pub(crate) fn sort_key(value: Expr, options: &ast::OrderByOptions) -> SortExpr {
    value.sort(
        options.asc != Some(false),
        options.nulls_first == Some(true),
    )
}
