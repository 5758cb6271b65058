//! From rows to stored data and delete files, in bounded memory.

pub mod checksum;
pub mod context;
pub mod encoding;
pub mod file;
pub mod location;
pub mod ordering;
pub mod partitioned_writer;
pub mod position_deletes;
pub mod progress;
pub mod properties;
pub mod sorting;
pub mod source;
pub mod support;
pub mod terms;
pub mod upload;

use arrow::array::{Array, RecordBatch};
use icesonde_core::{Cause, Problem};

/// Of its own rows, even if it is a slice.
fn memory_size(batch: &RecordBatch) -> usize {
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

/// For what a library refuses though its input has been checked.
pub(crate) fn unwritable(error: impl ToString) -> Problem {
    Problem::new(
        Cause::Unsupported,
        format!("the rows could not be written ({})", error.to_string()),
    )
    .remedy("Make this change with an engine.")
}
