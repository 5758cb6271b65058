//! Time zones: their names, and their offsets from UTC at each instant.

use std::fmt;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};
use icesonde_core::{Problem, Result};

use super::calendar::{NANOS_PER_DAY, NANOS_PER_SECOND, to_datetime};
use crate::problems::{invalid, quoted, unsupported};

/// UTC, as Arrow's types name it.
pub const UTC: &str = "+00:00";
const MAX_OFFSET_MINUTES: u32 = 14 * 60;
/// The zone library lists no change of the clocks after this year.
const LAST_LISTED_YEAR: i32 = 2099;

/// The zone of the values of a `timestamp with time zone`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SqlTimeZone {
    /// A fixed offset, in minutes east of UTC.
    Offset(i32),
    /// A zone of the IANA database, whose offset may change over time.
    Named(Tz),
    /// In Trino the values would have different zones. Only their instants are kept.
    Mixed,
}

impl SqlTimeZone {
    /// The zone of the session, and of all that a table holds.
    pub const UTC: Self = Self::Offset(0);

    /// Reads a name such as `Europe/Paris`, or an offset such as `+02:00`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let lower = text.to_ascii_lowercase();
        let unprefixed = ["utc", "gmt", "ut"]
            .iter()
            .find_map(|prefix| lower.strip_prefix(prefix))
            .unwrap_or(&lower);
        let zone = match unprefixed {
            _ if text.is_empty() => None,
            "" | "z" | "etc/utc" | "etc/gmt" | "uct" | "zulu" | "universal" => Some(Self::UTC),
            offset if offset.starts_with(['+', '-']) => Self::parse_offset(offset),
            _ => find_named_zone(text).map(Self::Named),
        };
        zone.ok_or_else(|| {
            invalid(format!("there is no time zone {}", quoted(text)))
                .with_remedy("Write it as Europe/Paris or as +02:00.")
        })
    }

    fn parse_offset(text: &str) -> Option<Self> {
        let (sign, digits) = text.split_at_checked(1)?;
        let (hours, minutes) = match digits.split_once(':') {
            Some(parts) => parts,
            None if digits.len() == 4 => digits.split_at_checked(2)?,
            None => (digits, "00"),
        };
        let minutes = minutes
            .parse::<u8>()
            .ok()
            .filter(|number| *number < 60 && minutes.len() == 2)?;
        let total = i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes);
        Self::from_offset_minutes(if sign == "-" { -total } else { total })
    }

    /// Makes a zone with a fixed offset, or gives `None` if no place on earth is that far from UTC.
    pub(crate) fn from_offset_minutes(minutes: i32) -> Option<Self> {
        (minutes.unsigned_abs() <= MAX_OFFSET_MINUTES).then_some(Self::Offset(minutes))
    }

    /// Gives how many nanoseconds the zone's clocks are ahead of UTC at an instant. It fails for
    /// [`Self::Mixed`].
    pub(crate) fn offset_at(self, instant: i128) -> Result<i128> {
        let seconds = match self {
            Self::Offset(minutes) => minutes * 60,
            Self::Named(zone) => zone
                .offset_from_utc_datetime(&in_listed_year(to_datetime(instant)?))
                .fix()
                .local_minus_utc(),
            Self::Mixed => return Err(Self::mixed_zones_problem()),
        };
        Ok(i128::from(seconds) * NANOS_PER_SECOND)
    }

    /// Makes the error for a computation that needs each value's own zone.
    pub fn mixed_zones_problem() -> Problem {
        unsupported(
            "the values may be in different time zones, and only their instants are kept",
            "Write x AT TIME ZONE 'UTC' for one zone. For each value's own clock, put CAST(… AS \
             timestamp) around the call that gives it its zone.",
        )
    }

    /// Gives the instant at which the zone's clocks show `local`. Of two such instants it is the
    /// one with the `preferred` offset, or else the earlier. A time that the clocks skip moves
    /// forward.
    pub(crate) fn instant(self, local: i128, preferred: Option<i128>) -> Result<i128> {
        let before = self.offset_at(local - NANOS_PER_DAY)?;
        let after = self.offset_at(local + NANOS_PER_DAY)?;
        let mut offsets = preferred.into_iter().chain([before, after]);
        let offset = offsets.find(|offset| self.offset_at(local - offset) == Ok(*offset));
        Ok(local - offset.unwrap_or(before))
    }
}

/// Moves a time after [`LAST_LISTED_YEAR`] to a listed year with the same calendar, and so with the
/// same summer time.
fn in_listed_year(time: NaiveDateTime) -> NaiveDateTime {
    if time.year() <= LAST_LISTED_YEAR {
        return time;
    }
    let calendar = |year: i32| {
        NaiveDate::from_yo_opt(year, 1).map(|first| (first.weekday(), first.leap_year()))
    };
    let listed_year = (LAST_LISTED_YEAR - 28..=LAST_LISTED_YEAR)
        .find(|year| calendar(*year) == calendar(time.year()));
    listed_year
        .and_then(|year| time.with_year(year))
        .unwrap_or(time)
}

/// Writes an offset from UTC, as in `+05:30`.
pub(super) fn offset_text(nanos: i128) -> String {
    let minutes = nanos.abs() / NANOS_PER_SECOND / 60;
    let sign = if nanos < 0 { '-' } else { '+' };
    format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)
}

impl fmt::Display for SqlTimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offset(0) | Self::Mixed => f.write_str("UTC"),
            Self::Offset(minutes) => {
                f.write_str(&offset_text(i128::from(*minutes) * 60 * NANOS_PER_SECOND))
            }
            Self::Named(zone) => f.write_str(zone.name()),
        }
    }
}

/// Looks a name up in the IANA database, in any letter case.
fn find_named_zone(name: &str) -> Option<Tz> {
    name.parse().ok().or_else(|| {
        TZ_VARIANTS
            .into_iter()
            .find(|zone| zone.name().eq_ignore_ascii_case(name))
    })
}
