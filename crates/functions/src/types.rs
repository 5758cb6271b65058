//! Trino's types, and the questions that can be asked of one.

use crate::temporal::SqlTimeZone;

/// The type of an expression.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum SqlType {
    /// The type of a bare `NULL`.
    Unknown,
    /// `TRUE` or `FALSE`.
    Boolean,
    /// A signed integer of 8 bits.
    Tinyint,
    /// A signed integer of 16 bits.
    Smallint,
    /// A signed integer of 32 bits.
    Integer,
    /// A signed integer of 64 bits.
    Bigint,
    /// A sum of bigints or an unsigned long. It computes as a bigint does, and holds 38 digits.
    WideBigint,
    /// A floating-point number of 32 bits.
    Real,
    /// A floating-point number of 64 bits.
    Double,
    /// An exact number. It holds up to 76 digits, where Trino's holds 38.
    Decimal {
        /// The number of digits, on both sides of the point together.
        precision: u8,
        /// The number of digits after the point.
        scale: u8,
    },
    /// Text of any length.
    Varchar,
    /// Text of at most this many characters. Only the target of a cast has such a length, and the
    /// cast's result is a [`Self::Varchar`].
    BoundedVarchar(u32),
    /// Bytes of any length.
    Varbinary,
    /// A JSON document, held as its text.
    Json,
    /// A uuid, held as its text with hyphens.
    Uuid,
    /// A day of the calendar, with no zone.
    Date,
    /// A time of day with no zone, and with this many digits of a second.
    Time(u8),
    /// A date and a time with no zone, and with this many digits of a second.
    Timestamp(u8),
    /// An instant with this many digits of a second. Trino keeps a zone with each value. Here all
    /// the values of an expression share one.
    TimestampTz(u8, SqlTimeZone),
    /// A number of months.
    IntervalYearToMonth,
    /// A number of milliseconds.
    IntervalDayToSecond,
    /// Parquet's interval or Arrow's duration, which may have both months and nanoseconds. Trino
    /// has no such type.
    StoredInterval,
    /// A list of elements of this type.
    Array(Box<SqlType>),
    /// A map from keys of the first type to values of the second.
    Map(Box<SqlType>, Box<SqlType>),
    /// A fixed sequence of fields, which Iceberg calls a struct.
    Row(Vec<RowField>),
}

/// A field of a row type. Those of `ROW(1, 2)` have no names.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RowField {
    /// The field's name, or `None` if it is known only by its position.
    pub name: Option<String>,
    /// The type of the field's values.
    pub data_type: SqlType,
}

/// The digits that a decimal type has room for.
#[derive(Default)]
pub struct DecimalShape {
    /// How many digits it has in all.
    pub precision: u8,
    /// How many of them follow the decimal point.
    pub scale: u8,
}

impl SqlType {
    /// Makes the type of an array whose elements have this type.
    pub fn array(self) -> Self {
        Self::Array(Box::new(self))
    }

    /// Makes the type of a row whose fields have no names.
    pub fn row(fields: impl IntoIterator<Item = Self>) -> Self {
        let unnamed_field = |data_type| RowField {
            name: None,
            data_type,
        };
        Self::Row(fields.into_iter().map(unnamed_field).collect())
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
        self.is_floating() || self.precision_and_scale().is_some()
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

    /// Gives the same nesting, with `change` applied to each type that is not nested.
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

    /// Gives the precision and the scale of a decimal, or of the decimal that holds an integer
    /// type. It is `None` for other types.
    pub fn precision_and_scale(&self) -> Option<DecimalShape> {
        match self {
            Self::Decimal { precision, scale } => Some(DecimalShape {
                precision: *precision,
                scale: *scale,
            }),
            other => other.integer_digits().map(|precision| DecimalShape {
                precision,
                scale: 0,
            }),
        }
    }

    /// The zone of its values. A type that has none is in UTC.
    pub fn zone(&self) -> SqlTimeZone {
        if let Self::TimestampTz(_, zone) = self {
            *zone
        } else {
            SqlTimeZone::UTC
        }
    }

    /// Gives the digits after the point of a decimal or of a time. Other types have 0.
    pub fn scale(&self) -> u8 {
        match self {
            Self::Decimal { scale: digits, .. }
            | Self::Time(digits)
            | Self::Timestamp(digits)
            | Self::TimestampTz(digits, _) => *digits,
            _ => 0,
        }
    }
}
