//! The queue that has Trino run a catalog's due compactions. It outlives the view that starts it.

use std::cell::RefCell;
use std::rc::Rc;

use futures::StreamExt;
use gloo_timers::future::TimeoutFuture;
use icesonde_client::trino::TrinoClient;
use icesonde_core::Result;
use icesonde_core::catalog::FolderSharing;
use icesonde_ui_model::ranking::RankedTable;
use icesonde_ui_model::route::StatementTarget;
use icesonde_ui_model::trino::outcome::{ChangeOutcome, TableAfter};
use icesonde_ui_model::trino::queue::{CompactedSnapshots, JobState, QueueJob, plan_round};
use icesonde_ui_model::trino::run::{ChangeObserver, RunStep};
use leptos::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::session_table::copy_refusal;
use crate::clock::now_ms;
use crate::state::examiner::TableExaminer;
use crate::state::{BrowsedCatalog, RankingCandidates, WriteState};

/// How often a queue that waits looks at the clock, and at whether it is to stop.
const TICK_MS: u32 = 500;

/// The limits that the user has chosen.
#[derive(Clone, Copy, PartialEq)]
pub struct QueueSettings {
    /// How many tables are compacted at once.
    pub concurrency: usize,
    /// The most bytes that one round rewrites.
    pub max_bytes: u64,
    /// The milliseconds from the end of a round to the start of the next, or `None` for one round.
    pub interval_ms: Option<i64>,
}

/// What the queue is doing.
#[derive(Clone, Copy, PartialEq)]
pub enum QueuePhase {
    /// It has not been started, has ended, or was stopped.
    Idle,
    /// It examines the catalog's tables for the next round.
    Examining,
    /// It runs a round's jobs.
    Running,
    /// It waits for the next round, which starts at this time in milliseconds since 1970.
    WaitingUntil(i64),
}

/// The tab's one queue.
#[derive(Clone, Copy)]
pub struct QueueState {
    /// The catalog that `jobs` are of.
    pub catalog: RwSignal<Option<BrowsedCatalog>>,
    /// The limits for the next start, and those of a queue that is active.
    pub settings: RwSignal<QueueSettings>,
    /// What the queue is doing.
    pub phase: RwSignal<QueuePhase>,
    /// The jobs of the latest round.
    pub jobs: RwSignal<Vec<QueueJob>>,
    /// The number of the latest round, from 1.
    pub round: RwSignal<u32>,
    /// How many tables and namespaces the latest round could not examine.
    pub unexamined: RwSignal<usize>,
    /// Whether the queue has been told to stop, and has not yet.
    pub is_stopping: RwSignal<bool>,
    writing: WriteState,
}

/// What one start of the queue works with.
struct QueueRun {
    queue: QueueState,
    client: Rc<TrinoClient>,
    catalog: BrowsedCatalog,
    statement_target: StatementTarget,
    settings: QueueSettings,
    compacted: RefCell<CompactedSnapshots>,
}

/// Hears from the job at one place of the round.
struct JobObserver {
    queue: QueueState,
    index: usize,
}

impl QueueState {
    /// Makes an idle queue. It stops whenever writing goes off.
    pub fn new(writing: WriteState) -> Self {
        let queue = Self {
            catalog: RwSignal::default(),
            settings: RwSignal::new(QueueSettings {
                concurrency: 1,
                max_bytes: 100 << 30,
                interval_ms: None,
            }),
            phase: RwSignal::new(QueuePhase::Idle),
            jobs: RwSignal::default(),
            round: RwSignal::default(),
            unexamined: RwSignal::default(),
            is_stopping: RwSignal::default(),
            writing,
        };
        Effect::new(move || {
            if !writing.is_on_for_trino() {
                queue.stop();
            }
        });
        queue
    }

    /// Whether it has been started, and has not ended.
    pub fn is_active(self) -> bool {
        self.phase.get() != QueuePhase::Idle
    }

    /// Runs `jobs` as the first round. It does nothing unless writing is on.
    pub fn start(
        self,
        client: Rc<TrinoClient>,
        catalog: BrowsedCatalog,
        statement_target: StatementTarget,
        jobs: Vec<QueueJob>,
    ) {
        if untrack(|| self.is_active() || !self.writing.is_on_for_trino()) {
            return;
        }
        self.catalog.set(Some(catalog.clone()));
        self.jobs.set(jobs);
        self.round.set(1);
        self.unexamined.set(0);
        self.phase.set(QueuePhase::Running);

        let run = QueueRun {
            queue: self,
            client,
            catalog,
            statement_target,
            settings: self.settings.get_untracked(),
            compacted: RefCell::default(),
        };
        spawn_local(async move {
            run.run_rounds().await;
            self.phase.set(QueuePhase::Idle);
            self.is_stopping.set(false);
        });
    }

    /// Starts no further job, and cancels those that run on the server.
    pub fn stop(self) {
        if untrack(|| self.is_active()) {
            self.is_stopping.set(true);
        }
    }

    /// Forgets the jobs of a queue that has ended.
    pub fn clear(self) {
        if !untrack(|| self.is_active()) {
            self.catalog.set(None);
            self.jobs.set(Vec::new());
        }
    }

    fn set_state(self, index: usize, state: JobState) {
        if let Some(job) = self.jobs.write().get_mut(index) {
            job.state = state;
        }
    }
}

impl QueueRun {
    fn is_stopping(&self) -> bool {
        self.queue.is_stopping.get_untracked()
    }

    fn candidates(&self) -> RankingCandidates {
        RankingCandidates::Catalog(self.catalog.clone())
    }

    async fn run_rounds(&self) {
        self.run_jobs().await;
        while let Some(jobs) = self.next_round().await {
            self.queue.jobs.set(jobs);
            *self.queue.round.write() += 1;
            self.queue.phase.set(QueuePhase::Running);
            self.run_jobs().await;
        }
    }

    /// Waits for the next round, and plans it. `None` means that there is to be none.
    async fn next_round(&self) -> Option<Vec<QueueJob>> {
        self.wait_until(now_ms() + self.settings.interval_ms?)
            .await?;
        self.queue.phase.set(QueuePhase::Examining);
        let tables = self.examine().await?;
        Some(plan_round(
            &tables,
            self.settings.max_bytes,
            &self.compacted.borrow(),
        ))
    }

    /// Returns `None` if the queue was stopped meanwhile.
    async fn wait_until(&self, time_ms: i64) -> Option<()> {
        self.queue.phase.set(QueuePhase::WaitingUntil(time_ms));
        while now_ms() < time_ms && !self.is_stopping() {
            TimeoutFuture::new(TICK_MS).await;
        }
        (!self.is_stopping()).then_some(())
    }

    /// Lists the catalog afresh, and checks each table. `None` means that the queue was stopped.
    async fn examine(&self) -> Option<Vec<RankedTable>> {
        let candidates = self.candidates();
        let listing = candidates.list().await;
        let examiner = TableExaminer::new(candidates, self.statement_target.clone());
        let mut tables = Vec::new();
        for entry in &listing.tables {
            if self.is_stopping() {
                return None;
            }
            // The queue only compacts, so it needs no statement that deletes files.
            let examination = examiner.examine(entry, FolderSharing::Unchecked).await;
            tables.push(examination.table);
        }
        let failed = tables.iter().filter(|table| table.health.is_err()).count();
        self.queue.unexamined.set(listing.unlisted + failed);
        Some(tables)
    }

    async fn run_jobs(&self) {
        let jobs = self.queue.jobs.get_untracked().into_iter().enumerate();
        let waiting = Vec::from_iter(jobs.filter(|(_, job)| job.state == JobState::Waiting));
        if waiting.is_empty() {
            return;
        }
        let run_job = async |(index, job): (usize, QueueJob)| {
            let state = if self.is_stopping() {
                JobState::LeftOut("The queue was stopped before it reached this table.".to_owned())
            } else {
                let outcome = self.compact(index, &job).await;
                let not_run = |problem| ChangeOutcome::not_run(&job.change, problem);
                JobState::Ended(Box::new(outcome.unwrap_or_else(not_run)))
            };
            self.queue.set_state(index, state);
        };
        futures::stream::iter(waiting)
            .for_each_concurrent(self.settings.concurrency, run_job)
            .await;
        self.queue.writing.refresh();
    }

    async fn compact(&self, index: usize, job: &QueueJob) -> Result<ChangeOutcome> {
        let observer = JobObserver {
            queue: self.queue,
            index,
        };
        observer.report(RunStep::Checking);
        let session = self.candidates().open(&job.entry).await?;
        if let Some(refusal) = copy_refusal(&session) {
            return Err(refusal);
        }

        let outcome = job
            .change
            .run(self.client.clone(), Some(&session), &observer)
            .await;
        let left_at = match &outcome.after {
            TableAfter::Counted { snapshot, .. } => *snapshot,
            _ => job
                .change
                .subject
                .as_ref()
                .and_then(|subject| subject.snapshot),
        };
        if outcome.failure.is_none() {
            self.compacted
                .borrow_mut()
                .insert(job.name.clone(), left_at);
        }
        Ok(outcome)
    }
}

impl ChangeObserver for JobObserver {
    fn report(&self, step: RunStep) {
        self.queue.set_state(self.index, JobState::Running(step));
    }

    fn is_cancelled(&self) -> bool {
        self.queue.is_stopping.get_untracked()
    }
}
