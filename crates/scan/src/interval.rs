//! Intervals and durations as exact text, written as DuckDB and PostgreSQL write an interval. Iceberg has no such type.

use icesonde_format::calendar::DAY_SECONDS;
use icesonde_format::datum::Datum;
use icesonde_format::value_kind::{TimeUnit, ValueKind};

const SECOND_NANOS: i128 = 1_000_000_000;
const DAY_NANOS: i128 = DAY_SECONDS as i128 * SECOND_NANOS;

/// Parquet's INTERVAL: months, days and milliseconds, which do not carry into each other.
pub(crate) fn interval_text(bytes: &[u8]) -> Option<String> {
    let ([months, days, millis], []) = bytes.as_chunks::<4>() else { return None };
    // The format has all three unsigned. DuckDB and Arrow read the first two as signed, and Arrow writes them so.
    let [months, days] = [months, days].map(|count| i128::from(i32::from_le_bytes(*count)));
    Some(text(months, days, i128::from(u32::from_le_bytes(*millis)) * 1_000_000))
}

pub(crate) fn duration_text(nanos: i128) -> String {
    text(0, nanos / DAY_NANOS, nanos % DAY_NANOS)
}

fn text(months: i128, days: i128, nanos: i128) -> String {
    let counts = [(months / 12, "year"), (months % 12, "month"), (days, "day")];
    let word = |(count, unit): (i128, &str)| format!("{count} {unit}{}", if count.abs() == 1 { "" } else { "s" });
    let mut parts: Vec<_> = counts.into_iter().filter(|(count, _)| *count != 0).map(word).collect();
    if nanos != 0 || parts.is_empty() {
        const HOUR_NANOS: i128 = 3600 * SECOND_NANOS;
        let within_hour = ValueKind::Time(TimeUnit::Nanos).text(&Datum::Long((nanos.abs() % HOUR_NANOS) as i64));
        let sign = if nanos < 0 { "-" } else { "" };
        parts.push(format!("{sign}{:02}{}", nanos.abs() / HOUR_NANOS, within_hour.get(2..).unwrap_or_default()));
    }
    parts.join(" ")
}
