//! References to the columns of an outer query.

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::error::Result;
use super::nodes;

fn outer_columns_in(expr: &Expr) -> Vec<Column> {
    let mut found = Vec::new();
    let _ = expr.apply(|part| {
        if let Expr::OuterReferenceColumn(_, column) = part {
            found.push(column.clone());
        }
        Ok(TreeNodeRecursion::Continue)
    });
    found
}

/// The columns that a plan takes from the queries around it.
pub(crate) fn outer_columns(plan: &LogicalPlan) -> Vec<Column> {
    let mut found = Vec::new();
    let _ = plan.apply(|node| {
        found.extend(node.expressions().iter().flat_map(outer_columns_in));
        Ok(TreeNodeRecursion::Continue)
    });
    nodes::without_repeats(found.iter())
}

/// Whether the expression has an outer reference to a column of `left`.
pub(crate) fn refers_to(left: &LogicalPlan, expr: &Expr) -> bool {
    outer_columns_in(expr)
        .iter()
        .any(|column| left.schema().has_column(column))
}

pub(crate) fn correlated_columns(left: &LogicalPlan, right: &LogicalPlan) -> Vec<Column> {
    outer_columns(right)
        .into_iter()
        .filter(|column| left.schema().has_column(column))
        .collect()
}

/// The expressions as they read once the columns of `left` are beside them.
pub(crate) fn resolve_references<'a>(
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
