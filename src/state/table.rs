//! The open table: its pinned snapshot, and the reading of that snapshot's manifests.

use std::convert::Infallible;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::{Either, select};
use gloo_timers::future::TimeoutFuture;
use icesonde_core::coverage::{Coverage, LoadReport};
use icesonde_core::selection::FileScope;
use icesonde_core::{Problem, SnapshotId};
use icesonde_protocol::question::{GetHistory, LoadSnapshot, PinSnapshot};
use icesonde_protocol::report::{History, PinReport, StepDirection};
use leptos::prelude::*;

use super::{Answer, AnswerContext, FilterState, Refresh, Router, TaskSlot, use_answer};
use crate::clock::now_ms;
use crate::session::{OpenMetadata, Session};
use crate::workers::{ask_with_progress, free_engine, last_crash};

/// A snapshot that loads sooner than this replaces the last one in a single step, with no partial
/// figures between.
const GRACE_MS: u32 = 200;
/// Partial figures are drawn only after this long, and only while the load has this long to go.
const MIN_REDRAW_MS: i64 = 400;
const PROGRESS_MS: u32 = 250;

/// How far the reading of the pinned snapshot's manifests has got.
#[derive(Clone, PartialEq)]
pub enum LoadState {
    /// The manifests are being read.
    Running,
    /// Every manifest that is to be read has been tried.
    Done {
        /// What was read, and what could not be.
        report: Arc<LoadReport>,
        /// How many milliseconds the load took.
        took_ms: i64,
    },
    /// The load failed or was cancelled, or the engine crashed.
    Stopped(Problem),
}

/// What every view of a table shares.
#[derive(Clone, Copy)]
pub struct TableState {
    /// The open metadata file, which changes while the table is followed.
    pub metadata: RwSignal<OpenMetadata>,
    /// The table's commits and refs.
    pub history: Answer<History>,
    /// The snapshot and the filter that the URL asks for.
    pub pin: Answer<PinReport>,
    /// The snapshot and the filter that the views show, which follow `pin` within [`GRACE_MS`].
    pub shown: RwSignal<Option<PinReport>>,
    /// How far the reading of the manifests has got.
    pub load_state: RwSignal<LoadState>,
    /// How many manifests have been read. While they load, it lags a little behind.
    pub coverage: RwSignal<Coverage>,
    latest_coverage: StoredValue<Coverage>,
    router: Router,
    context: AnswerContext,
    task: TaskSlot,
}

impl TableState {
    /// Provides the state, an [`AnswerContext`] and a [`FilterState`] to the views in scope, and loads each pin.
    pub fn provide(session: Arc<Session>, metadata: ArcRwSignal<OpenMetadata>) {
        let router = Router::get();
        let context = AnswerContext::provide(session.id);
        let filter = FilterState::provide(session);
        let pin_question = move || PinSnapshot {
            at: router.route.read().at.clone(),
            filter: filter.typed.get(),
        };
        let table = Self {
            metadata: metadata.into(),
            history: use_answer(Refresh::Never, || Some(GetHistory {})),
            pin: use_answer(Refresh::Never, move || Some(pin_question())),
            shown: RwSignal::new(None),
            load_state: RwSignal::new(LoadState::Running),
            coverage: RwSignal::default(),
            latest_coverage: StoredValue::default(),
            task: TaskSlot::new(),
            router,
            context,
        };

        let allows_sample = router.select(|route| route.allows_sample);
        Effect::new(move || {
            table.pin.value.track();
            // A memo that is never read never changes.
            allows_sample.with(|_| ());
            table.load();
        });

        let crash = last_crash();
        Effect::new(move |previous_run: Option<()>| {
            // The first run may see a crash from before this table was opened.
            if let Some(problem) = crash.get()
                && previous_run.is_some()
            {
                table.task.cancel();
                table.load_state.set(LoadState::Stopped(problem));
            }
        });
        provide_context(table);
    }

    /// Returns the state in scope. There is one in every view of a table.
    pub fn get() -> Self {
        expect_context()
    }

    /// Returns the snapshot that the views show. `None` means that there is none, or none yet.
    pub fn snapshot(self) -> Option<SnapshotId> {
        self.shown.with(|shown| shown.as_ref()?.snapshot)
    }

    /// Returns the filter as a condition for a query, which the typed text may not be.
    pub fn filter_condition(self) -> Option<String> {
        let plain = self
            .pin
            .ok()
            .and_then(|pinned| pinned.filter_summary.plain_condition.clone());
        plain.or_else(|| self.router.route.read().filter.clone())
    }

    /// Whether the pin is the head of a branch, and so goes on to later commits.
    pub fn is_pin_moving(self) -> bool {
        self.pin.ok().is_some_and(|pinned| pinned.follows_branch)
    }

    /// Whether the views still show an earlier snapshot or filter than the URL asks for.
    pub fn is_behind(self) -> bool {
        let is_pin_unshown = || {
            self.pin
                .ok()
                .is_some_and(|pinned| self.shown.read().as_ref() != Some(&*pinned))
        };
        self.pin.is_stale.get() || (self.load_state.get() == LoadState::Running && is_pin_unshown())
    }

    /// Returns the files that the views count, or `None` while no pin is on show.
    pub fn scope(self) -> Option<FileScope> {
        let PinReport {
            snapshot, filter, ..
        } = self.shown.get()?;
        Some(FileScope {
            snapshot,
            filter,
            selection: self.router.route.with(|route| route.selection.clone()),
        })
    }

    /// Reads what is missing of the pinned snapshot.
    pub fn load(self) {
        let Some(Ok(pinned)) = self.pin.value.get_untracked() else {
            self.shown.set(None);
            self.coverage.set(Coverage::default());
            self.task.cancel();
            return;
        };
        self.load_state.set(LoadState::Running);
        self.coverage.set(Coverage::default());
        self.latest_coverage.set_value(Coverage::default());

        let started_ms = now_ms();
        let on_progress = Rc::new(move |coverage| {
            self.latest_coverage.try_set_value(coverage);
        });
        let question = LoadSnapshot {
            snapshot: pinned.snapshot,
            filter: pinned.filter.clone(),
            allows_sample: self.router.route.read_untracked().allows_sample,
        };
        let grace_ms = if self.shown.with_untracked(Option::is_some) {
            GRACE_MS
        } else {
            0
        };

        self.task.start(async move {
            let load = pin!(ask_with_progress(
                self.context.session,
                question,
                on_progress
            ));
            let first = select(load, TimeoutFuture::new(grace_ms)).await;
            self.shown.set(Some((*pinned).clone()));
            let result = match first {
                Either::Left((result, _)) => result,
                Either::Right(((), load)) => {
                    match select(load, pin!(self.show_progress(started_ms))).await {
                        Either::Left((result, _)) => result,
                        Either::Right((never, _)) => match never {},
                    }
                }
            };

            match result {
                Ok(report) => {
                    self.coverage.set(report.coverage);
                    self.finish(LoadState::Done {
                        report: Arc::new(report),
                        took_ms: now_ms() - started_ms,
                    });
                }
                Err(problem) => self.finish(LoadState::Stopped(problem)),
            }
        });
    }

    /// Keeps the count of manifests current, and now and then has the views draw what has been read.
    async fn show_progress(self, started_ms: i64) -> Infallible {
        let mut drawn = Coverage::default();
        let mut drawn_after_ms = 0;
        loop {
            TimeoutFuture::new(PROGRESS_MS).await;
            let coverage = self.latest_coverage.get_value();
            if self.coverage.get_untracked() != coverage {
                self.coverage.set(coverage);
            }

            let took_ms = now_ms() - started_ms;
            let unread = coverage
                .manifests
                .unwrap_or(0)
                .saturating_sub(coverage.read);
            let left_ms = took_ms * i64::from(unread) / i64::from(coverage.read.max(1));
            // Each redraw costs more as files arrive, so it waits as long as the load had taken at
            // the last.
            let is_due = took_ms >= MIN_REDRAW_MS.max(2 * drawn_after_ms);
            if is_due && left_ms >= MIN_REDRAW_MS && coverage != drawn {
                drawn = coverage;
                drawn_after_ms = took_ms;
                self.context.progress.notify();
            }
        }
    }

    /// Stops the load. The views then show the manifests that had been read.
    pub fn cancel(self) {
        self.task.cancel();
        free_engine();
        self.coverage.set(self.latest_coverage.get_value());
        if let Some(Ok(pinned)) = self.pin.value.get_untracked() {
            self.shown.set(Some((*pinned).clone()));
        }
        self.finish(LoadState::Stopped(Problem::cancelled()));
    }

    fn finish(self, outcome: LoadState) {
        self.load_state.set(outcome);
        self.context.progress.notify();
        self.context.loaded.notify();
    }

    /// Pins the next commit, or the one before, if there is one.
    pub fn step(self, direction: StepDirection) {
        let Some(history) = self.history.ok() else {
            return;
        };
        // The URL is ahead of `pin` while a key is held down.
        let in_url = self
            .router
            .route
            .with(|route| route.at.as_ref()?.parse().ok())
            .filter(|id| history.commits.iter().any(|commit| commit.snapshot == *id));
        let Some(current) = in_url.or_else(|| self.pin.ok()?.snapshot) else {
            return;
        };

        if let Some(next) = history.neighbour(current, direction) {
            self.router.go(|route| route.at = Some(next.to_string()));
        }
    }
}
