//! Which files one snapshot has and another lacks. It compares the two themselves, and needs no commit between them.

use std::collections::HashMap;

use icesonde_core::{Result, SnapshotId};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};

use crate::live_files::{EntryFilter, EntryId, LiveFiles};
use crate::pruning::Pruner;
use crate::table::{ManifestList, Table};

/// The manifest lists of two snapshots, the earlier first.
pub struct ManifestListPair {
    pub both: [ManifestList; 2],
    /// By path, how many more times the later lists it.
    balance: HashMap<String, i64>,
}

impl ManifestListPair {
    pub async fn read(table: &Table, ids: [Option<SnapshotId>; 2]) -> Result<Self> {
        let list = async |id| match id {
            Some(id) => table.manifest_list(id).await,
            None => Ok(ManifestList::default()),
        };
        let both: [_; 2] = futures::try_join!(list(ids[0]), list(ids[1]))?.into();
        let mut balance = HashMap::<String, i64>::new();
        for (list, sign) in both.iter().zip([-1, 1]) {
            list.iter()
                .for_each(|file| *balance.entry(file.manifest_path.clone()).or_default() += sign);
        }
        Ok(Self { both, balance })
    }

    pub fn is_shared(&self, file: &ManifestFile) -> bool {
        self.balance.get(&file.manifest_path) == Some(&0)
    }

    pub fn share_deletes(&self) -> bool {
        let all = self.both.iter().flat_map(|list| list.iter());
        all.filter(|file| file.content == ManifestContent::Deletes)
            .all(|file| self.is_shared(file))
    }
}

/// The same in every snapshot that has the file. A Puffin file holds a deletion vector at each offset.
pub type FileIdentity<'a> = (&'a str, u32, Option<u64>);

pub fn identity(live: &LiveFiles, entry_id: EntryId) -> FileIdentity<'_> {
    let (manifest, entry) = live.entry(entry_id);
    (
        live.path(entry_id),
        live.partition(entry_id),
        manifest
            .delete_details(entry)
            .and_then(|details| details.content_offset),
    )
}

#[derive(Default)]
pub struct MatchedFiles {
    pub removed: Vec<EntryId>,
    pub kept: Vec<(EntryId, EntryId)>,
    pub added: Vec<EntryId>,
}

/// A path that is listed twice counts twice, as it does in a scan.
pub fn matched(before: (&LiveFiles, &[EntryId]), after: (&LiveFiles, &[EntryId])) -> MatchedFiles {
    let mut earlier = HashMap::<_, Vec<EntryId>>::new();
    before.1.iter().for_each(|entry_id| {
        earlier
            .entry(identity(before.0, *entry_id))
            .or_default()
            .push(*entry_id)
    });
    let mut all = MatchedFiles::default();
    for entry_id in after.1 {
        match earlier
            .get_mut(&identity(after.0, *entry_id))
            .and_then(Vec::pop)
        {
            Some(old) => all.kept.push((old, *entry_id)),
            None => all.added.push(*entry_id),
        }
    }
    all.removed = earlier.into_values().flatten().collect();
    all.removed
        .sort_unstable_by_key(|entry_id| (entry_id.manifest, entry_id.entry));
    all
}

pub struct SnapshotDifference {
    pub ids: [Option<SnapshotId>; 2],
    pub lists: ManifestListPair,
    /// Each side's manifests that the other lacks, with its files that the other lacks.
    pub sides: [(LiveFiles, Vec<EntryId>); 2],
}

impl SnapshotDifference {
    pub async fn read(table: &Table, ids: [Option<SnapshotId>; 2]) -> Result<Self> {
        let (lists, everything) = (
            ManifestListPair::read(table, ids).await?,
            Pruner::of_everything(table),
        );
        let own = |id| table.read_whole(id, &everything, |file| !lists.is_shared(file));
        let ((_, before), (_, after)) = futures::try_join!(own(ids[0]), own(ids[1]))?;
        let all = |live: &LiveFiles| live.places(&EntryFilter::default());
        let MatchedFiles { removed, added, .. } =
            matched((&before, &all(&before)), (&after, &all(&after)));
        Ok(Self {
            ids,
            lists,
            sides: [(before, removed), (after, added)],
        })
    }
}
