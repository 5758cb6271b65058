//! A table's declared sort order, and the columns whose bounds can show an order.

use icesonde_spec::partition::{SortField, SortOrder, Transform};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::table::Table;

use crate::context::SnapshotContext;

/// The current schema's columns whose bounds can rule a file out.
pub fn comparable(table: &Table) -> Vec<i32> {
    fn leaves(fields: &[NestedField]) -> Vec<i32> {
        let of_field =
            |field: &NestedField| match (&field.field_type, field.field_type.value_kind()) {
                (Type::Struct(children), _) => leaves(children),
                (_, ValueKind::Opaque | ValueKind::Point | ValueKind::Uuid) => Vec::new(),
                _ => vec![field.id],
            };
        fields.iter().flat_map(of_field).collect()
    }
    table
        .metadata
        .schema(table.metadata.current_schema_id)
        .map(|schema| leaves(&schema.fields))
        .unwrap_or_default()
}

pub fn declared<'a>(context: &SnapshotContext<'a>) -> Option<&'a SortOrder> {
    let metadata = &context.table.metadata;
    metadata
        .sort_orders
        .iter()
        .find(|order| order.order_id == metadata.default_sort_order_id && !order.fields.is_empty())
}

/// The first sort field that varies inside a partition, with its column, if bounds can show its order.
pub fn leading_field<'a>(context: &SnapshotContext<'a>) -> Option<(i32, &'a SortField)> {
    let is_constant = |field: &SortField| {
        context
            .default_spec()
            .is_some_and(|spec| spec.fields.iter().any(|one| one.term == field.term))
    };
    let field = declared(context)?
        .fields
        .iter()
        .find(|field| !is_constant(field))?;
    match (&field.term.source_ids[..], &field.term.transform) {
        (_, Transform::Bucket(_) | Transform::Void | Transform::Unknown(_)) => None,
        ([id], _) if comparable(context.table).contains(id) => Some((*id, field)),
        _ => None,
    }
}
