//! The rows that a change removes.

use std::collections::BTreeMap;

use icesonde_core::Result;
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::predicate::Predicate;
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use crate::base::BaseVersion;

/// The live rows that go.
pub struct MatchingRows {
    pub contents: SnapshotContents,
    /// It passes them all, and any other row that would have to go with them.
    pub predicate: Predicate,
    pub files: Vec<EntryId>,
    /// One for each file. None is empty.
    pub positions: Vec<RoaringTreemap>,
}

impl MatchingRows {
    pub(crate) fn new(
        contents: SnapshotContents,
        predicate: Predicate,
        files: &[EntryId],
        positions: Vec<RoaringTreemap>,
    ) -> Self {
        let (files, positions) = files
            .iter()
            .copied()
            .zip(positions)
            .filter(|(_, own)| !own.is_empty())
            .unzip();
        Self {
            contents,
            predicate,
            files,
            positions,
        }
    }

    /// By the spec in which the other rows of their files are written again.
    pub(crate) fn by_new_spec(&self, base: &BaseVersion) -> Result<BTreeMap<i32, Self>> {
        let (kept, mut all) = (
            base.version.specs_to_keep(&self.contents),
            BTreeMap::<_, Self>::new(),
        );
        for (file, positions) in self.files.iter().zip(&self.positions) {
            let own_spec = self.contents.partition(*file)?.0;
            let spec_id = if kept.contains(&own_spec) {
                own_spec
            } else {
                base.metadata().default_spec_id
            };
            let own = all.entry(spec_id).or_insert_with(|| {
                Self::new(self.contents.clone(), Predicate::Unknown, &[], Vec::new())
            });
            own.files.push(*file);
            own.positions.push(positions.clone());
        }
        Ok(all)
    }

    pub(crate) fn rows(&self) -> u64 {
        self.positions.iter().map(RoaringTreemap::len).sum()
    }
}
