//! Matches delete files to the data files that they apply to.

use std::collections::HashSet;

use icesonde_core::Result;
use icesonde_reader::FileTask;
use icesonde_table::delete_files::{AttachedDeletes, applying};
use icesonde_table::live_files::EntryId;

use crate::delete_file_cache::DeleteFileCache;
use crate::snapshot_files::SnapshotFiles;

impl SnapshotFiles {
    pub(crate) fn deletes_for_data_file(&self, place: EntryId) -> Result<Vec<EntryId>> {
        let runs = applying(&self.deletes, &self.live, place)?.runs();
        Ok(runs
            .into_iter()
            .flat_map(|run| &self.deletes.files()[run])
            .copied()
            .collect())
    }

    pub(crate) fn deletes_for_data_files<'a>(
        &self,
        data: impl IntoIterator<Item = &'a EntryId>,
    ) -> Result<HashSet<EntryId>> {
        let mut attached = AttachedDeletes::default();
        for place in data {
            attached.add(&applying(&self.deletes, &self.live, *place)?);
        }
        Ok(attached
            .runs()
            .flat_map(|run| &self.deletes.files()[run])
            .copied()
            .collect())
    }
}

impl SnapshotFiles {
    /// The task that reads a data file with its deletes applied.
    pub(crate) fn task_with_deletes(
        &self,
        place: EntryId,
        loaded: &mut DeleteFileCache,
    ) -> Result<FileTask> {
        let deletes = self
            .deletes_for_data_file(place)?
            .into_iter()
            .map(|delete| loaded.get(self, delete))
            .collect::<Result<_>>()?;
        Ok(FileTask {
            deletes,
            ..self.task_without_deletes(place)?
        })
    }
}
