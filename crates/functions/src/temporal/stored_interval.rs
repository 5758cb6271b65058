//! The values of [`SqlType::StoredInterval`].
//!
//! A value is its length in hexadecimal, followed by its text, so that any sort of texts puts them
//! in order of length.

use icesonde_core::Result;
use icesonde_spec::interval::Interval;

use super::calendar::NANOS_PER_MILLI;
use crate::problems::{invalid, quoted};
use crate::types::SqlType;

const LENGTH_DIGITS: usize = 32;

fn encode(interval: Interval) -> String {
    format!(
        "{:0LENGTH_DIGITS$x}{interval}",
        interval.comparable_nanos().abs_diff(i128::MIN)
    )
}

/// Makes a value from an interval's text, or gives `None` if that is malformed.
pub(crate) fn parse(text: &str) -> Option<String> {
    Interval::parse(text).map(encode)
}

/// Makes a value from the months or the milliseconds of one of Trino's intervals.
pub(crate) fn from_count(count: i128, from: &SqlType) -> String {
    encode(match from {
        SqlType::IntervalYearToMonth => Interval {
            months: count,
            nanos: 0,
        },
        _ => Interval::from_nanos(count * NANOS_PER_MILLI),
    })
}

/// Gives the part of a value that a user sees.
pub(crate) fn text(value: &str) -> &str {
    value.get(LENGTH_DIGITS..).unwrap_or_default()
}

/// Converts a value to an `interval day to second`, to the nearest millisecond. It fails if the
/// value has months or is too long.
pub(crate) fn milliseconds(value: &str) -> Result<i64> {
    let text = text(value);
    let Some(Interval { months: 0, nanos }) = Interval::parse(text) else {
        return Err(invalid(format!(
            "{} has months, which are no number of days",
            quoted(text)
        )));
    };
    let millis = (nanos + NANOS_PER_MILLI / 2).div_euclid(NANOS_PER_MILLI);
    millis.try_into().map_err(|_| {
        invalid(format!(
            "{} is too long for an interval day to second",
            quoted(text)
        ))
    })
}
