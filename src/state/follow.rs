//! Looks for the table's next version, by polling or after a change, and moves every view on to it.

use std::sync::{Arc, Weak};

use gloo_timers::future::TimeoutFuture;
use icesonde_core::{Problem, Result};
use icesonde_protocol::question::PinSnapshot;
use leptos::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::{AnswerContext, App, FilterState, LoadState, QueryState, Router, TableState};
use crate::clock::now_ms;
use crate::prompts;
use crate::session::Session;
use crate::workers::ask;

const PAUSE_MS: i64 = 2000;
const PAUSE_AFTER_FAILURE_MS: i64 = 10_000;
/// A pause is at least this many times as long as the poll took, to spare a slow store.
const PAUSE_FACTOR: i64 = 4;

/// Whether the open table is followed, and how that goes.
#[derive(Clone, Copy)]
pub struct FollowState {
    /// Why this table cannot be followed, or `None` if it can.
    pub obstacle: Option<&'static str>,
    /// Whether the URL asks to follow the table, and it can be followed.
    pub is_on: Memo<bool>,
    /// When the version on show was last known to be current, in milliseconds since the epoch.
    pub checked_ms: RwSignal<i64>,
    /// Why the last poll failed, if it did.
    pub failure: RwSignal<Option<Problem>>,
    is_polling: StoredValue<bool>,
    router: Router,
    filter: FilterState,
    table: TableState,
    context: AnswerContext,
}

impl FollowState {
    /// Provides the state to the views in scope. It needs [`TableState`] and [`QueryState`].
    pub fn provide() {
        let App {
            router, writing, ..
        } = App::get();
        let table = TableState::get();
        let session = QueryState::get().session.get_value();
        let obstacle = session
            .source
            .locator
            .why_not_followable(&table.metadata.read_untracked().choice);
        let follow = Self {
            obstacle,
            is_on: Memo::new(move |_| router.route.read().follows && obstacle.is_none()),
            checked_ms: RwSignal::new(now_ms()),
            failure: RwSignal::default(),
            is_polling: StoredValue::default(),
            router,
            filter: FilterState::get(),
            table,
            context: AnswerContext::get(),
        };

        let weak_session = Arc::downgrade(&session);
        Effect::new(move |previous_run: Option<()>| {
            writing.change_count.track();
            if previous_run.is_some()
                && let Some(session) = weak_session.upgrade()
            {
                spawn_local(async move {
                    follow.refresh(&session).await.unwrap_or_default();
                });
            }
        });

        // This uses no `TaskSlot`: a poll that was cut short could leave the engine a version ahead
        // of the page.
        Effect::new(move || {
            follow.failure.set(None);
            if follow.is_on.get() && !follow.is_polling.get_value() {
                follow.is_polling.set_value(true);
                spawn_local(follow.keep_polling(Arc::downgrade(&session)));
            }
        });
        provide_context(follow);
    }

    /// Returns the state in scope. There is one in every view of a table.
    pub fn get() -> Self {
        expect_context()
    }

    /// Reads the table's current version, and forgets what has been learnt of its storage. It
    /// returns whether there was a new version.
    pub async fn refresh(self, session: &Session) -> Result<bool> {
        let location = || session.metadata().map(|open| open.location);
        let old_location = location();
        let started_ms = now_ms();
        session.reload().await?;
        self.checked_ms.try_set(started_ms);
        self.show_new_version().await;
        Ok(location() != old_location)
    }

    /// The session is held only during a poll, or the table would outlive its page by a pause.
    async fn keep_polling(self, weak_session: Weak<Session>) {
        while let Some(session) = weak_session.upgrade() {
            let Some(pause_ms) = self.poll(&session).await else {
                break;
            };
            drop(session);
            TimeoutFuture::new(pause_ms as u32).await;
        }
        self.is_polling.try_set_value(false);
    }

    /// Looks once, and returns the milliseconds until the next poll, or `None` to stop polling.
    async fn poll(self, session: &Session) -> Option<i64> {
        if !self.is_on.try_get_untracked()? {
            return None;
        }
        let is_loading = self.table.load_state.get_untracked() == LoadState::Running
            && self
                .table
                .pin
                .value
                .read_untracked()
                .as_ref()
                .is_none_or(Result::is_ok);
        if document().hidden() || is_loading || self.context.is_collecting.get_value() {
            return Some(PAUSE_MS / 4);
        }

        let started_ms = now_ms();
        let waits_before = prompts::ended_waits();
        let outcome = session.advance().await;
        if outcome == Ok(true) {
            self.show_new_version().await?;
        }
        self.failure
            .try_update(|failure| *failure = outcome.clone().err())?;
        if outcome.is_err() {
            return Some(PAUSE_AFTER_FAILURE_MS);
        }

        self.checked_ms.set(started_ms);
        // The time that the user took over new keys says nothing about the store.
        if prompts::ended_waits() != waits_before {
            return Some(0);
        }
        Some(PAUSE_MS.max(PAUSE_FACTOR * (now_ms() - started_ms)))
    }

    /// Moves the views on to the engine's version. `None` means that the table's page has gone.
    async fn show_new_version(self) -> Option<()> {
        let at = self.router.route.read_untracked().at.clone();
        let old_pin = self
            .table
            .pin
            .value
            .try_get_untracked()?
            .and_then(Result::ok);
        let question = PinSnapshot {
            at: at.clone(),
            filter: self.filter.typed.try_get_untracked()?,
        };
        let new_pin = ask(self.context.session, question).await.ok();
        // The page may have gone while the answer was awaited.
        self.is_on.try_get_untracked()?;

        // A tag can be moved, and a time to come can be overtaken. Such a pin is changed to the
        // snapshot that it had.
        let fixed_snapshot = old_pin
            .as_ref()
            .filter(|pinned| !pinned.follows_branch)
            .and_then(|pinned| pinned.snapshot);
        if let Some(id) = fixed_snapshot
            && new_pin
                .as_ref()
                .is_none_or(|pinned| pinned.snapshot != Some(id))
            && self.router.route.read_untracked().at == at
        {
            self.router.replace(|route| route.at = Some(id.to_string()));
        } else if old_pin.as_deref() == new_pin.as_ref() {
            self.table.load();
        }
        self.context.version.update(|version| *version += 1);
        Some(())
    }
}
