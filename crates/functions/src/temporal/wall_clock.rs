//! Converts between a typed value and what the clocks of its zone show.

use chrono::NaiveDateTime;
use icesonde_core::Result;

use super::calendar::{NANOS_PER_DAY, round, to_datetime};
use super::zone::SqlTimeZone;
use crate::types::SqlType;

/// Gives what a calendar and a clock in the value's own zone show, in nanoseconds since 1970.
pub(crate) fn local_nanos(value: i128, data_type: &SqlType) -> Result<i128> {
    match data_type {
        SqlType::Date => Ok(value * NANOS_PER_DAY),
        SqlType::TimestampTz(_, zone) => Ok(value + zone.offset_at(value)?),
        _ => Ok(value),
    }
}

/// Gives the date and the time of day of a value, in its own zone.
pub(crate) fn local_datetime(value: i128, data_type: &SqlType) -> Result<NaiveDateTime> {
    to_datetime(local_nanos(value, data_type)?)
}

/// Casts between dates, times and timestamps. What has no zone is in UTC.
pub(crate) fn convert(value: i128, from: &SqlType, to: &SqlType) -> Result<i128> {
    Ok(match (from, to) {
        (SqlType::TimestampTz(..), SqlType::TimestampTz(digits, _)) => round(value, *digits),
        (_, SqlType::Date) => local_nanos(value, from)?.div_euclid(NANOS_PER_DAY),
        (_, SqlType::Time(digits)) => {
            round(local_nanos(value, from)?, *digits).rem_euclid(NANOS_PER_DAY)
        }
        _ => round(local_nanos(value, from)?, to.scale()),
    })
}

impl SqlTimeZone {
    /// Gives an instant as a value of the type. A timestamp without a zone holds what this zone's
    /// clocks show.
    pub(crate) fn instant_as_value(self, instant: i128, data_type: &SqlType) -> Result<i128> {
        Ok(if let SqlType::Timestamp(_) = data_type {
            instant + self.offset_at(instant)?
        } else {
            instant
        })
    }
}
