//! The checks on how many rows a table that is partitioned by time has in each period.

mod anomalies;
mod timeline;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use chrono::{DateTime, TimeDelta};
use icesonde_core::amount::{saturating_add_to, saturating_sum};
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::PartitionField;
use icesonde_spec::value_kind::ValueKind;

pub use self::anomalies::{DROP_DIVISOR, MIN_PERIODS, MIN_ROWS_BEFORE_DROP, Shortfall};
pub use self::timeline::{PeriodFiles, PeriodGap, Timeline};
use crate::collect::bounds::{ColumnBounds, ValueRange, collected_columns};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::periods::{Period, TimeUnit, partition_period};

/// The field of the default spec that divides time most finely.
pub struct TimeField<'a> {
    /// The partition field.
    pub field: &'a PartitionField,
    /// The length of time that one of its values stands for.
    pub unit: TimeUnit,
}

impl<'a> TimeField<'a> {
    /// Finds it, if there is one. Text counts if every value is a day such as 2026-03-14.
    pub fn of_default_spec(context: &SnapshotContext<'a>) -> Option<Self> {
        let table = context.table;
        let holds_days = |field: &PartitionField| {
            let source_id = field.term.source_ids.first();
            let mut values = context
                .all_partitions()
                .filter_map(|(id, _)| context.live.partitions.value(id, field.field_id)?)
                .peekable();
            source_id.is_some_and(|id| table.columns.kind(*id) == ValueKind::String)
                && values.peek().is_some()
                && values.all(|value| partition_period(table, &field.term, value).is_some())
        };
        let time_field = |field: &'a PartitionField| {
            let unit = TimeUnit::of_numbered_term(table, &field.term)
                .or_else(|| holds_days(field).then_some(TimeUnit::Day))?;
            Some(Self { field, unit })
        };
        let fields = context.default_spec()?.fields.iter();
        fields.filter_map(time_field).min_by_key(|time| time.unit)
    }

    /// Returns the numbers of the periods that a stretch of time reaches into.
    fn numbers_in(&self, period: Period) -> RangeInclusive<i64> {
        let last = period.end - TimeDelta::microseconds(1);
        self.unit.number_of(period.start)..=self.unit.number_of(last)
    }

    /// Finds where in time a partition's rows are, by its finest field on the same column.
    fn locate(&self, context: &SnapshotContext, partition: u32) -> PartitionTime {
        let fields = context.spec_of(partition).into_iter();
        let mut time = PartitionTime::Unknown;
        for field in fields.flat_map(|spec| &spec.fields) {
            if field.term.source_ids != self.field.term.source_ids {
                continue;
            }
            let period = match context.live.partitions.value(partition, field.field_id) {
                None => continue,
                Some(None) => return PartitionTime::Null,
                Some(Some(value)) => partition_period(context.table, &field.term, value),
            };
            match period.map(|period| self.numbers_in(period)) {
                Some(numbers) if numbers.start() == numbers.end() => {
                    return PartitionTime::In(*numbers.start());
                }
                Some(numbers) => time = PartitionTime::Across(numbers),
                None => {}
            }
        }
        time
    }

    /// Returns the periods that a file's bounds allow, or `None` if it has none to go by.
    fn numbers_by_bounds(
        &self,
        context: &SnapshotContext,
        column: &ColumnBounds,
        file: &LiveDataFile,
    ) -> Option<RangeInclusive<i64>> {
        let term = &self.field.term;
        let number = |bound: &Datum| {
            let value = term.transform.apply(column.kind, bound)?;
            let period = partition_period(context.table, term, &value)?;
            Some(self.unit.number_of(period.start))
        };
        match column.value_range(file.entry_id) {
            ValueRange::Between([lower, upper]) => Some(number(&lower)?..=number(&upper)?),
            ValueRange::Empty => Some(i64::MIN..=i64::MIN),
            ValueRange::Unknown => None,
        }
    }
}

/// Where in time the rows of a partition are, in the periods of a [`TimeField`].
enum PartitionTime {
    In(i64),
    /// The partition is of an older, coarser spec.
    Across(RangeInclusive<i64>),
    /// Its rows have no time.
    Null,
    /// Its spec says nothing about the column.
    Unknown,
}

/// The record count of each of the latest periods, from one with rows to the last with rows.
pub struct RowsByPeriod {
    /// The length of a period.
    pub unit: TimeUnit,
    /// The number of the first period.
    first: i64,
    /// Each period's records, or `None` if a file of an older spec may hold some of them.
    rows: Vec<Option<u64>>,
}

impl RowsByPeriod {
    /// Counts the records of the whole snapshot. It returns `None` if some file is of a spec
    /// without the column, and has no bounds that have been read.
    pub fn count(context: &SnapshotContext, time: &TimeField) -> Option<Self> {
        let mut columns = collected_columns(context).into_iter().flatten();
        let column = columns.find(|column| time.field.term.source_ids == [column.field_id]);
        let mut counted = BTreeMap::<i64, u64>::new();
        let mut uncertain = Vec::new();
        for (partition, files) in context.all_partitions() {
            match time.locate(context, partition) {
                // A record count of 0 stands for one that is unknown.
                PartitionTime::In(number) if files.iter().all(|file| file.rows == 0) => {
                    uncertain.push(number..=number);
                }
                PartitionTime::In(number) => {
                    let rows = saturating_sum(files.iter().map(|file| file.rows));
                    saturating_add_to(counted.entry(number).or_default(), rows);
                }
                PartitionTime::Across(numbers) => uncertain.push(numbers),
                PartitionTime::Null => {}
                PartitionTime::Unknown => {
                    for file in files {
                        uncertain.push(time.numbers_by_bounds(context, column.as_ref()?, file)?);
                    }
                }
            }
        }

        // Rows that are dated in the future say nothing about what has arrived.
        let now = DateTime::from_timestamp_millis(context.now_ms()).unwrap_or_default();
        let mut past = counted.range(..=time.unit.number_of(now.naive_utc()));
        let last = past.next_back().map_or(0, |(number, _)| *number);
        let mut recent = counted.range(last - periods_examined(time.unit)..=last);
        let first = recent.next().map_or(last + 1, |(number, _)| *number);

        let mut rows: Vec<_> = (first..=last)
            .map(|number| Some(counted.get(&number).copied().unwrap_or(0)))
            .collect();
        uncertain.sort_unstable_by_key(|numbers| *numbers.start());
        let mut next = first;
        for numbers in uncertain {
            for number in next.max(*numbers.start())..=last.min(*numbers.end()) {
                rows[(number - first) as usize] = None;
                next = number + 1;
            }
        }
        Some(Self {
            unit: time.unit,
            first,
            rows,
        })
    }

    /// Counts the periods that are known to have rows.
    pub fn periods_with_rows(&self) -> u64 {
        self.rows.iter().filter(|rows| **rows > Some(0)).count() as u64
    }
}

/// Returns how many periods before the last are examined.
pub fn periods_examined(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Hour => 35 * 24,
        TimeUnit::Day => 366,
        TimeUnit::Month | TimeUnit::Year => 60,
    }
}
