//! Plans the `ORDER BY`, `OFFSET` and `LIMIT` at the end of a query.

use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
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

/// What follows a query's body. The default neither sorts nor limits.
#[derive(Default)]
pub(super) struct OrderAndLimit<'a> {
    /// The keys of `ORDER BY`, as the query writes them.
    pub order_by: &'a [ast::OrderByExpr],
    skip: i64,
    fetch: Option<i64>,
}

impl OrderAndLimit<'_> {
    /// Sorts and limits the plan, and keeps only the columns of `fields`. `sort_keys` is
    /// [`Self::order_by`], planned over the plan's columns.
    pub(super) fn apply(
        &self,
        plan: LogicalPlan,
        sort_keys: Vec<SortExpr>,
        fields: Vec<ScopeField>,
    ) -> Result<RelationPlan> {
        let plan = nodes::sort(plan, sort_keys);
        let plan = nodes::limit(plan, self.skip, self.fetch);
        let plan = nodes::keep(plan, fields.iter().map(|field| &field.symbol))?;
        Ok(RelationPlan { plan, fields })
    }
}

impl QueryPlanner<'_> {
    /// Reads the end of a query, and computes its numbers of rows, which must be constants.
    pub(super) fn plan_order_and_limit<'q>(
        &self,
        query: &'q ast::Query,
    ) -> Result<OrderAndLimit<'q>> {
        if !query.locks.is_empty() || query.for_clause.is_some() {
            return Err(PlanError::unsupported(
                "FOR at the end of a query",
                "Leave it out.",
            ));
        }
        let order_by = match query.order_by.as_ref().map(|order_by| &order_by.kind) {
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
            (None, None) => None,
            (None, Some(count)) => Some(self.plan_row_count(count)?),
            (Some(fetch), None) if !fetch.with_ties && !fetch.percent => match &fetch.quantity {
                Some(count) => Some(self.plan_row_count(count)?),
                None => Some(1),
            },
            (Some(_), _) => {
                return Err(PlanError::unsupported(
                    "this FETCH",
                    "Write LIMIT, or for ties filter on rank() in an outer query.",
                ));
            }
        };
        let skip = match offset {
            Some(count) => self.plan_row_count(count)?,
            None => 0,
        };

        // DataFusion adds the two in 32 bits here. No result has that many rows.
        Ok(OrderAndLimit {
            order_by,
            skip: skip.min(i32::MAX.into()),
            fetch: fetch.filter(|count| *count < i32::MAX.into()),
        })
    }

    fn plan_row_count(&self, expr: &ast::Expr) -> Result<i64> {
        let count = ClausePlanner::new(self, "LIMIT").plan(expr, &Scope::default())?;
        match count.constant_integer() {
            Some(count @ 0..) => Ok(count.try_into().unwrap_or(i64::MAX)),
            _ => Err(PlanError::mistake(
                "LIMIT and OFFSET need a whole number that is not negative",
                "Write it as LIMIT 100.",
            )
            .at(expr.span())),
        }
    }

    /// Sorts and limits rows of which only the selected columns are left.
    pub(super) fn sort_and_limit(
        &self,
        plan: LogicalPlan,
        output: &SelectOutput,
        order_and_limit: &OrderAndLimit,
        outer: &Scope,
    ) -> Result<RelationPlan> {
        let mut clause = ClausePlanner {
            windows: Some(&[]),
            ..ClausePlanner::new(self, "ORDER BY")
        };
        let sort_keys = output.plan_order_by(&mut clause, order_and_limit.order_by, outer)?;
        let plan = self.apply_steps(plan, clause.steps)?;
        order_and_limit.apply(plan, sort_keys, output.fields.to_vec())
    }
}

/// The result of a query's body, as `ORDER BY` and `DISTINCT ON` see it.
pub(super) struct SelectOutput<'a> {
    /// The item that gives each field. A body other than a `SELECT` has none.
    pub items: &'a [OutputItem],
    /// The result's columns.
    pub fields: &'a [ScopeField],
    /// The scope in which the items were planned.
    pub item_scope: &'a Scope,
}

impl SelectOutput<'_> {
    /// Plans the keys of `ORDER BY`, each as [`Self::key_column`] does.
    pub(super) fn plan_order_by(
        &self,
        clause: &mut ClausePlanner,
        keys: &[ast::OrderByExpr],
        fallback_scope: &Scope,
    ) -> Result<Vec<SortExpr>> {
        let mut sort_keys = Vec::new();
        for (index, key) in keys.iter().enumerate() {
            let mut value = self
                .key_column(clause, &key.expr, fallback_scope)?
                .typed()
                .require_order("ORDER BY")
                .map_err(|error| error.at(span_of(&key.expr)))?;
            // Between -0 and 0, the next key decides.
            if index + 1 < keys.len() {
                value = value.into_key("ORDER BY")?;
            }
            sort_keys.push(sort_key(clause.column_for(value).expr(), &key.options));
        }
        Ok(sort_keys)
    }

    /// Returns the column that holds a key. A key is a position, or an expression in which the
    /// result's names come before those of `fallback_scope`.
    pub(super) fn key_column(
        &self,
        clause: &mut ClausePlanner,
        key: &ast::Expr,
        fallback_scope: &Scope,
    ) -> Result<Symbol> {
        if let Some(field) = by_position(key, self.fields, "ORDER BY")? {
            return Ok(field.symbol.clone());
        }

        // An item that is written again is not computed again, and is known even after DISTINCT.
        let canonical_key = canonical(key, &self.item_scope.with_fields(self.fields.to_vec()));
        let is_key = |item: &OutputItem| item.canonical(self.item_scope) == canonical_key;
        if let Some(index) = self.items.iter().position(is_key) {
            return Ok(self.fields[index].symbol.clone());
        }

        let value = clause
            .plan(key, &fallback_scope.with_fields(self.fields.to_vec()))
            .map_err(|error| {
                self.unselected_key_error(key, fallback_scope)
                    .unwrap_or(error)
            })?;
        Ok(clause.column_for(value))
    }

    /// Makes a clearer error for a key that names a column which `DISTINCT` has dropped.
    fn unselected_key_error(&self, key: &ast::Expr, fallback_scope: &Scope) -> Option<PlanError> {
        let ast::Expr::Identifier(name) = key else {
            return None;
        };
        let parts = std::slice::from_ref(name);
        let is_dropped = matches!(self.item_scope.find(parts), Ok(Some(_)))
            && matches!(fallback_scope.find(parts), Ok(None));
        if !is_dropped {
            return None;
        }
        let error = PlanError::mistake(
            format!("after DISTINCT, ORDER BY cannot use {name}, which is not selected"),
            "Select it too, or use GROUP BY with min or max.",
        );
        Some(error.at(name.span))
    }
}

/// Makes a sort key. Nulls come last in both directions, unless the query says otherwise.
pub(super) fn sort_key(value: Expr, options: &ast::OrderByOptions) -> SortExpr {
    let is_ascending = options.asc != Some(false);
    let has_nulls_first = options.nulls_first == Some(true);
    value.sort(is_ascending, has_nulls_first)
}
