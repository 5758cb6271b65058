//! Reads data and statistics files by range, never whole.

pub mod parquet_footer;
pub mod puffin_footer;
mod tail;

use icesonde_storage::{Cause, Problem};

/// A format error, as a problem with `file`.
pub fn problem(file: &str, error: icesonde_format::Error) -> Problem {
    use icesonde_format::Error;
    let cause = match error {
        Error::Cut(_) => Cause::Cut,
        Error::Corrupt(_) => Cause::Corrupt,
        Error::Unsupported(_) => Cause::Unsupported,
        Error::TooLarge(_) => Cause::TooLarge,
    };
    Problem::new(cause, error.to_string()).in_file(file)
}
