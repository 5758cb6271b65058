//! A SQL editor: a text area whose own text is invisible, over a coloured copy of it.

use icesonde_core::sql_text::TextSpan;
use icesonde_protocol::scan::ColumnName;
use icesonde_ui_model::editor::{ColouredToken, Completion, TokenKind, complete, highlight};
use leptos::html::Textarea;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlDocument, HtmlTextAreaElement, KeyboardEvent};

const TRINO_FUNCTIONS: &str = "https://trino.io/docs/current/functions.html";

#[derive(Clone, Copy)]
pub struct Editor {
    area: NodeRef<Textarea>,
    text: RwSignal<String>,
}

/// Text areas count in UTF-16.
fn units(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}

fn before_caret(area: &HtmlTextAreaElement) -> String {
    let caret = area.selection_start().ok().flatten().unwrap_or(0);
    String::from_utf16_lossy(&Vec::from_iter(
        area.value().encode_utf16().take(caret as usize),
    ))
}

impl Editor {
    pub fn new(text: RwSignal<String>) -> Self {
        Self {
            area: NodeRef::new(),
            text,
        }
    }

    /// Types over the selection, as a step that the browser can undo.
    pub fn insert(self, text: &str) {
        if self
            .area
            .get_untracked()
            .is_some_and(|area| area.focus().is_ok())
        {
            drop(
                document()
                    .unchecked_into::<HtmlDocument>()
                    .exec_command_with_show_ui_and_value("insertText", false, text),
            );
        }
    }

    pub fn replace_all(self, text: &str) {
        self.area
            .get_untracked()
            .iter()
            .for_each(HtmlTextAreaElement::select);
        self.insert(text);
    }

    pub fn select(self, place: TextSpan) {
        let Some(area) = self.area.get_untracked() else {
            return;
        };
        let [start, end] = [place.start, place.end].map(|count| {
            units(&String::from_iter(
                area.value().chars().take(count as usize),
            ))
        });
        drop(
            area.focus()
                .and_then(|()| area.set_selection_range(start, end)),
        );
    }

    /// `wrong` is marked as an error. `run` is called on Ctrl+Enter.
    pub fn view(
        self,
        wrong: Signal<Option<TextSpan>>,
        columns: Signal<Vec<ColumnName>>,
        tables: Signal<Vec<String>>,
        run: impl Fn() + 'static,
    ) -> AnyView {
        // The text before what is offered, which places the list; and the option that the arrow keys are on.
        let (offer, chosen) = (
            RwSignal::new(None::<(String, Completion)>),
            RwSignal::new(None::<usize>),
        );
        // Set from a keystroke until the list is dismissed, with whether it was asked for.
        let wish = StoredValue::new(None);
        let dismiss = move || {
            wish.try_set_value(None);
            offer.try_set(None);
        };
        let suggest = move |is_asked: bool| {
            wish.set_value(Some(is_asked));
            let before = self
                .area
                .get_untracked()
                .map(|area| before_caret(&area))
                .unwrap_or_default();
            let found = complete(
                &before,
                &columns.read_untracked(),
                &tables.read_untracked(),
                is_asked,
            );
            offer.set(found.map(|found| (before[..found.start].to_owned(), found)));
            chosen.set(None);
        };
        // The names may arrive after the user has begun to type.
        Effect::new(move || {
            columns.with(|_| tables.with(|_| ()));
            wish.get_value()
                .filter(|_| chosen.get_untracked().is_none())
                .into_iter()
                .for_each(suggest);
        });
        let accept = move |index: usize| {
            let Some(((before, found), area)) =
                offer.get_untracked().zip(self.area.get_untracked())
            else {
                return;
            };
            drop(area.set_selection_start(Some(units(&before))));
            found
                .options
                .get(index)
                .into_iter()
                .for_each(|(text, _)| self.insert(text));
            dismiss();
        };
        let on_key = move |event: KeyboardEvent| {
            let (count, at) = (
                offer.with_untracked(|offer| offer.as_ref().map(|(_, found)| found.options.len())),
                chosen.get_untracked(),
            );
            match (event.key().as_str(), count, at) {
                _ if event.is_composing() => return,
                ("Enter", ..) if event.ctrl_key() || event.meta_key() => {
                    dismiss();
                    run();
                }
                (" ", ..) if event.ctrl_key() => suggest(true),
                ("ArrowDown", Some(count), _) => {
                    chosen.set(Some(at.map_or(0, |at| (at + 1) % count)))
                }
                ("ArrowUp", Some(count), _) => {
                    chosen.set(Some((at.unwrap_or(0) + count - 1) % count))
                }
                ("Tab", Some(_), _) | ("Enter", Some(_), Some(_)) => accept(at.unwrap_or(0)),
                ("Escape", Some(_), _) => dismiss(),
                ("ArrowLeft" | "ArrowRight" | "Home" | "End", ..) => return dismiss(),
                _ => return,
            }
            event.prevent_default();
        };
        let list = move || {
            let (before, found) = offer.get()?;
            let options = found.options.into_iter().enumerate().map(|(index, (text, what))| {
                let pick = move |event: web_sys::MouseEvent| {
                    event.prevent_default();
                    accept(index);
                };
                let is_chosen = move || (chosen.get().unwrap_or(0) == index).to_string();
                view! { <li role="option" id=format!("offer-{index}") aria-selected=is_chosen on:mousedown=pick>{text}<small>{what}</small></li> }
            });
            Some(
                view! { <div class="editor-offer">{before}<span><ul role="listbox" aria-label="Completions">{options.collect_view()}</ul></span></div> },
            )
        };
        view! {
            <div class="editor-frame">
                <div class="editor code">
                    <div aria-hidden="true">{move || highlight(&self.text.read(), wrong.get()).into_iter().map(piece).collect_view()}"\n"</div>
                    {list}
                    <textarea
                        node_ref=self.area
                        aria-label="SQL"
                        aria-autocomplete="list"
                        aria-activedescendant=move || offer.read().as_ref().map(|_| format!("offer-{}", chosen.get().unwrap_or(0)))
                        aria-invalid=move || wrong.get().map(|_| "true")
                        spellcheck="false"
                        autocapitalize="off"
                        prop:value=move || self.text.get()
                        on:input=move |event| {
                            self.text.set(event_target_value(&event));
                            suggest(false);
                        }
                        on:keydown=on_key
                        on:blur=move |_| dismiss()
                        on:click=move |_| dismiss()
                    ></textarea>
                </div>
                <a class="dialect" href=TRINO_FUNCTIONS target="_blank" rel="noreferrer" title="Queries are in Trino's dialect. This opens Trino's list of functions.">"Trino SQL"</a>
            </div>
        }
        .into_any()
    }
}

fn piece(
    ColouredToken {
        kind,
        is_wrong,
        text,
    }: ColouredToken,
) -> impl IntoView {
    let class = match kind {
        TokenKind::Keyword => "keyword",
        TokenKind::Function => "function",
        TokenKind::Number => "number",
        TokenKind::Text => "text",
        TokenKind::Comment => "comment",
        TokenKind::Plain | TokenKind::Word | TokenKind::Quoted => "",
    };
    view! { <span class=class class:wrong=is_wrong>{text}</span> }
}
