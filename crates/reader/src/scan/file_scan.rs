//! Scans one data file: opens it, loads its deletes, and applies them and the filter to its rows.

use std::collections::HashMap;
use std::iter;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use futures::future::try_join;
use futures::{FutureExt, TryFutureExt, future};
use icesonde_core::{Result, Storage};
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{FILE, POS};
use icesonde_spec::schema::{NestedField, PrimitiveType};

use super::definition::{FileScanTask, Scan};
use super::metadata_columns::fill_metadata_columns;
use crate::arrays::{arrow_schema, record_batch};
use crate::deletes::{DeleteLoader, DeleteRun, DeletedPositions, EqualityDeletes, apply_deletes};
use crate::dictionaries;
use crate::errors::undecodable_column;
use crate::formats::{plan_splits, split_from_row_count};
use crate::leaf::LeafColumn;
use crate::read_ahead::PendingRead;
use crate::read_request::{ReadRequest, RowChunk, Split, find_or_add_column};
use crate::row_filter::RowFilter;

/// The finished batches of one split.
pub(super) type ScanBatches = Box<dyn Iterator<Item = Result<RecordBatch>>>;

/// What all the files of one run of a scan share.
pub(super) struct RunningScan {
    scan: Rc<Scan>,
    storage: Arc<dyn Storage>,
    output_schema: SchemaRef,
    row_filter: RowFilter,
    delete_loader: Rc<DeleteLoader>,
}

/// What it takes to turn the chunks of one data file into the scan's batches.
struct OpenFile {
    running: Rc<RunningScan>,
    /// The scan's columns, then those that only the filter and the equality deletes need.
    columns: Vec<NestedField>,
    /// The index in `columns` of each field that the row filter tests, by field id.
    filter_columns: HashMap<i32, usize>,
    equality_deletes: EqualityDeletes,
    /// The equality deletes in the other snapshot. It is `Some` whenever the task has `deleted_by`.
    other_equality_deletes: Option<EqualityDeletes>,
    first_row_id: Option<i64>,
    data_sequence_number: Option<i64>,
}

/// The deleted positions of one data file, in the scanned snapshot and in the other one.
struct SnapshotPositions {
    scanned: DeletedPositions,
    /// This is empty unless the task has `deleted_by`.
    other: DeletedPositions,
}

impl RunningScan {
    /// Prepares a run of `scan`. Nothing is read yet.
    pub(super) fn new(scan: Rc<Scan>, storage: Arc<dyn Storage>) -> Self {
        Self {
            delete_loader: Rc::new(DeleteLoader::new(storage.clone(), scan.field_ids.clone())),
            output_schema: arrow_schema(&scan.columns),
            row_filter: RowFilter::new(&scan.row_filter),
            storage,
            scan,
        }
    }

    /// Plans a task's file, and returns a read for each split that is not pruned, and at least one.
    pub(super) async fn open_file(
        self: Rc<Self>,
        task: FileScanTask,
    ) -> Result<Vec<PendingRead<ScanBatches>>> {
        let open_file = Rc::new(OpenFile::new(self.clone(), &task));
        let FileScanTask {
            file,
            path,
            mut constants,
            delete_files: deletes,
            is_count_trusted,
            deleted_by,
            share,
            ..
        } = task;
        let compares_snapshots = deleted_by.is_some();
        let other_deletes = deleted_by
            .map(|other| other.delete_files)
            .unwrap_or_default();

        // A position delete file applies to its whole partition, but may name few of its files. So
        // the other snapshot often deletes nothing more from this one, which then is not opened.
        if let Some(other_equality_deletes) = &open_file.other_equality_deletes
            && other_equality_deletes.is_empty()
        {
            let (other, scanned) = try_join(
                self.delete_loader.load_deletes(&other_deletes, &path),
                self.delete_loader.load_deletes(&deletes, &path),
            )
            .await?;
            if other.is_subset(&scanned) {
                return Ok(vec![self.empty_read()]);
            }
        }

        let scan = &self.scan;
        let keeps_every_row =
            deletes.is_empty() && !compares_snapshots && scan.row_filter == Predicate::Unknown;
        constants.insert(FILE, path.as_str().into());
        let request = ReadRequest {
            columns: open_file.columns.clone(),
            constants,
            ids: scan.field_ids.clone(),
            predicate: scan.pruning_filter.clone(),
            cutoff: scan.cutoff.clone(),
            limit: if keeps_every_row { scan.limit } else { None },
            required_ids: Vec::new(),
            rewrite_schema: scan.refuses_unmapped_columns.then(|| scan.schema.clone()),
            dictionary_ids: open_file.dictionary_ids(),
        };

        let is_unstored = |field: &NestedField| matches!(field.id, FILE | POS);
        let splits = match file.record_count {
            Some(rows) if is_count_trusted && request.columns.iter().all(is_unstored) => {
                vec![split_from_row_count(request, rows)?]
            }
            _ => {
                plan_splits(self.storage.clone(), file, request)
                    .boxed_local()
                    .await?
            }
        };
        let in_share = (0..).zip(splits).filter(|(index, _)| share.has(*index));
        let splits: Vec<_> = in_share.map(|(_, split)| split).collect();
        // A file whose every row is ruled out needs none of its deletes.
        if splits.is_empty() {
            return Ok(vec![self.empty_read()]);
        }

        // The splits share one load of the deletes, and fetch their own bytes while it runs.
        let deletes = load_both_snapshots(self.delete_loader.clone(), deletes, other_deletes, path)
            .boxed_local()
            .shared();
        let with_deletes_applied = |Split { bytes, run }: Split| {
            let open_file = open_file.clone();
            let run = try_join(run, deletes.clone()).map_ok(|(chunks, positions)| {
                let batches =
                    chunks.map(move |chunk| open_file.apply_filter_and_deletes(chunk?, &positions));
                Box::new(batches) as ScanBatches
            });
            PendingRead {
                bytes,
                run: run.boxed_local(),
            }
        };
        Ok(splits.into_iter().map(with_deletes_applied).collect())
    }

    /// Returns one step for a file with nothing to read, so that a long run of such files still
    /// reports its progress.
    fn empty_read(&self) -> PendingRead<ScanBatches> {
        let batch = RecordBatch::new_empty(self.output_schema.clone());
        let batches: ScanBatches = Box::new(iter::once(Ok(batch)));
        PendingRead {
            bytes: 0,
            run: future::ok(batches).boxed_local(),
        }
    }
}

/// Loads the delete files that apply to the data file at `path` in each snapshot.
async fn load_both_snapshots(
    loader: Rc<DeleteLoader>,
    deletes: Vec<DeleteRun>,
    other_deletes: Vec<DeleteRun>,
    path: String,
) -> Result<Rc<SnapshotPositions>> {
    let (scanned, other) = try_join(
        loader.load_deletes(&deletes, &path),
        loader.load_deletes(&other_deletes, &path),
    )
    .await?;
    Ok(Rc::new(SnapshotPositions { scanned, other }))
}

impl OpenFile {
    fn new(running: Rc<RunningScan>, task: &FileScanTask) -> Self {
        let scan = &running.scan;
        let mut columns = scan.columns.clone();

        let mut filter_columns = HashMap::new();
        for id in scan.row_filter.field_ids() {
            if let Some(field) = scan.schema.narrowed_column(id) {
                filter_columns.insert(id, find_or_add_column(&mut columns, field));
            }
        }
        let equality_deletes =
            EqualityDeletes::bind(&task.delete_files, task.data_sequence_number, &mut columns);
        let other_equality_deletes = task.deleted_by.as_ref().map(|other| {
            EqualityDeletes::bind(
                &other.delete_files,
                other.data_sequence_number,
                &mut columns,
            )
        });

        Self {
            running,
            columns,
            filter_columns,
            equality_deletes,
            other_equality_deletes,
            first_row_id: task.first_row_id,
            data_sequence_number: task.data_sequence_number,
        }
    }

    /// Returns the ids of the scan's string columns that nothing here has to read.
    fn dictionary_ids(&self) -> Vec<i32> {
        let scan = &self.running.scan;
        if !scan.keeps_dictionaries || self.other_equality_deletes.is_some() {
            return Vec::new();
        }
        let is_tested = |index: usize| {
            self.equality_deletes.tests_column(index)
                || self.filter_columns.values().any(|tested| *tested == index)
        };
        let strings = (0..).zip(&scan.columns).filter(|(index, field)| {
            field.field_type == PrimitiveType::String.into() && !is_tested(*index)
        });
        strings.map(|(_, field)| field.id).collect()
    }

    /// Returns the scan's columns of the chunk's rows that pass the filter and are not deleted.
    fn apply_filter_and_deletes(
        &self,
        mut chunk: RowChunk,
        positions: &SnapshotPositions,
    ) -> Result<RecordBatch> {
        fill_metadata_columns(
            &mut chunk,
            &self.columns,
            self.first_row_id,
            self.data_sequence_number,
        );

        let mut live = BooleanBufferBuilder::new(chunk.rows);
        live.append_buffer(&self.rows_passing_filter(&chunk));
        apply_deletes(
            &chunk,
            &positions.scanned,
            &self.equality_deletes,
            &mut live,
        );

        let mut kept = live.finish_cloned();
        if let Some(other_equality_deletes) = &self.other_equality_deletes {
            // Only the rows that are live here and deleted in the other snapshot are wanted.
            apply_deletes(&chunk, &positions.other, other_equality_deletes, &mut live);
            kept = &kept ^ &live.finish();
        }

        let schema = &self.running.output_schema;
        let selected = chunk.columns[..schema.fields().len()].to_vec();
        let schema = dictionaries::schema_for(schema, &selected);
        let batch = record_batch(schema, selected, chunk.rows)?;
        filter_record_batch(&batch, &BooleanArray::from(kept))
            .and_then(dictionaries::expand_sparse)
            .map_err(undecodable_column)
    }

    fn rows_passing_filter(&self, chunk: &RowChunk) -> BooleanBuffer {
        let column_by_id = |id| {
            let index = *self.filter_columns.get(&id)?;
            Some(LeafColumn::new(&chunk.columns[index]))
        };
        self.running.row_filter.evaluate(&column_by_id, chunk.rows)
    }
}
