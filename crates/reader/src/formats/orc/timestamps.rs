//! Decodes ORC's timestamps from their two streams: seconds since 2015, and nanoseconds.
//!
//! `orc_rust` overflows on the negative nanoseconds that PyArrow and cuDF write before 1970, and
//! knows no summer time after 2099. So it is asked only for the seconds, as if they were a column
//! of longs.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array};
use arrow::datatypes::Int64Type;
use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, Offset, TimeZone};
use chrono_tz::Tz;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::calendar::{DAYS_PER_CYCLE, SECONDS_PER_DAY};
use orc_rust::compression::Decompressor;

use super::rle::UnsignedRle;
use crate::errors::malformed;
use crate::promotion::NANOS_AS_DECIMAL;

/// The start of 2015 in UTC, in seconds after 1970.
const ORC_EPOCH: i64 = 1_420_070_400;
/// The start of 2100, where chrono-tz's tables end.
const END_OF_RULES: i64 = 4_102_444_800;
/// The last years that have rules, and no longer any of Morocco's, which follow Ramadan.
const LAST_YEARS: std::ops::Range<i32> = 2088..2100;

/// The time zone that a stripe's writer ran in.
#[derive(Debug, Clone, Copy)]
pub(super) enum WriterZone {
    /// The zone is always this many seconds east of UTC.
    Fixed(i32),
    Named(Tz),
}

impl WriterZone {
    /// The zone of instants, and of a stripe that names none.
    pub(super) const UTC: Self = Self::Fixed(0);

    /// Parses the zone in a stripe's footer. Java names a zone with no rules as `GMT+08:00`.
    pub(super) fn parse(name: &str) -> Result<Self> {
        if matches!(name, "" | "UTC" | "GMT") {
            return Ok(Self::UTC);
        }
        if let Ok(zone) = name.parse() {
            return Ok(Self::Named(zone));
        }
        let offset = name.trim_start_matches("GMT").trim_start_matches("UTC");
        if let Ok(offset) = offset.parse::<FixedOffset>() {
            return Ok(Self::Fixed(offset.local_minus_utc()));
        }

        let detail = format!("the file was written in the unknown time zone \"{name}\"");
        Err(Problem::new(Cause::Unsupported, detail)
            .with_remedy("Select the columns that are not timestamps."))
    }

    /// Returns the zone's seconds east of UTC, at `instant` seconds after 1970.
    fn offset_at(self, instant: i64) -> i64 {
        match self {
            Self::Fixed(offset) => offset.into(),
            Self::Named(zone) => {
                let time = equivalent_time_with_rules(instant).unwrap_or(NaiveDateTime::MIN);
                zone.offset_from_utc_datetime(&time)
                    .fix()
                    .local_minus_utc()
                    .into()
            }
        }
    }
}

/// Returns a time that chrono-tz has rules for, and that has the same offset as `instant`. It is
/// `None` before the first year that chrono has.
///
/// A zone's last rules name days of the week from March on, and hold for ever. So a later year is
/// like any of the last ones whose March starts on the same day.
fn equivalent_time_with_rules(instant: i64) -> Option<NaiveDateTime> {
    let time_at = |seconds| DateTime::from_timestamp(seconds, 0).map(|time| time.naive_utc());
    if instant < END_OF_RULES {
        return time_at(instant);
    }

    let time =
        time_at(END_OF_RULES + (instant - END_OF_RULES) % (DAYS_PER_CYCLE * SECONDS_PER_DAY))?;
    let first_of_march = |year| NaiveDate::from_ymd_opt(year, 3, 1);
    let march = first_of_march(time.year())?;
    let equivalent_march = LAST_YEARS
        .filter_map(first_of_march)
        .find(|candidate| candidate.weekday() == march.weekday())?;
    time.checked_sub_signed(march - equivalent_march)
}

/// The decoder of one timestamp column of one stripe.
pub(super) struct OrcTimestamps {
    nanos: UnsignedRle<Decompressor>,
    zone: WriterZone,
    /// The start of 2015 in that zone, in seconds after 1970.
    epoch: i64,
}

impl OrcTimestamps {
    /// Makes a decoder from the column's secondary stream, which has the nanoseconds.
    pub(super) fn new(nanos: UnsignedRle<Decompressor>, zone: WriterZone) -> Self {
        let epoch = ORC_EPOCH - zone.offset_at(ORC_EPOCH - zone.offset_at(ORC_EPOCH));
        Self { nanos, zone, epoch }
    }

    /// Joins the column's next batch of `seconds` to their nanoseconds. The result is what the
    /// writer's clock showed, as [`NANOS_AS_DECIMAL`].
    pub(super) fn next_batch(&mut self, seconds: &ArrayRef) -> Result<ArrayRef> {
        let seconds = seconds
            .as_primitive_opt::<Int64Type>()
            .ok_or_else(|| undecodable_timestamp("it has no seconds"))?;
        let timestamps = seconds
            .iter()
            .map(|seconds| seconds.map(|seconds| self.next_value(seconds)).transpose())
            .collect::<Result<Decimal128Array>>()?;
        Ok(Arc::new(timestamps.with_data_type(NANOS_AS_DECIMAL)))
    }

    /// Returns the nanoseconds after 1970 on the writer's clock.
    fn next_value(&mut self, seconds: i64) -> Result<i128> {
        let encoded = self
            .nanos
            .next()
            .map_err(|error| undecodable_timestamp(&error.to_string()))?;
        let nanos = decode_nanos(encoded)
            .ok_or_else(|| undecodable_timestamp("its fraction is a second or more"))?;
        let instant = seconds
            .checked_add(self.epoch)
            .ok_or_else(|| undecodable_timestamp("its year is out of range"))?;

        // Before 1970, writers round the seconds towards zero once the fraction reaches a
        // millisecond.
        let was_rounded_up = instant < 0 && nanos > 999_999;
        let instant = instant.saturating_sub(was_rounded_up.into());
        // A negative fraction puts the time in the second before.
        let offset = self
            .zone
            .offset_at(instant.saturating_sub((nanos < 0).into()));
        Ok((i128::from(instant) + i128::from(offset)) * 1_000_000_000 + i128::from(nanos))
    }
}

/// The last three bits count the zeros that were cut off the end, less one.
fn decode_nanos(encoded: u64) -> Option<i64> {
    let digits = encoded as i64 >> 3;
    let scale = match encoded & 7 {
        0 => 1,
        zeros => 10_i64.pow(zeros as u32 + 1),
    };
    digits
        .checked_mul(scale)
        .filter(|nanos| nanos.unsigned_abs() < 1_000_000_000)
}

fn undecodable_timestamp(reason: &str) -> Problem {
    malformed("an ORC timestamp", reason)
}
