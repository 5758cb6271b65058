//! Finds calls of aggregates.

use std::ops::ControlFlow;

use sqlparser::ast;
use sqlparser::ast::{Visit, Visitor};

use super::query_planner::QueryPlanner;
use super::syntax::function_name;

impl<'a> QueryPlanner<'a> {
    /// One with `OVER` is a window function.
    pub(super) fn is_aggregate_call(&self, expr: &ast::Expr) -> bool {
        matches!(expr, ast::Expr::Function(function) if function.over.is_none() && self.is_aggregate(&function_name(function)))
    }

    pub(super) fn has_aggregate(&self, syntax: &impl Visit) -> bool {
        syntax
            .visit(&mut AggregateFinder {
                planner: self,
                depth: 0,
            })
            .is_break()
    }
}

/// Looks for a call of an aggregate outside any subquery.
struct AggregateFinder<'a> {
    planner: &'a QueryPlanner<'a>,
    depth: usize,
}

impl Visitor for AggregateFinder<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<()> {
        if self.depth == 0 && self.planner.is_aggregate_call(expr) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}
