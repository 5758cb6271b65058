//! Estimates the memory that rows take.

use arrow::array::{Array, RecordBatch};

/// About what an array takes besides its buffers.
const ARRAY_OVERHEAD_BYTES: usize = 200;

/// The bytes that a batch's own rows take, even if it is a slice of a larger one.
pub(super) fn memory_size(batch: &RecordBatch) -> usize {
    let buffer_bytes = |column: &dyn Array| {
        column
            .to_data()
            .get_slice_memory_size()
            .unwrap_or_else(|_| column.get_array_memory_size())
    };
    batch
        .columns()
        .iter()
        .map(|column| buffer_bytes(column) + ARRAY_OVERHEAD_BYTES)
        .sum()
}
