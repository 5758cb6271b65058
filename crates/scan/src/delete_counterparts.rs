//! Tells whether a data file's deletes in one snapshot also apply to it in another, in a time that
//! does not depend on how many they are.

use std::collections::HashMap;
use std::ops::Range;

use icesonde_spec::delete_index::ApplicableDeletes;
use icesonde_table::difference::file_identity;

use crate::snapshot_files::SnapshotFiles;

/// Where each delete file of one snapshot is in the index of another.
pub(crate) struct DeleteCounterparts {
    /// For each file of the first index, its position in the second, or `usize::MAX` if it has none.
    positions: Vec<usize>,
    /// By the end of a run, the least and the greatest position of its last file, of its last two,
    /// and so on.
    extremes: HashMap<usize, Vec<(usize, usize)>>,
}

impl DeleteCounterparts {
    /// Looks for the delete files of `snapshot` in `other`.
    pub(crate) fn new(snapshot: &SnapshotFiles, other: &SnapshotFiles) -> Self {
        let other_files = other.delete_index.files().iter();
        let in_other: HashMap<_, _> = other_files
            .map(|entry_id| file_identity(&other.live, *entry_id))
            .zip(0..)
            .collect();
        let positions = snapshot.delete_index.files().iter().map(|entry_id| {
            let position = in_other.get(&file_identity(&snapshot.live, *entry_id));
            position.copied().unwrap_or(usize::MAX)
        });
        Self {
            positions: positions.collect(),
            extremes: HashMap::new(),
        }
    }

    /// Whether each of `deletes` is among `other_deletes` with the same scope. One whose scope has
    /// changed counts as absent, which only has its data file read.
    pub(crate) fn are_all_among(
        &mut self,
        deletes: &ApplicableDeletes,
        other_deletes: &ApplicableDeletes,
    ) -> bool {
        let mut pairs = deletes.runs().into_iter().zip(other_deletes.runs());
        pairs.all(|(run, other_run)| {
            run.is_empty() || {
                let (least, greatest) = self.extremes_of(run);
                other_run.contains(&least) && other_run.contains(&greatest)
            }
        })
    }

    /// `run` must not be empty.
    fn extremes_of(&mut self, run: Range<usize>) -> (usize, usize) {
        let known = self.extremes.entry(run.end).or_default();
        while known.len() < run.len() {
            let position = self.positions[run.end - 1 - known.len()];
            let (least, greatest) = known.last().copied().unwrap_or((position, position));
            known.push((least.min(position), greatest.max(position)));
        }
        known[run.len() - 1]
    }
}
