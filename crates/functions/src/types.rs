//! Trino's types, and the Arrow type that holds each.

use crate::temporal::SqlTimeZone;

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

    /// The zone of its values. A type that has none is in UTC.
    pub fn zone(&self) -> SqlTimeZone {
        if let Self::TimestampTz(_, zone) = self {
            *zone
        } else {
            SqlTimeZone::UTC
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
}
