//! What a [`Datum`] means: how it is stored in a bound, and how people write it.

use chrono::{DateTime, NaiveDateTime};

use crate::calendar;
use crate::calendar::DAY_SECONDS;
use crate::datum::Datum;
use crate::numeral::Numeral;
pub use crate::time_unit::TimeUnit;

/// A primitive type, or the result of a time transform.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    Boolean,
    Integer,
    Float,
    Double,
    Decimal {
        scale: u32,
    },
    Date,
    Time(TimeUnit),
    Timestamp {
        unit: TimeUnit,
        utc: bool,
    },
    String,
    Uuid,
    Binary,
    /// A corner of a geometry's or geography's bounding box.
    Point,
    Year,
    Month,
    Hour,
    /// The type is not known, so the value is shown as stored.
    Opaque,
}

impl ValueKind {
    /// Decodes Iceberg's single-value serialisation, also as written before a type promotion.
    pub fn decode_bound(self, bytes: &[u8]) -> Option<Datum> {
        let int = || Some(i64::from(i32::from_le_bytes(bytes.try_into().ok()?)));
        let long = || Some(i64::from_le_bytes(bytes.try_into().ok()?));
        match self {
            Self::Boolean => Some(Datum::Boolean(<[u8; 1]>::try_from(bytes).ok()? != [0])),
            Self::Integer | Self::Date | Self::Year | Self::Month | Self::Hour => {
                int().or_else(long).map(Datum::Long)
            }
            Self::Time(_) => long().map(Datum::Long),
            Self::Timestamp { unit, .. } => long()
                .or_else(|| int()?.checked_mul(DAY_SECONDS * unit.per_second()))
                .map(Datum::Long),
            Self::Float | Self::Double => {
                let float = || Some(f64::from(f32::from_le_bytes(bytes.try_into().ok()?)));
                float()
                    .or_else(|| Some(f64::from_le_bytes(bytes.try_into().ok()?)))
                    .map(Datum::double)
            }
            Self::Decimal { .. } => Datum::decimal(bytes),
            Self::String | Self::Uuid | Self::Binary | Self::Point | Self::Opaque => {
                Some(Datum::Bytes(bytes.to_vec()))
            }
        }
    }

    /// A bound as text. One that does not decode is shown as hex, and says so.
    pub fn bound_text(self, bytes: &[u8]) -> String {
        match self.decode_bound(bytes) {
            Some(datum) => self.text(&datum),
            None => format!("0x{} (not valid for the type)", hex::encode(bytes)),
        }
    }

    /// Turns a partition value, as Avro stores it, into the form that bounds have.
    pub fn partition_value(self, stored: Datum) -> Datum {
        match (self, &stored) {
            (Self::Decimal { .. }, Datum::Bytes(bytes)) => Datum::decimal(bytes).unwrap_or(stored),
            (Self::Uuid, Datum::Bytes(text)) if text.len() == 36 => {
                uuid::Uuid::try_parse_ascii(text)
                    .map_or(stored, |uuid| Datum::Bytes(uuid.as_bytes().to_vec()))
            }
            _ => stored,
        }
    }

    /// Exact text. A value that does not fit this kind is shown as stored.
    pub fn text(self, datum: &Datum) -> String {
        match (self, datum) {
            (_, Datum::Boolean(value)) => value.to_string(),
            (_, Datum::Long(value)) => self
                .calendar_text(*value)
                .unwrap_or_else(|| value.to_string()),
            (Self::Float, Datum::Double(value)) => format!("{:?}", value.get() as f32),
            (_, Datum::Double(value)) => format!("{:?}", value.get()),
            (Self::Decimal { scale }, Datum::Decimal(unscaled)) => {
                decimal_text(*unscaled, scale as usize)
            }
            (_, Datum::Decimal(unscaled)) => unscaled.to_string(),
            (_, Datum::Bytes(bytes)) => self
                .bytes_text(bytes)
                .unwrap_or_else(|| format!("0x{}", hex::encode(bytes))),
        }
    }

    fn bytes_text(self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::String => Some(String::from_utf8_lossy(bytes).into_owned()),
            Self::Uuid => uuid::Uuid::from_slice(bytes)
                .ok()
                .map(|uuid| uuid.to_string()),
            Self::Point => {
                let (coordinates @ [_, _, ..], []) = bytes.as_chunks::<8>() else {
                    return None;
                };
                let texts: Vec<_> = coordinates
                    .iter()
                    .map(|coordinate| f64::from_le_bytes(*coordinate).to_string())
                    .collect();
                Some(format!("({})", texts.join(", ")))
            }
            _ => None,
        }
    }

    fn calendar_text(self, value: i64) -> Option<String> {
        match self {
            Self::Year => Some(value.checked_add(1970)?.to_string()),
            Self::Month => Some(format!(
                "{:04}-{:02}",
                1970 + value.div_euclid(12),
                value.rem_euclid(12) + 1
            )),
            Self::Date => calendar::date_text(value),
            Self::Hour => Some(
                DateTime::from_timestamp(value.checked_mul(3600)?, 0)?
                    .format("%Y-%m-%d %H:00")
                    .to_string(),
            ),
            Self::Time(unit) => calendar::time_text(value, unit),
            Self::Timestamp { unit, utc } => calendar::timestamp_text(value, unit, utc),
            _ => None,
        }
    }

    /// The inverse of [`Self::text`].
    pub fn parse(self, text: &str) -> Option<Datum> {
        let instant = |text: &str, format: &str| {
            Some(NaiveDateTime::parse_from_str(text, format).ok()?.and_utc())
        };
        let long = match self {
            Self::Boolean => return text.parse().ok().map(Datum::Boolean),
            Self::Float => {
                return text
                    .parse::<f32>()
                    .ok()
                    .map(|value| Datum::double(value.into()));
            }
            Self::Double => return text.parse().ok().map(Datum::double),
            Self::Decimal { scale } => return parse_decimal(text, scale).map(Datum::Decimal),
            Self::String => return Some(Datum::Bytes(text.into())),
            Self::Uuid => {
                return uuid::Uuid::try_parse(text)
                    .ok()
                    .map(|uuid| Datum::Bytes(uuid.as_bytes().to_vec()));
            }
            Self::Binary | Self::Point => {
                return hex::decode(text.strip_prefix("0x")?).ok().map(Datum::Bytes);
            }
            Self::Opaque => {
                return [Self::Binary, Self::Boolean, Self::Integer, Self::Double]
                    .iter()
                    .find_map(|kind| kind.parse(text));
            }
            Self::Integer => text.parse().ok(),
            Self::Year => text.parse::<i64>().ok()?.checked_sub(1970),
            Self::Month => {
                let (year, month) = text.rsplit_once('-')?;
                let month = month
                    .parse::<i64>()
                    .ok()
                    .filter(|month| (1..=12).contains(month))?;
                year.parse::<i64>()
                    .ok()?
                    .checked_sub(1970)?
                    .checked_mul(12)?
                    .checked_add(month - 1)
            }
            Self::Date => calendar::parse_date(text),
            Self::Hour => {
                instant(text, "%Y-%m-%d %H:%M").map(|time| time.timestamp().div_euclid(3600))
            }
            Self::Time(unit) => calendar::parse_time(text, unit),
            Self::Timestamp { unit, .. } => calendar::parse_timestamp(text, unit),
        };
        long.or_else(|| text.parse().ok()).map(Datum::Long)
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_temporal(self) -> bool {
        matches!(
            self,
            Self::Date | Self::Timestamp { .. } | Self::Year | Self::Month | Self::Hour
        )
    }
}

fn decimal_text(unscaled: i128, scale: usize) -> String {
    let digits = unscaled.unsigned_abs().to_string();
    let digits = "0".repeat((scale + 1).saturating_sub(digits.len())) + &digits;
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!(
        "{}{whole}{}{fraction}",
        if unscaled < 0 { "-" } else { "" },
        if scale > 0 { "." } else { "" }
    )
}

/// Reads what [`decimal_text`] writes: no exponent, and no more digits after the point than the scale has.
fn parse_decimal(text: &str, scale: u32) -> Option<i128> {
    let numeral = Numeral::parse(text)?;
    if numeral.exponent.is_some() || numeral.shift(scale) < 0 {
        return None;
    }
    numeral.exact(scale)
}
