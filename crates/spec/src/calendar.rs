//! Dates and times as text, for every count that a file can hold.
//!
//! chrono ends near the year 262,000. The Gregorian calendar repeats every 400 years, so a date is
//! moved into chrono's range by whole cycles.

use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};

use crate::time_unit::TimeUnit;

/// The seconds in a day. Iceberg counts no leap seconds.
pub const SECONDS_PER_DAY: i64 = 86_400;
/// The days in 400 years, which are also whole weeks.
pub const DAYS_PER_CYCLE: i64 = 146_097;
const CYCLE_YEARS: i64 = 400;
const END_OF_DAY: &str = "24:00:00";
/// What follows the time in the text of a timestamp that has a zone.
pub(crate) const UTC_OFFSET: &str = "+00:00";

/// DuckDB and PostgreSQL's exporters store an infinite date or timestamp as the greatest count, or
/// as its negative. Any other count gives `None`.
fn infinity_text(count: i64, greatest: i64) -> Option<String> {
    if count.unsigned_abs() != greatest.unsigned_abs() {
        return None;
    }
    let text = if count < 0 { "-infinity" } else { "infinity" };
    Some(text.to_owned())
}

fn parse_infinity(text: &str, greatest: i64) -> Option<i64> {
    match text {
        "infinity" => Some(greatest),
        "-infinity" => Some(-greatest),
        _ => None,
    }
}

/// Writes a count of days since 1970 as `2026-03-01`, or as an infinity.
pub(crate) fn date_text(days: i64) -> Option<String> {
    infinity_text(days, i32::MAX.into()).or_else(|| finite_date_text(days))
}

/// A year outside 0 to 9999 has a sign, as in ISO 8601.
fn finite_date_text(days: i64) -> Option<String> {
    let date_in_cycle = NaiveDate::from_epoch_days(days.rem_euclid(DAYS_PER_CYCLE) as i32)?;
    let year = i64::from(date_in_cycle.year()) + days.div_euclid(DAYS_PER_CYCLE) * CYCLE_YEARS;
    let year = if (0..=9999).contains(&year) {
        format!("{year:04}")
    } else {
        format!("{year:+05}")
    };
    Some(format!(
        "{year}-{:02}-{:02}",
        date_in_cycle.month(),
        date_in_cycle.day()
    ))
}

/// Reads what [`date_text`] writes, as days since 1970.
pub(crate) fn parse_date(text: &str) -> Option<i64> {
    parse_infinity(text, i32::MAX.into()).or_else(|| parse_finite_date(text))
}

fn parse_finite_date(text: &str) -> Option<i64> {
    if let Ok(date) = text.parse::<NaiveDate>() {
        return Some(date.to_epoch_days().into());
    }
    let (rest, day) = text.rsplit_once('-')?;
    let (year, month) = rest.rsplit_once('-')?;
    if !year.starts_with(['+', '-']) {
        return None;
    }
    let year: i64 = year.parse().ok()?;
    let date_in_cycle = NaiveDate::from_ymd_opt(
        year.rem_euclid(CYCLE_YEARS) as i32,
        month.parse().ok()?,
        day.parse().ok()?,
    )?;
    year.div_euclid(CYCLE_YEARS)
        .checked_mul(DAYS_PER_CYCLE)?
        .checked_add(date_in_cycle.to_epoch_days().into())
}

/// Writes a count since midnight as a time, or returns `None` if it is outside the day. The day's
/// end is a time too, as in DuckDB and PostgreSQL.
pub(crate) fn time_text(count: i64, unit: TimeUnit) -> Option<String> {
    if count == SECONDS_PER_DAY * unit.per_second() {
        return Some(END_OF_DAY.to_owned());
    }
    let seconds = count.div_euclid(unit.per_second()).try_into().ok()?;
    let nanos = count.rem_euclid(unit.per_second()) * unit.nanos();
    NaiveTime::from_num_seconds_from_midnight_opt(seconds, nanos as u32)
        .map(|time| time.to_string())
}

/// Reads what [`time_text`] writes, and drops any digits that are finer than `unit`.
pub(crate) fn parse_time(text: &str, unit: TimeUnit) -> Option<i64> {
    if text == END_OF_DAY {
        return Some(SECONDS_PER_DAY * unit.per_second());
    }
    Some(parse_nanos_of_day(text)? / unit.nanos())
}

/// Reads a time of day before 24:00:00, as the nanoseconds since midnight.
pub(crate) fn parse_nanos_of_day(text: &str) -> Option<i64> {
    let time: NaiveTime = text.parse().ok()?;
    let seconds = i64::from(time.num_seconds_from_midnight());
    Some(seconds * TimeUnit::Nanos.per_second() + i64::from(time.nanosecond()))
}

/// In nanoseconds the greatest count is in 2262, which pandas uses as a real time, so it is not
/// infinite.
fn has_infinity(unit: TimeUnit) -> bool {
    unit != TimeUnit::Nanos
}

/// Writes a count since 1970 as a date and a time followed by `offset`, or as an infinity.
pub(crate) fn timestamp_text(count: i64, unit: TimeUnit, offset: &str) -> Option<String> {
    if has_infinity(unit)
        && let Some(text) = infinity_text(count, i64::MAX)
    {
        return Some(text);
    }
    let per_day = SECONDS_PER_DAY * unit.per_second();
    let date = finite_date_text(count.div_euclid(per_day))?;
    let time = time_text(count.rem_euclid(per_day), unit)?;
    Some(format!("{date} {time}{offset}"))
}

/// Reads what [`timestamp_text`] writes, with no offset or with [`UTC_OFFSET`].
pub(crate) fn parse_timestamp(text: &str, unit: TimeUnit) -> Option<i64> {
    if has_infinity(unit)
        && let Some(count) = parse_infinity(text, i64::MAX)
    {
        return Some(count);
    }
    let (date, time) = text.trim_end_matches(UTC_OFFSET).split_once(' ')?;
    let per_day = i128::from(SECONDS_PER_DAY * unit.per_second());
    let midnight = i128::from(parse_finite_date(date)?) * per_day;
    let count = midnight + i128::from(parse_time(time, unit)?);
    count.try_into().ok()
}
