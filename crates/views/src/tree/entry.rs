//! One entry of a manifest, with its metrics.

use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_protocol::cell::{Cell, Fact};
use icesonde_reader::problem;
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_table::live_files::{EntryId, LiveFiles};
use icesonde_table::table::Table;

use super::manifests::load_manifest;
use crate::facts::facts;
use crate::files;
use crate::grid::sheet::{Sheet, SheetRows};

/// The store keeps only some columns' metrics, so this fetches the manifest again.
pub(crate) async fn read_entry(
    table: &Table,
    snapshot: SnapshotId,
    path: &str,
    entry: u32,
) -> Result<ManifestEntry> {
    place(&load_manifest(table, snapshot, path).await?, path, entry)?;
    let location = table.resolve(Some(snapshot), path)?;
    ManifestEntry::read(&table.storage.read(&location).await?, entry as usize)
        .map_err(|error| problem(&location, error))
}

fn place(live: &LiveFiles, path: &str, entry: u32) -> Result<EntryId> {
    if live
        .manifests
        .first()
        .is_some_and(|(_, manifest)| (entry as usize) < manifest.len())
    {
        return Ok(EntryId { manifest: 0, entry });
    }
    Err(
        Problem::new(Cause::NotFound, format!("it has no entry {entry}"))
            .in_file(path)
            .remedy("Pick one of its entries."),
    )
}

pub(crate) fn entry_facts(
    table: &Table,
    live: &LiveFiles,
    path: &str,
    index: u32,
    entry: &ManifestEntry,
) -> Result<Vec<Fact>> {
    let place = place(live, path, index)?;
    let (manifest, index) = live.entry(place);
    let mut all = facts([
        ("File", Cell::file(manifest.file_path(index))),
        ("Status", files::status_cell(manifest, index)),
    ]);
    all.extend(files::entry_facts(table, live, place));
    let equality_ids = Some(&entry.equality_ids).filter(|ids| !ids.is_empty());
    all.extend(facts([
        (
            "Equality columns",
            Cell::or_missing(equality_ids, |ids| Cell::Text(table.columns.names(ids))),
        ),
        (
            "Applies to",
            Cell::or_missing(entry.referenced_data_file.as_deref(), Cell::file),
        ),
        (
            "Vector offset",
            Cell::or_missing(entry.content_offset, Cell::Count),
        ),
        (
            "Vector size",
            Cell::or_missing(entry.content_offset, |_| {
                Cell::Bytes(manifest.content_size(index))
            }),
        ),
        (
            "Sort order",
            Cell::or_missing(entry.sort_order_id, Cell::Number),
        ),
        (
            "Stored first row id",
            Cell::or_missing(entry.first_row_id, Cell::Number),
        ),
    ]));
    Ok(all)
}

pub(crate) fn metric_rows(table: &Arc<Table>, entry: &ManifestEntry) -> Box<dyn SheetRows> {
    fn bound(table: &Table, id: i32, bytes: Option<&Vec<u8>>) -> Cell {
        Cell::or_missing(bytes, |bytes| {
            Cell::Code(table.columns.kind(id).bound_text(bytes))
        })
    }
    Sheet::new(table.clone(), entry.metrics.clone().into_iter().collect())
        .text("Column", |table, (id, _)| {
            let is_dropped = table
                .columns
                .get(*id)
                .is_some_and(|column| column.is_dropped);
            Cell::Text(format!(
                "{}{}",
                table.columns.names(&[*id]),
                if is_dropped { " (dropped)" } else { "" }
            ))
        })
        .number("Id", |_, (id, _)| {
            if icesonde_spec::reserved::is_reserved(*id) {
                Cell::Missing
            } else {
                Cell::Number((*id).into())
            }
        })
        .text("Type", |table, (id, _)| {
            Cell::or_missing(table.columns.get(*id), |c| Cell::Code(c.type_name.clone()))
        })
        .text("Lower bound", |table, (id, metrics)| {
            bound(table, *id, metrics.lower_bound.as_ref())
        })
        .unsorted()
        .text("Upper bound", |table, (id, metrics)| {
            bound(table, *id, metrics.upper_bound.as_ref())
        })
        .unsorted()
        .number("Values", |_, (_, metrics)| {
            Cell::or_missing(metrics.value_count, Cell::Count)
        })
        .number("Nulls", |_, (_, metrics)| {
            Cell::or_missing(metrics.null_value_count, Cell::Count)
        })
        .number("NaNs", |_, (_, metrics)| {
            Cell::or_missing(metrics.nan_value_count, Cell::Count)
        })
        .number("Size", |_, (_, metrics)| {
            Cell::or_missing(metrics.column_size, Cell::Bytes)
        })
        .boxed()
}
