//! Checks on how data is laid out in files.

use std::collections::HashSet;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, percentile, saturating_sum, share};
use icesonde_spec::partition::{PartitionField, PartitionSpec, SortField, Transform};
use icesonde_table::live_files::EntryId;

use super::context::CheckContext;
use crate::bin_pack::{BinPackPlanner, FileGroup};
use crate::collect::bounds::{ColumnBounds, ValueRange};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::delete_costs::PartitionDeleteCost;
use crate::periods::partition_period;
use crate::rewrite_request::{RewriteOrder, RewriteRequest};
use crate::sort_overlap;
use crate::sort_overlap::PartitionOverlap;

/// Small files, and files without bounds, are a fault only if at least this many are at stake.
pub const MIN_FILES_SAVED: u64 = 10;

/// Small files are a fault in a table of any size if merging them would save this many.
pub const MANY_FILES_SAVED: u64 = 1000;

/// Partitions are too small only if there are at least this many.
pub const MIN_TINY_PARTITIONS: usize = 100;

/// Partitions are too small if their median size is under the target file size divided by this.
pub const TINY_PARTITION_DIVISOR: u64 = 64;

/// A partition is badly sorted if at least this many of its files share a stretch of values.
pub const MIN_OVERLAP_DEPTH: u64 = 4;

/// Files without bounds are a fault only if they are at least this share of the data bytes.
const MIN_UNBOUNDED_SHARE: f64 = 0.1;

/// What merging each partition's small files would save.
pub struct SmallFiles {
    /// Iceberg's planner, set to merge as few as two files.
    pub planner: BinPackPlanner,
    /// The groups that come out as fewer files.
    pub merged: Vec<FileGroup>,
    /// The number and the size of those groups' files.
    pub input: Amount,
    /// How many data files the snapshot has.
    pub data_file_count: u64,
    /// How many fewer it would have.
    pub files_saved: u64,
    /// The least saving that is a fault, which is a tenth of the files within fixed limits.
    pub threshold: u64,
}

impl SmallFiles {
    /// Plans a compaction of every selected partition.
    pub fn measure(context: &SnapshotContext) -> Result<Self> {
        let planner = BinPackPlanner {
            min_input_files: 2,
            ..BinPackPlanner::with_target(context.target_size())
        };
        let mut merged = planner.plan(context, context.partitions())?.groups;
        merged.retain(|group| (1..group.amount.files).contains(&group.output_files));

        let input: Amount = merged.iter().map(|group| group.amount).sum();
        let files = context.data_files().count() as u64;
        let saved = input.files - saturating_sum(merged.iter().map(|group| group.output_files));
        let threshold = files.div_ceil(10).clamp(MIN_FILES_SAVED, MANY_FILES_SAVED);
        Ok(Self {
            planner,
            merged,
            input,
            data_file_count: files,
            files_saved: saved,
            threshold,
        })
    }

    /// Returns the rewrite that merges them, or `None` if it saves too little.
    pub fn fix(&self) -> Option<RewriteRequest> {
        if self.files_saved < self.threshold {
            return None;
        }
        let partitions = self.merged.iter().flat_map(|group| &group.partitions);
        Some(RewriteRequest {
            planner: self.planner,
            order: RewriteOrder::BinPack,
            partitions: partitions.copied().collect(),
            largest_file_size: 0,
        })
    }
}

/// The sizes of the default spec's partitions.
pub struct PartitionSizes<'a> {
    /// Each partition's id, with the totals of its data and delete files.
    pub costs: Vec<&'a (u32, PartitionDeleteCost)>,
    /// The partitions' sizes in bytes, in ascending order.
    pub sizes: Vec<u64>,
    /// The median of those sizes, or 0 if there are none.
    pub median: u64,
    /// A median of fewer bytes than this is a fault.
    pub threshold: u64,
    /// The change of the spec that leaves the fewest partitions, if they are too many and too
    /// small.
    pub coarsening: Option<Coarsening<'a>>,
}

/// A partition field that is made coarser, or dropped.
pub struct Coarsening<'a> {
    /// The field of the default spec that changes.
    pub field: &'a PartitionField,
    /// Its new transform, or `None` to drop it.
    pub coarser: Option<Transform>,
    /// How many partitions are then left.
    pub partitions_after: u64,
}

impl<'a> PartitionSizes<'a> {
    /// Measures the partitions, and looks for a coarser spec if they are at fault.
    pub fn measure(check: &'a CheckContext<'a>) -> Result<Self> {
        let context = check.snapshot;
        let default_spec_id = context.table.metadata.default_spec_id;
        let costs: Vec<_> = check
            .partition_costs()?
            .iter()
            .filter(|(id, _)| context.live.partitions.get(*id).spec_id == default_spec_id)
            .collect();
        let partitions: Vec<_> = costs.iter().map(|(id, _)| *id).collect();
        let mut sizes: Vec<_> = costs.iter().map(|(_, cost)| cost.data.bytes).collect();
        sizes.sort_unstable();

        let median = percentile(&sizes, 50).unwrap_or(0.0) as u64;
        let threshold = context.target_size() / TINY_PARTITION_DIVISOR;
        let is_fault = sizes.len() >= MIN_TINY_PARTITIONS && median < threshold;
        let coarsening = match context.default_spec() {
            Some(spec) if is_fault => best_coarsening(context, spec, &partitions),
            _ => None,
        };

        Ok(Self {
            costs,
            sizes,
            median,
            threshold,
            coarsening,
        })
    }
}

/// Returns the change of one field that leaves the fewest of these partitions.
fn best_coarsening<'a>(
    context: &SnapshotContext,
    spec: &'a PartitionSpec,
    partitions: &[u32],
) -> Option<Coarsening<'a>> {
    let coarsen = |field: &'a PartitionField| {
        let coarser = coarser_transform(context, field);
        Coarsening {
            partitions_after: count_after_coarsening(context, partitions, field, coarser.as_ref()),
            field,
            coarser,
        }
    };
    spec.fields
        .iter()
        .filter(|field| field.term.transform != Transform::Void)
        .map(coarsen)
        .min_by_key(|coarsening| coarsening.partitions_after)
}

/// Returns the next coarser transform in time, or `None` if the field can only be dropped.
fn coarser_transform(context: &SnapshotContext, field: &PartitionField) -> Option<Transform> {
    let source_id = field.term.source_ids.first();
    let is_temporal = source_id.is_some_and(|id| context.table.columns.kind(*id).is_temporal());
    match field.term.transform {
        Transform::Hour => Some(Transform::Day),
        Transform::Day => Some(Transform::Month),
        Transform::Identity if is_temporal => Some(Transform::Month),
        Transform::Month => Some(Transform::Year),
        _ => None,
    }
}

/// Counts how many of these partitions are left when `field` is made coarser, or dropped.
fn count_after_coarsening(
    context: &SnapshotContext,
    partition_ids: &[u32],
    field: &PartitionField,
    coarser: Option<&Transform>,
) -> u64 {
    let partitions = &context.live.partitions;
    let coarser_value = |id: u32| {
        let time_format = match coarser? {
            Transform::Day => "%Y %j",
            Transform::Month => "%Y %m",
            _ => "%Y",
        };
        let value = partitions.value(id, field.field_id).flatten()?;
        let start = partition_period(context.table, &field.term, value)?.start;
        Some(start.format(time_format).to_string())
    };
    let other_values = |id: u32| -> Vec<_> {
        let partition = partitions.get(id);
        let with_values = partitions
            .fields(partition.spec_id)
            .iter()
            .zip(&partition.values);
        with_values
            .filter(|(other, _)| other.id != Some(field.field_id))
            .map(|(_, value)| value)
            .collect()
    };

    let distinct: HashSet<_> = partition_ids
        .iter()
        .map(|id| (other_values(*id), coarser_value(*id)))
        .collect();
    distinct.len() as u64
}

/// How far files overlap on the leading field of the table's sort order.
pub struct SortOverlap {
    /// The partitions in which too many files overlap.
    pub partitions: Vec<PartitionOverlap>,
    /// The most files of any partition that overlap.
    pub max_depth: u64,
}

impl SortOverlap {
    /// Measures every selected partition, by the bounds of the field's column.
    pub fn measure(context: &SnapshotContext, field: &SortField, column: &ColumnBounds) -> Self {
        let mut partitions = sort_overlap::measure_partitions(context, field, column);
        let deepest = partitions
            .iter()
            .map(|overlap| overlap.depth)
            .max()
            .unwrap_or(0);
        partitions.retain(|overlap| overlap.depth >= MIN_OVERLAP_DEPTH);
        Self {
            partitions,
            max_depth: deepest,
        }
    }
}

/// The data files that have bounds for no column.
pub struct FilesWithoutBounds<'a> {
    /// The files, except those that have no rows or only nulls.
    pub files: Vec<&'a LiveDataFile>,
    /// Their number and their size.
    pub amount: Amount,
    /// Their share of all data bytes, from 0 to 1.
    pub share: f64,
}

impl<'a> FilesWithoutBounds<'a> {
    /// Finds them by the columns whose bounds have been read.
    pub fn find(context: &'a SnapshotContext, columns: &[ColumnBounds]) -> Self {
        let files: Vec<_> = context
            .data_files()
            .filter(|file| file.rows > 0 && lacks_bounds(columns, file.entry_id))
            .collect();
        let amount: Amount = files.iter().map(|file| file.size).collect();
        let data_bytes = saturating_sum(context.data_files().map(|file| file.size));
        Self {
            files,
            amount,
            share: share(amount.bytes, data_bytes),
        }
    }

    /// Tells whether there are enough of them to report.
    pub fn is_fault(&self) -> bool {
        self.amount.files >= MIN_FILES_SAVED && self.share >= MIN_UNBOUNDED_SHARE
    }
}

/// Tells whether no column has a lower bound in the entry, though some column's range is unknown.
fn lacks_bounds(columns: &[ColumnBounds], entry_id: EntryId) -> bool {
    let has_no_bound = |column: &ColumnBounds| column.metrics(entry_id).lower_bound.is_none();
    let is_unknown =
        |column: &ColumnBounds| matches!(column.value_range(entry_id), ValueRange::Unknown);
    columns.iter().all(has_no_bound) && columns.iter().any(is_unknown)
}
