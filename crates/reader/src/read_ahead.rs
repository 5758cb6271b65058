//! Overlaps fetching with decoding, without fetching much that a short query never uses.

use std::collections::VecDeque;
use std::task::Poll;

use futures::future::LocalBoxFuture;
use futures::stream::{FuturesOrdered, LocalBoxStream};
use futures::{StreamExt, stream};
use icesonde_core::Result;

const MAX_RUNNING: usize = 8;
/// No more work is started while this much is on its way or waits.
const MAX_BYTES: u64 = 128 << 20;

/// A read that has not begun.
pub(crate) struct PendingRead<T> {
    /// About how many bytes its result holds.
    pub bytes: u64,
    pub run: LocalBoxFuture<'static, Result<T>>,
}

/// Runs the reads and gives their results in order. One runs at first, and twice as many after each
/// result.
pub(crate) fn read_ahead<T: 'static>(
    reads: LocalBoxStream<'static, Result<PendingRead<T>>>,
) -> LocalBoxStream<'static, Result<T>> {
    let mut reads = reads.fuse();
    let mut running = FuturesOrdered::new();
    let mut sizes = VecDeque::new();
    let mut window = 1;

    let results = stream::poll_fn(move |context| {
        while running.len() < window
            && sizes.iter().copied().fold(0, u64::saturating_add) < MAX_BYTES
        {
            match reads.poll_next_unpin(context) {
                Poll::Ready(Some(Ok(PendingRead { bytes, run }))) => {
                    sizes.push_back(bytes);
                    running.push_back(run);
                }
                Poll::Ready(Some(Err(problem))) => return Poll::Ready(Some(Err(problem))),
                Poll::Ready(None) | Poll::Pending => break,
            }
        }

        match running.poll_next_unpin(context) {
            Poll::Ready(None) if !reads.is_done() => Poll::Pending,
            Poll::Ready(Some(result)) => {
                sizes.pop_front();
                window = MAX_RUNNING.min(window * 2);
                Poll::Ready(Some(result))
            }
            other => other,
        }
    });
    results.boxed_local()
}
