//! Numbers and times as people read them.

use chrono::DateTime;

use crate::SnapshotId;

const SECOND_MS: i64 = 1000;
const MINUTE_MS: i64 = 60 * SECOND_MS;

/// The milliseconds in an hour.
pub const HOUR_MS: i64 = 60 * MINUTE_MS;

/// The milliseconds in a day of 24 hours.
pub const DAY_MS: i64 = 24 * HOUR_MS;

/// Writes a number exactly, as in `18,204`.
pub fn count(value: u64) -> String {
    let digits = value.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// Writes a number and its noun, as in `1 file` or `2 files`. The plural always adds an `s`.
pub fn counted(value: u64, noun: &str) -> String {
    let ending = if value == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", count(value))
}

/// Writes three significant digits, without trailing zeros after the point.
fn rounded(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    let text = format!("{value:.decimals$}");
    if decimals == 0 {
        text
    } else {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    }
}

/// Writes a value in the largest unit that it reaches. Each unit is `base` times the one before.
fn scaled(value: u64, base: f64, units: &[&str]) -> String {
    let mut value = value as f64;
    let mut unit = 0;
    while value.round() >= base && unit + 1 < units.len() {
        value /= base;
        unit += 1;
    }
    format!("{}{}", rounded(value), units[unit])
}

/// Writes a size in binary units, as in `1.5 MiB`.
pub fn bytes(value: u64) -> String {
    scaled(
        value,
        1024.0,
        &[" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"],
    )
}

/// Writes a rounded number, as in `48.2M`.
pub fn compact_count(value: u64) -> String {
    scaled(value, 1000.0, &["", "k", "M", "bn", "tn", " quadrillion"])
}

/// Writes a fraction of 1 as a percentage. It never shows a part as nothing or as the whole.
pub fn percent(share: f64) -> String {
    let percent = share * 100.0;
    if percent > 0.0 && percent < 0.1 {
        "<0.1%".to_owned()
    } else if percent > 99.9 && percent < 100.0 {
        ">99.9%".to_owned()
    } else {
        format!("{}%", rounded((percent * 10.0).round() / 10.0))
    }
}

/// Writes a factor, as in `2.5×` or `1,200×`.
pub fn ratio(value: f64) -> String {
    if value >= 100.0 {
        format!("{}×", count(value.round() as u64))
    } else {
        format!("{value:.1}×")
    }
}

/// Writes milliseconds since 1970 in UTC, in a `strftime` format. A time out of range is shown as
/// its number.
pub fn time_as(ms: i64, format: &str) -> String {
    DateTime::from_timestamp_millis(ms)
        .map_or_else(|| ms.to_string(), |time| time.format(format).to_string())
}

/// Writes milliseconds since 1970 in UTC, as in `2026-03-01 12:00:00`.
pub fn time(ms: i64) -> String {
    time_as(ms, "%Y-%m-%d %H:%M:%S")
}

/// Writes a time relative to now, as in `3 days ago`, `in 5 min` or `just now`.
pub fn relative_time(then_ms: i64, now_ms: i64) -> String {
    const MINUTE: u64 = 60;
    const HOUR: u64 = 60 * MINUTE;
    const DAY: u64 = 24 * HOUR;
    const AVERAGE_MONTH: u64 = 2_629_746;
    const YEAR: u64 = 365 * DAY;

    let seconds = now_ms.abs_diff(then_ms) / 1000;
    let to_nearest = |length: u64, unit| counted((seconds + length / 2) / length, unit);
    let duration = if seconds >= 2 * YEAR {
        to_nearest(YEAR, "year")
    } else if seconds >= 61 * DAY {
        to_nearest(AVERAGE_MONTH, "month")
    } else if seconds >= 2 * DAY {
        to_nearest(DAY, "day")
    } else if seconds >= HOUR {
        to_nearest(HOUR, "hour")
    } else if seconds >= MINUTE {
        format!("{} min", seconds / MINUTE)
    } else {
        return "just now".to_owned();
    };

    if then_ms > now_ms {
        format!("in {duration}")
    } else {
        format!("{duration} ago")
    }
}

/// Writes a rounded duration, as in `1.5 s` or `6 h`. A negative one is shown as `0 s`.
pub fn duration_text(ms: i64) -> String {
    let (unit_ms, unit) = if ms >= 2 * DAY_MS {
        (DAY_MS, "days")
    } else if ms >= 2 * HOUR_MS {
        (HOUR_MS, "h")
    } else if ms >= 2 * MINUTE_MS {
        (MINUTE_MS, "min")
    } else {
        (SECOND_MS, "s")
    };

    let amount = (ms.max(0) as f64 / unit_ms as f64 * 10.0).round() / 10.0;
    let amount = if amount < 100.0 {
        rounded(amount)
    } else {
        count(amount.round() as u64)
    };
    format!("{amount} {unit}")
}

/// Says in a clause that the history ends at `oldest`, which was committed at `time_ms`, because
/// its parent has expired.
pub fn expired_history_clause(oldest: SnapshotId, time_ms: i64, parent: SnapshotId) -> String {
    format!(
        "the history before snapshot {oldest}, of {} UTC, is gone: its parent {parent} has expired",
        time(time_ms)
    )
}

/// Writes by how many bytes something has grown or shrunk, with its sign.
pub fn bytes_change(change: i64) -> String {
    let sign = match change {
        0 => "",
        1.. => "+",
        _ => "−",
    };
    format!("{sign}{}", bytes(change.unsigned_abs()))
}

/// Writes a snapshot id. Of one that is longer than nine characters, only four at each end show.
pub fn short_id(id: SnapshotId) -> String {
    let digits = id.to_string();
    if digits.len() <= 9 {
        digits
    } else {
        format!("{}…{}", &digits[..4], &digits[digits.len() - 4..])
    }
}

/// Cuts a text to `limit` characters by leaving out its middle, as names tend to differ at their
/// ends.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let kept = limit.saturating_sub(1);
    let start = text.chars().take(kept.div_ceil(2));
    let end = Vec::from_iter(text.chars().rev().take(kept / 2));
    start.chain(['…']).chain(end.into_iter().rev()).collect()
}
