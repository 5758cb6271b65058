//! Sorts rows into a number of files. What does not fit in memory waits in the store, split into ranges of keys.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Int32Array, RecordBatch};
use arrow::compute::interleave_record_batch;
use futures::TryStreamExt;
use icesonde_core::Result;
use icesonde_reader::arrays::{arrow_schema, batch_of};
use icesonde_reader::{DataFile, FieldIds, FileEncoding, FileTask, Scan};
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::{FieldTest, Op, Predicate};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema};
use icesonde_spec::value_kind::ValueKind;

use super::context::TaskContext;
use super::memory::memory_size;
use super::parquet_file::ParquetFile;
use super::partitioned_writer::PartitionedWriter;
use super::properties;
use super::sort_keys::{SortKeyEncoder, SortKeys, scatter};
use crate::errors::unwritable;

/// Of the column that tells the ranges apart in a run. No table counts that far.
const RANGE_ID: i32 = 2_000_000_000;
const ROWS_AT_ONCE: usize = 8192;

/// A batch's place in a buffer, and a row's in that batch.
type SortRow = (usize, usize);

#[derive(Default)]
struct SortBuffer {
    batches: Vec<RecordBatch>,
    keys: Vec<SortKeys>,
    bytes: usize,
}

impl SortBuffer {
    fn push(&mut self, ordering: &SortKeyEncoder, batch: RecordBatch) -> Result<()> {
        let keys = ordering.keys(&batch)?;
        self.bytes += memory_size(&batch) + keys.memory_size();
        self.batches.push(batch);
        self.keys.push(keys);
        Ok(())
    }

    fn rows(&self) -> impl Iterator<Item = SortRow> {
        self.keys
            .iter()
            .enumerate()
            .flat_map(|(batch, keys)| (0..keys.len()).map(move |row| (batch, row)))
    }

    fn key(&self, (batch, row): SortRow) -> &[u8] {
        self.keys[batch].get(row)
    }

    fn gathered(&self, rows: &[SortRow]) -> Result<RecordBatch> {
        interleave_record_batch(&Vec::from_iter(&self.batches), rows).map_err(unwritable)
    }
}

pub struct ExternalSorter<'a> {
    context: &'a TaskContext<'a>,
    schema: &'a Schema,
    ordering: SortKeyEncoder<'a>,
    buffer: SortBuffer,
    /// Where each range but the first starts. The number spreads equal keys, which could otherwise fill any range.
    starts: Vec<(Vec<u8>, u32)>,
    runs: Vec<DataFile>,
}

impl<'a> ExternalSorter<'a> {
    pub(crate) fn new(
        context: &'a TaskContext<'a>,
        schema: &'a Schema,
        ordering: SortKeyEncoder<'a>,
    ) -> Self {
        Self {
            context,
            schema,
            ordering,
            buffer: SortBuffer::default(),
            starts: Vec::new(),
            runs: Vec::new(),
        }
    }

    pub(crate) async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.buffer.push(&self.ordering, batch)?;
        if self.buffer.bytes > self.context.env.bounds.sorted_bytes {
            self.spill().await
        } else {
            Ok(())
        }
    }

    fn run_schema(&self) -> Schema {
        Schema::of(
            [
                &self.schema.fields[..],
                &[NestedField::optional(
                    RANGE_ID,
                    "icesonde:range",
                    PrimitiveType::Int,
                )],
            ]
            .concat(),
        )
    }

    /// Stores the buffer as a file with a row group for each range.
    async fn spill(&mut self) -> Result<()> {
        let buffer = std::mem::take(&mut self.buffer);
        if self.runs.is_empty() {
            let keys = self.ordering.sampled_keys();
            let mut sample =
                Vec::from_iter((0..keys.len()).map(|row| (keys.get(row), scatter(row as u64))));
            sample.sort_unstable();
            // A range is to fill two thirds of the buffer.
            let ranges = (3 * self.ordering.live_rows)
                .div_ceil(2 * buffer.rows().count().max(1) as u64)
                .max(1) as usize;
            let starts = sample
                .iter()
                .step_by(sample.len().div_ceil(ranges).max(1))
                .skip(1);
            self.starts = starts
                .map(|(key, spread)| (key.to_vec(), *spread))
                .collect();
        }
        let mut ranges = vec![Vec::new(); self.starts.len() + 1];
        for (row, number) in buffer.rows().zip(0..) {
            let own = (buffer.key(row), scatter(number));
            ranges[self
                .starts
                .partition_point(|(key, spread)| (&key[..], *spread) <= own)]
            .push(row);
        }
        let (schema, location) = (
            self.run_schema(),
            self.context
                .new_location("", |uuid| format!("{uuid}-run.parquet")),
        );
        let mut file = ParquetFile::new(
            self.context.env,
            self.context.scratch,
            &schema,
            location,
            properties::for_scratch()?,
        )?;
        for (rows, range) in ranges.iter().zip(0..) {
            for some in rows.chunks(ROWS_AT_ONCE) {
                let mut columns = buffer.gathered(some)?.columns().to_vec();
                columns.push(Arc::new(Int32Array::from_value(range, some.len())));
                file.write(&batch_of(
                    arrow_schema(&schema.fields),
                    columns,
                    some.len(),
                )?)?;
                self.context.meter.advance(0).await?;
            }
            file.end_row_group().await?;
        }
        let stored = file.finish().await?;
        let (size, record_count) = (Some(stored.size), Some(stored.measured.rows));
        self.runs.push(DataFile {
            location: stored.location,
            encoding: FileEncoding::Parquet,
            size,
            record_count,
        });
        Ok(())
    }

    async fn read_range(&self, range: usize) -> Result<SortBuffer> {
        let only = FieldTest {
            field_id: RANGE_ID,
            kind: ValueKind::Integer,
            op: Op::In(vec![Datum::Long(range as i64)]),
        };
        let scan = Scan::of(
            self.run_schema(),
            self.schema.fields.clone(),
            FieldIds::Own(Ok(None)),
            Predicate::Test(only),
        );
        let tasks = self
            .runs
            .clone()
            .into_iter()
            .map(|run| Ok(FileTask::plain(run, HashMap::new())));
        let (mut batches, mut buffer) = (
            scan.run(self.context.env.storage.clone(), tasks),
            SortBuffer::default(),
        );
        while let Some(batch) = batches.try_next().await? {
            buffer.push(&self.ordering, batch)?;
        }
        Ok(buffer)
    }

    /// Into `files` of about equal length.
    pub(crate) async fn finish(
        mut self,
        sink: &mut PartitionedWriter<'_>,
        files: u64,
    ) -> Result<()> {
        let mut splitter = FileSplitter {
            length: self.ordering.live_rows.div_ceil(files.max(1)).max(1),
            passed: 0,
            made: 0,
        };
        if self.runs.is_empty() {
            return splitter
                .write_sorted(&self.ordering, &self.buffer, sink)
                .await;
        }
        self.spill().await?;
        for range in 0..=self.starts.len() {
            splitter
                .write_sorted(&self.ordering, &self.read_range(range).await?, sink)
                .await?;
        }
        self.context.env.discard(self.context.scratch).await;
        Ok(())
    }
}

struct FileSplitter {
    /// Of a file, in rows.
    length: u64,
    passed: u64,
    made: u64,
}

impl FileSplitter {
    /// A cut may move by a fifth of a file, to where the keys differ most. A file that ends just past a jump of the
    /// z-curve would have bounds that cover both sides of it.
    async fn write_sorted(
        &mut self,
        ordering: &SortKeyEncoder<'_>,
        buffer: &SortBuffer,
        sink: &mut PartitionedWriter<'_>,
    ) -> Result<()> {
        let (mut rows, mut start) = (Vec::from_iter(buffer.rows()), 0);
        rows.sort_unstable_by(|a, b| buffer.key(*a).cmp(buffer.key(*b)).then(a.cmp(b)));
        while start < rows.len() {
            let due = ((self.made + 1) * self.length).saturating_sub(self.passed);
            let cut = (due < rows.len() as u64).then(|| {
                let (due, slack) = (due as usize, (self.length / 5) as usize);
                let near =
                    due.saturating_sub(slack).max(start + 1)..rows.len().min(due + slack + 1);
                let likeness = |place: usize| {
                    ordering.likeness(buffer.key(rows[place - 1]), buffer.key(rows[place]))
                };
                near.min_by_key(|place| (likeness(*place), place.abs_diff(due)))
                    .unwrap_or(due.max(start))
            });
            let end = cut.unwrap_or(rows.len());
            for some in rows[start..end].chunks(ROWS_AT_ONCE) {
                sink.write(&buffer.gathered(some)?).await?;
            }
            if cut.is_some() {
                sink.cut().await?;
                self.made += 1;
            }
            start = end;
        }
        self.passed += rows.len() as u64;
        Ok(())
    }
}
