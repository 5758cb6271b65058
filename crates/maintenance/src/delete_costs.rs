//! What delete files add to the reading of data files.
//!
//! Which delete files apply to a data file is decided by [`icesonde_spec::delete_index`].

use std::ops::Range;
use std::sync::Arc;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, saturating_add_to, saturating_sum, share};
use icesonde_spec::delete_index::{ApplicableDeletes, DeleteIndex};
use icesonde_spec::manifest::FileContent;
use icesonde_table::delete_files;
use icesonde_table::delete_files::AttachedDeletes;
use icesonde_table::live_files::{EntryId, EntryRef, LiveFiles};

use crate::data_file::LiveDataFile;

/// An index of a snapshot's delete files, with their sizes and record counts.
pub struct DeleteCosts {
    live: Arc<LiveFiles>,
    index: DeleteIndex<EntryId>,
    /// The sums over the index's files before each one, and then over all, so that a run of any
    /// length is summed in one step.
    sums_before: Vec<PrefixSum>,
}

#[derive(Clone, Copy, Default)]
struct PrefixSum {
    bytes: u128,
    rows: u128,
}

/// The totals of some delete files, each counted whole.
#[derive(Clone, Copy, Default)]
pub struct DeleteCost {
    /// The number of position delete files and deletion vectors.
    pub position_files: u64,
    /// The number of positions that those hold.
    pub position_rows: u64,
    /// The number of equality delete files.
    pub equality_files: u64,
    /// The number of keys that those hold.
    pub equality_rows: u64,
    /// The size of all of them in bytes. A deletion vector counts with its blob's size.
    pub bytes: u64,
}

/// How much delete files weigh on the data files of a partition.
#[derive(Clone, Copy, Default)]
pub struct PartitionDeleteCost {
    /// The number and the size of the data files.
    pub data: Amount,
    /// The data files' record count, before deletes.
    pub rows: u64,
    /// The data files to which any delete file applies.
    pub with_deletes: Amount,
    /// The most delete files that apply to one data file.
    pub max_per_data_file: u64,
    /// The delete files, each counted once for every data file that it applies to.
    pub applied: Amount,
    /// The delete files that apply to any of the data files, each counted once.
    pub distinct: DeleteCost,
}

impl DeleteCost {
    /// Returns the number of delete files of both kinds.
    pub fn files(&self) -> u64 {
        self.position_files + self.equality_files
    }

    /// Tells whether some row of a data file is sure to outlast these deletes. One key of an
    /// equality delete may match every row.
    pub fn surely_leaves_rows(&self, file: &LiveDataFile) -> bool {
        self.equality_files == 0 && self.position_rows < file.rows
    }
}

impl PartitionDeleteCost {
    /// Returns how many bytes are read with the deletes, for each byte without.
    pub fn amplification(&self) -> f64 {
        1.0 + share(self.applied.bytes, self.data.bytes)
    }

    /// Returns the number of positions and keys in the distinct delete files.
    pub fn delete_rows(&self) -> u64 {
        self.distinct
            .position_rows
            .saturating_add(self.distinct.equality_rows)
    }
}

impl DeleteCosts {
    /// Indexes the live delete files. It fails if the manifest entry of one is invalid.
    pub(crate) fn new(live: Arc<LiveFiles>) -> Result<Self> {
        let index = delete_files::build_index(&live)?;

        let mut sum = PrefixSum::default();
        let mut sums_before = Vec::with_capacity(index.files().len() + 1);
        sums_before.push(sum);
        for entry_id in index.files() {
            let EntryRef { manifest, entry } = live.entry(*entry_id);
            sum.bytes += u128::from(manifest.content_size(entry));
            sum.rows += u128::from(manifest.record_count(entry).unwrap_or(0));
            sums_before.push(sum);
        }

        Ok(Self {
            live,
            index,
            sums_before,
        })
    }

    /// Returns the entries of the delete files, in the order that runs refer to.
    pub fn delete_files(&self) -> &[EntryId] {
        self.index.files()
    }

    /// Matches delete files to a data file, and returns them as runs of the index. It fails if the
    /// data file has no sequence number, or has several deletion vectors.
    pub fn deletes_for_data_file(&self, data_file: EntryId) -> Result<ApplicableDeletes> {
        delete_files::applicable_deletes(&self.index, &self.live, data_file)
    }

    /// Sums the delete files that apply to a data file.
    #[inline]
    pub fn cost_of_file(&self, file: &LiveDataFile) -> Result<DeleteCost> {
        if self.delete_files().is_empty() {
            return Ok(DeleteCost::default());
        }
        Ok(self.cost_of_runs(self.deletes_for_data_file(file.entry_id)?.runs()))
    }

    /// Sums the position deletes that name only this data file.
    #[inline]
    pub fn file_scoped_cost(&self, file: &LiveDataFile) -> Result<DeleteCost> {
        if self.delete_files().is_empty() {
            return Ok(DeleteCost::default());
        }
        Ok(self.cost_of_runs([self.deletes_for_data_file(file.entry_id)?.file_positions]))
    }

    /// Tells whether a delete file that names one of `data_files` is recorded under another
    /// partition. Readers apply it, but Spark's clean-ups take it for dangling.
    pub fn has_misplaced_positions<'a>(
        &self,
        data_files: impl Iterator<Item = &'a LiveDataFile>,
    ) -> Result<bool> {
        for file in data_files {
            let partition = self.live.partition(file.entry_id);
            let run = self.deletes_for_data_file(file.entry_id)?.file_positions;
            let mut deletes = self.delete_files()[run].iter();
            if deletes.any(|delete| self.live.partition(*delete) != partition) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Sums the delete files in these runs of the index. Each run holds files of one kind.
    pub fn cost_of_runs(&self, runs: impl IntoIterator<Item = Range<usize>>) -> DeleteCost {
        let mut cost = DeleteCost::default();
        for run in runs.into_iter().filter(|run| !run.is_empty()) {
            let start = self.sums_before[run.start];
            let end = self.sums_before[run.end];
            let bytes = u64::try_from(end.bytes - start.bytes).unwrap_or(u64::MAX);
            let rows = u64::try_from(end.rows - start.rows).unwrap_or(u64::MAX);

            let EntryRef { manifest, entry } = self.live.entry(self.delete_files()[run.start]);
            if manifest.content[entry] == FileContent::EqualityDeletes {
                cost.equality_files += run.len() as u64;
                saturating_add_to(&mut cost.equality_rows, rows);
            } else {
                cost.position_files += run.len() as u64;
                saturating_add_to(&mut cost.position_rows, rows);
            }
            saturating_add_to(&mut cost.bytes, bytes);
        }
        cost
    }

    /// Measures how much deletes weigh on these data files, which are usually a partition's.
    pub fn partition_cost(&self, data_files: &[LiveDataFile]) -> Result<PartitionDeleteCost> {
        let mut partition = PartitionDeleteCost {
            data: data_files.iter().map(|file| file.size).collect(),
            rows: saturating_sum(data_files.iter().map(|file| file.rows)),
            ..PartitionDeleteCost::default()
        };
        if self.delete_files().is_empty() {
            return Ok(partition);
        }

        let mut attached = AttachedDeletes::default();
        for file in data_files {
            let deletes = self.deletes_for_data_file(file.entry_id)?;
            let cost = self.cost_of_runs(deletes.runs());
            if cost.files() == 0 {
                continue;
            }
            attached.add(&deletes);
            partition.with_deletes.add_file(file.size);
            partition.max_per_data_file = partition.max_per_data_file.max(cost.files());
            partition.applied.files += cost.files();
            saturating_add_to(&mut partition.applied.bytes, cost.bytes);
        }
        partition.distinct = self.cost_of_runs(attached.runs());
        Ok(partition)
    }

    /// Finds the delete files that apply to none of `data_files`, which must be every live one.
    pub fn find_dangling<'a>(
        &self,
        data_files: impl Iterator<Item = &'a LiveDataFile>,
    ) -> Result<Vec<EntryId>> {
        if self.delete_files().is_empty() {
            return Ok(Vec::new());
        }

        let mut attached = AttachedDeletes::default();
        for file in data_files {
            attached.add(&self.deletes_for_data_file(file.entry_id)?);
        }
        let mut is_applied = vec![false; self.delete_files().len()];
        for run in attached.runs() {
            is_applied[run].fill(true);
        }

        let unapplied = self
            .delete_files()
            .iter()
            .zip(is_applied)
            .filter(|(_, is_applied)| !is_applied);
        Ok(unapplied.map(|(entry_id, _)| *entry_id).collect())
    }
}
