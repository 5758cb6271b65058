//! The query that is being written, and the last that ran. Both stay while other views are shown.

use std::rc::Rc;
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use icesonde_client::CatalogClient;
use icesonde_client::trino::TrinoClient;
use icesonde_core::relation::{ReadTotals, TableVersionRef};
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{Draft, SQL_ACTION, STATEMENT_FIELD};
use icesonde_protocol::scan::ResultProgress;
use icesonde_ui_model::editor::is_change;
use icesonde_ui_model::query_history;
use icesonde_ui_model::query_history::STORAGE_KEY;
use icesonde_ui_model::sources::QuerySource;
use leptos::prelude::*;
use send_wrapper::SendWrapper;

use super::trino::{TrinoQuery, run_query_on_trino};
use super::{App, Router, ScanState, WriteState, pinned_refusal, table_identity};
use crate::change_client::ChangeObject;
use crate::preferences::{store, stored};
use crate::runs::{RunHandle, RunObserver, run_query};
use crate::session::Session;

const FIRST_QUERY: &str = "SELECT *\nFROM t\nLIMIT 100";

/// What a query was run with.
#[derive(Clone, Default)]
pub struct QueryInputs {
    /// The query's text.
    pub sql: String,
    /// The pin in the URL, or `None` for the current snapshot.
    pub at: Option<String>,
}

/// The state of the Query view, for one session.
#[derive(Clone, Copy)]
pub struct QueryState {
    /// The open table or files, which a query calls `t`.
    pub session: StoredValue<Arc<Session>>,
    /// The text in the editor.
    pub text: RwSignal<String>,
    /// The text and the pin of the last query, which `scan` describes.
    pub last_inputs: RwSignal<QueryInputs>,
    /// What the last query read besides the open table.
    pub other_sources: RwSignal<Vec<SendWrapper<QuerySource>>>,
    /// The last query's stage, progress and result.
    pub scan: ScanState,
    /// Whether the last query runs again for each new version or pin.
    pub is_live: RwSignal<bool>,
    /// The last query as Spark and Trino would take it, once it has been planned.
    pub engine_queries: RwSignal<Option<EngineQueries>>,
    /// Trino's latest report in words, if the last query was run there.
    pub trino_status: RwSignal<Option<String>>,
    /// The queries that have run in this browser, newest first.
    pub history: RwSignal<Vec<String>>,
    router: Router,
    writing: WriteState,
}

impl QueryState {
    /// Provides the state to the views in scope. It needs a [`super::AnswerContext`].
    pub fn provide(session: Arc<Session>) {
        let App {
            router, writing, ..
        } = App::get();
        let query = Self {
            session: StoredValue::new(session),
            text: RwSignal::new(FIRST_QUERY.to_owned()),
            last_inputs: RwSignal::default(),
            other_sources: RwSignal::default(),
            scan: ScanState::new(),
            is_live: RwSignal::default(),
            engine_queries: RwSignal::new(None),
            trino_status: RwSignal::default(),
            history: RwSignal::new(query_history::parse(&stored_history())),
            router,
            writing,
        };

        // A link fills the editor, but only the user runs a query.
        let linked_sql = router.select(|route| route.parameters.sql.clone());
        Effect::new(move || {
            if let Some(sql) = linked_sql.get() {
                query.text.set(sql);
            }
        });

        let pin = router.select(|route| route.at.clone());
        Effect::new(move || {
            let QueryInputs { sql, at } = query.last_inputs.get();
            let scan = query.scan;
            if query.is_live.get() && (scan.is_outdated() || (scan.is_at_rest() && at != pin.get()))
            {
                scan.renew(query.prepare_scan(sql, pin.get()));
            }
        });
        provide_context(query);
    }

    /// Returns the state in scope. There is one in every view of a table or of files.
    pub fn get() -> Self {
        expect_context()
    }

    /// Runs the editor's text. While writing is on, a statement that changes a table is previewed.
    pub fn run(self) {
        let sql = self.text.get_untracked();
        let at = self.router.route.with_untracked(|route| route.at.clone());

        let history = query_history::with_query(&stored_history(), &sql);
        store(STORAGE_KEY, &history);
        self.history.set(query_history::parse(&history));
        let sql_in_url = query_history::may_be_kept(&sql).then(|| sql.clone());
        self.router.go(|route| route.parameters.sql = sql_in_url);

        self.engine_queries.set(None);
        self.trino_status.set(None);
        self.writing.preview_problem.set(None);
        match self.writing.writable_catalog.get_untracked() {
            Some(catalog) if is_change(&sql) => self.propose(catalog.client.take(), sql),
            _ => self.scan.start(self.prepare_scan(sql, at)),
        }
    }

    /// Runs the last query on Trino, in place of the tab.
    pub fn run_on_trino(self, client: Rc<TrinoClient>) {
        let Some(queries) = self.engine_queries.get_untracked() else {
            return;
        };
        let session = self.session.get_value();
        // The query names the open table by its own name, and never by one that was typed.
        let names = self
            .router
            .route
            .read_untracked()
            .statement_target
            .for_any_table();
        let query = TrinoQuery {
            client,
            script: queries.trino,
            identity: table_identity(&session, &names, 0),
            session,
            scan: self.scan,
            status: self.trino_status,
        };
        self.is_live.set(false);
        self.trino_status.set(Some("Submitting…".to_owned()));
        self.scan
            .start(async |run| Ok(run_query_on_trino(query, run).await?));
    }

    /// Previews a statement, as any other change is previewed.
    fn propose(self, catalog: Rc<CatalogClient>, sql: String) {
        let session = self.session.get_value();
        let refusal = pinned_refusal(&self.router.route.read_untracked())
            .or_else(|| commit_refusal(&session));
        self.scan.clear();
        if refusal.is_some() {
            self.writing.preview_problem.set(refusal);
            return;
        }

        let object = ChangeObject::InCatalog {
            catalog,
            table: Some(session.source.known.name.clone()),
        };
        let identity = table_identity(
            &session,
            &self.router.route.read_untracked().statement_target,
            0,
        );
        self.writing.preview(
            object,
            identity,
            Draft::new(SQL_ACTION, [(STATEMENT_FIELD, sql)]),
        );
    }

    /// Records the inputs, and returns the work that runs the query.
    fn prepare_scan(
        self,
        sql: String,
        at: Option<String>,
    ) -> impl AsyncFnOnce(Arc<RunHandle>) -> std::result::Result<Vec<String>, SqlError> {
        self.last_inputs.set(QueryInputs {
            sql: sql.clone(),
            at: at.clone(),
        });
        self.other_sources.set(Vec::new());
        self.trino_status.set(None);
        async move |run| {
            let session = self.session.get_value();
            run_query(&session, &run, TableVersionRef::Pinned(at), sql, &self).await
        }
    }
}

fn stored_history() -> String {
    stored(STORAGE_KEY).unwrap_or_default()
}

/// Says why a statement cannot be committed to what the session has open, if it cannot.
fn commit_refusal(session: &Session) -> Option<Problem> {
    match session.metadata() {
        Some(metadata) if session.source.catalog.is_some() => {
            session.source.locator.commit_refusal(&metadata.choice)
        }
        _ => Some(
            Problem::new(Cause::Refused, "no table of this catalog is open")
                .with_remedy("Open a table, or use the forms on the catalog's page."),
        ),
    }
}

impl RunObserver for QueryState {
    fn begin(
        &self,
        planned: ReadTotals,
        engine_queries: EngineQueries,
    ) -> LocalBoxFuture<'_, Result<()>> {
        let has_queries = engine_queries != EngineQueries::default();
        self.engine_queries
            .set(has_queries.then_some(engine_queries));
        self.scan.begin(planned, EngineQueries::default())
    }

    fn report(&self, progress: ResultProgress) {
        self.scan.report(progress);
    }

    fn catalog_name(&self) -> Option<String> {
        self.router
            .route
            .read_untracked()
            .statement_target
            .catalog
            .clone()
    }

    fn reads_other(&self, source: &QuerySource) {
        self.other_sources
            .write()
            .push(SendWrapper::new(source.clone()));
    }
}
