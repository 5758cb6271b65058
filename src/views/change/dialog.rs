//! Shows each stage of a change above the page, and asks before the next.

use icesonde_core::Cause;
use icesonde_core::units::counted;
use icesonde_protocol::change::{ChangeStage, ChangeState, ChangeStep, UnneededFiles};
use icesonde_protocol::diagnosis::Block;
use icesonde_ui_model::route::ACTION_OPTION;
use leptos::html::Div;
use leptos::prelude::*;
use web_sys::SubmitEvent;

use crate::state::{App, Router, TaskSlot, WriteActivity};
use crate::views::diagnosis::DiagnosisBlock;
use crate::widgets::{
    LatestProblem, Modal, Paragraph, ProgressBar, ProgressFormat, Switch, save_file,
};

/// The modal dialog that is open while a change is in hand.
#[component]
pub fn ChangeDialog() -> impl IntoView {
    let writing = App::get().writing;
    let is_open =
        Signal::derive(move || writing.activity.read().is_some() || writing.stage.read().is_some());
    let on_cancel = Callback::new(move |()| writing.cancel());

    let shown = Memo::new(move |_| (writing.activity.get(), writing.stage.get()));
    let content = |shown| match shown {
        (Some(activity), _) => view! { <ActivityPane activity /> }.into_any(),
        (None, Some(stage)) => view! { <StagePane stage /> }.into_any(),
        (None, None) => ().into_any(),
    };
    view! {
        <Modal label="Change" is_open on_cancel>
            <Switch on=shown children=content />
        </Modal>
    }
}

/// Says what the writer is doing, with its progress if it can be cancelled.
#[component]
fn ActivityPane(activity: WriteActivity) -> impl IntoView {
    let writing = App::get().writing;
    let title = match activity {
        WriteActivity::Previewing => "Preparing the preview…",
        WriteActivity::Writing => "Writing the new files. The table is not changed yet…",
        WriteActivity::Committing => "Committing…",
        WriteActivity::Deleting => "Rechecking and deleting the files…",
        WriteActivity::Clearing => "Stopped. Deleting the uncommitted files…",
    };
    let format = match activity {
        WriteActivity::Previewing | WriteActivity::Writing => Some(ProgressFormat::Percent),
        WriteActivity::Deleting => Some(ProgressFormat::Count),
        WriteActivity::Committing | WriteActivity::Clearing => None,
    };
    let progress_bar = format.map(|format| {
        view! {
            <ProgressBar
                progress=ArcSignal::derive(move || writing.progress.get().into())
                format
                on_cancel=Callback::new(move |()| writing.cancel())
            />
        }
    });
    view! {
        <header aria-busy="true">
            <h2>{title}</h2>
        </header>
        <footer>{progress_bar}</footer>
    }
}

/// The preview or the outcome of a change, with the button for its next step.
#[component]
fn StagePane(stage: ChangeStage) -> impl IntoView {
    let writing = App::get().writing;
    let badge = StageBadge::new(&stage);
    let next_button = if stage.state == ChangeState::Unknown {
        Some(view! { <StepButton text="Check again" step=ChangeStep::Recheck /> }.into_any())
    } else if stage.state.awaits_confirmation() && stage.needs_table_name {
        let table_name = stage.table.clone().unwrap_or_default();
        Some(view! { <ConfirmedCommitForm table_name /> }.into_any())
    } else if stage.state.awaits_confirmation()
        && let Some(client) = writing.client()
    {
        Some(view! { <StepButton text="Commit" step=client.commit_step() /> }.into_any())
    } else {
        None
    };
    let close_text = if stage.state.awaits_confirmation() {
        "Cancel"
    } else {
        "Close"
    };

    // A preview may link to another action's form, which lies behind the dialog.
    let action = Router::get().select(|route| route.option(ACTION_OPTION));
    Effect::watch(move || action.get(), move |_, _, _| writing.close(), false);

    // The focus starts on the text, so that a stray Enter commits nothing.
    let body = NodeRef::<Div>::new();
    Effect::new(move || {
        if let Some(body) = body.get() {
            body.focus().unwrap_or_default();
        }
    });
    let blocks = stage
        .blocks
        .into_iter()
        .map(|block| view! { <DiagnosisBlock block /> });
    view! {
        <header>
            <span class=format!("badge {}", badge.class) role="status">{badge.text}</span>
            <h2>{stage.title}</h2>
            <span class="code">{stage.table}</span>
        </header>
        <div class="body" tabindex="0" node_ref=body>{blocks.collect_view()}</div>
        {stage.unneeded.map(|files| view! { <UnneededFilesSection files /> })}
        <footer>
            <button on:click=move |_| writing.close()>{close_text}</button>
            {next_button}
        </footer>
    }
}

/// The word or two that sum up a stage, and the CSS class that colours them.
struct StageBadge {
    class: &'static str,
    text: &'static str,
}

impl StageBadge {
    fn new(stage: &ChangeStage) -> Self {
        let is_cancelled = matches!(
            &stage.blocks[..],
            [Block::Problem(problem)] if problem.cause == Cause::Cancelled
        );
        let starts_with_problem = matches!(stage.blocks.first(), Some(Block::Problem(_)));
        let (class, text) = match stage.state {
            ChangeState::Previewed | ChangeState::Changed => ("branch", "preview"),
            ChangeState::Listed if stage.unneeded.is_some() => ("branch", "files found"),
            ChangeState::Listed => ("branch", "nothing to commit"),
            ChangeState::Committed | ChangeState::Deleted => ("good", stage.state.name()),
            ChangeState::Unknown => ("warning", "outcome unknown"),
            ChangeState::Failed if is_cancelled => ("branch", "cancelled"),
            ChangeState::Refused if !starts_with_problem => ("branch", "needs an engine"),
            ChangeState::Refused | ChangeState::Failed => ("broken", stage.state.name()),
        };
        Self { class, text }
    }
}

/// The button that takes the change one step further.
#[component]
fn StepButton(text: &'static str, step: ChangeStep) -> impl IntoView {
    let writing = App::get().writing;
    let advance = move |_| writing.advance(step.clone());
    view! { <button class="primary" on:click=advance>{text}</button> }
}

/// Commits a change that may lose rows, once the user has typed the table's name.
#[component]
fn ConfirmedCommitForm(table_name: String) -> impl IntoView {
    let writing = App::get().writing;
    let typed = RwSignal::new(String::new());
    let commit = move |event: SubmitEvent| {
        event.prevent_default();
        if let Some(client) = writing.client() {
            writing.advance(client.confirmed_commit_step(typed.get_untracked().trim().to_owned()));
        }
    };
    let shown_name = table_name.clone();
    view! {
        <form class="confirmation" on:submit=commit autocomplete="off">
            <label>
                "Type " <span class="code">{shown_name}</span> " to confirm "
                <input
                    class="code"
                    aria-label="Table name"
                    spellcheck="false"
                    bind:value=typed
                />
            </label>
            <button type="submit" class="danger" disabled=move || typed.read().trim() != table_name>
                "Commit"
            </button>
        </form>
    }
}

/// Counts the files that the table no longer needs, and offers to list or delete them.
#[component]
fn UnneededFilesSection(files: UnneededFiles) -> impl IntoView {
    let writing = App::get().writing;
    let task = TaskSlot::new();
    let failure = RwSignal::new(None);
    let download = move |_| {
        let Some(client) = writing.client() else {
            return;
        };
        task.start(async move {
            let list = client.file_list().await;
            let saved = list.and_then(|list| save_file(list.as_bytes(), "unneeded-files.csv"));
            failure.set(saved.err());
        });
    };
    let file_count = files.amount.files;
    view! {
        <section class="unneeded">
            <div>
                <Paragraph text=files.amount.describe("file") />
                <button on:click=download>"Download the file list"</button>
            </div>
            {files.table.map(|table_name| view! { <DeleteFilesForm table_name file_count /> })}
            <LatestProblem problem=failure />
        </section>
    }
}

/// Deletes the unneeded files once the user has typed the table's name.
#[component]
fn DeleteFilesForm(table_name: String, file_count: u64) -> impl IntoView {
    let writing = App::get().writing;
    let typed = RwSignal::new(String::new());
    let delete = move |event: SubmitEvent| {
        event.prevent_default();
        let typed_name = typed.get_untracked();
        writing.advance(ChangeStep::DeleteFiles { typed_name });
    };
    let shown_name = table_name.clone();
    view! {
        <details class="folded">
            <summary>"Delete these files from storage"</summary>
            <form class="actions" on:submit=delete autocomplete="off">
                <label>
                    "This cannot be undone. Type "
                    <span class="code">{shown_name}</span>
                    " to confirm "
                    <input
                        class="code"
                        aria-label="Table name"
                        spellcheck="false"
                        bind:value=typed
                    />
                </label>
                <button
                    type="submit"
                    class="danger"
                    disabled=move || typed.read().trim() != table_name
                >
                    "Delete " {counted(file_count, "file")}
                </button>
            </form>
        </details>
    }
}
