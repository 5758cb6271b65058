//! Finds the partitions that lie wholly before a date, and the files that dropping them removes.

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use icesonde_spec::manifest::{EntryStatus, FileContent, Manifest};
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::partition::{PartitionField, Transform};
use icesonde_spec::value_kind::ValueKind;

use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::periods::{Period, partition_period};

/// The partitions that end by some time, by one column. All times are in UTC.
pub struct OldPartitions {
    /// The time by which they end. It is earlier than requested if that time falls inside a
    /// partition, which then stays whole so that no file is rewritten.
    pub cutoff: NaiveDateTime,
    /// The time that was requested.
    pub requested: NaiveDateTime,
    /// The ids of the old partitions.
    pub partitions: Vec<u32>,
    /// The distinct times at which they begin.
    pub starts: BTreeSet<NaiveDateTime>,
    /// Their live data files.
    pub files: Vec<LiveDataFile>,
    /// Whether some files are of a spec that gives no date for the column, and so may hold older
    /// rows too.
    pub has_other_specs: bool,
    /// The number of data files whose partition gives no date for the column. Those in the
    /// partition of nulls are not counted.
    pub undated_files: u64,
    /// The field id of the column whose partitions are dated.
    pub column: i32,
}

/// A manifest of the current snapshot, and which of its entries the next one leaves out.
#[derive(Clone)]
pub struct FilteredManifest {
    /// The manifest's record in the manifest list.
    pub manifest_file: ManifestFile,
    /// The manifest's entries.
    pub manifest: Arc<Manifest>,
    /// Whether each entry's file is removed. Only a live one can be.
    pub is_removed: Vec<bool>,
}

/// What a partition's value says about the times in one column.
#[derive(Clone, Copy)]
struct PartitionTime<'a> {
    /// The finest partition field that is made from the column.
    field: &'a PartitionField,
    /// The start and the end of the time that it covers, or `None` if its value is null.
    period: Option<Period>,
}

impl OldPartitions {
    /// Finds the partitions of this column that end by `requested`, which is in UTC.
    pub fn find(context: &SnapshotContext, column: i32, requested: NaiveDateTime) -> Self {
        let partitions: Vec<_> = context
            .partitions()
            .map(|(id, files)| (id, files, partition_time(context, id, column)))
            .collect();
        let cutoff = partitions
            .iter()
            .filter_map(|(_, _, time)| time.as_ref()?.start_if_split_by(requested))
            .min()
            .unwrap_or(requested);

        let mut old = Self {
            cutoff,
            requested,
            partitions: Vec::new(),
            starts: BTreeSet::new(),
            files: Vec::new(),
            has_other_specs: false,
            undated_files: 0,
            column,
        };
        for (id, files, time) in partitions {
            let Some(time) = time else {
                old.undated_files += files.len() as u64;
                // Text that is no date has a partition of its own, which a list of the dates
                // leaves alone.
                old.has_other_specs |= !is_partitioned_by_text(context, id, column);
                continue;
            };
            if let Some(Period { start, end }) = time.period
                && end <= cutoff
            {
                old.partitions.push(id);
                old.starts.insert(start);
                old.files.extend(files);
            }
        }
        old
    }

    /// Returns every manifest of the snapshot, with the data and delete files that are removed.
    /// The snapshot must have been read whole.
    pub fn filter_manifests(&self, context: &SnapshotContext) -> Vec<FilteredManifest> {
        let partitions: HashSet<_> = self.partitions.iter().copied().collect();
        let paths: HashSet<_> = self
            .files
            .iter()
            .map(|file| context.live.path(file.entry_id))
            .collect();
        let is_removed = |manifest: &Manifest, entry: usize| {
            if manifest.status[entry] == EntryStatus::Deleted {
                return false;
            }
            // A position delete that names its data file follows that file, whichever partition
            // it is recorded in.
            match referenced_data_file(manifest, entry) {
                Some(data_file) => paths.contains(data_file),
                None => partitions.contains(&manifest.partition[entry]),
            }
        };

        let manifests = context.manifest_list.iter().zip(&context.live.manifests);
        manifests
            .map(|(listed, (_, manifest))| FilteredManifest {
                manifest_file: listed.clone(),
                manifest: manifest.clone(),
                is_removed: (0..manifest.len())
                    .map(|entry| is_removed(manifest, entry))
                    .collect(),
            })
            .collect()
    }
}

impl PartitionTime<'_> {
    /// Returns the partition's start, if `time` falls strictly inside it.
    fn start_if_split_by(&self, time: NaiveDateTime) -> Option<NaiveDateTime> {
        let Period { start, end } = self.period?;
        if start < time && time < end {
            truncate_time(time, &self.field.term.transform)
        } else {
            None
        }
    }
}

/// Returns the field ids of the columns by which some data is partitioned in time, in order.
pub fn dated_columns(context: &SnapshotContext) -> Vec<i32> {
    let specs = &context.table.metadata.partition_specs;
    let source_columns: BTreeSet<_> = specs
        .iter()
        .flat_map(|spec| &spec.fields)
        .flat_map(|field| &field.term.source_ids)
        .copied()
        .collect();
    let is_dated = |column: &i32| {
        let mut partitions = context.partitions();
        partitions.any(|(id, _)| partition_start(context, id, *column).is_some())
    };
    source_columns.into_iter().filter(is_dated).collect()
}

/// Returns the days on which the column's first and last partitions begin, or `None` if no
/// partition has a date in it.
pub fn first_and_last_start(
    context: &SnapshotContext,
    column: i32,
) -> Option<RangeInclusive<NaiveDate>> {
    let days = context
        .partitions()
        .filter_map(|(id, _)| Some(partition_start(context, id, column)?.date()));
    Some(days.clone().min()?..=days.max()?)
}

fn partition_start(
    context: &SnapshotContext,
    partition: u32,
    column: i32,
) -> Option<NaiveDateTime> {
    Some(partition_time(context, partition, column)?.period?.start)
}

/// Returns `None` if no field of the partition has a date or a null for the column.
fn partition_time<'a>(
    context: &SnapshotContext<'a>,
    partition: u32,
    column: i32,
) -> Option<PartitionTime<'a>> {
    let time_of = |field: &'a PartitionField| {
        let covered = match context.live.partitions.value(partition, field.field_id)? {
            Some(value) => Some(partition_period(context.table, &field.term, value)?),
            None => None,
        };
        Some(PartitionTime {
            field,
            period: covered,
        })
    };
    let spec = context.spec_of(partition)?;
    spec.fields
        .iter()
        .filter(|field| field.term.source_ids == [column])
        .filter_map(time_of)
        .min_by_key(|time| time.period.map(|Period { start, end }| end - start))
}

/// Returns the start of the partition that holds `time` under this transform.
fn truncate_time(time: NaiveDateTime, transform: &Transform) -> Option<NaiveDateTime> {
    let day = match transform {
        Transform::Hour => return time.date().and_hms_opt(time.hour(), 0, 0),
        Transform::Year => time.date().with_ordinal(1)?,
        Transform::Month => time.date().with_day(1)?,
        _ => time.date(),
    };
    Some(day.and_time(NaiveTime::MIN))
}

/// Tells whether the column is a string, and the partition's spec has an identity field of it.
fn is_partitioned_by_text(context: &SnapshotContext, partition: u32, column: i32) -> bool {
    let is_identity = |field: &PartitionField| {
        field.term.source_ids == [column] && field.term.transform == Transform::Identity
    };
    context.table.columns.kind(column) == ValueKind::String
        && context
            .spec_of(partition)
            .is_some_and(|spec| spec.fields.iter().any(is_identity))
}

/// Returns the one data file that a position delete file or a deletion vector names, if it does.
fn referenced_data_file(manifest: &Manifest, entry: usize) -> Option<&str> {
    if manifest.content[entry] != FileContent::PositionDeletes {
        return None;
    }
    manifest.delete_details(entry)?.data_file.as_deref()
}
