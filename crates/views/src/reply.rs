//! Encodes the answers of the engine and the scanner.

use futures::future::LocalBoxFuture;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::message::encode;
use icesonde_protocol::question::Question;

/// Does the work that answers a question, and encodes its `Result`.
///
/// The future is boxed, or every answer would be inlined into one function, which a browser takes
/// long to optimise.
#[inline(never)]
pub(crate) fn reply<'a, Q: Question>(
    question: Q,
    work: impl AsyncFnOnce(Q) -> Result<Q::Answer> + 'a,
) -> LocalBoxFuture<'a, Vec<u8>> {
    std::hint::black_box(Box::pin(async { encode(&work(question).await) }))
}

/// Returns the problem for exporting a grid of metadata in a format that has no delimiter.
pub(crate) fn unsupported_format() -> Problem {
    Problem::new(
        Cause::Unsupported,
        "only a table's rows can be saved in that format",
    )
    .with_remedy("Save this list as CSV.")
}
