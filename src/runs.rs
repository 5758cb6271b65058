//! Runs a query or a preview, and holds what the scanner keeps for it.

use std::cell::RefCell;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use icesonde_core::Result;
use icesonde_core::relation::{
    ReadTotals, Relation, ScanFilter, ScanOptions, ScanPlan, TableVersionRef,
};
use icesonde_core::selection::TypedFilter;
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_protocol::grid::GridSort;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{Describe, EndRun, PlanScan, PreviewRows, PreviewSorted};
use icesonde_protocol::scan::ResultProgress;
use icesonde_protocol::sql::{NamesRequest, NamesResponse, ResolvedName, SqlJob};
use icesonde_ui_model::names::DEFAULT_CATALOG;
use icesonde_ui_model::sources::QuerySource;

use crate::name_resolution::{list_names, resolve_name};
use crate::session::Session;
use crate::workers::{SqlCallHandler, ask, new_id, run_sql_job};

/// One query or preview in the scanner. Dropping it frees the run's scans and its result.
pub struct RunHandle {
    /// The session under which the scanner holds the run.
    pub session: SessionId,
    /// The id by which questions name the run.
    pub id: u32,
}

impl RunHandle {
    /// Takes a new id. The scanner learns of the run from the first question that names it.
    pub fn new(session: SessionId) -> Self {
        Self {
            session,
            id: new_id(),
        }
    }

    /// Frees the scans, and keeps the result.
    fn finish(&self) {
        self.end(EndRun {
            run: self.id,
            keeps_result: true,
        });
    }

    fn end(&self, question: EndRun) {
        let session = self.session;
        wasm_bindgen_futures::spawn_local(async move {
            ask(session, question).await.unwrap_or_default()
        });
    }
}

impl Drop for RunHandle {
    fn drop(&mut self) {
        self.end(EndRun {
            run: self.id,
            keeps_result: false,
        });
    }
}

/// Whoever asked for the rows: it approves the run, and hears how it goes.
pub trait RunObserver {
    /// Approves what the run plans to read. The scans start when this returns `Ok`.
    fn begin(
        &self,
        planned: ReadTotals,
        engine_queries: EngineQueries,
    ) -> LocalBoxFuture<'_, Result<()>>;

    /// Hears how much has been read, and how many rows the result has so far.
    fn report(&self, progress: ResultProgress);

    /// Returns what the page's statements call the open table's catalog, if the user has said.
    fn catalog_name(&self) -> Option<String> {
        None
    }

    /// Hears that the query reads this source, which is not the open one.
    fn reads_other(&self, _: &QuerySource) {}
}

struct RunningQuery<'a> {
    open: &'a Session,
    version: TableVersionRef,
    /// The sessions that were opened for the query, which must last as long as it does.
    other_sessions: RefCell<Vec<Session>>,
    observer: &'a dyn RunObserver,
}

impl SqlCallHandler for RunningQuery<'_> {
    fn resolve(&self, name: Vec<String>) -> LocalBoxFuture<'_, Result<ResolvedName>> {
        let resolve = async move {
            let catalog = self
                .observer
                .catalog_name()
                .unwrap_or_else(|| DEFAULT_CATALOG.to_owned());
            let resolution = resolve_name(self.open, &self.version, &catalog, &name).await?;
            if let Some(other) = resolution.opened {
                if other.source.known.location != self.open.source.known.location {
                    self.observer.reads_other(&other.source);
                }
                self.other_sessions.borrow_mut().push(other);
            }
            Ok(resolution.name)
        };
        resolve.boxed_local()
    }

    fn list(&self, request: NamesRequest) -> LocalBoxFuture<'_, Result<NamesResponse>> {
        list_names(self.open, request).boxed_local()
    }

    fn begin(
        &self,
        planned: ReadTotals,
        engine_queries: EngineQueries,
    ) -> LocalBoxFuture<'_, Result<()>> {
        self.observer.begin(planned, engine_queries)
    }

    fn report(&self, progress: ResultProgress) {
        self.observer.report(progress);
    }
}

/// Fills the result of `run` from a query, and returns the notes for the user.
///
/// `version` is the version at which the open table is read.
pub async fn run_query(
    open: &Session,
    run: &RunHandle,
    version: TableVersionRef,
    sql: String,
    observer: &dyn RunObserver,
) -> std::result::Result<Vec<String>, SqlError> {
    let handler = RunningQuery {
        open,
        version,
        other_sessions: RefCell::default(),
        observer,
    };
    let job = SqlJob::Query {
        session: run.session,
        run: run.id,
        sql,
    };
    let notes = run_sql_job(job, Some(&handler)).await;
    run.finish();
    notes
}

/// Asks for rows that the scanner can give without the SQL worker.
#[derive(Clone, PartialEq)]
pub struct PreviewRequest {
    /// The table, files, row changes or trace to read.
    pub relation: Relation,
    /// Narrows the files and rows that are read.
    pub filter: ScanFilter,
    /// The most rows to keep, or `None` for all.
    pub limit: Option<u64>,
    /// If set, every row is read, and `limit` keeps the first in this order.
    pub sort: Option<GridSort>,
    /// The name of a column to put first.
    pub leading_column: Option<&'static str>,
}

impl PreviewRequest {
    /// Asks for every row of `relation` that meets `filter`.
    pub fn all_rows(relation: Relation, filter: Option<TypedFilter>) -> Self {
        Self {
            relation,
            filter: ScanFilter::Page {
                filter,
                selection: Default::default(),
                file: None,
            },
            limit: None,
            sort: None,
            leading_column: None,
        }
    }
}

/// What is known of a preview's result once it is complete.
pub struct PreviewResult {
    /// How many rows the result has.
    pub rows: u64,
    /// What the user should know about the rows.
    pub notes: Vec<String>,
    /// The parts of the filter that only SQL can apply.
    pub unapplied: Vec<String>,
    /// The columns by which row changes were paired.
    pub key: Vec<String>,
}

/// Fills the result of `run` with the rows that `request` asks for.
pub async fn run_preview(
    run: &RunHandle,
    request: PreviewRequest,
    observer: &dyn RunObserver,
) -> Result<PreviewResult> {
    let PreviewRequest {
        relation,
        filter,
        limit,
        sort,
        leading_column,
    } = request;
    let description = ask(
        run.session,
        Describe {
            run: run.id,
            relation,
        },
    )
    .await?;

    let columns = leading_column.map(|name| description.columns_starting_with(name));
    let question = PlanScan {
        run: run.id,
        relation: description.relation,
        columns,
        filter,
        limit: if sort.is_some() { None } else { limit },
        options: ScanOptions::default(),
    };
    let ScanPlan {
        id: plan,
        reads,
        notes,
        unapplied_filters: unapplied,
        ..
    } = ask(run.session, question).await?;
    observer.begin(reads, EngineQueries::default()).await?;

    loop {
        let progress = match sort {
            Some(sort) => {
                let question = PreviewSorted {
                    run: run.id,
                    plan,
                    sort,
                    limit: limit.unwrap_or(u64::MAX),
                };
                ask(run.session, question).await?
            }
            None => ask(run.session, PreviewRows { run: run.id, plan }).await?,
        };
        observer.report(progress);
        if progress.is_done {
            run.finish();
            return Ok(PreviewResult {
                rows: progress.rows,
                notes: [description.notes, notes].concat(),
                unapplied,
                key: description.key,
            });
        }
    }
}
