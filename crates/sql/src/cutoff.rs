//! The condition that a sort with a limit puts on further rows.

use std::sync::Arc;

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, binary_expr, lit};
use datafusion::physical_expr::{PhysicalExpr, expressions as physical};

/// The sort's present condition. It has no NOT, so TRUE stands safely for a part that is not understood.
pub(crate) fn current_condition(expr: &Arc<dyn PhysicalExpr>) -> Expr {
    to_logical(expr).unwrap_or(lit(true))
}

fn to_logical(expr: &Arc<dyn PhysicalExpr>) -> Option<Expr> {
    let column = |expr: &Arc<dyn PhysicalExpr>| {
        Some(Expr::Column(Column::new_unqualified(
            expr.downcast_ref::<physical::Column>()?.name(),
        )))
    };
    if let Some(dynamic) = expr.downcast_ref::<physical::DynamicFilterPhysicalExpr>() {
        return to_logical(&dynamic.current().ok()?);
    }
    if let Some(test) = expr.downcast_ref::<physical::IsNullExpr>() {
        return Some(column(test.arg())?.is_null());
    }
    if let Some(test) = expr.downcast_ref::<physical::IsNotNullExpr>() {
        return Some(column(test.arg())?.is_not_null());
    }
    let binary = expr.downcast_ref::<physical::BinaryExpr>()?;
    if binary.op().is_logic_operator() {
        return Some(binary_expr(
            current_condition(binary.left()),
            *binary.op(),
            current_condition(binary.right()),
        ));
    }
    // A sort tells the two zeros and the NaNs apart, and a comparison does not.
    let value = binary.right().downcast_ref::<physical::Literal>()?.value();
    (!value.data_type().is_floating()).then_some(binary_expr(
        column(binary.left())?,
        *binary.op(),
        lit(value.clone()),
    ))
}
