//! Tells the scanner what a row needs to get into the result of a sort with a limit.

use std::sync::Arc;

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, binary_expr, lit};
use datafusion::physical_expr::{PhysicalExpr, expressions as physical};

use crate::pushdown;

/// Writes the present state of a sort's dynamic filter as a hint for the scanner.
pub(crate) fn cutoff_hint(filter: &Arc<dyn PhysicalExpr>) -> String {
    pushdown::to_hint(&current_condition(filter))
}

/// The filter has no `NOT`, so `TRUE` stands safely for a part that is not understood.
fn current_condition(expr: &Arc<dyn PhysicalExpr>) -> Expr {
    to_logical(expr).unwrap_or(lit(true))
}

fn to_logical(expr: &Arc<dyn PhysicalExpr>) -> Option<Expr> {
    if let Some(dynamic) = expr.downcast_ref::<physical::DynamicFilterPhysicalExpr>() {
        return to_logical(&dynamic.current().ok()?);
    }
    if let Some(test) = expr.downcast_ref::<physical::IsNullExpr>() {
        return Some(to_logical_column(test.arg())?.is_null());
    }
    if let Some(test) = expr.downcast_ref::<physical::IsNotNullExpr>() {
        return Some(to_logical_column(test.arg())?.is_not_null());
    }

    let binary = expr.downcast_ref::<physical::BinaryExpr>()?;
    if binary.op().is_logic_operator() {
        let left = current_condition(binary.left());
        let right = current_condition(binary.right());
        return Some(binary_expr(left, *binary.op(), right));
    }

    let value = binary.right().downcast_ref::<physical::Literal>()?.value();
    // A sort tells the two zeros and the NaNs apart, and a comparison does not.
    if value.data_type().is_floating() {
        return None;
    }
    let column = to_logical_column(binary.left())?;
    Some(binary_expr(column, *binary.op(), lit(value.clone())))
}

fn to_logical_column(expr: &Arc<dyn PhysicalExpr>) -> Option<Expr> {
    let name = expr.downcast_ref::<physical::Column>()?.name();
    Some(Expr::Column(Column::new_unqualified(name)))
}
