//! Chooses the snapshot that every view shows.

use icesonde_core::units::short_id;
use icesonde_protocol::report::RefInfo;
use leptos::html::{Details, Input};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{KeyboardEvent, Node, SubmitEvent};

use super::focus::focus;
use crate::state::{Router, TableState};

/// The button that names the pinned snapshot, with its menu of a text box and the table's refs.
#[component]
pub fn PinPicker() -> impl IntoView {
    let router = Router::get();
    let table = TableState::get();
    let menu = NodeRef::<Details>::new();
    let input = NodeRef::<Input>::new();
    let typed = RwSignal::new(String::new());

    let listener = window_event_listener(leptos::ev::pointerdown, move |event| {
        let target = event
            .target()
            .and_then(|target| target.dyn_into::<Node>().ok());
        let is_outside = menu
            .get_untracked()
            .is_some_and(|menu| !menu.contains(target.as_ref()));
        if is_outside {
            close_menu(menu);
        }
    });
    on_cleanup(move || listener.remove());
    let close_on_escape = move |event: KeyboardEvent| {
        if event.key() == "Escape" {
            close_menu(menu);
        }
    };
    let focus_input = move |_| focus(input.get_untracked().map(Into::into));
    let pin_typed = move |event: SubmitEvent| {
        event.prevent_default();
        let at = typed.get_untracked().trim().to_owned();
        router.go(|route| route.at = (!at.is_empty()).then_some(at));
        close_menu(menu);
    };

    let ref_links = move || {
        let mut refs = table.history.ok()?.refs.clone();
        refs.sort_by_key(|reference| (reference.name != "main", !reference.is_branch));
        let links = refs
            .into_iter()
            .map(|reference| view! { <RefLink reference menu /> });
        Some(links.collect_view())
    };
    let is_past = move || table.shown.get().is_some_and(|shown| !shown.is_current);
    let to_current_link = move || {
        let href = move || router.href(|route| route.at = None);
        is_past().then(|| view! { <a class="to-current" href=href>"Back to current"</a> })
    };
    view! {
        <details class="pin" node_ref=menu on:toggle=focus_input on:keydown=close_on_escape>
            <summary class="button" class:past=is_past title="Selected snapshot">
                <PinLabel />
            </summary>
            <div class="menu">
                <form on:submit=pin_typed>
                    <label for="pin-at">"Snapshot id, branch, tag or time (UTC)"</label>
                    <input
                        id="pin-at"
                        node_ref=input
                        class="code"
                        placeholder="2026-03-14 09:30"
                        autocomplete="off"
                        bind:value=typed
                    />
                    <button type="submit">"Select"</button>
                </form>
                <nav aria-label="Branches and tags">{ref_links}</nav>
            </div>
        </details>
        {to_current_link}
    }
}

fn close_menu(menu: NodeRef<Details>) {
    if let Some(menu) = menu.get_untracked()
        && menu.open()
    {
        menu.set_open(false);
        // Focus goes back to the button, or the arrow keys would go to a box that is hidden.
        focus(menu.first_element_child());
    }
}

/// Names the pinned snapshot by its ref and its id, or says why there is none.
#[component]
fn PinLabel() -> impl IntoView {
    let table = TableState::get();
    move || {
        let shown = match (table.pin.value.get(), table.shown.get()) {
            (Some(Err(_)), _) => return "no such snapshot".into_any(),
            (_, None) => return "…".into_any(),
            (_, Some(shown)) => shown,
        };
        let Some(id) = shown.snapshot else {
            return "no snapshot".into_any();
        };
        let name = shown.ref_name.unwrap_or_else(|| "snapshot".to_owned());
        view! {
            <span class="name">{name}</span>
            " @ "
            <span class="code" title=id.to_string()>{short_id(id)}</span>
        }
        .into_any()
    }
}

/// A link that pins a branch or a tag, and closes the menu.
#[component]
fn RefLink(reference: RefInfo, menu: NodeRef<Details>) -> impl IntoView {
    let router = Router::get();
    let kind = if reference.is_branch { "branch" } else { "tag" };
    let at = (reference.name != "main").then(|| reference.name.clone());
    let href = move || router.href(|route| route.at.clone_from(&at));
    view! {
        <a href=href on:click=move |_| close_menu(menu)>
            <span class="name">{reference.name}</span>
            <span class=format!("badge {kind}")>{kind}</span>
            <span class="code">{short_id(reference.snapshot)}</span>
        </a>
    }
}
