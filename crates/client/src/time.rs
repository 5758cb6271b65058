//! Times as stores, catalogs and bundles write them, to and from milliseconds since 1970.

use std::ops::RangeInclusive;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Timelike, Utc};

/// The instants whose year has at most four digits at every offset. A request can be signed for any
/// of them.
const RANGE_MS: RangeInclusive<i64> = -377_705_023_201_000..=253_402_207_200_999;
/// In these patterns, a zero stands for any digit.
const DATE_PATTERNS: [&str; 4] = ["0000-00-00", "00000000", "+000000-00-00", "+0000000000"];
const CLOCK_PATTERNS: [&str; 5] = ["00:00:00", "000000", "00:00", "0000", "00"];

/// Writes a time in UTC. The text is empty if the time is out of range.
pub(crate) fn format_time(ms: i64, format: &str) -> String {
    match DateTime::from_timestamp_millis(ms) {
        Some(time) if RANGE_MS.contains(&ms) => time.format(format).to_string(),
        _ => String::new(),
    }
}

/// Reads the value of a `Date` header.
pub(crate) fn parse_http_date(text: &str) -> Option<i64> {
    let time = DateTime::parse_from_rfc2822(text.trim_ascii_end())
        .ok()
        .or_else(|| DateTime::parse_from_rfc2822(&with_zone_as_gmt(text)?).ok())?;
    // chrono holds a leap second as a fraction of the second before it.
    epoch_ms(time.to_utc().with_nanosecond(0)?)
}

/// Puts GMT in place of a zone's name. RFC 2822 takes an unknown name for UTC, but chrono refuses
/// them all, even "UTC".
fn with_zone_as_gmt(text: &str) -> Option<String> {
    let before_comment = text.split('(').next()?.trim_ascii_end();
    let (local, zone) = before_comment.rsplit_once([' ', '\t'])?;
    let is_zone_name =
        (3..=5).contains(&zone.len()) && zone.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_zone_name.then(|| format!("{local} GMT"))
}

/// Reads a time in ISO 8601, which must have an offset.
///
/// chrono's own parser takes only RFC 3339, and another program may use the basic format or leave
/// out the seconds.
pub(crate) fn parse_iso_time(text: &str) -> Option<i64> {
    // Java puts the zone's name after the offset, in brackets.
    let text = match text.split_once('[') {
        Some((time, annotation)) if annotation.ends_with(']') => time,
        _ => text,
    };
    let (date, rest) = text.split_once(['T', 't', ' '])?;
    let (clock, offset) = rest.split_at(rest.find(['Z', 'z', '+', '-'])?);
    let date = parse_digits(date, &DATE_PATTERNS)?;
    let date = NaiveDate::from_ymd_opt(
        (date / 10_000) as i32,
        (date / 100 % 100) as u32,
        (date % 100) as u32,
    )?;
    let offset = match offset.split_at(1) {
        ("Z" | "z", "") => TimeDelta::zero(),
        ("+", ahead) => parse_clock(ahead)?,
        ("-", behind) => -parse_clock(behind)?,
        _ => return None,
    };
    let midnight = date.and_time(NaiveTime::MIN).and_utc();
    epoch_ms(midnight.checked_add_signed(parse_clock(clock)? - offset)?)
}

/// Reads a time of day, or the size of an offset. A leap second counts as the second before it.
fn parse_clock(text: &str) -> Option<TimeDelta> {
    let (clock, fraction) = text.split_at(text.find(['.', ',']).unwrap_or(text.len()));
    let digit_count = clock.bytes().filter(u8::is_ascii_digit).count() as u32;
    let clock = parse_digits(clock, &CLOCK_PATTERNS)? * 10_u64.pow(6 - digit_count);
    if !fraction.is_empty() && (digit_count < 6 || fraction.len() > ".123456789".len()) {
        return None;
    }
    let text = format!("{clock:06}{}", fraction.replacen(',', ".", 1));
    let time = NaiveTime::parse_from_str(&text, "%H%M%S%.f").ok()?;
    TimeDelta::new(
        time.num_seconds_from_midnight().into(),
        time.nanosecond() % 1_000_000_000,
    )
}

/// Returns the digits as one number, if the text has one of the patterns.
fn parse_digits(text: &str, patterns: &[&str]) -> Option<u64> {
    let pattern = text.replace(|character: char| character.is_ascii_digit(), "0");
    if !patterns.contains(&pattern.as_str()) {
        return None;
    }
    text.replace(['+', '-', ':'], "").parse().ok()
}

/// Gives the milliseconds since 1970, rounded toward 1970, or `None` if the time is out of range.
fn epoch_ms(time: DateTime<Utc>) -> Option<i64> {
    Some((time - DateTime::UNIX_EPOCH).num_milliseconds()).filter(|ms| RANGE_MS.contains(ms))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: i64 = 1_772_452_800_000;

    #[test]
    fn an_iso_time_may_have_any_form_but_needs_an_offset() {
        for text in [
            "2026-03-02T12:00:00Z",
            "20260302T120000Z",
            "2026-03-02 13:00+01",
            "2026-03-02T12Z[UTC]",
        ] {
            assert_eq!(parse_iso_time(text), Some(NOON), "{text}");
        }
        assert_eq!(
            parse_iso_time("2026-03-02T06:29:60,5-0530"),
            Some(NOON - 500)
        );
        for text in [
            "2026-03-02T12:00:00",
            "2026-03-02",
            "2026-3-2T12:00:00Z",
            "2026-02-30T12:00:00Z",
        ] {
            assert_eq!(parse_iso_time(text), None, "{text}");
        }
    }

    #[test]
    fn an_http_date_may_name_utc() {
        assert_eq!(parse_http_date("Mon, 02 Mar 2026 12:00:00 GMT"), Some(NOON));
        assert_eq!(parse_http_date("Mon, 02 Mar 2026 12:00:00 UTC"), Some(NOON));
        assert_eq!(parse_http_date("Tue, 02 Mar 2026 12:00:00 GMT"), None);
    }

    #[test]
    fn a_time_out_of_range_has_no_text() {
        assert_eq!(format_time(NOON, "%Y%m%dT%H%M%SZ"), "20260302T120000Z");
        assert_eq!(format_time(RANGE_MS.end() + 1, "%Y"), "");
    }
}
