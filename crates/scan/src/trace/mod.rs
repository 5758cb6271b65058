//! Every version of the rows that meet a condition, along one line of history.
//!
//! Each data file that might match is read once, without its deletes. Each delete file is then tried alone on the few
//! files that did match, which tells which one removed a row.

pub mod fate;
pub mod key;
pub mod successors;
pub mod versions;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::units::{count, counted, time};
use icesonde_core::{Cause, Problem, Result, SnapshotId, Storage};
use icesonde_reader::arrays::arrow_schema;
use icesonde_reader::{FileTask, Scan};
use icesonde_spec::manifest_list::{ManifestContent, ManifestFile};
use icesonde_spec::reserved::row_place_fields;
use icesonde_spec::schema::NestedField;
use icesonde_table::difference::identity;
use icesonde_table::lineage::gap_before;
use icesonde_table::live_files::EntryId;
use icesonde_table::table::Table;

use self::key::TraceKey;
use self::successors::SuccessorSearch;
pub use self::versions::fields;
use self::versions::{RowVersions, StoredRow};
use crate::deletes::DeleteFileCache;
use crate::planned_scan::PlannedScan;
use crate::row_buffer::RowBuffer;
use crate::snapshot_files::SnapshotFiles;
use crate::table_scan::pruner_for;
use crate::updates::StoredColumns;

const MAX_ROWS: usize = 1000;
const LISTS_AHEAD: usize = 12;

/// `scan` has the condition, and every one of [`fields`].
pub(crate) async fn plan(
    table: &Arc<Table>,
    snapshot: Option<SnapshotId>,
    commits: usize,
    scan: Scan,
    own: &StoredColumns,
) -> Result<PlannedScan> {
    let stored = own.fields.clone();
    let key = TraceKey::of(own, &scan.row_filter);
    let line = Vec::from_iter(
        snapshot
            .into_iter()
            .flat_map(|id| table.metadata.ancestry(id)),
    );
    let (covered, earlier) = line.split_at(commits.min(line.len()));
    let note = covered.last().and_then(|oldest| match earlier.len() {
        0 => {
            gap_before(table, oldest).map(|gap| format!("Earlier versions are unknown, as {gap}."))
        }
        more => Some(format!(
            "Versions that ended before {} UTC are not shown, as {} before that were not read.",
            time(oldest.timestamp_ms),
            counted(more as u64, "commit")
        )),
    });
    let notes = note.into_iter().chain(key.note()).collect();
    let (pruner, mut unmatched_manifests, mut steps) =
        (pruner_for(table, &scan), HashSet::new(), Vec::new());
    let listed = async |id| table.manifest_list(id).await.map(|_| id);
    let mut ids = stream::iter(covered.iter().rev().map(|one| one.snapshot_id))
        .map(listed)
        .buffered(LISTS_AHEAD);
    while let Some(id) = ids.try_next().await? {
        let is_wanted = |file: &ManifestFile| {
            file.content == ManifestContent::Deletes
                || !unmatched_manifests.contains(&file.manifest_path)
        };
        let files = SnapshotFiles::read(table, Some(id), &pruner, is_wanted).await?;
        let matched_manifests =
            HashSet::<_>::from_iter(files.data.iter().map(|place| place.manifest));
        unmatched_manifests.extend(
            (0..)
                .zip(&files.live.manifests)
                .filter(|(place, _)| !matched_manifests.contains(place))
                .map(|(_, one)| one.0.clone()),
        );
        steps.push((id, Rc::new(files)));
    }
    let (mut seen, mut reads) = (HashSet::new(), Vec::new());
    for (_, files) in &steps {
        let mut places = files.data.clone();
        files.data.iter().try_for_each(|place| {
            files
                .deletes_for_data_file(*place)
                .map(|own| places.extend(own))
        })?;
        reads.push(
            files.reads(
                places
                    .into_iter()
                    .filter(|place| seen.insert(identity(&files.live, *place))),
            ),
        );
    }

    let (output, table) = (arrow_schema(&scan.columns), table.clone());
    let with = |columns: Vec<NestedField>| {
        Rc::new(Scan {
            columns,
            limit: None,
            ..scan.clone()
        })
    };
    let scans = [
        with([&stored[..], &row_place_fields()].concat()),
        with(row_place_fields().into()),
    ];
    let start = move |storage| {
        let versions = RowVersions::new(table.clone(), stored.clone(), key.clone());
        let tracer = Tracer {
            storage,
            scans: scans.clone(),
            held: RowBuffer::default(),
            by_file: HashMap::new(),
            removed: HashMap::new(),
            versions,
        };
        let rows = stream::try_unfold(
            (Some(tracer), steps.clone().into_iter(), output.clone()),
            async |(tracer, mut steps, output)| {
                let Some(mut tracer) = tracer else {
                    return Ok(None);
                };
                Ok(Some(match steps.next() {
                    Some((id, files)) => {
                        tracer.step(id, &files).await?;
                        (
                            RecordBatch::new_empty(output.clone()),
                            (Some(tracer), steps, output),
                        )
                    }
                    None => (tracer.finish().await?, (None, steps, output)),
                }))
            },
        );
        rows.boxed_local()
    };
    Ok(PlannedScan {
        start: Box::new(start),
        reads: reads.into_iter().sum(),
        rows: None,
        is_exact: false,
        notes,
    })
}

struct Tracer {
    storage: Arc<dyn Storage>,
    /// Of whole rows with their places, and of places alone.
    scans: [Rc<Scan>; 2],
    /// Every stored row that matches, live or not.
    held: RowBuffer,
    /// For each file that has been read, its rows in `held`, with their positions.
    by_file: HashMap<String, Vec<(u32, i64)>>,
    /// By data file, delete file and offset.
    removed: HashMap<(String, String, Option<u64>), HashSet<u32>>,
    versions: RowVersions,
}

impl Tracer {
    async fn step(&mut self, id: SnapshotId, files: &SnapshotFiles) -> Result<()> {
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

    async fn finish(&self) -> Result<RecordBatch> {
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
