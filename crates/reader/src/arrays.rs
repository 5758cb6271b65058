//! Iceberg's types and values as Arrow's.
//!
//! A uuid, a variant and a geometry are text: canonical, JSON and WKT. Only a map's keys are not nullable.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array,
    Int32Array, Int64Array, ListArray, MapArray, RecordBatch, RecordBatchOptions, StringArray,
    StructArray, Time64MicrosecondArray, Time64NanosecondArray, TimestampMicrosecondArray,
    TimestampNanosecondArray, new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{
    DECIMAL256_MAX_PRECISION, DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit,
};
use arrow::error::ArrowError;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::interval::INTERVAL_KEY;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_spec::value::Value;
use icesonde_spec::value_kind::ValueKind;

pub const UTC: &str = "+00:00";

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

pub fn arrow_type(field_type: &Type) -> DataType {
    use PrimitiveType as P;
    match field_type {
        Type::Struct(fields) => DataType::Struct(fields.iter().map(arrow_field).collect()),
        Type::List(element) => DataType::List(element_field(arrow_type(&element.field_type))),
        Type::Map(pair) => map_type(
            arrow_type(&pair[0].field_type),
            arrow_type(&pair[1].field_type),
        ),
        Type::Primitive(primitive) => match primitive {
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
        },
    }
}

pub(crate) fn element_field(element: DataType) -> FieldRef {
    Arc::new(Field::new_list_field(element, true))
}

fn entry_fields(key: DataType, value: DataType) -> Fields {
    vec![
        Field::new("key", key, false),
        Field::new("value", value, true),
    ]
    .into()
}

pub(crate) fn map_type(key: DataType, value: DataType) -> DataType {
    DataType::Map(
        Arc::new(Field::new_struct(
            "entries",
            entry_fields(key, value),
            false,
        )),
        false,
    )
}

/// Refuses a type whose values are not read, at any depth.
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
            "the column {} has the type {}, which is not read",
            field.name, field.field_type
        );
        return Err(Problem::new(Cause::Unsupported, detail).remedy("Select the other columns."));
    }
    field
        .field_type
        .children()
        .iter()
        .try_for_each(check_readable)
}

pub fn batch_of(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    RecordBatch::try_new_with_options(
        schema,
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )
    .map_err(undecodable_column)
}

pub(crate) fn undecodable_column(error: ArrowError) -> Problem {
    crate::undecodable("a column", error)
}

/// A struct, list or map of `field_type`, from its children. `offsets` is for the last two.
pub fn nested(
    field_type: &Type,
    mut children: Vec<ArrayRef>,
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
    rows: usize,
) -> Result<ArrayRef> {
    let build = || -> std::result::Result<ArrayRef, ArrowError> {
        Ok(match arrow_type(field_type) {
            DataType::Struct(fields) => Arc::new(StructArray::try_new_with_length(
                fields, children, nulls, rows,
            )?),
            DataType::List(element) if children.len() == 1 => Arc::new(ListArray::try_new(
                element,
                offsets,
                children.remove(0),
                nulls,
            )?),
            DataType::Map(entry, _) if children.len() == 2 => {
                let fields = entry_fields(
                    children[0].data_type().clone(),
                    children[1].data_type().clone(),
                );
                Arc::new(MapArray::try_new(
                    entry,
                    offsets,
                    StructArray::try_new(fields, children, None)?,
                    nulls,
                    false,
                )?)
            }
            other => {
                return Err(ArrowError::InvalidArgumentError(format!(
                    "its parts do not make a {other}"
                )));
            }
        })
    };
    build().map_err(undecodable_column)
}

/// An error if a value is not of the field's type.
pub fn array_of(field: &NestedField, values: &[&Value]) -> Result<ArrayRef> {
    let nulls = NullBuffer::from_iter(values.iter().map(|value| **value != Value::Null));
    let (parents, offsets) = match &field.field_type {
        Type::Primitive(primitive) => {
            return primitives(primitive, values).ok_or_else(|| {
                Problem::new(
                    Cause::Corrupt,
                    format!(
                        "a value of {} is not of type {}",
                        field.name, field.field_type
                    ),
                )
            });
        }
        Type::Struct(_) => (values.to_vec(), OffsetBuffer::new_empty()),
        Type::List(_) | Type::Map(_) => {
            let lengths = values.iter().map(|value| parts(value).len());
            (
                values.iter().flat_map(|value| parts(value)).collect(),
                OffsetBuffer::from_lengths(lengths),
            )
        }
    };
    let children = field
        .field_type
        .children()
        .iter()
        .enumerate()
        .map(|(index, child)| match field.field_type {
            Type::List(_) => array_of(child, &parents),
            _ => array_of(
                child,
                &Vec::from_iter(
                    parents
                        .iter()
                        .map(|one| parts(one).get(index).unwrap_or(&Value::Null)),
                ),
            ),
        });
    nested(
        &field.field_type,
        children.collect::<Result<_>>()?,
        offsets,
        Some(nulls),
        values.len(),
    )
}

fn parts(value: &Value) -> &[Value] {
    if let Value::Struct(parts) | Value::List(parts) = value {
        parts
    } else {
        &[]
    }
}

fn primitives(primitive: &PrimitiveType, values: &[&Value]) -> Option<ArrayRef> {
    fn all<'a, A: FromIterator<Option<T>>, T>(
        values: &[&'a Value],
        get: impl Fn(&'a Datum) -> Option<T>,
    ) -> Option<A> {
        let one = |value: &&'a Value| match value {
            Value::Null => Some(None),
            Value::Primitive(datum) => get(datum).map(Some),
            _ => None,
        };
        values.iter().map(one).collect()
    }
    fn bytes(datum: &Datum) -> Option<&[u8]> {
        if let Datum::Bytes(bytes) = datum {
            Some(bytes)
        } else {
            None
        }
    }
    let long = |datum: &Datum| {
        if let Datum::Long(number) = datum {
            Some(*number)
        } else {
            None
        }
    };
    let int = |datum: &Datum| i32::try_from(long(datum)?).ok();
    let double = |datum: &Datum| {
        if let Datum::Double(number) = datum {
            Some(number.get())
        } else {
            None
        }
    };
    Some(match arrow_type(&primitive.clone().into()) {
        DataType::Boolean => {
            let flags: Vec<_> = all(values, |datum| {
                if let Datum::Boolean(flag) = datum {
                    Some(*flag)
                } else {
                    None
                }
            })?;
            Arc::new(BooleanArray::from(flags))
        }
        DataType::Int32 => Arc::new(all::<Int32Array, _>(values, int)?),
        DataType::Int64 => Arc::new(all::<Int64Array, _>(values, long)?),
        DataType::Float32 => Arc::new(all::<Float32Array, _>(values, |datum| {
            Some(double(datum)? as f32)
        })?),
        DataType::Float64 => Arc::new(all::<Float64Array, _>(values, double)?),
        DataType::Date32 => Arc::new(all::<Date32Array, _>(values, int)?),
        DataType::Time64(TimeUnit::Nanosecond) => {
            Arc::new(all::<Time64NanosecondArray, _>(values, long)?)
        }
        DataType::Time64(_) => Arc::new(all::<Time64MicrosecondArray, _>(values, long)?),
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
            Arc::new(all::<TimestampNanosecondArray, _>(values, long)?.with_timezone_opt(zone))
        }
        DataType::Timestamp(_, zone) => {
            Arc::new(all::<TimestampMicrosecondArray, _>(values, long)?.with_timezone_opt(zone))
        }
        decimal @ DataType::Decimal128(_, scale) => {
            let unscaled = |datum: &Datum| match datum {
                Datum::Decimal(unscaled) => Some(*unscaled),
                whole => long(whole).filter(|_| scale == 0).map(i128::from),
            };
            Arc::new(all::<Decimal128Array, _>(values, unscaled)?.with_data_type(decimal))
        }
        DataType::Utf8 if *primitive == PrimitiveType::Uuid => {
            let text = |datum| {
                bytes(datum)
                    .filter(|bytes| bytes.len() == 16)
                    .map(|_| ValueKind::Uuid.text(datum))
            };
            Arc::new(StringArray::from(all::<Vec<_>, _>(values, text)?))
        }
        DataType::Utf8 => Arc::new(StringArray::from(all::<Vec<_>, _>(values, |datum| {
            str::from_utf8(bytes(datum)?).ok()
        })?)),
        DataType::Binary => Arc::new(BinaryArray::from(all::<Vec<_>, _>(values, bytes)?)),
        other => new_null_array(&other, values.len()),
    })
}
