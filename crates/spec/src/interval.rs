//! Parquet's intervals and Arrow's durations, which a scan gives as text, as Iceberg has neither.

use std::fmt;

use crate::calendar::SECONDS_PER_DAY;
use crate::datum::Datum;
use crate::value_kind::{TimeUnit, ValueKind};

/// The key in an Arrow field's metadata which says that its texts are intervals.
pub const INTERVAL_KEY: &str = "icesonde:interval";

const NANOS_PER_DAY: i128 = SECONDS_PER_DAY as i128 * 1_000_000_000;
const NANOS_PER_HOUR: i128 = NANOS_PER_DAY / 24;
/// The days that a month counts as when intervals are compared, as in DuckDB and PostgreSQL.
const DAYS_PER_MONTH: i128 = 30;
const NANOS: ValueKind = ValueKind::Time(TimeUnit::Nanos);

/// A number of months and an exact length of time. A day is 24 hours, so equal intervals have one
/// text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Interval {
    /// The whole months, with 12 for each year.
    pub months: i128,
    /// The rest of the interval in nanoseconds, days included. Its sign may differ from the
    /// months'.
    pub nanos: i128,
}

impl Interval {
    /// Makes an interval with no months.
    pub fn from_nanos(nanos: i128) -> Self {
        Self { months: 0, nanos }
    }

    /// Decodes Parquet's `INTERVAL`: months, days and milliseconds. Returns `None` unless there are
    /// 12 bytes.
    pub fn from_parquet(bytes: &[u8]) -> Option<Self> {
        let ([months, days, millis], []) = bytes.as_chunks::<4>() else {
            return None;
        };
        // The format has all three unsigned. DuckDB and Arrow read the first two as signed, and
        // Arrow writes them so.
        let [months, days] = [months, days].map(|count| i128::from(i32::from_le_bytes(*count)));
        Some(Self {
            months,
            nanos: days * NANOS_PER_DAY + i128::from(u32::from_le_bytes(*millis)) * 1_000_000,
        })
    }

    /// Reads `1 year 2 months 3 days 04:05:06.007`, and Trino's `1-2` and `3 04:05:06.007`.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_standard(text).or_else(|| Self::parse_words(text))
    }

    /// Returns the nanoseconds by which intervals are put in order, with 30 days for a month.
    pub fn comparable_nanos(self) -> i128 {
        self.months * DAYS_PER_MONTH * NANOS_PER_DAY + self.nanos
    }

    /// In the SQL standard's forms, one sign stands for both parts.
    fn parse_standard(text: &str) -> Option<Self> {
        let (sign, unsigned) = split_sign(text);
        if let Some((years, months)) = unsigned.split_once('-') {
            return Some(Self {
                months: sign * (parse_count(years)? * 12 + parse_count(months)?),
                nanos: 0,
            });
        }
        let (days, time) = unsigned.split_once(' ')?;
        Some(Self::from_nanos(
            sign * (parse_count(days)? * NANOS_PER_DAY + parse_clock(time)?),
        ))
    }

    fn parse_words(text: &str) -> Option<Self> {
        let mut interval = Self::default();
        let mut words = text.split(' ');
        while let Some(word) = words.next() {
            let (sign, number) = split_sign(word);
            let Some(unit) = words.next() else {
                interval.nanos += sign * parse_clock(number)?;
                break;
            };
            let count = sign * parse_count(number)?;
            match unit.strip_suffix('s').unwrap_or(unit) {
                "year" => interval.months += count * 12,
                "month" => interval.months += count,
                "day" => interval.nanos += count * NANOS_PER_DAY,
                _ => return None,
            }
        }
        Some(interval)
    }
}

/// Writes the interval as DuckDB and PostgreSQL do, with whole days taken out of the hours.
impl fmt::Display for Interval {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let counts = [
            (self.months / 12, "year"),
            (self.months % 12, "month"),
            (self.nanos / NANOS_PER_DAY, "day"),
        ];
        let mut parts = Vec::new();
        for (count, unit) in counts {
            if count != 0 {
                let plural = if count.abs() == 1 { "" } else { "s" };
                parts.push(format!("{count} {unit}{plural}"));
            }
        }

        let time = self.nanos % NANOS_PER_DAY;
        if time != 0 || parts.is_empty() {
            let sign = if time < 0 { "-" } else { "" };
            let clock = NANOS.text(&Datum::Long(time.abs() as i64));
            parts.push(format!("{sign}{clock}"));
        }
        formatter.write_str(&parts.join(" "))
    }
}

/// Splits off a leading minus sign, as a factor of 1 or -1.
fn split_sign(text: &str) -> (i128, &str) {
    text.strip_prefix('-').map_or((1, text), |rest| (-1, rest))
}

/// Reads an unsigned number of at most 15 digits, so that no length overflows.
fn parse_count(digits: &str) -> Option<i128> {
    if digits.len() > 15 || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    digits.parse().ok()
}

/// Reads `HH:MM:SS.fff`, with any number of hours, as nanoseconds.
fn parse_clock(text: &str) -> Option<i128> {
    let (hours, rest) = text.split_once(':')?;
    let Datum::Long(within_hour) = NANOS.parse(&format!("00:{rest}"))? else {
        return None;
    };
    Some(parse_count(hours)? * NANOS_PER_HOUR + i128::from(within_hour))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_interval_has_one_text() {
        for (written, text) in [
            ("24:00:00", "1 day"),
            ("1 day -01:00:00", "23:00:00"),
            ("-1 day -01:01:01.5", "-1 day -01:01:01.500"),
            (
                "14 months 3 days 00:00:00.000000001",
                "1 year 2 months 3 days 00:00:00.000000001",
            ),
            ("-1-2", "-1 year -2 months"),
            ("-0 00:00:01.000", "-00:00:01"),
            ("8 21:48:36.000", "8 days 21:48:36"),
        ] {
            assert_eq!(Interval::parse(written).unwrap().to_string(), text);
        }
        for written in [
            "",
            "1",
            "1 week",
            "00:61:00",
            "1 day 2",
            "--1 day",
            "1234567890123456 days",
        ] {
            assert_eq!(Interval::parse(written), None, "{written}");
        }
    }
}
