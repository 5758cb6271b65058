//! The grid of one schema's fields.

use icesonde_core::Result;
use icesonde_protocol::cell::{Badge, BadgeKind, Cell};
use icesonde_spec::schema::{NestedField, PlacedField};
use icesonde_table::table::Table;

use crate::evolution::{defaults, live_fields};
use crate::grid::sheet::{Sheet, SheetRows};

struct FieldRow {
    field: NestedField,
    depth: u8,
    roles: Vec<Badge>,
}

pub(crate) fn field_rows(table: &Table, schema_id: i32) -> Result<Box<dyn SheetRows>> {
    let metadata = &table.metadata;
    let schema = table.schema(schema_id)?;
    // The default spec and sort order go with the current schema only.
    let is_current = schema_id == metadata.current_schema_id;
    let spec = metadata
        .partition_spec(metadata.default_spec_id)
        .filter(|_| is_current);
    let order = metadata
        .sort_orders
        .iter()
        .find(|order| is_current && order.order_id == metadata.default_sort_order_id);
    let rows = schema
        .flatten()
        .into_iter()
        .map(|PlacedField { field, depth, .. }| {
            let roles = [
                (
                    "identifier",
                    schema.identifier_field_ids.contains(&field.id),
                ),
                (
                    "partition",
                    spec.into_iter()
                        .flat_map(live_fields)
                        .any(|one| one.term.source_ids.contains(&field.id)),
                ),
                (
                    "sort",
                    order
                        .into_iter()
                        .flat_map(|o| &o.fields)
                        .any(|one| one.term.source_ids.contains(&field.id)),
                ),
            ];
            let roles = roles
                .iter()
                .filter(|(_, has)| *has)
                .map(|(role, _)| Badge::new(BadgeKind::Plain, *role));
            FieldRow {
                field: field.clone(),
                depth: depth as u8,
                roles: roles.collect(),
            }
        });
    Ok(Sheet::new((), rows.collect())
        .text("Field", |(), row| Cell::Nested {
            depth: row.depth,
            name: row.field.name.clone(),
        })
        .unsorted()
        .number("Id", |(), row| Cell::Number(row.field.id.into()))
        .text("Type", |(), row| {
            Cell::Code(row.field.field_type.to_string())
        })
        .text("Required", |(), row| {
            Cell::text(if row.field.required {
                "required"
            } else {
                "optional"
            })
        })
        .text("Role", |(), row| Cell::Badges(row.roles.clone()))
        .text("Default", |(), row| {
            Cell::or_missing(defaults(&row.field), Cell::Code)
        })
        .text("Doc", |(), row| {
            Cell::or_missing(row.field.doc.clone(), Cell::Text)
        })
        .boxed())
}
