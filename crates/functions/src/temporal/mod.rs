//! Dates, times and intervals. A date counts days from 1970, and a timestamp nanoseconds.

mod calendar;
mod interval_literal;
mod patterns;
pub(crate) mod stored_interval;
mod text;
mod units;
mod wall_clock;
mod zone;

pub(crate) use self::calendar::{
    MICROSECOND_DIGITS, NANOS_PER_DAY, NANOS_PER_MILLI, NANOS_PER_SECOND, NANOSECOND_DIGITS, round,
};
pub(crate) use self::interval_literal::{ParsedInterval, parse_interval};
pub(crate) use self::patterns::DatePattern;
pub(crate) use self::text::{
    parse, parse_iso_date, parse_iso_timestamp, text, to_iso_text, zone_named_in, zone_or_utc,
};
pub(crate) use self::units::{DateUnit, add, between, truncate};
pub(crate) use self::wall_clock::{convert, local_datetime, local_nanos};
pub use self::zone::{SqlTimeZone, UTC};
