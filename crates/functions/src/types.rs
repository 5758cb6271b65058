//! Trino's types, and the Arrow type that holds each.

use std::sync::Arc;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, Fields, TimeUnit};

use crate::temporal::{SqlTimeZone, UTC};

/// The digits of a second that Iceberg's times have, unless they are in nanoseconds.
pub(crate) const MICROSECOND_DIGITS: u8 = 6;
pub(crate) const NANOSECOND_DIGITS: u8 = 9;

/// The type of an expression.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum SqlType {
    /// The type of a bare `NULL`.
    Unknown,
    Boolean,
    Tinyint,
    Smallint,
    Integer,
    Bigint,
    /// A sum of bigints or an unsigned long. It computes as a bigint does, and holds 38 digits.
    WideBigint,
    Real,
    Double,
    /// It holds up to 76 digits, where Trino's holds 38.
    Decimal {
        precision: u8,
        scale: u8,
    },
    Varchar,
    /// Only the target of a cast has a length. The result is a [`Self::Varchar`].
    BoundedVarchar(u32),
    Varbinary,
    Json,
    Uuid,
    Date,
    /// With its digits of a second, as are the timestamps.
    Time(u8),
    Timestamp(u8),
    /// Trino keeps a zone with each value. Here all the values of an expression share one.
    TimestampTz(u8, SqlTimeZone),
    IntervalYearToMonth,
    IntervalDayToSecond,
    /// Parquet's interval or Arrow's duration, which may have both months and nanoseconds. Trino has no such type.
    StoredInterval,
    Array(Box<SqlType>),
    Map(Box<SqlType>, Box<SqlType>),
    Row(Vec<RowField>),
}

/// A field of a row type. Those of `ROW(1, 2)` have no names.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RowField {
    pub name: Option<String>,
    pub data_type: SqlType,
}

impl SqlType {
    /// The type of an array of these.
    pub fn array(self) -> Self {
        Self::Array(Box::new(self))
    }

    /// A row whose fields have no names.
    pub fn row(fields: impl IntoIterator<Item = Self>) -> Self {
        Self::Row(
            fields
                .into_iter()
                .map(|data_type| RowField {
                    name: None,
                    data_type,
                })
                .collect(),
        )
    }

    /// The digits of an integer type's largest value, and `None` for other types.
    pub(crate) fn integer_digits(&self) -> Option<u8> {
        match self {
            Self::Tinyint => Some(3),
            Self::Smallint => Some(5),
            Self::Integer => Some(10),
            Self::Bigint => Some(19),
            Self::WideBigint => Some(30),
            _ => None,
        }
    }

    /// Whether it is one of the integer types.
    pub fn is_integer(&self) -> bool {
        self.integer_digits().is_some()
    }

    /// Whether it is a real or a double.
    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Real | Self::Double)
    }

    /// Whether it is an integer, a decimal, a real or a double.
    pub fn is_numeric(&self) -> bool {
        self.is_floating() || self.decimal_shape().is_some()
    }

    /// Whether it is a date or a timestamp, with or without a zone.
    pub fn is_datetime(&self) -> bool {
        matches!(
            self,
            Self::Date | Self::Timestamp(_) | Self::TimestampTz(..)
        )
    }

    /// Whether it is any kind of interval.
    pub fn is_interval(&self) -> bool {
        matches!(
            self,
            Self::IntervalYearToMonth | Self::IntervalDayToSecond | Self::StoredInterval
        )
    }

    /// Whether it is an array, a map or a row.
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(..) | Self::Row(_))
    }

    /// Whether `test` holds for it, or for any type inside it.
    pub fn contains(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element) => element.contains(test),
                Self::Map(key, value) => key.contains(test) || value.contains(test),
                Self::Row(fields) => fields.iter().any(|field| field.data_type.contains(test)),
                _ => false,
            }
    }

    /// The same nesting, with `change` applied to each type that is not nested.
    pub fn map_leaves(&self, change: &dyn Fn(&Self) -> Self) -> Self {
        match self {
            Self::Array(element) => element.map_leaves(change).array(),
            Self::Map(key, value) => Self::Map(
                key.map_leaves(change).into(),
                value.map_leaves(change).into(),
            ),
            Self::Row(fields) => {
                let changed = |field: &RowField| RowField {
                    name: field.name.clone(),
                    data_type: field.data_type.map_leaves(change),
                };
                Self::Row(fields.iter().map(changed).collect())
            }
            leaf => change(leaf),
        }
    }

    /// Whether its values have an order.
    pub fn is_orderable(&self) -> bool {
        !self.contains(&|part| matches!(part, Self::Map(..) | Self::Json))
    }

    /// The precision and the scale of a decimal, or of the decimal that holds an integer type.
    pub fn decimal_shape(&self) -> Option<(u8, u8)> {
        match self {
            Self::Decimal { precision, scale } => Some((*precision, *scale)),
            other => other.integer_digits().map(|digits| (digits, 0)),
        }
    }

    /// The digits after the point of a decimal or of a time. Other types have none.
    pub fn scale(&self) -> u8 {
        match self {
            Self::Decimal { scale: digits, .. }
            | Self::Time(digits)
            | Self::Timestamp(digits)
            | Self::TimestampTz(digits, _) => *digits,
            _ => 0,
        }
    }

    /// The Arrow type of its arrays. An interval is a count of months or of milliseconds.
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
                let field = |(place, field): (usize, &RowField)| {
                    let name = field
                        .name
                        .clone()
                        .unwrap_or_else(|| format!("field{place}"));
                    Field::new(name, field.data_type.to_arrow(), true)
                };
                DataType::Struct(fields.iter().enumerate().map(field).collect::<Fields>())
            }
        }
    }

    /// The type that holds every value of an Arrow type. [`crate::conform`] brings an array to it.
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
