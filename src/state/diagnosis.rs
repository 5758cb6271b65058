//! One topic's diagnosis of the pinned snapshot, and the collections that it offers.

use std::rc::Rc;

use icesonde_core::coverage::Coverage;
use icesonde_core::{Problem, Result};
use icesonde_protocol::diagnosis::{AnalysisRequest, Block, ExtraReading, Section};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{Analyze, Collect, KeepRowSample, PlanRowSample};
use leptos::prelude::*;

use super::{Answer, AnswerContext, Refresh, TaskSlot, use_answer};
use crate::throttled::Throttled;
use crate::workers::{ask, ask_with_progress, free_engine, free_scanners};

/// A diagnosis, and the one collection of further evidence that may be running for it.
#[derive(Clone, Copy)]
pub struct DiagnosisState {
    /// What the engine has found so far.
    pub sections: Answer<Vec<Section>>,
    /// The request that `sections` answer.
    pub answered_request: RwSignal<Option<AnalysisRequest>>,
    /// The collection that is under way, if any.
    pub running: RwSignal<Option<ExtraReading>>,
    /// How far that collection has got.
    pub progress: RwSignal<Coverage>,
    /// Why the last collection failed, if it did.
    pub failure: RwSignal<Option<Problem>>,
    /// The collections that were started under this request. None of them starts unasked again.
    started: StoredValue<Vec<ExtraReading>>,
    context: AnswerContext,
    task: TaskSlot,
}

impl DiagnosisState {
    /// Keeps `request` answered, and starts each cheap collection that the answer offers.
    pub fn new(request: Memo<Option<AnalysisRequest>>) -> Self {
        let diagnosis = Self {
            sections: use_answer(Refresh::AfterLoad, move || {
                Some(Analyze {
                    request: request.get()?,
                })
            }),
            answered_request: RwSignal::default(),
            running: RwSignal::default(),
            progress: RwSignal::default(),
            failure: RwSignal::default(),
            started: StoredValue::default(),
            context: AnswerContext::get(),
            task: TaskSlot::new(),
        };
        Effect::new(move || {
            diagnosis.context.version.track();
            diagnosis.started.set_value(Vec::new());
            diagnosis.stop();
        });

        let is_collecting = diagnosis.context.is_collecting;
        Effect::new(move || is_collecting.set_value(diagnosis.running.get().is_some()));
        on_cleanup(move || {
            is_collecting.try_set_value(false);
        });

        Effect::new(move || {
            if let Some(sections) = diagnosis.sections.ok()
                && !diagnosis.sections.is_stale.get()
            {
                diagnosis.record_answered(request.get_untracked());
                diagnosis.follow_offers(&sections);
            }
        });
        diagnosis
    }

    fn record_answered(self, request: Option<AnalysisRequest>) {
        if self.answered_request.get_untracked() != request {
            self.started.set_value(Vec::new());
            self.failure.set(None);
            self.answered_request.set(request);
        }
    }

    /// Lets a running collection go on while it is offered. Otherwise starts the next cheap one.
    fn follow_offers(self, sections: &[Section]) {
        let mut offers = sections
            .iter()
            .flat_map(|section| &section.blocks)
            .filter_map(|block| match block {
                Block::Offer(offer) => Some(offer),
                _ => None,
            });
        if let Some(running) = self.running.get_untracked()
            && offers.clone().any(|offer| offer.collection == running)
        {
            return;
        }

        let next = offers
            .find(|offer| offer.is_cheap && !self.started.read_value().contains(&offer.collection));
        self.stop();
        if let Some(offer) = next {
            self.start(offer.collection);
        }
    }

    /// Starts a collection in the place of any other. The diagnosis is asked again when it ends.
    pub fn start(self, collection: ExtraReading) {
        let Some(request) = self.answered_request.get_untracked() else {
            return;
        };
        self.started.write_value().push(collection);
        self.failure.set(None);
        self.progress.set(Coverage::default());
        self.running.set(Some(collection));

        self.task.start(async move {
            let throttle = Throttled::new(move |coverage| {
                self.progress.try_set(coverage);
            });
            let on_progress = Rc::new(move |coverage| throttle.set(coverage));
            let session = self.context.session;
            let result = if collection == ExtraReading::RowSample {
                read_row_sample(session, request, &*on_progress).await
            } else {
                ask_with_progress(
                    session,
                    Collect {
                        request,
                        collection,
                    },
                    on_progress,
                )
                .await
            };

            self.failure.set(result.err());
            self.running.set(None);
            self.refresh();
        });
    }

    fn stop(self) {
        self.task.cancel();
        self.running.set(None);
    }

    /// Stops the running collection. No other starts unasked after it.
    pub fn cancel(self) {
        if self.running.get_untracked() == Some(ExtraReading::RowSample) {
            free_scanners();
        } else {
            free_engine();
        }
        self.started.set_value(vec![
            ExtraReading::History,
            ExtraReading::Listing,
            ExtraReading::Bounds,
            ExtraReading::Footers,
            ExtraReading::RowGroups,
            ExtraReading::Difference,
            ExtraReading::ColumnTotals,
            ExtraReading::MetadataLog,
        ]);
        self.stop();
        self.refresh();
    }

    fn refresh(self) {
        self.sections.is_stale.set(true);
        self.context.loaded.notify();
        self.context.progress.notify();
    }
}

/// Has the scanner read the sample that a diagnosis offers, and gives it to the engine. Its progress
/// counts files.
async fn read_row_sample(
    session: SessionId,
    request: AnalysisRequest,
    progress: &dyn Fn(Coverage),
) -> Result<()> {
    let plan = PlanRowSample {
        request: request.clone(),
    };
    let questions = ask(session, plan).await?;
    let files = questions.iter().map(|question| question.paths.len() as u32);
    let mut coverage = Coverage {
        manifests: Some(files.sum()),
        read: 0,
    };

    let mut parts = Vec::new();
    for question in questions {
        progress(coverage);
        coverage.read += question.paths.len() as u32;
        parts.push(ask(session, question).await?);
    }
    ask(session, KeepRowSample { request, parts }).await
}
