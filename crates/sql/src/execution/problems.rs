//! Carries our problems through DataFusion's errors.

use std::error::Error;

use datafusion::error::DataFusionError;
use icesonde_core::Problem;

/// Wraps a problem, so that [`find_problem`] can take it out again.
pub(crate) fn to_datafusion_error(problem: Problem) -> DataFusionError {
    DataFusionError::External(Box::new(problem))
}

/// Returns the problem of ours that the error carries, or `None` if the error is DataFusion's own.
pub(crate) fn find_problem(error: &DataFusionError) -> Option<&Problem> {
    let mut sources = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
    sources.find_map(|source| source.downcast_ref::<Problem>())
}
