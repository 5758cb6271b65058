//! One topic's diagnosis of the pinned snapshot, and the surveys that it offers.

use std::rc::Rc;

use icesonde_client::{MetadataChoice, levels};
use icesonde_core::Problem;
use icesonde_core::catalog::{FolderSharing, TableIdentity};
use icesonde_core::coverage::Coverage;
use icesonde_core::selection::FileScope;
use icesonde_protocol::diagnosis::{AnalysisRequest, Block, Collection, Section, Topic};
use icesonde_protocol::question::{Analyze, Collect};
use icesonde_ui_model::names::USUAL_CATALOG;
use icesonde_ui_model::route::StatementTarget;
use leptos::prelude::*;

use super::{
    Answer, AnswerContext, App, FollowState, LoadState, QueryState, Refresh, TableState, TaskSlot,
    use_answer,
};
use crate::now_ms;
use crate::session::Session;
use crate::throttled::Throttled;
use crate::workers::ask_with_progress;

/// A typed name that does not parse is passed over here, and refused where it is typed.
pub fn subject(session: &Session, handing: &StatementTarget, now_ms: i64) -> TableIdentity {
    let typed = handing
        .table
        .as_deref()
        .and_then(|text| levels(text).ok())
        .filter(|name| !name.is_empty());
    TableIdentity {
        catalog: handing
            .catalog
            .clone()
            .unwrap_or_else(|| USUAL_CATALOG.to_owned()),
        name: typed.unwrap_or_else(|| session.source.known.name.clone()),
        is_guessed: session
            .metadata()
            .is_some_and(|one| matches!(one.found, MetadataChoice::Guessed { .. })),
        is_in_nessie: session
            .source
            .catalog
            .as_ref()
            .is_some_and(|catalog| catalog.is_nessie()),
        sharing: FolderSharing::None,
        now_ms,
    }
}

/// None while manifests are being read.
pub fn use_analysis_request(topic: Topic) -> Memo<Option<AnalysisRequest>> {
    let (app, table, session, now) = (
        App::get(),
        TableState::get(),
        QueryState::get().session,
        now_ms(),
    );
    let checked_ms = FollowState::get().checked_ms;
    Memo::new(move |_| {
        // A writer may well have committed since the table was read.
        let now = if topic == Topic::Writers {
            checked_ms.get()
        } else {
            now
        };
        let scope = table
            .scope()
            .filter(|_| table.loading.get() != LoadState::Running)?;
        let scope = if topic == Topic::Health {
            FileScope {
                snapshot: scope.snapshot,
                ..FileScope::default()
            }
        } else {
            scope
        };
        let route = app.route.read();
        Some(AnalysisRequest {
            topic,
            scope,
            options: route.local.options.clone(),
            subject: subject(&session.read_value(), &route.handing, now),
        })
    })
}

/// For a view that shows statements. Those that delete files wait until the catalog's other tables have been checked.
pub fn use_checked_analysis_request(topic: Topic) -> Memo<Option<AnalysisRequest>> {
    let (inquiry, session) = (
        use_analysis_request(topic),
        QueryState::get().session.get_value(),
    );
    if session.source.catalog.is_none()
        || !matches!(topic, Topic::Health | Topic::Retention | Topic::Storage)
    {
        return inquiry;
    }
    let sharing = RwSignal::new(FolderSharing::Unchecked);
    TaskSlot::new()
        .start(async move { sharing.set(super::folder_sharing::sharing(&session).await) });
    Memo::new(move |_| {
        let mut inquiry = inquiry.get()?;
        inquiry.subject.sharing = sharing.get();
        Some(inquiry)
    })
}

#[derive(Clone, Copy)]
pub struct DiagnosisState {
    pub sections: Answer<Vec<Section>>,
    /// The inquiry that `sections` answer.
    pub answered: RwSignal<Option<AnalysisRequest>>,
    pub running: RwSignal<Option<Collection>>,
    pub progress: RwSignal<Coverage>,
    pub failure: RwSignal<Option<Problem>>,
    /// Under this inquiry. None of them starts unasked again.
    started: StoredValue<Vec<Collection>>,
    asking: AnswerContext,
    task: TaskSlot,
}

impl DiagnosisState {
    pub fn new(inquiry: Memo<Option<AnalysisRequest>>) -> Self {
        let this = Self {
            sections: use_answer(Refresh::AfterLoad, move || {
                Some(Analyze {
                    inquiry: inquiry.get()?,
                })
            }),
            answered: RwSignal::default(),
            running: RwSignal::default(),
            progress: RwSignal::default(),
            failure: RwSignal::default(),
            started: StoredValue::default(),
            asking: expect_context(),
            task: TaskSlot::new(),
        };
        Effect::new(move || {
            this.asking.version.track();
            this.started.set_value(Vec::new());
            this.stop();
        });
        Effect::new(move || {
            this.asking
                .is_collecting
                .set_value(this.running.get().is_some())
        });
        on_cleanup(move || {
            this.asking
                .is_collecting
                .try_set_value(false)
                .map_or((), drop)
        });
        Effect::new(move || {
            let Some(sections) = this.sections.ok().filter(|_| !this.sections.is_stale.get())
            else {
                return;
            };
            if this.answered.get_untracked() != inquiry.get_untracked() {
                this.started.set_value(Vec::new());
                this.failure.set(None);
                this.answered.set(inquiry.get_untracked());
            }
            let mut offers = sections
                .iter()
                .flat_map(|section| &section.blocks)
                .filter_map(|block| match block {
                    Block::Offer(offer) => Some(offer),
                    _ => None,
                });
            let next = offers
                .clone()
                .find(|offer| offer.is_cheap && !this.started.read_value().contains(&offer.work));
            if !this
                .running
                .get_untracked()
                .is_some_and(|work| offers.any(|offer| offer.work == work))
            {
                this.stop();
                next.into_iter().for_each(|offer| this.start(offer.work));
            }
        });
        this
    }

    pub fn start(self, work: Collection) {
        let Some(inquiry) = self.answered.get_untracked() else {
            return;
        };
        self.started.write_value().push(work);
        self.failure.set(None);
        self.progress.set(Coverage::default());
        self.running.set(Some(work));
        self.task.start(async move {
            let paced = Throttled::new(move |done| self.progress.try_set(done).map_or((), drop));
            let on_progress = Rc::new(move |done| paced.set(done));
            self.failure.set(
                ask_with_progress(self.asking.session, Collect { inquiry, work }, on_progress)
                    .await
                    .err(),
            );
            self.running.set(None);
            self.refresh();
        });
    }

    fn stop(self) {
        self.task.cancel();
        self.running.set(None);
    }

    /// Nothing else starts unasked after it.
    pub fn cancel(self) {
        self.started.set_value(vec![
            Collection::History,
            Collection::Listing,
            Collection::Bounds,
            Collection::Footers,
            Collection::RowGroups,
            Collection::Difference,
        ]);
        self.stop();
        self.refresh();
    }

    fn refresh(self) {
        self.sections.is_stale.set(true);
        self.asking.loaded.notify();
        self.asking.progress.notify();
    }
}
