//! A manifest list, and one manifest of it.

use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_protocol::cell::{Badge, BadgeKind, Cell, CellLink, Fact};
use icesonde_spec::manifest_list::{FieldSummary, ManifestContent, ManifestFile};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::live_files::LiveFiles;
use icesonde_table::table::Table;

use crate::cells::TableCells;
use crate::facts::facts;
use crate::grid::sheet::{Sheet, SheetRows};

pub(crate) async fn manifest_rows(
    table: &Arc<Table>,
    snapshot: Option<SnapshotId>,
) -> Result<Box<dyn SheetRows>> {
    let list = match snapshot {
        Some(id) => table.manifest_list(id).await?.to_vec(),
        None => Vec::new(),
    };
    Ok(Sheet::new(table.clone(), list)
        .text("Manifest", |_, file| {
            Cell::Link(
                file.manifest_path.clone(),
                CellLink::Manifest(file.manifest_path.clone()),
            )
        })
        .text("Content", |table, file| {
            match table.store.peek(&file.manifest_path) {
                Some(Err(_)) => Cell::Badges(vec![Badge::new(BadgeKind::Warning, "unreadable")]),
                _ => content(file),
            }
        })
        .number("Spec", |_, file| {
            Cell::or_missing(file.partition_spec_id, |id| Cell::Number(id.into()))
        })
        .number("Size", |_, file| {
            Cell::or_missing(file.manifest_length, Cell::Bytes)
        })
        .number("Added", |_, file| {
            Cell::or_missing(file.added_files_count, Cell::Count)
        })
        .number("Existing", |_, file| {
            Cell::or_missing(file.existing_files_count, Cell::Count)
        })
        .number("Deleted", |_, file| {
            Cell::or_missing(file.deleted_files_count, Cell::Count)
        })
        .number("Sequence", |_, file| Cell::Number(file.sequence_number))
        .number("Added by", |table, file| {
            table.snapshot_cell(file.added_snapshot_id.map(Into::into))
        })
        .boxed())
}

fn content(file: &ManifestFile) -> Cell {
    Cell::text(if file.content == ManifestContent::Data {
        "data"
    } else {
        "deletes"
    })
}

fn partition_ranges<'a>(
    table: &'a Table,
    file: &'a ManifestFile,
) -> impl Iterator<Item = (&'a str, String)> {
    let fields = file
        .partition_spec_id
        .and_then(|id| table.metadata.partition_spec(id))
        .into_iter()
        .flat_map(|s| &s.fields);
    fields.zip(&file.partitions).map(|(field, summary)| {
        (
            &*field.name,
            range(table.columns.partition_kind(field), summary),
        )
    })
}

fn range(kind: ValueKind, summary: &FieldSummary) -> String {
    let text = |bound: &Option<Vec<u8>>| {
        bound
            .as_ref()
            .map_or_else(|| "unknown".to_owned(), |bytes| kind.bound_text(bytes))
    };
    let values = match (&summary.lower_bound, &summary.upper_bound) {
        (None, None) => None,
        (lower, upper) if lower == upper => Some(text(lower)),
        (lower, upper) => Some(format!("{} to {}", text(lower), text(upper))),
    };
    let flag = |has: Option<bool>, name: &str| (has == Some(true)).then(|| name.to_owned());
    let parts: Vec<_> = [
        values,
        flag(summary.contains_null, "null"),
        flag(summary.contains_nan, "NaN"),
    ]
    .into_iter()
    .flatten()
    .collect();
    if parts.is_empty() {
        "no bounds".to_owned()
    } else {
        parts.join(", ")
    }
}

pub(super) async fn listed(
    table: &Table,
    snapshot: SnapshotId,
    path: &str,
) -> Result<ManifestFile> {
    table
        .manifest_list(snapshot)
        .await?
        .iter()
        .find(|file| file.manifest_path == path)
        .cloned()
        .ok_or_else(|| {
            Problem::new(
                Cause::NotFound,
                format!("snapshot {snapshot} does not list this manifest"),
            )
            .in_file(path)
            .remedy("Pick one from the manifest list.")
        })
}

/// Reads the manifest if it has not been read.
pub(crate) async fn load_manifest(
    table: &Table,
    snapshot: SnapshotId,
    path: &str,
) -> Result<LiveFiles> {
    let file = listed(table, snapshot, path).await?;
    table.manifest(snapshot, &file, None).await?;
    Ok(LiveFiles::from_list(table, &[file]))
}

pub(crate) async fn manifest_facts(
    table: &Table,
    snapshot: SnapshotId,
    path: &str,
) -> Result<Vec<Fact>> {
    let file = listed(table, snapshot, path).await?;
    let true_length = table
        .manifest(snapshot, &file, None)
        .await
        .ok()
        .map(|manifest| manifest.length);
    let spec = file
        .partition_spec_id
        .map(|id| match table.metadata.partition_spec(id) {
            Some(spec) => format!("{id}: {}", table.columns.spec_label(spec)),
            None => id.to_string(),
        });
    let mut all = facts([
        ("Path", Cell::Code(path.to_owned())),
        ("Content", content(&file)),
        ("Size", Cell::or_missing(true_length, Cell::Bytes)),
        (
            "Recorded size",
            Cell::or_missing(
                file.manifest_length.filter(|n| Some(*n) != true_length),
                Cell::Bytes,
            ),
        ),
        (
            "Added by",
            table.snapshot_cell(file.added_snapshot_id.map(Into::into)),
        ),
        ("Sequence number", Cell::Number(file.sequence_number)),
        (
            "Lowest live sequence",
            Cell::Number(file.min_sequence_number),
        ),
        (
            "First row id",
            Cell::or_missing(file.first_row_id, Cell::Number),
        ),
        (
            "Added rows",
            Cell::or_missing(file.added_rows_count, Cell::Count),
        ),
        (
            "Existing rows",
            Cell::or_missing(file.existing_rows_count, Cell::Count),
        ),
        (
            "Deleted rows",
            Cell::or_missing(file.deleted_rows_count, Cell::Count),
        ),
        ("Spec", Cell::or_missing(spec, Cell::Text)),
    ]);
    all.extend(facts(partition_ranges(table, &file).map(
        |(field, range)| (format!("Range of {field}"), Cell::Text(range)),
    )));
    Ok(all)
}
