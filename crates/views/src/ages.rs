//! Writes ages, such as that of a snapshot, for controls and for sentences.

use icesonde_core::units;
use icesonde_core::units::{DAY_MS, HOUR_MS};

/// In its largest whole unit, as [`Options::age_ms`] and Trino read it.
pub(crate) fn short_age(ms: i64) -> String {
    let (count, (short, _)) = in_whole_units(ms);
    format!("{count}{short}")
}

pub(crate) fn long_age(ms: i64) -> String {
    // A year is read as 365.25 days, and a month as 30.44.
    if ms > 30 * DAY_MS && ms % DAY_MS != 0 && ms % (DAY_MS / 100) == 0 {
        return format!("{} days", ms as f64 / DAY_MS as f64);
    }
    let (count, (_, long)) = in_whole_units(ms);
    units::counted(count.unsigned_abs(), long)
}

fn in_whole_units(ms: i64) -> (i64, (&'static str, &'static str)) {
    let units = [
        (DAY_MS, ("d", "day")),
        (HOUR_MS, ("h", "hour")),
        (60_000, ("m", "minute")),
        (1000, ("s", "second")),
    ];
    let (length, names) = units
        .into_iter()
        .find(|(length, _)| ms % length == 0)
        .unwrap_or((1, ("ms", "millisecond")));
    (ms / length, names)
}
