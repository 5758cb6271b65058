//! Checks on how data is laid out in files.

use std::collections::{HashMap, HashSet};

use icesonde_core::Result;
use icesonde_core::amount::{Amount, percentile, saturating_add_to, saturating_sum, share};
use icesonde_spec::partition::{PartitionField, PartitionSpec, SortField, Transform};
use icesonde_table::live_files::EntryId;

use super::context::CheckContext;
use crate::bin_pack::{BinPackPlan, BinPackPlanner};
use crate::collect::bounds::{ColumnBounds, ValueRange};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::delete_costs::PartitionDeleteCost;
use crate::periods::partition_period;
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
    /// The number and the size of the small files that are rewritten.
    pub small: Amount,
    /// How many partitions they are in.
    pub partitions: u64,
    /// How many data files the snapshot has.
    pub data_file_count: u64,
    /// About how many fewer it would have, if no oversized file were divided.
    pub files_saved: u64,
    /// The least saving that is a fault, which is a tenth of the files within fixed limits.
    pub threshold: u64,
}

impl SmallFiles {
    /// Returns Iceberg's planner, set to merge as few as two files.
    pub fn planner(context: &SnapshotContext) -> BinPackPlanner {
        BinPackPlanner {
            min_input_files: 2,
            ..BinPackPlanner::with_target(context.target_size())
        }
    }

    /// Measures a plan that [`Self::planner`] has made.
    pub fn measure(context: &SnapshotContext, plan: &BinPackPlan) -> Self {
        let planner = Self::planner(context);
        let mut small = Amount::default();
        let mut partitions = HashSet::new();
        let mut saved = 0_u64;
        let mut added = 0_u64;
        for group in plan.groups_to_rewrite() {
            saved += group.amount.files.saturating_sub(group.files_when_merged());
            if group.changes_spec {
                added += group.files_when_merged().saturating_sub(group.amount.files);
            }
            let mut last_partition = None;
            for file in group.data_files() {
                if file.size < planner.min_size {
                    small.add_file(file.size);
                    let partition = context.live.partition(file.entry_id);
                    if last_partition.replace(partition) != Some(partition) {
                        partitions.insert(partition);
                    }
                }
            }
        }

        let files = context.data_files().count() as u64;
        Self {
            small,
            partitions: partitions.len() as u64,
            data_file_count: files,
            files_saved: saved.saturating_sub(added).min(small.files),
            threshold: files.div_ceil(10).clamp(MIN_FILES_SAVED, MANY_FILES_SAVED),
        }
    }

    /// Tells whether merging them saves enough to report.
    pub fn is_fault(&self) -> bool {
        self.files_saved >= self.threshold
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
    /// The change of the spec that mends it, if the partitions are too many and too small.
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
    /// Whether those are no longer too many and too small.
    pub is_enough: bool,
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
        let mut sizes: Vec<_> = costs.iter().map(|(_, cost)| cost.data.bytes).collect();
        sizes.sort_unstable();

        let median = percentile(&sizes, 50).unwrap_or(0.0) as u64;
        let threshold = context.target_size() / TINY_PARTITION_DIVISOR;
        let coarsening = match context.default_spec() {
            Some(spec) if are_tiny(&sizes, threshold) => {
                best_coarsening(context, spec, &costs, threshold)
            }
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

/// Tells whether partitions of these sorted sizes are too many and too small.
fn are_tiny(sizes: &[u64], threshold: u64) -> bool {
    sizes.len() >= MIN_TINY_PARTITIONS
        && percentile(sizes, 50).is_some_and(|median| (median as u64) < threshold)
}

/// Makes each field coarser until that is enough, and returns the change that leaves the fewest
/// partitions.
fn best_coarsening<'a>(
    context: &SnapshotContext,
    spec: &'a PartitionSpec,
    costs: &[&(u32, PartitionDeleteCost)],
    threshold: u64,
) -> Option<Coarsening<'a>> {
    let coarsen = |field: &'a PartitionField| {
        let mut coarser = coarser_transform(context, field, &field.term.transform);
        loop {
            let sizes = sizes_after_coarsening(context, costs, field, coarser.as_ref());
            // Merged files take fewer bytes than their parts, so the size must pass with room.
            let is_enough = !are_tiny(&sizes, threshold.saturating_mul(2));
            match &coarser {
                Some(transform) if !is_enough => {
                    coarser = coarser_transform(context, field, transform);
                }
                _ => {
                    return Coarsening {
                        field,
                        coarser,
                        partitions_after: sizes.len() as u64,
                        is_enough,
                    };
                }
            }
        }
    };
    spec.fields
        .iter()
        .filter(|field| field.term.transform != Transform::Void)
        .map(coarsen)
        .min_by_key(|coarsening| (!coarsening.is_enough, coarsening.partitions_after))
}

/// Returns the next coarser transform in time, or `None` if the field can only be dropped.
fn coarser_transform(
    context: &SnapshotContext,
    field: &PartitionField,
    transform: &Transform,
) -> Option<Transform> {
    let source_id = field.term.source_ids.first();
    let is_temporal = source_id.is_some_and(|id| context.table.columns.kind(*id).is_temporal());
    match transform {
        Transform::Hour => Some(Transform::Day),
        Transform::Day => Some(Transform::Month),
        Transform::Identity if is_temporal => Some(Transform::Month),
        Transform::Month => Some(Transform::Year),
        _ => None,
    }
}

/// Returns the sorted sizes of the partitions that are left when `field` is made coarser, or dropped.
fn sizes_after_coarsening(
    context: &SnapshotContext,
    costs: &[&(u32, PartitionDeleteCost)],
    field: &PartitionField,
    coarser: Option<&Transform>,
) -> Vec<u64> {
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

    let mut sizes = HashMap::new();
    for (id, cost) in costs {
        let size = sizes.entry((other_values(*id), coarser_value(*id)));
        saturating_add_to(size.or_default(), cost.data.bytes);
    }
    let mut sizes = Vec::from_iter(sizes.into_values());
    sizes.sort_unstable();
    sizes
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
