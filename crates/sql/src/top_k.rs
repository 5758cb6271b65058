//! `ORDER BY … LIMIT k` tells its scan what a row needs to beat the k-th so far.

use std::sync::Arc;

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, binary_expr, lit};
use datafusion::physical_expr::{PhysicalExpr, expressions as physical};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;

use crate::table::RemoteScan;

/// Only the outermost sort, which runs once, and only straight over a scan, whose columns then have the same names.
pub(crate) fn connect_sort_to_scan(plan: &Arc<dyn ExecutionPlan>) -> Option<()> {
    let sort = descend_through(plan, |node| {
        node.is::<ProjectionExec>() || node.is::<GlobalLimitExec>()
    });
    let sort = sort.downcast_ref::<SortExec>()?;
    let scan = descend_through(sort.input(), |node| {
        node.is::<FilterExec>() && node.fetch().is_none()
    });
    scan.downcast_ref::<RemoteScan>()?
        .cutoff
        .set(sort.dynamic_expressions_produced().pop()?)
        .ok()
}

fn descend_through(
    plan: &Arc<dyn ExecutionPlan>,
    is_passed: fn(&dyn ExecutionPlan) -> bool,
) -> &Arc<dyn ExecutionPlan> {
    match plan.children()[..] {
        [child] if plan.is::<CooperativeExec>() || is_passed(plan.as_ref()) => {
            descend_through(child, is_passed)
        }
        _ => plan,
    }
}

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
