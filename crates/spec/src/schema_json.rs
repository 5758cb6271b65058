//! Fields and types as a metadata file has them.

use serde_json::{Value as Json, json};

use crate::partition::{PartitionSpec, Transform};
use crate::schema::{NestedField, Type};

pub fn field_json(field: &NestedField) -> Json {
    let mut json = json!({ "id": field.id, "name": field.name, "required": field.required, "type": type_json(&field.field_type) });
    field
        .doc
        .iter()
        .for_each(|doc| json["doc"] = doc.clone().into());
    json
}

pub fn type_json(field_type: &Type) -> Json {
    match field_type {
        Type::Primitive(_) => field_type.to_string().into(),
        Type::Struct(fields) => {
            json!({ "type": "struct", "fields": Vec::from_iter(fields.iter().map(field_json)) })
        }
        Type::List(element) => {
            json!({ "type": "list", "element-id": element.id, "element": type_json(&element.field_type), "element-required": element.required })
        }
        Type::Map(pair) => json!({
            "type": "map",
            "key-id": pair[0].id,
            "key": type_json(&pair[0].field_type),
            "value-id": pair[1].id,
            "value": type_json(&pair[1].field_type),
            "value-required": pair[1].required,
        }),
    }
}

/// In Java's order: each level before any that lies below it.
pub fn assign_ids(fields: &mut [NestedField], last_id: &mut i32) {
    for field in fields.iter_mut() {
        *last_id = last_id.saturating_add(1);
        field.id = *last_id;
    }
    for field in fields {
        assign_ids(field.field_type.children_mut(), last_id);
    }
}

pub fn spec_json(spec: &PartitionSpec) -> Json {
    let fields = spec.fields.iter().map(|field| {
        let transform = match &field.term.transform {
            Transform::Identity => "identity".to_owned(),
            Transform::Bucket(count) => format!("bucket[{count}]"),
            Transform::Truncate(width) => format!("truncate[{width}]"),
            other => other.expression("").trim_end_matches("()").to_owned(),
        };
        json!({ "name": field.name, "transform": transform, "source-id": field.term.source_ids.first(), "field-id": field.field_id })
    });
    json!({ "spec-id": spec.spec_id, "fields": Vec::from_iter(fields) })
}
