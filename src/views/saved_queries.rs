//! The queries that the user has named and saved in this browser.

use icesonde_core::{Cause, Problem, Result};
use icesonde_ui_model::saved_queries::{self, STORAGE_KEY, SavedQuery};
use leptos::prelude::*;
use web_sys::SubmitEvent;

use crate::preferences::{store, stored};
use crate::state::QueryState;
use crate::widgets::{EditorHandle, EmptyState, LatestProblem, ProblemNotice};

fn stored_text() -> String {
    stored(STORAGE_KEY).unwrap_or_default()
}

/// A box that saves the editor's query under a name, above the saved ones. A click on one replaces
/// the editor's text.
#[component]
pub fn SavedQueries(editor: EditorHandle) -> impl IntoView {
    let text = QueryState::get().text;
    let name = RwSignal::new(String::new());
    let failure = RwSignal::new(None);
    let saved = RwSignal::new(saved_queries::parse(&stored_text()));
    let deleted = RwSignal::new(None::<SavedQuery>);

    // The storage is read again for each change, as another tab may have saved a query.
    let change = move |edit: &dyn Fn(&str) -> Result<String>| {
        let outcome = edit(&stored_text()).and_then(|text| {
            store(STORAGE_KEY, &text).ok_or_else(|| {
                Problem::new(Cause::Denied, "the browser did not store the query")
                    .with_remedy("Allow this site to store data, or delete some saved queries.")
            })
        });
        failure.set(outcome.err());
        deleted.set(None);
        saved.set(saved_queries::parse(&stored_text()));
    };
    let save = move |event: SubmitEvent| {
        event.prevent_default();
        change(&|stored| {
            saved_queries::with_query(stored, &name.get_untracked(), &text.get_untracked())
        });
    };
    let is_taken = move || {
        let saved = saved.read();
        saved
            .iter()
            .flatten()
            .any(|query| query.name == name.read().trim())
    };
    let item = move |query: SavedQuery| {
        let SavedQuery {
            name: own_name,
            sql,
        } = query.clone();
        let query = StoredValue::new(query);
        let open = move |_| {
            editor.replace_all(&query.read_value().sql);
            name.set(query.get_value().name);
        };
        let delete = move |_| {
            let query = query.get_value();
            change(&|stored| saved_queries::without_query(stored, &query.name));
            deleted.set(Some(query));
        };
        let delete_label = format!("Delete {own_name}");
        view! {
            <li class="saved-query">
                <button title=sql on:click=open><span>{own_name}</span></button>
                <button aria-label=delete_label on:click=delete>"×"</button>
            </li>
        }
    };
    let list = move || match saved.get() {
        Err(problem) => view! { <ProblemNotice problem /> }.into_any(),
        Ok(queries) if queries.is_empty() => {
            view! { <EmptyState text="Name the query in the editor to save it in this browser." /> }
                .into_any()
        }
        Ok(queries) => view! { <ul>{queries.into_iter().map(item).collect_view()}</ul> }.into_any(),
    };
    let undo_button = move || {
        let SavedQuery { name, sql } = deleted.get()?;
        let undo = move |_| change(&|stored| saved_queries::with_query(stored, &name, &sql));
        Some(view! { <button class="quiet" on:click=undo>"Undo delete"</button> })
    };
    view! {
        <form class="save-query" on:submit=save>
            <input aria-label="Query name" placeholder="Query name" bind:value=name />
            <button>{move || if is_taken() { "Replace" } else { "Save" }}</button>
        </form>
        <LatestProblem problem=failure />
        {list}
        {undo_button}
    }
}
