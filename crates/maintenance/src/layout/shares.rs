//! How the rows of one file divide among the values of one partition field.

use std::cell::Cell;
use std::collections::BTreeMap;

use icesonde_core::units::count;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::{Term, Transform};
use icesonde_spec::value_kind::ValueKind;

use super::values::ColumnValues;
use crate::collect::bounds::ValueRange;
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::periods::partition_period;

/// The most partitions that are foreseen.
pub(super) const MAX_PARTITIONS: usize = 100_000;
/// Among more values than this for each bucket, hashing fills the buckets about evenly.
const VALUES_PER_BUCKET: f64 = 8.0;

/// Values of a partition field, each with its share of some rows. `None` is null.
pub(super) type Shares = Vec<(Option<Datum>, f64)>;

/// A field of the spec that rows are spread over.
pub(super) struct NewField<'a> {
    context: &'a SnapshotContext<'a>,
    pub term: &'a Term,
    kind: ValueKind,
    /// Its source column, or `None` if that has no usable bounds.
    column: Option<ColumnValues<'a>>,
    /// How many sampled rows have each value.
    pub sampled_rows: BTreeMap<Option<Datum>, u64>,
    /// Whether some file's rows were divided by an assumption.
    pub is_estimated: Cell<bool>,
    /// Whether some file's rows were divided among only the texts that are known to occur.
    pub may_lack_values: Cell<bool>,
}

pub(super) fn too_many_partitions() -> Problem {
    let limit = count(MAX_PARTITIONS as u64);
    Problem::new(
        Cause::TooLarge,
        format!("this partition spec could create more than {limit} partitions"),
    )
    .with_remedy("Use a coarser transform, such as bucket, truncate or month.")
}

impl<'a> NewField<'a> {
    pub(super) fn new(
        context: &'a SnapshotContext<'a>,
        term: &'a Term,
        column: Option<ColumnValues<'a>>,
    ) -> Self {
        let source_id = term.source_ids.first().copied().unwrap_or_default();
        Self {
            context,
            term,
            kind: context.table.columns.kind(source_id),
            column,
            sampled_rows: BTreeMap::new(),
            is_estimated: Cell::new(false),
            may_lack_values: Cell::new(false),
        }
    }

    /// Divides a file's rows by its partition if that decides the field, and else by its bounds.
    pub(super) fn shares(&self, file: &LiveDataFile) -> Result<Shares> {
        if let Some(value) = self.value_by_partition(file) {
            return Ok(vec![(value, 1.0)]);
        }
        let Some(column) = &self.column else {
            return self.shares_in(None);
        };
        let mut shares = match column.bounds.value_range(file.entry_id) {
            ValueRange::Empty => return Ok(vec![(None, 1.0)]),
            ValueRange::Between(range) => self.shares_in(Some(&range))?,
            ValueRange::Unknown => {
                self.is_estimated.set(true);
                self.shares_in(column.range.as_ref())?
            }
        };

        let nulls = column
            .bounds
            .metrics(file.entry_id)
            .null_value_count
            .unwrap_or(0);
        if nulls > 0 && nulls < file.rows {
            let null_share = nulls as f64 / file.rows as f64;
            for (_, share) in &mut shares {
                *share *= 1.0 - null_share;
            }
            shares.push((None, null_share));
            self.is_estimated.set(true);
        }
        Ok(shares)
    }

    /// Finds the field's value in a file whose own spec has the same field, or its bare column.
    fn value_by_partition(&self, file: &LiveDataFile) -> Option<Option<Datum>> {
        let partition = self.context.live.partition(file.entry_id);
        self.context
            .spec_of(partition)?
            .fields
            .iter()
            .find_map(|old| {
                let value = self
                    .context
                    .live
                    .partitions
                    .value(partition, old.field_id)?;
                if old.term == *self.term {
                    return Some(value.cloned());
                }
                if old.term.source_ids != self.term.source_ids
                    || old.term.transform != Transform::Identity
                {
                    return None;
                }
                match value {
                    Some(value) => self.apply(value).map(Some),
                    None => Some(None),
                }
            })
    }

    fn apply(&self, value: &Datum) -> Option<Datum> {
        self.term.transform.apply(self.kind, value)
    }

    /// Divides rows that are not null, and that lie in `range` if it is known.
    fn shares_in(&self, range: Option<&[Datum; 2]>) -> Result<Shares> {
        let transform = &self.term.transform;
        let is_bucket = matches!(transform, Transform::Bucket(_));
        let ends = range.and_then(|[lower, upper]| Some([self.apply(lower)?, self.apply(upper)?]));
        if let (Some([lower, upper]), Some([first, last])) = (range, &ends)
            && (lower == upper || (first == last && !is_bucket))
        {
            return Ok(vec![(Some(first.clone()), 1.0)]);
        }

        self.is_estimated.set(true);
        // Files that were not sampled hold other times than those that were.
        let is_time = self.kind.is_temporal() && !is_bucket;
        if !is_time && let Some(shares) = self.sampled_shares(ends.as_ref().filter(|_| !is_bucket))
        {
            return Ok(shares);
        }
        match (transform, range, ends) {
            (Transform::Bucket(count), ..) => self.bucket_shares(*count, range),
            (
                _,
                Some([Datum::Long(lower), Datum::Long(upper)]),
                Some([Datum::Long(first), Datum::Long(last)]),
            ) => self.stepped_shares(
                [*lower, *upper].map(i128::from),
                [first, last].map(i128::from),
                |value| Datum::Long(value as i64),
            ),
            (
                _,
                Some([Datum::Decimal(lower), Datum::Decimal(upper)]),
                Some([Datum::Decimal(first), Datum::Decimal(last)]),
            ) => self.stepped_shares([*lower, *upper], [first, last], Datum::Decimal),
            (_, Some(ends @ [Datum::Boolean(_), _]), _) => {
                Ok(self.even_shares(ends.iter().cloned()))
            }
            (_, Some(range @ [Datum::Bytes(_), _]), _) if let Some(column) = &self.column => {
                self.may_lack_values.set(true);
                Ok(self.even_shares(column.known_in(range).iter().cloned()))
            }
            _ => {
                let term = self.context.table.columns.expression(self.term);
                let detail = format!("column bounds do not show which values {term} has");
                Err(Problem::new(Cause::Unsupported, detail)
                    .with_remedy("Sample the rows to get actual values."))
            }
        }
    }

    /// Gives the sample's values between two ends, in the sample's proportions.
    fn sampled_shares(&self, ends: Option<&[Datum; 2]>) -> Option<Shares> {
        let is_within =
            |value: &Datum| ends.is_none_or(|[first, last]| (first..=last).contains(&value));
        let within = self
            .sampled_rows
            .iter()
            .filter(|(value, _)| value.as_ref().is_some_and(is_within));
        let total: f64 = within.clone().map(|(_, rows)| *rows as f64).sum();
        (total > 0.0).then(|| {
            within
                .map(|(value, rows)| (value.clone(), *rows as f64 / total))
                .collect()
        })
    }

    fn bucket_shares(&self, count: u32, range: Option<&[Datum; 2]>) -> Result<Shares> {
        if count as usize > MAX_PARTITIONS {
            return Err(too_many_partitions());
        }
        if let (Some(column), Some(range)) = (&self.column, range) {
            match range {
                [Datum::Long(lower), Datum::Long(upper)]
                    if column.count_in(range) <= VALUES_PER_BUCKET * f64::from(count) =>
                {
                    return Ok(self.even_shares((*lower..=*upper).map(Datum::Long)));
                }
                _ if column.has_few_values() && !column.is_truncated() => {
                    self.may_lack_values.set(true);
                    return Ok(self.even_shares(column.known_in(range).iter().cloned()));
                }
                _ => {}
            }
        }
        let share = 1.0 / f64::from(count);
        Ok((0..count)
            .map(|bucket| (Some(Datum::Long(bucket.into())), share))
            .collect())
    }

    /// Takes each of these values of the column to be as frequent as any other.
    fn even_shares(&self, values: impl Iterator<Item = Datum>) -> Shares {
        let mut counts = BTreeMap::<_, f64>::new();
        for value in values {
            *counts.entry(self.apply(&value)).or_default() += 1.0;
        }
        let total: f64 = counts.values().sum();
        counts
            .into_iter()
            .map(|(value, count)| (value, count / total))
            .collect()
    }

    /// Gives each of the field's values from `first` to `last` its part of the column's range.
    fn stepped_shares(
        &self,
        [lower, upper]: [i128; 2],
        [first, last]: [i128; 2],
        to_datum: fn(i128) -> Datum,
    ) -> Result<Shares> {
        let step = match self.term.transform {
            Transform::Truncate(width) => width.max(1),
            _ => 1,
        };
        if last.abs_diff(first) / u128::from(step) >= MAX_PARTITIONS as u128 {
            return Err(too_many_partitions());
        }
        let length = |from: i128, to: i128| to.abs_diff(from) as f64 + 1.0;
        let share_of = |value: i128| {
            let value = to_datum(value);
            let [start, end] = self.source_counts(&value).unwrap_or([lower, upper]);
            (
                Some(value),
                length(start.max(lower), end.min(upper)) / length(lower, upper),
            )
        };
        Ok((first..=last)
            .step_by(step as usize)
            .map(share_of)
            .collect())
    }

    /// Returns the least and the greatest number that the column has under a value of the field.
    fn source_counts(&self, value: &Datum) -> Option<[i128; 2]> {
        let number = match value {
            Datum::Long(number) => i128::from(*number),
            Datum::Decimal(number) => *number,
            _ => return None,
        };
        match self.term.transform {
            Transform::Identity => Some([number, number]),
            Transform::Truncate(width) => {
                Some([number, number.saturating_add(i128::from(width) - 1)])
            }
            _ => {
                let period = partition_period(self.context.table, self.term, value)?;
                let count = |time: chrono::NaiveDateTime| match self.kind {
                    ValueKind::Timestamp { unit, .. } => {
                        i128::from(time.and_utc().timestamp()) * i128::from(unit.per_second())
                    }
                    _ => time.date().to_epoch_days().into(),
                };
                Some([count(period.start), count(period.end) - 1])
            }
        }
    }

    /// Narrows a range of the source column to the rows that have this value of the field.
    pub(super) fn narrow(&self, range: &mut ValueRange, value: Option<&Datum>) {
        match (value, &mut *range) {
            (None, _) => *range = ValueRange::Empty,
            (Some(value), _) if self.term.transform == Transform::Identity => {
                *range = ValueRange::Between([value.clone(), value.clone()]);
            }
            (Some(value), ValueRange::Between([Datum::Long(lower), Datum::Long(upper)]))
                if let Some([start, end]) = self.source_counts(value) =>
            {
                *lower = i128::from(*lower).clamp(start, end) as i64;
                *upper = i128::from(*upper).clamp(start, end) as i64;
            }
            _ => {}
        }
    }
}
