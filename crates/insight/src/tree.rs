//! The metadata tree: the metadata file, its log and statistics, a manifest list, a manifest, an entry.

use std::sync::Arc;

use icesonde_format::manifest_entry::ManifestEntry;
use icesonde_format::manifest_list::{FieldSummary, ManifestContent, ManifestFile};
use icesonde_format::metadata::json_text;
use icesonde_format::puffin::BlobMetadata;
use icesonde_format::value_kind::ValueKind;
use icesonde_protocol::SnapshotId;
use icesonde_protocol::cell::{Badge, BadgeKind, Cell, Fact, Link};
use icesonde_protocol::report::TableInfo;
use icesonde_scan::problem;
use icesonde_storage::{Cause, Problem, Result, parent};

use icesonde_format::snapshot::RefType;

use crate::evolution::sort_label;
use crate::facts::facts;
use crate::files;
use crate::live::{LiveFiles, Place};
use crate::sheet::{Rows, Sheet, json_rows};
use crate::table::Table;

pub(crate) fn table_info(table: &Table) -> TableInfo {
    let metadata = &table.metadata;
    let folder = parent(&table.location).trim_end_matches("/metadata");
    // A table served from the root of a host has only its recorded name.
    let is_root = folder.starts_with("http") && folder.matches('/').count() == 2;
    let path = if is_root || !table.is_moved { &metadata.location } else { folder };
    let path = path.split_once("://").map_or(path, |(_, rest)| rest);
    TableInfo {
        format_version: metadata.format_version,
        name: path.split('/').filter(|part| !part.is_empty()).map(str::to_owned).collect(),
        moved_from: table.is_moved.then(|| metadata.location.clone()),
        layout: layout(table),
        facts: facts([
            ("Metadata file", Cell::Code(table.location.clone())),
            ("Recorded location", Cell::Code(metadata.location.clone())),
            ("Table UUID", Cell::or_missing(metadata.table_uuid.clone(), Cell::Code)),
            ("Format version", Cell::Number(metadata.format_version.into())),
            ("Size", Cell::Bytes(table.file.len() as u64)),
            ("Last updated (UTC)", Cell::or_missing(metadata.last_updated_ms, Cell::Time)),
            ("Snapshots", Cell::Count(metadata.snapshots().len() as u64)),
            ("Current snapshot", table.snapshot_cell(metadata.current_snapshot_id)),
        ]),
    }
}

fn layout(table: &Table) -> Vec<Fact> {
    let (metadata, schema_id) = (&table.metadata, table.metadata.current_schema_id);
    let spec = metadata.partition_spec(metadata.default_spec_id);
    let order = metadata.sort_orders.iter().find(|order| order.order_id == metadata.default_sort_order_id);
    let schema = metadata.schema(schema_id);
    let identifiers = schema.map(|schema| &schema.identifier_field_ids).filter(|ids| !ids.is_empty());
    let lost = |what, id| Cell::Badges(vec![Badge::new(BadgeKind::Warning, format!("{what} {id} is missing"))]);
    let refs = |kind| Cell::Count(metadata.refs.values().filter(|one| one.ref_type == kind).count() as u64);
    facts([
        (
            "Partitioned by",
            spec.map_or(lost("spec", metadata.default_spec_id), |spec| Cell::Text(table.columns.spec_label(spec))),
        ),
        ("Sorted by", Cell::or_missing(order, |order| Cell::Text(sort_label(&table.columns, order)))),
        (
            "Columns",
            schema.map_or(lost("schema", schema_id), |schema| {
                Cell::Link(schema.fields.len().to_string(), Link::Schema(schema_id))
            }),
        ),
        ("Identifier", Cell::or_missing(identifiers, |ids| Cell::Text(table.columns.names(ids)))),
        ("Branches", refs(RefType::Branch)),
        ("Tags", refs(RefType::Tag)),
        ("Location", Cell::Code(metadata.location.clone())),
    ])
}

pub(crate) fn metadata_json_rows(table: &Table) -> Result<Box<dyn Rows>> {
    let text = json_text(&table.file).map_err(|error| problem(&table.location, error))?;
    let json = serde_json::from_slice(&text);
    Ok(json_rows(&json.map_err(|error| Problem::new(Cause::Corrupt, error.to_string()).in_file(&table.location))?))
}

pub(crate) fn metadata_log_rows(table: &Arc<Table>) -> Box<dyn Rows> {
    Sheet::new(table.clone(), table.metadata.metadata_log.iter().rev().cloned().collect())
        .text("Metadata file", |table, entry| match table.resolve(None, &entry.metadata_file) {
            Ok(location) => Cell::Link(entry.metadata_file.clone(), Link::Metadata(location)),
            Err(_) => Cell::Code(entry.metadata_file.clone()),
        })
        .text("Written (UTC)", |_, entry| Cell::Time(entry.timestamp_ms))
        .text("Snapshot then", |table, entry| table.snapshot_cell(table.metadata.snapshot_id_as_of(entry.timestamp_ms)))
        .boxed()
}

/// One row per Puffin blob, and one per partition statistics file.
pub(crate) fn statistics_rows(table: &Arc<Table>) -> Box<dyn Rows> {
    let mut rows = Vec::<(String, SnapshotId, &str, Option<BlobMetadata>)>::new();
    for (files, kind) in [
        (&table.metadata.statistics, "no blobs listed"),
        (&table.metadata.partition_statistics, "partition statistics"),
    ] {
        for file in files.iter().rev() {
            let row = |blob| (file.statistics_path.clone(), file.snapshot_id, kind, blob);
            rows.extend(file.blob_metadata.iter().cloned().map(Some).map(row));
            rows.extend(file.blob_metadata.is_empty().then(|| row(None)));
        }
    }
    Sheet::new(table.clone(), rows)
        .text("Columns", |table, (.., blob)| {
            Cell::or_missing(blob.as_ref(), |b| Cell::Text(table.columns.names(&b.fields)))
        })
        .number("Distinct values (estimate)", |_, (.., blob)| {
            Cell::or_missing(blob.as_ref().and_then(ndv), Cell::Count)
        })
        .text("Type", |_, (.., kind, blob)| Cell::text(blob.as_ref().map_or(*kind, |blob| &blob.blob_type)))
        .text("Snapshot", |table, (_, snapshot, ..)| table.snapshot_cell(Some(*snapshot)))
        .text("File", |_, (path, ..)| Cell::file(path))
        .boxed()
}

fn ndv(blob: &BlobMetadata) -> Option<u64> {
    blob.properties.get("ndv")?.parse().ok()
}

pub(crate) async fn manifest_rows(table: &Arc<Table>, snapshot: Option<SnapshotId>) -> Result<Box<dyn Rows>> {
    let list = match snapshot {
        Some(id) => table.manifest_list(id).await?.to_vec(),
        None => Vec::new(),
    };
    Ok(Sheet::new(table.clone(), list)
        .text("Manifest", |_, file| Cell::Link(file.manifest_path.clone(), Link::Manifest(file.manifest_path.clone())))
        .text("Content", |table, file| match table.store.peek(&file.manifest_path) {
            Some(Err(_)) => Cell::Badges(vec![Badge::new(BadgeKind::Warning, "unreadable")]),
            _ => content(file),
        })
        .number("Spec", |_, file| Cell::or_missing(file.partition_spec_id, |id| Cell::Number(id.into())))
        .number("Size", |_, file| Cell::or_missing(file.manifest_length, Cell::Bytes))
        .number("Added", |_, file| Cell::or_missing(file.added_files_count, Cell::Count))
        .number("Existing", |_, file| Cell::or_missing(file.existing_files_count, Cell::Count))
        .number("Deleted", |_, file| Cell::or_missing(file.deleted_files_count, Cell::Count))
        .number("Sequence", |_, file| Cell::Number(file.sequence_number))
        .number("Added by", |table, file| table.snapshot_cell(file.added_snapshot_id.map(Into::into)))
        .boxed())
}

fn content(file: &ManifestFile) -> Cell {
    Cell::text(if file.content == ManifestContent::Data { "data" } else { "deletes" })
}

fn partition_ranges<'a>(table: &'a Table, file: &'a ManifestFile) -> impl Iterator<Item = (&'a str, String)> {
    let fields =
        file.partition_spec_id.and_then(|id| table.metadata.partition_spec(id)).into_iter().flat_map(|s| &s.fields);
    fields
        .zip(&file.partitions)
        .map(|(field, summary)| (&*field.name, range(table.columns.partition_kind(field), summary)))
}

fn range(kind: ValueKind, summary: &FieldSummary) -> String {
    let text =
        |bound: &Option<Vec<u8>>| bound.as_ref().map_or_else(|| "unknown".to_owned(), |bytes| kind.bound_text(bytes));
    let values = match (&summary.lower_bound, &summary.upper_bound) {
        (None, None) => None,
        (lower, upper) if lower == upper => Some(text(lower)),
        (lower, upper) => Some(format!("{} to {}", text(lower), text(upper))),
    };
    let flag = |has: Option<bool>, name: &str| (has == Some(true)).then(|| name.to_owned());
    let parts: Vec<_> = [values, flag(summary.contains_null, "null"), flag(summary.contains_nan, "NaN")]
        .into_iter()
        .flatten()
        .collect();
    if parts.is_empty() { "no bounds".to_owned() } else { parts.join(", ") }
}

async fn listed(table: &Table, snapshot: SnapshotId, path: &str) -> Result<ManifestFile> {
    table.manifest_list(snapshot).await?.iter().find(|file| file.manifest_path == path).cloned().ok_or_else(|| {
        Problem::new(Cause::NotFound, format!("snapshot {snapshot} does not list this manifest"))
            .in_file(path)
            .remedy("Pick one from the manifest list.")
    })
}

/// Reads the manifest if it has not been read.
pub(crate) async fn one_manifest(table: &Table, snapshot: SnapshotId, path: &str) -> Result<LiveFiles> {
    let file = listed(table, snapshot, path).await?;
    table.manifest(snapshot, &file, None).await?;
    Ok(LiveFiles::from_list(table, &[file]))
}

pub(crate) async fn manifest_facts(table: &Table, snapshot: SnapshotId, path: &str) -> Result<Vec<Fact>> {
    let file = listed(table, snapshot, path).await?;
    let true_length = table.manifest(snapshot, &file, None).await.ok().map(|manifest| manifest.length);
    let spec = file.partition_spec_id.map(|id| match table.metadata.partition_spec(id) {
        Some(spec) => format!("{id}: {}", table.columns.spec_label(spec)),
        None => id.to_string(),
    });
    let mut all = facts([
        ("Path", Cell::Code(path.to_owned())),
        ("Content", content(&file)),
        ("Size", Cell::or_missing(true_length, Cell::Bytes)),
        ("Recorded size", Cell::or_missing(file.manifest_length.filter(|n| Some(*n) != true_length), Cell::Bytes)),
        ("Added by", table.snapshot_cell(file.added_snapshot_id.map(Into::into))),
        ("Sequence number", Cell::Number(file.sequence_number)),
        ("Lowest live sequence", Cell::Number(file.min_sequence_number)),
        ("First row id", Cell::or_missing(file.first_row_id, Cell::Number)),
        ("Added rows", Cell::or_missing(file.added_rows_count, Cell::Count)),
        ("Existing rows", Cell::or_missing(file.existing_rows_count, Cell::Count)),
        ("Deleted rows", Cell::or_missing(file.deleted_rows_count, Cell::Count)),
        ("Spec", Cell::or_missing(spec, Cell::Text)),
    ]);
    all.extend(facts(
        partition_ranges(table, &file).map(|(field, range)| (format!("Range of {field}"), Cell::Text(range))),
    ));
    Ok(all)
}

/// The store keeps no metrics, so this fetches the manifest again.
pub(crate) async fn read_entry(table: &Table, snapshot: SnapshotId, path: &str, entry: u32) -> Result<ManifestEntry> {
    place(&one_manifest(table, snapshot, path).await?, path, entry)?;
    let location = table.resolve(Some(snapshot), path)?;
    ManifestEntry::read(&table.storage.read(&location).await?, entry as usize)
        .map_err(|error| problem(&location, error))
}

fn place(live: &LiveFiles, path: &str, entry: u32) -> Result<Place> {
    if live.manifests.first().is_some_and(|(_, manifest)| (entry as usize) < manifest.len()) {
        return Ok(Place { manifest: 0, entry });
    }
    Err(Problem::new(Cause::NotFound, format!("it has no entry {entry}"))
        .in_file(path)
        .remedy("Pick one of its entries."))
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
    let mut all = facts([("File", Cell::file(manifest.file_path(index))), ("Status", files::status(manifest, index))]);
    all.extend(files::entry_facts(table, live, place));
    let equality_ids = Some(&entry.equality_ids).filter(|ids| !ids.is_empty());
    all.extend(facts([
        ("Equality columns", Cell::or_missing(equality_ids, |ids| Cell::Text(table.columns.names(ids)))),
        ("Applies to", Cell::or_missing(entry.referenced_data_file.as_deref(), Cell::file)),
        ("Vector offset", Cell::or_missing(entry.content_offset, Cell::Count)),
        ("Vector size", Cell::or_missing(entry.content_offset, |_| Cell::Bytes(manifest.content_size(index)))),
        ("Sort order", Cell::or_missing(entry.sort_order_id, Cell::Number)),
        ("Stored first row id", Cell::or_missing(entry.first_row_id, Cell::Number)),
    ]));
    Ok(all)
}

pub(crate) fn metric_rows(table: &Arc<Table>, entry: &ManifestEntry) -> Box<dyn Rows> {
    fn bound(table: &Table, id: i32, bytes: Option<&Vec<u8>>) -> Cell {
        Cell::or_missing(bytes, |bytes| Cell::Code(table.columns.kind(id).bound_text(bytes)))
    }
    Sheet::new(table.clone(), entry.metrics.clone().into_iter().collect())
        .text("Column", |table, (id, _)| {
            let is_dropped = table.columns.get(*id).is_some_and(|column| column.is_dropped);
            Cell::Text(format!("{}{}", table.columns.names(&[*id]), if is_dropped { " (dropped)" } else { "" }))
        })
        .number("Id", |_, (id, _)| if *id > 2_147_483_447 { Cell::Missing } else { Cell::Number((*id).into()) })
        .text("Type", |table, (id, _)| Cell::or_missing(table.columns.get(*id), |c| Cell::Code(c.type_name.clone())))
        .text("Lower bound", |table, (id, metrics)| bound(table, *id, metrics.lower_bound.as_ref()))
        .unsorted()
        .text("Upper bound", |table, (id, metrics)| bound(table, *id, metrics.upper_bound.as_ref()))
        .unsorted()
        .number("Values", |_, (_, metrics)| Cell::or_missing(metrics.value_count, Cell::Count))
        .number("Nulls", |_, (_, metrics)| Cell::or_missing(metrics.null_value_count, Cell::Count))
        .number("NaNs", |_, (_, metrics)| Cell::or_missing(metrics.nan_value_count, Cell::Count))
        .number("Size", |_, (_, metrics)| Cell::or_missing(metrics.column_size, Cell::Bytes))
        .boxed()
}
