//! Runs a trace, one snapshot at a time.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use futures::TryStreamExt;
use icesonde_core::units::count;
use icesonde_core::{Cause, Problem, Result, SnapshotId, Storage};
use icesonde_reader::{FileTask, Scan};
use icesonde_table::difference::identity;
use icesonde_table::live_files::EntryId;

use super::successors;
use super::successors::SuccessorSearch;
use super::versions::{RowVersions, StoredRow};
use crate::delete_file_cache::DeleteFileCache;
use crate::row_buffer::RowBuffer;
use crate::snapshot_files::SnapshotFiles;

const MAX_ROWS: usize = 1000;

pub(super) struct Tracer {
    pub storage: Arc<dyn Storage>,
    /// Of whole rows with their places, and of places alone.
    pub scans: [Rc<Scan>; 2],
    /// Every stored row that matches, live or not.
    pub held: RowBuffer,
    /// For each file that has been read, its rows in `held`, with their positions.
    pub by_file: HashMap<String, Vec<(u32, i64)>>,
    /// By data file, delete file and offset.
    pub removed: HashMap<(String, String, Option<u64>), HashSet<u32>>,
    pub versions: RowVersions,
}

impl Tracer {
    pub(super) async fn step(&mut self, id: SnapshotId, files: &SnapshotFiles) -> Result<()> {
        self.read_new(files).await?;
        let mut present = Vec::new();
        for place in &files.data {
            let (path, (manifest, entry)) = (files.live.path(*place), files.live.entry(*place));
            let own = self.by_file.get(path).into_iter().flatten();
            let mut rows = Vec::from_iter(own.map(|&(held, position)| {
                StoredRow {
                    held,
                    position,
                    path: path.to_owned(),
                    file_added_by: manifest
                        .snapshot_id(entry)
                        .map(|id| files.table.unwrapped(id)),
                    delete_file: None,
                }
            }));
            for delete in if rows.is_empty() {
                Vec::new()
            } else {
                files.deletes_for_data_file(*place)?
            } {
                let removed = self.removed_by(files, *place, delete).await?;
                for row in rows.iter_mut().filter(|row| removed.contains(&row.held)) {
                    row.delete_file
                        .get_or_insert_with(|| files.live.path(delete).to_owned());
                }
            }
            present.extend(rows);
        }
        self.versions.commit(id, present);
        Ok(())
    }

    pub(super) async fn finish(&self) -> Result<RecordBatch> {
        let RowVersions {
            table, stored, key, ..
        } = &self.versions;
        let bytes_left = successors::MAX_BYTES;
        let search = SuccessorSearch {
            table,
            storage: &self.storage,
            scan: &self.scans[0],
            stored,
            key,
            bytes_left,
        };
        self.versions.batch(&self.held, search).await
    }

    async fn read_new(&mut self, files: &SnapshotFiles) -> Result<()> {
        let mut tasks = Vec::new();
        for place in &files.data {
            if !self.by_file.contains_key(files.live.path(*place)) {
                self.by_file
                    .insert(files.live.path(*place).to_owned(), Vec::new());
                tasks.push(files.task_without_deletes(*place));
            }
        }
        let mut batches = self.scans[0]
            .clone()
            .run(self.storage.clone(), tasks.into_iter());
        while let Some(batch) = batches.try_next().await? {
            for ((path, position), held) in places(&batch).zip(self.held.rows() as u32..) {
                self.by_file
                    .entry(path.to_owned())
                    .or_default()
                    .push((held, position));
            }
            self.held.append(batch)?;
            if self.held.rows() > MAX_ROWS {
                let detail = format!(
                    "more than {} stored rows meet the condition",
                    count(MAX_ROWS as u64)
                );
                return Err(Problem::new(Cause::TooLarge, detail)
                    .remedy("Narrow it to one key, such as id = 42."));
            }
        }
        Ok(())
    }

    async fn removed_by(
        &mut self,
        files: &SnapshotFiles,
        place: EntryId,
        delete: EntryId,
    ) -> Result<&HashSet<u32>> {
        let (path, (delete_path, _, offset)) =
            (files.live.path(place), identity(&files.live, delete));
        let key = (path.to_owned(), delete_path.to_owned(), offset);
        if !self.removed.contains_key(&key) {
            let task = FileTask {
                deletes: vec![DeleteFileCache::default().get(files, delete)?],
                ..files.task_without_deletes(place)?
            };
            let left: Vec<_> = self.scans[1]
                .clone()
                .run(self.storage.clone(), [Ok(task)].into_iter())
                .try_collect()
                .await?;
            let left =
                HashSet::<_>::from_iter(left.iter().flat_map(places).map(|(_, position)| position));
            let own = self.by_file.get(path).into_iter().flatten();
            self.removed.insert(
                key.clone(),
                own.filter(|(_, position)| !left.contains(position))
                    .map(|(held, _)| *held)
                    .collect(),
            );
        }
        Ok(self.removed.entry(key).or_default())
    }
}

/// From the last two columns.
fn places(batch: &RecordBatch) -> impl Iterator<Item = (&str, i64)> {
    let [paths, positions] = [2, 1].map(|back| batch.column(batch.num_columns() - back));
    paths.as_string::<i32>().iter().flatten().zip(
        positions
            .as_primitive::<Int64Type>()
            .values()
            .iter()
            .copied(),
    )
}
