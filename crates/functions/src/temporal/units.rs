//! Adding, counting and truncating by a unit, as `date_add`, `date_diff` and `date_trunc` do.

use chrono::{Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime};
use icesonde_core::Result;

use super::calendar::{
    NANOS_PER_DAY, NANOS_PER_MILLI, NANOS_PER_SECOND, outside_calendar, round, to_datetime,
    to_nanos,
};
use super::wall_clock::local_nanos;
use crate::problems::{invalid, quoted};
use crate::types::SqlType;

/// A unit of time. The variants are ordered from the shortest to the longest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DateUnit {
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

/// The length of a unit, which for months and longer units is no fixed number of nanoseconds.
pub(super) enum UnitLength {
    Nanos(i128),
    Months(i128),
}

const NAMES: [(&str, DateUnit); 9] = [
    ("millisecond", DateUnit::Millisecond),
    ("second", DateUnit::Second),
    ("minute", DateUnit::Minute),
    ("hour", DateUnit::Hour),
    ("day", DateUnit::Day),
    ("week", DateUnit::Week),
    ("month", DateUnit::Month),
    ("quarter", DateUnit::Quarter),
    ("year", DateUnit::Year),
];

impl DateUnit {
    /// Finds the unit of this name, in the singular and in any letter case.
    pub(super) fn from_name(name: &str) -> Option<Self> {
        NAMES
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, unit)| *unit)
    }

    /// Finds the unit of this name. It fails if the type has no such unit, as a date has no hours.
    pub(crate) fn parse_for_type(name: &str, data_type: &SqlType) -> Result<Self> {
        let fits = |unit: &Self| match data_type {
            SqlType::Date => *unit >= Self::Day,
            SqlType::Time(_) => *unit < Self::Day,
            _ => true,
        };
        Self::from_name(name).filter(fits).ok_or_else(|| {
            let known: Vec<_> = NAMES
                .iter()
                .filter(|(_, unit)| fits(unit))
                .map(|(name, _)| *name)
                .collect();
            invalid(format!(
                "{} is not a unit of {}",
                quoted(name),
                data_type.with_article()
            ))
            .with_remedy(format!("Use one of {}.", known.join(", ")))
        })
    }

    /// Gives the unit's length, taking a day to be 24 hours.
    pub(super) fn length(self) -> UnitLength {
        match self {
            Self::Millisecond => UnitLength::Nanos(NANOS_PER_MILLI),
            Self::Second => UnitLength::Nanos(NANOS_PER_SECOND),
            Self::Minute => UnitLength::Nanos(60 * NANOS_PER_SECOND),
            Self::Hour => UnitLength::Nanos(3600 * NANOS_PER_SECOND),
            Self::Day => UnitLength::Nanos(NANOS_PER_DAY),
            Self::Week => UnitLength::Nanos(7 * NANOS_PER_DAY),
            Self::Month => UnitLength::Months(1),
            Self::Quarter => UnitLength::Months(3),
            Self::Year => UnitLength::Months(12),
        }
    }
}

/// Gives the value of a type at which its zone's clocks show `local`.
fn from_local(local: i128, data_type: &SqlType, preferred_offset: i128) -> Result<i128> {
    match data_type {
        SqlType::Date => Ok(local.div_euclid(NANOS_PER_DAY)),
        SqlType::TimestampTz(_, zone) => zone.instant(local, Some(preferred_offset)),
        _ => Ok(local),
    }
}

/// Adds `count` units to a value. Days and longer units keep the time of day when the clocks
/// change. A day that the new month lacks becomes its last day.
pub(crate) fn add(unit: DateUnit, count: i128, value: i128, data_type: &SqlType) -> Result<i128> {
    let shifted = match unit.length() {
        UnitLength::Nanos(length) if unit < DateUnit::Day => {
            let sum = round(value + count * length, data_type.scale());
            return Ok(if let SqlType::Time(_) = data_type {
                sum.rem_euclid(NANOS_PER_DAY)
            } else {
                sum
            });
        }
        UnitLength::Nanos(length) => local_nanos(value, data_type)? + count * length,
        UnitLength::Months(length) => {
            let time = to_datetime(local_nanos(value, data_type)?)?;
            to_nanos(add_months(time, count * length)?)
        }
    };
    let offset = local_nanos(value, data_type)? - value;
    from_local(shifted, data_type, offset)
}

fn add_months(time: NaiveDateTime, count: i128) -> Result<NaiveDateTime> {
    let magnitude = u32::try_from(count.unsigned_abs()).map_err(|_| outside_calendar())?;
    let months = Months::new(magnitude);
    let shifted = if count < 0 {
        time.checked_sub_months(months)
    } else {
        time.checked_add_months(months)
    };
    shifted.ok_or_else(outside_calendar)
}

/// Counts the whole units from `start` to `end`, by the clocks of `start`'s zone. Trino compares
/// whole milliseconds.
pub(crate) fn between(unit: DateUnit, start: i128, end: i128, data_type: &SqlType) -> Result<i128> {
    let clock = |value: i128| {
        let nanos = if unit < DateUnit::Day {
            value
        } else {
            local_nanos(value, data_type)?
        };
        Result::Ok(nanos - nanos.rem_euclid(NANOS_PER_MILLI))
    };
    let start = clock(start)?;
    let end = clock(end)?;
    let length = match unit.length() {
        UnitLength::Nanos(length) => return Ok((end - start) / length),
        UnitLength::Months(length) => length,
    };
    let earlier = to_datetime(start.min(end))?;
    let later = to_datetime(start.max(end))?;
    let count = whole_months(earlier, later)? / length;
    Ok(if start <= end { count } else { -count })
}

fn whole_months(earlier: NaiveDateTime, later: NaiveDateTime) -> Result<i128> {
    let number = |time: NaiveDateTime| i128::from(time.year()) * 12 + i128::from(time.month());
    let months = number(later) - number(earlier);
    Ok(months - i128::from(add_months(earlier, months)? > later))
}

/// Gives the start of the unit in which a value lies. A week starts on Monday.
pub(crate) fn truncate(unit: DateUnit, value: i128, data_type: &SqlType) -> Result<i128> {
    /// 1970 began on a Thursday.
    const FIRST_MONDAY: i128 = 4 * NANOS_PER_DAY;
    let local = local_nanos(value, data_type)?;
    let start = match unit.length() {
        UnitLength::Nanos(length) => local - (local - FIRST_MONDAY).rem_euclid(length),
        UnitLength::Months(length) => {
            let time = to_datetime(local)?;
            let first_month = time.month() - time.month0() % length as u32;
            let first_day = NaiveDate::from_ymd_opt(time.year(), first_month, 1)
                .ok_or_else(outside_calendar)?;
            to_nanos(first_day.and_time(NaiveTime::MIN))
        }
    };
    from_local(start, data_type, local - value)
}
