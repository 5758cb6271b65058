//! Builds Arrow arrays and batches, from Iceberg values or from other arrays.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array,
    Int32Array, Int64Array, ListArray, MapArray, RecordBatch, RecordBatchOptions, StringArray,
    StructArray, Time64MicrosecondArray, Time64NanosecondArray, TimestampMicrosecondArray,
    TimestampNanosecondArray, new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, SchemaRef, TimeUnit};
use arrow::error::ArrowError;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::schema::{NestedField, PrimitiveType, Type};
use icesonde_spec::value::Value;
use icesonde_spec::value_kind::ValueKind;

use super::types::{arrow_type, entry_fields, primitive_arrow_type};
use crate::errors::undecodable_column;

/// Builds a batch of `rows` rows, which may have no columns. It is an error if a column has another
/// length, or another type than `schema` gives it.
pub fn record_batch(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema, columns, &options).map_err(undecodable_column)
}

/// Builds a struct, list or map array of `field_type` from its children. A struct ignores
/// `offsets`, and the other two ignore `rows`. It is an error if the parts do not fit the type.
pub fn nested_array(
    field_type: &Type,
    mut children: Vec<ArrayRef>,
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
    rows: usize,
) -> Result<ArrayRef> {
    match arrow_type(field_type) {
        DataType::Struct(fields) => {
            let structs = StructArray::try_new_with_length(fields, children, nulls, rows);
            Ok(Arc::new(structs.map_err(undecodable_column)?))
        }
        DataType::List(element) if children.len() == 1 => {
            let lists = ListArray::try_new(element, offsets, children.remove(0), nulls);
            Ok(Arc::new(lists.map_err(undecodable_column)?))
        }
        DataType::Map(entry, _) if children.len() == 2 => {
            let key_type = children[0].data_type().clone();
            let value_type = children[1].data_type().clone();
            let entries = StructArray::try_new(entry_fields(key_type, value_type), children, None)
                .map_err(undecodable_column)?;
            let maps = MapArray::try_new(entry, offsets, entries, nulls, false);
            Ok(Arc::new(maps.map_err(undecodable_column)?))
        }
        other => {
            let reason = format!("its parts do not make a {other}");
            Err(undecodable_column(ArrowError::InvalidArgumentError(reason)))
        }
    }
}

/// Builds a column with a row for each value. It is an error if one is not of the field's type.
pub fn array_from_values(field: &NestedField, values: &[&Value]) -> Result<ArrayRef> {
    let field_type = &field.field_type;
    let (children, offsets) = match field_type {
        Type::Primitive(primitive) => {
            return primitive_array(primitive, values).ok_or_else(|| {
                let detail = format!("a value of {} is not of type {field_type}", field.name);
                Problem::new(Cause::Corrupt, detail)
            });
        }
        Type::Struct(members) => (member_arrays(members, values)?, OffsetBuffer::new_empty()),
        Type::List(_) | Type::Map(_) => {
            let items: Vec<_> = values
                .iter()
                .flat_map(|value| child_values(value))
                .collect();
            let lengths = values.iter().map(|value| child_values(value).len());
            let offsets = OffsetBuffer::from_lengths(lengths);
            let children = match field_type {
                Type::List(element) => vec![array_from_values(element, &items)?],
                // Each entry of a map is a struct of its key and its value.
                _ => member_arrays(field_type.children(), &items)?,
            };
            (children, offsets)
        }
    };
    let nulls = NullBuffer::from_iter(values.iter().map(|value| **value != Value::Null));
    nested_array(field_type, children, offsets, Some(nulls), values.len())
}

/// Builds a column for each member of `structs`. The members of a null struct are null.
fn member_arrays(members: &[NestedField], structs: &[&Value]) -> Result<Vec<ArrayRef>> {
    let mut arrays = Vec::with_capacity(members.len());
    for (index, member) in members.iter().enumerate() {
        let values: Vec<_> = structs
            .iter()
            .map(|parent| child_values(parent).get(index).unwrap_or(&Value::Null))
            .collect();
        arrays.push(array_from_values(member, &values)?);
    }
    Ok(arrays)
}

fn child_values(value: &Value) -> &[Value] {
    match value {
        Value::Struct(children) | Value::List(children) => children,
        _ => &[],
    }
}

/// Returns `None` if a value is neither null nor of the type.
fn primitive_array(primitive: &PrimitiveType, values: &[&Value]) -> Option<ArrayRef> {
    Some(match primitive_arrow_type(primitive) {
        DataType::Boolean => Arc::new(BooleanArray::from(collect::<Vec<_>, _>(
            values, as_boolean,
        )?)),
        DataType::Int32 => Arc::new(collect::<Int32Array, _>(values, as_int)?),
        DataType::Int64 => Arc::new(collect::<Int64Array, _>(values, as_long)?),
        DataType::Float32 => Arc::new(collect::<Float32Array, _>(values, as_float)?),
        DataType::Float64 => Arc::new(collect::<Float64Array, _>(values, as_double)?),
        DataType::Date32 => Arc::new(collect::<Date32Array, _>(values, as_int)?),
        DataType::Time64(TimeUnit::Nanosecond) => {
            Arc::new(collect::<Time64NanosecondArray, _>(values, as_long)?)
        }
        DataType::Time64(_) => Arc::new(collect::<Time64MicrosecondArray, _>(values, as_long)?),
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
            let timestamps: TimestampNanosecondArray = collect(values, as_long)?;
            Arc::new(timestamps.with_timezone_opt(zone))
        }
        DataType::Timestamp(_, zone) => {
            let timestamps: TimestampMicrosecondArray = collect(values, as_long)?;
            Arc::new(timestamps.with_timezone_opt(zone))
        }
        decimal_type @ DataType::Decimal128(_, scale) => {
            let as_unscaled = |datum: &Datum| match datum {
                Datum::Decimal(unscaled) => Some(*unscaled),
                Datum::Long(whole) if scale == 0 => Some(i128::from(*whole)),
                _ => None,
            };
            let decimals: Decimal128Array = collect(values, as_unscaled)?;
            Arc::new(decimals.with_data_type(decimal_type))
        }
        DataType::Utf8 if *primitive == PrimitiveType::Uuid => Arc::new(StringArray::from(
            collect::<Vec<_>, _>(values, as_uuid_text)?,
        )),
        DataType::Utf8 => Arc::new(StringArray::from(collect::<Vec<_>, _>(values, as_str)?)),
        DataType::Binary => Arc::new(BinaryArray::from(collect::<Vec<_>, _>(values, as_bytes)?)),
        other => new_null_array(&other, values.len()),
    })
}

/// Collects nullable values. Returns `None` if one is nested, or if `convert` refuses one.
fn collect<'a, A: FromIterator<Option<T>>, T>(
    values: &[&'a Value],
    convert: impl Fn(&'a Datum) -> Option<T>,
) -> Option<A> {
    let convert_nullable = |value: &&'a Value| match value {
        Value::Null => Some(None),
        Value::Primitive(datum) => convert(datum).map(Some),
        _ => None,
    };
    values.iter().map(convert_nullable).collect()
}

fn as_boolean(datum: &Datum) -> Option<bool> {
    match datum {
        Datum::Boolean(flag) => Some(*flag),
        _ => None,
    }
}

fn as_int(datum: &Datum) -> Option<i32> {
    as_long(datum)?.try_into().ok()
}

fn as_long(datum: &Datum) -> Option<i64> {
    match datum {
        Datum::Long(number) => Some(*number),
        _ => None,
    }
}

fn as_float(datum: &Datum) -> Option<f32> {
    Some(as_double(datum)? as f32)
}

fn as_double(datum: &Datum) -> Option<f64> {
    match datum {
        Datum::Double(number) => Some(number.get()),
        _ => None,
    }
}

fn as_bytes(datum: &Datum) -> Option<&[u8]> {
    match datum {
        Datum::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

fn as_str(datum: &Datum) -> Option<&str> {
    str::from_utf8(as_bytes(datum)?).ok()
}

fn as_uuid_text(datum: &Datum) -> Option<String> {
    (as_bytes(datum)?.len() == 16).then(|| ValueKind::Uuid.text(datum))
}
