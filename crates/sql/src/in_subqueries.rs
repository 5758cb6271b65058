//! DataFusion takes `x IN (subquery)` for false where SQL says null, which only shows where the two differ.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use icesonde_storage::{Cause, Problem};

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// It must be true for the row to pass. Here DataFusion gets NOT IN right, unless the subquery is correlated.
    Conjunct,
    /// Under OR, where null and false are alike.
    Alternative,
    Value,
}

pub fn check_in_subqueries(expr: &Expr, used: Use) -> Result<()> {
    let is_negated = |is_under_not: bool, inner: &Expr| match inner {
        Expr::InSubquery(test) => Some((test.negated != is_under_not, !test.subquery.outer_ref_columns.is_empty())),
        _ => None,
    };
    let test = if let Expr::Not(inner) = expr { is_negated(true, inner) } else { is_negated(false, expr) };
    let inner = match (test, expr, used) {
        (Some((false, _)), _, Use::Conjunct | Use::Alternative) | (Some((true, false)), _, Use::Conjunct) => {
            return Ok(());
        }
        (Some(_), ..) => {
            let problem = Problem::new(Cause::Unsupported, "IN with a subquery would mistreat nulls in this place");
            return Err(DataFusionError::External(Box::new(
                problem.remedy("Write it with EXISTS or NOT EXISTS, or as a join."),
            )));
        }
        (_, Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }), _) => used,
        (_, Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }), Use::Conjunct | Use::Alternative) => {
            Use::Alternative
        }
        _ => Use::Value,
    };
    expr.apply_children(|child| check_in_subqueries(child, inner).map(|()| TreeNodeRecursion::Continue)).map(drop)
}
