//! Which files one snapshot has and another lacks.
//!
//! It compares the two snapshots themselves, and needs no commit between them.

use std::collections::HashMap;

use icesonde_core::{Result, SnapshotId};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};

use crate::live_files::{EntryFilter, EntryId, LiveFiles};
use crate::pruning::Pruner;
use crate::table::{ManifestList, Table};

/// The manifest lists of two snapshots, and which manifests they share.
pub struct ManifestListPair {
    /// The two lists, the earlier first.
    pub lists: [ManifestList; 2],
    /// For each manifest's path, how many more times the later list has it than the earlier.
    balance: HashMap<String, i64>,
}

impl ManifestListPair {
    /// Reads the lists of two snapshots, the earlier first. `None` is the empty table.
    pub async fn read(table: &Table, ids: [Option<SnapshotId>; 2]) -> Result<Self> {
        let read_list = async |id| match id {
            Some(id) => table.manifest_list(id).await,
            None => Ok(ManifestList::default()),
        };
        let both: [_; 2] = futures::try_join!(read_list(ids[0]), read_list(ids[1]))?.into();

        let mut balance = HashMap::<String, i64>::new();
        for (list, sign) in both.iter().zip([-1, 1]) {
            for file in list.iter() {
                *balance.entry(file.manifest_path.clone()).or_default() += sign;
            }
        }
        Ok(Self {
            lists: both,
            balance,
        })
    }

    /// Whether both lists have this manifest, and equally often.
    pub fn is_shared(&self, file: &ManifestFile) -> bool {
        self.balance.get(&file.manifest_path) == Some(&0)
    }

    /// Whether the two snapshots have the same delete manifests.
    pub fn have_same_delete_manifests(&self) -> bool {
        self.lists
            .iter()
            .flat_map(|list| list.iter())
            .filter(|file| file.content == ManifestContent::Deletes)
            .all(|file| self.is_shared(file))
    }
}

/// A file's path, its partition id and its blob's offset, which are the same in every snapshot that
/// has it. The offset tells apart the deletion vectors of one Puffin file.
pub type FileIdentity<'a> = (&'a str, u32, Option<u64>);

/// Returns what identifies the entry's file among the snapshots of one table.
pub fn file_identity(live: &LiveFiles, entry_id: EntryId) -> FileIdentity<'_> {
    (
        live.path(entry_id),
        live.partition(entry_id),
        live.content_offset(entry_id),
    )
}

/// The files of two snapshots, sorted by which of them has each.
#[derive(Default)]
pub struct MatchedFiles {
    /// The earlier snapshot's entries whose files the later one lacks, in the list's order.
    pub removed: Vec<EntryId>,
    /// The files that both have, each as its earlier entry and its later one.
    pub kept: Vec<(EntryId, EntryId)>,
    /// The later snapshot's entries whose files the earlier one lacks.
    pub added: Vec<EntryId>,
}

/// Pairs the entries of two snapshots by [`identity`]. A path that is listed twice counts twice, as
/// it does in a scan.
pub fn match_files(
    (before, before_entries): (&LiveFiles, &[EntryId]),
    (after, after_entries): (&LiveFiles, &[EntryId]),
) -> MatchedFiles {
    let mut unmatched = HashMap::<_, Vec<EntryId>>::new();
    for &entry_id in before_entries {
        unmatched
            .entry(file_identity(before, entry_id))
            .or_default()
            .push(entry_id);
    }

    let mut files = MatchedFiles::default();
    for &entry_id in after_entries {
        let same_file = unmatched.get_mut(&file_identity(after, entry_id));
        match same_file.and_then(Vec::pop) {
            Some(earlier) => files.kept.push((earlier, entry_id)),
            None => files.added.push(entry_id),
        }
    }
    files.removed = unmatched.into_values().flatten().collect();
    files.removed.sort_unstable();
    files
}

/// The manifests and files in which two snapshots differ. Each pair has the earlier side first.
pub struct SnapshotDifference {
    /// The two snapshots. `None` is the empty table.
    pub ids: [Option<SnapshotId>; 2],
    /// The whole manifest lists of both.
    pub lists: ManifestListPair,
    /// Each side's manifests that the other lacks, with its files that the other lacks.
    pub sides: [(LiveFiles, Vec<EntryId>); 2],
}

impl SnapshotDifference {
    /// Reads only the manifests that the two snapshots do not share. It fails if any cannot be
    /// read.
    pub async fn read(table: &Table, ids: [Option<SnapshotId>; 2]) -> Result<Self> {
        let lists = ManifestListPair::read(table, ids).await?;
        let everything = Pruner::unfiltered(table);
        let read_unshared =
            |id| table.read_manifests(id, &everything, |file| !lists.is_shared(file));
        let ((_, before), (_, after)) =
            futures::try_join!(read_unshared(ids[0]), read_unshared(ids[1]))?;

        let before_entries = before.entry_ids(&EntryFilter::default());
        let after_entries = after.entry_ids(&EntryFilter::default());
        let files = match_files((&before, &before_entries), (&after, &after_entries));
        Ok(Self {
            ids,
            lists,
            sides: [(before, files.removed), (after, files.added)],
        })
    }
}
