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

/// What is the same about a file in every snapshot that has it.
#[derive(PartialEq, Eq, Hash)]
pub struct FileIdentity<'a> {
    /// The file's path, as its manifest entry records it.
    pub path: &'a str,
    /// The id of the file's partition.
    pub partition: u32,
    /// Its blob's offset, which tells apart the deletion vectors of one Puffin file.
    pub content_offset: Option<u64>,
}

/// Returns what identifies the entry's file among the snapshots of one table.
pub fn file_identity(live: &LiveFiles, entry_id: EntryId) -> FileIdentity<'_> {
    FileIdentity {
        path: live.path(entry_id),
        partition: live.partition(entry_id),
        content_offset: live.content_offset(entry_id),
    }
}

/// A file that two snapshots both have.
pub struct KeptFile {
    /// Its entry in the earlier snapshot.
    pub before: EntryId,
    /// Its entry in the later snapshot.
    pub after: EntryId,
}

/// The files of two snapshots, sorted by which of them has each.
#[derive(Default)]
pub struct MatchedFiles {
    /// The earlier snapshot's entries whose files the later one lacks, in the list's order.
    pub removed: Vec<EntryId>,
    /// The files that both have, each as its earlier entry and its later one.
    pub kept: Vec<KeptFile>,
    /// The later snapshot's entries whose files the earlier one lacks.
    pub added: Vec<EntryId>,
}

/// Some entries of one snapshot.
pub struct SnapshotEntries<'a> {
    /// The manifests that hold the entries.
    pub live: &'a LiveFiles,
    /// The entries, as ids in `live`.
    pub entry_ids: &'a [EntryId],
}

/// Pairs the entries of two snapshots by [`file_identity`]. A path that is listed twice counts
/// twice, as it does in a scan.
pub fn match_files(before: SnapshotEntries, after: SnapshotEntries) -> MatchedFiles {
    let mut unmatched = HashMap::<_, Vec<EntryId>>::new();
    for &entry_id in before.entry_ids {
        unmatched
            .entry(file_identity(before.live, entry_id))
            .or_default()
            .push(entry_id);
    }

    let mut files = MatchedFiles::default();
    for &entry_id in after.entry_ids {
        let same_file = unmatched.get_mut(&file_identity(after.live, entry_id));
        match same_file.and_then(Vec::pop) {
            Some(earlier) => files.kept.push(KeptFile {
                before: earlier,
                after: entry_id,
            }),
            None => files.added.push(entry_id),
        }
    }
    files.removed = unmatched.into_values().flatten().collect();
    files.removed.sort_unstable();
    files
}

/// What one snapshot has and the other lacks.
pub struct ExclusiveFiles {
    /// Its manifests that the other lacks.
    pub live: LiveFiles,
    /// Its files that the other lacks, as ids in `live`.
    pub entry_ids: Vec<EntryId>,
}

/// The manifests and files in which two snapshots differ. Each pair has the earlier side first.
pub struct SnapshotDifference {
    /// The two snapshots. `None` is the empty table.
    pub ids: [Option<SnapshotId>; 2],
    /// The whole manifest lists of both.
    pub lists: ManifestListPair,
    /// Each side's manifests that the other lacks, with its files that the other lacks.
    pub sides: [ExclusiveFiles; 2],
}

impl SnapshotDifference {
    /// Reads only the manifests that the two snapshots do not share. It fails if any cannot be
    /// read.
    pub async fn read(table: &Table, ids: [Option<SnapshotId>; 2]) -> Result<Self> {
        let lists = ManifestListPair::read(table, ids).await?;
        let everything = Pruner::unfiltered(table);
        let read_unshared =
            |id| table.read_manifests(id, &everything, |file| !lists.is_shared(file));
        let (before, after) = futures::try_join!(read_unshared(ids[0]), read_unshared(ids[1]))?;

        let before_entries = before.live.entry_ids(&EntryFilter::default());
        let after_entries = after.live.entry_ids(&EntryFilter::default());
        let files = match_files(
            SnapshotEntries {
                live: &before.live,
                entry_ids: &before_entries,
            },
            SnapshotEntries {
                live: &after.live,
                entry_ids: &after_entries,
            },
        );
        Ok(Self {
            ids,
            lists,
            sides: [
                ExclusiveFiles {
                    live: before.live,
                    entry_ids: files.removed,
                },
                ExclusiveFiles {
                    live: after.live,
                    entry_ids: files.added,
                },
            ],
        })
    }
}
