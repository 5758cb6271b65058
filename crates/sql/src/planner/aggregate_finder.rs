//! Finds the calls of aggregates in an expression's syntax.

use std::ops::ControlFlow;

use sqlparser::ast;
use sqlparser::ast::{Visit, Visitor};

use super::query_planner::QueryPlanner;
use super::syntax::function_name;

impl QueryPlanner<'_> {
    /// Returns whether the expression itself calls an aggregate. With `OVER` it would be a window
    /// function.
    pub(super) fn is_aggregate_call(&self, expr: &ast::Expr) -> bool {
        let ast::Expr::Function(function) = expr else {
            return false;
        };
        function.over.is_none() && self.is_aggregate(&function_name(function))
    }

    /// Returns whether any part of the expression, outside its subqueries, calls an aggregate.
    pub(super) fn has_aggregate(&self, expr: &ast::Expr) -> bool {
        let mut finder = AggregateFinder {
            planner: self,
            subquery_depth: 0,
        };
        expr.visit(&mut finder).is_break()
    }
}

/// Stops at the first call of an aggregate outside any subquery.
struct AggregateFinder<'a> {
    planner: &'a QueryPlanner<'a>,
    subquery_depth: usize,
}

impl Visitor for AggregateFinder<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.subquery_depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.subquery_depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<()> {
        if self.subquery_depth == 0 && self.planner.is_aggregate_call(expr) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}
