//! The partitions that lie wholly before a date.

use std::collections::BTreeSet;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use icesonde_core::Result;
use icesonde_protocol::units::counted;
use icesonde_spec::partition::{PartitionField, Transform};
use icesonde_spec::value_kind::ValueKind;

use super::periods::period;
use crate::diagnosis::case::{Case, File, total};

pub(crate) struct Aged {
    /// A partition that the asked date cuts through stays whole, so that no file is rewritten.
    pub cut: NaiveDateTime,
    pub asked: NaiveDateTime,
    pub partitions: Vec<u32>,
    /// When each of them begins.
    pub starts: BTreeSet<NaiveDateTime>,
    pub files: Vec<File>,
    /// Whether some files are of a spec that gives no date for the column, and so may hold older rows too.
    pub has_other_specs: bool,
    /// Files whose partition has no date in the column.
    undated: u64,
}

/// The stretch of time that a partition covers in this column, by its finest field. `Some(None)` for a null.
fn period_of<'a>(
    case: &Case<'a>,
    partition: u32,
    column: i32,
) -> Option<(&'a PartitionField, Option<[NaiveDateTime; 2]>)> {
    let fields = case.spec_of(partition)?.fields.iter().filter(|field| field.term.source_ids == [column]);
    let periods = fields.filter_map(|field| match case.live.partitions.value(partition, field.field_id)? {
        Some(value) => Some((field, Some(period(case.table, &field.term, value)?))),
        None => Some((field, None)),
    });
    periods.min_by_key(|(_, period)| period.map(|[start, end]| end - start))
}

/// The start of the partition that holds `time`.
fn floor(time: NaiveDateTime, transform: &Transform) -> Option<NaiveDateTime> {
    let day = match transform {
        Transform::Hour => return time.date().and_hms_opt(time.hour(), 0, 0),
        Transform::Year => time.date().with_ordinal(1)?,
        Transform::Month => time.date().with_day(1)?,
        _ => time.date(),
    };
    Some(day.and_time(NaiveTime::MIN))
}

/// Those by which some data is partitioned in time.
pub(crate) fn dated_columns(case: &Case) -> Vec<i32> {
    let fields = case.table.metadata.partition_specs.iter().flat_map(|spec| &spec.fields);
    let sources = BTreeSet::from_iter(fields.flat_map(|field| &field.term.source_ids).copied());
    let is_dated =
        |column: &i32| case.partitions().any(|(id, _)| matches!(period_of(case, id, *column), Some((_, Some(_)))));
    sources.into_iter().filter(is_dated).collect()
}

pub(crate) fn first_and_last_start(case: &Case, column: i32) -> Option<(NaiveDate, NaiveDate)> {
    let starts = case.partitions().filter_map(|(id, _)| Some(period_of(case, id, column)?.1?[0].date()));
    starts.clone().min().zip(starts.max())
}

impl Aged {
    /// `None` if the option `before` is not set.
    pub fn find(case: &Case, column: i32) -> Result<Option<Self>> {
        let Some(asked) = case.options().instant_ms("before")?.and_then(DateTime::from_timestamp_millis) else {
            return Ok(None);
        };
        let asked = asked.naive_utc();
        let periods: Vec<_> = case.partitions().map(|(id, files)| (id, files, period_of(case, id, column))).collect();
        let cut_through = periods.iter().filter_map(|(.., own)| {
            own.as_ref().filter(|(_, period)| period.is_some_and(|[start, end]| start < asked && asked < end))
        });
        let cut = cut_through.filter_map(|(field, _)| floor(asked, &field.term.transform)).min().unwrap_or(asked);
        let old =
            periods.iter().filter(|(.., own)| own.is_some_and(|(_, period)| period.is_some_and(|[_, end]| end <= cut)));
        // Text that is no date has a partition of its own, which a list of the dates leaves alone.
        let is_by_value = |partition: u32| {
            let fields = case.spec_of(partition).into_iter().flat_map(|spec| &spec.fields);
            case.table.columns.kind(column) == ValueKind::String
                && fields
                    .map(|field| &field.term)
                    .any(|term| term.source_ids == [column] && term.transform == Transform::Identity)
        };
        Ok(Some(Self {
            cut,
            asked,
            partitions: old.clone().map(|(id, ..)| *id).collect(),
            starts: old.clone().filter_map(|(.., own)| Some(own.as_ref()?.1?[0])).collect(),
            has_other_specs: periods.iter().any(|(id, _, own)| own.is_none() && !is_by_value(*id)),
            files: old.flat_map(|(_, files, _)| files.iter().copied()).collect(),
            undated: total(periods.iter().filter(|(.., own)| own.is_none()).map(|(_, files, _)| files.len() as u64)),
        }))
    }

    pub fn note_on_cut(&self) -> Option<String> {
        (self.cut != self.asked)
            .then(|| format!("A partition reaches across that date, so the cut is at its start: {}.", self.cut))
    }

    pub fn note_on_undated(&self) -> Option<String> {
        (self.undated > 0).then(|| {
            format!("This leaves out {} with no partition by a date in this column.", counted(self.undated, "file"))
        })
    }
}
