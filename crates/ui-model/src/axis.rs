//! Where a chart's ticks go.

use std::collections::BTreeSet;

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};
use icesonde_core::units;

/// What an axis measures, which decides the values that count as round.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AxisUnit {
    /// A number of things, in steps of 1, 2 or 5 times a power of ten.
    Count,
    /// A size, in steps of a power of two.
    Bytes,
}

/// A labelled place on an axis.
#[derive(Debug, Clone, PartialEq)]
pub struct Tick<T> {
    /// Where the tick lies, in the axis's own unit.
    pub value: T,
    /// The text that is drawn beside the tick.
    pub text: String,
}

/// Gives two to five round values from 0, with their labels. The last is at least `most`.
pub fn value_ticks(most: u64, unit: AxisUnit) -> Vec<Tick<u64>> {
    let binary = (0..64).map(|power| 1 << power);
    let decimal = (0..19).flat_map(|power| [1, 2, 5].map(|multiple| multiple * 10_u64.pow(power)));
    let steps: Vec<u64> = if unit == AxisUnit::Bytes {
        binary.collect()
    } else {
        decimal.collect()
    };
    let mut steps = steps.into_iter();
    let step = steps.find(|step| most.div_ceil(*step) <= 4).unwrap_or(most);

    let label = |value| {
        if unit == AxisUnit::Bytes && value > 0 {
            units::bytes(value)
        } else {
            units::compact_count(value)
        }
    };
    (0..=most.div_ceil(step).max(1))
        .map(|multiple| multiple.saturating_mul(step))
        .map(|value| Tick {
            value,
            text: label(value),
        })
        .collect()
}

/// Gives at least two round values, with their labels, that enclose these finite numbers and zero.
pub fn number_ticks(numbers: impl Iterator<Item = f64>) -> Vec<Tick<f64>> {
    let mut least = 0.0;
    let mut most = 0.0;
    for number in numbers {
        least = number.min(least);
        most = number.max(most);
    }

    let (step, power) = round_step(most / 4.0 - least / 4.0);
    let first = (least / step).floor() as i32;
    let last = (most / step).ceil() as i32;
    (first..=last.max(first + 1))
        .map(|multiple| f64::from(multiple) * step)
        .map(|value| Tick {
            value,
            text: number_label(value, power),
        })
        .collect()
}

/// Gives the least round step that is not below `rough`, and the power of ten that it is of.
fn round_step(rough: f64) -> (f64, i32) {
    let rough = if rough.is_normal() { rough } else { 1.0 };
    let power = rough.log10().floor() as i32;
    let steps = [1.0, 2.0, 5.0, 10.0].map(|multiple| multiple * 10_f64.powi(power));
    let step = steps.into_iter().find(|step| *step >= rough);
    (step.unwrap_or(rough), power)
}

/// Gives about `limit` round values between two finite numbers. Their labels are not shortened, as
/// the range may be narrow and far from zero.
pub fn range_ticks(from: f64, to: f64, limit: usize) -> Vec<Tick<f64>> {
    let steps = limit.max(2) as f64;
    let (step, power) = round_step(to / steps - from / steps);
    let first = (from / step).ceil();
    let label = |value: f64| match power {
        0..=14 if value.abs() < 10_000.0 => format!("{value:.0}"),
        0..=14 => {
            let sign = if value < 0.0 { "-" } else { "" };
            format!("{sign}{}", units::count(value.abs().round() as u64))
        }
        _ => number_label(value, power),
    };
    (0..=steps as u32)
        .map(|index| (first + f64::from(index)) * step)
        .filter(|value| *value <= to)
        .map(|value| Tick {
            value,
            text: label(value),
        })
        .collect()
}

/// Formats a tick of an axis whose step is of the order of 10 to this power.
fn number_label(value: f64, power: i32) -> String {
    match power {
        _ if value == 0.0 => "0".to_owned(),
        0..=14 => {
            let sign = if value < 0.0 { "-" } else { "" };
            format!("{sign}{}", units::compact_count(value.abs().round() as u64))
        }
        -6..0 => format!("{value:.0$}", power.unsigned_abs() as usize),
        _ => format!("{value:.1e}"),
    }
}

/// Gives n such that every n-th mark can be labelled, when each has `room` pixels and a label needs
/// `needed`. It is never 0, whatever the layout.
pub fn label_stride(needed: f64, room: f64) -> usize {
    ((needed / room).ceil() as usize).max(1)
}

const SECOND_MS: i64 = 1000;
const MINUTE_MS: i64 = 60 * SECOND_MS;
const HOUR_MS: i64 = 60 * MINUTE_MS;
const DAY_MS: i64 = 24 * HOUR_MS;
/// Each unit of time, with its round multiples and the format of their labels.
const TIME_STEPS: [(i64, &[i64], &str); 5] = [
    (1, &[1, 10, 50, 200, 500], "%H:%M:%S%.3f"),
    (SECOND_MS, &[1, 2, 5, 15, 30], "%H:%M:%S"),
    (MINUTE_MS, &[1, 2, 5, 15, 30], "%H:%M"),
    (HOUR_MS, &[1, 2, 3, 6, 12], "%-d %b %H:%M"),
    (DAY_MS, &[1, 2, 4, 7, 14], "%-d %b"),
];

/// Gives at most `limit` round UTC times between two instants, both included, with their labels.
/// There is always one.
pub fn time_ticks(from_ms: i64, to_ms: i64, limit: usize) -> Vec<Tick<i64>> {
    let span = to_ms.saturating_sub(from_ms);
    let limit = limit.max(1) as i64;

    let mut steps = TIME_STEPS.iter().flat_map(|(unit, counts, format)| {
        counts
            .iter()
            .map(move |multiple| (unit * multiple, *format))
    });
    let (times, format) = match steps.find(|(step, _)| span / step < limit) {
        Some((step, format)) => {
            let indexes =
                from_ms.saturating_add(step - 1).div_euclid(step)..=to_ms.div_euclid(step);
            (indexes.map(|index| index * step).collect(), format)
        }
        None => (
            month_starts(from_ms, to_ms, limit).unwrap_or_default(),
            "%b %Y",
        ),
    };

    let times = if times.is_empty() {
        vec![from_ms]
    } else {
        times
    };
    times
        .into_iter()
        .map(|time| Tick {
            value: time,
            text: units::time_as(time, format),
        })
        .collect()
}

fn month_starts(from_ms: i64, to_ms: i64, limit: i64) -> Option<Vec<i64>> {
    let month = |ms| {
        DateTime::from_timestamp_millis(ms).map(|time| time.year() * 12 + time.month0() as i32)
    };
    let first = month(from_ms)?;
    let last = month(to_ms)?;

    let needed = (last - first) / limit as i32 + 1;
    let step = [1, 2, 3, 6]
        .into_iter()
        .find(|step| *step >= needed)
        .unwrap_or((needed + 11) / 12 * 12);

    let starts = (first..=last)
        .filter(|month| month % step == 0)
        .filter_map(|month| {
            let day =
                NaiveDate::from_ymd_opt(month.div_euclid(12), month.rem_euclid(12) as u32 + 1, 1)?;
            Some(day.and_time(NaiveTime::MIN).and_utc().timestamp_millis())
        });
    Some(starts.filter(|start| *start >= from_ms).collect())
}

/// Keeps the steps of a line that can be told apart: of those that end in one pixel's column, the
/// first, the lowest, the highest and the last. Each is the `x` at which it ends, and its `y`.
pub fn visible_steps(steps: &[(f64, f64)]) -> impl Iterator<Item = (f64, f64)> {
    steps
        .chunk_by(|left, right| left.0.floor() == right.0.floor())
        .flat_map(|column| {
            let indexes = 0..column.len();
            let by_height =
                |left: &usize, right: &usize| column[*left].1.total_cmp(&column[*right].1);
            let kept = [
                Some(0),
                indexes.clone().min_by(by_height),
                indexes.clone().max_by(by_height),
                indexes.last(),
            ];
            BTreeSet::from_iter(kept.into_iter().flatten())
                .into_iter()
                .map(|index| column[index])
        })
}
