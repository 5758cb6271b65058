//! Lets a view type into a SQL editor, and select in it.

use icesonde_core::sql_text::TextSpan;
use leptos::html::Textarea;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlDocument;

/// An editor's text and its text area. Its methods do nothing until the editor is on the page.
#[derive(Clone, Copy)]
pub struct EditorHandle {
    /// The element, which [`SqlEditor`](super::SqlEditor) fills in.
    pub(super) area: NodeRef<Textarea>,
    /// The text that is being edited.
    pub text: RwSignal<String>,
}

impl EditorHandle {
    /// Makes the handle for an editor of `text`.
    pub fn new(text: RwSignal<String>) -> Self {
        Self {
            area: NodeRef::new(),
            text,
        }
    }

    /// Types over the selection, as a step that the browser can undo.
    pub fn insert(self, text: &str) {
        if let Some(area) = self.area.get_untracked()
            && area.focus().is_ok()
        {
            let document: HtmlDocument = document().unchecked_into();
            let _ = document.exec_command_with_show_ui_and_value("insertText", false, text);
        }
    }

    /// Types a name at the cursor, after a space if it would otherwise run into a word.
    pub fn insert_name(self, name: &str) {
        let previous = self.area.get_untracked().and_then(|area| {
            let cursor = area.selection_start().ok()?? as usize;
            area.value().encode_utf16().nth(cursor.checked_sub(1)?)
        });
        let previous = previous.and_then(|unit| char::from_u32(unit.into()));
        match previous.is_some_and(char::is_alphanumeric) {
            true => self.insert(&format!(" {name}")),
            false => self.insert(name),
        }
    }

    /// Types over the whole text, as a step that the browser can undo.
    pub fn replace_all(self, text: &str) {
        if let Some(area) = self.area.get_untracked() {
            area.select();
        }
        self.insert(text);
    }

    /// Takes the focus, and selects a span of characters.
    pub fn select(self, span: TextSpan) {
        let Some(area) = self.area.get_untracked() else {
            return;
        };
        let [start, end] = [span.start, span.end].map(|characters| {
            let before = String::from_iter(area.value().chars().take(characters as usize));
            utf16_length(&before)
        });
        if area.focus().is_ok() {
            area.set_selection_range(start, end).unwrap_or_default();
        }
    }

    /// Returns the text from the start up to the caret.
    pub(super) fn text_before_caret(self) -> String {
        let Some(area) = self.area.get_untracked() else {
            return String::new();
        };
        let caret = area.selection_start().ok().flatten().unwrap_or(0);
        let units = Vec::from_iter(area.value().encode_utf16().take(caret as usize));
        String::from_utf16_lossy(&units)
    }
}

/// Counts a text as text areas do, in UTF-16 code units.
pub(super) fn utf16_length(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}
