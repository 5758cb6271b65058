//! The values of [`Type::StoredInterval`](crate::Type::StoredInterval).
//!
//! A value is its length in hexadecimal, followed by its text, so that any sort of texts puts them in order of length.

use std::sync::LazyLock;

use fancy_regex::Regex;
use icesonde_storage::Result;

use super::{NANOS_PER_DAY, NANOS_PER_MILLI, NANOS_PER_SECOND};
use crate::{decimal, invalid, quoted};

/// A month counts as 30 days, as in DuckDB and PostgreSQL.
pub(crate) const NANOS_PER_MONTH: i128 = 30 * NANOS_PER_DAY;
const LENGTH_DIGITS: usize = 32;

static TEXT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let count = |unit: &str| format!(r"(?:(?<{unit}>-?[0-9]{{1,15}}) {unit}s? ?)?");
    let clock = r"(?:(?<minus>-)?(?<hour>[0-9]{1,15}):(?<minute>[0-5][0-9]):(?<second>[0-5][0-9](?:\.[0-9]{1,9})?))?";
    Regex::new(&format!("^{}{}{}{clock}$", count("year"), count("month"), count("day"))).ok()
});

/// Reads a text such as `1 year 2 months 3 days 04:05:06.007`.
pub(crate) fn parse(text: &str) -> Option<String> {
    let parts = TEXT.as_ref()?.captures(text).ok()?.filter(|_| !text.is_empty())?;
    let part = |name: &str| parts.name(name).map_or("0", |part| part.as_str());
    let count = |name: &str| part(name).parse::<i128>().ok();
    let clock = (count("hour")? * 60 + count("minute")?) * 60 * NANOS_PER_SECOND
        + decimal::parse(part("second"), 9)?.to_i128()?;
    let calendar = (count("year")? * 12 + count("month")?) * NANOS_PER_MONTH + count("day")? * NANOS_PER_DAY;
    let length = if parts.name("minus").is_some() { calendar - clock } else { calendar + clock };
    Some(format!("{:0LENGTH_DIGITS$x}{text}", length.abs_diff(i128::MIN)))
}

pub(crate) fn text(value: &str) -> &str {
    value.get(LENGTH_DIGITS..).unwrap_or_default()
}

/// In nanoseconds.
pub(crate) fn length(value: &str) -> i128 {
    let from_least = value.get(..LENGTH_DIGITS).and_then(|digits| u128::from_str_radix(digits, 16).ok());
    from_least.map_or(0, |from_least| i128::MIN.wrapping_add_unsigned(from_least))
}

/// As an `interval day to second`, to the nearest millisecond.
pub(crate) fn milliseconds(value: &str) -> Result<i64> {
    let text = text(value);
    if text.contains("year") || text.contains("month") {
        return Err(invalid(format!("{} has months, which are no number of days", quoted(text))));
    }
    let millis = (length(value) + NANOS_PER_MILLI / 2).div_euclid(NANOS_PER_MILLI);
    millis.try_into().map_err(|_| invalid(format!("{} is too long for an interval day to second", quoted(text))))
}
