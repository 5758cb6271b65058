//! Writes the section of the Clustering view on whether the declared sort order holds.

use std::cmp::Reverse;

use icesonde_core::units::{count, counted};
use icesonde_maintenance::checks::files::{MIN_OVERLAP_DEPTH, SortOverlap};
use icesonde_maintenance::collect::bounds::ColumnBounds;
use icesonde_maintenance::sort_order::{default_sort_order, leading_sort_field};
use icesonde_maintenance::sort_overlap;
use icesonde_maintenance::sort_overlap::PartitionOverlap;

use crate::blocks::{small_table, stat};
use crate::cells::overlap_cells;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::evolution::sort_label;
use crate::findings::unsorted::{sorting_gain, sorting_statements};

const PARTITIONS_LISTED: usize = 5;

/// Writes the section. `column` has the bounds of the order's leading field, if any can show it.
pub(super) fn write(analysis: &Analysis, column: Option<&ColumnBounds>, report: &mut TopicReport) {
    let order = default_sort_order(analysis);
    let caption = order.map(|order| sort_label(&analysis.table.columns, order));
    report.half_section("Table sort order", caption.unwrap_or_default());

    if let Some(leading) = leading_sort_field(analysis)
        && let Some(column) = column
    {
        let term = analysis.table.columns.expression(&leading.sort_field.term);
        let measured = SortOverlap::measure(analysis, leading.sort_field, column);
        report.stats(vec![
            stat(
                "Partitions out of order",
                count(measured.partitions.len() as u64),
                format!("{MIN_OVERLAP_DEPTH} or more files overlap"),
            ),
            stat("Max overlap depth", count(measured.max_depth), "files"),
        ]);
        let overlaps = sort_overlap::measure_partitions(analysis, leading.sort_field, column);
        write_across_files(analysis, &term, overlaps, report);
        write_inside_files(analysis, report);
        write_fix(analysis, &term, &measured.partitions, report);
    } else if order.is_some() {
        report.text(
            "The sort order cannot be checked from column bounds, because it uses only partition \
             fields, a bucket transform, or a column without usable bounds.",
        );
    } else {
        report.text("The table has no sort order.");
    }
}

/// Offers the sort that Health's finding does, which leaves the other partitions alone.
fn write_fix(
    analysis: &Analysis,
    term: &str,
    out_of_order: &[PartitionOverlap],
    report: &mut TopicReport,
) {
    if !out_of_order.is_empty() {
        let caption = format!(
            "in the {} out of order",
            counted(out_of_order.len() as u64, "partition")
        );
        report
            .section("Restore the sort order", caption)
            .text(sorting_gain(term, out_of_order))
            .statements(sorting_statements(analysis, out_of_order));
    }
}

/// Says whether the files of each partition overlap on the leading field.
fn write_across_files(
    analysis: &Analysis,
    term: &str,
    mut overlaps: Vec<PartitionOverlap>,
    report: &mut TopicReport,
) {
    let partitions = overlaps.len() as u64;
    let unbounded: u64 = overlaps.iter().map(|overlap| overlap.unbounded).sum();
    overlaps.retain(|overlap| overlap.depth > 1);
    overlaps.sort_by_key(|overlap| Reverse(overlap.depth));

    if overlaps.is_empty() {
        report.text(format!(
            "Data is sorted across files: no partition has overlapping ranges of {term}."
        ));
    } else {
        report.text(format!(
            "Data is not sorted across files: in {} of {}, ranges of {term} overlap.",
            count(overlaps.len() as u64),
            counted(partitions, "partition")
        ));
        let rows = overlaps
            .iter()
            .take(PARTITIONS_LISTED)
            .map(|overlap| overlap_cells(&analysis.live, overlap));
        let titles = ["Worst partitions", "Files", "Overlap depth"];
        report.table(small_table(titles, rows));
    }
    if unbounded > 0 {
        let files = counted(unbounded, "file");
        report.warn(format!("This check excludes {files} without bounds."));
    }
}

/// Says whether each file's row groups are in order, or offers to read the footers that tell.
fn write_inside_files(analysis: &Analysis, report: &mut TopicReport) {
    if let Some(offer) = offers::footers(analysis) {
        report
            .text("Read the file footers to check whether row groups are sorted within each file.")
            .offer(Some(offer));
        return;
    }

    let mut with_several_groups = 0;
    let mut out_of_order = 0;
    for file in analysis.data_files() {
        if let Some(Ok(footer)) = analysis
            .collected
            .footers
            .get(analysis.live.path(file.entry_id))
            && let Some(is_in_order) = footer.is_in_order
        {
            with_several_groups += 1;
            out_of_order += u64::from(!is_in_order);
        }
    }

    if with_several_groups == 0 {
        report.text(
            "The order within files cannot be checked, because no file has multiple row groups \
             with bounds.",
        );
    } else if out_of_order == 0 {
        report.text(format!(
            "Row groups are in order in every file that has multiple row groups ({} checked).",
            count(with_several_groups)
        ));
    } else {
        report.text(format!(
            "Row groups are out of order in {} of the files that have multiple row groups ({} \
             checked).",
            count(out_of_order),
            count(with_several_groups)
        ));
    }
}
