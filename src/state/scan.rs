//! What the Data and Query views share: a scan's stages, its budget, and its result.

use std::sync::Arc;

use futures::channel::oneshot;
use icesonde_protocol::grid::Source;
use icesonde_protocol::scan::{Filled, Reads};
use icesonde_protocol::sql::SqlError;
use icesonde_storage::{Problem, Result};
use leptos::prelude::*;

use crate::now_ms;
use crate::runs::Run;
use crate::state::{App, Asking, Task};

const REDRAW_MS: i64 = 150;

#[derive(Clone, PartialEq)]
pub enum Stage {
    Idle,
    Planning,
    /// It may read more than the budget, and waits for the user.
    Asking,
    Reading,
    Done,
    Failed(SqlError),
}

#[derive(Clone, Copy)]
pub struct Scanning {
    pub stage: RwSignal<Stage>,
    pub planned: RwSignal<Reads>,
    pub filled: RwSignal<Filled>,
    /// Without the time spent waiting for the user.
    pub took_ms: RwSignal<i64>,
    pub notes: RwSignal<Vec<String>>,
    run: RwSignal<Option<Arc<Run>>>,
    /// The latest figures, which `filled` follows at a pace that can be read.
    latest: StoredValue<Filled>,
    started_ms: StoredValue<i64>,
    consent: StoredValue<Option<oneshot::Sender<()>>>,
    app: App,
    asking: Asking,
    task: Task,
}

impl Scanning {
    pub fn new() -> Self {
        Self {
            stage: RwSignal::new(Stage::Idle),
            planned: RwSignal::default(),
            filled: RwSignal::default(),
            took_ms: RwSignal::default(),
            notes: RwSignal::default(),
            run: RwSignal::new(None),
            latest: StoredValue::default(),
            started_ms: StoredValue::default(),
            consent: StoredValue::default(),
            app: App::get(),
            asking: expect_context(),
            task: Task::new(),
        }
    }

    /// Replaces the last scan. `work` fills the run's result, and returns the notes for the user.
    pub fn start<F>(self, work: impl FnOnce(Arc<Run>) -> F)
    where
        F: Future<Output = std::result::Result<Vec<String>, SqlError>> + 'static,
    {
        let run = Arc::new(Run::new(self.asking.session));
        self.stage.set(Stage::Planning);
        self.notes.set(Vec::new());
        self.started_ms.set_value(now_ms());
        self.latest.set_value(Filled::default());
        self.redraw();
        self.run.set(Some(run.clone()));
        let work = work(run);
        self.task.start(async move {
            match work.await {
                Ok(notes) => {
                    self.notes.update(|all| all.extend(notes));
                    self.redraw();
                    self.stage.set(Stage::Done);
                }
                Err(error) => self.fail(error),
            }
        });
    }

    /// The rows so far go too, so that a part is never taken for the whole.
    fn fail(self, error: SqlError) {
        self.stage.set(Stage::Failed(error));
        self.run.set(None);
        self.redraw();
    }

    pub fn cancel(self) {
        self.task.cancel();
        self.fail(Problem::cancelled().into());
    }

    pub fn is_busy(self) -> bool {
        self.stage.with(|stage| matches!(stage, Stage::Planning | Stage::Asking | Stage::Reading))
    }

    /// Returns once the scan may start.
    pub async fn approve(self, planned: Reads) -> Result<()> {
        self.planned.set(planned);
        if planned.bytes > self.app.budget.get_untracked() {
            let ((sender, agreed), asked_ms) = (oneshot::channel(), now_ms());
            self.consent.set_value(Some(sender));
            self.stage.set(Stage::Asking);
            agreed.await.map_err(|_| Problem::cancelled())?;
            self.started_ms.update_value(|started| *started += now_ms() - asked_ms);
        }
        self.stage.set(Stage::Reading);
        Ok(())
    }

    pub fn agree(self) {
        self.consent
            .try_update_value(Option::take)
            .flatten()
            .into_iter()
            .for_each(|sender| sender.send(()).unwrap_or_default());
    }

    pub fn report(self, filled: Filled) {
        let is_first = self.latest.get_value().rows == 0 && filled.rows > 0;
        self.latest.set_value(filled);
        if is_first || now_ms() - self.started_ms.get_value() - self.took_ms.get_untracked() >= REDRAW_MS {
            self.redraw();
        }
    }

    fn redraw(self) {
        self.filled.set(self.latest.get_value());
        self.took_ms.set(now_ms() - self.started_ms.get_value());
        self.asking.progress.notify();
    }

    /// The result's run, once there is something to show.
    pub fn result(self) -> Option<Source> {
        let has_rows =
            self.stage.with(|stage| *stage == Stage::Done || (*stage == Stage::Reading && self.filled.get().rows > 0));
        self.run.with(|run| run.as_ref().filter(|_| has_rows).map(|run| Source::Result { run: run.id }))
    }
}
