//! DataFusion finds a column that USING names ambiguous in WHERE, though SQL has only one such column.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Ident, JoinConstraint, JoinOperator, Query, TableWithJoins, VisitMut, VisitorMut};

/// Qualifies such columns with `first`, the name of the first table, if every row of the join has that table's value.
pub(crate) fn qualify_joined_columns(from: &TableWithJoins, first: Ident, condition: &mut Expr) {
    let constraints = from.joins.iter().map(|join| match &join.join_operator {
        JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => {
            Some(on)
        }
        _ => None,
    });
    if let Some([JoinConstraint::Using(names), ..]) = constraints.collect::<Option<Vec<_>>>().as_deref() {
        let names = names.iter().filter_map(|name| Some(name.0.last()?.as_ident()?.value.clone())).collect();
        let _: ControlFlow<()> = condition.visit(&mut Qualifier { first, names, subqueries: 0 });
    }
}

struct Qualifier {
    first: Ident,
    names: Vec<String>,
    /// How many the visit is inside. Their names are their own.
    subqueries: usize,
}

impl VisitorMut for Qualifier {
    type Break = ();

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        if let Expr::Identifier(name) = expr
            && self.subqueries == 0
            && self.names.contains(&name.value)
        {
            *expr = Expr::CompoundIdentifier(vec![self.first.clone(), name.clone()]);
        }
        ControlFlow::Continue(())
    }
}
