//! Writes the section of the Retention view on the storage that each branch and tag keeps.

use std::cmp::Reverse;

use icesonde_maintenance::expire_snapshots::{Expiry, KeptFiles, RefStorage};
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::RowNoun;
use icesonde_table::reachability::Reachability;

use crate::diagnosis::analysis::Analysis;
use crate::diagnosis::report::TopicReport;
use crate::grid::sheet::Sheet;
use crate::notes::keepers_text;

/// The files that the same refs keep.
struct KeptRow {
    keepers: String,
    is_shared: bool,
    kept: KeptFiles,
}

/// Writes the section. Every snapshot that stays must have been read whole.
pub(super) fn write(
    analysis: &Analysis,
    expiry: &Expiry,
    reachable: &Reachability,
    report: &mut TopicReport,
) {
    let metadata = &analysis.table.metadata;
    if metadata.snapshots().is_empty() {
        return;
    }
    let storage = RefStorage::new(metadata, reachable, &expiry.retentions);
    let mut rows: Vec<_> = storage
        .sums(reachable, &expiry.expired_refs)
        .into_iter()
        .map(|(keepers, kept)| KeptRow {
            keepers: keepers_text(analysis.table, &storage, keepers),
            is_shared: keepers.is_shared(),
            kept,
        })
        .collect();
    rows.sort_by_key(|row| (row.is_shared, Reverse(row.kept.total().bytes)));

    let sheet = Sheet::new((), rows)
        .text("Kept by", |(), row| Cell::text(&row.keepers))
        .text("Sharing", |(), row| {
            Cell::text(if row.is_shared { "shared" } else { "exclusive" })
        })
        .number("Size", |(), row| Cell::Bytes(row.kept.total().bytes))
        .number("Files", |(), row| Cell::Count(row.kept.total().files))
        .number("Data and delete files", |(), row| {
            Cell::Bytes(row.kept.content.bytes)
        })
        .number("Metadata", |(), row| Cell::Bytes(row.kept.metadata.bytes));
    report
        .section(
            "Storage by branch and tag",
            "after the snapshot expiry configured above",
        )
        .grid(RowNoun::Row, sheet.boxed())
        .aside(
            "Each file is counted in one row. Dropping a branch or tag frees its exclusive files \
             once its snapshots are older than the max snapshot age. Shared files remain until \
             every branch and tag that references them is dropped.",
        );
}
