//! Dates, times and intervals. A date counts days from 1970, and a timestamp nanoseconds.

mod patterns;
pub(crate) mod stored_interval;
mod text;
mod units;
mod zone;

use chrono::{DateTime, NaiveDateTime};
use icesonde_core::{Problem, Result};

pub(crate) use self::patterns::DatePattern;
pub(crate) use self::text::{
    interval, iso_date, iso_text, iso_timestamp, named_zone, parse, text, zone_in,
};
pub(crate) use self::units::{DateUnit, add, between, truncate};
pub use self::zone::{SqlTimeZone, UTC};
use crate::types::{NANOSECOND_DIGITS, SqlType};
use crate::unsupported;

pub(crate) const NANOS_PER_MILLI: i128 = 1_000_000;
pub(crate) const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub(crate) const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

fn past_the_calendar() -> Problem {
    unsupported(
        "a date is more than 260,000 years away",
        "Filter such rows out first.",
    )
}

/// The date and the time of day, in UTC, of an instant.
pub(crate) fn datetime(nanos: i128) -> Result<NaiveDateTime> {
    let seconds =
        i64::try_from(nanos.div_euclid(NANOS_PER_SECOND)).map_err(|_| past_the_calendar())?;
    let instant = DateTime::from_timestamp(seconds, nanos.rem_euclid(NANOS_PER_SECOND) as u32);
    instant
        .map(|instant| instant.naive_utc())
        .ok_or_else(past_the_calendar)
}

/// The inverse of [`datetime`].
pub(crate) fn nanos(datetime: NaiveDateTime) -> i128 {
    let instant = datetime.and_utc();
    i128::from(instant.timestamp()) * NANOS_PER_SECOND
        + i128::from(instant.timestamp_subsec_nanos())
}

/// Rounds nanoseconds to some digits of a second. A half goes to the later time.
pub(crate) fn round(nanos: i128, digits: u8) -> i128 {
    let step = 10_i128.pow(u32::from(NANOSECOND_DIGITS - digits));
    (nanos + step / 2).div_euclid(step) * step
}

/// The nanoseconds that a calendar and a clock in the value's own zone show.
pub(crate) fn local_nanos(value: i128, data_type: &SqlType) -> Result<i128> {
    match data_type {
        SqlType::Date => Ok(value * NANOS_PER_DAY),
        SqlType::TimestampTz(_, zone) => Ok(value + zone.offset_at(value)?),
        _ => Ok(value),
    }
}

/// The date and the time of day of a value, in its own zone.
pub(crate) fn local(value: i128, data_type: &SqlType) -> Result<NaiveDateTime> {
    datetime(local_nanos(value, data_type)?)
}

/// Casts between dates, times and timestamps. What has no zone is in UTC.
pub(crate) fn convert(value: i128, from: &SqlType, to: &SqlType) -> Result<i128> {
    Ok(match (from, to) {
        (SqlType::TimestampTz(..), SqlType::TimestampTz(digits, _)) => round(value, *digits),
        (_, SqlType::Date) => local_nanos(value, from)?.div_euclid(NANOS_PER_DAY),
        (_, SqlType::Time(digits)) => {
            round(local_nanos(value, from)?, *digits).rem_euclid(NANOS_PER_DAY)
        }
        _ => round(local_nanos(value, from)?, to.scale()),
    })
}
