//! The partitions that lie wholly before a date.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use icesonde_core::amount::total;
use icesonde_spec::manifest::{EntryStatus, FileContent, Manifest};
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::partition::{PartitionField, Transform};
use icesonde_spec::value_kind::ValueKind;

use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::periods::period;

pub struct OldPartitions {
    /// A partition that the asked date cuts through stays whole, so that no file is rewritten.
    pub cut: NaiveDateTime,
    pub asked: NaiveDateTime,
    pub partitions: Vec<u32>,
    /// When each of them begins.
    pub starts: BTreeSet<NaiveDateTime>,
    pub files: Vec<LiveDataFile>,
    /// Whether some files are of a spec that gives no date for the column, and so may hold older rows too.
    pub has_other_specs: bool,
    /// Files whose partition has no date in the column.
    pub undated: u64,
    /// The field id of the column whose partitions are dated.
    pub column: i32,
}

/// The stretch of time that a partition covers in this column, by its finest field. `Some(None)` for a null.
fn period_of<'a>(
    context: &SnapshotContext<'a>,
    partition: u32,
    column: i32,
) -> Option<(&'a PartitionField, Option<[NaiveDateTime; 2]>)> {
    let fields = context
        .spec_of(partition)?
        .fields
        .iter()
        .filter(|field| field.term.source_ids == [column]);
    let periods = fields.filter_map(|field| {
        match context.live.partitions.value(partition, field.field_id)? {
            Some(value) => Some((field, Some(period(context.table, &field.term, value)?))),
            None => Some((field, None)),
        }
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
pub fn dated_columns(context: &SnapshotContext) -> Vec<i32> {
    let fields = context
        .table
        .metadata
        .partition_specs
        .iter()
        .flat_map(|spec| &spec.fields);
    let sources = BTreeSet::from_iter(fields.flat_map(|field| &field.term.source_ids).copied());
    let is_dated = |column: &i32| {
        context
            .partitions()
            .any(|(id, _)| matches!(period_of(context, id, *column), Some((_, Some(_)))))
    };
    sources.into_iter().filter(is_dated).collect()
}

pub fn first_and_last_start(
    context: &SnapshotContext,
    column: i32,
) -> Option<(NaiveDate, NaiveDate)> {
    let starts = context
        .partitions()
        .filter_map(|(id, _)| Some(period_of(context, id, column)?.1?[0].date()));
    starts.clone().min().zip(starts.max())
}

impl OldPartitions {
    /// Finds the partitions of this column that end by `asked`, which is in UTC.
    pub fn find(context: &SnapshotContext, column: i32, asked: NaiveDateTime) -> Self {
        let periods: Vec<_> = context
            .partitions()
            .map(|(id, files)| (id, files, period_of(context, id, column)))
            .collect();
        let cut_through = periods.iter().filter_map(|(.., own)| {
            own.as_ref().filter(|(_, period)| {
                period.is_some_and(|[start, end]| start < asked && asked < end)
            })
        });
        let cut = cut_through
            .filter_map(|(field, _)| floor(asked, &field.term.transform))
            .min()
            .unwrap_or(asked);
        let old = periods.iter().filter(|(.., own)| {
            own.is_some_and(|(_, period)| period.is_some_and(|[_, end]| end <= cut))
        });
        // Text that is no date has a partition of its own, which a list of the dates leaves alone.
        let is_by_value = |partition: u32| {
            let fields = context
                .spec_of(partition)
                .into_iter()
                .flat_map(|spec| &spec.fields);
            context.table.columns.kind(column) == ValueKind::String
                && fields.map(|field| &field.term).any(|term| {
                    term.source_ids == [column] && term.transform == Transform::Identity
                })
        };
        Self {
            column,
            cut,
            asked,
            partitions: old.clone().map(|(id, ..)| *id).collect(),
            starts: old
                .clone()
                .filter_map(|(.., own)| Some(own.as_ref()?.1?[0]))
                .collect(),
            has_other_specs: periods
                .iter()
                .any(|(id, _, own)| own.is_none() && !is_by_value(*id)),
            files: old
                .flat_map(|(_, files, _)| files.iter().copied())
                .collect(),
            undated: total(
                periods
                    .iter()
                    .filter(|(.., own)| own.is_none())
                    .map(|(_, files, _)| files.len() as u64),
            ),
        }
    }

    /// Every manifest of the snapshot, with the data and delete files that go.
    pub fn removals(&self, context: &SnapshotContext) -> Vec<FilteredManifest> {
        let partitions: HashSet<_> = self.partitions.iter().copied().collect();
        let paths: HashSet<_> = self
            .files
            .iter()
            .map(|file| context.live.path(file.place))
            .collect();
        // A position delete that names its data file follows that file, whichever partition it is recorded in.
        let goes = |manifest: &Manifest, entry: usize| {
            let named = manifest
                .delete_details(entry)
                .filter(|_| manifest.content[entry] == FileContent::PositionDeletes);
            manifest.status[entry] != EntryStatus::Deleted
                && match named.and_then(|details| details.data_file.as_deref()) {
                    Some(data_file) => paths.contains(data_file),
                    None => partitions.contains(&manifest.partition[entry]),
                }
        };
        let manifests =
            context
                .list
                .iter()
                .zip(&context.live.manifests)
                .map(|(listed, (_, manifest))| FilteredManifest {
                    listed: listed.clone(),
                    goes: (0..manifest.len())
                        .map(|entry| goes(manifest, entry))
                        .collect(),
                    manifest: manifest.clone(),
                });
        manifests.collect()
    }
}

/// A manifest of the current snapshot, and which of its entries the next one leaves out.
#[derive(Clone)]
pub struct FilteredManifest {
    pub listed: ManifestFile,
    pub manifest: Arc<Manifest>,
    /// For each entry. Only a live one goes.
    pub goes: Vec<bool>,
}
