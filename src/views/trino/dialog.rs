//! The dialog in which a fix is shown, run on Trino, and reported on.

use icesonde_ui_model::trino::change::TrinoChange;
use icesonde_ui_model::trino::outcome::{ChangeOutcome, predictions_text};
use icesonde_ui_model::trino::run::RunStep;
use icesonde_ui_model::trino::table_check::trino_name;
use leptos::html::Div;
use leptos::prelude::*;

use super::connect::{ConnectPane, ConnectedLine};
use super::permission::WritingOffer;
use crate::state::{App, RunStage};
use crate::views::diagnosis::DiagnosisBlock;
use crate::widgets::{Caution, Modal, Note, Paragraph, Switch};

#[derive(Clone, PartialEq)]
enum Pane {
    Closed,
    Connecting,
    Change(Box<TrinoChange>, RunStage),
}

/// The modal dialog that is open while the page asks for a login, or has a fix in hand.
#[component]
pub fn TrinoDialog() -> impl IntoView {
    let App {
        trino,
        trino_change: run,
        ..
    } = App::get();
    let pane = Memo::new(move |_| match (run.change.get(), run.stage.get()) {
        _ if trino.is_asking.get() => Pane::Connecting,
        (None, _) => Pane::Closed,
        (Some(_), RunStage::Confirming) if trino.client().is_none() => Pane::Connecting,
        (Some(change), stage) => Pane::Change(Box::new(change), stage),
    });
    // Escape does not stop a statement that is running: only its button does.
    let on_cancel = Callback::new(move |()| {
        if trino.is_asking.get_untracked() {
            trino.stop_asking();
        } else {
            run.close();
        }
    });
    let content = move |pane| match pane {
        Pane::Closed => ().into_any(),
        Pane::Connecting => view! { <ConnectPane on_cancel /> }.into_any(),
        Pane::Change(change, RunStage::Confirming) => {
            view! { <ConfirmPane change=*change /> }.into_any()
        }
        Pane::Change(change, RunStage::Running) => {
            view! { <RunningPane change=*change /> }.into_any()
        }
        Pane::Change(change, RunStage::Ended(outcome)) => {
            view! { <OutcomePane change=*change outcome=*outcome /> }.into_any()
        }
    };
    let is_open = Signal::derive(move || *pane.read() != Pane::Closed);
    view! {
        <Modal label="Run on Trino" is_open on_cancel>
            <Switch on=pane children=content />
        </Modal>
    }
}

/// Returns the class that colours the label of a run or of a job.
pub fn badge_class(label: &str) -> &'static str {
    match label {
        "finished" => "badge good",
        "failed" => "badge broken",
        "not run" | "skipped" => "badge warning",
        _ => "badge branch",
    }
}

/// The heading, and the exact statements above whatever the stage has to say.
#[component]
fn ChangeBody(change: TrinoChange, label: &'static str, children: Children) -> impl IntoView {
    // The focus starts on the text, so that a stray Enter runs nothing.
    let body = NodeRef::<Div>::new();
    Effect::new(move || {
        if let Some(body) = body.get() {
            body.focus().unwrap_or_default();
        }
    });
    view! {
        <header>
            <span class=badge_class(label) role="status">{label}</span>
            <h2>"Run on Trino"</h2>
            <span class="code">{change.subject.as_ref().map(trino_name)}</span>
        </header>
        <div class="body" tabindex="0" node_ref=body>
            <div class="snippet">
                <pre class="code">{change.statement.text()}</pre>
            </div>
            {children()}
        </div>
    }
}

/// What would be run and where, with all that the user must agree to first.
#[component]
fn ConfirmPane(change: TrinoChange) -> impl IntoView {
    let App {
        writing,
        trino_change: run,
        ..
    } = App::get();
    let refusal = Memo::new(move |_| run.refusal());
    let typed = RwSignal::new(String::new());
    let name_to_confirm = StoredValue::new(change.name_to_confirm());
    let danger = change.danger().unwrap_or_default();
    let may_run = move || {
        let is_confirmed = name_to_confirm
            .get_value()
            .is_none_or(|name| name == typed.read().trim());
        is_confirmed && writing.is_on_for_trino() && refusal.read().is_none()
    };

    let note = change.statement.note.clone();
    let note = (!note.is_empty()).then(|| view! { <Paragraph class="hint" text=note /> });
    let predictions = predictions_text(&change.statement.predictions);
    let check = match &change.subject {
        Some(_) => view! {
            <Paragraph
                class="hint"
                text="Icesonde first compares current snapshots, to check that Trino's table is \
                      the one that you opened."
            />
        }
        .into_any(),
        None => view! {
            <Note
                title="Check the catalog and table names."
                text="These statements refer to no existing table, so Icesonde cannot check that \
                      Trino's catalog is the one that you opened."
            />
        }
        .into_any(),
    };
    let conditions = move || {
        match refusal.get() {
        Some(problem) => view! { <Caution problem /> }.into_any(),
        None => view! {
            <WritingOffer />
            {name_to_confirm.get_value().map(|name| view! { <NameConfirmation danger name typed /> })}
        }
        .into_any(),
    }
    };
    view! {
        <ChangeBody change label="preview">
            {note}
            {predictions.map(|text| view! { <Paragraph text /> })}
            <ConnectedLine />
            {check}
            {conditions}
        </ChangeBody>
        <footer>
            <button on:click=move |_| run.close()>"Cancel"</button>
            <button
                class="primary"
                disabled=move || !may_run()
                on:click=move |_| run.start(&typed.get_untracked())
            >
                "Run"
            </button>
        </footer>
    }
}

/// The box in which the user types the table's name before files or rows are deleted.
#[component]
fn NameConfirmation(danger: &'static str, name: String, typed: RwSignal<String>) -> impl IntoView {
    view! {
        <label class="confirmation">
            {danger}
            " Type "
            <span class="code">{name}</span>
            " to confirm "
            <input
                class="code"
                aria-label="Table name"
                spellcheck="false"
                autocomplete="off"
                bind:value=typed
            />
        </label>
    }
}

/// Trino's progress, with the button that stops the statement on the server.
#[component]
fn RunningPane(change: TrinoChange) -> impl IntoView {
    let run = App::get().trino_change;
    let query_id = move || match run.step.get() {
        RunStep::Running { progress, .. } if !progress.query_id.is_empty() => {
            let text = format!("The Trino query id is {}.", progress.query_id);
            Some(view! { <Paragraph class="hint" text /> })
        }
        _ => None,
    };
    let percent = move || run.step.read().percent();
    let cannot_cancel = move || run.is_cancelling.get() || *run.step.read() == RunStep::Reloading;
    view! {
        <ChangeBody change label="running">
            <p>{move || run.step.read().text()}</p>
            {query_id}
        </ChangeBody>
        <footer>
            <span class="working" aria-busy="true">
                {move || percent().map(|percent| format!("{percent}%"))}
                <progress value=percent max="100" aria-label="Progress"></progress>
                <button disabled=cannot_cancel on:click=move |_| run.is_cancelling.set(true)>
                    {move || if run.is_cancelling.get() { "Cancelling…" } else { "Cancel" }}
                </button>
            </span>
        </footer>
    }
}

/// How the run has ended, with the predictions against the table's counts.
#[component]
fn OutcomePane(change: TrinoChange, outcome: ChangeOutcome) -> impl IntoView {
    let run = App::get().trino_change;
    let label = outcome.label();
    let connected_line = outcome
        .failure
        .is_some()
        .then(|| view! { <ConnectedLine /> });
    view! {
        <ChangeBody change label>
            <OutcomeBlocks outcome />
            {connected_line}
        </ChangeBody>
        <footer>
            <button on:click=move |_| run.close()>"Close"</button>
        </footer>
    }
}

/// All that there is to say of an outcome.
#[component]
pub fn OutcomeBlocks(outcome: ChangeOutcome) -> impl IntoView {
    let blocks = outcome.blocks().into_iter();
    let blocks = blocks.map(|block| view! { <DiagnosisBlock block /> });
    view! { <div class="run-outcome">{blocks.collect_view()}</div> }
}
