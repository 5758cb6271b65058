//! Reads the text of an `INTERVAL` literal.

use super::calendar::NANOS_PER_MILLI;
use super::units::{DateUnit, UnitLength};
use crate::decimal;
use crate::types::SqlType;

/// The months or the milliseconds of an interval's literal, with its type.
pub(crate) fn interval(
    text: &str,
    first: Option<&str>,
    last: Option<&str>,
) -> Option<(i128, SqlType)> {
    const FIELDS: [DateUnit; 6] = [
        DateUnit::Year,
        DateUnit::Month,
        DateUnit::Day,
        DateUnit::Hour,
        DateUnit::Minute,
        DateUnit::Second,
    ];
    let unit = |name: &str| DateUnit::named(name.trim_end_matches(['s', 'S']));
    let Some(first) = first else {
        let words: Vec<_> = text.split_whitespace().collect();
        let (pairs, []) = words.as_chunks::<2>() else {
            return None;
        };
        return sum_of(
            pairs
                .iter()
                .map(|[count, name]| Some((*count, unit(name)?)))
                .collect::<Option<_>>()?,
        );
    };
    let first = unit(first)?;
    let units = match last {
        Some(last) => Vec::from_iter(
            FIELDS
                .into_iter()
                .filter(|field| unit(last).is_some_and(|last| (last..=first).contains(field))),
        ),
        None => vec![first],
    };
    let unsigned = text.trim().strip_prefix(['+', '-']).unwrap_or(text.trim());
    let counts: Vec<_> = unsigned.split(['-', ' ', ':']).collect();
    if counts.len() > units.len() {
        return None;
    }
    let (total, data_type) = sum_of(counts.into_iter().zip(units).collect())?;
    Some((
        if text.trim().starts_with('-') {
            -total
        } else {
            total
        },
        data_type,
    ))
}

/// Only seconds may have a fraction, and months do not mix with days.
fn sum_of(parts: Vec<(&str, DateUnit)>) -> Option<(i128, SqlType)> {
    let measure = |(count, unit): (&str, DateUnit)| match unit.length() {
        _ if unit == DateUnit::Second
            && count
                .split_once('.')
                .is_some_and(|(_, fraction)| fraction.len() <= 3) =>
        {
            Some((
                i128::from(i64::try_from(decimal::parse(count, 3)?.to_i128()?).ok()?),
                SqlType::IntervalDayToSecond,
            ))
        }
        UnitLength::Nanos(length) => Some((
            i128::from(count.parse::<i64>().ok()?) * length / NANOS_PER_MILLI,
            SqlType::IntervalDayToSecond,
        )),
        UnitLength::Months(length) => Some((
            i128::from(count.parse::<i32>().ok()?) * length,
            SqlType::IntervalYearToMonth,
        )),
    };
    let mut measures = parts.into_iter().map(measure);
    let first = measures.next()??;
    measures.try_fold(first, |(total, data_type), next| {
        next.filter(|(_, own)| *own == data_type)
            .map(|(count, _)| (total + count, data_type))
    })
}
