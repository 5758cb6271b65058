//! Sorts rows into a number of files.
//!
//! Rows that do not fit in memory are spilled to the store as runs. A run is not sorted, but has a
//! row group for each range of keys. Each range is then read back from all runs, and sorted alone.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Int32Array, RecordBatch};
use arrow::compute::interleave_record_batch;
use futures::TryStreamExt;
use icesonde_core::Result;
use icesonde_reader::arrays::{arrow_schema, record_batch};
use icesonde_reader::{DataFile, FieldIds, FileEncoding, FileScanTask, Scan};
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::{FieldTest, Op, Predicate};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema};
use icesonde_spec::value_kind::ValueKind;

use super::context::TaskContext;
use super::memory::memory_size;
use super::parquet_file::ParquetFile;
use super::partitioned_writer::PartitionedWriter;
use super::properties;
use super::sort_keys::{SortKeyEncoder, SortKeys, hash_row_number};
use crate::errors::unwritable;

/// The field id of the column that tells the ranges apart in a run. No table counts that far.
const RANGE_ID: i32 = 2_000_000_000;
const ROWS_PER_BATCH: usize = 8192;

/// A batch's index in a buffer and a row's index in that batch, as Arrow's `interleave` takes them.
type SortRow = (usize, usize);

#[derive(Default)]
struct SortBuffer {
    batches: Vec<RecordBatch>,
    keys: Vec<SortKeys>,
    bytes: usize,
}

impl SortBuffer {
    fn push(&mut self, encoder: &SortKeyEncoder, batch: RecordBatch) -> Result<()> {
        let keys = encoder.encode(&batch)?;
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

    fn gather(&self, rows: &[SortRow]) -> Result<RecordBatch> {
        interleave_record_batch(&Vec::from_iter(&self.batches), rows).map_err(unwritable)
    }
}

/// Where a range of keys starts.
struct RangeStart {
    key: Vec<u8>,
    /// A hash that spreads equal keys, which could otherwise fill any range.
    tie_breaker: u32,
}

/// Sorts more rows than fit in memory.
pub(super) struct ExternalSorter<'a> {
    context: &'a TaskContext<'a>,
    schema: &'a Schema,
    encoder: SortKeyEncoder<'a>,
    buffer: SortBuffer,
    /// Where each range but the first starts. They are chosen at the first spill.
    range_starts: Vec<RangeStart>,
    runs: Vec<DataFile>,
}

impl<'a> ExternalSorter<'a> {
    /// Makes a sorter for the rows that `encoder` has sampled, in batches of `schema`.
    pub(super) fn new(
        context: &'a TaskContext<'a>,
        schema: &'a Schema,
        encoder: SortKeyEncoder<'a>,
    ) -> Self {
        Self {
            context,
            schema,
            encoder,
            buffer: SortBuffer::default(),
            range_starts: Vec::new(),
            runs: Vec::new(),
        }
    }

    /// Takes more rows, and spills a run if memory is then short.
    pub(super) async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.buffer.push(&self.encoder, batch)?;
        if self.buffer.bytes > self.context.env.memory_limits.sort_buffer_bytes {
            self.spill().await?;
        }
        Ok(())
    }

    /// Writes all rows in order, cut into `file_count` files of about equal length.
    pub(super) async fn finish(
        mut self,
        writer: &mut PartitionedWriter<'_>,
        file_count: u64,
    ) -> Result<()> {
        let mut splitter = FileSplitter {
            rows_per_file: self.encoder.live_rows.div_ceil(file_count.max(1)).max(1),
            rows_written: 0,
            files_closed: 0,
        };
        if self.runs.is_empty() {
            return splitter
                .write_sorted(&self.encoder, &self.buffer, writer)
                .await;
        }

        self.spill().await?;
        for range in 0..=self.range_starts.len() {
            let buffer = self.read_range(range).await?;
            splitter
                .write_sorted(&self.encoder, &buffer, writer)
                .await?;
        }
        self.context.env.discard(self.context.scratch).await;
        Ok(())
    }

    fn run_schema(&self) -> Schema {
        let range = NestedField::optional(RANGE_ID, "icesonde:range", PrimitiveType::Int);
        Schema::from_fields([&self.schema.fields[..], &[range]].concat())
    }

    /// Divides the sampled keys into ranges, each of which is to fill two thirds of the buffer.
    fn choose_range_starts(&self, rows_per_buffer: usize) -> Vec<RangeStart> {
        let keys = self.encoder.encode_sample();
        let mut sample: Vec<_> = (0..keys.len())
            .map(|row| (keys.get(row), hash_row_number(row as u64)))
            .collect();
        sample.sort_unstable();

        let range_count = (3 * self.encoder.live_rows)
            .div_ceil(2 * rows_per_buffer.max(1) as u64)
            .max(1) as usize;
        let samples_per_range = sample.len().div_ceil(range_count).max(1);
        sample
            .iter()
            .step_by(samples_per_range)
            .skip(1)
            .map(|(key, tie_breaker)| RangeStart {
                key: key.to_vec(),
                tie_breaker: *tie_breaker,
            })
            .collect()
    }

    fn rows_by_range(&self, buffer: &SortBuffer) -> Vec<Vec<SortRow>> {
        let mut ranges = vec![Vec::new(); self.range_starts.len() + 1];
        for (row, number) in buffer.rows().zip(0..) {
            let key = buffer.key(row);
            let tie_breaker = hash_row_number(number);
            let range = self
                .range_starts
                .partition_point(|start| (&start.key[..], start.tie_breaker) <= (key, tie_breaker));
            ranges[range].push(row);
        }
        ranges
    }

    /// Stores the buffer as a run, which is a scratch file with a row group for each range.
    async fn spill(&mut self) -> Result<()> {
        let buffer = std::mem::take(&mut self.buffer);
        if self.runs.is_empty() {
            self.range_starts = self.choose_range_starts(buffer.rows().count());
        }
        let ranges = self.rows_by_range(&buffer);

        let context = self.context;
        let schema = self.run_schema();
        let location = context.new_location("", |uuid| format!("{uuid}-run.parquet"));
        let properties = properties::for_scratch()?;
        let mut file =
            ParquetFile::new(context.env, context.scratch, &schema, location, properties)?;
        for (rows, range) in ranges.iter().zip(0..) {
            for chunk in rows.chunks(ROWS_PER_BATCH) {
                let mut columns = buffer.gather(chunk)?.columns().to_vec();
                columns.push(Arc::new(Int32Array::from_value(range, chunk.len())));
                let batch = record_batch(arrow_schema(&schema.fields), columns, chunk.len())?;
                file.write(&batch)?;
                context.meter.advance(0).await?;
            }
            file.end_row_group().await?;
        }

        let stored = file.finish().await?;
        self.runs.push(DataFile {
            location: stored.location,
            encoding: FileEncoding::Parquet,
            size: Some(stored.size),
            record_count: Some(stored.metrics.rows),
        });
        Ok(())
    }

    /// Reads one range's rows from every run.
    async fn read_range(&self, range: usize) -> Result<SortBuffer> {
        let is_in_range = FieldTest {
            field_id: RANGE_ID,
            kind: ValueKind::Integer,
            op: Op::In(vec![Datum::Long(range as i64)]),
        };
        let scan = Scan::new(
            self.run_schema(),
            self.schema.fields.clone(),
            FieldIds::Stored(Ok(None)),
            Predicate::Test(is_in_range),
        );
        let runs = self.runs.clone().into_iter();
        let tasks = runs.map(|run| Ok(FileScanTask::without_manifest(run, HashMap::new())));

        let mut batches = scan.run(self.context.env.storage.clone(), tasks);
        let mut buffer = SortBuffer::default();
        while let Some(batch) = batches.try_next().await? {
            buffer.push(&self.encoder, batch)?;
        }
        Ok(buffer)
    }
}

/// Decides where one file ends and the next begins, across the buffers of one sort.
struct FileSplitter {
    rows_per_file: u64,
    /// How many rows the earlier buffers had.
    rows_written: u64,
    files_closed: u64,
}

impl FileSplitter {
    /// Sorts a buffer, whose keys follow those of the earlier ones, and writes its rows.
    async fn write_sorted(
        &mut self,
        encoder: &SortKeyEncoder<'_>,
        buffer: &SortBuffer,
        writer: &mut PartitionedWriter<'_>,
    ) -> Result<()> {
        let mut rows = Vec::from_iter(buffer.rows());
        rows.sort_unstable_by(|left, right| {
            let by_key = buffer.key(*left).cmp(buffer.key(*right));
            by_key.then(left.cmp(right))
        });

        let mut start = 0;
        while start < rows.len() {
            let cut = self.next_cut(encoder, buffer, &rows, start);
            let end = cut.unwrap_or(rows.len());
            for chunk in rows[start..end].chunks(ROWS_PER_BATCH) {
                writer.write(&buffer.gather(chunk)?).await?;
            }
            if cut.is_some() {
                writer.close_files().await?;
                self.files_closed += 1;
            }
            start = end;
        }
        self.rows_written += rows.len() as u64;
        Ok(())
    }

    /// The index in `rows` at which the open file ends, or `None` if it goes on past them.
    ///
    /// A cut may move by a fifth of a file, to where the keys differ most. A file that ends just
    /// past a jump of the z-curve would have bounds that cover both sides of it.
    fn next_cut(
        &self,
        encoder: &SortKeyEncoder<'_>,
        buffer: &SortBuffer,
        rows: &[SortRow],
        start: usize,
    ) -> Option<usize> {
        let even_cut =
            ((self.files_closed + 1) * self.rows_per_file).saturating_sub(self.rows_written);
        if even_cut >= rows.len() as u64 {
            return None;
        }

        let even_cut = even_cut as usize;
        let slack = (self.rows_per_file / 5) as usize;
        let first = even_cut.saturating_sub(slack).max(start + 1);
        let end = rows.len().min(even_cut + slack + 1);
        let similarity =
            |cut: usize| encoder.similarity(buffer.key(rows[cut - 1]), buffer.key(rows[cut]));
        let best = (first..end).min_by_key(|cut| (similarity(*cut), cut.abs_diff(even_cut)));
        Some(best.unwrap_or(even_cut.max(start)))
    }
}
