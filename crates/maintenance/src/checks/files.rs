//! Checks on how data is laid out in files.

use std::collections::HashSet;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, percentile, share, total};
use icesonde_spec::partition::{PartitionField, PartitionSpec, SortField, Transform};

use super::context::CheckContext;
use crate::bin_pack::{BinPackPlanner, FileGroup};
use crate::collect::bounds::{ColumnBounds, ValueRange};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::delete_costs::PartitionDeleteCost;
use crate::periods::period;
use crate::rewrite_request::{RewriteOrder, RewriteRequest};
use crate::sort_overlap;
use crate::sort_overlap::PartitionOverlap;

pub const LEAST_FILES_SAVED: u64 = 10;

pub const ALWAYS_ENOUGH_FILES_SAVED: u64 = 1000;

pub const LEAST_PARTITIONS: usize = 100;

pub const TINY_FRACTION: u64 = 64;

pub const LEAST_DEPTH: u64 = 4;

/// The partitions of the default spec that are left when `field` is made coarser, or dropped.
pub(crate) fn partitions_after(
    context: &SnapshotContext,
    partitions: &[u32],
    field: &PartitionField,
    coarser: Option<&Transform>,
) -> u64 {
    let all = &context.live.partitions;
    let key = |id: &u32| {
        let others = all
            .fields(all.get(*id).spec_id)
            .iter()
            .zip(&all.get(*id).values)
            .filter(|(one, _)| one.id != Some(field.field_id));
        let start = all
            .value(*id, field.field_id)
            .flatten()
            .and_then(|value| period(context.table, &field.term, value));
        let format = coarser.map(|transform| match transform {
            Transform::Day => "%Y %j",
            Transform::Month => "%Y %m",
            _ => "%Y",
        });
        (
            Vec::from_iter(others.map(|(_, value)| value)),
            start
                .zip(format)
                .map(|([start, _], format)| start.format(format).to_string()),
        )
    };
    partitions.iter().map(key).collect::<HashSet<_>>().len() as u64
}

/// What merging each partition's small files would save.
pub struct SmallFiles {
    /// The planner that merges any two.
    pub planner: BinPackPlanner,
    /// The groups that come out as fewer files.
    pub merged: Vec<FileGroup>,
    /// The files of those groups.
    pub input: Amount,
    /// How many data files the snapshot has.
    pub files: u64,
    /// How many fewer it would have.
    pub saved: u64,
    /// The least saving that is a fault.
    pub threshold: u64,
}

impl SmallFiles {
    /// Plans a compaction of every partition.
    pub fn measure(context: &SnapshotContext) -> Result<Self> {
        let planner = BinPackPlanner {
            min_input_files: 2,
            ..BinPackPlanner::with_target(context.target_size())
        };
        let mut merged = planner.plan(context, context.partitions())?.groups;
        merged.retain(|group| (1..group.amount.files).contains(&group.outputs));
        let input: Amount = merged.iter().map(|group| group.amount).sum();
        let files = context.files().count() as u64;
        let saved = input.files - total(merged.iter().map(|group| group.outputs));
        let threshold = files
            .div_ceil(10)
            .clamp(LEAST_FILES_SAVED, ALWAYS_ENOUGH_FILES_SAVED);
        Ok(Self {
            planner,
            merged,
            input,
            files,
            saved,
            threshold,
        })
    }

    /// The rewrite that merges them, if it saves enough.
    pub fn fix(&self) -> Option<RewriteRequest> {
        let partitions = self
            .merged
            .iter()
            .flat_map(|group| group.partitions.iter().copied())
            .collect();
        (self.saved >= self.threshold).then_some(RewriteRequest {
            planner: self.planner,
            order: RewriteOrder::BinPack,
            partitions,
            largest: 0,
        })
    }
}

/// The sizes of the default spec's partitions.
pub struct PartitionSizes<'a> {
    /// Each partition's id and load.
    pub loads: Vec<&'a (u32, PartitionDeleteCost)>,
    /// Their sizes in bytes, sorted.
    pub sizes: Vec<u64>,
    /// The median of those.
    pub median: u64,
    /// A median under this is a fault.
    pub threshold: u64,
    /// The change of the spec that leaves the fewest partitions, if they are too many and too small.
    pub coarsening: Option<Coarsening<'a>>,
}

/// A partition field that is made coarser, or dropped.
pub struct Coarsening<'a> {
    /// The field of the default spec.
    pub field: &'a PartitionField,
    /// Its new transform, or `None` to drop it.
    pub coarser: Option<Transform>,
    /// How many partitions are then left.
    pub partitions_after: u64,
}

impl<'a> PartitionSizes<'a> {
    /// Measures them, and looks for a coarser spec if they are at fault.
    pub fn measure(check: &'a CheckContext<'a>) -> Result<Self> {
        let context = check.case;
        let default_spec = context.table.metadata.default_spec_id;
        let loads: Vec<_> = check
            .partition_costs()?
            .iter()
            .filter(|(id, _)| context.live.partitions.get(*id).spec_id == default_spec)
            .collect();
        let (partitions, mut sizes): (Vec<u32>, Vec<u64>) = loads
            .iter()
            .map(|(id, load)| (*id, load.data.bytes))
            .unzip();
        sizes.sort_unstable();
        let median = percentile(&sizes, 50).unwrap_or(0.0) as u64;
        let threshold = context.target_size() / TINY_FRACTION;
        let faulty_spec = context
            .default_spec()
            .filter(|_| sizes.len() >= LEAST_PARTITIONS && median < threshold);
        let coarsening = faulty_spec.and_then(|spec| best_coarsening(context, spec, &partitions));
        Ok(Self {
            loads,
            sizes,
            median,
            threshold,
            coarsening,
        })
    }
}

fn best_coarsening<'a>(
    context: &SnapshotContext,
    spec: &'a PartitionSpec,
    partitions: &[u32],
) -> Option<Coarsening<'a>> {
    let changes = spec
        .fields
        .iter()
        .filter(|field| field.term.transform != Transform::Void)
        .map(|field| {
            let is_date = field
                .term
                .source_ids
                .first()
                .is_some_and(|id| context.table.columns.kind(*id).is_temporal());
            let coarser = match field.term.transform {
                Transform::Hour => Some(Transform::Day),
                Transform::Day => Some(Transform::Month),
                Transform::Identity if is_date => Some(Transform::Month),
                Transform::Month => Some(Transform::Year),
                _ => None,
            };
            Coarsening {
                partitions_after: partitions_after(context, partitions, field, coarser.as_ref()),
                field,
                coarser,
            }
        });

    changes.min_by_key(|change| change.partitions_after)
}

/// How far files overlap on the leading field of the table's sort order.
pub struct SortOverlap {
    /// The partitions in which too many do.
    pub partitions: Vec<PartitionOverlap>,
    /// The most files of any partition that overlap.
    pub deepest: u64,
}

impl SortOverlap {
    /// Measures them by the bounds of the field's column.
    pub fn measure(context: &SnapshotContext, field: &SortField, column: &ColumnBounds) -> Self {
        let mut partitions = sort_overlap::disorder(context, field, column);
        let deepest = partitions
            .iter()
            .map(|disorder| disorder.depth)
            .max()
            .unwrap_or(0);
        partitions.retain(|disorder| disorder.depth >= LEAST_DEPTH);
        Self {
            partitions,
            deepest,
        }
    }
}

/// The data files that have bounds for no column.
pub struct WithoutBounds<'a> {
    /// The files.
    pub files: Vec<&'a LiveDataFile>,
    /// How many they are, and their size.
    pub amount: Amount,
    /// Their share of all data bytes.
    pub share: f64,
}

impl<'a> WithoutBounds<'a> {
    /// Finds them by the columns whose bounds have been read.
    pub fn find(context: &'a SnapshotContext, columns: &[ColumnBounds]) -> Self {
        let is_bare = |place| {
            columns
                .iter()
                .all(|column| column.metrics(place).lower_bound.is_none())
                && columns
                    .iter()
                    .any(|column| matches!(column.extent(place), ValueRange::Unknown))
        };
        let files: Vec<_> = context
            .files()
            .filter(|file| file.rows > 0 && is_bare(file.place))
            .collect();
        let amount: Amount = files.iter().map(|file| file.size).collect();
        Self {
            share: share(amount.bytes, total(context.files().map(|file| file.size))),
            files,
            amount,
        }
    }

    /// Whether there are enough of them to report.
    pub fn is_fault(&self) -> bool {
        self.amount.files >= LEAST_FILES_SAVED && self.share >= 0.1
    }
}
