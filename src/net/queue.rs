//! One queue for every request, which keeps room for what the user is waiting for.
//!
//! Over HTTP/2, all that it admits run at once. Over HTTP/1.1 the browser runs six, and has the next
//! ready without waiting for the page.

use std::cell::RefCell;
use std::collections::VecDeque;

use futures::channel::oneshot;

const MAX_REQUESTS: usize = 32;
/// A bulk request starts only while fewer than this many are open.
const MAX_REQUESTS_FOR_BULK: usize = 24;

/// Decides which waiting request is sent next.
#[derive(Clone, Copy)]
pub enum Priority {
    /// The request goes before every bulk request.
    Foreground,
    /// The request is one of many, such as a snapshot's manifests.
    Bulk,
}

#[derive(Default)]
struct RequestQueue {
    running: usize,
    /// The waiting requests, indexed by [`Priority`].
    waiting: [VecDeque<oneshot::Sender<RequestPermit>>; 2],
}

thread_local! {
    static QUEUE: RefCell<RequestQueue> = RefCell::default();
}

/// The right to have one request open, until it is dropped.
pub struct RequestPermit(());

/// Waits until a request may be sent. Dropping the future leaves the queue.
pub async fn wait_for_turn(priority: Priority) -> Option<RequestPermit> {
    let (sender, receiver) = oneshot::channel();
    QUEUE.with_borrow_mut(|queue| queue.waiting[priority as usize].push_back(sender));
    admit_next();
    receiver.await.ok()
}

/// Counts the requests that have been handed to the browser, and have not ended.
pub fn open_requests() -> usize {
    QUEUE.with_borrow(|queue| queue.running)
}

impl Drop for RequestPermit {
    fn drop(&mut self) {
        QUEUE.with_borrow_mut(|queue| queue.running -= 1);
        admit_next();
    }
}

fn admit_next() {
    let next = QUEUE.with_borrow_mut(|queue| {
        let running = queue.running;
        let mut waiting = queue
            .waiting
            .iter_mut()
            .zip([MAX_REQUESTS, MAX_REQUESTS_FOR_BULK])
            .filter(|(_, limit)| running < *limit)
            .flat_map(|(senders, _)| std::iter::from_fn(|| senders.pop_front()));
        let next = waiting.find(|sender| !sender.is_canceled())?;
        queue.running += 1;
        Some(next)
    });
    if let Some(sender) = next {
        // A permit that nobody takes is dropped, and so passes to the next request.
        let _ = sender.send(RequestPermit(()));
    }
}
