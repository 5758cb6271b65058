//! One queue for every request, so that the browser's six connections go to what the user is
//! waiting for.

use std::cell::RefCell;
use std::collections::VecDeque;

use futures::channel::oneshot;

const CONNECTIONS: usize = 6;

/// Decides which waiting request gets the next free connection.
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
    waiting: [VecDeque<oneshot::Sender<ConnectionPermit>>; 2],
}

thread_local! {
    static QUEUE: RefCell<RequestQueue> = RefCell::default();
}

/// The right to one connection, until it is dropped.
pub struct ConnectionPermit(());

/// Waits for a free connection. Dropping the future leaves the queue.
pub async fn acquire_connection(priority: Priority) -> Option<ConnectionPermit> {
    let (sender, receiver) = oneshot::channel();
    QUEUE.with_borrow_mut(|queue| queue.waiting[priority as usize].push_back(sender));
    admit_next();
    receiver.await.ok()
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        QUEUE.with_borrow_mut(|queue| queue.running -= 1);
        admit_next();
    }
}

fn admit_next() {
    let next = QUEUE.with_borrow_mut(|queue| {
        if queue.running == CONNECTIONS {
            return None;
        }
        let mut waiting = queue
            .waiting
            .iter_mut()
            .flat_map(|senders| std::iter::from_fn(|| senders.pop_front()));
        let next = waiting.find(|sender| !sender.is_canceled())?;
        queue.running += 1;
        Some(next)
    });
    if let Some(sender) = next {
        // A permit that nobody takes is dropped, and so passes to the next request.
        let _ = sender.send(ConnectionPermit(()));
    }
}
