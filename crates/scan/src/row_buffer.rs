//! Rows that are held in memory, up to a limit.

use arrow::array::{Array, RecordBatch};
use arrow::compute::interleave_record_batch;
use icesonde_core::{Cause, Problem, Result};

const MAX_ROWS: usize = 5_000_000;

const MAX_BYTES: usize = 512 << 20;

pub const EXPORT_STEP: usize = 8192;

/// Keys of a field's metadata, which make its values links.
pub const FILE_LINK: &str = "icesonde:file";

pub const SNAPSHOT_LINK: &str = "icesonde:snapshot";

/// Cheap to clone. The first batch may have no rows, and tells the columns.
#[derive(Clone, Default)]
pub struct RowBuffer {
    batches: Vec<RecordBatch>,
    /// Where each batch's rows end.
    ends: Vec<usize>,
    bytes: usize,
}

pub fn broken(error: arrow::error::ArrowError) -> Problem {
    Problem::new(
        Cause::TooLarge,
        format!("the rows could not be gathered ({error})"),
    )
}

impl RowBuffer {
    /// The batches, in the order in which they came.
    pub fn batches(&self) -> &[RecordBatch] {
        &self.batches
    }

    pub fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn append(&mut self, batch: RecordBatch) -> Result<()> {
        let size = |column: &dyn Array| {
            column
                .to_data()
                .get_slice_memory_size()
                .unwrap_or_else(|_| column.get_array_memory_size())
        };
        self.bytes = batch
            .columns()
            .iter()
            .fold(self.bytes, |sum, column| sum.saturating_add(size(column)));
        if self.bytes > MAX_BYTES || self.rows() + batch.num_rows() > MAX_ROWS {
            let detail = format!(
                "the result is past the limit of {} million rows or {} MiB",
                MAX_ROWS / 1_000_000,
                MAX_BYTES >> 20
            );
            return Err(Problem::new(Cause::TooLarge, detail)
                .remedy("Add a LIMIT, select fewer columns, or run it in Spark or Trino."));
        }
        if batch.num_rows() > 0 || self.batches.is_empty() {
            self.ends.push(self.rows() + batch.num_rows());
            self.batches.push(batch);
        }
        Ok(())
    }

    pub fn place(&self, row: usize) -> (usize, usize) {
        let batch = self.ends.partition_point(|end| *end <= row);
        (
            batch,
            row - (self.ends[batch] - self.batches[batch].num_rows()),
        )
    }

    pub fn value(&self, row: usize, column: usize) -> (&dyn Array, usize) {
        let (batch, row) = self.place(row);
        (self.batches[batch].column(column), row)
    }

    pub fn gathered(&self, rows: &[u32]) -> Result<RecordBatch> {
        let places: Vec<_> = rows.iter().map(|row| self.place(*row as usize)).collect();
        interleave_record_batch(&Vec::from_iter(&self.batches), &places).map_err(broken)
    }
}
