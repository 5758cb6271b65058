//! Shows the metadata file: its facts and its JSON.

use icesonde_core::units::count;
use icesonde_core::{Cause, PathResolution, Problem, Result, parent};
use icesonde_protocol::cell::{BadgeKind, Cell, CellLink, Fact};
use icesonde_protocol::report::TableInfo;
use icesonde_reader::format_problem;
use icesonde_spec::metadata::json_text;
use icesonde_spec::snapshot::RefType;
use icesonde_table::activity::writing_engine;
use icesonde_table::table::Table;

use crate::cells::{TableCells, badge_cell};
use crate::evolution::sort_label;
use crate::facts::facts;
use crate::grid::sheet::SheetRows;
use crate::grid::text_rows::json_rows;

/// Splits a location into its host or bucket, and its folders.
fn folders(location: &str) -> Vec<String> {
    let path = location
        .split_once("://")
        .map_or(location, |(_, path)| path);
    path.split('/')
        .filter(|part| !part.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Lists the folders that lead to the table.
///
/// A web server's host is neither a table's name nor its namespace, so the recorded location
/// supplies those that are missing under it.
fn table_name(table: &Table) -> Vec<String> {
    let mut recorded = folders(&table.metadata.location);
    if !table.is_moved {
        return recorded;
    }

    let folder = parent(&table.metadata_location).trim_end_matches("/metadata");
    let is_on_web_server = folder.starts_with("http");
    let actual = folders(folder);
    match &actual[..] {
        [_host] if is_on_web_server => recorded,
        [_host, name] if is_on_web_server => {
            recorded.pop();
            recorded.push(name.clone());
            recorded
        }
        _ => actual,
    }
}

/// Describes a table that has just been opened, from its metadata file alone.
pub(crate) fn table_info(table: &Table) -> TableInfo {
    let metadata = &table.metadata;
    let uuid = Cell::or_missing(metadata.table_uuid.clone(), Cell::Code);
    let format_version = Cell::Number(metadata.format_version.into());
    let size_label = if table.paths == PathResolution::FromCatalog {
        "Size (from the catalog)"
    } else {
        "Size"
    };
    let last_updated = Cell::or_missing(metadata.last_updated_ms, Cell::Time);
    let current_snapshot = table.snapshot_cell(metadata.current_snapshot_id);
    TableInfo {
        format_version: metadata.format_version,
        name: table_name(table),
        moved_from: table.is_moved.then(|| metadata.location.clone()),
        engine: writing_engine(metadata),
        layout: layout_facts(table),
        facts: facts([
            ("Metadata file", Cell::Code(table.metadata_location.clone())),
            ("Recorded location", Cell::Code(metadata.location.clone())),
            ("Table UUID", uuid),
            ("Format version", format_version),
            (size_label, Cell::Bytes(table.metadata_bytes.len() as u64)),
            ("Last updated (UTC)", last_updated),
            ("Snapshots", Cell::Count(metadata.snapshots().len() as u64)),
            ("Current snapshot", current_snapshot),
        ]),
    }
}

/// Says how the table is laid out today, and warns if its default spec or schema is missing.
fn layout_facts(table: &Table) -> Vec<Fact> {
    let metadata = &table.metadata;
    let missing_badge =
        |what: &str, id: i32| badge_cell(BadgeKind::Warning, &format!("{what} {id} is missing"));

    let partitioned_by = match metadata.partition_spec(metadata.default_spec_id) {
        Some(spec) => Cell::Text(table.columns.spec_label(spec)),
        None => missing_badge("spec", metadata.default_spec_id),
    };
    let order = metadata
        .sort_orders
        .iter()
        .find(|order| order.order_id == metadata.default_sort_order_id);
    let sorted_by = Cell::or_missing(order, |order| Cell::Text(sort_label(&table.columns, order)));

    let schema_id = metadata.current_schema_id;
    let schema = metadata.schema(schema_id);
    let columns = match schema {
        Some(schema) => Cell::Link(
            count(schema.fields.len() as u64),
            CellLink::Schema(schema_id),
        ),
        None => missing_badge("schema", schema_id),
    };
    let identifier_ids = schema
        .map(|schema| &schema.identifier_field_ids)
        .filter(|ids| !ids.is_empty());
    let identifier = Cell::or_missing(identifier_ids, |ids| Cell::Text(table.columns.names(ids)));

    let ref_count = |ref_type| {
        let refs = metadata.refs.values();
        let of_type = refs.filter(|reference| reference.ref_type == ref_type);
        Cell::Count(of_type.count() as u64)
    };
    facts([
        ("Partitioned by", partitioned_by),
        ("Sorted by", sorted_by),
        ("Columns", columns),
        ("Identifier fields", identifier),
        ("Branches", ref_count(RefType::Branch)),
        ("Tags", ref_count(RefType::Tag)),
        ("Location", Cell::Code(metadata.location.clone())),
    ])
}

/// Shows the whole metadata file as indented JSON.
pub(crate) fn metadata_json_rows(table: &Table) -> Result<Box<dyn SheetRows>> {
    let text = json_text(&table.metadata_bytes)
        .map_err(|error| format_problem(&table.metadata_location, error))?;
    let json = serde_json::from_slice(&text).map_err(|error| {
        Problem::new(Cause::Corrupt, error.to_string())
            .caused_by(error)
            .in_file(&table.metadata_location)
    })?;
    Ok(json_rows(&json))
}
