//! One queue for every request, so that the browser's six connections go to what the user is waiting for.

use std::cell::RefCell;
use std::collections::VecDeque;

use futures::channel::oneshot;

const CONNECTIONS: usize = 6;

#[derive(Clone, Copy)]
pub enum Priority {
    Foreground,
    Bulk,
}

#[derive(Default)]
struct Queue {
    running: usize,
    /// By priority.
    waiting: [VecDeque<oneshot::Sender<ConnectionPermit>>; 2],
}

thread_local! {
    static QUEUE: RefCell<Queue> = RefCell::default();
}

/// The right to one connection, until it is dropped.
pub struct ConnectionPermit(());

pub async fn turn(priority: Priority) -> Option<ConnectionPermit> {
    let (sender, receiver) = oneshot::channel();
    QUEUE.with_borrow_mut(|queue| queue.waiting[priority as usize].push_back(sender));
    advance();
    receiver.await.ok()
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        QUEUE.with_borrow_mut(|queue| queue.running -= 1);
        advance();
    }
}

fn advance() {
    let next = QUEUE.with_borrow_mut(|queue| {
        if queue.running == CONNECTIONS {
            return None;
        }
        let mut waiting = queue
            .waiting
            .iter_mut()
            .flat_map(|line| std::iter::from_fn(|| line.pop_front()));
        let next = waiting.find(|sender| !sender.is_canceled())?;
        queue.running += 1;
        Some(next)
    });
    if let Some(sender) = next {
        drop(sender.send(ConnectionPermit(())));
    }
}
