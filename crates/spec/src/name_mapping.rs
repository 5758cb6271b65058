//! Field ids for data files that were written without them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::schema::{NestedField, PrimitiveType, Schema, Type};
use crate::{Error, Result};

/// The table property that holds the name mapping, as JSON.
pub const PROPERTY: &str = "schema.name-mapping.default";

/// One field of a name mapping. A list's child is named `element`, and a map's are `key` and
/// `value`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MappedField {
    /// The names that the field may have in a file. A dot in a name is literal.
    pub names: Vec<String>,
    /// The id to give the field, or `None` if it maps to no column of the table.
    pub field_id: Option<i32>,
    /// The mappings of the field's children.
    #[serde(
        default,
        deserialize_with = "crate::lenient::null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub fields: Vec<MappedField>,
}

/// Parses the value of [`PROPERTY`].
pub fn parse(json: &str) -> Result<Vec<MappedField>> {
    serde_json::from_str(json)
        .map_err(|error| Error::corrupt(format!("the table's {PROPERTY} is not valid ({error})")))
}

/// Where a schema has a field.
struct FieldPosition {
    parent_id: Option<i32>,
    /// Whether a file may store fields inside it, as it does for a nested type or a variant.
    has_children: bool,
}

/// Whether `mapping` agrees with `schema` on each id that both have: it is under the same parent,
/// and has children only if its type can.
pub fn matches_schema(mapping: &[MappedField], schema: &Schema) -> bool {
    let positions = schema.flatten().into_iter().map(|column| {
        let has_children = match &column.field.field_type {
            Type::Primitive(primitive) => *primitive == PrimitiveType::Variant,
            _ => true,
        };
        let position = FieldPosition {
            parent_id: column.parent_id,
            has_children,
        };
        (column.field.id, position)
    });
    fits_under(mapping, None, &positions.collect())
}

fn fits_under(
    mapping: &[MappedField],
    parent_id: Option<i32>,
    positions: &HashMap<i32, FieldPosition>,
) -> bool {
    mapping.iter().all(|mapped| {
        let position = mapped.field_id.and_then(|id| positions.get(&id));
        let agrees = position.is_none_or(|position| {
            position.parent_id == parent_id && (position.has_children || mapped.fields.is_empty())
        });
        agrees && fits_under(&mapped.fields, mapped.field_id, positions)
    })
}

/// Makes a mapping that has each field, at any depth, under its own name.
pub fn from_fields(fields: &[NestedField]) -> Vec<MappedField> {
    let map = |field: &NestedField| MappedField {
        names: vec![field.name.clone()],
        field_id: Some(field.id),
        fields: from_fields(field.field_type.children()),
    };
    fields.iter().map(map).collect()
}
