//! Words the check on the declared sort order, and the fix that Clustering offers too.

use icesonde_core::Result;
use icesonde_core::amount::{Amount, saturating_sum};
use icesonde_core::units::{bytes, count, counted};
use icesonde_maintenance::checks::context::CheckContext;
use icesonde_maintenance::checks::files::{MIN_OVERLAP_DEPTH, SortOverlap};
use icesonde_maintenance::collect::bounds;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::rewrite_request::{RewriteOrder, RewriteRequest};
use icesonde_maintenance::sort_order::{LeadingSortField, leading_sort_field};
use icesonde_maintenance::sort_overlap::PartitionOverlap;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::{Finding, Severity, Statements};

use super::files::NO_BOUNDS;
use super::finding::{CheckOutcome, blank_finding, found, heaviest, passed, unchecked};
use crate::blocks::small_table;
use crate::cells::overlap_cells;
use crate::facts::facts;
use crate::statements::rewrite::rewrite_statements;

/// Says what sorting these partitions gains for a lookup on `term`, the order's leading field.
pub(crate) fn sorting_gain(term: &str, overlaps: &[PartitionOverlap]) -> String {
    let amount: Amount = overlaps.iter().map(|overlap| overlap.files).sum();
    let deepest = overlaps.iter().map(|overlap| overlap.depth).max();
    format!(
        "After sorting {}, a lookup on {term} opens one or two files per partition instead of up \
         to {}.",
        bytes(amount.bytes),
        count(deepest.unwrap_or(0))
    )
}

/// Gives the statements that rewrite these partitions in the table's sort order.
pub(crate) fn sorting_statements(
    context: &SnapshotContext,
    overlaps: &[PartitionOverlap],
) -> Option<Statements> {
    let partition_ids = overlaps.iter().map(|overlap| overlap.partition).collect();
    let rewrite =
        RewriteRequest::for_all_files(context, RewriteOrder::TableSortOrder, partition_ids);
    rewrite_statements(&rewrite, context)
}

/// Looks for partitions whose files overlap on the leading field of the table's sort order.
pub(super) fn unsorted(context: &CheckContext) -> Result<CheckOutcome> {
    let snapshot = context.snapshot;
    let Some(LeadingSortField {
        field_id,
        sort_field: field,
    }) = leading_sort_field(snapshot)
    else {
        return passed("the table declares no sort order that column bounds can verify");
    };
    let columns = bounds::collected_columns(snapshot).unwrap_or_default();
    let Some(column) = columns.iter().find(|column| column.field_id == field_id) else {
        return unchecked(NO_BOUNDS);
    };
    let SortOverlap {
        partitions: overlaps,
        max_depth: deepest,
    } = SortOverlap::measure(snapshot, field, column);
    if overlaps.is_empty() {
        return passed(format!(
            "at most {} overlap in any partition",
            counted(deepest, "file")
        ));
    }

    let term = snapshot.table.columns.expression(&field.term);
    let overlaps_count = overlaps.len() as u64;
    let partitions = counted(overlaps_count, "partition");
    let amount: Amount = overlaps.iter().map(|overlap| overlap.files).sum();
    let gain = sorting_gain(&term, &overlaps);
    let statements = sorting_statements(snapshot, &overlaps);
    // After a sort, a lookup reads one file of a partition in place of all that overlap.
    let effect = saturating_sum(overlaps.iter().map(|overlap| {
        let mean_size = overlap.files.bytes / overlap.files.files;
        mean_size.saturating_mul(overlap.depth - 1)
    }));

    let worst = heaviest(overlaps, |overlap| overlap.depth);
    let rows = worst
        .iter()
        .map(|overlap| overlap_cells(&snapshot.live, overlap));
    found(Finding {
        title: format!("Files do not follow the sort order in {partitions}"),
        cause: "Each commit sorts only its own files, and some writers ignore the sort order. The \
            files' value ranges overlap, so queries can skip few files by column bounds."
            .to_owned(),
        gain,
        inputs: facts(vec![
            ("Sorted by", Cell::Text(term)),
            ("Partitions out of order", Cell::Count(overlaps_count)),
            ("Files in those partitions", Cell::Count(amount.files)),
            ("Max overlap depth", Cell::Count(deepest)),
        ]),
        threshold: format!(
            "The value ranges of {MIN_OVERLAP_DEPTH} or more files in one partition overlap."
        ),
        saved_bytes: effect,
        evidence: small_table(["Partition", "Files", "Overlap depth"], rows),
        is_routine: true,
        statements,
        ..blank_finding(Severity::Slow)
    })
}
