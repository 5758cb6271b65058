//! Shows manifest entries, as grids and one at a time.

use std::sync::{Arc, OnceLock};

use icesonde_core::Result;
use icesonde_core::selection::{FileKind, FileScope};
use icesonde_protocol::cell::{Cell, CellLink, Fact};
use icesonde_spec::manifest::{EntryStatus, FileContent, FileFormat, Manifest};
use icesonde_table::live_files::{EntryId, EntryRef, LiveFiles};
use icesonde_table::table::Table;

use crate::cells::{TableCells, file_partition_cell};
use crate::facts::facts;
use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::sort_key::CellSortKey;

/// What the rows of a grid of entries share.
struct FilesContext {
    table: Arc<Table>,
    live: LiveFiles,
    /// Each partition's rank in the order of specs and values, by partition id.
    ranks: Vec<u32>,
    /// Each partition's label in lower case, by partition id. They are made at the first search.
    labels: OnceLock<Vec<String>>,
}

impl FilesContext {
    fn new(table: &Arc<Table>, live: LiveFiles) -> Self {
        Self {
            table: table.clone(),
            ranks: live.partitions.ranks(),
            labels: OnceLock::new(),
            live,
        }
    }

    /// Reads one of the manifest's columns for an entry.
    fn read<'a, T>(&'a self, id: &EntryId, column: impl FnOnce(&'a Manifest, usize) -> T) -> T {
        let EntryRef { manifest, entry } = self.live.entry(*id);
        column(manifest, entry)
    }
}

/// Lists the live files of one kind that the scope selects, as far as manifests have been read.
pub(crate) fn file_rows(
    table: &Arc<Table>,
    scope: &FileScope,
    kind: FileKind,
) -> Result<Box<dyn SheetRows>> {
    let live = LiveFiles::in_scope(table, scope)?;
    let rows = live.entry_ids(&live.entry_filter(&scope.selection, kind)?);
    let sheet = Sheet::new(FilesContext::new(table, live), rows);
    Ok(with_file_columns(sheet, "Added by")
        .number("Entry", |context, id| entry_link(&context.live, *id))
        .unsorted()
        .boxed())
}

/// Lists every entry, deleted ones too, of the one manifest that `live` holds.
pub(crate) fn entry_rows(table: &Arc<Table>, live: LiveFiles) -> Box<dyn SheetRows> {
    let entries = live
        .manifests
        .first()
        .map_or(0, |(_, manifest)| manifest.len() as u32);
    let rows = (0..entries).map(|entry| EntryId { manifest: 0, entry });
    let sheet = Sheet::new(FilesContext::new(table, live), rows.collect())
        .number("Entry", |context, id| entry_link(&context.live, *id))
        .text("Status", |context, id| context.read(id, status_cell));
    with_file_columns(sheet, "Snapshot").boxed()
}

/// Adds the columns that both grids have. `snapshot_title` heads that of the entry's snapshot.
fn with_file_columns(
    sheet: Sheet<FilesContext, EntryId>,
    snapshot_title: &str,
) -> Sheet<FilesContext, EntryId> {
    sheet
        .text("File", |context, id| {
            Cell::file(context.read(id, Manifest::file_path))
        })
        .sorted_by(|context, id| CellSortKey::Text(context.read(id, Manifest::file_path).into()))
        .searched_by(matches_search)
        .text("Content", |context, id| {
            Cell::text(context.read(id, content_name))
        })
        .sorted_by(|context, id| CellSortKey::Text(context.read(id, content_name).into()))
        .text("Partition", |context, id| {
            file_partition_cell(&context.live, *id)
        })
        .sorted_by(|context, id| {
            let partition = context.read(id, |manifest, entry| manifest.partition[entry]);
            CellSortKey::Number(context.ranks[partition as usize].into())
        })
        .number("Size", |context, id| {
            Cell::Bytes(context.read(id, Manifest::content_size))
        })
        .number("Records", |context, id| {
            Cell::or_missing(context.read(id, Manifest::record_count), Cell::Count)
        })
        .text("Format", |context, id| {
            Cell::text(context.read(id, format_name))
        })
        .sorted_by(|context, id| CellSortKey::Text(context.read(id, format_name).into()))
        .number("Sequence number", |context, id| {
            Cell::or_missing(context.read(id, Manifest::sequence_number), Cell::Number)
        })
        .number(snapshot_title, |context, id| {
            let snapshot = context.read(id, Manifest::snapshot_id);
            context.table.snapshot_cell(snapshot)
        })
        .sorted_by(|context, id| {
            let snapshot = context.read(id, Manifest::snapshot_id);
            snapshot.map_or(CellSortKey::Missing, CellSortKey::Number)
        })
}

fn matches_search(context: &FilesContext, id: &EntryId, needle: &str) -> bool {
    let partitions = &context.live.partitions;
    let labels = context.labels.get_or_init(|| {
        (0..partitions.len() as u32)
            .map(|partition| partitions.selection(partition).label().to_lowercase())
            .collect()
    });

    let EntryRef { manifest, entry } = context.live.entry(*id);
    content_name(manifest, entry).contains(needle)
        || format_name(manifest, entry).eq_ignore_ascii_case(needle)
        || labels[manifest.partition[entry] as usize].contains(needle)
        || manifest.file_path(entry).to_lowercase().contains(needle)
}

/// Lists what the decoded manifest holds about one entry.
pub(crate) fn entry_facts(table: &Table, live: &LiveFiles, id: EntryId) -> Vec<Fact> {
    let EntryRef { manifest, entry } = live.entry(id);
    let size = Cell::Bytes(manifest.file_size_in_bytes[entry]);
    let rows = Cell::or_missing(manifest.record_count(entry), Cell::Count);
    let is_deleted = manifest.status[entry] == EntryStatus::Deleted;
    let snapshot_label = if is_deleted { "Removed by" } else { "Added by" };
    let snapshot = table.snapshot_cell(manifest.snapshot_id(entry));
    let sequence_number = Cell::or_missing(manifest.sequence_number(entry), Cell::Number);
    facts([
        ("Content", Cell::text(content_name(manifest, entry))),
        ("Partition", file_partition_cell(live, id)),
        ("Recorded size", size),
        ("Recorded rows", rows),
        (snapshot_label, snapshot),
        ("Data sequence number", sequence_number),
    ])
}

/// Links to an entry by its position in its manifest.
pub(crate) fn entry_link(live: &LiveFiles, id: EntryId) -> Cell {
    let (path, _) = &live.manifests[id.manifest as usize];
    let link = CellLink::Entry {
        manifest: path.clone(),
        entry: id.entry,
    };
    Cell::Link(id.entry.to_string(), link)
}

/// Returns the size in bytes of an entry's file or, for a deletion vector, of the vector alone.
pub(crate) fn content_size(live: &LiveFiles, id: EntryId) -> u64 {
    let EntryRef { manifest, entry } = live.entry(id);
    manifest.content_size(entry)
}

/// Shows whether an entry was added, deleted or carried over by the commit that wrote its manifest.
pub(crate) fn status_cell(manifest: &Manifest, entry: usize) -> Cell {
    Cell::text(match manifest.status[entry] {
        EntryStatus::Existing => "existing",
        EntryStatus::Added => "added",
        EntryStatus::Deleted => "deleted",
    })
}

/// Names what an entry's file holds: data, or one of the three kinds of deletes.
pub(crate) fn content_name(manifest: &Manifest, entry: usize) -> &'static str {
    match (manifest.content[entry], manifest.file_format[entry]) {
        (FileContent::Data, _) => "data",
        (FileContent::PositionDeletes, FileFormat::Puffin) => "deletion vector",
        (FileContent::PositionDeletes, _) => "position deletes",
        (FileContent::EqualityDeletes, _) => "equality deletes",
    }
}

/// Names the format that an entry records for its file.
pub(crate) fn format_name(manifest: &Manifest, entry: usize) -> &'static str {
    file_format_name(manifest.file_format[entry])
}

/// Names a file format as people write it.
pub(crate) fn file_format_name(format: FileFormat) -> &'static str {
    match format {
        FileFormat::Parquet => "Parquet",
        FileFormat::Orc => "ORC",
        FileFormat::Avro => "Avro",
        FileFormat::Puffin => "Puffin",
        FileFormat::Other => "unknown",
    }
}
