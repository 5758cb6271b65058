//! What the views that read rows share: a scan's stages, its budget, and its result.

use std::sync::Arc;

use futures::channel::oneshot;
use futures::future::LocalBoxFuture;
use icesonde_core::relation::ReadTotals;
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_core::{Problem, Result};
use icesonde_protocol::grid::GridSource;
use icesonde_protocol::scan::ResultProgress;
use leptos::prelude::*;

use super::{AnswerContext, App, TaskSlot};
use crate::clock::now_ms;
use crate::runs::{RunHandle, RunObserver};
use crate::workers::free_scanners;

const REDRAW_MS: i64 = 150;

/// The notes for the user on a scan that succeeded.
type ScanNotes = std::result::Result<Vec<String>, SqlError>;

/// How far a scan has got.
#[derive(Clone, PartialEq)]
pub enum ScanStage {
    /// No scan has been started.
    Idle,
    /// It is finding the files to read.
    Planning,
    /// It may read more than the budget, and waits for the user.
    Asking,
    /// It is reading, and the rows so far may be shown.
    Reading,
    /// Its result is complete. A renewal may be under way.
    Done,
    /// It failed, or was cancelled, and has no rows.
    Failed(SqlError),
}

/// Why a scan may start.
#[derive(Clone, Copy, PartialEq)]
pub enum ScanApproval {
    /// It reads no more than the budget.
    WithinBudget,
    /// It may read more, and the user has said yes.
    UserAgreed,
}

/// Runs one scan at a time, and tells the views how it goes.
#[derive(Clone, Copy)]
pub struct ScanState {
    /// How far the scan has got.
    pub stage: RwSignal<ScanStage>,
    /// The most files and bytes that it may read.
    pub planned: RwSignal<ReadTotals>,
    /// What it has read and the rows that it has found, at a pace that can be read.
    pub progress: RwSignal<ResultProgress>,
    /// How many milliseconds it has taken, without the time spent waiting for the user.
    pub took_ms: RwSignal<i64>,
    /// What the user should know about the result.
    pub notes: RwSignal<Vec<String>>,
    /// Counts the scans that were started, and not those that were renewed.
    pub start_count: RwSignal<u32>,
    /// The run whose rows are on show.
    run: RwSignal<Option<Arc<RunHandle>>>,
    is_renewing: RwSignal<bool>,
    /// The table's version when the scan began.
    version: RwSignal<u32>,
    /// The latest figures, which `progress` follows.
    latest_progress: StoredValue<ResultProgress>,
    started_ms: StoredValue<i64>,
    consent: StoredValue<Option<oneshot::Sender<()>>>,
    budget_bytes: RwSignal<u64>,
    context: AnswerContext,
    task: TaskSlot,
}

impl ScanState {
    /// Makes an idle state. Removing the view that made it cancels its scan.
    pub fn new() -> Self {
        Self {
            stage: RwSignal::new(ScanStage::Idle),
            planned: RwSignal::default(),
            progress: RwSignal::default(),
            took_ms: RwSignal::default(),
            notes: RwSignal::default(),
            start_count: RwSignal::default(),
            run: RwSignal::new(None),
            is_renewing: RwSignal::default(),
            version: RwSignal::default(),
            latest_progress: StoredValue::default(),
            started_ms: StoredValue::default(),
            consent: StoredValue::default(),
            budget_bytes: App::get().budget_bytes,
            context: AnswerContext::get(),
            task: TaskSlot::new(),
        }
    }

    /// Replaces the last scan. `work` fills the run's result, and returns the notes for the user.
    pub fn start(self, work: impl AsyncFnOnce(Arc<RunHandle>) -> ScanNotes + 'static) {
        self.clear();
        self.stage.set(ScanStage::Planning);
        self.start_count.update(|count| *count += 1);
        self.run.set(Some(self.launch(work)));
        self.redraw();
    }

    /// Does as [`Self::start`], but the last result stays on show until this one is complete.
    pub fn renew(self, work: impl AsyncFnOnce(Arc<RunHandle>) -> ScanNotes + 'static) {
        self.is_renewing.set(true);
        self.launch(work);
    }

    fn launch(
        self,
        work: impl AsyncFnOnce(Arc<RunHandle>) -> ScanNotes + 'static,
    ) -> Arc<RunHandle> {
        let run = Arc::new(RunHandle::new(self.context.session));
        self.version.set(self.context.version.get_untracked());
        self.started_ms.set_value(now_ms());
        self.latest_progress.set_value(ResultProgress::default());

        let task_run = run.clone();
        self.task.start(async move {
            match work(task_run.clone()).await {
                Ok(notes) => {
                    self.notes.set(notes);
                    self.run.set(Some(task_run));
                    self.end(ScanStage::Done);
                }
                Err(error) => self.fail(error),
            }
        });
        run
    }

    fn end(self, stage: ScanStage) {
        self.is_renewing.set(false);
        self.stage.set(stage);
        self.redraw();
    }

    /// The rows so far go too, so that a part is never taken for the whole.
    fn fail(self, error: SqlError) {
        self.run.set(None);
        self.notes.set(Vec::new());
        self.end(ScanStage::Failed(error));
    }

    /// Stops any scan, frees its result, and goes back to being idle.
    pub fn clear(self) {
        self.task.cancel();
        self.run.set(None);
        self.notes.set(Vec::new());
        self.is_renewing.set(false);
        self.stage.set(ScanStage::Idle);
    }

    /// Stops the scan, which then shows as having failed.
    pub fn cancel(self) {
        self.task.cancel();
        free_scanners();
        self.fail(Problem::cancelled().into());
    }

    /// Whether the scan has ended with a result, and nothing is under way.
    pub fn is_at_rest(self) -> bool {
        self.stage.get() == ScanStage::Done && !self.is_renewing.get()
    }

    /// Whether the scan is at rest, and the table has moved on since it began.
    pub fn is_outdated(self) -> bool {
        self.is_at_rest() && self.version.get() != self.context.version.get()
    }

    /// Whether the scan is planning, waiting for the user, or reading.
    pub fn is_busy(self) -> bool {
        self.stage.with(|stage| {
            matches!(
                stage,
                ScanStage::Planning | ScanStage::Asking | ScanStage::Reading
            )
        })
    }

    /// Returns once the scan may start, which past the budget is when the user has agreed.
    pub async fn approve(self, planned: ReadTotals) -> Result<ScanApproval> {
        self.planned.set(planned);
        let approval = if planned.bytes > self.budget_bytes.get_untracked() {
            self.wait_for_consent().await?;
            ScanApproval::UserAgreed
        } else {
            ScanApproval::WithinBudget
        };

        let stage = if self.is_renewing.get_untracked() {
            ScanStage::Done
        } else {
            ScanStage::Reading
        };
        self.stage.set(stage);
        Ok(approval)
    }

    async fn wait_for_consent(self) -> Result<()> {
        let (sender, receiver) = oneshot::channel();
        let asked_ms = now_ms();
        self.consent.set_value(Some(sender));
        self.stage.set(ScanStage::Asking);

        receiver.await.map_err(|_| Problem::cancelled())?;
        self.started_ms
            .update_value(|started_ms| *started_ms += now_ms() - asked_ms);
        Ok(())
    }

    /// Lets a scan that waits for the user go on.
    pub fn agree(self) {
        if let Some(sender) = self.consent.try_update_value(Option::take).flatten() {
            sender.send(()).unwrap_or_default();
        }
    }

    fn redraw(self) {
        self.progress.set(self.latest_progress.get_value());
        self.took_ms.set(now_ms() - self.started_ms.get_value());
        self.context.progress.notify();
    }

    /// Returns the result as a grid's source, once there is something to show.
    pub fn result(self) -> Option<GridSource> {
        let has_rows = self.stage.with(|stage| match stage {
            ScanStage::Done => true,
            ScanStage::Reading => self.progress.get().rows > 0,
            _ => false,
        });
        let run = self.run.with(|run| run.as_ref().map(|run| run.id))?;
        has_rows.then_some(GridSource::Result { run })
    }
}

impl RunObserver for ScanState {
    fn begin(&self, planned: ReadTotals, _: EngineQueries) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move { self.approve(planned).await.map(drop) })
    }

    fn report(&self, progress: ResultProgress) {
        let has_first_rows = self.latest_progress.get_value().rows == 0 && progress.rows > 0;
        self.latest_progress.set_value(progress);

        let since_redraw_ms = now_ms() - self.started_ms.get_value() - self.took_ms.get_untracked();
        let is_due = has_first_rows || since_redraw_ms >= REDRAW_MS;
        if is_due && !self.is_renewing.get_untracked() {
            self.redraw();
        }
    }
}
