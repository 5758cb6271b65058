//! Shows each stage of a change above the page, and asks before the next.

use icesonde_core::Cause;
use icesonde_protocol::change::{ChangeStage, ChangeState, ChangeStep, UnneededFiles};
use icesonde_protocol::diagnosis::Block;
use icesonde_ui_model::units::counted;
use leptos::html::Dialog;
use leptos::prelude::*;
use web_sys::{Event, SubmitEvent};

use crate::prompts;
use crate::state::{App, Busy, TaskSlot};
use crate::views::diagnosis::{block, done_of_all, paragraph, progress_as};
use crate::widgets::{problem, save, switch};

pub fn dialog() -> AnyView {
    let (app, frame, closed) = (App::get(), NodeRef::<Dialog>::new(), Trigger::new());
    let writing = app.writing;
    // It makes way for a request for new keys, which a modal dialog would shut out.
    Effect::new(move || {
        closed.track();
        let is_wanted = (writing.busy.read().is_some() || writing.stage.read().is_some())
            && prompts::first().is_none();
        match frame.get().filter(|frame| frame.open() != is_wanted) {
            Some(frame) if is_wanted => frame.show_modal().unwrap_or_default(),
            other => other.iter().for_each(|frame| frame.close()),
        }
    });
    let cancel = move |event: Event| {
        event.prevent_default();
        writing.cancel(app);
    };
    let shown = Memo::new(move |_| (writing.busy.get(), writing.stage.get()));
    let content = switch(shown, move |shown| match shown {
        (Some(busy), _) => working(app, busy),
        (None, stage) => stage.map(|stage| told(app, stage)).into_any(),
    });
    view! { <dialog class="changing" aria-label="Change" node_ref=frame on:cancel=cancel on:close=move |_| closed.notify()>{content}</dialog> }.into_any()
}

fn working(app: App, busy: Busy) -> AnyView {
    let title = match busy {
        Busy::Previewing => "Working out what would change…",
        Busy::Writing => "Writing the new files. The table is not changed yet…",
        Busy::Committing => "Committing…",
        Busy::Deleting => "Checking again, and deleting…",
        Busy::Clearing => "Stopped. Deleting what was written…",
    };
    let writing = app.writing;
    let done = move || writing.progress.with(|done| (done.read, done.manifests));
    let text = if busy == Busy::Deleting {
        done_of_all
    } else {
        |done: u32, all: u32| format!("{}%", 100 * u64::from(done) / u64::from(all.max(1)))
    };
    let control = (!matches!(busy, Busy::Committing | Busy::Clearing))
        .then(|| progress_as(text, done, move || writing.cancel(app)));
    view! { <header aria-busy="true"><h2>{title}</h2></header><footer>{control}</footer> }
        .into_any()
}

fn told(
    app: App,
    ChangeStage {
        state,
        title,
        table,
        blocks,
        unneeded,
        ..
    }: ChangeStage,
) -> AnyView {
    let writing = app.writing;
    let (class, word) = match state {
        ChangeState::Previewed | ChangeState::Changed => ("branch", "preview"),
        ChangeState::Listed if unneeded.is_some() => ("branch", "files found"),
        ChangeState::Listed => ("branch", "nothing to commit"),
        ChangeState::Committed | ChangeState::Deleted => ("good", state.name()),
        ChangeState::Unknown => ("warning", "outcome unknown"),
        ChangeState::Failed if matches!(&blocks[..], [Block::Problem(why)] if why.cause == Cause::Cancelled) => {
            ("branch", "cancelled")
        }
        ChangeState::Refused if !matches!(blocks.first(), Some(Block::Problem(_))) => {
            ("branch", "for an engine")
        }
        ChangeState::Refused | ChangeState::Failed => ("broken", state.name()),
    };
    let next = match state {
        ChangeState::Unknown => Some(("Look again", ChangeStep::LookAgain)),
        _ => writing
            .client()
            .filter(|_| state.asks())
            .map(|client| ("Commit", client.commit_step())),
    };
    let next = next.map(|(label, step)| view! { <button class="primary" on:click=move |_| writing.advance(app, step.clone())>{label}</button> });
    let body = NodeRef::<leptos::html::Div>::new();
    // The focus starts on the text, so that a stray Enter commits nothing.
    Effect::new(move || body.get().map(|body| body.focus()).map_or((), drop));
    view! {
        <header><span class=format!("badge {class}") role="status">{word}</span><h2>{title}</h2><span class="code">{table}</span></header>
        <div class="body" tabindex="0" node_ref=body>{Vec::from_iter(blocks.into_iter().map(|one| block(None, one)))}</div>
        {unneeded.map(|unneeded| files(app, unneeded))}
        <footer><button on:click=move |_| writing.close()>{if state.asks() { "Cancel" } else { "Close" }}</button>{next}</footer>
    }
    .into_any()
}

fn files(app: App, UnneededFiles { amount, table }: UnneededFiles) -> AnyView {
    let (writing, task, failure, typed) = (
        app.writing,
        TaskSlot::new(),
        RwSignal::new(None),
        RwSignal::new(String::new()),
    );
    let download = move |_| {
        let Some(client) = writing.client() else {
            return;
        };
        task.start(async move {
            failure.set(
                client
                    .file_list()
                    .await
                    .and_then(|list| save(list.as_bytes(), "unneeded-files.csv"))
                    .err(),
            )
        });
    };
    let delete = move |event: SubmitEvent| {
        event.prevent_default();
        writing.advance(
            app,
            ChangeStep::DeleteFiles {
                typed_name: typed.get_untracked(),
            },
        );
    };
    let form = table.map(|name| {
        let wanted = name.clone();
        view! {
            <details class="folded">
                <summary>"Delete them from this page"</summary>
                <form class="actions" on:submit=delete autocomplete="off">
                    <label>"This cannot be undone. Type "<span class="code">{name}</span>" to confirm "<input class="code" aria-label="The table's name" spellcheck="false" bind:value=typed /></label>
                    <button type="submit" class="danger" disabled=move || typed.read().trim() != wanted>"Delete "{counted(amount.files, "file")}</button>
                </form>
            </details>
        }
    });
    view! {
        <section class="unneeded">
            <div>{paragraph("", amount.text("file"))}<button on:click=download>"Download the list"</button></div>
            {form}
            {move || failure.get().as_ref().map(problem)}
        </section>
    }
    .into_any()
}
