//! The engine, the scanners and the writer that are running, and the fetches under way for each.

use std::cell::RefCell;
use std::collections::HashMap;

use futures::future::AbortHandle;
use icesonde_protocol::message::ToWorker;

use super::link::{Program, WorkerLink};
use crate::net::JsBytes;

/// Names one worker. Only the scanner runs more than once, and the page asks only its first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WorkerId {
    /// What the worker runs.
    pub program: Program,
    /// Its number among the workers that run that program.
    pub number: u8,
}

impl From<Program> for WorkerId {
    fn from(program: Program) -> Self {
        Self { program, number: 0 }
    }
}

/// A worker that has been started. Dropping it ends the worker and its fetches.
pub struct RunningWorker {
    /// The channel to the worker.
    pub link: WorkerLink,
    /// The fetches that are under way for the worker, by the ids that it gave them.
    pub fetches: HashMap<u32, AbortHandle>,
}

impl Drop for RunningWorker {
    fn drop(&mut self) {
        self.fetches.values().for_each(AbortHandle::abort);
    }
}

thread_local! {
    static WORKERS: RefCell<HashMap<WorkerId, RunningWorker>> = RefCell::default();
}

/// Records that a worker has been started.
pub fn insert(id: WorkerId, link: WorkerLink) {
    let fetches = HashMap::new();
    WORKERS.with_borrow_mut(|workers| workers.insert(id, RunningWorker { link, fetches }));
}

/// Ends a worker.
pub fn remove(id: WorkerId) {
    WORKERS.with_borrow_mut(|workers| workers.remove(&id));
}

/// Lists the workers that are running.
pub fn ids() -> Vec<WorkerId> {
    WORKERS.with_borrow(|workers| workers.keys().copied().collect())
}

/// Lends a worker to `work`, or returns `None` if it is not running.
pub fn with_worker<T>(id: WorkerId, work: impl FnOnce(&mut RunningWorker) -> T) -> Option<T> {
    WORKERS.with_borrow_mut(|workers| workers.get_mut(&id).map(work))
}

/// Sends a message, unless the worker is not running.
pub fn send(id: WorkerId, message: &ToWorker, payload: JsBytes) {
    with_worker(id, |worker| worker.link.send(message, payload));
}
