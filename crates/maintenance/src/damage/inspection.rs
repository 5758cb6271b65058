//! Reads one snapshot afresh, down to its stored files, and notes what is missing or corrupt.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use icesonde_core::amount::saturating_sum;
use icesonde_core::coverage::Progress;
use icesonde_core::selection::FileKind;
use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_spec::manifest::Manifest;
use icesonde_spec::manifest_list::{ManifestFile, read_manifest_list};
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::duplicates::duplicate_entries;
use icesonde_table::live_files::{EntryFilter, EntryId, EntryRef, LiveFiles};
use icesonde_table::parallel_reads::{fail_if_transient, read_each};
use icesonde_table::table::Table;

pub use super::evidence::FileFault;
use super::evidence::{COPY_REMEDY, MissingFile, StoreListing};
use super::files::{FileState, FileStates, FooterReading, OpenedFiles};
use super::history::FlawedPaths;
use crate::checks::flaws::{Miscount, RecordedFigure};

/// A snapshot as the store has it now.
pub struct Inspection {
    /// The snapshot that was inspected.
    pub snapshot_id: SnapshotId,
    /// What is wrong with its manifest list. If anything is, nothing more is known.
    pub list_fault: Option<FileFault>,
    /// The list's rows for the manifests that can be read.
    pub manifests: Vec<ManifestFile>,
    /// The files of those manifests, in the same order.
    pub live: LiveFiles,
    /// The manifests that are missing or corrupt.
    pub unreadable: Vec<UnreadableManifest>,
    /// What the store has for each live entry.
    pub files: FileStates,
}

/// A manifest that is missing or corrupt.
#[derive(Clone, PartialEq)]
pub struct UnreadableManifest {
    /// Its row in the manifest list.
    pub listed: ManifestFile,
    /// What is wrong with it.
    pub fault: FileFault,
}

/// How an inspection reads.
#[derive(Clone, Copy)]
pub struct InspectionOptions<'a> {
    /// Which data and delete files are opened.
    pub footers: FooterReading,
    /// What earlier inspections of the table have found in its files.
    pub opened: &'a OpenedFiles,
    /// The callback that is told how far the reading has come.
    pub progress: Progress<'a>,
}

impl Inspection {
    /// Lists the table's location, and reads the snapshot.
    ///
    /// It fails if a list or a manifest can neither be read nor be shown to be missing or corrupt,
    /// if the store is failing, and if the table seems to have been moved or copied.
    pub async fn read(
        table: &Table,
        snapshot_id: SnapshotId,
        options: InspectionOptions<'_>,
    ) -> Result<Self> {
        let snapshot = table.snapshot(snapshot_id)?;
        let listing = StoreListing::read(table).await?;
        let mut inspection = Self {
            snapshot_id,
            list_fault: None,
            manifests: Vec::new(),
            live: LiveFiles::new(table, None),
            unreadable: Vec::new(),
            files: FileStates::default(),
        };

        let list_path = snapshot.manifest_list.as_deref();
        let list = match (table.manifest_list(snapshot_id).await, list_path) {
            (Ok(_), Some(path)) if listing.has_gone(path).await? => Err(FileFault::Missing),
            (Ok(list), _) => Ok(list),
            (Err(problem), Some(path)) => {
                let is_cut =
                    |file: &[u8]| read_manifest_list(file).is_ok_and(|rows| rows.is_empty());
                Err(listing.judge_unread(path, problem, is_cut).await?)
            }
            (Err(problem), None) => return Err(problem),
        };
        let list = match list {
            Ok(list) => list,
            Err(fault) => {
                inspection.list_fault = Some(fault);
                return Ok(inspection);
            }
        };

        table.check_limit(snapshot_id, &list)?;
        inspection
            .read_manifests(table, &list, &listing, options.progress)
            .await?;
        inspection.files = FileStates::read(
            table,
            &inspection.live,
            &listing,
            options.footers,
            options.opened,
            options.progress,
        )
        .await?;
        inspection.check_not_a_copy(&listing).await?;
        if inspection.lacks_manifests(table, snapshot).await? {
            let detail = "the manifest list has fewer files than the snapshot summary and the \
                parent snapshot imply";
            inspection.list_fault = Some(FileFault::Corrupt(detail.to_owned()));
        }
        Ok(inspection)
    }

    async fn read_manifests(
        &mut self,
        table: &Table,
        list: &[ManifestFile],
        listing: &StoreListing<'_>,
        progress: Progress<'_>,
    ) -> Result<()> {
        let snapshot_id = self.snapshot_id;
        let mut listings_by_path = HashMap::<_, u32>::new();
        for file in list {
            *listings_by_path.entry(&file.manifest_path).or_default() += 1;
        }
        let read = async |index: usize| -> Result<std::result::Result<Arc<Manifest>, FileFault>> {
            let file = &list[index];
            let path = &file.manifest_path;
            let manifest = match table.manifest(snapshot_id, file, None).await {
                Ok(_) if listing.has_gone(path).await? => return Ok(Err(FileFault::Missing)),
                Ok(manifest) => manifest,
                Err(problem) => {
                    let is_cut = |bytes: &[u8]| Some(bytes.len() as u64) < file.manifest_length;
                    return listing.judge_unread(path, problem, is_cut).await.map(Err);
                }
            };
            if listings_by_path[path] == 1 {
                return Ok(Ok(manifest));
            }

            // The cache goes by path, and each row of the list passes on its own sequence number.
            let mut own = table.read_uncached_manifest(snapshot_id, file, &[]).await?;
            if own.len() != manifest.len() {
                let remedy = "Try again.";
                return Err(Problem::refused(
                    "the manifest changed while it was being read",
                    remedy,
                )
                .in_file(path));
            }
            own.partition.clone_from(&manifest.partition);
            Ok(Ok(Arc::new(own)))
        };

        let mut readable = Vec::new();
        read_each((0..list.len()).collect(), progress, read, |index, read| {
            let listed = list[index].clone();
            match read? {
                Ok(manifest) => {
                    readable.push((listed.manifest_path.clone(), manifest));
                    self.manifests.push(listed);
                }
                Err(fault) => self.unreadable.push(UnreadableManifest { listed, fault }),
            }
            Ok(())
        })
        .await?;
        self.live = LiveFiles::from_manifests(table, readable);
        Ok(())
    }

    /// Fails if the missing files are more likely to have been left out of a copy than to be lost.
    async fn check_not_a_copy(&self, listing: &StoreListing<'_>) -> Result<()> {
        let data_files = self.entries(FileKind::Data);
        let is_missing = |entry_id: &EntryId| self.files.is_missing(*entry_id);
        let missing_manifests = self
            .unreadable
            .iter()
            .filter(|manifest| manifest.fault == FileFault::Missing);

        let (missing_entries, present): (Vec<_>, Vec<_>) = self
            .entries(FileKind::All)
            .into_iter()
            .partition(is_missing);
        let mut missing = Vec::from_iter(missing_manifests.map(|manifest| MissingFile {
            path: &manifest.listed.manifest_path,
            recorded_size: manifest.listed.manifest_length,
        }));
        let has_no_manifest = self.manifests.is_empty() && missing.len() > 1;
        missing.extend(missing_entries.iter().map(|entry_id| {
            let EntryRef { manifest, entry } = self.live.entry(*entry_id);
            MissingFile {
                path: manifest.file_path(entry),
                recorded_size: Some(manifest.file_size_in_bytes[entry]),
            }
        }));
        let present_files = present.iter().map(|entry_id| self.live.path(*entry_id));
        let present_manifests = self.manifests.iter().map(|file| &*file.manifest_path);
        listing
            .check_not_elsewhere(&missing, present_files.chain(present_manifests))
            .await?;

        if has_no_manifest || (data_files.len() > 1 && data_files.iter().all(is_missing)) {
            let detail = "either all of the snapshot's data files or all of its manifests are \
                missing from storage, which suggests an unfinished copy";
            return Err(Problem::refused(detail, COPY_REMEDY));
        }
        Ok(())
    }

    /// Whether the manifest list has lost its last manifests. A summary's total alone may be wrong,
    /// so the parent's list and the commit's own changes must show the same.
    async fn lacks_manifests(&self, table: &Table, snapshot: &Snapshot) -> Result<bool> {
        let Some(files) = self.files_if_fewer_than_stated(snapshot) else {
            return Ok(false);
        };
        let parent_files = match snapshot.parent_snapshot_id {
            Some(parent_id) => match fail_if_transient(table.manifest_list(parent_id).await)? {
                Ok(list) => listed_files(list.iter()),
                Err(_) => None,
            },
            None => Some(0),
        };
        let stated = |keys: [&str; 2]| {
            saturating_sum(keys.iter().filter_map(|key| snapshot.summary_count(key)))
        };
        let added = stated(["added-data-files", "added-delete-files"]);
        let removed = stated(["deleted-data-files", "removed-delete-files"]);
        Ok(parent_files.is_some_and(|parent_files| {
            files.saturating_add(removed) < parent_files.saturating_add(added)
        }))
    }

    /// Returns the number of live files, if the snapshot's summary states a higher one.
    pub(super) fn files_if_fewer_than_stated(&self, snapshot: &Snapshot) -> Option<u64> {
        let totals = self.live.totals();
        let unread = listed_files(self.unreadable.iter().map(|manifest| &manifest.listed))?;
        let files = saturating_sum([totals.data_files, totals.delete_files, unread]);
        let stated = saturating_sum([
            snapshot.summary_count("total-data-files")?,
            snapshot.summary_count("total-delete-files").unwrap_or(0),
        ]);
        (files < stated).then_some(files)
    }

    /// Returns the live entries of one kind, in the list's order.
    pub fn entries(&self, kind: FileKind) -> Vec<EntryId> {
        self.live.entry_ids(&EntryFilter {
            kind,
            ..EntryFilter::default()
        })
    }

    /// Compares an entry's size and row count with those of its file, if that has been opened.
    pub(super) fn miscounts(&self, entry_id: EntryId) -> Vec<Miscount> {
        let FileState::Opened(figures) = self.files.get(entry_id) else {
            return Vec::new();
        };
        let EntryRef { manifest, entry } = self.live.entry(entry_id);
        let recorded_size = Some(manifest.file_size_in_bytes[entry]);
        let size = Miscount::between(RecordedFigure::FileSize, recorded_size, Some(figures.size));
        let rows = Miscount::between(
            RecordedFigure::Rows,
            manifest.record_count(entry),
            figures.rows,
        );
        size.into_iter().chain(rows).collect()
    }

    /// Returns the paths of the files that keep the snapshot from being whole: those that are
    /// missing, corrupt, listed twice, or not of their recorded size or rows.
    pub fn flawed_paths(&self, table: &Table) -> FlawedPaths {
        let mut damaged = Vec::new();
        if self.list_fault.is_some() {
            let snapshot = table.metadata.snapshot(self.snapshot_id);
            let path = snapshot.and_then(Snapshot::relocation_anchor);
            damaged.push(path.unwrap_or_default().to_owned());
        }
        damaged.extend(
            self.unreadable
                .iter()
                .map(|manifest| manifest.listed.manifest_path.clone()),
        );
        for (listed, (path, manifest)) in self.manifests.iter().zip(&self.live.manifests) {
            if listed
                .manifest_length
                .is_some_and(|length| length != manifest.length)
            {
                damaged.push(path.clone());
            }
        }

        let path = |entry_id: EntryId| self.live.path(entry_id).to_owned();
        let is_damaged = |entry_id: &EntryId| {
            self.files.fault(*entry_id).is_some() || !self.miscounts(*entry_id).is_empty()
        };
        damaged.extend(
            self.entries(FileKind::All)
                .into_iter()
                .filter(is_damaged)
                .map(path),
        );
        FlawedPaths {
            damaged,
            duplicated: duplicate_entries(&self.live)
                .into_iter()
                .map(path)
                .collect(),
            snapshots: HashSet::from([self.snapshot_id]),
        }
    }

    /// Gives the problem of each file that could not be looked at.
    pub fn unchecked(&self) -> Vec<Problem> {
        let problem = |entry_id| match self.files.get(entry_id) {
            FileState::Unchecked(problem) => Some(Problem::clone(problem)),
            _ => None,
        };
        self.entries(FileKind::All)
            .into_iter()
            .filter_map(problem)
            .collect()
    }
}

/// Sums the live entries of some manifests, if the list counts them.
fn listed_files<'a>(mut files: impl Iterator<Item = &'a ManifestFile>) -> Option<u64> {
    files.try_fold(0_u64, |sum, file| {
        sum.checked_add(file.added_files_count?)?
            .checked_add(file.existing_files_count?)
    })
}
