//! The rows that a delete, an update or an upsert takes out of a table.

use std::collections::BTreeMap;

use icesonde_core::Result;
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::predicate::Predicate;
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use crate::base::BaseVersion;

/// Some live rows of a snapshot, by their files and positions.
pub(crate) struct MatchingRows {
    pub contents: SnapshotContents,
    /// It passes them all, and any other row that would have to go with them.
    pub predicate: Predicate,
    /// The data files that hold at least one of the rows.
    pub files: Vec<EntryId>,
    /// The positions of the rows in each of `files`.
    pub positions: Vec<RoaringTreemap>,
}

impl MatchingRows {
    /// Takes the positions in each of the files that were scanned, and drops the files with none.
    pub(crate) fn new(
        contents: SnapshotContents,
        predicate: Predicate,
        scanned_files: &[EntryId],
        positions: Vec<RoaringTreemap>,
    ) -> Self {
        let (files, positions) = scanned_files
            .iter()
            .copied()
            .zip(positions)
            .filter(|(_, positions)| !positions.is_empty())
            .unzip();
        Self {
            contents,
            predicate,
            files,
            positions,
        }
    }

    /// Groups the files by the id of the spec in which their other rows are written again.
    pub(super) fn by_new_spec(&self, base: &BaseVersion) -> Result<BTreeMap<i32, Self>> {
        let kept_specs = base.version.specs_to_keep(&self.contents);
        let mut groups = BTreeMap::<_, Self>::new();
        for (file, positions) in self.files.iter().zip(&self.positions) {
            let old_spec_id = self.contents.partition(*file)?.spec_id;
            let new_spec_id = if kept_specs.contains(&old_spec_id) {
                old_spec_id
            } else {
                base.metadata().default_spec_id
            };

            let group = groups.entry(new_spec_id).or_insert_with(|| {
                Self::new(self.contents.clone(), Predicate::Unknown, &[], Vec::new())
            });
            group.files.push(*file);
            group.positions.push(positions.clone());
        }
        Ok(groups)
    }

    /// How many rows match.
    pub(crate) fn row_count(&self) -> u64 {
        self.positions.iter().map(RoaringTreemap::len).sum()
    }

    /// How many rows their files have in all, before deletes.
    pub(super) fn rows_in_files(&self) -> u64 {
        self.contents.record_count(&self.files)
    }
}
