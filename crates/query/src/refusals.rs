//! SQL that DataFusion would accept and answer wrongly.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, Query, SetExpr, SetOperator, SetQuantifier, Statement, TableFactor, Visit, Visitor,
};

use crate::functions::call;

/// What is wrong, the remedy, and a word that marks the place.
pub(crate) type Refusal = (&'static str, &'static str, &'static str);

pub(crate) fn refusal(statement: &Statement) -> Option<Refusal> {
    statement.visit(&mut Refuser).break_value()
}

struct Refuser;

impl Visitor for Refuser {
    type Break = Refusal;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Refusal> {
        let mut bodies = vec![&*query.body];
        while let Some(body) = bodies.pop() {
            let SetExpr::SetOperation { op, set_quantifier, left, right } = body else { continue };
            if *op != SetOperator::Union && *set_quantifier == SetQuantifier::All {
                let remedy = "Leave out ALL, or add row_number() OVER (PARTITION BY the columns) to both sides.";
                return ControlFlow::Break((
                    "EXCEPT ALL and INTERSECT ALL do not run here",
                    remedy,
                    if *op == SetOperator::Intersect { "intersect" } else { "except" },
                ));
            }
            bodies.extend([&**left, &**right]);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Refusal> {
        match factor {
            TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } => {
                ControlFlow::Break((
                    "TABLESAMPLE does not run here",
                    "Write WHERE random() < 0.1, or use LIMIT.",
                    "tablesample",
                ))
            }
            TableFactor::Table { partitions, .. } if !partitions.is_empty() => {
                ControlFlow::Break(("PARTITION after a table does not run here", "Use WHERE.", "partition"))
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Refusal> {
        // The parser takes all that follows for the right operand.
        if let Expr::IsDistinctFrom(_, right) | Expr::IsNotDistinctFrom(_, right) = expr
            && matches!(**right, Expr::BinaryOp { op: BinaryOperator::And | BinaryOperator::Or, .. })
        {
            let remedy = "Put brackets around it, as in (a IS DISTINCT FROM b) AND c.";
            return ControlFlow::Break(("IS DISTINCT FROM does not run here before AND or OR", remedy, "distinct"));
        }
        let Some((name, arguments)) = call(expr) else { return ControlFlow::Continue(()) };
        match (["date_format", "to_char"].into_iter().find(|known| *known == name), &arguments[..]) {
            (Some(known), [_, Expr::Value(pattern)]) if !pattern.to_string().contains('%') => ControlFlow::Break((
                "the pattern has no % field",
                "Write it as for strftime, such as '%Y-%m-%d %H:%M'.",
                known,
            )),
            _ => ControlFlow::Continue(()),
        }
    }
}
