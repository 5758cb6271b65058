//! Parses dates and timestamps in text.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime};
use icesonde_spec::datum::Datum;
use icesonde_spec::instant::parse_instant;
use icesonde_spec::schema::PrimitiveType;

use super::typed_column::{ColumnReading, Convention, TypedColumn};

/// The formats of dates that are tried besides ISO 8601.
const DATE_FORMATS: [&str; 9] = [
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
const SHORT_YEAR_FORMATS: [&str; 9] = [
    "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y", "%y.%m.%d", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d",
    "%d-%b-%y",
];
const TIME_OF_DAY_FORMATS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// The most that any text of a column says about its moment.
#[derive(Clone, Copy, PartialEq)]
enum TimeDetail {
    Date,
    TimeOfDay,
    UtcOffset,
}

/// Returns a reading for each convention that `is_tried` accepts and that fits every text. In ISO
/// 8601, either all the texts have an offset from UTC or none has.
pub(crate) fn time_readings(
    texts: &[&str],
    is_tried: impl Fn(Convention) -> bool,
) -> Vec<ColumnReading> {
    let detail = if texts.iter().any(|text| has_offset(text)) {
        TimeDetail::UtcOffset
    } else if texts.iter().any(|text| text.contains(':')) {
        TimeDetail::TimeOfDay
    } else {
        TimeDetail::Date
    };

    let read = |convention| {
        let times: Option<Vec<_>> = match convention {
            Convention::LocalDate(format) => {
                texts.iter().map(|text| parse_local(text, format)).collect()
            }
            _ if detail == TimeDetail::UtcOffset && !texts.iter().all(|text| has_offset(text)) => {
                None
            }
            _ => texts.iter().map(|text| parse_instant(text)).collect(),
        };
        let column = typed_times(&times?, detail)?;
        Some(ColumnReading { convention, column })
    };
    let local_formats = DATE_FORMATS.into_iter().chain(SHORT_YEAR_FORMATS);
    std::iter::once(Convention::Iso)
        .chain(local_formats.map(Convention::LocalDate))
        .filter(|convention| is_tried(*convention))
        .filter_map(read)
        .collect()
}

fn has_offset(text: &str) -> bool {
    text.split_once(':')
        .is_some_and(|(_, after_hour)| after_hour.contains(['+', '-', 'Z', 'z', 'U']))
}

/// Returns whether a convention writes years with two digits.
pub(super) fn has_short_year(convention: Convention) -> bool {
    matches!(convention, Convention::LocalDate(format) if format.contains("%y"))
}

/// A year has both its digits. Only the usual spreadsheet forms may drop another zero, as `1.2.10`
/// is a version.
fn is_short_year_date(date: &str, format: &str) -> bool {
    let may_drop_zeros = matches!(format, "%d/%m/%y" | "%m/%d/%y" | "%d-%b-%y");
    let year = date.rsplit(['/', '-', '.']).next().unwrap_or_default();
    year.len() == 2 && (may_drop_zeros || date.len() == "26.03.13".len())
}

/// Parses a date in `format`, which a time of day may follow.
fn parse_local(text: &str, format: &str) -> Option<NaiveDateTime> {
    let (date, rest) = NaiveDate::parse_and_remainder(text, format).ok()?;
    if !(1000..=9999).contains(&date.year()) {
        return None;
    }
    if format.contains("%y") {
        // Without this check, the last digits of a full year would be read as a time of day.
        let is_date_ended = rest.is_empty() || rest.starts_with(' ');
        let date_text = &text[..text.len() - rest.len()];
        if !is_date_ended || !is_short_year_date(date_text, format) {
            return None;
        }
    }

    let time_text = rest.trim();
    if time_text.is_empty() {
        return Some(date.into());
    }
    let time = TIME_OF_DAY_FORMATS
        .iter()
        .find_map(|format| NaiveTime::parse_from_str(time_text, format).ok())?;
    Some(date.and_time(time))
}

/// Gives times the coarsest type that holds them. Returns `None` if they need nanoseconds, and one
/// is out of the range of those.
fn typed_times(times: &[NaiveDateTime], detail: TimeDetail) -> Option<TypedColumn> {
    let has_nanos = times
        .iter()
        .any(|time| !time.and_utc().timestamp_subsec_nanos().is_multiple_of(1000));
    let primitive = match detail {
        TimeDetail::Date => PrimitiveType::Date,
        TimeDetail::TimeOfDay if has_nanos => PrimitiveType::TimestampNs,
        TimeDetail::TimeOfDay => PrimitiveType::Timestamp,
        TimeDetail::UtcOffset if has_nanos => PrimitiveType::TimestamptzNs,
        TimeDetail::UtcOffset => PrimitiveType::Timestamptz,
    };

    let units_since_1970 = |time: &NaiveDateTime| match detail {
        TimeDetail::Date => Some(time.date().to_epoch_days().into()),
        _ if has_nanos => time.and_utc().timestamp_nanos_opt(),
        _ => Some(time.and_utc().timestamp_micros()),
    };
    let values = times
        .iter()
        .map(|time| units_since_1970(time).map(Datum::Long))
        .collect::<Option<_>>()?;
    Some(TypedColumn { primitive, values })
}
