//! Looks for the table's next version, by polling or after a change, and moves every view on to it.

use gloo_timers::future::TimeoutFuture;
use icesonde_core::{Problem, Result};
use icesonde_protocol::question::PinSnapshot;
use leptos::prelude::*;

use super::{AnswerContext, App, LoadState, QueryState, TableState};
use crate::session::Session;
use crate::workers::ask;
use crate::{now_ms, prompts};

const PAUSE_MS: i64 = 2000;
const PAUSE_AFTER_FAILURE_MS: i64 = 10_000;
/// A slow store, or a large metadata file, is given this many times as long to rest as it took.
const REST: i64 = 4;

#[derive(Clone, Copy)]
pub struct FollowState {
    /// Why this table cannot be followed.
    pub obstacle: Option<&'static str>,
    pub is_on: Memo<bool>,
    /// When the version on show was last known to be the current one.
    pub checked_ms: RwSignal<i64>,
    pub failure: RwSignal<Option<Problem>>,
    is_polling: StoredValue<bool>,
    app: App,
    table: TableState,
    asking: AnswerContext,
}

impl FollowState {
    pub fn provide() {
        let (app, table, session) = (
            App::get(),
            TableState::get(),
            QueryState::get().session.get_value(),
        );
        let obstacle = session
            .source
            .origin
            .why_fixed(&table.metadata.read_untracked().found);
        let this = Self {
            obstacle,
            is_on: Memo::new(move |_| app.route.read().follows && obstacle.is_none()),
            checked_ms: RwSignal::new(now_ms()),
            failure: RwSignal::default(),
            is_polling: StoredValue::default(),
            app,
            table,
            asking: expect_context(),
        };
        let changed = std::sync::Arc::downgrade(&session);
        Effect::new(move |before: Option<()>| {
            app.writing.changes.track();
            if let Some(session) = before.and(changed.upgrade()) {
                wasm_bindgen_futures::spawn_local(async move {
                    if session.reload().await.is_ok() {
                        this.show_new_version().await;
                    }
                });
            }
        });
        // Not a `Task`: a poll that was cut short could leave the engine a version ahead of the page.
        Effect::new(move || {
            this.failure.set(None);
            if this.is_on.get() && !this.is_polling.get_value() {
                this.is_polling.set_value(true);
                // Weak, or the table would outlive its page by a pause.
                let session = std::sync::Arc::downgrade(&session);
                wasm_bindgen_futures::spawn_local(async move {
                    while let Some(pause_ms) = async { this.poll(&*session.upgrade()?).await }.await
                    {
                        TimeoutFuture::new(pause_ms as u32).await;
                    }
                    this.is_polling.try_set_value(false);
                });
            }
        });
        provide_context(this);
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// How long to wait for the next, if there is to be one.
    async fn poll(self, session: &Session) -> Option<i64> {
        self.is_on.try_get_untracked().filter(|is_on| *is_on)?;
        let is_loading = self.table.loading.get_untracked() == LoadState::Running
            && self
                .table
                .pin
                .value
                .read_untracked()
                .as_ref()
                .is_none_or(Result::is_ok);
        if document().hidden() || is_loading || self.asking.is_collecting.get_value() {
            return Some(PAUSE_MS / 4);
        }
        let (started, prompts_before) = (now_ms(), prompts::count());
        let outcome = session.advance().await;
        if outcome == Ok(true) {
            self.show_new_version().await?;
        }
        self.failure
            .try_update(|failure| *failure = outcome.clone().err())?;
        if outcome.is_err() {
            return Some(PAUSE_AFTER_FAILURE_MS);
        }
        self.checked_ms.set(started);
        // The time that the user took over new keys says nothing about the store.
        Some(if prompts::count() == prompts_before {
            PAUSE_MS.max(REST * (now_ms() - started))
        } else {
            0
        })
    }

    /// A tag can be moved, and a time to come can be overtaken. Such a pin is changed to the snapshot that it had.
    async fn show_new_version(self) -> Option<()> {
        let (at, filter) = self
            .app
            .route
            .with_untracked(|route| (route.at.clone(), route.filter.clone()));
        let earlier = self
            .table
            .pin
            .value
            .try_get_untracked()?
            .and_then(Result::ok);
        let later = ask(
            self.asking.session,
            PinSnapshot {
                at: at.clone(),
                filter,
            },
        )
        .await
        .ok();
        self.is_on.try_get_untracked()?;
        if let Some(id) = earlier
            .as_ref()
            .filter(|pinned| !pinned.moves)
            .and_then(|pinned| pinned.snapshot)
            && later
                .as_ref()
                .is_none_or(|later| later.snapshot != Some(id))
            && self.app.route.read_untracked().at == at
        {
            self.app.replace(|route| route.at = Some(id.to_string()));
        } else if earlier.as_deref() == later.as_ref() {
            self.table.load();
        }
        self.asking.version.update(|version| *version += 1);
        Some(())
    }
}
