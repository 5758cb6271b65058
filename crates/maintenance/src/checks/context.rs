//! What several checks share.

use std::cell::OnceCell;

use icesonde_core::Result;
use icesonde_core::amount::{share, total};
use icesonde_table::properties::property;

use super::flaws::Flaws;
use crate::context::SnapshotContext;
use crate::delete_costs::PartitionDeleteCost;

/// A case, with what several checks share.
pub struct CheckContext<'a> {
    pub case: &'a SnapshotContext<'a>,
    flaws: OnceCell<std::sync::Arc<Flaws>>,
    loads: OnceCell<Result<Vec<(u32, PartitionDeleteCost)>>>,
}

impl<'a> CheckContext<'a> {
    pub fn new(case: &'a SnapshotContext<'a>) -> Self {
        Self {
            case,
            flaws: OnceCell::new(),
            loads: OnceCell::new(),
        }
    }

    pub fn flaws(&self) -> &std::sync::Arc<Flaws> {
        self.flaws.get_or_init(|| Flaws::of(self.case).into())
    }

    pub(crate) fn partition_costs(&self) -> Result<&[(u32, PartitionDeleteCost)]> {
        let each = || {
            self.case
                .partitions()
                .map(|(id, files)| Ok((id, self.case.burdens()?.load(files)?)))
                .collect()
        };
        self.loads
            .get_or_init(each)
            .as_deref()
            .map_err(Clone::clone)
    }

    /// What opening a file is worth in bytes, as Iceberg reckons it when it plans splits.
    pub fn open_cost(&self, files: u64) -> u64 {
        files.saturating_mul(
            property(self.case.table, "read.split.open-file-cost")
                .ok()
                .flatten()
                .unwrap_or(4 << 20),
        )
    }

    /// The share of a full scan's cost that these bytes are, with each open of a file counted as some.
    pub fn share_of_scan(&self, saved: u64) -> f64 {
        let loads = self
            .partition_costs()
            .unwrap_or_default()
            .iter()
            .flat_map(|(_, load)| [load.data, load.applied]);
        let manifests = self
            .case
            .list
            .iter()
            .map(|file| total([file.manifest_length.unwrap_or(0), self.open_cost(1)]));
        let whole = total(
            loads
                .map(|amount| total([amount.bytes, self.open_cost(amount.files)]))
                .chain(manifests),
        );
        share(saved, whole).min(1.0)
    }
}
