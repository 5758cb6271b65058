//! The stretch of time that a partition value stands for.

use chrono::{DateTime, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::{Term, Transform};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::table::Table;

const EPOCH: NaiveDateTime = DateTime::UNIX_EPOCH.naive_utc();

/// The time that a partition value covers, in UTC.
#[derive(Clone, Copy)]
pub struct Period {
    /// The time at which the value starts.
    pub start: NaiveDateTime,
    /// The time at which the next value starts.
    pub end: NaiveDateTime,
}

/// Returns the time that a partition value covers, or `None` if the value is no time. Text counts
/// as a day if it is written as 2026-03-14.
pub fn partition_period(table: &Table, term: &Term, value: &Datum) -> Option<Period> {
    let kind = table.columns.kind(*term.source_ids.first()?);
    let start = start_after(&term.transform, kind, value, 0)?;
    let end = start_after(&term.transform, kind, value, 1)?;
    Some(Period { start, end })
}

/// Returns the start of the period that comes `steps` periods after that of `value`.
fn start_after(
    transform: &Transform,
    kind: ValueKind,
    value: &Datum,
    steps: i64,
) -> Option<NaiveDateTime> {
    match (transform, kind, value) {
        (Transform::Year, _, Datum::Long(years)) => {
            months_from_epoch(years.checked_add(steps)?.checked_mul(12)?)
        }
        (Transform::Month, _, Datum::Long(months)) => months_from_epoch(months.checked_add(steps)?),
        (Transform::Day, _, Datum::Long(days))
        | (Transform::Identity, ValueKind::Date, Datum::Long(days)) => {
            EPOCH.checked_add_signed(TimeDelta::try_days(days.checked_add(steps)?)?)
        }
        (Transform::Hour, _, Datum::Long(hours)) => {
            EPOCH.checked_add_signed(TimeDelta::try_hours(hours.checked_add(steps)?)?)
        }
        (Transform::Identity, ValueKind::Timestamp { unit, .. }, Datum::Long(time)) => {
            let micros = (i128::from(*time) * 1_000_000).div_euclid(unit.per_second().into());
            let start_micros = (micros + i128::from(steps)).try_into().ok()?;
            EPOCH.checked_add_signed(TimeDelta::microseconds(start_micros))
        }
        (Transform::Identity, ValueKind::String, Datum::Bytes(text)) => {
            let midnight = parse_day(text)?.and_time(NaiveTime::MIN);
            midnight.checked_add_signed(TimeDelta::try_days(steps)?)
        }
        _ => None,
    }
}

fn months_from_epoch(months: i64) -> Option<NaiveDateTime> {
    let distance = Months::new(months.unsigned_abs().try_into().ok()?);
    if months < 0 {
        EPOCH.checked_sub_months(distance)
    } else {
        EPOCH.checked_add_months(distance)
    }
}

/// Parses a date that is spelt exactly as it would be printed.
fn parse_day(bytes: &[u8]) -> Option<NaiveDate> {
    let text = str::from_utf8(bytes).ok()?;
    let day: NaiveDate = text.parse().ok()?;
    (day.to_string() == text).then_some(day)
}
