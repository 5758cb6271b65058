//! The live files of a snapshot, as far as its manifests have been read.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use icesonde_core::coverage::Coverage;
use icesonde_core::selection::{FileKind, FileScope, FileSelection, PartitionSelection};
use icesonde_core::totals::SnapshotTotals;
use icesonde_core::{Cause, Problem, Result, SnapshotId, lock};
use icesonde_spec::manifest::{EntryStatus, FileContent, Manifest};
use icesonde_spec::manifest_list::ManifestFile;

use crate::match_cache::EntryMask;
use crate::partitions::Partitions;
use crate::pruning::Pruner;
use crate::table::Table;

/// The manifests of one snapshot that have been read. Its methods pass over deleted entries.
pub struct LiveFiles {
    /// How many of the manifests that an answer needs have been read.
    pub coverage: Coverage,
    /// The manifests with their recorded paths, in the list's order.
    pub manifests: Vec<(String, Arc<Manifest>)>,
    /// The partitions that the manifests' `partition` columns refer to, among others of the table.
    pub partitions: Partitions,
    /// Whether every manifest of the list is here, which `coverage` does not tell under a row
    /// filter.
    pub is_all_read: bool,
    /// A mask for each of `manifests`, or `None` if there is no row filter.
    might_match: Option<Vec<EntryMask>>,
}

/// An entry of one of [`LiveFiles::manifests`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId {
    /// The manifest's index in [`LiveFiles::manifests`].
    pub manifest: u32,
    /// The entry's index in that manifest.
    pub entry: u32,
}

/// A manifest entry, as a row of its manifest's columns.
#[derive(Clone, Copy)]
pub struct EntryRef<'a> {
    /// The decoded manifest that holds the entry.
    pub manifest: &'a Manifest,
    /// The entry's index in each of the manifest's columns.
    pub entry: usize,
}

/// A choice among live entries. The default takes them all.
#[derive(Default)]
pub struct EntryFilter {
    /// Whether to take data files, delete files or both.
    pub kind: FileKind,
    /// Whether to leave out the files that the row filter rules out.
    pub might_match: bool,
    /// The sizes in bytes to take, by [`Manifest::content_size`]. `None` takes any.
    pub size: Option<Range<u64>>,
    /// Whether to take each partition, by its id. `None` takes them all.
    pub partitions: Option<Vec<bool>>,
}

impl LiveFiles {
    /// Gathers what the caches have of a snapshot, and reads nothing. `None` is the empty table.
    pub fn new(table: &Table, snapshot: Option<SnapshotId>) -> Self {
        let Some(id) = snapshot else {
            return Self::from_list(table, &[]);
        };
        match table.cached_list(id) {
            Some(list) => Self::from_list(table, &list),
            None => Self {
                coverage: Coverage::default(),
                is_all_read: false,
                ..Self::from_list(table, &[])
            },
        }
    }

    /// Gathers those manifests of `list` that are in the cache, and reads nothing.
    pub fn from_list(table: &Table, list: &[ManifestFile]) -> Self {
        let cached = list.iter().filter_map(|file| {
            let manifest = table.manifest_cache.peek(&file.manifest_path)?.ok()?;
            Some((file.manifest_path.clone(), manifest))
        });
        let mut live = Self::from_manifests(table, cached.collect());
        live.coverage.manifests = Some(list.len() as u32);
        live.is_all_read = live.coverage.is_complete();
        live
    }

    /// Takes manifests from the table's cache as all that there are to read.
    pub fn from_manifests(table: &Table, manifests: Vec<(String, Arc<Manifest>)>) -> Self {
        let coverage = Coverage {
            manifests: Some(manifests.len() as u32),
            read: manifests.len() as u32,
        };
        Self {
            coverage,
            manifests,
            partitions: table.manifest_cache.partitions(),
            is_all_read: true,
            might_match: None,
        }
    }

    /// Gathers what the caches have of the scope's snapshot, under the scope's row filter. It fails
    /// if the filter does not parse.
    ///
    /// A manifest whose metrics the filter still lacks counts as not read, and none of its files
    /// match.
    pub fn in_scope(table: &Table, scope: &FileScope) -> Result<Self> {
        let mut live = Self::new(table, scope.snapshot);
        let Some(pruner) = Pruner::for_optional_filter(table, scope.filter.as_ref())? else {
            return Ok(live);
        };
        let list = scope
            .snapshot
            .and_then(|id| table.cached_list(id))
            .unwrap_or_default();
        let candidate_paths: HashSet<_> = list
            .iter()
            .filter(|file| table.has_cached(file, Some(&pruner)) && pruner.keeps_manifest(file))
            .map(|file| file.manifest_path.as_str())
            .collect();
        live.coverage = table.coverage(scope.snapshot, Some(&pruner));

        let mut cache = lock(&table.match_cache);
        let mut earlier_masks = cache.restart(scope.filter.clone());
        let kept_partitions = LazyCell::new(|| pruner.keeps_partitions(&live.partitions));
        let mut masks = Vec::with_capacity(live.manifests.len());
        for (path, manifest) in &live.manifests {
            if !candidate_paths.contains(path.as_str()) {
                masks.push(None);
                continue;
            }
            let fits = |mask: &EntryMask| {
                mask.as_ref()
                    .is_none_or(|mask| mask.len() == manifest.len())
            };
            let mask = match earlier_masks.remove(path) {
                Some(mask) if fits(&mask) => mask,
                _ => entry_mask(&pruner, &kept_partitions, manifest),
            };
            cache.masks.insert(path.clone(), mask.clone());
            masks.push(mask);
        }
        live.might_match = Some(masks);
        Ok(live)
    }

    /// Makes `pruner` the row filter, which [`EntryFilter::might_match`] then applies.
    pub fn prune(&mut self, pruner: &Pruner) {
        let kept_partitions = pruner.keeps_partitions(&self.partitions);
        let masks = self
            .manifests
            .iter()
            .map(|(_, manifest)| entry_mask(pruner, &kept_partitions, manifest));
        self.might_match = Some(masks.collect());
    }

    /// Returns the entry's manifest, and its index there.
    #[inline]
    pub fn entry(&self, entry_id: EntryId) -> EntryRef<'_> {
        let (_, manifest) = &self.manifests[entry_id.manifest as usize];
        EntryRef {
            manifest,
            entry: entry_id.entry as usize,
        }
    }

    /// Returns the path of the entry's file, exactly as it is recorded.
    pub fn path(&self, entry_id: EntryId) -> &str {
        let EntryRef { manifest, entry } = self.entry(entry_id);
        manifest.file_path(entry)
    }

    /// Returns the id of the entry's partition in [`Self::partitions`].
    #[inline]
    pub fn partition(&self, entry_id: EntryId) -> u32 {
        let EntryRef { manifest, entry } = self.entry(entry_id);
        manifest.partition[entry]
    }

    /// Returns where a deletion vector starts in its Puffin file, and `None` for any other entry.
    pub fn content_offset(&self, entry_id: EntryId) -> Option<u64> {
        let EntryRef { manifest, entry } = self.entry(entry_id);
        manifest.delete_details(entry)?.content_offset
    }

    /// Returns the live entries that `filter` takes, in the list's order.
    #[inline(never)]
    pub fn entry_ids(&self, filter: &EntryFilter) -> Vec<EntryId> {
        let mut entry_ids = Vec::new();
        self.for_each(filter, |entry_id, _, _| entry_ids.push(entry_id));
        entry_ids
    }

    /// Returns the partition spec of the equality delete file with the highest sequence number, or
    /// `None` if there is no such file.
    pub fn spec_of_last_equality_delete(&self) -> Option<i32> {
        let deletes = EntryFilter {
            kind: FileKind::Deletes,
            ..EntryFilter::default()
        };
        let is_equality_delete = |entry_id: &EntryId| {
            let EntryRef { manifest, entry } = self.entry(*entry_id);
            manifest.content[entry] == FileContent::EqualityDeletes
        };
        let last = self
            .entry_ids(&deletes)
            .into_iter()
            .filter(is_equality_delete)
            .max_by_key(|entry_id| self.sequence_number(*entry_id).ok())?;
        Some(self.partitions.get(self.partition(last)).spec_id)
    }

    /// Returns the entry's data sequence number. It fails if there is none, as no delete can then
    /// be applied rightly.
    pub fn sequence_number(&self, entry_id: EntryId) -> Result<i64> {
        let (manifest_path, manifest) = &self.manifests[entry_id.manifest as usize];
        let entry = entry_id.entry as usize;
        manifest.sequence_number(entry).ok_or_else(|| {
            let detail = format!("entry {entry} has no sequence number, and may not inherit one");
            Problem::new(Cause::Corrupt, detail).in_file(manifest_path)
        })
    }

    /// Returns whether each partition is selected, by its id, or `None` if there is no selection.
    /// It fails if the selection does not fit its spec.
    pub fn selected_partitions(
        &self,
        selection: Option<&PartitionSelection>,
    ) -> Result<Option<Vec<bool>>> {
        selection
            .map(|selection| self.partitions.selected(selection))
            .transpose()
    }

    /// Returns the filter for the files of `kind` that are selected and might match the row filter.
    pub fn entry_filter(&self, selection: &FileSelection, kind: FileKind) -> Result<EntryFilter> {
        Ok(EntryFilter {
            kind,
            might_match: true,
            size: selection.size.clone(),
            partitions: self.selected_partitions(selection.partition.as_ref())?,
        })
    }

    /// Calls `visit` for each live entry that `filter` takes, in the list's order, with its id, its
    /// manifest and its index there.
    pub fn for_each(&self, filter: &EntryFilter, mut visit: impl FnMut(EntryId, &Manifest, usize)) {
        for index in 0..self.manifests.len() {
            self.for_each_in(index, filter, &mut visit);
        }
    }

    /// Does as [`Self::for_each`] for the manifest at `index` alone.
    pub fn for_each_in(
        &self,
        index: usize,
        filter: &EntryFilter,
        mut visit: impl FnMut(EntryId, &Manifest, usize),
    ) {
        let (_, manifest) = &self.manifests[index];
        let mask = match &self.might_match {
            Some(masks) if filter.might_match => match &masks[index] {
                Some(mask) => Some(mask),
                None => return,
            },
            _ => None,
        };
        for entry in 0..manifest.len() {
            if mask.is_none_or(|mask| mask[entry]) && filter.keeps(manifest, entry) {
                let entry_id = EntryId {
                    manifest: index as u32,
                    entry: entry as u32,
                };
                visit(entry_id, manifest, entry);
            }
        }
    }

    /// Calls `add` with a partition's id and some of its totals, until it has had those of every
    /// entry that `filter` takes. They may also count files of a kind that the filter does not take.
    ///
    /// Where the filter takes whole partitions, they come from the manifests' summaries.
    fn for_each_total(&self, filter: &EntryFilter, mut add: impl FnMut(usize, &SnapshotTotals)) {
        let takes_whole_partitions =
            filter.size.is_none() && !(filter.might_match && self.might_match.is_some());
        for (index, (_, manifest)) in self.manifests.iter().enumerate() {
            match manifest.partition_totals() {
                Some(summary) if takes_whole_partitions => {
                    for (partition, totals) in summary {
                        if filter.keeps_partition(*partition) {
                            add(*partition as usize, totals);
                        }
                    }
                }
                _ => self.for_each_in(index, filter, |_, manifest, entry| {
                    let partition = manifest.partition[entry] as usize;
                    add(partition, &manifest.entry_totals(entry));
                }),
            }
        }
    }

    /// Returns the totals of the entries that `filter` takes, indexed by partition id. Their
    /// `partitions` counts are left at 0.
    #[inline(never)]
    pub fn totals_by_partition(&self, filter: &EntryFilter) -> Vec<SnapshotTotals> {
        let mut sums = vec![SnapshotTotals::default(); self.partitions.len()];
        self.for_each_total(filter, |partition, totals| {
            sums[partition].add(totals, filter.kind);
        });
        sums
    }

    /// Returns the totals of every live entry, whatever the row filter.
    pub fn totals(&self) -> SnapshotTotals {
        self.filtered_totals(&EntryFilter::default())
    }

    /// Returns the totals of the entries that `filter` takes. Only a partition with a data file is
    /// counted.
    #[inline(never)]
    pub fn filtered_totals(&self, filter: &EntryFilter) -> SnapshotTotals {
        let mut sum = SnapshotTotals::default();
        let mut has_data = vec![false; self.partitions.len()];
        self.for_each_total(filter, |partition, totals| {
            sum.add(totals, filter.kind);
            has_data[partition] |= totals.data_files > 0 && filter.kind != FileKind::Deletes;
        });
        SnapshotTotals {
            partitions: has_data.iter().filter(|has_data| **has_data).count() as u64,
            ..sum
        }
    }

    /// Returns the first live entry for this recorded path.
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

/// `kept_partitions` is what [`Pruner::keeps_partitions`] gives.
fn entry_mask(pruner: &Pruner, kept_partitions: &[bool], manifest: &Manifest) -> EntryMask {
    let keeps = |entry: usize| {
        kept_partitions[manifest.partition[entry] as usize] && pruner.keeps_entry(manifest, entry)
    };
    let mask: Arc<[bool]> = (0..manifest.len()).map(keeps).collect();
    mask.contains(&true).then_some(mask)
}

impl EntryFilter {
    #[inline]
    fn keeps(&self, manifest: &Manifest, entry: usize) -> bool {
        let is_data = manifest.content[entry] == FileContent::Data;
        let is_wanted_kind = match self.kind {
            FileKind::All => true,
            FileKind::Data => is_data,
            FileKind::Deletes => !is_data,
        };
        manifest.status[entry] != EntryStatus::Deleted
            && is_wanted_kind
            && self
                .size
                .as_ref()
                .is_none_or(|sizes| sizes.contains(&manifest.content_size(entry)))
            && self.keeps_partition(manifest.partition[entry])
    }

    fn keeps_partition(&self, partition: u32) -> bool {
        self.partitions
            .as_ref()
            .is_none_or(|selected| selected[partition as usize])
    }
}
