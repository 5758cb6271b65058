//! Reads the text of an `INTERVAL` literal.

use super::calendar::NANOS_PER_MILLI;
use super::units::{DateUnit, UnitLength};
use crate::decimal;
use crate::types::SqlType;

/// The value of an interval's literal.
pub(crate) struct ParsedInterval {
    /// The months or the milliseconds, as the type has it.
    pub count: i128,
    /// One of Trino's two interval types.
    pub data_type: SqlType,
}

/// One field of a literal, such as the `12` and the hours of `'1 12:30' DAY TO MINUTE`.
struct IntervalField<'a> {
    count: &'a str,
    unit: DateUnit,
}

/// The units that a qualifier such as `DAY TO SECOND` can span, from the longest.
const QUALIFIER_UNITS: [DateUnit; 6] = [
    DateUnit::Year,
    DateUnit::Month,
    DateUnit::Day,
    DateUnit::Hour,
    DateUnit::Minute,
    DateUnit::Second,
];

/// Reads the text of `INTERVAL text first TO last`, or gives `None` if it is malformed. With no
/// `first`, the text names its own units.
pub(crate) fn parse_interval(
    text: &str,
    first: Option<&str>,
    last: Option<&str>,
) -> Option<ParsedInterval> {
    let Some(first) = first else {
        return parse_with_named_units(text);
    };
    let first = parse_unit(first)?;
    let units = match last {
        Some(last) => {
            let span = parse_unit(last)?..=first;
            Vec::from_iter(
                QUALIFIER_UNITS
                    .into_iter()
                    .filter(|unit| span.contains(unit)),
            )
        }
        None => vec![first],
    };

    let text = text.trim();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let counts: Vec<_> = unsigned.split(['-', ' ', ':']).collect();
    if counts.len() > units.len() {
        return None;
    }

    let fields = counts
        .into_iter()
        .zip(units)
        .map(|(count, unit)| IntervalField { count, unit });
    let mut total = sum_fields(fields.collect())?;
    if text.starts_with('-') {
        total.count = -total.count;
    }
    Some(total)
}

/// Reads a text such as `2 hours 30 minutes`.
fn parse_with_named_units(text: &str) -> Option<ParsedInterval> {
    let words: Vec<_> = text.split_whitespace().collect();
    let (pairs, []) = words.as_chunks::<2>() else {
        return None;
    };
    let fields = pairs.iter().map(|[count, name]| {
        Some(IntervalField {
            count,
            unit: parse_unit(name)?,
        })
    });
    sum_fields(fields.collect::<Option<_>>()?)
}

/// Reads a unit's name, in the singular or the plural.
fn parse_unit(name: &str) -> Option<DateUnit> {
    DateUnit::from_name(name.trim_end_matches(['s', 'S']))
}

/// Gives `None` if there are no fields, or if they mix months with days.
fn sum_fields(fields: Vec<IntervalField>) -> Option<ParsedInterval> {
    let mut fields = fields.into_iter();
    let mut total = parse_field(fields.next()?)?;
    for field in fields {
        let next = parse_field(field)?;
        if next.data_type != total.data_type {
            return None;
        }
        total.count += next.count;
    }
    Some(total)
}

/// Only seconds may have a fraction, of at most three digits.
fn parse_field(IntervalField { count, unit }: IntervalField) -> Option<ParsedInterval> {
    let has_millis = count
        .split_once('.')
        .is_some_and(|(_, fraction)| fraction.len() <= 3);
    Some(match unit.length() {
        _ if unit == DateUnit::Second && has_millis => ParsedInterval {
            count: i128::from(i64::try_from(decimal::parse(count, 3)?.to_i128()?).ok()?),
            data_type: SqlType::IntervalDayToSecond,
        },
        UnitLength::Nanos(length) => ParsedInterval {
            count: i128::from(count.parse::<i64>().ok()?) * length / NANOS_PER_MILLI,
            data_type: SqlType::IntervalDayToSecond,
        },
        UnitLength::Months(length) => ParsedInterval {
            count: i128::from(count.parse::<i32>().ok()?) * length,
            data_type: SqlType::IntervalYearToMonth,
        },
    })
}
