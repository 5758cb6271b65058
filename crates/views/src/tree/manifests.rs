//! Shows a manifest list, and one manifest of it.

use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_protocol::cell::{BadgeKind, Cell, Fact};
use icesonde_spec::manifest_list::{FieldSummary, ManifestFile};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::live_files::LiveFiles;
use icesonde_table::table::Table;

use crate::cells::{TableCells, badge_cell, manifest_cell, manifest_content_cell};
use crate::facts::facts;
use crate::grid::sheet::{Sheet, SheetRows};

/// Lists a snapshot's manifests as its manifest list records them. With no snapshot there are none.
pub(crate) async fn manifest_rows(
    table: &Arc<Table>,
    snapshot: Option<SnapshotId>,
) -> Result<Box<dyn SheetRows>> {
    let list = match snapshot {
        Some(id) => table.manifest_list(id).await?.to_vec(),
        None => Vec::new(),
    };
    Ok(Sheet::new(table.clone(), list)
        .text("Manifest", |_, file| manifest_cell(&file.manifest_path))
        .text("Content", |table, file| {
            match table.manifest_cache.peek(&file.manifest_path) {
                Some(Err(_)) => badge_cell(BadgeKind::Warning, "unreadable"),
                _ => manifest_content_cell(file.content),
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
        .number("Sequence number", |_, file| {
            Cell::Number(file.sequence_number)
        })
        .number("Added by", |table, file| {
            table.snapshot_cell(file.added_snapshot_id.map(Into::into))
        })
        .boxed())
}

/// Gives the range of each partition field in a manifest, if the table still has its spec.
fn partition_range_facts(table: &Table, file: &ManifestFile) -> Vec<Fact> {
    let Some(spec) = file
        .partition_spec_id
        .and_then(|id| table.metadata.partition_spec(id))
    else {
        return Vec::new();
    };
    let summaries = spec.fields.iter().zip(&file.partitions);
    facts(summaries.map(|(field, summary)| {
        let range = range_text(table.columns.partition_kind(field), summary);
        (format!("Range of {}", field.name), Cell::Text(range))
    }))
}

/// Words the partitions that a manifest may have files in, by its row in the manifest list.
pub(crate) fn partition_ranges_text(table: &Table, file: &ManifestFile) -> String {
    let spec = file
        .partition_spec_id
        .and_then(|id| table.metadata.partition_spec(id));
    match spec {
        Some(spec) if !spec.is_partitioned() => "unpartitioned".to_owned(),
        Some(spec) if spec.fields.len() == file.partitions.len() => {
            let ranges = spec
                .fields
                .iter()
                .zip(&file.partitions)
                .map(|(field, summary)| {
                    let range = range_text(table.columns.partition_kind(field), summary);
                    format!("{}={range}", field.name)
                });
            Vec::from_iter(ranges).join(" / ")
        }
        _ => "not recorded".to_owned(),
    }
}

fn range_text(kind: ValueKind, summary: &FieldSummary) -> String {
    let bound_text = |bound: &Option<Vec<u8>>| match bound {
        Some(bound) => kind.bound_text(bound),
        None => "unknown".to_owned(),
    };

    let mut parts = Vec::new();
    match (&summary.lower_bound, &summary.upper_bound) {
        (None, None) => {}
        (lower, upper) if lower == upper => parts.push(bound_text(lower)),
        (lower, upper) => parts.push(format!("{} to {}", bound_text(lower), bound_text(upper))),
    }
    if summary.contains_null == Some(true) {
        parts.push("null".to_owned());
    }
    if summary.contains_nan == Some(true) {
        parts.push("NaN".to_owned());
    }

    if parts.is_empty() {
        "no bounds".to_owned()
    } else {
        parts.join(", ")
    }
}

/// Finds a manifest in a snapshot's list by its recorded path.
async fn find_in_list(table: &Table, snapshot: SnapshotId, path: &str) -> Result<ManifestFile> {
    let list = table.manifest_list(snapshot).await?;
    let Some(file) = list.iter().find(|file| file.manifest_path == path) else {
        let detail = format!("snapshot {snapshot} does not list this manifest");
        return Err(Problem::new(Cause::NotFound, detail)
            .in_file(path)
            .with_remedy("Pick a manifest from the manifest list."));
    };
    Ok(file.clone())
}

/// Returns the entries of one of a snapshot's manifests, which it reads if that has not been done.
pub(crate) async fn load_manifest(
    table: &Table,
    snapshot: SnapshotId,
    path: &str,
) -> Result<LiveFiles> {
    let file = find_in_list(table, snapshot, path).await?;
    table.manifest(snapshot, &file, None).await?;
    Ok(LiveFiles::from_list(table, &[file]))
}

/// Describes one manifest. One that cannot be read still has what its list records.
pub(crate) async fn manifest_facts(
    table: &Table,
    snapshot: SnapshotId,
    path: &str,
) -> Result<Vec<Fact>> {
    let file = find_in_list(table, snapshot, path).await?;
    let manifest = table.manifest(snapshot, &file, None).await;
    let real_length = manifest.ok().map(|manifest| manifest.length);
    let differing_length = file
        .manifest_length
        .filter(|length| Some(*length) != real_length);
    let added_by = table.snapshot_cell(file.added_snapshot_id.map(Into::into));
    let spec = file
        .partition_spec_id
        .map(|id| match table.metadata.partition_spec(id) {
            Some(spec) => format!("{id}: {}", table.columns.spec_label(spec)),
            None => id.to_string(),
        });
    let size_cell = |length| Cell::or_missing(length, Cell::Bytes);
    let rows_cell = |rows| Cell::or_missing(rows, Cell::Count);

    let mut all = facts([
        ("Path", Cell::Code(path.to_owned())),
        ("Content", manifest_content_cell(file.content)),
        ("Size", size_cell(real_length)),
        ("Recorded size", size_cell(differing_length)),
        ("Added by", added_by),
        ("Sequence number", Cell::Number(file.sequence_number)),
        (
            "Min sequence number",
            Cell::Number(file.min_sequence_number),
        ),
        (
            "First row id",
            Cell::or_missing(file.first_row_id, Cell::Number),
        ),
        ("Added rows", rows_cell(file.added_rows_count)),
        ("Existing rows", rows_cell(file.existing_rows_count)),
        ("Deleted rows", rows_cell(file.deleted_rows_count)),
        ("Spec", Cell::or_missing(spec, Cell::Text)),
    ]);
    all.extend(partition_range_facts(table, &file));
    Ok(all)
}
