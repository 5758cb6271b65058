//! Checks on delete files.

use icesonde_core::Result;
use icesonde_core::amount::{Amount, share};
use icesonde_spec::manifest::FileContent;
use icesonde_table::live_files::{EntryId, EntryRef};

use super::context::CheckContext;
use crate::bin_pack::BinPackPlanner;
use crate::context::SnapshotContext;
use crate::delete_costs::PartitionDeleteCost;
use crate::rewrite_request::{RewriteOrder, RewriteRequest};

/// A partition is at fault if at least this many delete files apply to one of its data files.
pub const MIN_DELETES_PER_FILE: u64 = 5;

/// A partition is at fault if its delete files hold at least this share of its number of rows.
const MIN_DELETED_SHARE: f64 = 0.1;

/// Dangling delete files are a fault once there are this many.
pub const MIN_DANGLING_FILES: u64 = 5;

/// How much delete files weigh on reads.
pub struct DeleteLoad<'a> {
    /// The id and the cost of each partition in which they pass a threshold.
    pub heavy_partitions: Vec<&'a (u32, PartitionDeleteCost)>,
    /// The most delete files that apply to one data file.
    pub max_per_data_file: u64,
}

impl<'a> DeleteLoad<'a> {
    /// Measures every selected partition.
    pub fn measure(check: &'a CheckContext) -> Result<Self> {
        let costs = check.partition_costs()?;
        let is_heavy = |cost: &PartitionDeleteCost| {
            cost.max_per_data_file >= MIN_DELETES_PER_FILE
                || share(cost.delete_rows(), cost.rows) >= MIN_DELETED_SHARE
        };
        let most_per_file = costs.iter().map(|(_, cost)| cost.max_per_data_file).max();
        Ok(Self {
            heavy_partitions: costs.iter().filter(|(_, cost)| is_heavy(cost)).collect(),
            max_per_data_file: most_per_file.unwrap_or(0),
        })
    }

    /// Returns the rewrite of every data file that has deletes, in the heavy partitions.
    pub fn fix(&self, context: &SnapshotContext) -> RewriteRequest {
        let planner = BinPackPlanner {
            delete_file_threshold: 1,
            ..BinPackPlanner::with_target(context.target_size())
        };
        let largest = self
            .heavy_partitions
            .iter()
            .map(|(_, cost)| cost.largest_with_deletes)
            .max();
        RewriteRequest {
            planner,
            order: RewriteOrder::BinPack,
            partitions: self
                .heavy_partitions
                .iter()
                .map(|(partition, _)| *partition)
                .collect(),
            largest_file_size: largest.unwrap_or(0),
        }
    }
}

/// The delete files that apply to no live data file.
pub struct DanglingDeletes {
    /// The manifest entries that list them.
    pub files: Vec<EntryId>,
    /// Their number and their size.
    pub amount: Amount,
    /// Whether any of them is a position delete file or a deletion vector.
    pub has_positions: bool,
    /// Whether any of them is an equality delete file.
    pub has_equalities: bool,
}

impl DanglingDeletes {
    /// Finds them. It fails unless the snapshot has been read whole.
    pub fn find(context: &SnapshotContext) -> Result<Self> {
        context.require_fully_read()?;
        let files = context
            .delete_costs()?
            .find_dangling(context.data_files())?;

        let entries = || files.iter().map(|entry_id| context.live.entry(*entry_id));
        let has_content = |content| {
            entries().any(|EntryRef { manifest, entry }| manifest.content[entry] == content)
        };
        Ok(Self {
            amount: entries()
                .map(|EntryRef { manifest, entry }| manifest.content_size(entry))
                .collect(),
            has_positions: has_content(FileContent::PositionDeletes),
            has_equalities: has_content(FileContent::EqualityDeletes),
            files,
        })
    }

    /// Tells whether there are enough of them to report.
    pub fn is_fault(&self) -> bool {
        self.amount.files >= MIN_DANGLING_FILES
    }
}
