//! Carries problems through DataFusion.

use std::error::Error;

use datafusion::error::DataFusionError;
use icesonde_core::Problem;

/// Carries a problem through DataFusion, from where [`crate::errors`] takes it out again.
pub(crate) fn to_datafusion_error(problem: Problem) -> DataFusionError {
    DataFusionError::External(Box::new(problem))
}

/// The problem of ours that the error carries.
pub(crate) fn find_problem(error: &DataFusionError) -> Option<&Problem> {
    let mut sources = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
    sources.find_map(|source| source.downcast_ref::<Problem>())
}
