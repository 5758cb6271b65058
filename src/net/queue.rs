//! One queue for every request, so that the browser's six connections go to what the user is waiting for.

use std::cell::RefCell;
use std::collections::VecDeque;

use futures::channel::oneshot;
use leptos::prelude::*;

const CONNECTIONS: usize = 6;

#[derive(Clone, Copy)]
pub enum Priority {
    Foreground,
    Bulk,
}

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub requests: u64,
    pub bytes: u64,
}

#[derive(Default)]
struct Queue {
    running: usize,
    /// By priority.
    waiting: [VecDeque<oneshot::Sender<Turn>>; 2],
}

thread_local! {
    static QUEUE: RefCell<Queue> = RefCell::default();
    static TRAFFIC: ArcRwSignal<Traffic> = ArcRwSignal::default();
}

/// Everything read since the page loaded.
pub fn traffic() -> ArcRwSignal<Traffic> {
    TRAFFIC.with(Clone::clone)
}

pub fn count(requests: u64, bytes: u64) {
    traffic().update(|all| *all = Traffic { requests: all.requests + requests, bytes: all.bytes + bytes });
}

/// The right to one connection, until it is dropped.
pub struct Turn(());

pub async fn turn(priority: Priority) -> Option<Turn> {
    let (sender, receiver) = oneshot::channel();
    QUEUE.with_borrow_mut(|queue| queue.waiting[priority as usize].push_back(sender));
    advance();
    receiver.await.ok()
}

impl Drop for Turn {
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
        let mut waiting = queue.waiting.iter_mut().flat_map(|line| std::iter::from_fn(|| line.pop_front()));
        let next = waiting.find(|sender| !sender.is_canceled())?;
        queue.running += 1;
        Some(next)
    });
    if let Some(sender) = next {
        drop(sender.send(Turn(())));
    }
}
