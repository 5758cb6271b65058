use icesonde_present::route::Route;
use icesonde_present::units::bytes;
use icesonde_protocol::report::TableInfo;
use leptos::prelude::*;

use super::filter::filter_box;
use super::pin::pin_picker;
use crate::state::App;

const THEME_KEY: &str = "icesonde.theme";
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
            <a class="brand" href="#"><img src="icon.svg" alt="" />"Icesonde"</a>
            <div class="controls">{crumbs}{controls}</div>
            {(!name.is_empty()).then(|| view! { <a class="button" href="#">"Open…"</a> })}
            {theme_switch()}
        </header>
    }
    .into_any()
}

pub fn table_controls(info: &TableInfo) -> AnyView {
    let app = App::get();
    let selection = app.select(|route| route.selection.clone());
    let chip = move |text: String, clear: fn(&mut Route)| {
        view! {
            <a class="chip" href=move || app.href(clear) title=format!("Selected: {text}. Click to clear.")>
                <span>{text.clone()}</span>
                <b aria-label="Clear">"×"</b>
            </a>
        }
    };
    let partition =
        move || selection.get().partition.map(|one| chip(one.label(), |route| route.selection.partition = None));
    let size = move || {
        let sizes = selection.get().size?;
        Some(chip(format!("size {} to {}", bytes(sizes.start), bytes(sizes.end)), |route| route.selection.size = None))
    };
    view! {
        <span class="button code version" title="Iceberg format version">"v"{info.format_version}</span>
        {pin_picker()}
        {filter_box()}
        {partition}
        {size}
    }
    .into_any()
}

/// The system's theme holds until this is pressed.
fn theme_switch() -> AnyView {
    let storage = || window().local_storage().ok().flatten();
    let apply =
        |theme: &str| document().document_element().and_then(|root| root.set_attribute("data-theme", theme).ok());
    storage().and_then(|storage| storage.get_item(THEME_KEY).ok()?).and_then(|theme| apply(&theme));
    let switch = move |_| {
        let chosen = document().document_element().and_then(|root| root.get_attribute("data-theme"));
        let system =
            window().match_media("(prefers-color-scheme: dark)").ok().flatten().is_some_and(|query| query.matches());
        let theme = if chosen.map_or(system, |theme| theme == "dark") { "light" } else { "dark" };
        apply(theme);
        storage().and_then(|storage| storage.set_item(THEME_KEY, theme).ok());
    };
    view! { <button class="theme" on:click=switch aria-label="Switch between light and dark" title="Light or dark"></button> }.into_any()
}
