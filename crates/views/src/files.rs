//! Grids of manifest entries.

use std::sync::{Arc, OnceLock};

use icesonde_core::Result;
use icesonde_core::selection::{FileKind, FileScope};
use icesonde_protocol::cell::{Cell, CellLink, Fact};
use icesonde_spec::manifest::{EntryStatus, FileContent, FileFormat, Manifest};
use icesonde_table::live_files::{EntryId, LiveFiles};
use icesonde_table::table::Table;

use crate::cells::TableCells;
use crate::facts::facts;
use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::sort_key::CellSortKey;

struct FilesContext {
    table: Arc<Table>,
    live: LiveFiles,
    ranks: Vec<u32>,
    /// Each partition's, in lower case. Made at the first search.
    labels: OnceLock<Vec<String>>,
}

impl FilesContext {
    fn read<'a, T>(&'a self, place: &EntryId, column: impl FnOnce(&'a Manifest, usize) -> T) -> T {
        let (manifest, entry) = self.live.entry(*place);
        column(manifest, entry)
    }
}

pub(crate) fn file_rows(
    table: &Arc<Table>,
    scope: &FileScope,
    kind: FileKind,
) -> Result<Box<dyn SheetRows>> {
    let live = LiveFiles::in_scope(table, scope)?;
    let rows = live.places(&live.filter(&scope.selection, kind)?);
    Ok(file_columns(sheet(table, live, rows), "Added by")
        .number("Entry", |c, place| entry_link(&c.live, *place))
        .unsorted()
        .boxed())
}

/// `live` holds one manifest. Its deleted entries are listed too.
pub(crate) fn entry_rows(table: &Arc<Table>, live: LiveFiles) -> Box<dyn SheetRows> {
    let count = live
        .manifests
        .first()
        .map_or(0, |(_, manifest)| manifest.len() as u32);
    let start = sheet(
        table,
        live,
        (0..count)
            .map(|entry| EntryId { manifest: 0, entry })
            .collect(),
    )
    .number("Entry", |c, place| entry_link(&c.live, *place))
    .text("Status", |c, place| c.read(place, status_cell));
    file_columns(start, "Snapshot").boxed()
}

fn sheet(table: &Arc<Table>, live: LiveFiles, rows: Vec<EntryId>) -> Sheet<FilesContext, EntryId> {
    Sheet::new(
        FilesContext {
            table: table.clone(),
            ranks: live.partitions.ranks(),
            labels: OnceLock::new(),
            live,
        },
        rows,
    )
}

fn file_columns(
    sheet: Sheet<FilesContext, EntryId>,
    snapshot_title: &str,
) -> Sheet<FilesContext, EntryId> {
    fn path<'a>(context: &'a FilesContext, place: &EntryId) -> CellSortKey<'a> {
        CellSortKey::Text(context.read(place, Manifest::file_path).into())
    }
    sheet
        .text("File", |c, place| {
            Cell::file(c.read(place, Manifest::file_path))
        })
        .sorted_by(path)
        .searched_by(holds)
        .text("Content", |c, place| {
            Cell::text(c.read(place, content_name))
        })
        .sorted_by(|c, place| CellSortKey::Text(c.read(place, content_name).into()))
        .text("Partition", |c, place| partition(&c.live, *place))
        .sorted_by(|c, place| {
            CellSortKey::Number(
                c.ranks[c.read(place, |m, entry| m.partition[entry]) as usize].into(),
            )
        })
        .number("Size", |c, place| {
            Cell::Bytes(c.read(place, Manifest::content_size))
        })
        .number("Records", |c, place| {
            Cell::or_missing(c.read(place, Manifest::record_count), Cell::Count)
        })
        .text("Format", |c, place| Cell::text(c.read(place, format_name)))
        .sorted_by(|c, place| CellSortKey::Text(c.read(place, format_name).into()))
        .number("Sequence", |c, place| {
            Cell::or_missing(c.read(place, Manifest::sequence_number), Cell::Number)
        })
        .number(snapshot_title, |c, place| {
            c.table.snapshot_cell(c.read(place, Manifest::snapshot_id))
        })
        .sorted_by(|c, place| {
            c.read(place, Manifest::snapshot_id)
                .map_or(CellSortKey::Missing, CellSortKey::Number)
        })
}

fn holds(context: &FilesContext, place: &EntryId, needle: &str) -> bool {
    let (partitions, (manifest, entry)) = (&context.live.partitions, context.live.entry(*place));
    let labels = context.labels.get_or_init(|| {
        (0..partitions.len() as u32)
            .map(|id| partitions.selection(id).label().to_lowercase())
            .collect()
    });
    content_name(manifest, entry).contains(needle)
        || format_name(manifest, entry).eq_ignore_ascii_case(needle)
        || labels[manifest.partition[entry] as usize].contains(needle)
        || manifest.file_path(entry).to_lowercase().contains(needle)
}

/// What the columns hold about one entry.
pub(crate) fn entry_facts(table: &Table, live: &LiveFiles, place: EntryId) -> Vec<Fact> {
    let (manifest, entry) = live.entry(place);
    let is_deleted = manifest.status[entry] == EntryStatus::Deleted;
    facts([
        ("Content", Cell::text(content_name(manifest, entry))),
        ("Partition", partition(live, place)),
        (
            "Recorded size",
            Cell::Bytes(manifest.file_size_in_bytes[entry]),
        ),
        (
            "Recorded rows",
            Cell::or_missing(manifest.record_count(entry), Cell::Count),
        ),
        (
            if is_deleted { "Removed by" } else { "Added by" },
            table.snapshot_cell(manifest.snapshot_id(entry)),
        ),
        (
            "Data sequence number",
            Cell::or_missing(manifest.sequence_number(entry), Cell::Number),
        ),
    ])
}

pub(crate) fn entry_link(live: &LiveFiles, place: EntryId) -> Cell {
    let manifest = live.manifests[place.manifest as usize].0.clone();
    Cell::Link(
        place.entry.to_string(),
        CellLink::Entry {
            manifest,
            entry: place.entry,
        },
    )
}

fn partition(live: &LiveFiles, place: EntryId) -> Cell {
    let (manifest, entry) = live.entry(place);
    Cell::partition(live.partitions.selection(manifest.partition[entry]))
}

pub(crate) fn status_cell(manifest: &Manifest, entry: usize) -> Cell {
    Cell::text(match manifest.status[entry] {
        EntryStatus::Existing => "existing",
        EntryStatus::Added => "added",
        EntryStatus::Deleted => "deleted",
    })
}

pub(crate) fn content_name(manifest: &Manifest, entry: usize) -> &'static str {
    match (manifest.content[entry], manifest.file_format[entry]) {
        (FileContent::Data, _) => "data",
        (FileContent::PositionDeletes, FileFormat::Puffin) => "deletion vector",
        (FileContent::PositionDeletes, _) => "position deletes",
        (FileContent::EqualityDeletes, _) => "equality deletes",
    }
}

pub(crate) fn format_name(manifest: &Manifest, entry: usize) -> &'static str {
    match manifest.file_format[entry] {
        FileFormat::Parquet => "Parquet",
        FileFormat::Orc => "ORC",
        FileFormat::Avro => "Avro",
        FileFormat::Puffin => "Puffin",
        FileFormat::Other => "unknown",
    }
}
