//! The open table: its pinned snapshot, and the reading of that snapshot's manifests.

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::{Either, select};
use gloo_timers::future::TimeoutFuture;
use icesonde_core::coverage::{Coverage, LoadReport};
use icesonde_core::selection::FileScope;
use icesonde_core::{Problem, SnapshotId};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{LoadSnapshot, PinSnapshot, Timeline};
use icesonde_protocol::report::{History, Pinned};
use leptos::prelude::*;

use super::answer::{AnswerContext, provide_answer_context};
use super::{Answer, App, Refresh, TaskSlot, use_answer};
use crate::now_ms;
use crate::session::OpenMetadata;
use crate::throttled::Throttled;
use crate::workers::{ask_with_progress, last_crash};

/// A snapshot that loads sooner than this replaces the last one in a single step, with no partial figures between.
const GRACE_MS: u32 = 200;

#[derive(Clone, PartialEq)]
pub enum LoadState {
    Running,
    Done {
        report: Arc<LoadReport>,
        took_ms: i64,
    },
    /// Cancelled, or the engine crashed.
    Stopped(Problem),
}

#[derive(Clone, Copy)]
pub struct TableState {
    pub metadata: RwSignal<OpenMetadata>,
    pub history: Answer<History>,
    /// What the URL asks for.
    pub pin: Answer<Pinned>,
    /// What the views show, which follows `pin` within [`GRACE_MS`].
    pub shown: RwSignal<Option<Pinned>>,
    pub loading: RwSignal<LoadState>,
    /// While loading, it lags behind `latest`.
    pub coverage: RwSignal<Coverage>,
    latest: StoredValue<Coverage>,
    app: App,
    asking: AnswerContext,
    task: TaskSlot,
}

impl TableState {
    pub fn provide(session: SessionId, metadata: ArcRwSignal<OpenMetadata>) -> Self {
        let (app, asking) = (App::get(), provide_answer_context(session));
        let table = Self {
            metadata: metadata.into(),
            history: use_answer(Refresh::Never, || Some(Timeline {})),
            pin: use_answer(Refresh::Never, move || {
                Some(app.route.with(|route| PinSnapshot {
                    at: route.at.clone(),
                    filter: route.filter.clone(),
                }))
            }),
            shown: RwSignal::new(None),
            loading: RwSignal::new(LoadState::Running),
            coverage: RwSignal::default(),
            latest: StoredValue::default(),
            task: TaskSlot::new(),
            app,
            asking,
        };
        let allows_sample = app.select(|route| route.allows_sample);
        Effect::new(move || {
            table.pin.value.track();
            // A memo that is never read never changes.
            allows_sample.with(|_| ());
            table.load();
        });
        let crash = last_crash();
        Effect::new(move |before: Option<()>| {
            if let (Some(problem), Some(())) = (crash.get(), before) {
                table.task.cancel();
                table.loading.set(LoadState::Stopped(problem));
            }
        });
        provide_context(table);
        table
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn snapshot(self) -> Option<SnapshotId> {
        self.shown.with(|shown| shown.as_ref()?.snapshot)
    }

    /// Whether the pin goes on to later commits.
    pub fn moves(self) -> bool {
        self.pin.ok().is_some_and(|pinned| pinned.moves)
    }

    /// Whether the views still show an earlier snapshot or filter than the URL asks for.
    pub fn is_behind(self) -> bool {
        let is_unshown = || {
            self.pin
                .ok()
                .is_some_and(|pinned| self.shown.read().as_ref() != Some(&*pinned))
        };
        self.pin.is_stale.get() || (self.loading.get() == LoadState::Running && is_unshown())
    }

    pub fn scope(self) -> Option<FileScope> {
        let Pinned {
            snapshot, filter, ..
        } = self.shown.get()?;
        Some(FileScope {
            snapshot,
            filter,
            selection: self.app.route.with(|route| route.selection.clone()),
        })
    }

    /// Reads what is missing of the pinned snapshot.
    pub fn load(self) {
        let Some(Ok(pinned)) = self.pin.value.get_untracked() else {
            self.shown.set(None);
            self.coverage.set(Coverage::default());
            return self.task.cancel();
        };
        self.loading.set(LoadState::Running);
        self.coverage.set(Coverage::default());
        self.latest.set_value(Coverage::default());
        let (started, redrawn) = (now_ms(), Cell::new(now_ms()));
        // Each redraw costs more as files arrive, so it waits as long as the load had taken at the last.
        let paced = Throttled::new(move |coverage| {
            self.coverage.try_set(coverage);
            if now_ms() - redrawn.get() >= redrawn.get() - started {
                redrawn.set(now_ms());
                self.asking.progress.notify();
            }
        });
        let on_progress = Rc::new(move |coverage| {
            self.latest.try_set_value(coverage);
            paced.set(coverage);
        });
        let allows_sample = self.app.route.with_untracked(|route| route.allows_sample);
        let grace = if self.shown.with_untracked(Option::is_some) {
            GRACE_MS
        } else {
            0
        };
        self.task.start(async move {
            let load = pin!(ask_with_progress(
                self.asking.session,
                LoadSnapshot {
                    snapshot: pinned.snapshot,
                    filter: pinned.filter.clone(),
                    allows_sample
                },
                on_progress
            ));
            let first = select(load, TimeoutFuture::new(grace)).await;
            self.shown.set(Some((*pinned).clone()));
            let result = match first {
                Either::Left((result, _)) => result,
                Either::Right(((), load)) => load.await,
            };
            self.finish(result.map_or_else(LoadState::Stopped, |report| {
                self.coverage.set(report.coverage);
                LoadState::Done {
                    report: Arc::new(report),
                    took_ms: now_ms() - started,
                }
            }));
        });
    }

    pub fn cancel(self) {
        self.task.cancel();
        self.coverage.set(self.latest.get_value());
        if let Some(Ok(pinned)) = self.pin.value.get_untracked() {
            self.shown.set(Some((*pinned).clone()));
        }
        self.finish(LoadState::Stopped(Problem::cancelled()));
    }

    fn finish(self, outcome: LoadState) {
        self.loading.set(outcome);
        self.asking.progress.notify();
        self.asking.loaded.notify();
    }

    /// Pins the next commit, or the one before.
    pub fn step(self, is_later: bool) {
        let Some(history) = self.history.ok() else {
            return;
        };
        // The URL is ahead of `pin` while a key is held down.
        let asked = self.app.route.with(|route| route.at.as_ref()?.parse().ok());
        let asked = asked.filter(|id| history.commits.iter().any(|commit| commit.snapshot == *id));
        if let Some(next) = asked
            .or_else(|| self.pin.ok()?.snapshot)
            .and_then(|id| history.neighbour(id, is_later))
        {
            self.app.go(|route| route.at = Some(next.to_string()));
        }
    }
}
