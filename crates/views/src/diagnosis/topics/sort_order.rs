//! The section of the Clustering view on whether the declared sort order holds.

use icesonde_core::units::{count, counted};
use icesonde_maintenance::collect::bounds::ColumnBounds;
use icesonde_maintenance::sort_overlap;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Block;

use crate::blocks::small_table;
use crate::cells::partition_cell;
use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::offers;
use crate::diagnosis::report::TopicReport;
use crate::evolution::sort_label;

pub(super) fn sort_order(
    analysis: &Analysis,
    column: Option<&ColumnBounds>,
    report: &mut TopicReport,
) {
    let declared = icesonde_maintenance::sort_order::declared(analysis);
    report.half_section(
        "Declared sort order",
        declared
            .map(|order| sort_label(&analysis.table.columns, order))
            .unwrap_or_default(),
    );
    let Some(((_, field), column)) =
        icesonde_maintenance::sort_order::leading_field(analysis).zip(column)
    else {
        report.text(declared.map_or("The table declares none.", |_| "Bounds cannot show it: it is by partition fields alone, by a bucket, or by a column without usable bounds."));
        return;
    };
    let (term, mut all) = (
        analysis.table.columns.expression(&field.term),
        sort_overlap::disorder(analysis, field, column),
    );
    let (partitions, unbounded) = (all.len() as u64, all.iter().map(|one| one.unbounded).sum());
    all.retain(|one| one.depth > 1);
    all.sort_by_key(|one| std::cmp::Reverse(one.depth));
    if all.is_empty() {
        report.text(format!(
            "It holds across files: in no partition do two ranges of {term} overlap."
        ));
    } else {
        report.text(format!(
            "It does not hold across files: in {} of {}, ranges of {term} overlap.",
            count(all.len() as u64),
            counted(partitions, "partition")
        ));
        let rows = all.iter().take(5).map(|one| {
            [
                partition_cell(&analysis.live, one.partition),
                Cell::Count(one.files.files),
                Cell::Count(one.depth),
            ]
        });
        report.add(Block::Table(small_table(
            ["Deepest partitions", "Files", "Overlapping"],
            rows,
        )));
    }
    if unbounded > 0 {
        report.warn(format!(
            "That leaves out {} with no bounds.",
            counted(unbounded, "file")
        ));
    }
    let orders: Vec<_> = analysis
        .files()
        .filter_map(|file| {
            analysis
                .surveys
                .footers
                .get(analysis.live.path(file.place))?
                .as_ref()
                .ok()?
                .is_in_order
        })
        .collect();
    match (
        offers::footers(analysis),
        orders.iter().filter(|is_in_order| !**is_in_order).count() as u64,
    ) {
        (Some(offer), _) => report
            .text("Inside files, the order of row groups shows whether it holds.")
            .offer(Some(offer)),
        _ if orders.is_empty() => report.text(
            "No file has several row groups with bounds, so nothing shows the order inside files.",
        ),
        (_, 0) => report.text(format!(
            "Inside files, row groups are in order in all {} that have several.",
            count(orders.len() as u64)
        )),
        (_, wrong) => report.text(format!(
            "Inside files, row groups are out of order in {} of the {} that have several.",
            count(wrong),
            count(orders.len() as u64)
        )),
    };
}
