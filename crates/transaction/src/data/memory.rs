//! Estimates the memory that rows take.

use arrow::array::{Array, RecordBatch};

/// Of its own rows, even if it is a slice.
pub(crate) fn memory_size(batch: &RecordBatch) -> usize {
    let size = |column: &dyn Array| {
        column
            .to_data()
            .get_slice_memory_size()
            .unwrap_or_else(|_| column.get_array_memory_size())
    };
    batch
        .columns()
        .iter()
        .map(|column| size(column) + 200)
        .sum()
}
