//! The Avro types and values of a manifest's partition tuple.

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::bounds::{bound_bytes, decimal_length};
use crate::avro::{FieldKey, optional};
use crate::datum::Datum;
use crate::metadata::TableMetadata;
use crate::partition::{PartitionField, Transform};
use crate::schema::{PrimitiveType, Type};

/// Returns the type of a partition field's values, by the latest type of its source column, which
/// may have been dropped. Returns `None` if the transform or a needed source is unknown.
pub(super) fn partition_type(
    metadata: &TableMetadata,
    field: &PartitionField,
) -> Option<PrimitiveType> {
    let mut schemas = metadata
        .schema(metadata.current_schema_id)
        .into_iter()
        .chain(metadata.schemas.iter().rev());
    let source = schemas.find_map(|schema| {
        schema
            .flatten()
            .into_iter()
            .find(|column| field.term.source_ids == [column.field.id])
            .map(|column| &column.field.field_type)
    });
    match (&field.term.transform, source) {
        (Transform::Unknown(_), _) => None,
        (Transform::Bucket(_) | Transform::Year | Transform::Month | Transform::Hour, _) => {
            Some(PrimitiveType::Int)
        }
        (Transform::Day, _) => Some(PrimitiveType::Date),
        (_, Some(Type::Primitive(source))) => Some(source.clone()),
        (Transform::Void, _) => Some(PrimitiveType::Int),
        _ => None,
    }
}

/// Escapes the characters that Avro forbids in a name, as Java does.
fn avro_name(name: &str) -> String {
    let escaped = name
        .chars()
        .enumerate()
        .map(|(position, character)| match character {
            '0'..='9' if position == 0 => format!("_{character}"),
            _ if character.is_ascii_alphanumeric() || character == '_' => character.to_string(),
            _ => format!("_x{:X}", u32::from(character)),
        });
    escaped.collect()
}

/// Returns a partition field as the file's header declares it.
pub(super) fn declared_field(field: &PartitionField, primitive: &PrimitiveType) -> Json {
    let mut json = optional(
        FieldKey(field.field_id, ""),
        avro_type(primitive, &format!("fixed_{}", field.field_id)),
    );
    json["name"] = avro_name(&field.name).into();
    if json["name"] != field.name {
        json["iceberg-field-name"] = field.name.clone().into();
    }
    json
}

/// Returns a partition field as `apache-avro` is given it, which encodes to the same bytes as the
/// declared one.
///
/// A table may have what that library refuses: names that are empty or alike once escaped, and
/// strings that are not UTF-8. So the field is named by its position, and a string is given as
/// bytes.
pub(super) fn positional_field(position: usize, primitive: &PrimitiveType) -> Json {
    let name = format!("field_{position}");
    let primitive = if *primitive == PrimitiveType::String {
        &PrimitiveType::Binary
    } else {
        primitive
    };
    json!({ "name": name, "type": ["null", avro_type(primitive, &name)] })
}

/// Returns the Avro type of a partition value, or `None` if `primitive` cannot be one. `name` is
/// for a type that needs a name.
pub(super) fn avro_type(primitive: &PrimitiveType, name: &str) -> Option<Json> {
    use PrimitiveType as P;
    let timestamp = |unit: &str| {
        json!({
            "type": "long",
            "logicalType": format!("timestamp-{unit}"),
            "adjust-to-utc": matches!(primitive, P::Timestamptz | P::TimestamptzNs),
        })
    };
    Some(match primitive {
        P::Boolean => "boolean".into(),
        P::Int => "int".into(),
        P::Long => "long".into(),
        P::Float => "float".into(),
        P::Double => "double".into(),
        P::String => "string".into(),
        P::Binary => "bytes".into(),
        P::Date => json!({ "type": "int", "logicalType": "date" }),
        P::Time => json!({ "type": "long", "logicalType": "time-micros" }),
        P::Timestamp | P::Timestamptz => timestamp("micros"),
        P::TimestampNs | P::TimestamptzNs => timestamp("nanos"),
        P::Uuid => json!({ "type": "fixed", "name": name, "size": 16, "logicalType": "uuid" }),
        P::Fixed(size) => json!({ "type": "fixed", "name": name, "size": size }),
        P::Decimal { precision, scale } => json!({
            "type": "fixed", "name": name, "size": decimal_length(*precision),
            "logicalType": "decimal", "precision": precision, "scale": scale,
        }),
        P::Unknown
        | P::Variant
        | P::Spatial(_)
        | P::Other(_)
        | P::TimeNs
        | P::Interval
        | P::WideDecimal { .. } => {
            return None;
        }
    })
}

/// A partition value, as the Avro type that [`avro_type`] gives it.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum PartitionValue {
    Boolean(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

impl PartitionValue {
    /// Converts a value, or returns `None` if it is not of that type.
    pub(crate) fn new(primitive: &PrimitiveType, value: &Datum) -> Option<Self> {
        use PrimitiveType as P;
        let bytes = bound_bytes(primitive, value)?;
        Some(match (primitive, value) {
            (_, Datum::Boolean(flag)) => Self::Boolean(*flag),
            (P::Int | P::Date, Datum::Long(number)) => Self::Int(i32::try_from(*number).ok()?),
            (_, Datum::Long(number)) => Self::Long(*number),
            (P::Float, Datum::Double(number)) => Self::Float(number.get() as f32),
            (_, Datum::Double(number)) => Self::Double(number.get()),
            (P::Decimal { precision, .. }, Datum::Decimal(unscaled)) => {
                let length = decimal_length(*precision);
                if bytes.len() > length {
                    return None;
                }
                Self::Bytes(unscaled.to_be_bytes()[16 - length..].to_vec())
            }
            (P::Uuid, _) if bytes.len() != 16 => return None,
            (P::Fixed(length), _) if bytes.len() != *length as usize => return None,
            _ => Self::Bytes(bytes),
        })
    }
}
