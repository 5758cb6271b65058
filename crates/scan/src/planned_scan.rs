//! A scan that has been planned.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::stream::LocalBoxStream;
use icesonde_core::relation::{ReadTotals, ScanShare};
use icesonde_core::{Cause, Problem, Result, Storage};

/// The batches of a running scan. Each item is a small step of work, and may have no rows.
pub type BatchStream = LocalBoxStream<'static, Result<RecordBatch>>;

/// A scan that can be started any number of times.
pub(crate) struct PlannedScan {
    /// Starts a pass over the rows, which reads through the given storage.
    pub start: Box<dyn Fn(Arc<dyn Storage>) -> BatchStream>,
    /// The way to divide the scan, if that would pay.
    pub sharing: Option<ScanSharing>,
    /// The most data and delete files, and bytes, that one pass reads.
    pub reads: ReadTotals,
    /// The most rows that a pass gives, or `None` if that is unknown.
    pub rows: Option<u64>,
    /// Whether a pass gives exactly `rows`.
    pub is_exact: bool,
    /// Sentences that tell the user what may surprise them in the result.
    pub notes: Vec<String>,
}

/// How several scanners can each read a share of one scan.
pub(crate) struct ScanSharing {
    /// The location of the metadata file that the scan was planned from.
    pub version: String,
    /// Starts a pass over one share of the rows.
    pub start: Box<dyn Fn(Arc<dyn Storage>, ScanShare) -> BatchStream>,
}

/// Makes the error for a relation, a plan or rows that the scanner does not have, or no longer has.
pub fn rows_lost_problem() -> Problem {
    Problem::new(Cause::Crashed, "these rows are no longer in memory")
        .with_remedy("Run the query again.")
}
