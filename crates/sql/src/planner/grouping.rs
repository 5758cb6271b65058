//! Collects the keys of `GROUP BY` and the aggregates that the clauses after it call.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan};
use sqlparser::ast;

use super::canonical::{canonical, canonical_column};
use super::error::{PlanError, Result};
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::{Scope, ScopeField, Visibility};
use super::steps::PlanStep;
use super::symbol::Symbol;
use super::typed::TypedExpr;

/// The most keys that several grouping sets may have among them.
const MAX_GROUPING_SET_KEYS: usize = 32;

/// A key or an aggregate that has been planned, and that a later expression may repeat.
pub(super) struct GroupedValue {
    /// Its syntax, in [canonical] form.
    pub syntax: ast::Expr,
    /// Its value over the grouped rows.
    pub value: TypedExpr,
}

/// The grouping of one `SELECT`. It gains aggregates while the later clauses are planned.
pub(super) struct Grouping {
    /// The scope of the rows before they are grouped, which an aggregate's arguments see.
    pub scope: Scope,
    /// What the keys and the aggregates' arguments need.
    pub steps: Vec<PlanStep>,
    /// The calls of DataFusion's aggregates so far, each under its column's name.
    pub aggregates: Vec<Expr>,
    /// The keys and the aggregates so far.
    pub known: Vec<GroupedValue>,
    /// The keys of each grouping set. A plain `GROUP BY` has one set.
    pub sets: Vec<Vec<Column>>,
    /// The column that says which keys a row's set lacks. It exists only with several sets: see
    /// [`nodes::aggregate_sets`].
    pub absent_keys: Symbol,
}

impl Grouping {
    /// Returns the key or the aggregate that an expression repeats, if it repeats one.
    pub(super) fn find_known(&self, expr: &ast::Expr, scope: &Scope) -> Option<TypedExpr> {
        if self.known.is_empty() || matches!(expr, ast::Expr::Value(_) | ast::Expr::Nested(_)) {
            return None;
        }
        self.find_canonical(&canonical(expr, scope))
    }

    /// Returns the key that holds a column, or `None` if the rows are not grouped by it.
    pub(super) fn key_for(&self, symbol: &Symbol) -> Option<TypedExpr> {
        self.find_canonical(&canonical_column(symbol))
    }

    fn find_canonical(&self, syntax: &ast::Expr) -> Option<TypedExpr> {
        let known = self.known.iter().find(|known| known.syntax == *syntax)?;
        Some(known.value.clone())
    }

    /// Records a call of an aggregate, so that the same call is not computed again.
    pub(super) fn remember(&mut self, expr: &ast::Expr, value: &TypedExpr) {
        self.known.push(GroupedValue {
            syntax: canonical(expr, &self.scope),
            value: value.clone(),
        });
    }

    /// Returns the keys of all sets, in the order in which they are first named.
    pub(super) fn keys(&self) -> Vec<Column> {
        nodes::without_repeats(self.sets.iter().flatten())
    }

    /// Returns the fields as the clauses after `GROUP BY` see them.
    pub(super) fn grouped_fields(&self, fields: &[ScopeField]) -> Vec<ScopeField> {
        let keys = self.keys();
        let mut grouped = Vec::new();
        for field in fields {
            if keys.contains(&field.symbol.column) {
                grouped.push(field.clone());
            } else if field.visibility != Visibility::QualifiedOnly {
                grouped.push(ScopeField {
                    visibility: Visibility::Ungrouped,
                    ..field.clone()
                });
            }
        }
        grouped
    }

    /// Groups the rows of `input`, once every aggregate has been collected.
    pub(super) fn apply(self, planner: &QueryPlanner, input: LogicalPlan) -> Result<LogicalPlan> {
        let keys = self.keys();
        let input = planner.apply_steps(input, self.steps)?;
        if self.sets.len() == 1 {
            return nodes::aggregate(input, keys, self.aggregates);
        }
        if keys.is_empty() || keys.len() > MAX_GROUPING_SET_KEYS {
            return Err(PlanError::unsupported(
                "GROUPING SETS with no key or more than 32",
                "Use UNION ALL.",
            ));
        }
        nodes::aggregate_sets(input, &self.sets, self.aggregates, &self.absent_keys)
    }
}
