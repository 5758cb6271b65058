//! The Arrow type that each Iceberg type is read as.

use std::sync::Arc;

use arrow::datatypes::{
    DECIMAL256_MAX_PRECISION, DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit,
};
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::interval::INTERVAL_KEY;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};

/// The Arrow time zone of every `timestamptz` column.
pub const UTC: &str = "+00:00";

/// Returns the schema of the batches that a scan of `fields` gives. It has no field ids. A
/// top-level interval, which is read as text, is marked in its field's metadata.
pub fn arrow_schema(fields: &[NestedField]) -> SchemaRef {
    let column = |field: &NestedField| match field.field_type {
        Type::Primitive(PrimitiveType::Interval) => {
            arrow_field(field).with_metadata([(INTERVAL_KEY.to_owned(), String::new())].into())
        }
        _ => arrow_field(field),
    };
    Arc::new(Schema::new(Fields::from_iter(fields.iter().map(column))))
}

fn arrow_field(field: &NestedField) -> Field {
    Field::new(&field.name, arrow_type(&field.field_type), true)
}

/// Returns the Arrow type that a scan gives for a type. That is `Null` for `unknown`, and for a
/// type that is not recognized.
pub fn arrow_type(field_type: &Type) -> DataType {
    match field_type {
        Type::Struct(fields) => DataType::Struct(fields.iter().map(arrow_field).collect()),
        Type::List(element) => DataType::List(element_field(arrow_type(&element.field_type))),
        Type::Map(pair) => {
            let [key, value] = &**pair;
            map_type(arrow_type(&key.field_type), arrow_type(&value.field_type))
        }
        Type::Primitive(primitive) => primitive_arrow_type(primitive),
    }
}

/// Returns what [`arrow_type`] does for a primitive type.
pub(super) fn primitive_arrow_type(primitive: &PrimitiveType) -> DataType {
    use PrimitiveType as P;
    match primitive {
        P::Boolean => DataType::Boolean,
        P::Int => DataType::Int32,
        P::Long => DataType::Int64,
        P::Float => DataType::Float32,
        P::Double => DataType::Float64,
        P::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale as i8),
        P::WideDecimal { precision, scale } => DataType::Decimal256(*precision, *scale as i8),
        P::Date => DataType::Date32,
        P::Time => DataType::Time64(TimeUnit::Microsecond),
        P::TimeNs => DataType::Time64(TimeUnit::Nanosecond),
        P::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        P::Timestamptz => DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
        P::TimestampNs => DataType::Timestamp(TimeUnit::Nanosecond, None),
        P::TimestamptzNs => DataType::Timestamp(TimeUnit::Nanosecond, Some(UTC.into())),
        P::String | P::Uuid | P::Variant | P::Spatial(_) | P::Interval => DataType::Utf8,
        P::Fixed(_) | P::Binary => DataType::Binary,
        P::Unknown | P::Other(_) => DataType::Null,
    }
}

/// Returns the nullable child field of a list of `element`.
pub(crate) fn element_field(element: DataType) -> FieldRef {
    Arc::new(Field::new_list_field(element, true))
}

/// Returns the two fields of a map's entries, of which only the value is nullable.
pub(super) fn entry_fields(key: DataType, value: DataType) -> Fields {
    vec![
        Field::new("key", key, false),
        Field::new("value", value, true),
    ]
    .into()
}

/// Returns the type of a map whose keys are not sorted.
pub(crate) fn map_type(key: DataType, value: DataType) -> DataType {
    let entries = Field::new_struct("entries", entry_fields(key, value), false);
    DataType::Map(Arc::new(entries), false)
}

/// Refuses a field that has, at any depth, a type whose values cannot be read.
pub fn check_readable(field: &NestedField) -> Result<()> {
    let is_readable = match &field.field_type {
        Type::Primitive(PrimitiveType::Other(_)) => false,
        Type::Primitive(PrimitiveType::Decimal { precision, scale }) => {
            (1..=38).contains(precision) && scale <= precision
        }
        Type::Primitive(PrimitiveType::WideDecimal { precision, scale }) => {
            *precision <= DECIMAL256_MAX_PRECISION && scale <= precision
        }
        _ => true,
    };
    if !is_readable {
        let detail = format!(
            "the column {} has the type {}, which Icesonde cannot read",
            field.name, field.field_type
        );
        return Err(
            Problem::new(Cause::Unsupported, detail).with_remedy("Select the other columns.")
        );
    }
    field
        .field_type
        .children()
        .iter()
        .try_for_each(check_readable)
}
