//! Checks on delete files.

use icesonde_core::Result;
use icesonde_core::amount::{Amount, share};
use icesonde_spec::manifest::FileContent;
use icesonde_table::live_files::EntryId;

use super::context::CheckContext;
use crate::bin_pack::BinPackPlanner;
use crate::context::SnapshotContext;
use crate::delete_costs::PartitionDeleteCost;
use crate::rewrite_request::{RewriteOrder, RewriteRequest};

pub const LEAST_PER_FILE: u64 = 5;

pub(crate) const LEAST_DELETED_SHARE: f64 = 0.1;

pub const LEAST_DANGLING: u64 = 5;

/// How much delete files weigh on reads.
pub struct DeleteLoad<'a> {
    /// The partitions in which they pass a threshold.
    pub heavy: Vec<&'a (u32, PartitionDeleteCost)>,
    /// The most delete files that apply to one data file.
    pub most_per_file: u64,
}

impl<'a> DeleteLoad<'a> {
    /// Measures every partition.
    pub fn measure(check: &'a CheckContext) -> Result<Self> {
        let loads = check.partition_costs()?;
        let is_heavy = |load: &PartitionDeleteCost| {
            load.most_per_file >= LEAST_PER_FILE
                || share(load.delete_rows(), load.rows) >= LEAST_DELETED_SHARE
        };
        Ok(Self {
            heavy: loads.iter().filter(|(_, load)| is_heavy(load)).collect(),
            most_per_file: loads
                .iter()
                .map(|(_, load)| load.most_per_file)
                .max()
                .unwrap_or(0),
        })
    }

    /// The rewrite of every data file that has deletes, in the heavy partitions.
    pub fn fix(&self, context: &SnapshotContext) -> RewriteRequest {
        RewriteRequest {
            planner: BinPackPlanner {
                delete_files: 1,
                ..BinPackPlanner::with_target(context.target_size())
            },
            order: RewriteOrder::BinPack,
            partitions: self.heavy.iter().map(|(id, _)| *id).collect(),
            largest: self
                .heavy
                .iter()
                .map(|(_, load)| load.largest_with_deletes)
                .max()
                .unwrap_or(0),
        }
    }
}

/// The delete files that apply to no live data file.
pub struct DanglingDeletes {
    /// Their entries.
    pub files: Vec<EntryId>,
    /// How many they are, and their size.
    pub amount: Amount,
    /// Whether any of them is a position delete file or a deletion vector.
    pub has_positions: bool,
    /// Whether any of them is an equality delete file.
    pub has_equalities: bool,
}

impl DanglingDeletes {
    /// Finds them in a snapshot that has been read whole.
    pub fn find(context: &SnapshotContext) -> Result<Self> {
        context.need_whole()?;
        let files = context.burdens()?.dangling(context.files())?;
        let entries = || files.iter().map(|place| context.live.entry(*place));
        let has = |content| entries().any(|(manifest, entry)| manifest.content[entry] == content);
        Ok(Self {
            amount: entries()
                .map(|(manifest, entry)| manifest.content_size(entry))
                .collect(),
            has_positions: has(FileContent::PositionDeletes),
            has_equalities: has(FileContent::EqualityDeletes),
            files,
        })
    }

    /// Whether there are enough of them to report.
    pub fn is_fault(&self) -> bool {
        self.amount.files >= LEAST_DANGLING
    }
}
