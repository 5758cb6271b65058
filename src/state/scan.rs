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
use crate::now_ms;
use crate::runs::{RunHandle, RunObserver};

const REDRAW_MS: i64 = 150;

type ScanResult = std::result::Result<Vec<String>, SqlError>;

#[derive(Clone, PartialEq)]
pub enum ScanStage {
    Idle,
    Planning,
    /// It may read more than the budget, and waits for the user.
    Asking,
    Reading,
    Done,
    Failed(SqlError),
}

#[derive(Clone, Copy)]
pub struct ScanState {
    pub stage: RwSignal<ScanStage>,
    pub planned: RwSignal<ReadTotals>,
    pub filled: RwSignal<ResultProgress>,
    /// Without the time spent waiting for the user.
    pub took_ms: RwSignal<i64>,
    pub notes: RwSignal<Vec<String>>,
    /// Counts the scans that were started, and not those that were renewed.
    pub starts: RwSignal<u32>,
    run: RwSignal<Option<Arc<RunHandle>>>,
    is_renewing: RwSignal<bool>,
    /// The table's, when the scan began.
    version: RwSignal<u32>,
    /// The latest figures, which `filled` follows at a pace that can be read.
    latest: StoredValue<ResultProgress>,
    started_ms: StoredValue<i64>,
    consent: StoredValue<Option<oneshot::Sender<()>>>,
    app: App,
    asking: AnswerContext,
    task: TaskSlot,
}

impl ScanState {
    pub fn new() -> Self {
        Self {
            stage: RwSignal::new(ScanStage::Idle),
            planned: RwSignal::default(),
            filled: RwSignal::default(),
            took_ms: RwSignal::default(),
            notes: RwSignal::default(),
            starts: RwSignal::default(),
            run: RwSignal::new(None),
            is_renewing: RwSignal::default(),
            version: RwSignal::default(),
            latest: StoredValue::default(),
            started_ms: StoredValue::default(),
            consent: StoredValue::default(),
            app: App::get(),
            asking: expect_context(),
            task: TaskSlot::new(),
        }
    }

    /// Replaces the last scan. `work` fills the run's result, and returns the notes for the user.
    pub fn start(self, work: impl AsyncFnOnce(Arc<RunHandle>) -> ScanResult + 'static) {
        self.clear();
        self.stage.set(ScanStage::Planning);
        self.starts.update(|starts| *starts += 1);
        self.run.set(Some(self.launch(work)));
        self.redraw();
    }

    /// As [`Self::start`], but the last result stays on show until this one is whole.
    pub fn renew(self, work: impl AsyncFnOnce(Arc<RunHandle>) -> ScanResult + 'static) {
        self.is_renewing.set(true);
        self.launch(work);
    }

    fn launch(
        self,
        work: impl AsyncFnOnce(Arc<RunHandle>) -> ScanResult + 'static,
    ) -> Arc<RunHandle> {
        let run = Arc::new(RunHandle::new(self.asking.session));
        self.version.set(self.asking.version.get_untracked());
        self.started_ms.set_value(now_ms());
        self.latest.set_value(ResultProgress::default());
        let own = run.clone();
        self.task.start(async move {
            match work(own.clone()).await {
                Ok(notes) => {
                    self.notes.set(notes);
                    self.run.set(Some(own));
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

    pub fn clear(self) {
        self.task.cancel();
        self.run.set(None);
        self.notes.set(Vec::new());
        self.is_renewing.set(false);
        self.stage.set(ScanStage::Idle);
    }

    /// Whether it has ended with a result, and nothing is under way.
    pub fn is_at_rest(self) -> bool {
        self.stage.get() == ScanStage::Done && !self.is_renewing.get()
    }

    /// Whether it is at rest, and the table has moved on since it began.
    pub fn is_outdated(self) -> bool {
        self.is_at_rest() && self.version.get() != self.asking.version.get()
    }

    pub fn cancel(self) {
        self.task.cancel();
        self.fail(Problem::cancelled().into());
    }

    pub fn is_busy(self) -> bool {
        self.stage.with(|stage| {
            matches!(
                stage,
                ScanStage::Planning | ScanStage::Asking | ScanStage::Reading
            )
        })
    }

    /// Returns once the scan may start, with whether the user had to be asked.
    pub async fn approve(self, planned: ReadTotals) -> Result<bool> {
        self.planned.set(planned);
        let is_asked = planned.bytes > self.app.budget.get_untracked();
        if is_asked {
            let ((sender, agreed), asked_ms) = (oneshot::channel(), now_ms());
            self.consent.set_value(Some(sender));
            self.stage.set(ScanStage::Asking);
            agreed.await.map_err(|_| Problem::cancelled())?;
            self.started_ms
                .update_value(|started| *started += now_ms() - asked_ms);
        }
        self.stage.set(if self.is_renewing.get_untracked() {
            ScanStage::Done
        } else {
            ScanStage::Reading
        });
        Ok(is_asked)
    }

    pub fn agree(self) {
        self.consent
            .try_update_value(Option::take)
            .flatten()
            .into_iter()
            .for_each(|sender| sender.send(()).unwrap_or_default());
    }

    pub fn show(self, filled: ResultProgress) {
        let is_first = self.latest.get_value().rows == 0 && filled.rows > 0;
        self.latest.set_value(filled);
        let is_due = is_first
            || now_ms() - self.started_ms.get_value() - self.took_ms.get_untracked() >= REDRAW_MS;
        if is_due && !self.is_renewing.get_untracked() {
            self.redraw();
        }
    }

    fn redraw(self) {
        self.filled.set(self.latest.get_value());
        self.took_ms.set(now_ms() - self.started_ms.get_value());
        self.asking.progress.notify();
    }

    /// The result's run, once there is something to show.
    pub fn result(self) -> Option<GridSource> {
        let has_rows = self.stage.with(|stage| {
            *stage == ScanStage::Done
                || (*stage == ScanStage::Reading && self.filled.get().rows > 0)
        });
        self.run.with(|run| {
            run.as_ref()
                .filter(|_| has_rows)
                .map(|run| GridSource::Result { run: run.id })
        })
    }
}

impl RunObserver for ScanState {
    fn begin(&self, planned: ReadTotals, _: EngineQueries) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move { self.approve(planned).await.map(drop) })
    }

    fn report(&self, filled: ResultProgress) {
        self.show(filled);
    }
}
