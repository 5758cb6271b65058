//! Runs a query or a preview, and holds what the scanner keeps for it.

use std::cell::RefCell;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use icesonde_core::Result;
use icesonde_core::relation::{Narrowing, Reads, Relation, ScanPlan, Version};
use icesonde_core::sql_text::{Handoff, SqlError};
use icesonde_protocol::grid::Sort;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{Describe, EndRun, PlanScan, Preview, PreviewSorted};
use icesonde_protocol::scan::Filled;
use icesonde_protocol::sql::{Job, Listed, Names, Resolved};
use icesonde_ui_model::names::USUAL_CATALOG;
use icesonde_ui_model::sources::Source;

use crate::session::Session;
use crate::workers::{Caller, ask};
use crate::{sources, workers};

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
    fn finish(&self) {
        self.end(true);
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.end(false);
    }
}

/// Whoever asked for the rows.
pub trait Watcher {
    /// The scans start when this returns `Ok`.
    fn begin(&self, planned: Reads, handoff: Handoff) -> LocalBoxFuture<'_, Result<()>>;
    fn report(&self, filled: Filled);

    /// What the page's statements call the open table's catalog, if the user has said.
    fn catalog_name(&self) -> Option<String> {
        None
    }

    /// A query reads this, and not only the open table.
    fn reads_other(&self, _: &Source) {}
}

struct Querying<'a> {
    open: &'a Session,
    version: Version,
    others: RefCell<Vec<Session>>,
    watcher: &'a dyn Watcher,
}

impl Caller for Querying<'_> {
    fn resolve(&self, name: Vec<String>) -> LocalBoxFuture<'_, Result<Resolved>> {
        let resolve = async move {
            let catalog = self.watcher.catalog_name().unwrap_or_else(|| USUAL_CATALOG.to_owned());
            let (resolved, other) = sources::resolve(self.open, &self.version, &catalog, &name).await?;
            let is_other = |other: &&Session| other.source.known.location != self.open.source.known.location;
            other.iter().filter(is_other).for_each(|other| self.watcher.reads_other(&other.source));
            self.others.borrow_mut().extend(other);
            Ok(resolved)
        };
        resolve.boxed_local()
    }

    fn list(&self, listed: Listed) -> LocalBoxFuture<'_, Result<Names>> {
        sources::list(self.open, listed).boxed_local()
    }

    fn begin(&self, planned: Reads, handoff: Handoff) -> LocalBoxFuture<'_, Result<()>> {
        self.watcher.begin(planned, handoff)
    }

    fn report(&self, filled: Filled) {
        self.watcher.report(filled);
    }
}

/// Fills the result of `run`, and returns the notes for the user. `version` is that of the open table.
pub async fn query(
    open: &Session,
    run: &Run,
    version: Version,
    sql: String,
    watcher: &dyn Watcher,
) -> std::result::Result<Vec<String>, SqlError> {
    let caller = Querying { open, version, others: RefCell::default(), watcher };
    let notes = workers::perform(Job::Query { session: run.session, run: run.id, sql }, Some(&caller)).await;
    run.finish();
    notes
}

/// Rows that the scanner alone can give.
#[derive(Clone, PartialEq)]
pub struct Wanted {
    pub relation: Relation,
    pub narrowing: Narrowing,
    pub limit: Option<u64>,
    /// If set, every row is read, and `limit` keeps the first in this order.
    pub sort: Option<Sort>,
    /// A column to put first.
    pub leading: Option<&'static str>,
}

impl Wanted {
    pub fn all_of(relation: Relation, filter: Option<String>) -> Self {
        let narrowing = Narrowing::Page { filter, selection: Default::default(), file: None };
        Self { relation, narrowing, limit: None, sort: None, leading: None }
    }
}

pub struct Previewed {
    pub rows: u64,
    pub notes: Vec<String>,
    /// The parts of the filter that only SQL can apply.
    pub unapplied: Vec<String>,
    /// The columns by which row changes were paired.
    pub key: Vec<String>,
}

/// Fills the result of `run`.
pub async fn preview(run: &Run, wanted: Wanted, watcher: &dyn Watcher) -> Result<Previewed> {
    let Wanted { relation, narrowing, limit, sort, leading } = wanted;
    let described = ask(run.session, Describe { run: run.id, relation }).await?;
    let columns = leading.map(|name| described.led_by(name));
    let scan = PlanScan {
        run: run.id,
        relation: described.relation,
        columns,
        narrowing,
        limit: limit.filter(|_| sort.is_none()),
    };
    let ScanPlan { plan, reads, notes, unapplied, .. } = ask(run.session, scan).await?;
    watcher.begin(reads, Handoff::default()).await?;
    loop {
        let filled = match sort {
            Some(sort) => {
                ask(run.session, PreviewSorted { run: run.id, plan, sort, limit: limit.unwrap_or(u64::MAX) }).await?
            }
            None => ask(run.session, Preview { run: run.id, plan }).await?,
        };
        watcher.report(filled);
        if filled.is_done {
            run.finish();
            return Ok(Previewed {
                rows: filled.rows,
                notes: [described.notes, notes].concat(),
                unapplied,
                key: described.key,
            });
        }
    }
}
