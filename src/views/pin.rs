//! Choosing the snapshot that every view shows.

use icesonde_ui_model::units::short_id;
use leptos::html::{Details, Input};
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use crate::state::{App, TableState};

pub fn pin_picker() -> AnyView {
    let (app, table, menu, typed) = (
        App::get(),
        TableState::get(),
        NodeRef::<Details>::new(),
        RwSignal::new(String::new()),
    );
    let close = move || {
        // Focus goes back to the button, or the arrow keys would go to a box that is hidden.
        if let Some(menu) = menu.get_untracked().filter(|menu| menu.open()) {
            menu.set_open(false);
            let button = menu
                .first_element_child()
                .and_then(|summary| summary.dyn_into::<web_sys::HtmlElement>().ok());
            button
                .iter()
                .for_each(|button| button.focus().unwrap_or_default());
        }
    };
    let outside = window_event_listener(leptos::ev::pointerdown, move |event| {
        let target = event
            .target()
            .and_then(|target| target.dyn_into::<web_sys::Node>().ok());
        if menu
            .get_untracked()
            .is_some_and(|menu| !menu.contains(target.as_ref()))
        {
            close();
        }
    });
    on_cleanup(move || outside.remove());

    let input = NodeRef::<Input>::new();
    let focus = move |_| {
        input
            .get_untracked()
            .iter()
            .for_each(|input| input.focus().unwrap_or_default())
    };
    let label = move || match (table.pin.value.get(), table.shown.get()) {
        (Some(Err(_)), _) => "no such snapshot".into_any(),
        (_, None) => "…".into_any(),
        (_, Some(shown)) => match shown.snapshot {
            None => "no snapshot".into_any(),
            Some(id) => {
                let name = shown.ref_name.unwrap_or_else(|| "snapshot".to_owned());
                view! { <span class="name">{name}</span>" @ "<span class="code" title=id.to_string()>{short_id(id)}</span> }.into_any()
            }
        },
    };
    let is_past = move || table.shown.get().is_some_and(|shown| !shown.is_current);
    let refs = move || {
        let mut refs = table.history.ok()?.refs.clone();
        refs.sort_by_key(|one| (one.name != "main", !one.is_branch));
        let items = refs.into_iter().map(|one| {
            let (kind, at) =
                (if one.is_branch { "branch" } else { "tag" }, Some(one.name.clone()).filter(|name| name != "main"));
            view! {
                <a href=move || app.href(|route| route.at.clone_from(&at)) on:click=move |_| close()>
                    <span class="name">{one.name}</span>
                    <span class=format!("badge {kind}")>{kind}</span>
                    <span class="code">{short_id(one.snapshot)}</span>
                </a>
            }
        });
        Some(items.collect_view())
    };
    let pin = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        app.go(|route| {
            route.at = Some(typed.get_untracked().trim().to_owned()).filter(|text| !text.is_empty())
        });
        close();
    };
    view! {
        <details class="pin" node_ref=menu on:toggle=focus on:keydown=move |event| if event.key() == "Escape" { close() }>
            <summary class="button" class:past=is_past title="The pinned snapshot">{label}</summary>
            <div class="menu">
                <form on:submit=pin>
                    <label for="pin-at">"Snapshot id, branch, tag or time (UTC)"</label>
                    <input id="pin-at" node_ref=input class="code" placeholder="2026-03-14 09:30" autocomplete="off" bind:value=typed />
                    <button type="submit">"Pin"</button>
                </form>
                <nav aria-label="Branches and tags">{refs}</nav>
            </div>
        </details>
        {move || is_past().then(|| view! { <a class="to-current" href=move || app.href(|route| route.at = None)>"Back to current"</a> })}
    }
    .into_any()
}
