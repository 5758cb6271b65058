//! Reads a trace's rows, one snapshot at a time, and finds the delete file that removes each.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use futures::TryStreamExt;
use icesonde_core::units::count;
use icesonde_core::{Cause, Problem, Result, SnapshotId, Storage};
use icesonde_reader::{FileScanTask, Scan};
use icesonde_table::difference::file_identity;
use icesonde_table::live_files::{EntryId, EntryRef};

use super::successors;
use super::successors::SuccessorSearch;
use super::versions::{RowVersions, StoredRow};
use crate::delete_file_cache::DeleteFileCache;
use crate::row_buffer::RowBuffer;
use crate::snapshot_files::SnapshotFiles;

/// The most stored rows that may meet a trace's condition.
const MAX_ROWS: usize = 1000;

/// One pass of a trace.
pub(super) struct Tracer {
    storage: Arc<dyn Storage>,
    /// This reads the matching rows whole, and then their `_file` and `_pos`.
    row_scan: Rc<Scan>,
    /// This reads only their `_file` and `_pos`.
    position_scan: Rc<Scan>,
    /// Every stored row that matches, live or not.
    rows: RowBuffer,
    /// The matching rows of each data file that has been read, by its path.
    rows_by_file: HashMap<String, Vec<MatchedRow>>,
    /// The indices in `rows` of those that a delete file removes from a data file.
    removed_rows: HashMap<AppliedDelete, HashSet<u32>>,
    versions: RowVersions,
}

struct MatchedRow {
    buffer_index: u32,
    /// The row's position in its data file.
    position: i64,
}

/// A delete file, as applied to one data file. It is the same in every snapshot.
#[derive(Clone, PartialEq, Eq, Hash)]
struct AppliedDelete {
    data_path: String,
    delete_path: String,
    /// The offset of a deletion vector in its Puffin file.
    offset: Option<u64>,
}

impl Tracer {
    /// Starts a pass. Both scans have the trace's condition, and end with `_file` and `_pos`.
    pub(super) fn new(
        storage: Arc<dyn Storage>,
        row_scan: Rc<Scan>,
        position_scan: Rc<Scan>,
        versions: RowVersions,
    ) -> Self {
        Self {
            storage,
            row_scan,
            position_scan,
            rows: RowBuffer::default(),
            rows_by_file: HashMap::new(),
            removed_rows: HashMap::new(),
            versions,
        }
    }

    /// Notes the matching rows of the next snapshot. It fails if too many rows match in all.
    pub(super) async fn trace_snapshot(
        &mut self,
        id: SnapshotId,
        files: &SnapshotFiles,
    ) -> Result<()> {
        self.read_new_files(files).await?;

        let mut stored_rows = Vec::new();
        for data_file in &files.data_files {
            let mut rows = self.stored_rows(files, *data_file);
            if rows.is_empty() {
                continue;
            }
            let runs = files.deletes_for_data_file(*data_file)?.runs();
            for delete_file in files.delete_files_in(runs) {
                let removed = self.removed_by(files, *data_file, delete_file).await?;
                for row in &mut rows {
                    if row.delete_file.is_none() && removed.contains(&row.buffer_index) {
                        row.delete_file = Some(files.live.path(delete_file).to_owned());
                    }
                }
            }
            stored_rows.extend(rows);
        }

        self.versions.add_snapshot(id, stored_rows);
        Ok(())
    }

    /// Returns the result, which has a row for each version.
    pub(super) async fn finish(&self) -> Result<RecordBatch> {
        let search = SuccessorSearch {
            table: &self.versions.table,
            storage: &self.storage,
            scan: &self.row_scan,
            stored: &self.versions.stored,
            key: &self.versions.key,
            bytes_left: successors::MAX_BYTES,
        };
        self.versions.to_batch(&self.rows, search).await
    }

    /// Reads the matching rows of the data files that no earlier snapshot had.
    async fn read_new_files(&mut self, files: &SnapshotFiles) -> Result<()> {
        let mut tasks = Vec::new();
        for data_file in &files.data_files {
            let path = files.live.path(*data_file);
            if !self.rows_by_file.contains_key(path) {
                self.rows_by_file.insert(path.to_owned(), Vec::new());
                tasks.push(files.task_without_deletes(*data_file));
            }
        }

        let mut batches = self
            .row_scan
            .clone()
            .run(self.storage.clone(), tasks.into_iter());
        while let Some(batch) = batches.try_next().await? {
            let first_index = self.rows.row_count() as u32;
            for ((path, position), buffer_index) in paths_and_positions(&batch).zip(first_index..) {
                let file_rows = self.rows_by_file.entry(path.to_owned()).or_default();
                file_rows.push(MatchedRow {
                    buffer_index,
                    position,
                });
            }

            self.rows.append(batch)?;
            if self.rows.row_count() > MAX_ROWS {
                let limit = count(MAX_ROWS as u64);
                let detail = format!("more than {limit} stored rows match the condition");
                return Err(Problem::new(Cause::TooLarge, detail)
                    .with_remedy("Narrow the condition to one key, such as id = 42."));
            }
        }
        Ok(())
    }

    fn matched_rows(&self, path: &str) -> &[MatchedRow] {
        self.rows_by_file.get(path).map_or(&[], Vec::as_slice)
    }

    /// Returns a data file's matching rows, with no delete file noted yet.
    fn stored_rows(&self, files: &SnapshotFiles, data_file: EntryId) -> Vec<StoredRow> {
        let EntryRef { manifest, entry } = files.live.entry(data_file);
        let path = manifest.file_path(entry);
        let stored_row = |row: &MatchedRow| StoredRow {
            buffer_index: row.buffer_index,
            path: path.to_owned(),
            position: row.position,
            file_added_by: manifest
                .snapshot_id(entry)
                .map(|id| files.table.unsigned_snapshot_id(id)),
            delete_file: None,
        };
        self.matched_rows(path).iter().map(stored_row).collect()
    }

    /// Returns the buffer indices of the rows that one delete file removes from a data file. The
    /// first time, it reads the data file with that delete file alone.
    async fn removed_by(
        &mut self,
        files: &SnapshotFiles,
        data_file: EntryId,
        delete_file: EntryId,
    ) -> Result<&HashSet<u32>> {
        let data_path = files.live.path(data_file);
        let identity = file_identity(&files.live, delete_file);
        let applied = AppliedDelete {
            data_path: data_path.to_owned(),
            delete_path: identity.path.to_owned(),
            offset: identity.content_offset,
        };

        if !self.removed_rows.contains_key(&applied) {
            let task = FileScanTask {
                delete_files: vec![DeleteFileCache::alone(files, delete_file)?],
                ..files.task_without_deletes(data_file)?
            };
            let scan = self.position_scan.clone();
            let batches: Vec<_> = scan
                .run(self.storage.clone(), [Ok(task)].into_iter())
                .try_collect()
                .await?;
            let surviving: HashSet<_> = batches
                .iter()
                .flat_map(paths_and_positions)
                .map(|(_, position)| position)
                .collect();

            let removed = self
                .matched_rows(data_path)
                .iter()
                .filter(|row| !surviving.contains(&row.position))
                .map(|row| row.buffer_index)
                .collect();
            self.removed_rows.insert(applied.clone(), removed);
        }
        Ok(self.removed_rows.entry(applied).or_default())
    }
}

/// Gives each row's `_file` and `_pos`, which are the batch's last two columns.
fn paths_and_positions(batch: &RecordBatch) -> impl Iterator<Item = (&str, i64)> {
    let paths = batch.column(batch.num_columns() - 2).as_string::<i32>();
    let positions = batch
        .column(batch.num_columns() - 1)
        .as_primitive::<Int64Type>();
    paths
        .iter()
        .flatten()
        .zip(positions.values().iter().copied())
}
