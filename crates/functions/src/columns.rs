//! Converts between Arrow arrays and [`SqlValue`]s.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, ListArray, MapArray, PrimitiveArray,
    StringArray, StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Decimal256Type, Float32Type,
    Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, Time64MicrosecondType,
    Time64NanosecondType, TimeUnit, TimestampMicrosecondType, TimestampNanosecondType,
};
use arrow::error::ArrowError;
use icesonde_core::{Cause, Problem, Result};

use crate::numbers::{check_range, out_of_range};
use crate::problems::unsupported;
use crate::types::SqlType;
use crate::value::SqlValue;

const NANOS_PER_MICRO: i128 = 1000;

/// Words one of Arrow's errors for the user.
fn arrow_problem(error: ArrowError) -> Problem {
    Problem::new(
        Cause::Unsupported,
        format!("a value cannot be converted ({error})"),
    )
    .caused_by(error)
    .with_remedy("Leave that column out, or run the query in Trino.")
}

/// Brings an array that came from elsewhere to the Arrow type of `data_type`, with no loss.
pub fn conform(array: &ArrayRef, data_type: &SqlType) -> Result<ArrayRef> {
    let options = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    let array = cast_with_options(array, &data_type.to_arrow(), &options).map_err(arrow_problem)?;
    // Arrow sorts a NaN whose sign bit is set below every number.
    let has_signed_nan = match data_type {
        SqlType::Real => array
            .as_primitive::<Float32Type>()
            .values()
            .iter()
            .any(|number| number.is_nan() && number.to_bits() != f32::NAN.to_bits()),
        SqlType::Double => array
            .as_primitive::<Float64Type>()
            .values()
            .iter()
            .any(|number| number.is_nan() && number.to_bits() != f64::NAN.to_bits()),
        _ => false,
    };
    if has_signed_nan {
        encode(decode(&array, data_type), data_type)
    } else {
        Ok(array)
    }
}

/// Gives the values of an array, whose Arrow type must be that of `data_type`.
pub fn decode(array: &dyn Array, data_type: &SqlType) -> Vec<SqlValue> {
    fn decode_primitives<T: ArrowPrimitiveType, V: Into<SqlValue>>(
        array: &dyn Array,
        make: impl Fn(T::Native) -> V,
    ) -> Vec<SqlValue> {
        array
            .as_primitive::<T>()
            .iter()
            .map(|number| number.map(&make).into())
            .collect()
    }
    let micros = |count: i64| i128::from(count) * NANOS_PER_MICRO;
    let unless_null = |row: usize, value: SqlValue| {
        if array.is_null(row) {
            SqlValue::Null
        } else {
            value
        }
    };
    match (array.data_type(), data_type) {
        (DataType::Boolean, _) => array.as_boolean().iter().map(SqlValue::from).collect(),
        (DataType::Int8, _) => decode_primitives::<Int8Type, _>(array, i128::from),
        (DataType::Int16, _) => decode_primitives::<Int16Type, _>(array, i128::from),
        (DataType::Int32, _) => decode_primitives::<Int32Type, _>(array, i128::from),
        (DataType::Int64, _) => decode_primitives::<Int64Type, _>(array, i128::from),
        (DataType::Date32, _) => decode_primitives::<Date32Type, _>(array, i128::from),
        (DataType::Float32, _) => decode_primitives::<Float32Type, _>(array, f64::from),
        (DataType::Float64, _) => decode_primitives::<Float64Type, _>(array, SqlValue::Double),
        (DataType::Decimal128(..), SqlType::WideBigint) => {
            decode_primitives::<Decimal128Type, _>(array, SqlValue::Integer)
        }
        (DataType::Decimal128(..), _) => {
            decode_primitives::<Decimal128Type, _>(array, arrow::datatypes::i256::from_i128)
        }
        (DataType::Decimal256(..), _) => {
            decode_primitives::<Decimal256Type, _>(array, SqlValue::Decimal)
        }
        (DataType::Time64(TimeUnit::Nanosecond), _) => {
            decode_primitives::<Time64NanosecondType, _>(array, i128::from)
        }
        (DataType::Time64(_), _) => decode_primitives::<Time64MicrosecondType, _>(array, micros),
        (DataType::Timestamp(TimeUnit::Nanosecond, _), _) => {
            decode_primitives::<TimestampNanosecondType, _>(array, i128::from)
        }
        (DataType::Timestamp(..), _) => {
            decode_primitives::<TimestampMicrosecondType, _>(array, micros)
        }
        (DataType::Binary, _) => array
            .as_binary::<i32>()
            .iter()
            .map(|bytes| bytes.map(Vec::from).into())
            .collect(),
        (_, SqlType::Array(element)) => {
            let lists = array.as_list::<i32>();
            let mut elements =
                decode(&used_part(lists.values(), lists.offsets()), element).into_iter();
            let lengths = lists.offsets().lengths().enumerate();
            lengths
                .map(|(row, length)| unless_null(row, elements.by_ref().take(length).collect()))
                .collect()
        }
        (_, SqlType::Map(key, value)) => {
            let maps = array.as_map();
            let keys = decode(&used_part(maps.keys(), maps.offsets()), key);
            let mut entries = keys
                .into_iter()
                .zip(decode(&used_part(maps.values(), maps.offsets()), value));
            let lengths = maps.offsets().lengths().enumerate();
            lengths
                .map(|(row, length)| {
                    unless_null(row, SqlValue::Map(entries.by_ref().take(length).collect()))
                })
                .collect()
        }
        (_, SqlType::Row(fields)) => {
            let columns = array.as_struct().columns().iter().zip(fields);
            let mut columns: Vec<_> = columns
                .map(|(column, field)| decode(column, &field.data_type).into_iter())
                .collect();
            (0..array.len())
                .map(|row| unless_null(row, columns.iter_mut().map(Iterator::next).collect()))
                .collect()
        }
        _ => array
            .as_string::<i32>()
            .iter()
            .map(SqlValue::from)
            .collect(),
    }
}

/// Gives the elements that the offsets cover. A slice of a list array still holds the elements of
/// the whole.
fn used_part(elements: &ArrayRef, offsets: &OffsetBuffer<i32>) -> ArrayRef {
    let start = offsets[0] as usize;
    elements.slice(start, offsets[offsets.len() - 1] as usize - start)
}

/// Builds an array of the values. It fails for a value that is out of the type's range.
pub fn encode(values: Vec<SqlValue>, data_type: &SqlType) -> Result<ArrayRef> {
    let arrow_type = data_type.to_arrow();
    let encoder = PrimitiveEncoder {
        values: &values,
        data_type,
        arrow_type: &arrow_type,
    };
    let present = || {
        values
            .iter()
            .map(|value| Some(value).filter(|value| !value.is_null()))
    };
    let nulls = || {
        Some(NullBuffer::from_iter(
            values.iter().map(|value| !value.is_null()),
        ))
    };
    let micros = |value: &SqlValue| value.integer().div_euclid(NANOS_PER_MICRO).try_into().ok();
    Ok(match (&arrow_type, data_type) {
        (DataType::Boolean, _) => Arc::new(BooleanArray::from_iter(
            present().map(|value| value.map(SqlValue::is_true)),
        )),
        (DataType::Int8, _) => encoder.encode_integers::<Int8Type>()?,
        (DataType::Int16, _) => encoder.encode_integers::<Int16Type>()?,
        (DataType::Int32, _) => encoder.encode_integers::<Int32Type>()?,
        (DataType::Int64, _) => encoder.encode_integers::<Int64Type>()?,
        (DataType::Date32, _) => encoder.encode_integers::<Date32Type>()?,
        (DataType::Float32, _) => {
            encoder.encode::<Float32Type>(|value| Some(canonical_nan(value.double()) as f32))?
        }
        (DataType::Float64, _) => {
            encoder.encode::<Float64Type>(|value| Some(canonical_nan(value.double())))?
        }
        (DataType::Decimal128(..), _) => {
            encoder.encode::<Decimal128Type>(|value| value.unscaled().to_i128())?
        }
        (DataType::Decimal256(..), _) => {
            encoder.encode::<Decimal256Type>(|value| Some(value.unscaled()))?
        }
        (DataType::Time64(TimeUnit::Nanosecond), _) => {
            encoder.encode_integers::<Time64NanosecondType>()?
        }
        (DataType::Time64(_), _) => encoder.encode::<Time64MicrosecondType>(micros)?,
        (DataType::Timestamp(TimeUnit::Nanosecond, _), _) => encoder
            .encode_integers::<TimestampNanosecondType>()
            .map_err(|_| {
                unsupported(
                    "a timestamp in nanoseconds must be between 1678 and 2262",
                    "Cast it to timestamp(6).",
                )
            })?,
        (DataType::Timestamp(..), _) => encoder.encode::<TimestampMicrosecondType>(micros)?,
        (DataType::Binary, _) => Arc::new(BinaryArray::from_iter(
            present().map(|value| value.map(SqlValue::bytes)),
        )),
        (DataType::List(field), SqlType::Array(element)) => {
            let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| value.list().len()));
            let nulls = nulls();
            let elements = encode(values.into_iter().flat_map(into_list).collect(), element)?;
            Arc::new(
                ListArray::try_new(field.clone(), offsets, elements, nulls)
                    .map_err(arrow_problem)?,
            )
        }
        (DataType::Map(field, _), SqlType::Map(key, value))
            if let DataType::Struct(pair) = field.data_type() =>
        {
            let offsets =
                OffsetBuffer::from_lengths(values.iter().map(|value| value.entries().len()));
            let (all_keys, all_values) = values.iter().flat_map(SqlValue::entries).cloned().unzip();
            let columns = vec![encode(all_keys, key)?, encode(all_values, value)?];
            let entries =
                StructArray::try_new(pair.clone(), columns, None).map_err(arrow_problem)?;
            Arc::new(
                MapArray::try_new(field.clone(), offsets, entries, nulls(), false)
                    .map_err(arrow_problem)?,
            )
        }
        (DataType::Struct(arrow_fields), SqlType::Row(fields)) => {
            let nulls = nulls();
            let mut rows: Vec<_> = values
                .into_iter()
                .map(|row| into_list(row).into_iter())
                .collect();
            let mut columns = Vec::new();
            for field in fields {
                columns.push(encode(
                    rows.iter_mut().map(|row| row.next().into()).collect(),
                    &field.data_type,
                )?);
            }
            let rows =
                StructArray::try_new_with_length(arrow_fields.clone(), columns, nulls, rows.len());
            Arc::new(rows.map_err(arrow_problem)?)
        }
        _ => Arc::new(StringArray::from_iter(
            present().map(|value| value.map(SqlValue::text)),
        )),
    })
}

fn into_list(value: SqlValue) -> Vec<SqlValue> {
    if let SqlValue::List(elements) = value {
        elements
    } else {
        Vec::new()
    }
}

/// Gives every NaN the same bits, as Arrow compares and groups NaNs by their bits.
fn canonical_nan(number: f64) -> f64 {
    if number.is_nan() { f64::NAN } else { number }
}

/// Values that are to be encoded as an array of a fixed width.
struct PrimitiveEncoder<'a> {
    values: &'a [SqlValue],
    data_type: &'a SqlType,
    arrow_type: &'a DataType,
}

impl PrimitiveEncoder<'_> {
    fn encode<T: ArrowPrimitiveType>(
        &self,
        native: impl Fn(&SqlValue) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let checked = |value: &SqlValue| {
            if value.is_null() {
                return Ok(None);
            }
            check_range(value, self.data_type)?;
            native(value)
                .map(Some)
                .ok_or_else(|| out_of_range(self.data_type))
        };
        let array: PrimitiveArray<T> = self.values.iter().map(checked).collect::<Result<_>>()?;
        Ok(Arc::new(array.with_data_type(self.arrow_type.clone())))
    }

    fn encode_integers<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(&self) -> Result<ArrayRef> {
        self.encode::<T>(|value| value.integer().try_into().ok())
    }
}
