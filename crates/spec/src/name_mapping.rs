//! Field ids for data files that were written without them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::schema::{NestedField, PrimitiveType, Schema, Type};
use crate::{Error, Result};

pub const PROPERTY: &str = "schema.name-mapping.default";

/// A list's child is named `element`, and a map's are `key` and `value`. A dot in a name is literal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MappedField {
    pub names: Vec<String>,
    pub field_id: Option<i32>,
    #[serde(
        default,
        deserialize_with = "crate::lenient::null_as_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub fields: Vec<MappedField>,
}

pub fn parse(json: &str) -> Result<Vec<MappedField>> {
    serde_json::from_str(json)
        .map_err(|error| Error::corrupt(format!("its {PROPERTY} is not valid ({error})")))
}

/// Whether it puts each id that the schema has where the schema has it: under the same parent, and nested or not.
pub fn fits(mapping: &[MappedField], schema: &Schema) -> bool {
    fn visit(
        mapping: &[MappedField],
        parent: Option<i32>,
        places: &HashMap<i32, (Option<i32>, bool)>,
    ) -> bool {
        mapping.iter().all(|one| {
            let place = one.field_id.and_then(|id| places.get(&id));
            place.is_none_or(|(own, is_nested)| {
                *own == parent && (*is_nested || one.fields.is_empty())
            }) && visit(&one.fields, one.field_id, places)
        })
    }
    let places = schema.flatten().into_iter().map(|one| {
        (
            one.field.id,
            (one.parent_id, !matches!(&one.field.field_type, Type::Primitive(own) if *own != PrimitiveType::Variant)),
        )
    });
    visit(mapping, None, &places.collect())
}

/// Each field under its own name.
pub fn of_fields(fields: &[NestedField]) -> Vec<MappedField> {
    let map = |field: &NestedField| MappedField {
        names: vec![field.name.clone()],
        field_id: Some(field.id),
        fields: of_fields(field.field_type.children()),
    };
    fields.iter().map(map).collect()
}
