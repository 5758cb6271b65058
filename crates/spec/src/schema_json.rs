//! Prepares fields, types and partition specs for a new metadata file.

use serde_json::{Value as Json, json};

use crate::partition::{PartitionSpec, Transform};
use crate::schema::{NestedField, Type};

/// Returns a field as a metadata file has it. Its defaults are left out.
pub fn field_json(field: &NestedField) -> Json {
    let mut json = json!({
        "id": field.id,
        "name": field.name,
        "required": field.required,
        "type": type_json(&field.field_type),
    });
    if let Some(doc) = &field.doc {
        json["doc"] = doc.clone().into();
    }
    json
}

/// Returns a type as a metadata file has it: a name for a primitive, and otherwise an object.
pub fn type_json(field_type: &Type) -> Json {
    match field_type {
        Type::Primitive(_) => field_type.to_string().into(),
        Type::Struct(fields) => {
            json!({ "type": "struct", "fields": Vec::from_iter(fields.iter().map(field_json)) })
        }
        Type::List(element) => json!({
            "type": "list",
            "element-id": element.id,
            "element": type_json(&element.field_type),
            "element-required": element.required,
        }),
        Type::Map(pair) => {
            let [key, value] = &**pair;
            json!({
                "type": "map",
                "key-id": key.id,
                "key": type_json(&key.field_type),
                "value-id": value.id,
                "value": type_json(&value.field_type),
                "value-required": value.required,
            })
        }
    }
}

/// Returns a partition spec as a metadata file has it. Only a field's first source is written.
pub fn spec_json(spec: &PartitionSpec) -> Json {
    let fields = spec.fields.iter().map(|field| {
        let transform = match &field.term.transform {
            Transform::Identity => "identity".to_owned(),
            Transform::Bucket(count) => format!("bucket[{count}]"),
            Transform::Truncate(width) => format!("truncate[{width}]"),
            other => other.expression("").trim_end_matches("()").to_owned(),
        };
        json!({
            "name": field.name,
            "transform": transform,
            "source-id": field.term.source_ids.first(),
            "field-id": field.field_id,
        })
    });
    json!({ "spec-id": spec.spec_id, "fields": Vec::from_iter(fields) })
}
