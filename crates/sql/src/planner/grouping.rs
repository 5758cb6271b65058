//! `GROUP BY`: its keys, and the aggregates that the clauses after it call.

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

pub struct Grouping {
    /// Of the rows before they are grouped, which an aggregate's arguments see.
    pub scope: Scope,
    /// What the keys and the aggregates' arguments need.
    pub steps: Vec<PlanStep>,
    pub aggregates: Vec<Expr>,
    /// The keys and the aggregates so far, by their [canonical] syntax.
    pub known: Vec<(ast::Expr, TypedExpr)>,
    pub sets: Vec<Vec<Column>>,
    /// Which keys a row's set lacks. See [`nodes::aggregate_sets`].
    pub absent: Symbol,
}

impl Grouping {
    /// The key or the aggregate that an expression repeats.
    pub(crate) fn find_known(&self, expr: &ast::Expr, scope: &Scope) -> Option<TypedExpr> {
        if self.known.is_empty() || matches!(expr, ast::Expr::Value(_) | ast::Expr::Nested(_)) {
            return None;
        }
        let wanted = canonical(expr, scope);
        self.known
            .iter()
            .find(|(known, _)| *known == wanted)
            .map(|(_, value)| value.clone())
    }

    /// The key that holds a column.
    pub(crate) fn key_for(&self, symbol: &Symbol) -> Option<TypedExpr> {
        let wanted = canonical_column(symbol);
        self.known
            .iter()
            .find(|(known, _)| *known == wanted)
            .map(|(_, value)| value.clone())
    }

    pub(crate) fn remember(&mut self, expr: &ast::Expr, value: &TypedExpr) {
        self.known
            .push((canonical(expr, &self.scope), value.clone()));
    }

    pub(crate) fn keys(&self) -> Vec<Column> {
        nodes::without_repeats(self.sets.iter().flatten())
    }

    /// The fields as the clauses after `GROUP BY` see them.
    pub(crate) fn grouped_fields(&self, fields: &[ScopeField]) -> Vec<ScopeField> {
        let keys = self.keys();
        let field = |field: &ScopeField| match field.visibility {
            Visibility::QualifiedOnly if !keys.contains(&field.symbol.column) => None,
            _ if keys.contains(&field.symbol.column) => Some(field.clone()),
            _ => Some(ScopeField {
                visibility: Visibility::Ungrouped,
                ..field.clone()
            }),
        };
        fields.iter().filter_map(field).collect()
    }

    pub(crate) fn apply(self, planner: &QueryPlanner, input: LogicalPlan) -> Result<LogicalPlan> {
        let keys = self.keys();
        let input = planner.apply_steps(input, self.steps)?;
        match self.sets.len() {
            1 => nodes::aggregate(input, keys, self.aggregates),
            _ if keys.is_empty() || keys.len() > 32 => Err(PlanError::unsupported(
                "GROUPING SETS with no key or more than 32",
                "Use UNION ALL.",
            )),
            _ => nodes::aggregate_sets(input, &self.sets, self.aggregates, &self.absent),
        }
    }
}
