//! The live files of a snapshot, as far as its manifests have been read.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use icesonde_core::amount::add_to;
use icesonde_core::coverage::Coverage;
use icesonde_core::selection::{FileKind, FileScope, FileSelection, PartitionSelection};
use icesonde_core::totals::SnapshotTotals;
use icesonde_core::{Cause, Problem, Result, SnapshotId, lock};
use icesonde_spec::manifest::{EntryStatus, FileContent, Manifest};
use icesonde_spec::manifest_list::ManifestFile;

use crate::match_cache::{EntryMask, MatchCache};
use crate::partitions::Partitions;
use crate::pruning::Pruner;
use crate::table::Table;

pub struct LiveFiles {
    pub coverage: Coverage,
    /// With their recorded paths, in the list's order.
    pub manifests: Vec<(String, Arc<Manifest>)>,
    pub partitions: Partitions,
    /// Whether every manifest of the list is here, which `coverage` does not tell under a row filter.
    pub is_all_read: bool,
    /// Under a row filter, one for each manifest.
    might_match: Option<Vec<EntryMask>>,
}

/// An entry of one of [`LiveFiles::manifests`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId {
    pub manifest: u32,
    pub entry: u32,
}

#[derive(Default)]
pub struct EntryFilter {
    pub kind: FileKind,
    /// Whether the row filter applies.
    pub might_match: bool,
    pub size: Option<Range<u64>>,
    /// By partition id.
    pub partitions: Option<Vec<bool>>,
}

impl LiveFiles {
    pub fn new(table: &Table, snapshot: Option<SnapshotId>) -> Self {
        match snapshot.map(|id| table.cached_list(id)) {
            None => Self::from_list(table, &[]),
            Some(Some(list)) => Self::from_list(table, &list),
            Some(None) => Self {
                coverage: Coverage::default(),
                is_all_read: false,
                ..Self::from_list(table, &[])
            },
        }
    }

    pub fn from_list(table: &Table, list: &[ManifestFile]) -> Self {
        let read = |file: &ManifestFile| {
            Some((
                file.manifest_path.clone(),
                table.store.peek(&file.manifest_path)?.ok()?,
            ))
        };
        let live = Self::from_manifests(table, list.iter().filter_map(read).collect());
        let coverage = Coverage {
            manifests: Some(list.len() as u32),
            ..live.coverage
        };
        Self {
            coverage,
            is_all_read: coverage.is_whole(),
            ..live
        }
    }

    pub(crate) fn from_manifests(table: &Table, manifests: Vec<(String, Arc<Manifest>)>) -> Self {
        let coverage = Coverage {
            manifests: Some(manifests.len() as u32),
            read: manifests.len() as u32,
        };
        Self {
            coverage,
            manifests,
            partitions: table.store.partitions(),
            is_all_read: true,
            might_match: None,
        }
    }

    /// A manifest whose metrics the scope's filter still lacks counts as not read, and none of its files match.
    pub fn in_scope(table: &Table, scope: &FileScope) -> Result<Self> {
        let mut live = Self::new(table, scope.snapshot);
        if let Some(pruner) = Pruner::of(table, scope.filter.as_ref())? {
            let list = scope
                .snapshot
                .and_then(|id| table.cached_list(id))
                .unwrap_or_default();
            let is_ready = |file: &&ManifestFile| {
                table
                    .store
                    .ready(file, Pruner::metrics_for(Some(&pruner), file))
                    .is_some()
            };
            let prunable: HashSet<_> = list
                .iter()
                .filter(is_ready)
                .filter(|file| pruner.keeps_manifest(file))
                .map(|file| &*file.manifest_path)
                .collect();
            live.coverage = table.coverage(scope.snapshot, Some(&pruner));
            let MatchCache(filter, known) = &mut *lock(&table.match_cache);
            let mut earlier = if *filter == scope.filter {
                std::mem::take(known)
            } else {
                HashMap::new()
            };
            (*filter, *known) = (scope.filter.clone(), HashMap::new());
            let partitions = LazyCell::new(|| pruner.keeps_partitions(&live.partitions));
            let masks = live.manifests.iter().map(|(path, manifest)| {
                prunable.get(&**path)?;
                let fits = |mask: &EntryMask| {
                    mask.as_ref()
                        .is_none_or(|mask| mask.len() == manifest.len())
                };
                let mask = earlier
                    .remove(path)
                    .filter(fits)
                    .unwrap_or_else(|| entry_mask(&pruner, &partitions, manifest));
                known.insert(path.clone(), mask.clone());
                mask
            });
            live.might_match = Some(masks.collect());
        }
        Ok(live)
    }

    pub fn prune(&mut self, pruner: &Pruner) {
        let partitions = pruner.keeps_partitions(&self.partitions);
        self.might_match = Some(
            self.manifests
                .iter()
                .map(|(_, manifest)| entry_mask(pruner, &partitions, manifest))
                .collect(),
        );
    }

    pub fn entry(&self, entry_id: EntryId) -> (&Manifest, usize) {
        (
            &self.manifests[entry_id.manifest as usize].1,
            entry_id.entry as usize,
        )
    }

    pub fn path(&self, entry_id: EntryId) -> &str {
        self.manifests[entry_id.manifest as usize]
            .1
            .file_path(entry_id.entry as usize)
    }

    pub fn partition(&self, entry_id: EntryId) -> u32 {
        self.manifests[entry_id.manifest as usize].1.partition[entry_id.entry as usize]
    }

    pub fn places(&self, filter: &EntryFilter) -> Vec<EntryId> {
        let mut places = Vec::new();
        self.for_each(filter, |entry_id, _, _| places.push(entry_id));
        places
    }

    pub fn spec_of_last_equality_delete(&self) -> Option<i32> {
        let deletes = self
            .places(&EntryFilter {
                kind: FileKind::Deletes,
                ..EntryFilter::default()
            })
            .into_iter();
        let by_key = deletes.filter(|entry_id| {
            self.entry(*entry_id).0.content[entry_id.entry as usize] == FileContent::EqualityDeletes
        });
        let last = by_key.max_by_key(|entry_id| self.sequence_number(*entry_id).ok())?;
        Some(self.partitions.get(self.partition(last)).spec_id)
    }

    /// The data sequence number, without which no delete can be placed.
    pub fn sequence_number(&self, entry_id: EntryId) -> Result<i64> {
        let (path, manifest) = &self.manifests[entry_id.manifest as usize];
        manifest
            .sequence_number(entry_id.entry as usize)
            .ok_or_else(|| {
                Problem::new(
                    Cause::Corrupt,
                    format!(
                        "entry {} has no sequence number, and may not inherit one",
                        entry_id.entry
                    ),
                )
                .in_file(path)
            })
    }

    pub fn matching(&self, selection: Option<&PartitionSelection>) -> Result<Option<Vec<bool>>> {
        selection
            .map(|selection| self.partitions.matching(selection))
            .transpose()
    }

    pub fn filter(&self, selection: &FileSelection, kind: FileKind) -> Result<EntryFilter> {
        Ok(EntryFilter {
            kind,
            might_match: true,
            size: selection.size.clone(),
            partitions: self.matching(selection.partition.as_ref())?,
        })
    }

    pub fn for_each(&self, filter: &EntryFilter, mut visit: impl FnMut(EntryId, &Manifest, usize)) {
        for (index, (_, manifest)) in self.manifests.iter().enumerate() {
            let mask = match self
                .might_match
                .as_ref()
                .filter(|_| filter.might_match)
                .map(|masks| &masks[index])
            {
                Some(None) => continue,
                mask => mask.and_then(Option::as_ref),
            };
            let keeps = |entry: &usize| {
                mask.is_none_or(|mask| mask[*entry]) && filter.keeps(manifest, *entry)
            };
            for entry in (0..manifest.len()).filter(keeps) {
                visit(
                    EntryId {
                        manifest: index as u32,
                        entry: entry as u32,
                    },
                    manifest,
                    entry,
                );
            }
        }
    }

    /// Indexed by partition id.
    pub fn by_partition(&self, filter: &EntryFilter) -> Vec<SnapshotTotals> {
        let mut all = vec![SnapshotTotals::default(); self.partitions.len()];
        self.for_each(filter, |_, manifest, entry| {
            add_entry(
                &mut all[manifest.partition[entry] as usize],
                manifest,
                entry,
            )
        });
        all
    }

    pub fn totals(&self) -> SnapshotTotals {
        self.totals_of(&EntryFilter::default())
    }

    pub fn totals_of(&self, filter: &EntryFilter) -> SnapshotTotals {
        let mut totals = SnapshotTotals::default();
        let mut has_data = vec![false; self.partitions.len()];
        self.for_each(filter, |_, manifest, entry| {
            add_entry(&mut totals, manifest, entry);
            has_data[manifest.partition[entry] as usize] |=
                manifest.content[entry] == FileContent::Data;
        });
        SnapshotTotals {
            partitions: has_data.iter().filter(|has| **has).count() as u64,
            ..totals
        }
    }

    /// The first live entry for this recorded path.
    pub fn find(&self, path: &str) -> Option<EntryId> {
        let mut found = None;
        self.for_each(&EntryFilter::default(), |entry_id, manifest, entry| {
            if found.is_none() && manifest.file_path(entry) == path {
                found = Some(entry_id);
            }
        });
        found
    }
}

fn entry_mask(pruner: &Pruner, partitions: &[bool], manifest: &Manifest) -> EntryMask {
    let keeps = |entry: usize| {
        partitions[manifest.partition[entry] as usize] && pruner.keeps_entry(manifest, entry)
    };
    Some((0..manifest.len()).map(keeps).collect::<Arc<_>>()).filter(|mask| mask.contains(&true))
}

impl EntryFilter {
    fn keeps(&self, manifest: &Manifest, entry: usize) -> bool {
        let is_data = manifest.content[entry] == FileContent::Data;
        manifest.status[entry] != EntryStatus::Deleted
            && self.kind
                != if is_data {
                    FileKind::Deletes
                } else {
                    FileKind::Data
                }
            && self
                .size
                .as_ref()
                .is_none_or(|sizes| sizes.contains(&manifest.content_size(entry)))
            && self
                .partitions
                .as_ref()
                .is_none_or(|selected| selected[manifest.partition[entry] as usize])
    }
}

fn add_entry(totals: &mut SnapshotTotals, manifest: &Manifest, entry: usize) {
    let (size, records) = (manifest.content_size(entry), manifest.record_count(entry));
    let (files, bytes, rows) = match manifest.content[entry] {
        FileContent::Data => {
            totals.files_without_record_count += u64::from(records.is_none());
            (
                &mut totals.data_files,
                &mut totals.data_bytes,
                &mut totals.record_count,
            )
        }
        FileContent::PositionDeletes => (
            &mut totals.delete_files,
            &mut totals.delete_bytes,
            &mut totals.position_deletes,
        ),
        FileContent::EqualityDeletes => (
            &mut totals.delete_files,
            &mut totals.delete_bytes,
            &mut totals.equality_deletes,
        ),
    };
    *files += 1;
    add_to(bytes, size);
    add_to(rows, records.unwrap_or(0));
}
