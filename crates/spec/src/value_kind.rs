//! What a [`Datum`] means: how it is stored in a bound, and how people write it.

use chrono::{DateTime, NaiveDateTime};

use crate::calendar;
use crate::calendar::{SECONDS_PER_DAY, UTC_OFFSET};
use crate::datum::Datum;
use crate::numeral::Numeral;
pub use crate::time_unit::TimeUnit;

/// A primitive type, or the result of a time transform.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ValueKind {
    /// True or false.
    Boolean,
    /// An int, a long or a bucket number.
    Integer,
    /// A 32-bit float, which is held as a double.
    Float,
    /// A 64-bit float.
    Double,
    /// A decimal, which is held as its unscaled value.
    Decimal {
        /// The number of digits after the point.
        scale: u32,
    },
    /// A date, or the result of the day transform, as days since 1970-01-01.
    Date,
    /// A time of day, as a count of this unit since midnight.
    Time(TimeUnit),
    /// A date and time, as a count since 1970.
    Timestamp {
        /// The unit of the count.
        unit: TimeUnit,
        /// Whether it is an instant in UTC, whose text ends in `+00:00`, or has no zone.
        utc: bool,
    },
    /// UTF-8 text.
    String,
    /// A uuid, which is held as its 16 bytes.
    Uuid,
    /// A binary or fixed value, whose text is hex after `0x`.
    Binary,
    /// A corner of a geometry's or geography's bounding box.
    Point,
    /// The result of the year transform, as years since 1970.
    Year,
    /// The result of the month transform, as months since January 1970.
    Month,
    /// The result of the hour transform, as hours since the start of 1970.
    Hour,
    /// The type is not known, so the value is shown as stored.
    Opaque,
}

impl ValueKind {
    /// Decodes Iceberg's single-value serialisation, also as written before a type promotion.
    /// Returns `None` if the length does not fit the kind.
    pub fn decode_bound(self, bytes: &[u8]) -> Option<Datum> {
        let int = || Some(i64::from(i32::from_le_bytes(bytes.try_into().ok()?)));
        let long = || Some(i64::from_le_bytes(bytes.try_into().ok()?));
        match self {
            Self::Boolean => Some(Datum::Boolean(<[u8; 1]>::try_from(bytes).ok()? != [0])),
            Self::Integer | Self::Date | Self::Year | Self::Month | Self::Hour => {
                int().or_else(long).map(Datum::Long)
            }
            Self::Time(_) => long().map(Datum::Long),
            // A bound of four bytes is a date's, from before the column was promoted.
            Self::Timestamp { unit, .. } => long()
                .or_else(|| int()?.checked_mul(SECONDS_PER_DAY * unit.per_second()))
                .map(Datum::Long),
            Self::Float | Self::Double => {
                let float = || Some(f64::from(f32::from_le_bytes(bytes.try_into().ok()?)));
                let double = || Some(f64::from_le_bytes(bytes.try_into().ok()?));
                float().or_else(double).map(Datum::double)
            }
            Self::Decimal { .. } => Datum::from_decimal_bytes(bytes),
            Self::String | Self::Uuid | Self::Binary | Self::Point | Self::Opaque => {
                Some(Datum::Bytes(bytes.to_vec()))
            }
        }
    }

    /// Writes a bound as text. One that does not decode is shown as hex, and says so.
    pub fn bound_text(self, bytes: &[u8]) -> String {
        match self.decode_bound(bytes) {
            Some(datum) => self.text(&datum),
            None => format!("0x{} (not valid for the type)", hex::encode(bytes)),
        }
    }

    /// Turns a partition value, as Avro stores it, into the form that bounds have.
    pub fn partition_value(self, stored: Datum) -> Datum {
        match (self, &stored) {
            (Self::Decimal { .. }, Datum::Bytes(bytes)) => {
                Datum::from_decimal_bytes(bytes).unwrap_or(stored)
            }
            (Self::Uuid, Datum::Bytes(text)) if text.len() == 36 => {
                uuid::Uuid::try_parse_ascii(text)
                    .map_or(stored, |uuid| Datum::Bytes(uuid.as_bytes().to_vec()))
            }
            _ => stored,
        }
    }

    /// Writes a value as exact text. One that does not fit this kind is shown as stored.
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
            Self::Hour => {
                let time = DateTime::from_timestamp(value.checked_mul(3600)?, 0)?;
                Some(time.format("%Y-%m-%d %H:00").to_string())
            }
            Self::Time(unit) => calendar::time_text(value, unit),
            Self::Timestamp { unit, utc } => {
                let offset = if utc { UTC_OFFSET } else { "" };
                calendar::timestamp_text(value, unit, offset)
            }
            _ => None,
        }
    }

    /// Reads what [`Self::text`] writes. Returns `None` if `text` is no value of this kind.
    pub fn parse(self, text: &str) -> Option<Datum> {
        match self {
            Self::Boolean => text.parse().ok().map(Datum::Boolean),
            Self::Integer => text.parse().ok().map(Datum::Long),
            Self::Float => Some(Datum::double(text.parse::<f32>().ok()?.into())),
            Self::Double => text.parse().ok().map(Datum::double),
            Self::Decimal { scale } => parse_decimal(text, scale).map(Datum::Decimal),
            Self::String => Some(Datum::Bytes(text.into())),
            Self::Uuid => {
                let uuid = uuid::Uuid::try_parse(text).ok()?;
                Some(Datum::Bytes(uuid.as_bytes().to_vec()))
            }
            Self::Binary | Self::Point => {
                hex::decode(text.strip_prefix("0x")?).ok().map(Datum::Bytes)
            }
            Self::Opaque => [Self::Binary, Self::Boolean, Self::Integer, Self::Double]
                .iter()
                .find_map(|kind| kind.parse(text)),
            Self::Year => long_or_count(text.parse::<i64>().ok()?.checked_sub(1970), text),
            Self::Month => parse_month(text).map(Datum::Long),
            Self::Date => long_or_count(calendar::parse_date(text), text),
            Self::Hour => long_or_count(parse_hour(text), text),
            Self::Time(unit) => long_or_count(calendar::parse_time(text, unit), text),
            Self::Timestamp { unit, .. } => {
                long_or_count(calendar::parse_timestamp(text, unit), text)
            }
        }
    }

    /// Whether values of this kind can be NaN.
    pub fn is_floating(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// Whether values of this kind lie on the calendar, which a time of day does not.
    pub fn is_temporal(self) -> bool {
        matches!(
            self,
            Self::Date | Self::Timestamp { .. } | Self::Year | Self::Month | Self::Hour
        )
    }
}

/// Falls back on `text` as a bare count, which is how a value beyond the calendar is shown.
fn long_or_count(parsed: Option<i64>, text: &str) -> Option<Datum> {
    parsed.or_else(|| text.parse().ok()).map(Datum::Long)
}

/// Reads `2017-11` as months since January 1970.
fn parse_month(text: &str) -> Option<i64> {
    let (year, month) = text.rsplit_once('-')?;
    let month: i64 = month.parse().ok()?;
    if !(1..=12).contains(&month) {
        return None;
    }
    let years = year.parse::<i64>().ok()?.checked_sub(1970)?;
    years.checked_mul(12)?.checked_add(month - 1)
}

/// Reads `2017-11-16 22:00` as hours since the start of 1970.
fn parse_hour(text: &str) -> Option<i64> {
    let time = NaiveDateTime::parse_from_str(text, "%Y-%m-%d %H:%M").ok()?;
    Some(time.and_utc().timestamp().div_euclid(3600))
}

fn decimal_text(unscaled: i128, scale: usize) -> String {
    let digits = unscaled.unsigned_abs().to_string();
    let digits = "0".repeat((scale + 1).saturating_sub(digits.len())) + &digits;
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let sign = if unscaled < 0 { "-" } else { "" };
    let point = if scale > 0 { "." } else { "" };
    format!("{sign}{whole}{point}{fraction}")
}

/// Reads what [`decimal_text`] writes: no exponent, and no more digits after the point than the
/// scale has.
fn parse_decimal(text: &str, scale: u32) -> Option<i128> {
    let numeral = Numeral::parse(text)?;
    if numeral.exponent.is_some() || numeral.shift(scale) < 0 {
        return None;
    }
    numeral.exact(scale)
}
