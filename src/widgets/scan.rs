//! A scan's progress, its question about the budget, and its rows.

use icesonde_core::relation::TableVersionRef;
use icesonde_protocol::grid::{GridQuery, GridSort};
use icesonde_protocol::question::FindRowCondition;
use icesonde_protocol::scan::DEFAULT_BUDGET_BYTES;
use icesonde_ui_model::captions;
use icesonde_ui_model::route::View;
use icesonde_ui_model::units::{bytes, counted};
use leptos::prelude::*;

use super::{Grid, empty, note, problem, switch};
use crate::state::{AnswerContext, App, PreviewState, ScanStage, ScanState, TableState, TaskSlot};
use crate::workers::ask;

const BUDGETS: [u64; 5] = [
    1 << 20,
    100 << 20,
    DEFAULT_BUDGET_BYTES,
    10 << 30,
    100 << 30,
];

pub fn budget_choice() -> AnyView {
    let budget = App::get().budget;
    let options = BUDGETS
        .map(|size| view! { <option value=size prop:selected=move || budget.get() == size>{bytes(size)}</option> });
    view! {
        <label class="dropdown" title="A scan that may read more than this asks first">
            "Ask above"
            <select on:change=move |event| budget.set(event_target_value(&event).parse().unwrap_or(DEFAULT_BUDGET_BYTES))>{options}</select>
        </label>
    }
    .into_any()
}

pub fn scan_status(scan: ScanState) -> AnyView {
    let text = move || match scan.stage.get() {
        ScanStage::Idle | ScanStage::Asking | ScanStage::Failed(_) => String::new(),
        ScanStage::Planning => "Planning…".to_owned(),
        ScanStage::Reading => captions::reading(
            scan.filled.get().reads,
            scan.planned.get(),
            scan.took_ms.get(),
        ),
        ScanStage::Done => captions::read(scan.filled.get().reads, scan.took_ms.get()),
    };
    let is_running = Memo::new(move |_| {
        scan.stage
            .with(|stage| matches!(stage, ScanStage::Planning | ScanStage::Reading))
    });
    let cancel = move || {
        is_running.get().then(
            || view! { <button class="quiet" on:click=move |_| scan.cancel()>"Cancel"</button> },
        )
    };
    view! { <span class="scan-status" aria-busy=move || scan.is_busy().to_string()><span role="status">{text}</span>{cancel}</span> }.into_any()
}

/// The budget's question and the scan's notes.
pub fn scan_notices(scan: ScanState) -> AnyView {
    let budget = App::get().budget;
    let question = move || {
        (scan.stage.get() == ScanStage::Asking).then(|| {
            view! {
                <div class="notice warning with-button" role="alert">
                    <p><strong>"Before it starts: "</strong>{captions::over_budget(scan.planned.get(), budget.get_untracked())}". Of each file, it reads only the columns that it needs."</p>
                    <span class="buttons">
                        <button class="primary" on:click=move |_| scan.agree()>"Read it"</button>
                        <button on:click=move |_| scan.cancel()>"Cancel"</button>
                    </span>
                </div>
            }
        })
    };
    (question, move || notes(scan.notes.get())).into_any()
}

/// Many notes would push the rows off the screen, so those after the first few are folded.
fn notes(mut texts: Vec<String>) -> AnyView {
    const SHOWN: usize = 2;
    let notices = |texts: Vec<String>| {
        texts
            .into_iter()
            .map(|text| note("Note.", text))
            .collect_view()
    };
    let more = (texts.len() > SHOWN + 1).then(|| {
        let rest = texts.split_off(SHOWN);
        view! { <details class="folded more-notes"><summary>{counted(rest.len() as u64, "more note")}</summary>{notices(rest)}</details> }
    });
    (notices(texts), more).into_any()
}

/// `in_query` links to where the whole filter is applied.
pub fn preview_notices(
    preview: PreviewState,
    in_query: impl Fn() -> AnyView + Send + 'static,
) -> AnyView {
    let loose_filter = move || {
        let parts = Some(preview.unapplied.get()).filter(|parts| !parts.is_empty())?;
        Some(view! {
            <div class="notice warning with-button" role="status">
                <p><strong>"These rows may not match. "</strong>"Only SQL can apply this part of the filter: "<span class="code">{parts.join("; ")}</span></p>
                {in_query()}
            </div>
        })
    };
    (loose_filter, scan_notices(preview.scan)).into_any()
}

pub fn preview_failure(PreviewState { scan, again, .. }: PreviewState) -> AnyView {
    let failure = move || {
        let ScanStage::Failed(error) = scan.stage.get() else {
            return None;
        };
        Some((
            problem(&error.problem),
            view! { <div class="actions"><button on:click=move |_| again.notify()>"Read again"</button></div> },
        ))
    };
    failure.into_any()
}

#[derive(Clone, Copy, Default)]
pub struct RowOptions {
    /// Whether they are rows of the open table.
    pub traceable: Signal<bool>,
    /// An order that outlasts a scan.
    pub sort: Option<RwSignal<Option<GridSort>>>,
    /// Whether a limit has left rows out.
    pub is_limited: Signal<bool>,
}

/// A new grid for each scan, as its columns are new.
pub fn scan_rows(
    scan: ScanState,
    when_idle: &'static str,
    when_empty: &'static str,
    options: RowOptions,
) -> AnyView {
    let (is_partial, source) = (
        Signal::derive(move || scan.is_busy()),
        Signal::derive(move || scan.result()),
    );
    switch(
        Memo::new(move |_| source.get().map(|_| scan.starts.get())),
        move |started| match started {
            Some(_) => {
                let (trace, failure) = (options.traceable.get_untracked()
                    && use_context::<TableState>().is_some())
                .then(use_trace)
                .unzip();
                (
                failure,
                view! { <Grid source=source noun="row" when_empty=when_empty is_partial=is_partial trace=trace order=options.sort is_limited=options.is_limited /> },
            )
                .into_any()
            }
            None => (move || match scan.stage.get() {
                ScanStage::Idle => empty(when_idle),
                ScanStage::Asking => empty("No data has been read yet."),
                ScanStage::Failed(_) => empty("No rows are shown, as it did not finish."),
                _ => empty("Reading…"),
            })
            .into_any(),
        },
    )
}

/// Goes from a result's row to its trace, or else shows why not.
fn use_trace() -> (Callback<(GridQuery, u32)>, AnyView) {
    let (app, AnswerContext { session, .. }, task, failure) = (
        App::get(),
        expect_context(),
        TaskSlot::new(),
        RwSignal::new(None),
    );
    let trace = move |(query, row): (GridQuery, u32)| {
        let Some(query) = query.of_result() else {
            return;
        };
        let version = TableVersionRef::Pinned(app.route.read_untracked().at.clone());
        task.start(async move {
            match ask(
                session,
                FindRowCondition {
                    query,
                    row,
                    version,
                },
            )
            .await
            {
                Ok(condition) => app.go(|route| {
                    route.show(View::Trace);
                    route.set_option("where", &condition);
                }),
                Err(why) => failure.set(Some(why)),
            }
        });
    };
    (
        Callback::new(trace),
        (move || failure.get().as_ref().map(problem)).into_any(),
    )
}
