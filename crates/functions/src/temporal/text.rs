//! Dates, times and intervals as Trino reads and writes them, in its own form and in ISO 8601's.

use std::sync::LazyLock;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Weekday};
use fancy_regex::{Captures, Regex};
use icesonde_core::Result;

use super::calendar::{NANOS_PER_DAY, NANOS_PER_MILLI, NANOS_PER_SECOND, round, to_nanos};
use super::wall_clock::local_datetime;
use super::zone::{SqlTimeZone, offset_text};
use crate::problems::{invalid, quoted, unsupported};
use crate::types::SqlType;

/// A regular expression that must match a whole text, and that is compiled once.
struct TextPattern(LazyLock<Option<Regex>>);

macro_rules! text_pattern {
    ($($part:literal),+) => {
        TextPattern(LazyLock::new(|| Regex::new(concat!("^", $($part),+, r"\z")).ok()))
    };
}

impl TextPattern {
    fn captures<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        self.0.as_ref()?.captures(text).ok()?
    }
}

static DATE: TextPattern =
    text_pattern!(r"(?<year>[-+]?[0-9]{1,9})-(?<month>[0-9]{1,2})-(?<day>[0-9]{1,2})");
static TIME: TextPattern = text_pattern!(
    r"(?<hour>[0-9]{1,2}):(?<minute>[0-9]{1,2})",
    r"(?::(?<second>[0-9]{1,2})(?:\.(?<fraction>[0-9]+))?)?"
);
static TIMESTAMP: TextPattern = text_pattern!(
    r" *(?<year>[-+]?[0-9]{4,9})-(?<month>[0-9]{1,2})-(?<day>[0-9]{1,2})",
    r"(?: (?<hour>[0-9]{1,2}):(?<minute>[0-9]{1,2})",
    r"(?::(?<second>[0-9]{1,2})(?:\.(?<fraction>[0-9]+))?)?)?",
    r" *(?<zone>[^ ]+)? *"
);
static ISO: TextPattern = text_pattern!(
    r"(?<year>[-+]?[0-9]{1,9})",
    r"(?:-(?<month>[0-9]{1,2})(?:-(?<day>[0-9]{1,2}))?",
    r"|-W(?<week>[0-9]{1,2})(?:-(?<weekday>[0-9]))?|-(?<ordinal>[0-9]{3}))?",
    r"(?<clock>[Tt](?:(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{1,2})",
    r"(?::(?<second>[0-9]{1,2})(?:[.,](?<fraction>[0-9]{1,9}))?)?)?)?",
    r"(?<zone>[Zz]|[-+][0-9]{2}(?::?[0-9]{2})?)?)?"
);

fn captured_number(parts: &Captures, name: &str) -> Option<u32> {
    parts.name(name)?.as_str().parse().ok()
}

fn captured_date(parts: &Captures) -> Option<NaiveDate> {
    let year = parts.name("year")?.as_str().parse().ok()?;
    match (
        captured_number(parts, "week"),
        captured_number(parts, "ordinal"),
    ) {
        (Some(week), _) => {
            let weekday = u8::try_from(
                captured_number(parts, "weekday")
                    .unwrap_or(1)
                    .checked_sub(1)?,
            )
            .ok()?;
            NaiveDate::from_isoywd_opt(year, week, Weekday::try_from(weekday).ok()?)
        }
        (_, Some(ordinal)) => NaiveDate::from_yo_opt(year, ordinal),
        _ => NaiveDate::from_ymd_opt(
            year,
            captured_number(parts, "month").unwrap_or(1),
            captured_number(parts, "day").unwrap_or(1),
        ),
    }
}

/// Gives the nanoseconds since midnight. Further digits are cut off.
fn captured_time_of_day(parts: &Captures) -> Option<i128> {
    let [hour, minute, second] =
        ["hour", "minute", "second"].map(|name| captured_number(parts, name).unwrap_or(0));
    let seconds = NaiveTime::from_hms_opt(hour, minute, second)?.num_seconds_from_midnight();
    let digits = parts
        .name("fraction")
        .map_or("", |fraction| fraction.as_str());
    let fraction = format!("{digits:0<9.9}");
    Some(i128::from(seconds) * NANOS_PER_SECOND + fraction.parse::<i128>().ok()?)
}

/// A timestamp as its text has it.
pub(crate) struct ParsedTimestamp {
    /// What the clock showed, in nanoseconds since 1970.
    pub local: i128,
    /// The zone that the text names, if it names one.
    pub zone: Option<SqlTimeZone>,
}

impl ParsedTimestamp {
    fn from_captures(parts: &Captures) -> Option<Self> {
        let zone = match parts.name("zone") {
            Some(name) => Some(SqlTimeZone::parse(name.as_str()).ok()?),
            None => None,
        };
        Some(Self {
            local: to_nanos(captured_date(parts)?.and_time(NaiveTime::MIN))
                + captured_time_of_day(parts)?,
            zone,
        })
    }

    /// Gives the timestamp as a value of `data_type`. A type with a zone must have the text's zone
    /// or [`SqlTimeZone::Mixed`], and otherwise it fails.
    pub(crate) fn instant(&self, data_type: &SqlType) -> Result<i128> {
        let zone = self.zone.unwrap_or(SqlTimeZone::UTC);
        if let SqlType::TimestampTz(_, type_zone) = data_type
            && ![zone, SqlTimeZone::Mixed].contains(type_zone)
        {
            return Err(SqlTimeZone::mixed_zones_problem());
        }
        zone.instant_as_value(zone.instant(self.local, None)?, data_type)
    }
}

/// Gives the zone that a timestamp's text names, or `None` if it names none or is malformed.
pub(crate) fn zone_named_in(text: &str) -> Option<SqlTimeZone> {
    ParsedTimestamp::from_captures(&TIMESTAMP.captures(text)?)?.zone
}

/// Gives the zone that a timestamp's text is in, which is UTC unless it names another.
pub(crate) fn zone_or_utc(text: &str) -> SqlTimeZone {
    zone_named_in(text).unwrap_or(SqlTimeZone::UTC)
}

/// Casts text to a date, a time or a timestamp. It is `None` for text of another form.
pub(crate) fn parse(text: &str, to: &SqlType) -> Result<Option<i128>> {
    let parse_timestamp = || ParsedTimestamp::from_captures(&TIMESTAMP.captures(text)?);
    Ok(match to {
        SqlType::Date => DATE
            .captures(text.trim_matches(' '))
            .and_then(|parts| captured_date(&parts))
            .map(epoch_days),
        SqlType::Time(digits) => {
            let clock = TIME
                .captures(text.trim_matches(' '))
                .and_then(|parts| captured_time_of_day(&parts));
            clock.map(|clock| round(clock, *digits) % NANOS_PER_DAY)
        }
        SqlType::TimestampTz(digits, _) => match parse_timestamp() {
            Some(time) => Some(round(time.instant(to)?, *digits)),
            None => None,
        },
        _ => parse_timestamp().map(|time| round(time.local, to.scale())),
    })
}

fn epoch_days(date: NaiveDate) -> i128 {
    date.to_epoch_days().into()
}

/// Reads ISO 8601's date and time, in which all but the year may be left out.
pub(crate) fn parse_iso_timestamp(text: &str) -> Result<ParsedTimestamp> {
    ISO.captures(text)
        .and_then(|parts| ParsedTimestamp::from_captures(&parts))
        .ok_or_else(|| {
            let detail = format!("{} is not a time in ISO 8601", quoted(text));
            let has_fraction_of_minute =
                text.matches(':').count() < 2 && text.contains('T') && text.contains(['.', ',']);
            if has_fraction_of_minute {
                unsupported(detail, "Write its seconds.")
            } else {
                invalid(detail)
            }
        })
}

/// Reads a date in ISO 8601, as days since 1970.
pub(crate) fn parse_iso_date(text: &str) -> Result<i128> {
    let parts = ISO
        .captures(text)
        .filter(|parts| parts.name("clock").is_none());
    let date = parts.and_then(|parts| captured_date(&parts));
    date.map(epoch_days)
        .ok_or_else(|| invalid(format!("{} is not a date in ISO 8601", quoted(text))))
}

fn clock_text(time: NaiveDateTime, digits: u8) -> String {
    let fraction = format!(".{:09}", time.nanosecond());
    let fraction = if digits == 0 {
        ""
    } else {
        &fraction[..=usize::from(digits)]
    };
    format!(
        "{:02}:{:02}:{:02}{fraction}",
        time.hour(),
        time.minute(),
        time.second()
    )
}

/// Writes a date, a time, a timestamp or an interval, as Trino casts it to text.
pub(crate) fn text(value: i128, data_type: &SqlType) -> Result<String> {
    let sign = if value < 0 { "-" } else { "" };
    let time = || local_datetime(value, data_type);
    Ok(match data_type {
        SqlType::IntervalYearToMonth => format!("{sign}{}-{}", value.abs() / 12, value.abs() % 12),
        SqlType::IntervalDayToSecond => {
            let length = value.abs() * NANOS_PER_MILLI;
            format!(
                "{sign}{} {}",
                length / NANOS_PER_DAY,
                text(length % NANOS_PER_DAY, &SqlType::Time(3))?
            )
        }
        // Unlike a timestamp's, a date's year has no plus sign.
        SqlType::Date => time()?
            .date()
            .to_string()
            .trim_start_matches('+')
            .to_owned(),
        SqlType::Time(digits) => clock_text(time()?, *digits),
        SqlType::TimestampTz(digits, zone) => {
            format!("{} {} {zone}", time()?.date(), clock_text(time()?, *digits))
        }
        _ => format!(
            "{} {}",
            time()?.date(),
            clock_text(time()?, data_type.scale())
        ),
    })
}

/// Writes a date or a timestamp in ISO 8601.
pub(crate) fn to_iso_text(value: i128, data_type: &SqlType) -> Result<String> {
    let time = local_datetime(value, data_type)?;
    let offset = match data_type {
        SqlType::Date if time.year() > 9999 => return text(value, data_type),
        SqlType::Date => return Ok(time.date().to_string()),
        SqlType::TimestampTz(_, zone) if zone.offset_at(value)? == 0 => "Z".to_owned(),
        SqlType::TimestampTz(_, zone) => offset_text(zone.offset_at(value)?),
        _ => String::new(),
    };
    Ok(format!(
        "{}T{}{offset}",
        time.date(),
        clock_text(time, data_type.scale())
    ))
}
