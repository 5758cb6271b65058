//! A compaction in the terms of Iceberg's `rewrite_data_files`, which any engine can be asked for.

use std::collections::BTreeSet;

use icesonde_spec::partition::{SortField, Term, Transform};

use crate::bin_pack::BinPackPlanner;
use crate::context::SnapshotContext;

/// The order in which a rewrite writes its rows.
#[derive(Clone, PartialEq)]
pub enum RewriteOrder {
    /// No order is asked for.
    BinPack,
    /// The rows are sorted by the table's own sort order.
    TableSortOrder,
    /// The rows are sorted by these fields.
    Sort(Vec<SortField>),
    /// The rows are z-ordered by the columns with these field ids.
    ZOrder(Vec<i32>),
}

/// The arguments of one `rewrite_data_files`.
#[derive(Clone, PartialEq)]
pub struct RewriteRequest {
    /// The options by which files are chosen.
    pub planner: BinPackPlanner,
    /// The order of the new files' rows.
    pub order: RewriteOrder,
    /// The ids of the partitions to cover.
    pub partitions: BTreeSet<u32>,
    /// The size in bytes of the largest file that must be rewritten, for an engine that chooses by
    /// size alone. It is 0 if the planner's minimum size is enough.
    pub largest_file_size: u64,
}

impl RewriteOrder {
    /// Sorts by the columns with these field ids, ascending and with nulls first.
    pub fn by_columns(field_ids: &[i32]) -> Self {
        let sort_field = |field_id: &i32| SortField {
            term: Term {
                source_ids: vec![*field_id],
                transform: Transform::Identity,
            },
            direction: "asc".to_owned(),
            null_order: "nulls-first".to_owned(),
        };
        Self::Sort(field_ids.iter().map(sort_field).collect())
    }
}

impl RewriteRequest {
    /// Asks for a rewrite of every data file in these partitions, at the table's target size.
    pub fn for_all_files(
        context: &SnapshotContext,
        order: RewriteOrder,
        partitions: BTreeSet<u32>,
    ) -> Self {
        let files = context
            .all_partitions()
            .filter(|(partition, _)| partitions.contains(partition))
            .flat_map(|(_, files)| files);
        let largest = files.map(|file| file.size).max().unwrap_or(0);
        let planner = BinPackPlanner {
            rewrites_all: true,
            ..BinPackPlanner::with_target(context.target_size())
        };
        Self {
            planner,
            order,
            partitions,
            largest_file_size: largest,
        }
    }
}
