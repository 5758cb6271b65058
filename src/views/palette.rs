//! The command palette, the list of shortcuts and terms, and the keys that open them.

use icesonde_ui_model::commands::{
    DEMO_QUESTIONS, INVESTIGATIONS, SHORTCUTS, TABLE_VIEWS, TASKS, diagnoses, matching,
};
use icesonde_ui_model::glossary::TERMS;
use icesonde_ui_model::route::{OpenTarget, Route, View};
use leptos::html::Dialog;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, KeyboardEvent, MouseEvent};

use super::filter::focus_filter;
use super::open::demo_href;
use super::sidebar::sibling_locations;
use super::top_bar::focus_view;
use crate::preferences::{switch_theme, switch_zone};
use crate::state::{App, DEMO_TABLES, TableState};
use crate::widgets::copy_text;

const LISTED: usize = 50;

#[derive(Clone, PartialEq)]
enum PaletteAction {
    Visit(String),
    CopyLink,
    Theme,
    Zone,
    Network,
    Help,
}

#[derive(Clone, PartialEq)]
struct Command {
    name: String,
    /// Its kind, or a term's meaning.
    note: &'static str,
    action: PaletteAction,
}

fn commands(app: App, table: Option<TableState>, typed: &str) -> Vec<Command> {
    let mut all = Vec::new();
    let mut add = |name: &str, note, action| {
        all.push(Command {
            name: name.to_owned(),
            note,
            action,
        })
    };
    let to = |change: &dyn Fn(&mut Route)| PaletteAction::Visit(app.href(change));
    if let Some(table) = table {
        for (name, view) in TABLE_VIEWS
            .into_iter()
            .chain(diagnoses())
            .chain(INVESTIGATIONS)
            .chain(TASKS)
        {
            if view != View::Change || !app.writing.is_site_read_only() {
                add(name, "view", to(&|route| route.show(view)));
            }
        }
        add(
            "Back to the current snapshot",
            "pin",
            to(&|route| route.at = None),
        );
        for one in table.history.ok().iter().flat_map(|history| &history.refs) {
            add(
                &one.name,
                if one.is_branch { "branch" } else { "tag" },
                to(&|route| route.at = Some(one.name.clone())),
            );
        }
        add(
            "Copy a link to this view",
            "without your keys",
            PaletteAction::CopyLink,
        );
        add(
            "Follow, or stop following",
            "action",
            to(&|route| route.follows = !route.follows),
        );
    } else {
        DEMO_QUESTIONS.iter().for_each(|(question, more)| {
            add(question, "demo", PaletteAction::Visit(demo_href(more)))
        });
    }
    if let Some(browsing) = app.tree.browsing.get() {
        let tables = browsing.catalog.known_tables().into_iter();
        tables.for_each(|one| {
            add(
                &one.name.join("."),
                "table",
                PaletteAction::Visit(browsing.href(&one.location)),
            )
        });
    }
    for location in
        sibling_locations(app).map_or(DEMO_TABLES.map(str::to_owned).into(), |(_, all)| all)
    {
        add(
            &location,
            "table",
            PaletteAction::Visit(Route::opening(OpenTarget::at(&location)).fragment()),
        );
    }
    add(
        "Open another table",
        "action",
        PaletteAction::Visit("#".to_owned()),
    );
    add(
        "Switch between light and dark",
        "action",
        PaletteAction::Theme,
    );
    add(
        "Switch times between UTC and local",
        "action",
        PaletteAction::Zone,
    );
    add(
        "Show or hide network requests",
        "action",
        PaletteAction::Network,
    );
    add("Shortcuts and terms", "help", PaletteAction::Help);
    TERMS
        .iter()
        .for_each(|(term, meaning)| add(term, meaning, PaletteAction::Help));
    let found = matching(all.iter().map(|one| one.name.as_str()), typed)
        .into_iter()
        .take(LISTED);
    let mut found = Vec::from_iter(found.map(|place| all[place].clone()));
    if found.is_empty() && table.is_some() {
        let typed = Some(typed.trim().to_owned());
        let pin = (
            "Pin this snapshot or time",
            to(&|route| route.at.clone_from(&typed)),
        );
        let mut both = [
            (
                "Filter by this condition",
                to(&|route| route.filter.clone_from(&typed)),
            ),
            pin,
        ];
        both.rotate_left(
            typed
                .is_some_and(|text| text.starts_with(|first: char| first.is_ascii_digit()))
                .into(),
        );
        found.extend(both.map(|(name, action)| Command {
            name: name.to_owned(),
            note: "action",
            action,
        }));
    }
    found
}

/// Whether the key is meant for the control that has the focus.
fn is_taken(event: &KeyboardEvent) -> bool {
    let target = event
        .target()
        .and_then(|target| target.dyn_into::<Element>().ok());
    target.is_some_and(|element| {
        matches!(
            element.closest("input, select, textarea, dialog[open], .grid-scroller:focus"),
            Ok(Some(_))
        )
    })
}

/// Its button, with both dialogs.
pub fn palette() -> AnyView {
    let (app, table, frames) = (
        App::get(),
        use_context::<TableState>(),
        [NodeRef::<Dialog>::new(), NodeRef::new()],
    );
    let (typed, chosen, shown) = (
        RwSignal::new(String::new()),
        RwSignal::new(0),
        RwSignal::new(None::<usize>),
    );
    // Only an open dialog has content, and it is opened once that is there.
    Effect::new(move || {
        for (place, frame) in frames
            .iter()
            .enumerate()
            .filter_map(|(place, frame)| Some((place, frame.get()?)))
        {
            match (shown.get() == Some(place), frame.open()) {
                (true, false) => request_animation_frame(move || {
                    if shown.try_get_untracked().flatten() == Some(place) {
                        frame.show_modal().unwrap_or_default();
                    }
                }),
                (false, true) => frame.close(),
                _ => {}
            }
        }
    });
    let search = move || {
        typed.set(String::new());
        chosen.set(0);
        shown.set(Some(0));
    };
    let keys = window_event_listener(leptos::ev::keydown, move |event| {
        let has_control = event.ctrl_key() || event.meta_key();
        match (event.key().as_str(), table) {
            ("k", _) if has_control && !event.shift_key() => search(),
            _ if has_control || event.alt_key() || is_taken(&event) => return,
            ("?", _) => shown.set(Some(1)),
            ("/", _) => focus_filter(),
            (key @ ("ArrowLeft" | "ArrowRight"), Some(table)) if !event.shift_key() => {
                table.step(key == "ArrowRight")
            }
            _ => return,
        }
        event.prevent_default();
    });
    on_cleanup(move || keys.remove());

    let found = Memo::new(move |_| {
        if shown.get() == Some(0) {
            commands(app, table, &typed.read())
        } else {
            Vec::new()
        }
    });
    let perform = move |place: usize| {
        let Some(Command { action, .. }) = found.read_untracked().get(place).cloned() else {
            return;
        };
        shown.set((action == PaletteAction::Help).then_some(1));
        match action {
            PaletteAction::Visit(fragment) => {
                location().set_hash(&fragment).unwrap_or_default();
                request_animation_frame(focus_view);
            }
            PaletteAction::CopyLink => wasm_bindgen_futures::spawn_local(async {
                let link = location().href().unwrap_or_default();
                if copy_text(&link).await.is_err() {
                    drop(window().prompt_with_message_and_default("Copy this link:", &link));
                }
            }),
            PaletteAction::Theme => switch_theme(),
            PaletteAction::Zone => switch_zone(),
            PaletteAction::Network => app.shows_network.update(|is_shown| *is_shown = !*is_shown),
            PaletteAction::Help => {}
        }
    };
    let on_key = move |event: KeyboardEvent| {
        let (count, at) = (found.read_untracked().len().max(1), chosen.get_untracked());
        match event.key().as_str() {
            _ if event.is_composing() => return,
            "Enter" => perform(at),
            "ArrowDown" => chosen.set((at + 1) % count),
            "ArrowUp" => chosen.set((at + count - 1) % count),
            _ => return,
        }
        event.prevent_default();
        let option = document().get_element_by_id(&format!("command-{}", chosen.get_untracked()));
        option
            .iter()
            .for_each(|option| option.scroll_into_view_with_bool(false));
    };
    let options = move || {
        let option = |(place, Command { name, note, .. })| {
            view! { <li role="option" id=format!("command-{place}") aria-selected=move || (chosen.get() == place).to_string() on:click=move |_| perform(place)><bdi>{name}</bdi><small>{note}</small></li> }.into_any()
        };
        Vec::from_iter(found.get().into_iter().enumerate().map(option))
    };
    let dialog = move |place: usize, label: &'static str, content: AnyView| {
        let close = move || {
            shown
                .try_update(|shown| shown.take_if(|own| *own == place))
                .map_or((), drop)
        };
        let outside = move |event: MouseEvent| {
            if event_target::<Element>(&event).tag_name() == "DIALOG" {
                close()
            }
        };
        // A dialog's `close` event comes late, when it may be wanted again. `cancel` comes with the Escape key.
        view! { <dialog node_ref=frames[place] aria-label=label on:cancel=move |_: Event| close() on:click=outside>{content}</dialog> }.into_any()
    };
    let on_input = move |event| {
        typed.set(event_target_value(&event));
        chosen.set(0);
    };
    let list = view! {
        <div class="palette">
            <input role="combobox" aria-label="Command" aria-expanded="true" aria-controls="commands" aria-activedescendant=move || (!found.read().is_empty()).then(|| format!("command-{}", chosen.get())) placeholder="A view, a table, a ref, a term, a snapshot id or a filter" spellcheck="false" prop:value=typed on:input=on_input on:keydown=on_key />
            <ul id="commands" role="listbox" aria-label="Commands" tabindex="0" hidden=move || found.read().is_empty()>{options}</ul>
            {move || found.read().is_empty().then(|| crate::widgets::empty("Nothing has that name."))}
        </div>
    };
    view! {
        <button class="search" aria-label="Commands, Ctrl K" title="Commands (Ctrl+K). Press ? for shortcuts and terms." on:click=move |_| search()>"Ctrl K"</button>
        {dialog(0, "Commands", list.into_any())}
        {dialog(1, "Shortcuts and terms", (move || (shown.get() == Some(1)).then(|| help(move || shown.set(None)))).into_any())}
    }
    .into_any()
}

fn help(close: impl Fn() + 'static) -> AnyView {
    let list = |all: &[(&'static str, &'static str)]| {
        let items = all
            .iter()
            .map(|(name, meaning)| view! { <dt>{*name}</dt><dd>{*meaning}</dd> }.into_any());
        view! { <dl>{Vec::from_iter(items)}</dl> }
    };
    let mut terms = TERMS;
    terms.sort_unstable();
    view! { <div class="help" tabindex="0"><button class="quiet" on:click=move |_| close()>"Close"</button><h2>"Shortcuts"</h2><p class="hint">"On a Mac, ⌘ stands for Ctrl."</p>{list(&SHORTCUTS)}<h2>"Terms"</h2>{list(&terms)}</div> }.into_any()
}
