//! The metadata file: its facts, its log and its statistics.

use std::sync::Arc;

use icesonde_core::units::count;
use icesonde_core::{Cause, PathResolution, Problem, Result, SnapshotId, parent};
use icesonde_protocol::cell::{Badge, BadgeKind, Cell, CellLink, Fact};
use icesonde_protocol::report::TableInfo;
use icesonde_reader::problem;
use icesonde_spec::metadata::json_text;
use icesonde_spec::puffin::BlobMetadata;
use icesonde_spec::snapshot::RefType;
use icesonde_table::table::Table;

use crate::cells::TableCells;
use crate::evolution::sort_label;
use crate::facts::facts;
use crate::grid::sheet::{Sheet, SheetRows};
use crate::grid::text_rows::json_rows;

/// The folders that lead to the table. A web server's host is neither a table's name nor its namespace, so the recorded
/// location supplies those that are missing under it.
fn name(table: &Table) -> Vec<String> {
    let folders = |path: &str| {
        let path = path.split_once("://").map_or(path, |(_, rest)| rest);
        Vec::from_iter(
            path.split('/')
                .filter(|part| !part.is_empty())
                .map(str::to_owned),
        )
    };
    let folder = parent(&table.location).trim_end_matches("/metadata");
    let (own, mut recorded) = (folders(folder), folders(&table.metadata.location));
    match &own[..] {
        _ if !table.is_moved => recorded,
        [_host] if folder.starts_with("http") => recorded,
        [_host, name] if folder.starts_with("http") => {
            recorded.pop();
            recorded.push(name.clone());
            recorded
        }
        _ => own,
    }
}

pub(crate) fn table_info(table: &Table) -> TableInfo {
    let metadata = &table.metadata;
    TableInfo {
        format_version: metadata.format_version,
        name: name(table),
        moved_from: table.is_moved.then(|| metadata.location.clone()),
        layout: layout(table),
        facts: facts([
            ("Metadata file", Cell::Code(table.location.clone())),
            ("Recorded location", Cell::Code(metadata.location.clone())),
            (
                "Table UUID",
                Cell::or_missing(metadata.table_uuid.clone(), Cell::Code),
            ),
            (
                "Format version",
                Cell::Number(metadata.format_version.into()),
            ),
            (
                if table.paths == PathResolution::FromCatalog {
                    "Size, as the catalog sent it"
                } else {
                    "Size"
                },
                Cell::Bytes(table.file.len() as u64),
            ),
            (
                "Last updated (UTC)",
                Cell::or_missing(metadata.last_updated_ms, Cell::Time),
            ),
            ("Snapshots", Cell::Count(metadata.snapshots().len() as u64)),
            (
                "Current snapshot",
                table.snapshot_cell(metadata.current_snapshot_id),
            ),
        ]),
    }
}

fn layout(table: &Table) -> Vec<Fact> {
    let (metadata, schema_id) = (&table.metadata, table.metadata.current_schema_id);
    let spec = metadata.partition_spec(metadata.default_spec_id);
    let order = metadata
        .sort_orders
        .iter()
        .find(|order| order.order_id == metadata.default_sort_order_id);
    let schema = metadata.schema(schema_id);
    let identifiers = schema
        .map(|schema| &schema.identifier_field_ids)
        .filter(|ids| !ids.is_empty());
    let lost = |what, id| {
        Cell::Badges(vec![Badge::new(
            BadgeKind::Warning,
            format!("{what} {id} is missing"),
        )])
    };
    let refs = |kind| {
        Cell::Count(
            metadata
                .refs
                .values()
                .filter(|one| one.ref_type == kind)
                .count() as u64,
        )
    };
    facts([
        (
            "Partitioned by",
            spec.map_or(lost("spec", metadata.default_spec_id), |spec| {
                Cell::Text(table.columns.spec_label(spec))
            }),
        ),
        (
            "Sorted by",
            Cell::or_missing(order, |order| Cell::Text(sort_label(&table.columns, order))),
        ),
        (
            "Columns",
            schema.map_or(lost("schema", schema_id), |schema| {
                Cell::Link(
                    count(schema.fields.len() as u64),
                    CellLink::Schema(schema_id),
                )
            }),
        ),
        (
            "Identifier",
            Cell::or_missing(identifiers, |ids| Cell::Text(table.columns.names(ids))),
        ),
        ("Branches", refs(RefType::Branch)),
        ("Tags", refs(RefType::Tag)),
        ("Location", Cell::Code(metadata.location.clone())),
    ])
}

pub(crate) fn metadata_json_rows(table: &Table) -> Result<Box<dyn SheetRows>> {
    let text = json_text(&table.file).map_err(|error| problem(&table.location, error))?;
    let json = serde_json::from_slice(&text);
    Ok(json_rows(&json.map_err(|error| {
        Problem::new(Cause::Corrupt, error.to_string()).in_file(&table.location)
    })?))
}

pub(crate) fn metadata_log_rows(table: &Arc<Table>) -> Box<dyn SheetRows> {
    Sheet::new(
        table.clone(),
        table.metadata.metadata_log.iter().rev().cloned().collect(),
    )
    .text("Metadata file", |table, entry| {
        match table.resolve(None, &entry.metadata_file) {
            Ok(location) => Cell::Link(entry.metadata_file.clone(), CellLink::Metadata(location)),
            Err(_) => Cell::Code(entry.metadata_file.clone()),
        }
    })
    .text("Written (UTC)", |_, entry| Cell::Time(entry.timestamp_ms))
    .text("Snapshot then", |table, entry| {
        table.snapshot_cell(table.metadata.snapshot_id_as_of(entry.timestamp_ms))
    })
    .boxed()
}

/// One row per Puffin blob, and one per partition statistics file.
pub(crate) fn statistics_rows(table: &Arc<Table>) -> Box<dyn SheetRows> {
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
            Cell::or_missing(blob.as_ref(), |b| {
                Cell::Text(table.columns.names(&b.fields))
            })
        })
        .number("Distinct values (estimate)", |_, (.., blob)| {
            Cell::or_missing(blob.as_ref().and_then(ndv), Cell::Count)
        })
        .text("Type", |_, (.., kind, blob)| {
            Cell::text(blob.as_ref().map_or(*kind, |blob| &blob.blob_type))
        })
        .text("Snapshot", |table, (_, snapshot, ..)| {
            table.snapshot_cell(Some(*snapshot))
        })
        .text("File", |_, (path, ..)| Cell::file(path))
        .boxed()
}

fn ndv(blob: &BlobMetadata) -> Option<u64> {
    blob.properties.get("ndv")?.parse().ok()
}
