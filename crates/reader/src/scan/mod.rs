//! From files to the rows that are live and pass a filter.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, Int64Array, RecordBatch,
};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{Int64Type, SchemaRef};
use futures::future::try_join;
use futures::stream::LocalBoxStream;
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, future, stream};
use icesonde_core::{Result, Storage};
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{FILE, LAST_UPDATED_SEQUENCE_NUMBER, POS, ROW_ID};
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_spec::value::Value;

use crate::arrays::{arrow_schema, batch_of, undecodable_column};
use crate::deletes::{DeleteFile, DeleteLoader, DeletedPositions, KeySet, key_sets, leaves};
use crate::formats;
use crate::formats::{DataFile, FieldIds, ReadRequest, RowChunk};
use crate::leaf::LeafColumn;
use crate::read_ahead::{PendingRead, read_ahead};
use crate::row_filter::RowFilter;

#[derive(Clone)]
pub struct Scan {
    /// Has every field that is selected or tested, reserved ones too.
    pub schema: Rc<Schema>,
    pub columns: Vec<NestedField>,
    pub ids: Rc<FieldIds>,
    /// Rules out row groups and pages. It must pass every row that `row_filter` does.
    pub pruning: Rc<Predicate>,
    pub row_filter: Predicate,
    pub limit: Option<u64>,
    pub cutoff: Cutoff,
    /// For a scan that a write rests on: a stored column that `schema` does not reach is then an error.
    pub needs_whole_files: bool,
}

/// A condition that may tighten while a scan runs. Parquet row groups that then cannot meet it are left out.
pub type Cutoff = Rc<RefCell<Option<Predicate>>>;

pub struct FileTask {
    pub file: DataFile,
    /// As recorded: `_file` shows it, and position deletes name it.
    pub path: String,
    /// By field id, for columns that the file may lack: its identity partition values.
    pub constants: HashMap<i32, Value>,
    pub first_row_id: Option<i64>,
    /// The data sequence number. A file that has deletes has one.
    pub sequence_number: Option<i64>,
    pub deletes: Vec<Rc<DeleteFile>>,
    /// Whether the recorded count can stand in for the footer's.
    pub is_count_trusted: bool,
    /// If set, only the rows that these remove are kept.
    pub deleted_by: Option<OtherDeletes>,
}

impl FileTask {
    /// Of a file that no manifest lists.
    pub fn plain(file: DataFile, constants: HashMap<i32, Value>) -> Self {
        Self {
            path: file.location.clone(),
            file,
            constants,
            first_row_id: None,
            sequence_number: None,
            deletes: Vec::new(),
            is_count_trusted: false,
            deleted_by: None,
        }
    }
}

/// What applies to the same file in another snapshot.
pub struct OtherDeletes {
    pub files: Vec<Rc<DeleteFile>>,
    pub sequence_number: Option<i64>,
}

/// The equality deletes of one file in one snapshot, each with the places of its columns.
struct EqualityDeletes {
    sets: Vec<(Rc<KeySet>, Vec<usize>)>,
    sequence_number: Option<i64>,
}

struct RunningScan {
    scan: Rc<Scan>,
    output: SchemaRef,
    filter: RowFilter,
    loader: Rc<DeleteLoader>,
}

/// One data file, with its deletes loaded.
struct OpenFile {
    running: Rc<RunningScan>,
    /// The scan's columns, then those that only the filter and the deletes need.
    columns: Vec<NestedField>,
    tested: HashMap<i32, usize>,
    own: EqualityDeletes,
    other: Option<EqualityDeletes>,
    first_row_id: Option<i64>,
}

type ScanBatches = Box<dyn Iterator<Item = Result<RecordBatch>>>;

impl Scan {
    /// Of the rows that pass `predicate`, which may test any field of `schema`.
    pub fn of(
        schema: Schema,
        columns: Vec<NestedField>,
        ids: FieldIds,
        predicate: Predicate,
    ) -> Rc<Self> {
        let (schema, ids, pruning) = (Rc::new(schema), Rc::new(ids), Rc::new(predicate.clone()));
        Rc::new(Self {
            schema,
            columns,
            ids,
            pruning,
            row_filter: predicate,
            limit: None,
            cutoff: Cutoff::default(),
            needs_whole_files: false,
        })
    }

    /// In the order of `tasks`. Each item is a small step of work, and may have no rows. It ends at an error.
    pub fn run(
        self: Rc<Self>,
        storage: Arc<dyn Storage>,
        tasks: impl Iterator<Item = Result<FileTask>> + 'static,
    ) -> LocalBoxStream<'static, Result<RecordBatch>> {
        let loader = Rc::new(DeleteLoader {
            storage,
            ids: self.ids.clone(),
            key_bytes: Cell::new(0),
        });
        let (output, filter, limit) = (
            arrow_schema(&self.columns),
            RowFilter::new(&self.row_filter),
            self.limit,
        );
        let running = Rc::new(RunningScan {
            scan: self,
            output,
            filter,
            loader,
        });

        let opens = stream::iter(tasks).map_ok(move |task| PendingRead {
            bytes: 0,
            run: running.clone().open(task).boxed_local(),
        });
        let splits = read_ahead(opens.boxed_local())
            .map_ok(|splits| stream::iter(splits).map(Ok))
            .try_flatten();
        let batches = read_ahead(splits.boxed_local())
            .map_ok(stream::iter)
            .try_flatten()
            .boxed_local();
        let limited = stream::try_unfold(
            (batches, limit.unwrap_or(u64::MAX)),
            async |(mut batches, left)| {
                let batch = if left == 0 {
                    None
                } else {
                    batches.try_next().await?
                };
                Ok(batch.map(|batch| {
                    let rows = left.min(batch.num_rows() as u64);
                    (batch.slice(0, rows as usize), (batches, left - rows))
                }))
            },
        );
        limited.boxed_local()
    }
}

impl RunningScan {
    async fn open(self: Rc<Self>, task: FileTask) -> Result<Vec<PendingRead<ScanBatches>>> {
        let FileTask {
            file,
            path,
            mut constants,
            first_row_id,
            sequence_number,
            deletes,
            is_count_trusted,
            deleted_by,
        } = task;
        let scan = &self.scan;
        let mut columns = scan.columns.clone();
        let mut place = |field: NestedField| {
            columns
                .iter()
                .position(|known| known.id == field.id && *known == field)
                .unwrap_or_else(|| {
                    columns.push(field);
                    columns.len() - 1
                })
        };
        let tested = scan
            .row_filter
            .field_ids()
            .into_iter()
            .filter_map(|id| Some((id, place(scan.schema.path_to(id)?))))
            .collect();
        let mut equalities = |files: &[Rc<DeleteFile>], sequence_number| {
            let sets = key_sets(files).into_iter().map(|set| {
                (
                    set.clone(),
                    set.columns.iter().cloned().map(&mut place).collect(),
                )
            });
            EqualityDeletes {
                sets: sets.collect(),
                sequence_number,
            }
        };
        let own = equalities(&deletes, sequence_number);
        let other = deleted_by
            .as_ref()
            .map(|other| equalities(&other.files, other.sequence_number));
        let others = deleted_by.map(|other| other.files).unwrap_or_default();
        // A position delete file applies to its whole partition, but may name few of its files.
        if other.as_ref().is_some_and(|other| other.sets.is_empty()) {
            let (there, here) = try_join(
                self.loader.deletes(&others, &path),
                self.loader.deletes(&deletes, &path),
            )
            .await?;
            if there.is_within(&here) {
                return Ok(vec![self.nothing()]);
            }
        }
        constants.insert(FILE, path.as_str().into());
        let limit = scan.limit.filter(|_| {
            deletes.is_empty() && other.is_none() && scan.row_filter == Predicate::Unknown
        });
        let request = ReadRequest {
            columns: columns.clone(),
            constants,
            ids: scan.ids.clone(),
            predicate: scan.pruning.clone(),
            cutoff: scan.cutoff.clone(),
            limit,
            needs: Vec::new(),
            rewrite_schema: scan.needs_whole_files.then(|| scan.schema.clone()),
        };
        let is_unstored = |field: &NestedField| matches!(field.id, FILE | POS);
        let splits = match file
            .record_count
            .filter(|_| is_count_trusted && columns.iter().all(is_unstored))
        {
            Some(rows) => future::ready(formats::counted(request, rows).map(|split| vec![split]))
                .boxed_local(),
            None => formats::open(self.loader.storage.clone(), file, request).boxed_local(),
        };
        let splits = splits.await?;

        // A file whose every row is ruled out needs none of its deletes. The others fetch both at once.
        let loader = self.loader.clone();
        let deletes = async move {
            try_join(
                loader.deletes(&deletes, &path),
                loader.deletes(&others, &path),
            )
            .await
        };
        let deletes = deletes.map_ok(Rc::new).boxed_local().shared();
        let file = Rc::new(OpenFile {
            running: self.clone(),
            columns,
            tested,
            own,
            other,
            first_row_id,
        });
        let finish = |PendingRead { bytes, run }: formats::Split| {
            let file = file.clone();
            let run = try_join(run, deletes.clone()).map_ok(|(chunks, deletes)| {
                Box::new(chunks.map(move |chunk| file.finish(chunk?, &deletes))) as ScanBatches
            });
            PendingRead {
                bytes,
                run: run.boxed_local(),
            }
        };
        let nothing = splits.is_empty().then(|| self.nothing());
        Ok(splits.into_iter().map(finish).chain(nothing).collect())
    }

    /// One step for a file with nothing to read, so that a long run of them still reports its progress.
    fn nothing(&self) -> PendingRead<ScanBatches> {
        let batches: ScanBatches = Box::new(std::iter::once(Ok(RecordBatch::new_empty(
            self.output.clone(),
        ))));
        PendingRead {
            bytes: 0,
            run: future::ok(batches).boxed_local(),
        }
    }
}

impl OpenFile {
    fn finish(
        &self,
        mut chunk: RowChunk,
        (deletes, others): &(DeletedPositions, DeletedPositions),
    ) -> Result<RecordBatch> {
        let positions = || {
            chunk
                .positions
                .iter()
                .cloned()
                .flatten()
                .map(|position| position as i64)
        };
        for (field, column) in self.columns.iter().zip(&mut chunk.columns) {
            match (field.id, self.first_row_id) {
                (POS, _) => *column = Arc::new(Int64Array::from_iter_values(positions())),
                (ROW_ID, first) => {
                    *column = inherit(
                        column,
                        positions().map(|position| first?.checked_add(position)),
                    )
                }
                (LAST_UPDATED_SEQUENCE_NUMBER, first) => {
                    *column = inherit(
                        column,
                        std::iter::repeat(first.and(self.own.sequence_number)),
                    )
                }
                _ => {}
            }
        }
        let (columns, rows) = (&chunk.columns, chunk.rows);
        let mut live = BooleanBufferBuilder::new(rows);
        live.append_buffer(&self.running.filter.passing(
            &|id| Some(LeafColumn::of(&columns[*self.tested.get(&id)?])),
            rows,
        ));
        let remove = |positions: &DeletedPositions,
                      equalities: &EqualityDeletes,
                      live: &mut BooleanBufferBuilder| {
            positions.apply(&chunk.positions, live);
            for (set, places) in &equalities.sets {
                set.apply(
                    &leaves(places.iter().map(|place| &columns[*place])),
                    equalities.sequence_number.unwrap_or(0),
                    live,
                );
            }
        };
        remove(deletes, &self.own, &mut live);
        let mut kept = live.finish_cloned();
        if let Some(other) = &self.other {
            remove(others, other, &mut live);
            kept = &kept ^ &live.finish();
        }
        let output = self.running.output.clone();
        let batch = batch_of(
            output.clone(),
            columns[..output.fields().len()].to_vec(),
            rows,
        )?;
        filter_record_batch(&batch, &BooleanArray::from(kept)).map_err(undecodable_column)
    }
}

/// The stored value, or else the inherited one.
fn inherit(stored: &dyn Array, inherited: impl Iterator<Item = Option<i64>>) -> ArrayRef {
    Arc::new(
        stored
            .as_primitive::<Int64Type>()
            .iter()
            .zip(inherited)
            .map(|(own, inherited)| own.or(inherited))
            .collect::<Int64Array>(),
    )
}
