//! The rows that a scan has found, and the way from one of them to its trace.

use icesonde_core::Problem;
use icesonde_core::relation::TableVersionRef;
use icesonde_protocol::grid::GridSort;
use icesonde_protocol::question::FindRowCondition;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::grid::GridRowRef;
use super::{EmptyState, Grid, LatestProblem, Switch};
use crate::state::{AnswerContext, Router, ScanStage, ScanState, TableState, TaskSlot};
use crate::workers::ask;

/// A scan's rows, or why there are none. Each scan has a new grid, as its columns are new.
#[component]
pub fn ScanRows(
    scan: ScanState,
    /// What to say before any scan has started.
    when_idle: &'static str,
    /// What to say of a result that has no rows.
    when_empty: &'static str,
    /// Whether they are rows of the open table, and so can be traced.
    #[prop(optional, into)]
    is_traceable: Signal<bool>,
    /// An order that outlasts a scan.
    #[prop(optional)]
    sort: Option<RwSignal<Option<GridSort>>>,
    /// Whether a limit has left rows out.
    #[prop(optional)]
    is_limited: Signal<bool>,
) -> impl IntoView {
    let is_partial = Signal::derive(move || scan.is_busy());
    let source = Signal::derive(move || scan.result());
    let shown_scan = Memo::new(move |_| source.get().map(|_| scan.start_count.get()));

    let content = move |shown_scan: Option<u32>| {
        if shown_scan.is_none() {
            return view! { <NoRows scan when_idle /> }.into_any();
        }
        let can_trace = is_traceable.get_untracked() && use_context::<TableState>().is_some();
        let tracer = can_trace.then(use_row_tracer);
        view! {
            {tracer.map(|tracer| view! { <LatestProblem problem=tracer.failure /> })}
            <Grid
                source
                noun="row"
                when_empty
                is_partial
                is_limited
                on_trace=tracer.map(|tracer| tracer.on_trace)
                sort
            />
        }
        .into_any()
    };
    view! { <Switch on=shown_scan children=content /> }
}

/// Says why a scan has no rows to show.
#[component]
fn NoRows(scan: ScanState, when_idle: &'static str) -> impl IntoView {
    move || {
        let text = match scan.stage.get() {
            ScanStage::Idle => when_idle,
            ScanStage::Asking => "No data has been read yet.",
            ScanStage::Failed(_) => "No rows are shown, because the scan did not finish.",
            _ => "Reading…",
        };
        view! { <EmptyState text /> }
    }
}

#[derive(Clone, Copy)]
struct RowTracer {
    /// Goes from a result's row to the Trace view.
    on_trace: Callback<GridRowRef>,
    /// Why a row could not be traced.
    failure: RwSignal<Option<Problem>>,
}

fn use_row_tracer() -> RowTracer {
    let router = Router::get();
    let session = AnswerContext::get().session;
    let task = TaskSlot::new();
    let failure = RwSignal::new(None);

    let on_trace = Callback::new(move |GridRowRef { query, row }| {
        let Some(query) = query.into_result_query() else {
            return;
        };
        let version = TableVersionRef::Pinned(router.route.read_untracked().at.clone());
        let question = FindRowCondition {
            query,
            row,
            version,
        };
        task.start(async move {
            match ask(session, question).await {
                Ok(condition) => router.go(|route| {
                    route.show(View::Trace);
                    route.set_option("where", &condition);
                }),
                Err(problem) => failure.set(Some(problem)),
            }
        });
    });
    RowTracer { on_trace, failure }
}
