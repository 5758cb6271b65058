//! The row filter: its box, and what it does and does not tell.

use icesonde_protocol::report::{FilterSummary, PinReport};
use icesonde_ui_model::editor::on_one_line;
use icesonde_ui_model::route::View;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, HtmlInputElement, SubmitEvent};

use super::focus::FILTER_ID;
use crate::state::{FilterState, Router, TableState};
use crate::widgets::ProblemNotice;

/// The box for the page's filter, which is applied on Enter.
#[component]
pub fn FilterBox() -> impl IntoView {
    let router = Router::get();
    let table = use_context::<TableState>();
    let filter = use_context::<FilterState>();
    let typed = RwSignal::new(String::new());
    let applied = router.select(|route| route.filter.clone());
    Effect::new(move || typed.set(single_line(applied.get().unwrap_or_default())));

    let apply = move |event: SubmitEvent| {
        event.prevent_default();
        let sql = typed.get_untracked().trim().to_owned();
        router.go(|route| route.filter = (!sql.is_empty()).then_some(sql));
        if let Some(filter) = filter {
            filter.read_clock();
        }
    };
    let paste = move |event: ClipboardEvent| {
        if let Some(text) = paste_lines(&event) {
            typed.set(text);
        }
    };
    let aria_invalid = move || table?.pin.ok()?.filter_problem.as_ref().map(|_| "true");
    view! {
        <form class="filter" on:submit=apply>
            <input
                id=FILTER_ID
                class="code"
                aria-label="Filter"
                aria-invalid=aria_invalid
                placeholder="Filter by SQL condition"
                spellcheck="false"
                autocomplete="off"
                bind:value=typed
                on:paste=paste
            />
        </form>
    }
}

fn single_line(sql: String) -> String {
    if sql.contains('\n') {
        on_one_line(&sql)
    } else {
        sql
    }
}

/// Pastes several lines of SQL as one, and returns the box's new text. The browser would join them
/// too, but keep their comments. Any other paste is left to it, and gives `None`.
fn paste_lines(event: &ClipboardEvent) -> Option<String> {
    let pasted = event.clipboard_data()?.get_data("text/plain").ok()?;
    if !pasted.contains('\n') {
        return None;
    }
    let input: HtmlInputElement = event.target()?.dyn_into().ok()?;
    let start = input.selection_start().ok()??;
    let end = input.selection_end().ok()??;
    let line = on_one_line(&pasted);
    input
        .set_range_text_with_start_and_end(&line, start, end)
        .ok()?;
    let caret = start + line.encode_utf16().count() as u32;
    input.set_selection_range(caret, caret).unwrap_or_default();
    event.prevent_default();
    Some(input.value())
}

/// Says how the filter narrows a view of files, or why it is not applied. With no filter, it draws
/// nothing.
#[component]
pub fn FilterNotice(pinned: PinReport) -> impl IntoView {
    let router = Router::get();
    if let Some(problem) = pinned.filter_problem {
        return view! {
            <section class="unreadable">
                <header>
                    <strong>"The filter is not applied."</strong>
                    <ClearFilterLink />
                </header>
                <ProblemNotice problem />
            </section>
        }
        .into_any();
    }
    if pinned.filter.is_none() {
        return ().into_any();
    }

    let FilterSummary {
        unused,
        unjudged,
        assumptions,
        ..
    } = pinned.filter_summary;
    let quoted = |opening: &'static str, parts: Vec<String>| {
        (!parts.is_empty())
            .then(|| view! { {opening} <span class="code">{parts.join("; ")}</span> })
    };
    let assumptions = String::from_iter(assumptions.iter().map(|sentence| format!(" {sentence}")));
    let between_lists = (!unused.is_empty() && !unjudged.is_empty()).then_some(".");
    view! {
        <div class="notice with-button" role="status">
            <p>
                "Showing the files that "
                <strong>"might"</strong>
                " contain a matching row, judging by partition values and column bounds. "
                <a href=move || router.href(|route| route.show(View::Data))>"Preview the rows"</a>
                "."
                {assumptions}
                {quoted(" This part of the filter prunes no files: ", unused)}
                {between_lists}
                {quoted(" This part cannot be used for pruning: ", unjudged)}
            </p>
            <ClearFilterLink />
        </div>
    }
    .into_any()
}

/// A link to the same view with no filter.
#[component]
fn ClearFilterLink() -> impl IntoView {
    let router = Router::get();
    view! { <a href=move || router.href(|route| route.filter = None)>"Clear the filter"</a> }
}
