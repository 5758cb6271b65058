//! Rows that are held in memory, up to a limit.

use arrow::array::{Array, RecordBatch};
use arrow::compute::interleave_record_batch;
use arrow::error::ArrowError;
use icesonde_core::{Cause, Problem, Result};

const MAX_ROWS: usize = 5_000_000;
const MAX_BYTES: usize = 512 << 20;

/// How many held rows, or keys of paired rows, are handed on in one batch.
pub const OUTPUT_BATCH_ROWS: usize = 8192;

/// The key of an Arrow field's metadata that makes its values links to files.
pub const FILE_LINK: &str = "icesonde:file";

/// The key of an Arrow field's metadata that makes its values links to snapshots.
pub const SNAPSHOT_LINK: &str = "icesonde:snapshot";

/// Where a [`RowBuffer`] keeps a row.
pub struct BufferedRow {
    /// The index of the batch that holds the row.
    pub batch: usize,
    /// The row's index within that batch.
    pub row: usize,
}

/// Where a [`RowBuffer`] keeps a cell.
pub struct BufferedCell<'a> {
    /// The array that holds the cell.
    pub array: &'a dyn Array,
    /// The cell's index within that array.
    pub row: usize,
}

/// Batches of rows, which are numbered from 0 across them all. It is cheap to clone.
#[derive(Clone, Default)]
pub struct RowBuffer {
    /// The first batch may have no rows, and tells the columns.
    batches: Vec<RecordBatch>,
    /// The number of rows up to the end of each batch.
    ends: Vec<usize>,
    bytes: usize,
}

/// Makes the error for rows that Arrow could not copy into one batch.
pub fn gather_problem(error: ArrowError) -> Problem {
    Problem::new(
        Cause::TooLarge,
        format!("the rows could not be gathered ({error})"),
    )
    .caused_by(error)
}

impl RowBuffer {
    /// Returns the batches in the order in which they came. Only the first may have no rows.
    pub fn batches(&self) -> &[RecordBatch] {
        &self.batches
    }

    /// Returns the number of rows in all the batches.
    pub fn row_count(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Adds a batch at the end. It fails if that would pass the limit on rows or on memory.
    pub fn append(&mut self, batch: RecordBatch) -> Result<()> {
        for column in batch.columns() {
            self.bytes = self.bytes.saturating_add(memory_size(column));
        }
        let end = self.row_count() + batch.num_rows();
        if self.bytes > MAX_BYTES || end > MAX_ROWS {
            let detail = format!(
                "the result exceeds the limit of {} million rows or {} MiB",
                MAX_ROWS / 1_000_000,
                MAX_BYTES >> 20
            );
            return Err(Problem::new(Cause::TooLarge, detail).with_remedy(
                "Add a LIMIT, select fewer columns, or run the query in Spark or Trino.",
            ));
        }

        if batch.num_rows() > 0 || self.batches.is_empty() {
            self.ends.push(end);
            self.batches.push(batch);
        }
        Ok(())
    }

    /// Finds a row, which must exist.
    pub fn locate(&self, row: usize) -> BufferedRow {
        let batch = self.ends.partition_point(|end| *end <= row);
        let batch_start = self.ends[batch] - self.batches[batch].num_rows();
        BufferedRow {
            batch,
            row: row - batch_start,
        }
    }

    /// Finds a cell, which must exist.
    pub fn value(&self, row: usize, column: usize) -> BufferedCell<'_> {
        let BufferedRow { batch, row } = self.locate(row);
        BufferedCell {
            array: self.batches[batch].column(column),
            row,
        }
    }

    /// Copies these rows into one batch, in the order given.
    pub fn gather(&self, rows: &[u32]) -> Result<RecordBatch> {
        let indices: Vec<_> = rows
            .iter()
            .map(|row| self.locate(*row as usize))
            .map(|located| (located.batch, located.row))
            .collect();
        let batches: Vec<_> = self.batches.iter().collect();
        interleave_record_batch(&batches, &indices).map_err(gather_problem)
    }
}

/// Counts only the bytes that a sliced array uses, where Arrow can tell them.
fn memory_size(column: &dyn Array) -> usize {
    let slice_size = column.to_data().get_slice_memory_size();
    slice_size.unwrap_or_else(|_| column.get_array_memory_size())
}
