//! Numbers and times as people read them.

use chrono::DateTime;

use crate::SnapshotId;

/// Exact, such as `18,204`.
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

/// Such as `1 file` or `2 files`.
pub fn counted(value: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        count(value),
        if value == 1 { "" } else { "s" }
    )
}

/// Three significant digits, less trailing zeros.
fn rounded(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    let text = format!("{value:.decimals$}");
    if decimals == 0 {
        text
    } else {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    }
}

fn scaled(value: u64, base: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (value as f64, 0);
    while value.round() >= base && unit + 1 < units.len() {
        (value, unit) = (value / base, unit + 1);
    }
    format!("{}{}", rounded(value), units[unit])
}

pub fn bytes(value: u64) -> String {
    scaled(
        value,
        1024.0,
        &[" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"],
    )
}

/// Rounded, such as `48.2M`.
pub fn compact(value: u64) -> String {
    scaled(value, 1000.0, &["", "k", "M", "bn", "tn", " quadrillion"])
}

/// Never shows a part as nothing or as the whole.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 0.1 => "<0.1%".to_owned(),
        percent if percent > 99.9 && percent < 100.0 => ">99.9%".to_owned(),
        percent => format!("{}%", rounded((percent * 10.0).round() / 10.0)),
    }
}

pub fn ratio(value: f64) -> String {
    if value >= 100.0 {
        format!("{}×", count(value.round() as u64))
    } else {
        format!("{value:.1}×")
    }
}

/// UTC, in a `strftime` format. A time out of range is shown as its number.
pub fn time_as(ms: i64, format: &str) -> String {
    DateTime::from_timestamp_millis(ms)
        .map_or_else(|| ms.to_string(), |time| time.format(format).to_string())
}

pub fn time(ms: i64) -> String {
    time_as(ms, "%Y-%m-%d %H:%M:%S")
}

pub fn ago(then_ms: i64, now_ms: i64) -> String {
    const DAY: u64 = 86_400;
    let seconds = now_ms.abs_diff(then_ms) / 1000;
    let units = [
        (730 * DAY, 365 * DAY, "year"),
        (61 * DAY, 2_629_746, "month"),
        (2 * DAY, DAY, "day"),
        (3600, 3600, "hour"),
    ];
    let span = match units.iter().find(|(from, ..)| seconds >= *from) {
        Some((_, length, unit)) => counted((seconds + length / 2) / length, unit),
        None if seconds >= 60 => format!("{} min", seconds / 60),
        None => return "just now".to_owned(),
    };
    if then_ms > now_ms {
        format!("in {span}")
    } else {
        format!("{span} ago")
    }
}

/// Rounded, such as `1.5 s` or `6 h`.
pub fn span(ms: i64) -> String {
    let units = [
        (172_800_000, 86_400_000.0, "days"),
        (7_200_000, 3_600_000.0, "h"),
        (120_000, 60_000.0, "min"),
    ];
    let (_, length, unit) = units
        .into_iter()
        .find(|(from, ..)| ms >= *from)
        .unwrap_or((0, 1000.0, "s"));
    let amount = (ms.max(0) as f64 / length * 10.0).round() / 10.0;
    format!(
        "{} {unit}",
        if amount < 100.0 {
            rounded(amount)
        } else {
            count(amount.round() as u64)
        }
    )
}

/// A clause, for the oldest snapshot that is left of a line.
pub fn history_gone(oldest: SnapshotId, time_ms: i64, parent: SnapshotId) -> String {
    format!(
        "the history before snapshot {oldest}, of {} UTC, is gone: its parent {parent} has expired",
        time(time_ms)
    )
}

pub fn short_id(id: SnapshotId) -> String {
    let digits = id.to_string();
    if digits.len() <= 9 {
        digits
    } else {
        format!("{}…{}", &digits[..4], &digits[digits.len() - 4..])
    }
}

/// At most `limit` characters, with the middle left out: names tend to differ at their ends.
pub fn shorten(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let kept = limit.saturating_sub(1);
    text.chars()
        .take(kept.div_ceil(2))
        .chain(['…'])
        .chain(text.chars().skip(length - kept / 2))
        .collect()
}

pub const HOUR_MS: i64 = 3_600_000;

pub const DAY_MS: i64 = 24 * HOUR_MS;
