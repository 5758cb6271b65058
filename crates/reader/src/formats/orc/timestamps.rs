//! ORC's timestamps, from their two streams: seconds since 2015, and nanoseconds.
//!
//! `orc_rust` overflows on the negative nanoseconds that PyArrow and cuDF write before 1970, and knows no summer time
//! after 2099. So it is asked only for the seconds, as if they were a column of longs.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array};
use arrow::datatypes::Int64Type;
use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, Offset, TimeZone};
use chrono_tz::Tz;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::calendar::{CYCLE_DAYS, DAY_SECONDS};
use orc_rust::compression::Decompressor;

use super::rle::UnsignedRle;
use crate::promotion::NANOS_AS_DECIMAL;
use crate::undecodable;

/// The start of 2015 in UTC.
const ORC_EPOCH: i64 = 1_420_070_400;
/// The start of 2100, where chrono-tz's tables end.
const END_OF_RULES: i64 = 4_102_444_800;
/// The last years that have rules, and no longer any of Morocco's, which follow Ramadan.
const LAST_YEARS: std::ops::Range<i32> = 2088..2100;

/// The zone that a stripe's writer ran in.
#[derive(Debug, Clone, Copy)]
pub(crate) enum WriterZone {
    Fixed(i32),
    Named(Tz),
}

impl WriterZone {
    pub(crate) const UTC: Self = Self::Fixed(0);

    /// Java names a zone with no rules as `GMT+08:00`.
    pub(crate) fn parse(name: &str) -> Result<Self> {
        if matches!(name, "" | "UTC" | "GMT") {
            return Ok(Self::UTC);
        }
        let fixed = || {
            name.trim_start_matches("GMT")
                .trim_start_matches("UTC")
                .parse::<FixedOffset>()
                .ok()
        };
        let zone = name
            .parse()
            .ok()
            .map(Self::Named)
            .or_else(|| Some(Self::Fixed(fixed()?.local_minus_utc())));
        zone.ok_or_else(|| {
            Problem::new(
                Cause::Unsupported,
                format!("it was written in the unknown time zone \"{name}\""),
            )
            .remedy("Select the columns that are not timestamps.")
        })
    }

    /// In seconds east of UTC, at `instant` seconds after 1970.
    fn offset(self, instant: i64) -> i64 {
        match self {
            Self::Fixed(offset) => offset.into(),
            Self::Named(zone) => {
                let time = within_rules(instant).unwrap_or(NaiveDateTime::MIN);
                zone.offset_from_utc_datetime(&time)
                    .fix()
                    .local_minus_utc()
                    .into()
            }
        }
    }
}

/// A time with the same offset. A zone's last rules name days of the week from March on, and hold for ever. So a later
/// year is like any of the last ones whose March starts on the same day. `None` before the first year that chrono has.
fn within_rules(instant: i64) -> Option<NaiveDateTime> {
    let at = |seconds| DateTime::from_timestamp(seconds, 0).map(|time| time.naive_utc());
    if instant < END_OF_RULES {
        return at(instant);
    }
    let time = at(END_OF_RULES + (instant - END_OF_RULES) % (CYCLE_DAYS * DAY_SECONDS))?;
    let march_of = |year| NaiveDate::from_ymd_opt(year, 3, 1);
    let march = march_of(time.year())?;
    let alike = LAST_YEARS
        .filter_map(march_of)
        .find(|other| other.weekday() == march.weekday())?;
    time.checked_sub_signed(march - alike)
}

/// One column of one stripe.
pub(crate) struct OrcTimestamps {
    nanos: UnsignedRle<Decompressor>,
    zone: WriterZone,
    /// The start of 2015 in that zone, in seconds after 1970.
    epoch: i64,
}

impl OrcTimestamps {
    pub(crate) fn new(nanos: UnsignedRle<Decompressor>, zone: WriterZone) -> Self {
        let epoch = ORC_EPOCH - zone.offset(ORC_EPOCH - zone.offset(ORC_EPOCH));
        Self { nanos, zone, epoch }
    }

    /// What the writer's clock showed, as [`NANOS_AS_DECIMAL`]. `seconds` is the column's next batch.
    pub(crate) fn complete(&mut self, seconds: &ArrayRef) -> Result<ArrayRef> {
        let broken = |reason: &str| undecodable("an ORC timestamp", reason);
        let seconds = seconds
            .as_primitive_opt::<Int64Type>()
            .ok_or_else(|| broken("it has no seconds"))?;
        let mut join = |seconds: i64| {
            let encoded = self
                .nanos
                .next()
                .map_err(|error| broken(&error.to_string()))?;
            let nanos = nanos(encoded).ok_or_else(|| broken("its fraction is a second or more"))?;
            let instant = seconds
                .checked_add(self.epoch)
                .ok_or_else(|| broken("its year is out of range"))?;
            // Before 1970, writers round the seconds towards zero once the fraction reaches a millisecond.
            let instant = instant.saturating_sub((instant < 0 && nanos > 999_999).into());
            let offset = self.zone.offset(instant.saturating_sub((nanos < 0).into()));
            Ok((i128::from(instant) + i128::from(offset)) * 1_000_000_000 + i128::from(nanos))
        };
        let all = seconds
            .iter()
            .map(|one| one.map(&mut join).transpose())
            .collect::<Result<Decimal128Array>>()?;
        Ok(Arc::new(all.with_data_type(NANOS_AS_DECIMAL)))
    }
}

/// The last three bits count the zeros that were cut off the end, less one.
fn nanos(encoded: u64) -> Option<i64> {
    let digits = encoded as i64 >> 3;
    let scale = match encoded & 7 {
        0 => 1,
        zeros => 10_i64.pow(zeros as u32 + 1),
    };
    digits
        .checked_mul(scale)
        .filter(|nanos| nanos.unsigned_abs() < 1_000_000_000)
}
