//! Reads a point in time as people write it.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

/// Reads ISO 8601, with a space or a `T`, and converts it to UTC. A time with no offset is UTC
/// already, and a bare date is its first instant.
pub fn parse_instant(text: &str) -> Option<NaiveDateTime> {
    let text = text
        .trim()
        .trim_end_matches("UTC")
        .trim_end_matches(['Z', 'z', ' '])
        .replace(['T', 't'], " ");
    // chrono would take 26-03-01 for the year 26.
    let year_digits = text.trim_start_matches(['+', '-']).find('-')?;
    if year_digits < 4 {
        return None;
    }

    for format in ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"] {
        if let Ok(zoned) = DateTime::parse_from_str(&text, &format!("{format} %#z")) {
            return Some(zoned.naive_utc());
        }
        if let Ok(time) = NaiveDateTime::parse_from_str(&text, format) {
            return Some(time);
        }
    }
    let date = NaiveDate::parse_from_str(&text, "%Y-%m-%d").ok()?;
    Some(date.and_time(NaiveTime::MIN))
}

/// Whether a timestamp's text has an offset other than zero, which a type without a zone cannot
/// keep.
pub fn has_nonzero_offset(text: &str) -> bool {
    let offset = text
        .split_once(':')
        .and_then(|(_, clock)| clock.split_once(['+', '-']));
    offset.is_some_and(|(_, offset)| offset.contains(|digit| matches!(digit, '1'..='9')))
}
