//! DataFusion's errors, as the user should read them. A query's own mistakes are found by the planner, before these.

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use icesonde_core::sql_text::SqlError;
use icesonde_core::{Cause, Problem};

use crate::context::MEMORY_LIMIT_BYTES;
use crate::execution::find_problem;

pub(crate) fn to_problem(error: DataFusionError) -> Problem {
    if let Some(problem) = find_problem(&error) {
        return problem.clone();
    }
    let unsupported = || {
        Problem::new(Cause::Unsupported, "the query has a form that does not run here")
            .remedy("Write it in another way, for example with a join in place of a subquery, or run it in Trino.")
    };
    let root = error.find_root();
    match root {
        DataFusionError::ResourcesExhausted(_) => Problem::new(
            Cause::TooLarge,
            format!(
                "the query needs more than the memory limit of {} GiB",
                MEMORY_LIMIT_BYTES >> 30
            ),
        )
        .remedy("Filter it, sort or group fewer rows, or run it in Spark or Trino."),
        DataFusionError::ArrowError(inner, _)
            if matches!(**inner, ArrowError::ArithmeticOverflow(_)) =>
        {
            Problem::new(Cause::BadInput, "a value overflows its type")
                .remedy("Cast to a wider type first, such as DOUBLE.")
        }
        DataFusionError::ArrowError(..)
        | DataFusionError::Execution(_)
        | DataFusionError::Plan(_) => readable_reason(&root.message())
            .map_or_else(unsupported, |reason| Problem::new(Cause::BadInput, reason)),
        _ => unsupported(),
    }
}

/// The first sentence of a message from one of DataFusion's own functions, unless it prints a type, a plan or code.
fn readable_reason(message: &str) -> Option<String> {
    const SHOWN: usize = 300;
    let line = message.lines().next()?;
    let reason = line
        .split_once("rror: ")
        .map_or(line, |(_, reason)| reason)
        .trim_end_matches('.');
    // What stands in single quotes is the user's.
    let is_internal = |part: &str| {
        part.contains(['{', '(', '#', '@', '['])
            || ["::", "Utf8", "Int32", "Int64", "Float"]
                .iter()
                .any(|word| part.contains(word))
    };
    if reason.len() > SHOWN || reason.split('\'').step_by(2).any(is_internal) {
        return None;
    }
    let (first, rest) = reason.split_at_checked(1)?;
    Some(first.to_lowercase() + rest)
}

pub(crate) fn to_sql_error(error: DataFusionError) -> SqlError {
    to_problem(error).into()
}
