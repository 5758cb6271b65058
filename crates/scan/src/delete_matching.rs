//! Matches delete files to the data files that they apply to.
//!
//! The spec's rules, by path, partition and sequence number, are in
//! [`icesonde_spec::delete_index`]. This file applies them to the files of a scan.

use std::collections::HashSet;
use std::ops::Range;

use icesonde_core::Result;
use icesonde_reader::FileScanTask;
use icesonde_spec::delete_index::ApplicableDeletes;
use icesonde_table::delete_files::{AttachedDeletes, applicable_deletes};
use icesonde_table::live_files::EntryId;

use crate::delete_file_cache::DeleteFileCache;
use crate::snapshot_files::SnapshotFiles;

impl SnapshotFiles {
    /// Returns the delete files that apply to a data file, as runs of the index. It fails if that
    /// file has no sequence number, or has several deletion vectors.
    pub(crate) fn deletes_for_data_file(&self, data_file: EntryId) -> Result<ApplicableDeletes> {
        applicable_deletes(&self.delete_index, &self.live, data_file)
    }

    /// Gives the delete files in these runs of the index.
    pub(crate) fn delete_files_in(
        &self,
        runs: impl IntoIterator<Item = Range<usize>>,
    ) -> impl Iterator<Item = EntryId> {
        let indexed = self.delete_index.files();
        runs.into_iter().flat_map(|run| &indexed[run]).copied()
    }

    /// Returns the delete files that apply to any of these data files.
    pub(crate) fn deletes_for_data_files<'a>(
        &self,
        data_files: impl IntoIterator<Item = &'a EntryId>,
    ) -> Result<HashSet<EntryId>> {
        let mut attached = AttachedDeletes::default();
        for data_file in data_files {
            attached.add(&self.deletes_for_data_file(*data_file)?);
        }
        Ok(self.delete_files_in(attached.runs()).collect())
    }

    /// Makes the task that reads a data file with its deletes applied.
    pub(crate) fn task_with_deletes(
        &self,
        data_file: EntryId,
        cache: &mut DeleteFileCache,
    ) -> Result<FileScanTask> {
        let runs = self.deletes_for_data_file(data_file)?.runs();
        Ok(FileScanTask {
            delete_files: cache.runs(self, runs)?,
            ..self.task_without_deletes(data_file)?
        })
    }
}
