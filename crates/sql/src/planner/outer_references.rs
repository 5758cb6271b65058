//! Finds and resolves a subquery's references to the columns of the queries around it.

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::error::Result;
use super::nodes;

fn outer_columns_in(expr: &Expr) -> Vec<Column> {
    let mut found = Vec::new();
    let _ = expr.apply(|node| {
        if let Expr::OuterReferenceColumn(_, column) = node {
            found.push(column.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    });
    found
}

/// Returns the columns that a plan takes from the queries around it, each once.
pub(super) fn outer_columns(plan: &LogicalPlan) -> Vec<Column> {
    let mut found = Vec::new();
    let _ = plan.apply(|node| {
        found.extend(node.expressions().iter().flat_map(outer_columns_in));
        Ok(TreeNodeRecursion::Continue)
    });
    nodes::without_repeats(found.iter())
}

/// Returns whether the expression has an outer reference to a column of `left`.
pub(super) fn refers_to(left: &LogicalPlan, expr: &Expr) -> bool {
    outer_columns_in(expr)
        .iter()
        .any(|column| left.schema().has_column(column))
}

/// Returns the columns of `left` to which `right` has outer references, each once.
pub(super) fn correlated_columns(left: &LogicalPlan, right: &LogicalPlan) -> Vec<Column> {
    outer_columns(right)
        .into_iter()
        .filter(|column| left.schema().has_column(column))
        .collect()
}

/// Makes the outer references to columns of `left` plain ones, for use once `left` is joined.
pub(super) fn resolve_references<'a>(
    left: &LogicalPlan,
    exprs: impl IntoIterator<Item = &'a Expr>,
) -> Result<Vec<Expr>> {
    let resolve = |expr: Expr| match expr {
        Expr::OuterReferenceColumn(_, column) if left.schema().has_column(&column) => {
            Ok(Transformed::yes(Expr::Column(column)))
        }
        other => Ok(Transformed::no(other)),
    };
    exprs
        .into_iter()
        .map(|expr| Ok(expr.clone().transform_up(resolve).data()?))
        .collect()
}
