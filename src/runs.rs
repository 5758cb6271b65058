//! Runs a query, and holds what the engine keeps for it.

use std::cell::RefCell;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::EndRun;
use icesonde_protocol::scan::{Filled, Reads};
use icesonde_protocol::sql::{Handoff, Job, Resolved, SqlError};
use icesonde_storage::Result;

use crate::session::Session;
use crate::sources;
use crate::workers::{self, Caller, ask};

/// Dropping it frees the run's scans and its result.
pub struct Run {
    pub session: SessionId,
    pub id: u32,
}

impl Run {
    pub fn new(session: SessionId) -> Self {
        Self { session, id: workers::new_id() }
    }

    fn end(&self, keeps_result: bool) {
        let (session, run) = (self.session, self.id);
        wasm_bindgen_futures::spawn_local(async move {
            ask(session, EndRun { run, keeps_result }).await.unwrap_or_default()
        });
    }

    /// Frees the scans, and keeps the result.
    pub fn finish(&self) {
        self.end(true);
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.end(false);
    }
}

/// Whoever asked for the query.
pub trait Watcher {
    /// The scans start when this returns `Ok`.
    fn begin(&self, planned: Reads, handoff: Handoff) -> LocalBoxFuture<'_, Result<()>>;
    fn report(&self, filled: Filled);
}

struct Querying<'a> {
    open: &'a Session,
    at: Option<String>,
    others: RefCell<Vec<Session>>,
    watcher: &'a dyn Watcher,
}

impl Caller for Querying<'_> {
    fn resolve(&self, name: Vec<String>) -> LocalBoxFuture<'_, Result<Resolved>> {
        let resolve = async move {
            let (resolved, other) = sources::resolve(self.open, self.at.clone(), &name).await?;
            self.others.borrow_mut().extend(other);
            Ok(resolved)
        };
        resolve.boxed_local()
    }

    fn begin(&self, planned: Reads, handoff: Handoff) -> LocalBoxFuture<'_, Result<()>> {
        self.watcher.begin(planned, handoff)
    }

    fn report(&self, filled: Filled) {
        self.watcher.report(filled);
    }
}

/// Fills the result of `run`, and returns the notes for the user. `at` pins the open table.
pub async fn query(
    open: Arc<Session>,
    run: &Run,
    at: Option<String>,
    sql: String,
    watcher: &dyn Watcher,
) -> std::result::Result<Vec<String>, SqlError> {
    let caller = Querying { open: &open, at, others: RefCell::default(), watcher };
    let notes = workers::perform(Job::Query { session: run.session, run: run.id, sql }, Some(&caller)).await;
    run.finish();
    notes
}
