//! The bar at the top of every page.

use icesonde_core::units::bytes;
use icesonde_ui_model::glossary::explain;
use icesonde_ui_model::names::display_name;
use icesonde_ui_model::route::Route;
use leptos::prelude::*;

use super::filter::FilterBox;
use super::focus::focus_view;
use super::follow::FollowButton;
use super::palette::Palette;
use super::pin::PinPicker;
use crate::preferences::switch_theme;
use crate::state::{Router, TableState};

const FOLDERS_SHOWN: usize = 2;

/// The name of what is open, its controls, and the buttons that every page has.
#[component]
pub fn TopBar(
    /// The name of what is open, after those of its folders. It is empty on the opening page.
    #[prop(optional)]
    name: Vec<String>,
    /// The controls that go beside the name.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let open_link = (!name.is_empty()).then(|| view! { <a class="button" href="#">"Open…"</a> });
    view! {
        <header class="top-bar">
            <button class="skip" on:click=|_| focus_view()>"Skip to the view"</button>
            <a class="brand" href="#">
                <img src="icon.svg" alt="" />
                "Icesonde"
            </a>
            <div class="controls">
                <NameHeading name />
                {children.map(|children| children())}
            </div>
            {open_link}
            <Palette />
            <button
                class="theme"
                on:click=|_| switch_theme()
                aria-label="Switch between light and dark"
                title="Light or dark"
            ></button>
        </header>
    }
}

/// The last part of a name, after the nearest of its folders. It draws nothing for an empty name.
#[component]
fn NameHeading(name: Vec<String>) -> impl IntoView {
    let (last, folders) = name.split_last()?;
    let nearest = &folders[folders.len().saturating_sub(FOLDERS_SHOWN)..];
    let folders = String::from_iter(nearest.iter().map(|folder| format!("{folder} / ")));
    Some(view! {
        <h1 title=name.join("/")>
            <span class="folders">{folders}</span>
            <span class="own">{display_name(last).to_owned()}</span>
        </h1>
    })
}

/// The top bar's controls for a table: its format version, pin, filter and selection.
#[component]
pub fn TableControls() -> impl IntoView {
    let metadata = TableState::get().metadata;
    let selection = Router::get().select(|route| route.selection.clone());
    let partition_chip = move || {
        let text = selection.get().partition?.label();
        Some(view! { <SelectionChip text clear=|route| route.selection.partition = None /> })
    };
    let size_chip = move || {
        let sizes = selection.get().size?;
        let text = format!("size {} to {}", bytes(sizes.start), bytes(sizes.end));
        Some(view! { <SelectionChip text clear=|route| route.selection.size = None /> })
    };
    view! {
        <span class="button code version" data-tip=explain("Format version")>
            "v" {move || metadata.read().info.format_version}
        </span>
        <PinPicker />
        <FollowButton />
        <FilterBox />
        {partition_chip}
        {size_chip}
    }
}

/// Names one part of the selection. A click applies `clear` to the route.
#[component]
fn SelectionChip(text: String, clear: fn(&mut Route)) -> impl IntoView {
    let router = Router::get();
    let title = format!("Selected: {text}. Click to clear.");
    view! {
        <a class="chip" href=move || router.href(clear) title=title>
            <span>{text}</span>
            <b aria-label="Clear">"×"</b>
        </a>
    }
}
