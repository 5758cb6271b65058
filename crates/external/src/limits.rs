//! The limits on what is read and held at once.

use icesonde_core::{Cause, Problem, Result};

/// The most unpacked text that is held at once. A query holds all of a folder's text, so that no
/// type rests on a sample.
pub(crate) const MAX_TEXT_BYTES: u64 = 256 << 20;
/// The most columns that text may have, nested ones included.
pub(crate) const MAX_COLUMNS: usize = 10_000;
/// How many files, blocks or footers are fetched at a time.
pub(crate) const READS_IN_FLIGHT: usize = 8;

const MAX_CELLS: u64 = MAX_TEXT_BYTES / 4;

/// Refuses too many columns or cells. Every column takes room in every row, however few rows have
/// a value in it.
pub(crate) fn check_size(columns: usize, rows: usize) -> Result<()> {
    if columns > MAX_COLUMNS || columns as u64 * rows as u64 > MAX_CELLS {
        let detail = format!(
            "the data exceeds the limit of {MAX_COLUMNS} columns or {} million cells",
            MAX_CELLS / 1_000_000
        );
        return Err(Problem::new(Cause::TooLarge, detail)
            .with_remedy("Keep fewer columns, or convert the file to Parquet."));
    }
    Ok(())
}
