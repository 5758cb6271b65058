//! Keeps the answer to a changing question.

use std::collections::HashMap;
use std::sync::Arc;

use icesonde_core::Result;
use icesonde_protocol::grid::GridSort;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::Question;
use leptos::prelude::*;

use super::TaskSlot;
use crate::workers::ask;

/// The session that the views in scope ask.
#[derive(Clone, Copy)]
pub struct AnswerContext {
    pub session: SessionId,
    /// Fires as manifests arrive.
    pub progress: Trigger,
    /// Fires when a load ends.
    pub loaded: Trigger,
    /// Counts the table's versions while it is followed. Each has every question asked again.
    pub version: RwSignal<u32>,
    /// A survey is of one version, so following waits for it.
    pub is_collecting: StoredValue<bool>,
    /// Each kind of grid keeps its order and search while its view is away.
    pub arrangements: StoredValue<HashMap<&'static str, (Option<GridSort>, String)>>,
}

/// When else the same question is asked again.
#[derive(Clone, Copy, PartialEq)]
pub enum Refresh {
    Never,
    AfterLoad,
    WhileLoading,
}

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
    pub fn ok(self) -> Option<Arc<T>> {
        self.value.get()?.ok()
    }
}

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
    } = expect_context();
    let answer = Answer {
        value: RwSignal::new(None),
        is_stale: RwSignal::new(false),
    };
    let (task, is_outdated, last) = (
        TaskSlot::new(),
        StoredValue::new(false),
        StoredValue::new(None),
    );
    let start = move |question: Q| {
        task.start(async move {
            loop {
                is_outdated.set_value(false);
                let value = Some(ask(session, question.clone()).await.map(Arc::new));
                if answer.value.with_untracked(|old| *old != value) {
                    answer.value.set(value);
                }
                answer.is_stale.set(false);
                if !is_outdated.get_value() {
                    break;
                }
            }
        });
    };
    Effect::new(move || {
        let Some(question) = question() else { return };
        if last.with_value(|last| last.as_ref() != Some(&question)) {
            last.set_value(Some(question.clone()));
            answer.is_stale.set(true);
            start(question);
        }
    });
    // Refreshes never pile up: at most one more follows the answer that is on its way.
    Effect::new(move |before: Option<()>| {
        version.track();
        match refresh {
            Refresh::Never => {}
            Refresh::AfterLoad => loaded.track(),
            Refresh::WhileLoading => progress.track(),
        }
        match before.and(last.get_value()) {
            Some(_) if task.is_running() => is_outdated.set_value(true),
            Some(question) => start(question),
            None => {}
        }
    });
    answer
}

pub fn provide_answer_context(session: SessionId) -> AnswerContext {
    let asking = AnswerContext {
        session,
        progress: Trigger::new(),
        loaded: Trigger::new(),
        version: RwSignal::default(),
        is_collecting: StoredValue::default(),
        arrangements: StoredValue::default(),
    };
    provide_context(asking);
    asking
}
