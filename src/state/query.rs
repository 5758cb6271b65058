//! The query that is being written, and the last that ran. Both stay while other views are shown.

use std::rc::Rc;
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use icesonde_client::CatalogClient;
use icesonde_core::relation::{ReadTotals, Relation, TableVersionRef};
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::change::{Draft, SQL, STATEMENT};
use icesonde_protocol::scan::ResultProgress;
use icesonde_ui_model::editor::is_change;
use icesonde_ui_model::query_history;
use icesonde_ui_model::query_history::STORAGE_KEY;
use icesonde_ui_model::sources::QuerySource;
use leptos::prelude::*;
use send_wrapper::SendWrapper;

use super::{App, ScanState, subject};
use crate::change_client::ChangeObject;
use crate::preferences::{store, stored};
use crate::runs;
use crate::runs::{RunHandle, RunObserver};
use crate::session::{Session, SessionContent};

const FIRST_QUERY: &str = "SELECT *\nFROM t\nLIMIT 100";

#[derive(Clone, Copy)]
pub struct QueryState {
    pub session: StoredValue<Arc<Session>>,
    pub text: RwSignal<String>,
    /// The text and the pin that `scan` is of.
    pub ran: RwSignal<(String, Option<String>)>,
    /// What that query read besides the open table.
    pub others: RwSignal<Vec<SendWrapper<QuerySource>>>,
    pub scan: ScanState,
    /// Whether it runs again for each new version or pin.
    pub is_live: RwSignal<bool>,
    pub handoff: RwSignal<Option<EngineQueries>>,
    /// Newest first.
    pub history: RwSignal<Vec<String>>,
    app: App,
}

/// A session's own rows. `at` pins a table.
pub fn relation(session: &Session, at: Option<String>) -> Relation {
    match &session.opened {
        SessionContent::Table(_) => Relation::Table {
            version: TableVersionRef::Pinned(at),
            part: None,
        },
        SessionContent::File(location) | SessionContent::Files(location) => Relation::Files {
            location: location.clone(),
        },
    }
}

impl QueryState {
    pub fn provide(session: Arc<Session>) {
        let query_state = Self {
            session: StoredValue::new(session),
            text: RwSignal::new(FIRST_QUERY.to_owned()),
            ran: RwSignal::default(),
            others: RwSignal::default(),
            scan: ScanState::new(),
            is_live: RwSignal::default(),
            handoff: RwSignal::new(None),
            history: RwSignal::new(query_history::parse(
                &stored(STORAGE_KEY).unwrap_or_default(),
            )),
            app: App::get(),
        };
        // A link fills the editor, but only the user runs a query.
        let linked = query_state.app.select(|route| route.local.sql.clone());
        Effect::new(move || {
            linked
                .get()
                .into_iter()
                .for_each(|sql| query_state.text.set(sql))
        });
        let pin = query_state.app.select(|route| route.at.clone());
        Effect::new(move || {
            let ((sql, at), scan) = (query_state.ran.get(), query_state.scan);
            if query_state.is_live.get()
                && (scan.is_outdated() || (scan.is_at_rest() && at != pin.get()))
            {
                scan.renew(query_state.work(sql, pin.get()));
            }
        });
        provide_context(query_state);
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn run(self) {
        let (sql, at) = (
            self.text.get_untracked(),
            self.app.route.with_untracked(|route| route.at.clone()),
        );
        let history = query_history::with(&stored(STORAGE_KEY).unwrap_or_default(), &sql);
        store(STORAGE_KEY, &history);
        self.history.set(query_history::parse(&history));
        self.app.go(|route| {
            route.local.sql = Some(sql.clone()).filter(|sql| query_history::may_be_kept(sql))
        });
        self.handoff.set(None);
        self.app.writing.preview_problem.set(None);
        match self
            .app
            .writing
            .on
            .get_untracked()
            .filter(|_| is_change(&sql))
        {
            Some(browsing) => self.propose(browsing.catalog.take(), sql),
            None => self.scan.start(self.work(sql, at)),
        }
    }

    /// A statement is previewed as any other change is.
    fn propose(self, catalog: Rc<CatalogClient>, sql: String) {
        let (session, writing) = (self.session.get_value(), self.app.writing);
        let refusal =
            |detail: &str, remedy: &str| Some(Problem::new(Cause::Refused, detail).remedy(remedy));
        let refusal = match session
            .metadata()
            .filter(|_| session.source.catalog.is_some())
        {
            Some(metadata) => session.source.origin.commit_refusal(&metadata.found),
            None => refusal(
                "what is open is no table of this catalog",
                "Open one, or use the forms on the catalog's page.",
            ),
        };
        let refusal = super::pinned_refusal(&self.app.route.read_untracked()).or(refusal);
        self.scan.clear();
        if refusal.is_some() {
            return writing.preview_problem.set(refusal);
        }
        let object = ChangeObject::InCatalog(catalog, Some(session.source.known.name.clone()));
        writing.preview(
            object,
            subject(&session, &self.app.route.read_untracked().handing, 0),
            Draft::new(SQL, [(STATEMENT, sql)]),
        );
    }

    fn work(
        self,
        sql: String,
        at: Option<String>,
    ) -> impl AsyncFnOnce(Arc<RunHandle>) -> std::result::Result<Vec<String>, SqlError> {
        self.ran.set((sql.clone(), at.clone()));
        self.others.set(Vec::new());
        async move |run| {
            runs::query(
                &self.session.get_value(),
                &run,
                TableVersionRef::Pinned(at),
                sql,
                &self,
            )
            .await
        }
    }
}

impl RunObserver for QueryState {
    fn begin(&self, planned: ReadTotals, handoff: EngineQueries) -> LocalBoxFuture<'_, Result<()>> {
        self.handoff
            .set(Some(handoff).filter(|both| *both != EngineQueries::default()));
        self.scan.begin(planned, EngineQueries::default())
    }

    fn report(&self, filled: ResultProgress) {
        self.scan.show(filled);
    }

    fn catalog_name(&self) -> Option<String> {
        self.app.route.read_untracked().handing.catalog.clone()
    }

    fn reads_other(&self, source: &QuerySource) {
        self.others.write().push(SendWrapper::new(source.clone()));
    }
}
