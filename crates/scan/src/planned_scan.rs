//! A scan that has been planned.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::stream::LocalBoxStream;
use icesonde_core::relation::ReadTotals;
use icesonde_core::{Cause, Problem, Result, Storage};

pub type BatchStream = LocalBoxStream<'static, Result<RecordBatch>>;

/// A scan that can be started any number of times.
pub struct PlannedScan {
    pub start: Box<dyn Fn(Arc<dyn Storage>) -> BatchStream>,
    pub reads: ReadTotals,
    pub rows: Option<u64>,
    pub is_exact: bool,
    pub notes: Vec<String>,
}

pub fn lost() -> Problem {
    Problem::new(Cause::Crashed, "the scanner no longer has these rows").remedy("Run it again.")
}
