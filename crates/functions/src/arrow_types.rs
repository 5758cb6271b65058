//! The Arrow type that holds each of Trino's types, and the reverse.

use std::sync::Arc;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, Fields, TimeUnit};

use crate::temporal::{MICROSECOND_DIGITS, NANOSECOND_DIGITS, SqlTimeZone, UTC};
use crate::types::{RowField, SqlType};

impl SqlType {
    /// Gives the Arrow type of this type's arrays. An interval is a count of months or of
    /// milliseconds.
    pub fn to_arrow(&self) -> DataType {
        let unit = if self.scale() > MICROSECOND_DIGITS {
            TimeUnit::Nanosecond
        } else {
            TimeUnit::Microsecond
        };
        match self {
            // Arrow's own null type has no validity buffer, which many of its kernels overlook.
            Self::Unknown | Self::Boolean => DataType::Boolean,
            Self::Tinyint => DataType::Int8,
            Self::Smallint => DataType::Int16,
            Self::Integer | Self::IntervalYearToMonth => DataType::Int32,
            Self::Bigint | Self::IntervalDayToSecond => DataType::Int64,
            Self::WideBigint => DataType::Decimal128(DECIMAL128_MAX_PRECISION, 0),
            Self::Real => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal { precision, scale } if *precision <= DECIMAL128_MAX_PRECISION => {
                DataType::Decimal128(*precision, *scale as i8)
            }
            Self::Decimal { precision, scale } => DataType::Decimal256(*precision, *scale as i8),
            Self::Varchar
            | Self::BoundedVarchar(_)
            | Self::Json
            | Self::Uuid
            | Self::StoredInterval => DataType::Utf8,
            Self::Varbinary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Time(_) => DataType::Time64(unit),
            Self::Timestamp(_) => DataType::Timestamp(unit, None),
            Self::TimestampTz(..) => DataType::Timestamp(unit, Some(UTC.into())),
            Self::Array(element) => DataType::new_list(element.to_arrow(), true),
            Self::Map(key, value) => {
                let pair = vec![
                    Field::new("key", key.to_arrow(), false),
                    Field::new("value", value.to_arrow(), true),
                ];
                DataType::Map(
                    Arc::new(Field::new("entries", DataType::Struct(pair.into()), false)),
                    false,
                )
            }
            Self::Row(fields) => {
                let field = |(index, field): (usize, &RowField)| {
                    let name = field
                        .name
                        .clone()
                        .unwrap_or_else(|| format!("field{index}"));
                    Field::new(name, field.data_type.to_arrow(), true)
                };
                DataType::Struct(fields.iter().enumerate().map(field).collect::<Fields>())
            }
        }
    }

    /// Gives the type that holds every value of an Arrow type. [`crate::conform`] brings an array
    /// to it.
    pub fn from_arrow(data_type: &DataType) -> Self {
        let digits = |unit: &TimeUnit| match unit {
            TimeUnit::Nanosecond => NANOSECOND_DIGITS,
            TimeUnit::Microsecond => MICROSECOND_DIGITS,
            TimeUnit::Millisecond | TimeUnit::Second => 3,
        };
        match data_type {
            DataType::Null => Self::Unknown,
            DataType::Boolean => Self::Boolean,
            DataType::Int8 => Self::Tinyint,
            DataType::Int16 | DataType::UInt8 => Self::Smallint,
            DataType::Int32 | DataType::UInt16 => Self::Integer,
            DataType::Int64 | DataType::UInt32 => Self::Bigint,
            DataType::UInt64 => Self::WideBigint,
            DataType::Float16 | DataType::Float32 => Self::Real,
            DataType::Float64 => Self::Double,
            DataType::Decimal32(precision, scale)
            | DataType::Decimal64(precision, scale)
            | DataType::Decimal128(precision, scale)
            | DataType::Decimal256(precision, scale) => match u8::try_from(*scale) {
                Ok(scale) => Self::Decimal {
                    precision: *precision,
                    scale,
                },
                Err(_) => Self::Decimal {
                    precision: precision.saturating_add(scale.unsigned_abs()),
                    scale: 0,
                },
            },
            DataType::Binary
            | DataType::LargeBinary
            | DataType::BinaryView
            | DataType::FixedSizeBinary(_) => Self::Varbinary,
            DataType::Date32 | DataType::Date64 => Self::Date,
            DataType::Time32(unit) | DataType::Time64(unit) => Self::Time(digits(unit)),
            DataType::Timestamp(unit, None) => Self::Timestamp(digits(unit)),
            DataType::Timestamp(unit, Some(_)) => Self::TimestampTz(digits(unit), SqlTimeZone::UTC),
            DataType::List(element)
            | DataType::LargeList(element)
            | DataType::ListView(element)
            | DataType::LargeListView(element)
            | DataType::FixedSizeList(element, _) => Self::from_arrow(element.data_type()).array(),
            DataType::Map(entries, _)
                if let DataType::Struct(pair) = entries.data_type()
                    && let [key, value] = &pair[..] =>
            {
                Self::Map(
                    Self::from_arrow(key.data_type()).into(),
                    Self::from_arrow(value.data_type()).into(),
                )
            }
            DataType::Struct(fields) => {
                let field = |field: &Arc<Field>| RowField {
                    name: Some(field.name().clone()),
                    data_type: Self::from_arrow(field.data_type()),
                };
                Self::Row(fields.iter().map(field).collect())
            }
            DataType::Dictionary(_, values) => Self::from_arrow(values),
            _ => Self::Varchar,
        }
    }
}
