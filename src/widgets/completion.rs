//! The list of names and keywords that a SQL editor offers at its caret.

use icesonde_protocol::scan::ColumnDescription;
use icesonde_ui_model::editor::{CompletionTrigger, complete};
use leptos::prelude::*;
use web_sys::MouseEvent;

use super::editor_handle::{EditorHandle, utf16_length};

#[derive(Clone)]
struct CompletionOffer {
    /// The text before the word that is being completed, which also places the list.
    before: String,
    /// What each option inserts, and what it is.
    options: Vec<(String, String)>,
}

/// What an editor is offering, and which option the arrow keys are on.
#[derive(Clone, Copy)]
pub struct CompletionState {
    editor: EditorHandle,
    columns: Signal<Vec<ColumnDescription>>,
    tables: Signal<Vec<String>>,
    offer: RwSignal<Option<CompletionOffer>>,
    /// The index of the option that the arrow keys are on, or `None` until one is pressed.
    pub highlighted: RwSignal<Option<usize>>,
    /// This is set from a keystroke until the list is dismissed.
    trigger: StoredValue<Option<CompletionTrigger>>,
}

impl CompletionState {
    /// Makes the state for an editor that completes these names.
    pub fn new(
        editor: EditorHandle,
        columns: Signal<Vec<ColumnDescription>>,
        tables: Signal<Vec<String>>,
    ) -> Self {
        let completion = Self {
            editor,
            columns,
            tables,
            offer: RwSignal::new(None),
            highlighted: RwSignal::new(None),
            trigger: StoredValue::new(None),
        };
        // The names may arrive after the user has begun to type.
        Effect::new(move || {
            columns.with(|_| tables.with(|_| ()));
            if let Some(trigger) = completion.trigger.get_value()
                && completion.highlighted.get_untracked().is_none()
            {
                completion.suggest(trigger);
            }
        });
        completion
    }

    /// Offers what could complete the word at the caret, or closes the list if nothing could.
    pub fn suggest(self, trigger: CompletionTrigger) {
        self.trigger.set_value(Some(trigger));
        let text = self.editor.text_before_caret();
        let found = complete(
            &text,
            &self.columns.read_untracked(),
            &self.tables.read_untracked(),
            trigger,
        );
        self.offer.set(found.map(|found| CompletionOffer {
            before: text[..found.start].to_owned(),
            options: found.options,
        }));
        self.highlighted.set(None);
    }

    /// Closes the list. It is safe to call after the editor has gone, as a late blur does.
    pub fn dismiss(self) {
        self.trigger.try_set_value(None);
        self.offer.try_set(None);
    }

    /// Replaces the word at the caret with the option at `index`, and closes the list.
    pub fn accept(self, index: usize) {
        let Some(offer) = self.offer.get_untracked() else {
            return;
        };
        let Some(area) = self.editor.area.get_untracked() else {
            return;
        };
        area.set_selection_start(Some(utf16_length(&offer.before)))
            .unwrap_or_default();
        if let Some((text, _)) = offer.options.get(index) {
            self.editor.insert(text);
        }
        self.dismiss();
    }

    /// Counts the options without tracking them, or returns `None` if the list is closed.
    pub fn option_count(self) -> Option<usize> {
        self.offer
            .with_untracked(|offer| Some(offer.as_ref()?.options.len()))
    }

    /// Returns the element id of the option that Tab would accept, if the list is open.
    pub fn active_option_id(self) -> Option<String> {
        let is_open = self.offer.read().is_some();
        is_open.then(|| option_id(self.highlighted.get().unwrap_or(0)))
    }
}

fn option_id(index: usize) -> String {
    format!("offer-{index}")
}

/// The list of options. An invisible copy of the text before it puts it under the caret.
#[component]
pub fn CompletionList(completion: CompletionState) -> impl IntoView {
    move || {
        let CompletionOffer { before, options } = completion.offer.get()?;
        let options = options
            .into_iter()
            .enumerate()
            .map(|(index, (text, kind))| {
                view! { <CompletionOption completion index text kind /> }
            });
        Some(view! {
            <div class="editor-offer">
                {before}
                <span>
                    <ul role="listbox" aria-label="Completions">{options.collect_view()}</ul>
                </span>
            </div>
        })
    }
}

/// One option, which a click accepts without taking the focus from the editor.
#[component]
fn CompletionOption(
    completion: CompletionState,
    index: usize,
    text: String,
    kind: String,
) -> impl IntoView {
    let accept = move |event: MouseEvent| {
        event.prevent_default();
        completion.accept(index);
    };
    view! {
        <li
            role="option"
            id=option_id(index)
            aria-selected=move || (completion.highlighted.get().unwrap_or(0) == index).to_string()
            on:mousedown=accept
        >
            {text}
            <small>{kind}</small>
        </li>
    }
}
