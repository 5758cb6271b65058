//! Writes ages, such as that of a snapshot, for controls and for sentences.

use std::collections::BTreeSet;

use icesonde_core::units;
use icesonde_core::units::{DAY_MS, HOUR_MS};
use icesonde_protocol::diagnosis::ControlInput;

/// A unit in which an age can be written.
struct AgeUnit {
    length_ms: i64,
    symbol: &'static str,
    name: &'static str,
}

impl AgeUnit {
    const fn new(length_ms: i64, symbol: &'static str, name: &'static str) -> Self {
        Self {
            length_ms,
            symbol,
            name,
        }
    }

    /// Finds the largest unit of which the age is a whole number.
    fn largest_dividing(age_ms: i64) -> Self {
        let units = [
            Self::new(DAY_MS, "d", "day"),
            Self::new(HOUR_MS, "h", "hour"),
            Self::new(60_000, "m", "minute"),
            Self::new(1000, "s", "second"),
        ];
        units
            .into_iter()
            .find(|unit| age_ms % unit.length_ms == 0)
            .unwrap_or(Self::new(1, "ms", "millisecond"))
    }
}

/// Writes an age in its largest whole unit, such as `7d`, which both a form and Trino read.
pub(crate) fn short_age(age_ms: i64) -> String {
    let unit = AgeUnit::largest_dividing(age_ms);
    format!("{}{}", age_ms / unit.length_ms, unit.symbol)
}

/// Writes an age for a sentence, such as `7 days`.
pub(crate) fn long_age(age_ms: i64) -> String {
    // A typed year is read as 365.25 days, and a month as 30.44, so these get decimals.
    if age_ms > 30 * DAY_MS && age_ms % DAY_MS != 0 && age_ms % (DAY_MS / 100) == 0 {
        return format!("{} days", age_ms as f64 / DAY_MS as f64);
    }
    let unit = AgeUnit::largest_dividing(age_ms);
    units::counted((age_ms / unit.length_ms).unsigned_abs(), unit.name)
}

/// Makes a slider that stops at each of these ages.
pub(crate) fn age_slider(ages_ms: BTreeSet<i64>) -> ControlInput {
    let stops = ages_ms
        .into_iter()
        .map(|age_ms| (short_age(age_ms), long_age(age_ms)));
    ControlInput::Slider(stops.collect())
}
