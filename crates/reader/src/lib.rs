//! Reads data, delete and statistics files by range.
//!
//! A [`Scan`] gives the right rows or an error: nothing that it cannot read is skipped.

pub mod arrays;
pub mod deletes;
mod file_schema;
mod formats;
pub mod leaf;
mod names;
mod nesting;
pub mod parquet_bounds;
pub mod parquet_footer;
mod projection;
mod promotion;
pub mod puffin_footer;
mod ranges;
mod read_ahead;
pub mod row_difference;
mod row_filter;
mod scan;
mod tail;
pub mod text;
mod thrift;
mod variant;

use icesonde_core::{Cause, Problem};

pub use crate::formats::{
    DataFile, FieldIds, FileEncoding, FileMetrics, ParquetStatistics, PrunedFile, check_spec_types,
    fields_of, stored_fields, unmapped,
};
pub use crate::scan::{Cutoff, FileTask, OtherDeletes, Scan};

/// A format error, as a problem with `file`.
pub fn problem(file: &str, error: icesonde_spec::Error) -> Problem {
    use icesonde_spec::Error;
    let cause = match error {
        Error::Truncated(_) => Cause::Truncated,
        Error::Corrupt(_) => Cause::Corrupt,
        Error::Unsupported(_) => Cause::Unsupported,
        Error::TooLarge(_) => Cause::TooLarge,
    };
    Problem::new(cause, error.to_string())
        .in_file(file)
        .caused_by(error)
}

/// What a decoding library said, less the prefixes that name the library.
fn undecodable(what: &str, error: impl ToString) -> Problem {
    let text = error.to_string();
    let reason = text
        .rsplit_once("error: ")
        .map_or(&*text, |(_, reason)| reason);
    // Java stores any bytes as a string, so such a file is not damaged. The libraries tell it only by their words.
    if ["non UTF-8 data", "Invalid UTF8 sequence"]
        .iter()
        .any(|words| reason.contains(words))
    {
        return Problem::new(
            Cause::Unsupported,
            format!("{what} holds a string that is not UTF-8"),
        )
        .remedy("Select the other columns, or write the file again with that column as binary.");
    }
    Problem::new(Cause::Corrupt, format!("{what} does not decode ({reason})"))
}
