//! Shows one schema's fields as a grid.

use icesonde_core::Result;
use icesonde_protocol::cell::{Badge, BadgeKind, Cell};
use icesonde_spec::partition::{PartitionSpec, SortOrder, Term};
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_table::table::Table;

use crate::evolution::{defaults_text, live_fields, requirement_name};
use crate::grid::sheet::{Sheet, SheetRows};

struct FieldRow {
    field: NestedField,
    depth: u8,
    roles: Vec<Badge>,
}

/// Lists a schema's fields, each followed by those inside it. It fails if there is no such schema.
pub(crate) fn field_rows(table: &Table, schema_id: i32) -> Result<Box<dyn SheetRows>> {
    let metadata = &table.metadata;
    let schema = table.schema(schema_id)?;

    // The default spec and sort order go with the current schema only.
    let mut spec = None;
    let mut order = None;
    if schema_id == metadata.current_schema_id {
        spec = metadata.partition_spec(metadata.default_spec_id);
        order = metadata
            .sort_orders
            .iter()
            .find(|order| order.order_id == metadata.default_sort_order_id);
    }

    let rows = schema.flatten().into_iter().map(|placed| FieldRow {
        field: placed.field.clone(),
        depth: placed.depth as u8,
        roles: role_badges(placed.field.id, schema, spec, order),
    });
    Ok(Sheet::new((), rows.collect())
        .text("Field", |(), row| Cell::Nested {
            depth: row.depth,
            name: row.field.name.clone(),
        })
        .unsorted()
        .number("Field id", |(), row| Cell::Number(row.field.id.into()))
        .text("Type", |(), row| {
            Cell::Code(row.field.field_type.to_string())
        })
        .text("Required", |(), row| {
            Cell::text(requirement_name(&row.field))
        })
        .text("Role", |(), row| Cell::Badges(row.roles.clone()))
        .text("Default", |(), row| {
            Cell::or_missing(defaults_text(&row.field), Cell::Code)
        })
        .text("Doc", |(), row| {
            Cell::or_missing(row.field.doc.clone(), Cell::Text)
        })
        .boxed())
}

/// Says whether a field identifies rows, is partitioned by, or is sorted by.
fn role_badges(
    field_id: i32,
    schema: &Schema,
    spec: Option<&PartitionSpec>,
    order: Option<&SortOrder>,
) -> Vec<Badge> {
    let is_source = |term: &Term| term.source_ids.contains(&field_id);
    let mut badges = Vec::new();
    if schema.identifier_field_ids.contains(&field_id) {
        badges.push(Badge::new(BadgeKind::Plain, "identifier"));
    }
    if spec.is_some_and(|spec| live_fields(spec).any(|field| is_source(&field.term))) {
        badges.push(Badge::new(BadgeKind::Plain, "partition"));
    }
    if order.is_some_and(|order| order.fields.iter().any(|field| is_source(&field.term))) {
        badges.push(Badge::new(BadgeKind::Plain, "sort"));
    }
    badges
}
