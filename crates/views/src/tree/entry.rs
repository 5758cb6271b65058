//! Shows one entry of a manifest, with its metrics.

use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_protocol::cell::{Cell, Fact};
use icesonde_reader::format_problem;
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_table::live_files::{EntryId, EntryRef, LiveFiles};
use icesonde_table::table::Table;

use super::manifests::load_manifest;
use crate::facts::facts;
use crate::files;
use crate::grid::sheet::{Sheet, SheetRows};

/// Reads all of one entry. The cache keeps only some metrics, so this fetches the manifest again.
pub(crate) async fn read_entry(
    table: &Table,
    snapshot: SnapshotId,
    path: &str,
    position: u32,
) -> Result<ManifestEntry> {
    find_entry(&load_manifest(table, snapshot, path).await?, path, position)?;

    let location = table.resolve(Some(snapshot), path)?;
    let file = table.storage.read(&location).await?;
    ManifestEntry::read(&file, position as usize).map_err(|error| format_problem(&location, error))
}

/// Identifies an entry of the one manifest that `live` holds, or fails if that has too few.
fn find_entry(live: &LiveFiles, path: &str, position: u32) -> Result<EntryId> {
    let entries = live
        .manifests
        .first()
        .map_or(0, |(_, manifest)| manifest.len());
    if position as usize >= entries {
        let detail = format!("the manifest has no entry {position}");
        return Err(Problem::new(Cause::NotFound, detail)
            .in_file(path)
            .with_remedy("Pick one of the manifest's entries."));
    }
    Ok(EntryId {
        manifest: 0,
        entry: position,
    })
}

/// Describes `entry`, which is at `position` in the one manifest that `live` holds.
pub(crate) fn entry_facts(
    table: &Table,
    live: &LiveFiles,
    path: &str,
    position: u32,
    entry: &ManifestEntry,
) -> Result<Vec<Fact>> {
    let id = find_entry(live, path, position)?;
    let EntryRef {
        manifest,
        entry: index,
    } = live.entry(id);
    let mut all = facts([
        ("File", Cell::file(manifest.file_path(index))),
        ("Status", files::status_cell(manifest, index)),
    ]);
    all.extend(files::entry_facts(table, live, id));

    let equality_columns = if entry.equality_ids.is_empty() {
        Cell::Missing
    } else {
        Cell::Text(table.columns.names(&entry.equality_ids))
    };
    let data_file = Cell::or_missing(entry.referenced_data_file.as_deref(), Cell::file);
    let vector_offset = Cell::or_missing(entry.content_offset, Cell::Count);
    let vector_size = match entry.content_offset {
        Some(_) => Cell::Bytes(manifest.content_size(index)),
        None => Cell::Missing,
    };
    let sort_order = Cell::or_missing(entry.sort_order_id, Cell::Number);
    let first_row_id = Cell::or_missing(entry.first_row_id, Cell::Number);
    all.extend(facts([
        ("Equality columns", equality_columns),
        ("Applies to", data_file),
        ("Vector offset", vector_offset),
        ("Vector size", vector_size),
        ("Sort order", sort_order),
        ("Stored first row id", first_row_id),
    ]));
    Ok(all)
}

fn bound_cell(table: &Table, field_id: i32, bound: Option<&Vec<u8>>) -> Cell {
    Cell::or_missing(bound, |bound| {
        Cell::Code(table.columns.kind(field_id).bound_text(bound))
    })
}

/// Lists the metrics that an entry records, with one row for each column.
pub(crate) fn metric_rows(table: &Arc<Table>, entry: &ManifestEntry) -> Box<dyn SheetRows> {
    Sheet::new(table.clone(), entry.metrics.clone().into_iter().collect())
        .text("Column", |table, (id, _)| {
            let mut name = table.columns.names(&[*id]);
            if table
                .columns
                .get(*id)
                .is_some_and(|column| column.is_dropped)
            {
                name.push_str(" (dropped)");
            }
            Cell::Text(name)
        })
        .number("Field id", |_, (id, _)| {
            if icesonde_spec::reserved::is_reserved(*id) {
                Cell::Missing
            } else {
                Cell::Number((*id).into())
            }
        })
        .text("Type", |table, (id, _)| {
            let column = table.columns.get(*id);
            Cell::or_missing(column, |column| Cell::Code(column.type_name.clone()))
        })
        .text("Lower bound", |table, (id, metrics)| {
            bound_cell(table, *id, metrics.lower_bound.as_ref())
        })
        .unsorted()
        .text("Upper bound", |table, (id, metrics)| {
            bound_cell(table, *id, metrics.upper_bound.as_ref())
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
