//! Lets `ORDER BY … LIMIT k` tell its scan which files to read first, and what a row needs to beat
//! the k-th so far.

use std::sync::Arc;

use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use icesonde_core::relation::ScanOrder;

use crate::remote_scan::RemoteScan;
use crate::table::ScannedTable;

/// Gives the scan the first key of the sort, or returns `None` if the plan has no such pair as
/// [`connect_sort_to_scan`] connects, or if that key is not a column.
pub(crate) fn order_scan_for_sort(plan: &LogicalPlan) -> Option<()> {
    let sort = match plan {
        LogicalPlan::Projection(projection) => return order_scan_for_sort(&projection.input),
        LogicalPlan::Limit(limit) => return order_scan_for_sort(&limit.input),
        LogicalPlan::Sort(sort) if sort.fetch.is_some() => sort,
        _ => return None,
    };
    let mut input = &*sort.input;
    while let LogicalPlan::Filter(filter) = input {
        input = &filter.input;
    }
    let LogicalPlan::TableScan(scan) = input else {
        return None;
    };

    let key = sort.expr.first()?;
    let provider = source_as_provider(&scan.source).ok()?;
    let table = provider.downcast_ref::<ScannedTable>()?;
    let order = ScanOrder {
        column: table.schema.index_of(&key.expr.try_as_col()?.name).ok()? as u32,
        is_descending: !key.asc,
    };
    table.order.set(order).ok()
}

/// Makes the sort's dynamic filter the scan's cutoff, or returns `None` if the plan has no such
/// pair. Only the outermost sort counts, as it runs once, and only straight over a scan, whose
/// columns then have the same names.
pub(crate) fn connect_sort_to_scan(plan: &Arc<dyn ExecutionPlan>) -> Option<()> {
    let sort = descend_through(plan, |node| {
        node.is::<ProjectionExec>() || node.is::<GlobalLimitExec>()
    });
    let sort = sort.downcast_ref::<SortExec>()?;

    let scan = descend_through(sort.input(), |node| {
        node.is::<FilterExec>() && node.fetch().is_none()
    });
    let scan = scan.downcast_ref::<RemoteScan>()?;

    let dynamic_filter = sort.dynamic_expressions_produced().pop()?;
    scan.cutoff.set(dynamic_filter).ok()
}

/// Returns the first operator, from `plan` down, that is not to be skipped.
fn descend_through(
    plan: &Arc<dyn ExecutionPlan>,
    is_skipped: fn(&dyn ExecutionPlan) -> bool,
) -> &Arc<dyn ExecutionPlan> {
    match plan.children()[..] {
        [child] if plan.is::<CooperativeExec>() || is_skipped(plan.as_ref()) => {
            descend_through(child, is_skipped)
        }
        _ => plan,
    }
}
