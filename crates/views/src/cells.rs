//! Makes the cells that several views share, and writes any cell as text.

use chrono::{DateTime, SecondsFormat};
use icesonde_core::{ListedFile, SnapshotId};
use icesonde_maintenance::bin_pack::PartitionGain;
use icesonde_maintenance::sort_overlap::PartitionOverlap;
use icesonde_protocol::cell::{Badge, BadgeKind, Cell, CellLink};
use icesonde_spec::manifest_list::ManifestContent;
use icesonde_table::live_files::{EntryId, LiveFiles};
use icesonde_table::reachability::{Reachability, ReachableKind};
use icesonde_table::table::Table;

/// The cells that only a table can make.
pub(crate) trait TableCells {
    /// Links to the snapshot if the table still has it, and else shows its id as expired.
    fn snapshot_cell(&self, id: Option<SnapshotId>) -> Cell;
}

impl TableCells for Table {
    fn snapshot_cell(&self, id: Option<SnapshotId>) -> Cell {
        let Some(recorded_id) = id else {
            return Cell::Missing;
        };
        let id = self.unsigned_snapshot_id(recorded_id);
        match self.metadata.snapshot(id) {
            Some(_) => Cell::Link(id.to_string(), CellLink::Snapshot(id)),
            None => Cell::Expired(id),
        }
    }
}

/// Shows a reachable file's path. Only a file with a footer has a view to link to.
pub(crate) fn reachable_file_cell(reachable: &Reachability, object: u32) -> Cell {
    let path = reachable.path(object);
    let file = reachable.file(object);
    match file.kind {
        ReachableKind::Manifest | ReachableKind::ManifestList => Cell::Code(path.to_owned()),
        _ => Cell::file(path),
    }
}

/// Shows one badge.
pub(crate) fn badge_cell(kind: BadgeKind, text: &str) -> Cell {
    Cell::Badges(vec![Badge::new(kind, text)])
}

/// Says whether a manifest lists data files or delete files.
pub(crate) fn manifest_content_cell(content: ManifestContent) -> Cell {
    Cell::text(if content == ManifestContent::Data {
        "data"
    } else {
        "deletes"
    })
}

/// Links to a manifest by its recorded path.
pub(crate) fn manifest_cell(path: &str) -> Cell {
    Cell::Link(path.to_owned(), CellLink::Manifest(path.to_owned()))
}

/// Links to the partition that has this id among the live files.
pub(crate) fn partition_cell(live: &LiveFiles, id: u32) -> Cell {
    Cell::partition(live.partitions.selection(id))
}

/// Links to the partition of one file.
pub(crate) fn file_partition_cell(live: &LiveFiles, file: EntryId) -> Cell {
    partition_cell(live, live.partition(file))
}

/// Links to the partition that a compaction gains in. Those of older specs share one row.
pub(crate) fn gain_partition_cell(live: &LiveFiles, gain: &PartitionGain) -> Cell {
    match gain.partition {
        Some(id) => partition_cell(live, id),
        None => Cell::text("of older specs"),
    }
}

/// Shows a partition, its number of files, and the most of them that overlap.
pub(crate) fn overlap_cells(live: &LiveFiles, overlap: &PartitionOverlap) -> [Cell; 3] {
    [
        partition_cell(live, overlap.partition),
        Cell::Count(overlap.files.files),
        Cell::Count(overlap.depth),
    ]
}

/// Shows the name, the size and the modification time of a file in a listing.
pub(crate) fn listed_file_cells(file: &ListedFile) -> [Cell; 3] {
    [
        Cell::Code(file.name.clone()),
        Cell::or_missing(file.size, Cell::Bytes),
        Cell::or_missing(file.modified_ms, Cell::Time),
    ]
}

/// Writes a cell's exact value, with no units or grouping. A missing value is empty.
pub(crate) fn plain_text(cell: Cell) -> String {
    match cell {
        Cell::Missing | Cell::Null | Cell::Graph(_) => String::new(),
        Cell::Text(text)
        | Cell::Code(text)
        | Cell::Link(text, _)
        | Cell::Nested { name: text, .. } => text,
        Cell::Changed(cell) | Cell::Partial(cell, _) => plain_text(*cell),
        Cell::Number(value) | Cell::BytesChange(value) => value.to_string(),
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
