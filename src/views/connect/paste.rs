//! Fills the form from another tool's settings.

use icesonde_client::settings::paste::{PastedCatalog, is_settings, parse};
use icesonde_core::Result;
use icesonde_core::units::counted;
use icesonde_ui_model::form::OpenForm;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, Element, Event};

use crate::widgets::{Binding, Caution, FieldKind, Folded, ProblemNotice, TextField};

/// The element id of the box for settings, which its label gives it.
const BOX_ID: &str = "settings";

#[derive(Clone)]
struct ParsedPaste {
    catalogs: Result<Vec<PastedCatalog>>,
    /// The form as it was before, to which the chosen catalog's settings are added.
    form_before: OpenForm,
}

/// The settings that were last pasted, and which of their catalogs fills the form.
#[derive(Clone, Copy)]
pub struct PasteState {
    form: RwSignal<OpenForm>,
    text: RwSignal<String>,
    parsed: RwSignal<Option<ParsedPaste>>,
    chosen_index: RwSignal<usize>,
}

impl PasteState {
    /// Makes the state for a form into which nothing has been pasted.
    pub fn new(form: RwSignal<OpenForm>) -> Self {
        Self {
            form,
            text: RwSignal::default(),
            parsed: RwSignal::default(),
            chosen_index: RwSignal::default(),
        }
    }

    /// Takes settings that are pasted into the box, or into any one-line field.
    pub fn on_paste(self, event: &Event) {
        let text = event
            .unchecked_ref::<ClipboardEvent>()
            .clipboard_data()
            .and_then(|data| data.get_data("text/plain").ok())
            .unwrap_or_default();
        let target = event_target::<Element>(event);

        if target.tag_name() == "INPUT" && is_settings(&text) {
            event.prevent_default();
            self.fill_form(&text);
        } else if target.id() == BOX_ID {
            // Text that does not parse goes into the box, where it can be corrected.
            if parse(&text).is_ok() {
                event.prevent_default();
            }
            self.fill_form(&text);
        }
    }

    fn fill_form(self, text: &str) {
        let catalogs = parse(text);
        if catalogs.is_ok() {
            self.text.set(String::new());
        }
        self.parsed.set(Some(ParsedPaste {
            catalogs,
            form_before: self.form.get_untracked(),
        }));
        self.choose(0);
    }

    fn choose(self, index: usize) {
        let Some(parsed) = self.parsed.get_untracked() else {
            return;
        };
        let Ok(catalogs) = parsed.catalogs else {
            return;
        };
        let mut form = parsed.form_before;
        if let Some(catalog) = catalogs.get(index) {
            form.paste(catalog);
        }
        self.form.set(form);
        self.chosen_index.set(index);
    }
}

/// The box for settings, and what became of the last that were pasted.
#[component]
pub fn PasteSection(paste: PasteState) -> impl IntoView {
    let outcome = move || {
        Some(match paste.parsed.get()?.catalogs {
            Ok(catalogs) => {
                let chosen_index = paste.chosen_index.get();
                view! { <PasteSummary paste catalogs chosen_index /> }.into_any()
            }
            Err(problem) => view! { <ProblemNotice problem /> }.into_any(),
        })
    };
    let fill_form = move |_| paste.fill_form(&paste.text.get_untracked());
    view! {
        <Folded title="Paste settings">
            <TextField
                label="Settings"
                placeholder=".pyiceberg.yaml, Spark, Flink or Trino catalog settings, or export \
                             AWS_… lines"
                kind=FieldKind::Lines
                binding=Binding::to(paste.text)
            />
            <div class="actions">
                <button type="button" on:click=fill_form>"Fill the form"</button>
            </div>
        </Folded>
        {outcome}
    }
}

/// Says what was filled in, and offers the other catalogs that the settings describe.
#[component]
fn PasteSummary(
    paste: PasteState,
    catalogs: Vec<PastedCatalog>,
    chosen_index: usize,
) -> impl IntoView {
    let chosen = catalogs.get(chosen_index)?;
    let settings = chosen.settings.iter().count() + usize::from(!chosen.location.is_empty());
    let of_catalog = if chosen.name.is_empty() {
        String::new()
    } else {
        format!(" of {}", chosen.name)
    };

    let others = catalogs
        .iter()
        .enumerate()
        .filter(|(index, _)| *index != chosen_index);
    let buttons = others.map(|(index, catalog)| {
        view! {
            <button type="button" class="quiet" on:click=move |_| paste.choose(index)>
                {format!("Use {} instead", catalog.name)}
            </button>
        }
    });
    let notes = chosen
        .notes
        .iter()
        .map(|note| view! { <Caution problem=note.clone() /> });
    Some(view! {
        <div class="notice pasted" role="status">
            {format!("Filled in {}{of_catalog}.", counted(settings as u64, "setting"))}
            {buttons.collect_view()}
        </div>
        {notes.collect_view()}
    })
}
