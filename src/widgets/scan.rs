//! A scan's progress, its question about the budget, and its notes.

use icesonde_core::units::{bytes, counted};
use icesonde_protocol::scan::DEFAULT_BUDGET_BYTES;
use icesonde_ui_model::captions;
use leptos::prelude::*;
use web_sys::Event;

use super::{Note, ProblemNotice};
use crate::state::{App, PreviewState, ScanStage, ScanState};

const BUDGETS: [u64; 5] = [
    1 << 20,
    100 << 20,
    DEFAULT_BUDGET_BYTES,
    10 << 30,
    100 << 30,
];

/// Many notes would push the rows off the screen, so those after this many are folded.
const NOTES_SHOWN: usize = 2;

/// The choice of how many bytes a scan may read without asking.
#[component]
pub fn BudgetChoice() -> impl IntoView {
    let budget = App::get().budget_bytes;
    let on_change = move |event: Event| {
        let chosen = event_target_value(&event).parse();
        budget.set(chosen.unwrap_or(DEFAULT_BUDGET_BYTES));
    };
    let options = BUDGETS.map(|size| {
        view! {
            <option value=size prop:selected=move || budget.get() == size>{bytes(size)}</option>
        }
    });
    view! {
        <label class="dropdown" title="A scan that may read more than this asks you first">
            "Confirm scans larger than"
            <select on:change=on_change>{options}</select>
        </label>
    }
}

/// What a scan has read so far, with a Cancel button while it runs.
#[component]
pub fn ScanStatus(
    scan: ScanState,
    /// Trino's own report, if the rows come from there.
    #[prop(optional, into)]
    trino_status: Signal<Option<String>>,
) -> impl IntoView {
    let text = move || match scan.stage.get() {
        ScanStage::Idle | ScanStage::Asking | ScanStage::Failed(_) => String::new(),
        _ if let Some(status) = trino_status.get() => format!("Trino · {status}"),
        ScanStage::Planning => "Planning…".to_owned(),
        ScanStage::Reading => captions::scan_progress(
            scan.progress.get().reads,
            scan.planned.get(),
            scan.took_ms.get(),
        ),
        ScanStage::Done => captions::scan_summary(scan.progress.get().reads, scan.took_ms.get()),
    };
    let is_running =
        Memo::new(move |_| matches!(*scan.stage.read(), ScanStage::Planning | ScanStage::Reading));
    let cancel_button = move || {
        is_running.get().then(|| {
            view! { <button class="quiet" on:click=move |_| scan.cancel()>"Cancel"</button> }
        })
    };
    view! {
        <span class="scan-status" aria-busy=move || scan.is_busy().to_string()>
            <span role="status">{text}</span>
            {cancel_button}
        </span>
    }
}

/// The question about the budget while a scan waits on it, and the scan's notes.
#[component]
pub fn ScanNotices(scan: ScanState) -> impl IntoView {
    let budget = App::get().budget_bytes;
    let question = move || {
        (scan.stage.get() == ScanStage::Asking).then(|| {
            let cost = captions::over_budget(scan.planned.get(), budget.get_untracked());
            view! { <BudgetQuestion scan cost /> }
        })
    };
    view! {
        {question}
        {move || view! { <ScanNoteList notes=scan.notes.get() /> }}
    }
}

/// Asks whether a scan may read more than the budget.
#[component]
fn BudgetQuestion(scan: ScanState, cost: String) -> impl IntoView {
    view! {
        <div class="notice warning with-button" role="alert">
            <p>
                <strong>"Confirm this scan: "</strong>
                {cost}
                ". Only the needed columns of each file are read."
            </p>
            <span class="buttons">
                <button class="primary" on:click=move |_| scan.agree()>"Run the scan"</button>
                <button on:click=move |_| scan.cancel()>"Cancel"</button>
            </span>
        </div>
    }
}

/// The first few notes, and the rest folded away if they are more than one.
#[component]
fn ScanNoteList(mut notes: Vec<String>) -> impl IntoView {
    let note_list = |notes: Vec<String>| {
        notes
            .into_iter()
            .map(|text| view! { <Note title="Note." text /> })
            .collect_view()
    };
    let folded = (notes.len() > NOTES_SHOWN + 1).then(|| {
        let rest = notes.split_off(NOTES_SHOWN);
        view! {
            <details class="folded more-notes">
                <summary>{counted(rest.len() as u64, "more note")}</summary>
                {note_list(rest)}
            </details>
        }
    });
    view! {
        {note_list(notes)}
        {folded}
    }
}

/// A preview's [`ScanNotices`], after a warning if a part of the filter was not applied.
#[component]
pub fn PreviewNotices(
    preview: PreviewState,
    /// A link to the query that applies the whole filter.
    children: ChildrenFn,
) -> impl IntoView {
    let unapplied_warning = move || {
        let parts = preview.unapplied.get();
        (!parts.is_empty()).then(|| {
            view! {
                <div class="notice warning with-button" role="status">
                    <p>
                        <strong>"These rows may not match the filter. "</strong>
                        "Only SQL can apply this part of the filter: "
                        <span class="code">{parts.join("; ")}</span>
                    </p>
                    {children()}
                </div>
            }
        })
    };
    view! {
        {unapplied_warning}
        <ScanNotices scan=preview.scan />
    }
}

/// Why a preview failed, with a button to try again. It draws nothing unless the preview failed.
#[component]
pub fn PreviewFailure(preview: PreviewState) -> impl IntoView {
    move || {
        let ScanStage::Failed(error) = preview.scan.stage.get() else {
            return None;
        };
        Some(view! {
            <ProblemNotice problem=error.problem />
            <div class="actions">
                <button on:click=move |_| preview.retry.notify()>"Read again"</button>
            </div>
        })
    }
}
