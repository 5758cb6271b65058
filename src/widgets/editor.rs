//! A SQL editor: a text area whose own text is invisible, over a coloured copy of it.

use icesonde_core::sql_text::TextSpan;
use icesonde_protocol::scan::ColumnDescription;
use icesonde_ui_model::editor::{ColouredToken, CompletionTrigger, TokenKind, highlight};
use leptos::prelude::*;
use web_sys::{Event, KeyboardEvent};

use super::EditorHandle;
use super::completion::{CompletionList, CompletionState};

const TRINO_FUNCTIONS: &str = "https://trino.io/docs/current/functions.html";

/// An editor that colours SQL and completes names.
#[component]
pub fn SqlEditor(
    editor: EditorHandle,
    /// The part of the text to mark as an error.
    error_span: Signal<Option<TextSpan>>,
    /// The columns to complete.
    columns: Signal<Vec<ColumnDescription>>,
    /// The names of the tables to complete.
    tables: Signal<Vec<String>>,
    /// It is called on Ctrl+Enter.
    on_run: Callback<()>,
) -> impl IntoView {
    let completion = CompletionState::new(editor, columns, tables);
    let coloured_text = move || {
        let tokens = highlight(&editor.text.read(), error_span.get());
        tokens.into_iter().map(coloured_token).collect_view()
    };
    let on_input = move |event: Event| {
        editor.text.set(event_target_value(&event));
        completion.suggest(CompletionTrigger::Typing);
    };
    view! {
        <div class="editor-frame">
            <div class="editor code">
                <div aria-hidden="true">{coloured_text} "\n"</div>
                <CompletionList completion />
                <textarea
                    node_ref=editor.area
                    aria-label="SQL"
                    aria-autocomplete="list"
                    aria-activedescendant=move || completion.active_option_id()
                    aria-invalid=move || error_span.get().map(|_| "true")
                    spellcheck="false"
                    autocapitalize="off"
                    prop:value=move || editor.text.get()
                    on:input=on_input
                    on:keydown=move |event| handle_key(&event, completion, on_run)
                    on:blur=move |_| completion.dismiss()
                    on:click=move |_| completion.dismiss()
                ></textarea>
            </div>
            <a
                class="dialect"
                href=TRINO_FUNCTIONS
                target="_blank"
                rel="noreferrer"
                title="Queries use Trino's SQL dialect. Click for Trino's list of functions."
            >
                "Trino SQL"
            </a>
        </div>
    }
}

fn handle_key(event: &KeyboardEvent, completion: CompletionState, on_run: Callback<()>) {
    let option_count = completion.option_count();
    let highlighted = completion.highlighted.get_untracked();
    match (event.key().as_str(), option_count) {
        _ if event.is_composing() => return,
        ("Enter", _) if event.ctrl_key() || event.meta_key() => {
            completion.dismiss();
            on_run.run(());
        }
        (" ", _) if event.ctrl_key() => completion.suggest(CompletionTrigger::Shortcut),
        ("ArrowDown", Some(count)) => {
            let next = highlighted.map_or(0, |index| (index + 1) % count);
            completion.highlighted.set(Some(next));
        }
        ("ArrowUp", Some(count)) => {
            let previous = (highlighted.unwrap_or(0) + count - 1) % count;
            completion.highlighted.set(Some(previous));
        }
        // Enter starts a new line unless the arrow keys have chosen an option.
        ("Enter", _) if highlighted.is_none() => return,
        ("Tab" | "Enter", Some(_)) => completion.accept(highlighted.unwrap_or(0)),
        ("Escape", Some(_)) => completion.dismiss(),
        ("ArrowLeft" | "ArrowRight" | "Home" | "End", _) => return completion.dismiss(),
        _ => return,
    }
    event.prevent_default();
}

fn coloured_token(token: ColouredToken) -> impl IntoView {
    let class = match token.kind {
        TokenKind::Keyword => "keyword",
        TokenKind::Function => "function",
        TokenKind::Number => "number",
        TokenKind::Text => "text",
        TokenKind::Comment => "comment",
        TokenKind::Plain | TokenKind::Word | TokenKind::Quoted => "",
    };
    view! { <span class=class class:wrong=token.is_wrong>{token.text}</span> }
}
