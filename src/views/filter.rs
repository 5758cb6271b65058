//! The row filter: its box, and what it does and does not tell.

use icesonde_protocol::report::PinReport;
use icesonde_ui_model::route::View;
use leptos::prelude::*;
use web_sys::SubmitEvent;

use super::focus::FILTER_ID;
use crate::state::{Router, TableState};
use crate::widgets::ProblemNotice;

/// The box for the page's filter, which is applied on Enter.
#[component]
pub fn FilterBox() -> impl IntoView {
    let router = Router::get();
    let table = use_context::<TableState>();
    let typed = RwSignal::new(String::new());
    let applied = router.select(|route| route.filter.clone());
    Effect::new(move || typed.set(applied.get().unwrap_or_default()));

    let apply = move |event: SubmitEvent| {
        event.prevent_default();
        let sql = typed.get_untracked().trim().to_owned();
        router.go(|route| route.filter = (!sql.is_empty()).then_some(sql));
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
            />
        </form>
    }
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

    let unused_parts = (!pinned.unused_in_filter.is_empty()).then(|| {
        view! {
            " This part rules out no file: "
            <span class="code">{pinned.unused_in_filter.join("; ")}</span>
        }
    });
    view! {
        <div class="notice with-button" role="status">
            <p>
                "Showing the files that "
                <strong>"might"</strong>
                " hold a matching row, by partition and column bounds. "
                <a href=move || router.href(|route| route.show(View::Data))>"See the rows"</a>
                "."
                {unused_parts}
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
