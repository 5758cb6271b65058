//! Cells that link to a part of the open table.

use chrono::{DateTime, SecondsFormat};
use icesonde_core::SnapshotId;
use icesonde_maintenance::bin_pack::PartitionGain;
use icesonde_protocol::cell::{Cell, CellLink};
use icesonde_table::live_files::LiveFiles;
use icesonde_table::reachability::{Reachability, ReachableFile, ReachableKind};
use icesonde_table::table::Table;

/// The cells that only a table can make.
pub(crate) trait TableCells {
    /// A link if the snapshot is still there, and else just its id.
    fn snapshot_cell(&self, id: Option<SnapshotId>) -> Cell;
}

impl TableCells for Table {
    fn snapshot_cell(&self, id: Option<SnapshotId>) -> Cell {
        Cell::or_missing(id.map(|id| self.unwrapped(id)), |id| {
            match self.metadata.snapshot(id) {
                Some(_) => Cell::Link(id.to_string(), CellLink::Snapshot(id)),
                None => Cell::Expired(id),
            }
        })
    }
}

/// Only a file with a footer has a view of its own.
pub(crate) fn reachable_file_cell(reachable: &Reachability, object: u32) -> Cell {
    match reachable.object(object) {
        (
            path,
            ReachableFile {
                kind: ReachableKind::Manifest | ReachableKind::ManifestList,
                ..
            },
        ) => Cell::Code(path.to_owned()),
        (path, _) => Cell::file(path),
    }
}

pub(crate) fn manifest_cell(path: &str) -> Cell {
    Cell::Link(path.to_owned(), CellLink::Manifest(path.to_owned()))
}

pub(crate) fn partition_cell(live: &LiveFiles, id: u32) -> Cell {
    Cell::partition(live.partitions.selection(id))
}

pub(crate) fn gain_partition_cell(live: &LiveFiles, gain: &PartitionGain) -> Cell {
    gain.partition
        .map_or(Cell::text("of older specs"), |id| partition_cell(live, id))
}

/// Exact, with no units or grouping.
pub(crate) fn plain_text(cell: Cell) -> String {
    match cell {
        Cell::Missing | Cell::Null | Cell::Graph(_) => String::new(),
        Cell::Text(text)
        | Cell::Code(text)
        | Cell::Link(text, _)
        | Cell::Nested { name: text, .. } => text,
        Cell::Changed(cell) => plain_text(*cell),
        Cell::Number(value) => value.to_string(),
        Cell::Expired(id) => id.to_string(),
        Cell::Count(value) | Cell::Bytes(value) => value.to_string(),
        Cell::Share(value) | Cell::Ratio(value) => value.to_string(),
        Cell::Time(ms) => DateTime::from_timestamp_millis(ms).map_or_else(
            || ms.to_string(),
            |time| time.to_rfc3339_opts(SecondsFormat::Millis, true),
        ),
        Cell::Operation(operation) => operation.name().to_owned(),
        Cell::Badges(badges) => badges
            .into_iter()
            .map(|badge| badge.text)
            .collect::<Vec<_>>()
            .join(", "),
    }
}
