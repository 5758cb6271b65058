//! The transforms that make a partition value or a sort key from a column's value.

use serde::Deserialize;

use crate::datum::Datum;
use crate::value_kind::ValueKind;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "String")]
pub enum Transform {
    Identity,
    Bucket(u32),
    Truncate(u32),
    Year,
    Month,
    Day,
    Hour,
    Void,
    /// Readable, but of no use for pruning.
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
            _ => (width("bucket[")
                .map(Self::Bucket)
                .or_else(|| width("truncate[").map(Self::Truncate)))
            .unwrap_or(Self::Unknown(text)),
        }
    }
}

impl Transform {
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

    /// As Spark's DDL writes it, such as `bucket(16, id)`.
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
}

impl Transform {
    /// The partition value of a value of `kind`. `None` where the transform is void, unknown or not for that kind.
    pub fn apply(&self, kind: ValueKind, value: &Datum) -> Option<Datum> {
        match (self, value) {
            (Self::Identity, _) => Some(value.clone()),
            (Self::Bucket(count), _) => Some(Datum::Long(
                (bucket_hash(kind, value)? & 0x7fff_ffff)
                    .checked_rem(*count)?
                    .into(),
            )),
            (Self::Truncate(width), Datum::Long(number)) if kind == ValueKind::Integer => number
                .checked_sub(number.checked_rem_euclid((*width).into())?)
                .map(Datum::Long),
            (Self::Truncate(width), Datum::Decimal(number)) => number
                .checked_sub(number.checked_rem_euclid((*width).into())?)
                .map(Datum::Decimal),
            (Self::Truncate(width), Datum::Bytes(bytes)) => Some(Datum::Bytes(match kind {
                ValueKind::String => str::from_utf8(bytes)
                    .ok()?
                    .chars()
                    .take(*width as usize)
                    .collect::<String>()
                    .into(),
                _ => bytes.iter().copied().take(*width as usize).collect(),
            })),
            (Self::Year | Self::Month | Self::Day | Self::Hour, Datum::Long(number)) => {
                let seconds = match kind {
                    ValueKind::Date => number.checked_mul(86_400)?,
                    ValueKind::Timestamp { unit, .. } => number.div_euclid(unit.per_second()),
                    _ => return None,
                };
                let months = || {
                    let time = chrono::DateTime::from_timestamp(seconds, 0)?;
                    Some(
                        (i64::from(chrono::Datelike::year(&time)) - 1970) * 12
                            + i64::from(chrono::Datelike::month0(&time)),
                    )
                };
                Some(Datum::Long(match self {
                    Self::Hour => seconds.div_euclid(3600),
                    Self::Day => seconds.div_euclid(86_400),
                    Self::Month => months()?,
                    _ => months()?.div_euclid(12),
                }))
            }
            _ => None,
        }
    }
}

fn bucket_hash(kind: ValueKind, value: &Datum) -> Option<u32> {
    let bytes = match (kind, value) {
        (ValueKind::Timestamp { unit, .. }, Datum::Long(number)) => number
            .checked_div_euclid(unit.per_second() / 1_000_000)?
            .to_le_bytes()
            .to_vec(),
        (_, Datum::Long(number)) => number.to_le_bytes().to_vec(),
        (_, Datum::Decimal(unscaled)) => Datum::decimal_bytes(*unscaled),
        (_, Datum::Bytes(bytes)) => bytes.clone(),
        (_, Datum::Boolean(_) | Datum::Double(_)) => return None,
    };
    murmur3::murmur3_32(&mut &bytes[..], 0).ok()
}
