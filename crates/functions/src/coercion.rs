//! The conversions that Trino makes without being asked.

use arrow::datatypes::DECIMAL256_MAX_PRECISION;

use crate::temporal::SqlTimeZone;
use crate::types::{RowField, SqlType};

impl SqlType {
    /// Gives the narrowest type to which both convert, as in the branches of a `CASE`, or `None` if
    /// there is none.
    pub fn common_supertype(&self, other: &Self) -> Option<Self> {
        let digits = self.scale().max(other.scale());
        Some(match (self, other) {
            _ if self == other => self.clone(),
            (Self::Unknown, known) | (known, Self::Unknown) => known.clone(),
            _ if self.is_numeric() && other.is_numeric() => common_number(self, other)?,
            (Self::Uuid, Self::Varchar) | (Self::Varchar, Self::Uuid) => Self::Varchar,
            (Self::StoredInterval, trino_interval) | (trino_interval, Self::StoredInterval)
                if trino_interval.is_interval() =>
            {
                Self::StoredInterval
            }
            (Self::Time(_), Self::Time(_)) => Self::Time(digits),
            _ if self.is_datetime() && other.is_datetime() => match (self, other) {
                (Self::TimestampTz(..), _) | (_, Self::TimestampTz(..))
                    if self.zone() == other.zone() =>
                {
                    Self::TimestampTz(digits, self.zone())
                }
                (Self::TimestampTz(..), _) | (_, Self::TimestampTz(..)) => {
                    Self::TimestampTz(digits, SqlTimeZone::Mixed)
                }
                _ => Self::Timestamp(digits),
            },
            (Self::Array(left), Self::Array(right)) => left.common_supertype(right)?.array(),
            (Self::Map(left_key, left_value), Self::Map(right_key, right_value)) => Self::Map(
                left_key.common_supertype(right_key)?.into(),
                left_value.common_supertype(right_value)?.into(),
            ),
            (Self::Row(left), Self::Row(right)) if left.len() == right.len() => {
                let field = |(left, right): (&RowField, &RowField)| {
                    let name = if left.name == right.name {
                        left.name.clone()
                    } else {
                        None
                    };
                    Some(RowField {
                        name,
                        data_type: left.data_type.common_supertype(&right.data_type)?,
                    })
                };
                Self::Row(left.iter().zip(right).map(field).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// Whether a function that takes `wanted` takes this type too.
    pub fn coerces_to(&self, wanted: &Self) -> bool {
        (*self == Self::WideBigint && *wanted == Self::Bigint)
            || self.common_supertype(wanted).as_ref() == Some(wanted)
    }
}

fn common_number(left: &SqlType, right: &SqlType) -> Option<SqlType> {
    for floating in [SqlType::Double, SqlType::Real] {
        if *left == floating || *right == floating {
            return Some(floating);
        }
    }
    if left.is_integer() && right.is_integer() {
        return Some(if left.integer_digits() > right.integer_digits() {
            left.clone()
        } else {
            right.clone()
        });
    }
    let left_shape = left.precision_and_scale()?;
    let right_shape = right.precision_and_scale()?;
    let scale = left_shape.scale.max(right_shape.scale);
    let whole_digits =
        (left_shape.precision - left_shape.scale).max(right_shape.precision - right_shape.scale);
    Some(SqlType::Decimal {
        precision: (whole_digits + scale).min(DECIMAL256_MAX_PRECISION),
        scale,
    })
}
