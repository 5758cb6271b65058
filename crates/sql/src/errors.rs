//! Words DataFusion's errors for the user. The planner finds a query's own mistakes before these.

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use icesonde_core::sql_text::SqlError;
use icesonde_core::{Cause, Problem};

use crate::context::MEMORY_LIMIT_BYTES;
use crate::execution::find_problem;

/// The longest reason of DataFusion's that is shown to the user.
const MAX_REASON_BYTES: usize = 300;

/// Returns the problem of ours that the error carries, or else one that says what it means.
pub(crate) fn to_problem(error: DataFusionError) -> Problem {
    if let Some(problem) = find_problem(&error) {
        return problem.clone();
    }

    let root = error.find_root();
    match root {
        DataFusionError::ResourcesExhausted(_) => {
            let limit_gib = MEMORY_LIMIT_BYTES >> 30;
            let detail = format!("the query needs more than the memory limit of {limit_gib} GiB");
            Problem::new(Cause::TooLarge, detail).with_remedy(
                "Add a filter, sort or group fewer rows, or run the query in Spark or Trino.",
            )
        }
        DataFusionError::ArrowError(inner, _)
            if matches!(**inner, ArrowError::ArithmeticOverflow(_)) =>
        {
            Problem::new(Cause::BadInput, "a value overflows its type")
                .with_remedy("Cast to a wider type first, such as DOUBLE.")
        }
        DataFusionError::ArrowError(..)
        | DataFusionError::Execution(_)
        | DataFusionError::Plan(_) => match readable_reason(&root.message()) {
            Some(reason) => Problem::new(Cause::BadInput, reason),
            None => unsupported_query(),
        },
        _ => unsupported_query(),
    }
}

/// Words the error as [`to_problem`] does, with no position in the query's text.
pub(crate) fn to_sql_error(error: DataFusionError) -> SqlError {
    to_problem(error).into()
}

fn unsupported_query() -> Problem {
    let detail = "the query has a form that does not run here";
    Problem::new(Cause::Unsupported, detail).with_remedy(
        "Write it in another way, for example with a join in place of a subquery, or run it in \
         Trino.",
    )
}

/// Returns the first line of a message from one of DataFusion's own functions, or `None` if it is
/// long or prints a type, a plan or code.
fn readable_reason(message: &str) -> Option<String> {
    let line = message.lines().next()?;
    let reason = line
        .split_once("rror: ")
        .map_or(line, |(_, reason)| reason)
        .trim_end_matches('.');

    // What stands in single quotes is the user's.
    let mut unquoted_parts = reason.split('\'').step_by(2);
    if reason.len() > MAX_REASON_BYTES || unquoted_parts.any(shows_internals) {
        return None;
    }

    let (first_letter, rest) = reason.split_at_checked(1)?;
    Some(first_letter.to_lowercase() + rest)
}

fn shows_internals(text: &str) -> bool {
    text.contains(['{', '(', '#', '@', '['])
        || ["::", "Utf8", "Int32", "Int64", "Float"]
            .iter()
            .any(|word| text.contains(word))
}
