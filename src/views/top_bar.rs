use icesonde_ui_model::route::Route;
use icesonde_ui_model::units::bytes;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

use super::filter::filter_box;
use super::follow::follow_switch;
use super::palette::palette;
use super::pin::pin_picker;
use crate::preferences::switch_theme;
use crate::state::{App, TableState};

const FOLDERS_SHOWN: usize = 2;

/// `name` ends with what is open, and is empty on the opening page.
pub fn top_bar(name: &[String], controls: AnyView) -> AnyView {
    let crumbs = name.split_last().map(|(own, folders)| {
        let folders = &folders[folders.len().saturating_sub(FOLDERS_SHOWN)..];
        view! {
            <h1 title=name.join("/")>
                <span class="folders">{folders.iter().map(|folder| format!("{folder} / ")).collect::<String>()}</span>
                <span class="own">{own.clone()}</span>
            </h1>
        }
    });
    view! {
        <header class="top-bar">
            <button class="skip" on:click=|_| focus_view()>"Skip to the view"</button>
            <a class="brand" href="#"><img src="icon.svg" alt="" />"Icesonde"</a>
            <div class="controls">{crumbs}{controls}</div>
            {(!name.is_empty()).then(|| view! { <a class="button" href="#">"Open…"</a> })}
            {palette()}
            <button class="theme" on:click=|_| switch_theme() aria-label="Switch between light and dark" title="Light or dark"></button>
        </header>
    }
    .into_any()
}

pub fn focus_view() {
    let main = document().query_selector("main").ok().flatten();
    main.into_iter().for_each(|main| {
        main.unchecked_into::<web_sys::HtmlElement>()
            .focus()
            .unwrap_or_default()
    });
}

pub fn table_controls() -> AnyView {
    let (app, metadata) = (App::get(), TableState::get().metadata);
    let selection = app.select(|route| route.selection.clone());
    let chip = move |text: String, clear: fn(&mut Route)| {
        view! {
            <a class="chip" href=move || app.href(clear) title=format!("Selected: {text}. Click to clear.")>
                <span>{text.clone()}</span>
                <b aria-label="Clear">"×"</b>
            </a>
        }
    };
    let partition = move || {
        selection
            .get()
            .partition
            .map(|one| chip(one.label(), |route| route.selection.partition = None))
    };
    let size = move || {
        let sizes = selection.get().size?;
        Some(chip(
            format!("size {} to {}", bytes(sizes.start), bytes(sizes.end)),
            |route| route.selection.size = None,
        ))
    };
    view! {
        <span class="button code version" data-tip=icesonde_ui_model::glossary::explain("Format version")>"v"{move || metadata.read().info.format_version}</span>
        {pin_picker()}
        {follow_switch()}
        {filter_box()}
        {partition}
        {size}
    }
    .into_any()
}
