//! The transforms that make a partition value or a sort key from a column's value.

use chrono::{DateTime, Datelike};
use serde::Deserialize;

use crate::calendar::SECONDS_PER_DAY;
use crate::datum::Datum;
use crate::value_kind::ValueKind;

/// A function from a column's value to a partition value or a sort key.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "String")]
pub enum Transform {
    /// The value is kept as it is.
    Identity,
    /// The value is hashed into one of this many buckets.
    Bucket(u32),
    /// A number is rounded down to a multiple of this width, or a string or binary is cut to it.
    Truncate(u32),
    /// A date or timestamp becomes the years since 1970.
    Year,
    /// A date or timestamp becomes the months since January 1970.
    Month,
    /// A date or timestamp becomes the days since 1970-01-01.
    Day,
    /// A timestamp becomes the hours since the start of 1970.
    Hour,
    /// Every value becomes null. Version 1 drops a partition field in this way.
    Void,
    /// A transform that the spec does not have, as it is written. Its table can be read, but it is
    /// of no use for pruning.
    Unknown(String),
}

impl From<String> for Transform {
    fn from(text: String) -> Self {
        let name = text.to_ascii_lowercase().replace(' ', "");
        let width = |prefix: &str| name.strip_prefix(prefix)?.strip_suffix(']')?.parse().ok();
        match name.as_str() {
            "identity" => Self::Identity,
            "year" => Self::Year,
            "month" => Self::Month,
            "day" => Self::Day,
            "hour" => Self::Hour,
            "void" => Self::Void,
            _ => width("bucket[")
                .map(Self::Bucket)
                .or_else(|| width("truncate[").map(Self::Truncate))
                .unwrap_or(Self::Unknown(text)),
        }
    }
}

impl Transform {
    /// Returns the kind of value that the transform makes from one of the kind `source`.
    pub fn result_kind(&self, source: ValueKind) -> ValueKind {
        match self {
            Self::Identity | Self::Truncate(_) | Self::Void => source,
            Self::Bucket(_) => ValueKind::Integer,
            Self::Year => ValueKind::Year,
            Self::Month => ValueKind::Month,
            Self::Day => ValueKind::Date,
            Self::Hour => ValueKind::Hour,
            Self::Unknown(_) => ValueKind::Opaque,
        }
    }

    /// Writes the transform of `column` as Spark's DDL does, such as `bucket(16, id)`.
    pub fn expression(&self, column: &str) -> String {
        match self {
            Self::Identity => column.to_owned(),
            Self::Bucket(count) => format!("bucket({count}, {column})"),
            Self::Truncate(width) => format!("truncate({width}, {column})"),
            Self::Year => format!("year({column})"),
            Self::Month => format!("month({column})"),
            Self::Day => format!("day({column})"),
            Self::Hour => format!("hour({column})"),
            Self::Void => format!("void({column})"),
            Self::Unknown(name) => format!("{name}({column})"),
        }
    }

    /// Returns the partition value of a value of `kind`, or `None` where the transform is void,
    /// unknown or not for that kind.
    pub fn apply(&self, kind: ValueKind, value: &Datum) -> Option<Datum> {
        let number = match self {
            Self::Identity => return Some(value.clone()),
            Self::Truncate(width) => return truncate(kind, value, *width),
            Self::Void | Self::Unknown(_) => return None,
            Self::Bucket(count) => {
                let hash = bucket_hash(kind, value)? & 0x7fff_ffff;
                hash.checked_rem(*count)?.into()
            }
            Self::Year => epoch_months(kind, value)?.div_euclid(12),
            Self::Month => epoch_months(kind, value)?,
            Self::Day => epoch_seconds(kind, value)?.div_euclid(SECONDS_PER_DAY),
            Self::Hour => epoch_seconds(kind, value)?.div_euclid(3600),
        };
        Some(Datum::Long(number))
    }
}

/// Returns the spec's 32-bit hash of a value, or `None` for a type that has no buckets.
fn bucket_hash(kind: ValueKind, value: &Datum) -> Option<u32> {
    let bytes = match (kind, value) {
        (ValueKind::Timestamp { unit, .. }, Datum::Long(count)) => {
            let micros = count.checked_div_euclid(unit.per_second() / 1_000_000)?;
            micros.to_le_bytes().to_vec()
        }
        (_, Datum::Long(number)) => number.to_le_bytes().to_vec(),
        (_, Datum::Decimal(unscaled)) => Datum::decimal_bytes(*unscaled),
        (_, Datum::Bytes(bytes)) => bytes.clone(),
        (_, Datum::Boolean(_) | Datum::Double(_)) => return None,
    };
    murmur3::murmur3_32(&mut &bytes[..], 0).ok()
}

fn truncate(kind: ValueKind, value: &Datum, width: u32) -> Option<Datum> {
    match value {
        Datum::Long(number) if kind == ValueKind::Integer => {
            let remainder = number.checked_rem_euclid(width.into())?;
            number.checked_sub(remainder).map(Datum::Long)
        }
        Datum::Decimal(unscaled) => {
            let remainder = unscaled.checked_rem_euclid(width.into())?;
            unscaled.checked_sub(remainder).map(Datum::Decimal)
        }
        Datum::Bytes(bytes) if kind == ValueKind::String => {
            let characters = str::from_utf8(bytes).ok()?.chars();
            let prefix: String = characters.take(width as usize).collect();
            Some(Datum::Bytes(prefix.into()))
        }
        Datum::Bytes(bytes) => {
            let prefix = bytes.iter().copied().take(width as usize).collect();
            Some(Datum::Bytes(prefix))
        }
        _ => None,
    }
}

/// Returns the whole seconds from 1970 to a date or a timestamp, and `None` for any other kind.
fn epoch_seconds(kind: ValueKind, value: &Datum) -> Option<i64> {
    match (kind, value) {
        (ValueKind::Date, Datum::Long(days)) => days.checked_mul(SECONDS_PER_DAY),
        (ValueKind::Timestamp { unit, .. }, Datum::Long(count)) => {
            Some(count.div_euclid(unit.per_second()))
        }
        _ => None,
    }
}

fn epoch_months(kind: ValueKind, value: &Datum) -> Option<i64> {
    let time = DateTime::from_timestamp(epoch_seconds(kind, value)?, 0)?;
    Some((i64::from(time.year()) - 1970) * 12 + i64::from(time.month0()))
}
