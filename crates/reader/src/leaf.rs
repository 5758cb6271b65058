//! Reads single values of a projected column, for filters and delete keys.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
    Time64MicrosecondType, Time64NanosecondType, TimeUnit, TimestampMicrosecondType,
    TimestampNanosecondType,
};
use icesonde_spec::datum::Datum;

/// A value that is not null, in the form of a [`Datum`] but with its bytes borrowed.
#[derive(Clone, Copy)]
pub(crate) enum Scalar<'a> {
    Boolean(bool),
    Long(i64),
    Double(f64),
    Decimal(i128),
    Bytes(&'a [u8]),
}

impl Scalar<'_> {
    /// Appends a value or a null to a key. No encoded value of a type is the start of another.
    #[inline]
    pub(crate) fn append_to_key(value: Option<Self>, key: &mut Vec<u8>) {
        key.push(value.is_some().into());
        match value {
            None => {}
            Some(Self::Boolean(flag)) => key.push(flag.into()),
            Some(Self::Long(number)) => key.extend(number.to_le_bytes()),
            Some(Self::Double(number)) => key.extend(number.to_le_bytes()),
            Some(Self::Decimal(number)) => key.extend(number.to_le_bytes()),
            Some(Self::Bytes(bytes)) => {
                key.extend((bytes.len() as u32).to_le_bytes());
                key.extend(bytes);
            }
        }
    }

    /// Compares as [`Datum::sql_cmp`] does. Returns `None` for values of different types.
    #[inline]
    pub(crate) fn sql_cmp(self, other: &Datum) -> Option<Ordering> {
        match (self, other) {
            (Self::Boolean(flag), Datum::Boolean(other)) => Some(flag.cmp(other)),
            (Self::Long(number), Datum::Long(other)) => Some(number.cmp(other)),
            (Self::Double(number), _) => Datum::double(number).sql_cmp(other),
            (Self::Decimal(unscaled), Datum::Decimal(other)) => Some(unscaled.cmp(other)),
            (Self::Bytes(bytes), Datum::Bytes(other)) => Some(bytes.cmp(other)),
            _ => None,
        }
    }
}

enum LeafValues<'a> {
    Boolean(&'a BooleanBuffer),
    Int(&'a [i32]),
    Long(&'a [i64]),
    Float(&'a [f32]),
    Double(&'a [f64]),
    Decimal(&'a [i128]),
    Bytes { offsets: &'a [i32], bytes: &'a [u8] },
    Null,
}

/// A primitive column whose type has been looked at once, so that reading a row is cheap.
pub struct LeafColumn<'a> {
    values: LeafValues<'a>,
    nulls: Option<&'a NullBuffer>,
}

impl<'a> LeafColumn<'a> {
    /// Borrows a primitive column, or the primitive at the end of a struct that was narrowed to it.
    /// A list, a map and a decimal of more than 38 digits read as all null.
    pub fn new(column: &'a ArrayRef) -> Self {
        let values = match column.data_type() {
            DataType::Struct(fields) if !fields.is_empty() => {
                return Self::new(column.as_struct().column(0));
            }
            DataType::Boolean => LeafValues::Boolean(column.as_boolean().values()),
            DataType::Int32 => LeafValues::Int(column.as_primitive::<Int32Type>().values()),
            DataType::Date32 => LeafValues::Int(column.as_primitive::<Date32Type>().values()),
            DataType::Int64 => LeafValues::Long(column.as_primitive::<Int64Type>().values()),
            DataType::Time64(TimeUnit::Microsecond) => {
                LeafValues::Long(column.as_primitive::<Time64MicrosecondType>().values())
            }
            DataType::Time64(TimeUnit::Nanosecond) => {
                LeafValues::Long(column.as_primitive::<Time64NanosecondType>().values())
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                LeafValues::Long(column.as_primitive::<TimestampMicrosecondType>().values())
            }
            DataType::Timestamp(TimeUnit::Nanosecond, _) => {
                LeafValues::Long(column.as_primitive::<TimestampNanosecondType>().values())
            }
            DataType::Float32 => LeafValues::Float(column.as_primitive::<Float32Type>().values()),
            DataType::Float64 => LeafValues::Double(column.as_primitive::<Float64Type>().values()),
            DataType::Decimal128(..) => {
                LeafValues::Decimal(column.as_primitive::<Decimal128Type>().values())
            }
            DataType::Utf8 => LeafValues::Bytes {
                offsets: column.as_string::<i32>().offsets(),
                bytes: column.as_string::<i32>().values(),
            },
            DataType::Binary => LeafValues::Bytes {
                offsets: column.as_binary::<i32>().offsets(),
                bytes: column.as_binary::<i32>().values(),
            },
            _ => LeafValues::Null,
        };
        Self {
            values,
            nulls: column.nulls(),
        }
    }

    /// Returns a row's value, or `None` for a null. A uuid is its text, as it is in the column.
    pub fn datum(&self, row: usize) -> Option<Datum> {
        Some(match self.get(row)? {
            Scalar::Boolean(flag) => Datum::Boolean(flag),
            Scalar::Long(number) => Datum::Long(number),
            Scalar::Double(number) => Datum::double(number),
            Scalar::Decimal(number) => Datum::Decimal(number),
            Scalar::Bytes(bytes) => Datum::Bytes(bytes.to_vec()),
        })
    }

    /// Returns a row's value without copying it, or `None` for a null.
    #[inline]
    pub(crate) fn get(&self, row: usize) -> Option<Scalar<'a>> {
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return None;
        }
        Some(match self.values {
            LeafValues::Boolean(values) => Scalar::Boolean(values.value(row)),
            LeafValues::Int(values) => Scalar::Long(values[row].into()),
            LeafValues::Long(values) => Scalar::Long(values[row]),
            LeafValues::Float(values) => Scalar::Double(values[row].into()),
            LeafValues::Double(values) => Scalar::Double(values[row]),
            LeafValues::Decimal(values) => Scalar::Decimal(values[row]),
            LeafValues::Bytes { offsets, bytes } => {
                Scalar::Bytes(&bytes[offsets[row] as usize..offsets[row + 1] as usize])
            }
            LeafValues::Null => return None,
        })
    }
}
