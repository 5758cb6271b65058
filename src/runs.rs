//! Runs a query or a preview, and holds what the scanner keeps for it.

use std::cell::RefCell;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use icesonde_core::Result;
use icesonde_core::relation::{ReadTotals, Relation, ScanFilter, ScanPlan, TableVersionRef};
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_protocol::grid::GridSort;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{Describe, EndRun, PlanScan, PreviewRows, PreviewSorted};
use icesonde_protocol::scan::ResultProgress;
use icesonde_protocol::sql::{NamesRequest, NamesResponse, ResolvedName, SqlJob};
use icesonde_ui_model::names::USUAL_CATALOG;
use icesonde_ui_model::sources::QuerySource;

use crate::session::Session;
use crate::workers::{SqlCallHandler, ask};
use crate::{sources, workers};

/// Dropping it frees the run's scans and its result.
pub struct RunHandle {
    pub session: SessionId,
    pub id: u32,
}

impl RunHandle {
    pub fn new(session: SessionId) -> Self {
        Self {
            session,
            id: workers::new_id(),
        }
    }

    fn end(&self, keeps_result: bool) {
        let (session, run) = (self.session, self.id);
        wasm_bindgen_futures::spawn_local(async move {
            ask(session, EndRun { run, keeps_result })
                .await
                .unwrap_or_default()
        });
    }

    /// Frees the scans, and keeps the result.
    fn finish(&self) {
        self.end(true);
    }
}

impl Drop for RunHandle {
    fn drop(&mut self) {
        self.end(false);
    }
}

/// Whoever asked for the rows.
pub trait RunObserver {
    /// The scans start when this returns `Ok`.
    fn begin(&self, planned: ReadTotals, handoff: EngineQueries) -> LocalBoxFuture<'_, Result<()>>;
    fn report(&self, filled: ResultProgress);

    /// What the page's statements call the open table's catalog, if the user has said.
    fn catalog_name(&self) -> Option<String> {
        None
    }

    /// A query reads this, and not only the open table.
    fn reads_other(&self, _: &QuerySource) {}
}

struct RunningQuery<'a> {
    open: &'a Session,
    version: TableVersionRef,
    others: RefCell<Vec<Session>>,
    observer: &'a dyn RunObserver,
}

impl SqlCallHandler for RunningQuery<'_> {
    fn resolve(&self, name: Vec<String>) -> LocalBoxFuture<'_, Result<ResolvedName>> {
        let resolve = async move {
            let catalog = self
                .observer
                .catalog_name()
                .unwrap_or_else(|| USUAL_CATALOG.to_owned());
            let (resolved, other) =
                sources::resolve(self.open, &self.version, &catalog, &name).await?;
            let is_other =
                |other: &&Session| other.source.known.location != self.open.source.known.location;
            other
                .iter()
                .filter(is_other)
                .for_each(|other| self.observer.reads_other(&other.source));
            self.others.borrow_mut().extend(other);
            Ok(resolved)
        };
        resolve.boxed_local()
    }

    fn list(&self, listed: NamesRequest) -> LocalBoxFuture<'_, Result<NamesResponse>> {
        sources::list(self.open, listed).boxed_local()
    }

    fn begin(&self, planned: ReadTotals, handoff: EngineQueries) -> LocalBoxFuture<'_, Result<()>> {
        self.observer.begin(planned, handoff)
    }

    fn report(&self, filled: ResultProgress) {
        self.observer.report(filled);
    }
}

/// Fills the result of `run`, and returns the notes for the user. `version` is that of the open table.
pub async fn query(
    open: &Session,
    run: &RunHandle,
    version: TableVersionRef,
    sql: String,
    observer: &dyn RunObserver,
) -> std::result::Result<Vec<String>, SqlError> {
    let caller = RunningQuery {
        open,
        version,
        others: RefCell::default(),
        observer,
    };
    let notes = workers::perform(
        SqlJob::Query {
            session: run.session,
            run: run.id,
            sql,
        },
        Some(&caller),
    )
    .await;
    run.finish();
    notes
}

/// Rows that the scanner alone can give.
#[derive(Clone, PartialEq)]
pub struct PreviewRequest {
    pub relation: Relation,
    pub narrowing: ScanFilter,
    pub limit: Option<u64>,
    /// If set, every row is read, and `limit` keeps the first in this order.
    pub sort: Option<GridSort>,
    /// A column to put first.
    pub leading: Option<&'static str>,
}

impl PreviewRequest {
    pub fn all_of(relation: Relation, filter: Option<String>) -> Self {
        let narrowing = ScanFilter::Page {
            filter,
            selection: Default::default(),
            file: None,
        };
        Self {
            relation,
            narrowing,
            limit: None,
            sort: None,
            leading: None,
        }
    }
}

pub struct PreviewResult {
    pub rows: u64,
    pub notes: Vec<String>,
    /// The parts of the filter that only SQL can apply.
    pub unapplied: Vec<String>,
    /// The columns by which row changes were paired.
    pub key: Vec<String>,
}

/// Fills the result of `run`.
pub async fn preview(
    run: &RunHandle,
    wanted: PreviewRequest,
    observer: &dyn RunObserver,
) -> Result<PreviewResult> {
    let PreviewRequest {
        relation,
        narrowing,
        limit,
        sort,
        leading,
    } = wanted;
    let described = ask(
        run.session,
        Describe {
            run: run.id,
            relation,
        },
    )
    .await?;
    let columns = leading.map(|name| described.led_by(name));
    let scan = PlanScan {
        run: run.id,
        relation: described.relation,
        columns,
        narrowing,
        limit: limit.filter(|_| sort.is_none()),
    };
    let ScanPlan {
        plan,
        reads,
        notes,
        unapplied,
        ..
    } = ask(run.session, scan).await?;
    observer.begin(reads, EngineQueries::default()).await?;
    loop {
        let filled = match sort {
            Some(sort) => {
                ask(
                    run.session,
                    PreviewSorted {
                        run: run.id,
                        plan,
                        sort,
                        limit: limit.unwrap_or(u64::MAX),
                    },
                )
                .await?
            }
            None => ask(run.session, PreviewRows { run: run.id, plan }).await?,
        };
        observer.report(filled);
        if filled.is_done {
            run.finish();
            return Ok(PreviewResult {
                rows: filled.rows,
                notes: [described.notes, notes].concat(),
                unapplied,
                key: described.key,
            });
        }
    }
}
