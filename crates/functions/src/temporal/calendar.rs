//! Counts of nanoseconds since 1970, and the dates and times of day that they stand for.

use chrono::{DateTime, NaiveDateTime};
use icesonde_core::{Problem, Result};

use crate::problems::unsupported;

/// The digits of a second that Iceberg's times have, unless they are in nanoseconds.
pub(crate) const MICROSECOND_DIGITS: u8 = 6;
/// The most digits of a second that a time can have here.
pub(crate) const NANOSECOND_DIGITS: u8 = 9;

/// The nanoseconds in a millisecond, which is the unit of an `interval day to second`.
pub(crate) const NANOS_PER_MILLI: i128 = 1_000_000;
/// The nanoseconds in a second.
pub(crate) const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// The nanoseconds in a day on which the clocks do not change.
pub(crate) const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

/// Makes the error for a date outside the range of the calendar library.
pub(super) fn outside_calendar() -> Problem {
    unsupported(
        "a date is more than 260,000 years away",
        "Filter such rows out first.",
    )
}

/// Gives the date and the time of day, in UTC, of an instant in nanoseconds since 1970.
pub(crate) fn to_datetime(nanos: i128) -> Result<NaiveDateTime> {
    let seconds =
        i64::try_from(nanos.div_euclid(NANOS_PER_SECOND)).map_err(|_| outside_calendar())?;
    let instant = DateTime::from_timestamp(seconds, nanos.rem_euclid(NANOS_PER_SECOND) as u32);
    instant
        .map(|instant| instant.naive_utc())
        .ok_or_else(outside_calendar)
}

/// Gives the nanoseconds since 1970, and so is the inverse of [`to_datetime`].
pub(crate) fn to_nanos(datetime: NaiveDateTime) -> i128 {
    let instant = datetime.and_utc();
    i128::from(instant.timestamp()) * NANOS_PER_SECOND
        + i128::from(instant.timestamp_subsec_nanos())
}

/// Rounds nanoseconds to some digits of a second. A half goes to the later time.
pub(crate) fn round(nanos: i128, digits: u8) -> i128 {
    let step = 10_i128.pow(u32::from(NANOSECOND_DIGITS - digits));
    (nanos + step / 2).div_euclid(step) * step
}
