//! Reading many files for one answer.

use futures::{StreamExt, stream};
use icesonde_core::coverage::{Coverage, Progress};
use icesonde_core::{Cause, Problem, Result};

use crate::table::MANIFESTS_IN_FLIGHT;

/// The inner failure is a fact about the file. The outer one may pass, and so must stop the survey.
pub fn lasting<T>(read: Result<T>) -> Result<Result<T>> {
    use Cause::*;
    match read {
        Err(problem)
            if matches!(
                problem.cause,
                Unreachable | Unavailable | Cancelled | Crashed | Expired | KeysExpired
            ) =>
        {
            Err(problem)
        }
        other => Ok(other),
    }
}

/// Reads several at once, and takes them in order.
pub async fn each<I: Copy, T>(
    items: Vec<I>,
    progress: Progress<'_>,
    read: impl AsyncFn(I) -> T,
    mut take: impl FnMut(I, T) -> Result<()>,
) -> Result<()> {
    let mut done = Coverage {
        manifests: Some(items.len() as u32),
        read: 0,
    };
    let mut reads = stream::iter(items)
        .map(async |item| (item, read(item).await))
        .buffered(MANIFESTS_IN_FLIGHT);
    progress(done);
    while let Some((item, result)) = reads.next().await {
        take(item, result)?;
        done.read += 1;
        progress(done);
    }
    Ok(())
}

/// A file that these keys may not read, or that is in a form that is not read here, may be sound.
pub fn is_damage(problem: &Problem) -> bool {
    matches!(
        problem.cause,
        Cause::NotFound | Cause::Truncated | Cause::Corrupt
    )
}
