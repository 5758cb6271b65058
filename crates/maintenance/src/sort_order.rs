//! A table's declared sort order, and the columns whose bounds can show an order.

use icesonde_spec::partition::{SortField, SortOrder, Transform};
use icesonde_spec::schema::{NestedField, Type};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::table::Table;

use crate::context::SnapshotContext;

/// Returns the field ids of the current schema's columns whose bounds can rule a file out.
pub fn comparable_columns(table: &Table) -> Vec<i32> {
    let mut field_ids = Vec::new();
    if let Some(schema) = table.metadata.schema(table.metadata.current_schema_id) {
        add_comparable_leaves(&schema.fields, &mut field_ids);
    }
    field_ids
}

fn add_comparable_leaves(fields: &[NestedField], field_ids: &mut Vec<i32>) {
    for field in fields {
        match (&field.field_type, field.field_type.value_kind()) {
            (Type::Struct(children), _) => add_comparable_leaves(children, field_ids),
            (_, ValueKind::Opaque | ValueKind::Point | ValueKind::Uuid) => {}
            _ => field_ids.push(field.id),
        }
    }
}

/// Returns the table's default sort order, or `None` if the table is unsorted.
pub fn default_sort_order<'a>(context: &SnapshotContext<'a>) -> Option<&'a SortOrder> {
    let metadata = &context.table.metadata;
    metadata
        .sort_orders
        .iter()
        .find(|order| order.order_id == metadata.default_sort_order_id && !order.fields.is_empty())
}

/// The first sort field that varies inside a partition.
pub struct LeadingSortField<'a> {
    /// The field id of the column that it sorts by.
    pub field_id: i32,
    /// The field, as the table's default sort order has it.
    pub sort_field: &'a SortField,
}

/// Returns the first sort field that varies inside a partition. It is `None` if there is no such
/// field, or if bounds cannot show its order.
pub fn leading_sort_field<'a>(context: &SnapshotContext<'a>) -> Option<LeadingSortField<'a>> {
    let is_partition_field = |sort_field: &SortField| {
        context.default_spec().is_some_and(|spec| {
            spec.fields
                .iter()
                .any(|field| field.term == sort_field.term)
        })
    };
    let order = default_sort_order(context)?;
    let leading = order
        .fields
        .iter()
        .find(|field| !is_partition_field(field))?;

    match (&leading.term.source_ids[..], &leading.term.transform) {
        (_, Transform::Bucket(_) | Transform::Void | Transform::Unknown(_)) => None,
        ([field_id], _) if comparable_columns(context.table).contains(field_id) => {
            Some(LeadingSortField {
                field_id: *field_id,
                sort_field: leading,
            })
        }
        _ => None,
    }
}
