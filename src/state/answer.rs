//! Keeps the answer to a changing question.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::Result;
use icesonde_protocol::grid::GridSort;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::Question;
use leptos::prelude::*;

use super::TaskSlot;
use crate::clock::now_ms;
use crate::workers::ask;

const DIAGNOSIS_TIME_KEPT_MS: i64 = 5 * 60 * 1000;

/// The session that the views in scope ask, and the events that make them ask again.
#[derive(Clone, Copy)]
pub struct AnswerContext {
    /// The session of the open table or files.
    pub session: SessionId,
    /// It fires as manifests or rows arrive.
    pub progress: Trigger,
    /// It fires when a load ends.
    pub loaded: Trigger,
    /// Counts the table's versions while it is followed. Each has every question asked again.
    pub version: RwSignal<u32>,
    /// Whether a collection is running. It is of one version, so following waits for it.
    pub is_collecting: StoredValue<bool>,
    /// What each kind of grid keeps while its view is away, by the noun for its rows.
    pub arrangements: StoredValue<HashMap<&'static str, GridArrangement>>,
    diagnosis_time: StoredValue<Option<DiagnosisTime>>,
}

/// The time that the diagnoses of one version of the table take for the present.
#[derive(Clone, Copy)]
struct DiagnosisTime {
    version: u32,
    now_ms: i64,
}

impl AnswerContext {
    /// Makes `session` the one that the views in scope ask.
    pub fn provide(session: SessionId) -> Self {
        let context = Self {
            session,
            progress: Trigger::new(),
            loaded: Trigger::new(),
            version: RwSignal::default(),
            is_collecting: StoredValue::default(),
            arrangements: StoredValue::default(),
            diagnosis_time: StoredValue::default(),
        };
        provide_context(context);
        context
    }

    /// Returns the context in scope. There is one in every view of a table or of files.
    pub fn get() -> Self {
        expect_context()
    }

    /// Returns the present, for a diagnosis. It stands still for a few minutes while the table does,
    /// so that a view which is opened again asks the same question, whose answer the engine has kept.
    pub fn diagnosis_now_ms(self) -> i64 {
        let version = self.version.get_untracked();
        let kept = self.diagnosis_time.get_value().filter(|kept| {
            kept.version == version
                && (0..DIAGNOSIS_TIME_KEPT_MS).contains(&(now_ms() - kept.now_ms))
        });
        let time = kept.unwrap_or(DiagnosisTime {
            version,
            now_ms: now_ms(),
        });
        self.diagnosis_time.set_value(Some(time));
        time.now_ms
    }
}

/// How the user has sorted and searched a grid.
#[derive(Clone, Default)]
pub struct GridArrangement {
    /// The order, or `None` for the grid's natural one.
    pub sort: Option<GridSort>,
    /// The text in the search box.
    pub search: String,
}

/// When the same question is asked again, besides for each new version of the table.
#[derive(Clone, Copy, PartialEq)]
pub enum Refresh {
    /// The answer does not depend on what has been loaded.
    Never,
    /// It is asked again when a load ends.
    AfterLoad,
    /// It is asked again as manifests or rows arrive.
    WhileLoading,
}

/// The latest answer to a question that [`use_answer`] keeps asking.
pub struct Answer<T> {
    /// `None` until the first answer. An older one stays while the next is awaited.
    pub value: RwSignal<Option<Result<Arc<T>>>>,
    /// Whether `value` answers an earlier question.
    pub is_stale: RwSignal<bool>,
}

impl<T> Clone for Answer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Answer<T> {}

impl<T: Send + Sync + 'static> Answer<T> {
    /// Returns the answer and tracks it. `None` means that it has not come, or that it failed.
    pub fn ok(self) -> Option<Arc<T>> {
        self.value.get()?.ok()
    }
}

/// Asks `question` each time that it changes. While it is `None`, the last answer stays.
pub fn use_answer<Q: Question>(
    refresh: Refresh,
    question: impl Fn() -> Option<Q> + 'static,
) -> Answer<Q::Answer> {
    let AnswerContext {
        session,
        progress,
        loaded,
        version,
        ..
    } = AnswerContext::get();
    let answer = Answer {
        value: RwSignal::new(None),
        is_stale: RwSignal::new(false),
    };
    let task = TaskSlot::new();
    let needs_refresh = StoredValue::new(false);
    let last_question = StoredValue::new(None);

    let start = move |question: Q| {
        task.start(async move {
            loop {
                needs_refresh.set_value(false);
                let value = Some(ask(session, question.clone()).await.map(Arc::new));
                if answer.value.with_untracked(|old| *old != value) {
                    answer.value.set(value);
                }
                answer.is_stale.set(false);
                if !needs_refresh.get_value() {
                    break;
                }
            }
        });
    };
    Effect::new(move || {
        let Some(question) = question() else { return };
        if last_question.with_value(|last| last.as_ref() != Some(&question)) {
            last_question.set_value(Some(question.clone()));
            answer.is_stale.set(true);
            start(question);
        }
    });

    // Refreshes never pile up: at most one more follows the answer that is on its way.
    Effect::new(move |previous_run: Option<()>| {
        version.track();
        match refresh {
            Refresh::Never => {}
            Refresh::AfterLoad => loaded.track(),
            Refresh::WhileLoading => progress.track(),
        }
        if previous_run.is_none() {
            return;
        }
        match last_question.get_value() {
            Some(_) if task.is_running() => needs_refresh.set_value(true),
            Some(question) => start(question),
            None => {}
        }
    });
    answer
}
