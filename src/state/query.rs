//! The query that is being written, and the last that ran. Both stay while other views are shown.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use icesonde_present::query_history::{self, STORAGE_KEY};
use icesonde_protocol::scan::{Filled, Reads, Relation, Version};
use icesonde_protocol::sql::Handoff;
use icesonde_storage::Result;
use leptos::prelude::*;

use crate::runs::{self, Watcher};
use crate::session::{Opened, Session};
use crate::state::{App, Scanning};

const FIRST_QUERY: &str = "SELECT *\nFROM t\nLIMIT 100";

#[derive(Clone, Copy)]
pub struct Querying {
    pub session: StoredValue<Arc<Session>>,
    pub text: RwSignal<String>,
    /// The text and the pin that `scan` is of.
    pub ran: RwSignal<(String, Option<String>)>,
    pub scan: Scanning,
    pub handoff: RwSignal<Option<Handoff>>,
    /// Newest first.
    pub history: RwSignal<Vec<String>>,
    app: App,
}

fn stored_history() -> String {
    window().local_storage().ok().flatten().and_then(|storage| storage.get_item(STORAGE_KEY).ok()?).unwrap_or_default()
}

/// A session's own rows. `at` pins a table.
pub fn relation(session: &Session, at: Option<String>) -> Relation {
    match &session.opened {
        Opened::Table { .. } => Relation::Table { version: Version::Pinned(at), part: None },
        Opened::File(location) | Opened::Files(location) => Relation::Files { location: location.clone() },
    }
}

impl Querying {
    pub fn provide(session: Arc<Session>) {
        let querying = Self {
            session: StoredValue::new(session),
            text: RwSignal::new(FIRST_QUERY.to_owned()),
            ran: RwSignal::default(),
            scan: Scanning::new(),
            handoff: RwSignal::new(None),
            history: RwSignal::new(query_history::parse(&stored_history())),
            app: App::get(),
        };
        // A link fills the editor, but only the user runs a query.
        let linked = querying.app.select(|route| route.local.sql.clone());
        Effect::new(move || linked.get().into_iter().for_each(|sql| querying.text.set(sql)));
        provide_context(querying);
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn run(self) {
        let (sql, at) = (self.text.get_untracked(), self.app.route.with_untracked(|route| route.at.clone()));
        let history = query_history::with(&stored_history(), &sql);
        window().local_storage().ok().flatten().and_then(|storage| storage.set_item(STORAGE_KEY, &history).ok());
        self.history.set(query_history::parse(&history));
        self.app.go(|route| route.local.sql = Some(sql.clone()).filter(|sql| query_history::may_be_kept(sql)));
        self.ran.set((sql.clone(), at.clone()));
        self.handoff.set(None);
        self.scan.start(|run| async move { runs::query(self.session.get_value(), &run, at, sql, &self).await });
    }
}

impl Watcher for Querying {
    fn begin(&self, planned: Reads, handoff: Handoff) -> LocalBoxFuture<'_, Result<()>> {
        self.handoff.set(Some(handoff));
        self.scan.approve(planned).boxed_local()
    }

    fn report(&self, filled: Filled) {
        self.scan.report(filled);
    }
}
