//! A rewrite of data files, in the terms of Iceberg's `rewrite_data_files`. Any engine can be asked for it.

use std::collections::BTreeSet;

use icesonde_spec::partition::{SortField, Term, Transform};

use crate::bin_pack::BinPackPlanner;
use crate::context::SnapshotContext;

#[derive(Clone, PartialEq)]
pub enum RewriteOrder {
    BinPack,
    /// By the table's own order.
    Declared,
    Sort(Vec<SortField>),
    Z(Vec<i32>),
}

#[derive(Clone, PartialEq)]
pub struct RewriteRequest {
    pub planner: BinPackPlanner,
    pub order: RewriteOrder,
    pub partitions: BTreeSet<u32>,
    /// Of the files that must be rewritten.
    pub largest: u64,
}

impl RewriteOrder {
    /// Ascending, with nulls first.
    pub fn by_columns(ids: &[i32]) -> Self {
        let field = |id: &i32| SortField {
            term: Term {
                source_ids: vec![*id],
                transform: Transform::Identity,
            },
            direction: "asc".to_owned(),
            null_order: "nulls-first".to_owned(),
        };
        Self::Sort(ids.iter().map(field).collect())
    }
}

impl RewriteRequest {
    /// Of every file in these partitions.
    pub fn all(context: &SnapshotContext, order: RewriteOrder, partitions: BTreeSet<u32>) -> Self {
        let files = context
            .all_partitions()
            .filter(|(id, _)| partitions.contains(id))
            .flat_map(|(_, files)| files);
        let largest = files.map(|file| file.size).max().unwrap_or(0);
        Self {
            planner: BinPackPlanner {
                rewrites_all: true,
                ..BinPackPlanner::with_target(context.target_size())
            },
            order,
            partitions,
            largest,
        }
    }
}
