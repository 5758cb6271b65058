//! The command palette, the list of shortcuts and terms, and the keys that open them.

use icesonde_protocol::report::StepDirection;
use icesonde_ui_model::commands::SHORTCUTS;
use icesonde_ui_model::glossary::TERMS;
use leptos::html::Dialog;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, KeyboardEvent, MouseEvent};

use super::commands::{PaletteAction, PaletteCommand, matching_commands};
use super::focus::focus_filter;
use crate::state::{App, TableState};
use crate::widgets::EmptyState;

/// While the focus is in one of these, a plain key is meant for it and is no shortcut.
const TAKES_KEYS: &str = "input, select, textarea, dialog[open], .grid-scroller:focus";

#[derive(Clone, Copy, PartialEq)]
enum PaletteDialog {
    Commands,
    Help,
}

#[derive(Clone, Copy)]
struct PaletteState {
    /// The dialog that is to be open, if either is.
    shown: RwSignal<Option<PaletteDialog>>,
    typed: RwSignal<String>,
    /// The index of the command that Enter would choose.
    highlighted: RwSignal<usize>,
}

impl PaletteState {
    fn open_commands(self) {
        self.typed.set(String::new());
        self.highlighted.set(0);
        self.shown.set(Some(PaletteDialog::Commands));
    }
}

/// The button that opens the palette, with both dialogs. It also handles the page's shortcuts.
#[component]
pub fn Palette() -> impl IntoView {
    let table = use_context::<TableState>();
    let palette = PaletteState {
        shown: RwSignal::new(None),
        typed: RwSignal::new(String::new()),
        highlighted: RwSignal::new(0),
    };
    let listener = window_event_listener(leptos::ev::keydown, move |event| {
        handle_shortcut(&event, palette, table)
    });
    on_cleanup(move || listener.remove());

    let shown = palette.shown;
    let help = move || (shown.get() == Some(PaletteDialog::Help)).then(|| view! { <Help shown /> });
    view! {
        <button
            class="search"
            aria-label="Commands, Ctrl K"
            title="Commands (Ctrl+K). Press ? for shortcuts and terms."
            on:click=move |_| palette.open_commands()
        >
            "Ctrl K"
        </button>
        <Modal dialog=PaletteDialog::Commands label="Commands" shown>
            <CommandSearch palette />
        </Modal>
        <Modal dialog=PaletteDialog::Help label="Shortcuts and terms" shown>{help}</Modal>
    }
}

fn handle_shortcut(event: &KeyboardEvent, palette: PaletteState, table: Option<TableState>) {
    let has_control = event.ctrl_key() || event.meta_key();
    match (event.key().as_str(), table) {
        ("k", _) if has_control && !event.shift_key() => palette.open_commands(),
        _ if has_control || event.alt_key() || is_for_focused_control(event) => return,
        ("?", _) => palette.shown.set(Some(PaletteDialog::Help)),
        ("/", _) => focus_filter(),
        ("ArrowLeft", Some(table)) if !event.shift_key() => table.step(StepDirection::Earlier),
        ("ArrowRight", Some(table)) if !event.shift_key() => table.step(StepDirection::Later),
        _ => return,
    }
    event.prevent_default();
}

fn is_for_focused_control(event: &KeyboardEvent) -> bool {
    let target = event
        .target()
        .and_then(|target| target.dyn_into::<Element>().ok());
    target.is_some_and(|element| matches!(element.closest(TAKES_KEYS), Ok(Some(_))))
}

/// A modal dialog that is open while `shown` names it. Escape or a click outside closes it.
#[component]
fn Modal(
    dialog: PaletteDialog,
    label: &'static str,
    shown: RwSignal<Option<PaletteDialog>>,
    children: Children,
) -> impl IntoView {
    let element = NodeRef::<Dialog>::new();
    Effect::new(move || {
        let Some(element) = element.get() else { return };
        match (shown.get() == Some(dialog), element.open()) {
            // Only an open dialog has content, and it is opened once that is there.
            (true, false) => request_animation_frame(move || {
                if shown.try_get_untracked().flatten() == Some(dialog) {
                    element.show_modal().unwrap_or_default();
                }
            }),
            (false, true) => element.close(),
            _ => {}
        }
    });

    let close = move || {
        shown.try_update(|shown| {
            if *shown == Some(dialog) {
                *shown = None;
            }
        });
    };
    let close_if_outside = move |event: MouseEvent| {
        if event_target::<Element>(&event).tag_name() == "DIALOG" {
            close();
        }
    };
    // A dialog's `close` event comes late, when it may be wanted again. `cancel` comes with the
    // Escape key.
    view! {
        <dialog
            node_ref=element
            aria-label=label
            on:cancel=move |_: Event| close()
            on:click=close_if_outside
        >
            {children()}
        </dialog>
    }
}

fn command_id(index: usize) -> String {
    format!("command-{index}")
}

/// The palette's search box, and the commands that match it.
#[component]
fn CommandSearch(palette: PaletteState) -> impl IntoView {
    let app = App::get();
    let table = use_context::<TableState>();
    let PaletteState {
        shown,
        typed,
        highlighted,
    } = palette;
    let commands = Memo::new(move |_| {
        if shown.get() == Some(PaletteDialog::Commands) {
            matching_commands(app, table, &typed.read())
        } else {
            Vec::new()
        }
    });

    let choose = move |index: usize| {
        let Some(command) = commands.read_untracked().get(index).cloned() else {
            return;
        };
        let shows_help = command.action == PaletteAction::ShowHelp;
        shown.set(shows_help.then_some(PaletteDialog::Help));
        command.action.perform(app);
    };
    let on_input = move |event: Event| {
        typed.set(event_target_value(&event));
        highlighted.set(0);
    };
    let on_key = move |event: KeyboardEvent| {
        let count = commands.read_untracked().len().max(1);
        let index = highlighted.get_untracked();
        match event.key().as_str() {
            _ if event.is_composing() => return,
            "Enter" => choose(index),
            "ArrowDown" => highlighted.set((index + 1) % count),
            "ArrowUp" => highlighted.set((index + count - 1) % count),
            _ => return,
        }
        event.prevent_default();
        let id = command_id(highlighted.get_untracked());
        if let Some(option) = document().get_element_by_id(&id) {
            option.scroll_into_view_with_bool(false);
        }
    };

    let option = move |(index, command): (usize, PaletteCommand)| {
        view! {
            <li
                role="option"
                id=command_id(index)
                aria-selected=move || (highlighted.get() == index).to_string()
                on:click=move |_| choose(index)
            >
                <bdi>{command.name}</bdi>
                <small>{command.note}</small>
            </li>
        }
    };
    let is_empty = move || commands.read().is_empty();
    view! {
        <div class="palette">
            <input
                role="combobox"
                aria-label="Command"
                aria-expanded="true"
                aria-controls="commands"
                aria-activedescendant=move || (!is_empty()).then(|| command_id(highlighted.get()))
                placeholder="Search for a view, table, branch, tag, term, snapshot id or filter"
                spellcheck="false"
                prop:value=typed
                on:input=on_input
                on:keydown=on_key
            />
            <ul id="commands" role="listbox" aria-label="Commands" tabindex="0" hidden=is_empty>
                {move || commands.get().into_iter().enumerate().map(option).collect_view()}
            </ul>
            {move || is_empty().then(|| view! { <EmptyState text="No matches." /> })}
        </div>
    }
}

/// The page's shortcuts, and the Iceberg terms that it uses.
#[component]
fn Help(shown: RwSignal<Option<PaletteDialog>>) -> impl IntoView {
    let mut terms = TERMS.to_vec();
    terms.sort_unstable();
    view! {
        <div class="help" tabindex="0">
            <button class="quiet" on:click=move |_| shown.set(None)>"Close"</button>
            <h2>"Shortcuts"</h2>
            <p class="hint">"On a Mac, ⌘ stands for Ctrl."</p>
            <Definitions meanings=SHORTCUTS.to_vec() />
            <h2>"Terms"</h2>
            <Definitions meanings=terms />
        </div>
    }
}

/// A list of names, each with its meaning.
#[component]
fn Definitions(meanings: Vec<(&'static str, &'static str)>) -> impl IntoView {
    let items = meanings.into_iter().map(|(name, meaning)| {
        view! {
            <dt>{name}</dt>
            <dd>{meaning}</dd>
        }
    });
    view! { <dl>{items.collect_view()}</dl> }
}
