//! The stretch of time that a partition value stands for.

use chrono::{Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::{Term, Transform};
use icesonde_spec::value_kind::ValueKind;
use icesonde_table::table::Table;

/// From its start up to the next one's. Text counts as a day if it is written as 2026-03-14.
pub fn period(table: &Table, term: &Term, value: &Datum) -> Option<[NaiveDateTime; 2]> {
    let (epoch, kind) = (
        chrono::DateTime::UNIX_EPOCH.naive_utc(),
        table.columns.kind(*term.source_ids.first()?),
    );
    let in_months = |months: i64| match Months::new(months.unsigned_abs().try_into().ok()?) {
        length if months < 0 => epoch.checked_sub_months(length),
        length => epoch.checked_add_months(length),
    };
    let start = |steps: i64| match (&term.transform, kind, value) {
        (Transform::Year, _, Datum::Long(own)) => {
            in_months(own.checked_add(steps)?.checked_mul(12)?)
        }
        (Transform::Month, _, Datum::Long(own)) => in_months(own.checked_add(steps)?),
        (Transform::Day, _, Datum::Long(own))
        | (Transform::Identity, ValueKind::Date, Datum::Long(own)) => {
            epoch.checked_add_signed(TimeDelta::try_days(own.checked_add(steps)?)?)
        }
        (Transform::Hour, _, Datum::Long(own)) => {
            epoch.checked_add_signed(TimeDelta::try_hours(own.checked_add(steps)?)?)
        }
        (Transform::Identity, ValueKind::Timestamp { unit, .. }, Datum::Long(own)) => {
            let micros = (i128::from(*own) * 1_000_000).div_euclid(unit.per_second().into())
                + i128::from(steps);
            epoch.checked_add_signed(TimeDelta::microseconds(micros.try_into().ok()?))
        }
        (Transform::Identity, ValueKind::String, Datum::Bytes(text)) => {
            let text = str::from_utf8(text).ok()?;
            let day = text
                .parse::<NaiveDate>()
                .ok()
                .filter(|day| day.to_string() == text)?;
            day.and_time(NaiveTime::MIN)
                .checked_add_signed(TimeDelta::try_days(steps)?)
        }
        _ => None,
    };
    Some([start(0)?, start(1)?])
}
