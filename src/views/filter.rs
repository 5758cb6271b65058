//! The row filter: its box, and what it does and does not tell.

use icesonde_protocol::report::Pinned;
use icesonde_ui_model::route::View;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use crate::state::{App, TableState};
use crate::widgets::problem;

const FILTER_ID: &str = "filter";

pub fn focus_filter() {
    if let Some(input) = document().get_element_by_id(FILTER_ID) {
        input
            .unchecked_into::<web_sys::HtmlElement>()
            .focus()
            .unwrap_or_default();
    }
}

pub fn filter_box() -> AnyView {
    let (app, table, typed) = (
        App::get(),
        use_context::<TableState>(),
        RwSignal::new(String::new()),
    );
    let applied = app.select(|route| route.filter.clone());
    Effect::new(move || typed.set(applied.get().unwrap_or_default()));
    let apply = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        app.go(|route| {
            route.filter =
                Some(typed.get_untracked().trim().to_owned()).filter(|sql| !sql.is_empty())
        });
    };
    let is_wrong = move || table?.pin.ok()?.filter_problem.as_ref().map(|_| "true");
    view! {
        <form class="filter" on:submit=apply>
            <input
                id=FILTER_ID
                class="code"
                aria-label="Filter"
                aria-invalid=is_wrong
                placeholder="Filter by SQL condition"
                spellcheck="false"
                autocomplete="off"
                bind:value=typed
            />
        </form>
    }
    .into_any()
}

/// For the views that the filter narrows.
pub fn filter_notice(pinned: &Pinned) -> AnyView {
    let app = App::get();
    let clear =
        view! { <a href=move || app.href(|route| route.filter = None)>"Clear the filter"</a> };
    if let Some(failure) = &pinned.filter_problem {
        return view! {
            <section class="unreadable">
                <header><strong>"The filter is not applied."</strong>{clear}</header>
                {problem(failure)}
            </section>
        }
        .into_any();
    }
    let unused = (!pinned.unused_in_filter.is_empty()).then(
        || view! { " This part rules out no file: "<span class="code">{pinned.unused_in_filter.join("; ")}</span> },
    );
    let notice = view! {
        <div class="notice with-button" role="status">
            <p>"Showing the files that "<strong>"might"</strong>" hold a matching row, by partition and column bounds. "<a href=move || app.href(|route| route.show(View::Data))>"See the rows"</a>"."{unused}</p>
            {clear}
        </div>
    };
    pinned.filter.is_some().then_some(notice).into_any()
}
