//! Dates and timestamps in text.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime};
use icesonde_spec::datum::Datum;
use icesonde_spec::instant::parse_instant;
use icesonde_spec::schema::PrimitiveType;

use crate::inference::readings::{Convention, TypedColumn};

/// Besides ISO 8601.
const DATES: [&str; 9] = [
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%b-%Y",
    "%d %B %Y",
    "%B %d, %Y",
];
/// The orders that put the year first are here so that `13/03/26` is seen to have two readings.
const SHORT_YEAR_DATES: [&str; 9] = [
    "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y", "%y.%m.%d", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d",
    "%d-%b-%y",
];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// One for each of the `tried` formats that fits every text.
pub(crate) fn readings(
    texts: &[&str],
    tried: impl Fn(Convention) -> bool,
) -> Vec<(Convention, TypedColumn)> {
    let has_offset = |text: &&str| {
        text.split_once(':')
            .is_some_and(|(_, rest)| rest.contains(['+', '-', 'Z', 'z', 'U']))
    };
    let is_zoned = texts.iter().any(has_offset);
    let has_clock = texts.iter().any(|text| text.contains(':'));
    let read = |convention| {
        let times: Option<Vec<_>> = match convention {
            Convention::Local(format) => texts.iter().map(|text| local(text, format)).collect(),
            _ if is_zoned && !texts.iter().all(has_offset) => None,
            _ => texts.iter().map(|text| parse_instant(text)).collect(),
        };
        Some((convention, reading(&times?, has_clock, is_zoned)?))
    };
    [Convention::Iso]
        .into_iter()
        .chain(
            DATES
                .into_iter()
                .chain(SHORT_YEAR_DATES)
                .map(Convention::Local),
        )
        .filter(|one| tried(*one))
        .filter_map(read)
        .collect()
}

pub(crate) fn has_short_year(convention: Convention) -> bool {
    matches!(convention, Convention::Local(format) if format.contains("%y"))
}

/// A year has both its digits. Only the usual spreadsheet forms may drop another zero, as `1.2.10` is a version.
fn is_short_year_date(date: &str, format: &str) -> bool {
    let may_drop_zeros = matches!(format, "%d/%m/%y" | "%m/%d/%y" | "%d-%b-%y");
    let year = date.rsplit(['/', '-', '.']).next().unwrap_or_default();
    year.len() == 2 && (may_drop_zeros || date.len() == "26.03.13".len())
}

fn local(text: &str, format: &str) -> Option<NaiveDateTime> {
    let (date, rest) = NaiveDate::parse_and_remainder(text, format)
        .ok()
        .filter(|(date, _)| (1000..=9999).contains(&date.year()))?;
    let has_own_clock = rest.is_empty() || rest.starts_with(' ');
    if format.contains("%y")
        && !(has_own_clock && is_short_year_date(&text[..text.len() - rest.len()], format))
    {
        return None;
    }
    match rest.trim() {
        "" => Some(date.into()),
        clock => CLOCKS
            .iter()
            .find_map(|format| NaiveTime::parse_from_str(clock, format).ok())
            .map(|time| date.and_time(time)),
    }
}

fn reading(times: &[NaiveDateTime], has_clock: bool, is_zoned: bool) -> Option<TypedColumn> {
    let has_nanos = times
        .iter()
        .any(|time| !time.and_utc().timestamp_subsec_nanos().is_multiple_of(1000));
    let (primitive, count): (_, fn(&NaiveDateTime) -> Option<i64>) = match (has_clock, has_nanos) {
        (false, _) => (PrimitiveType::Date, |time| {
            Some(time.date().to_epoch_days().into())
        }),
        (_, true) => (
            if is_zoned {
                PrimitiveType::TimestamptzNs
            } else {
                PrimitiveType::TimestampNs
            },
            |time| time.and_utc().timestamp_nanos_opt(),
        ),
        _ => (
            if is_zoned {
                PrimitiveType::Timestamptz
            } else {
                PrimitiveType::Timestamp
            },
            |time| Some(time.and_utc().timestamp_micros()),
        ),
    };
    Some((
        primitive,
        times
            .iter()
            .map(|time| count(time).map(Datum::Long))
            .collect::<Option<_>>()?,
    ))
}
