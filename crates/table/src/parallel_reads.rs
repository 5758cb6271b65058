//! Reads many files for one answer, and tells what their failures mean.

use futures::{StreamExt, stream};
use icesonde_core::coverage::{Coverage, Progress};
use icesonde_core::pacing::yield_if_due;
use icesonde_core::{Cause, Problem, Result};

use crate::table::MANIFESTS_IN_FLIGHT;

/// Separates two kinds of failure. The inner one is a fact about the file. The outer one may pass,
/// as an outage does, and so must stop the work.
pub fn fail_if_transient<T>(read: Result<T>) -> Result<Result<T>> {
    match read {
        Err(problem) if is_transient(&problem) => Err(problem),
        other => Ok(other),
    }
}

/// Whether the problem may pass by itself, or once the user has given new keys.
pub fn is_transient(problem: &Problem) -> bool {
    use Cause::{Cancelled, Crashed, Expired, KeysExpired, Unavailable, Unreachable};
    matches!(
        problem.cause,
        Unreachable | Unavailable | Cancelled | Crashed | Expired | KeysExpired
    )
}

/// Runs `read` on several items at once, and hands the results to `take` in the items' order. The
/// first error from `take` ends it, and cancels the other reads.
pub async fn read_each<I: Copy, T>(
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
        yield_if_due().await;
    }
    Ok(())
}

/// Whether the problem shows that a file is missing or broken. One that these keys may not read, or
/// that is in a form that is not read here, may be sound.
pub fn is_damage(problem: &Problem) -> bool {
    matches!(
        problem.cause,
        Cause::NotFound | Cause::Truncated | Cause::Corrupt
    )
}
