//! Fills the form from another tool's settings.

use icesonde_client::settings::paste::{PastedCatalog, is_settings, parse};
use icesonde_core::Result;
use icesonde_ui_model::form::OpenForm;
use icesonde_ui_model::units::counted;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, Element, Event};

use crate::widgets::{Binding, FieldKind, caution, field, folded, problem};

#[derive(Clone, Copy)]
pub struct PasteState {
    form: RwSignal<OpenForm>,
    text: RwSignal<String>,
    /// With the form as it was before, to which each catalog's settings are added.
    parsed: RwSignal<Option<(Result<Vec<PastedCatalog>>, OpenForm)>>,
    chosen: RwSignal<usize>,
}

impl PasteState {
    pub fn new(form: RwSignal<OpenForm>) -> Self {
        Self {
            form,
            text: RwSignal::default(),
            parsed: RwSignal::default(),
            chosen: RwSignal::default(),
        }
    }

    /// Settings that are pasted into the box or into any one-line field.
    pub fn take_from(self, event: &Event) {
        let text = event
            .unchecked_ref::<ClipboardEvent>()
            .clipboard_data()
            .and_then(|data| data.get_data("text/plain").ok());
        let (target, text) = (event_target::<Element>(event), text.unwrap_or_default());
        if target.tag_name() == "INPUT" && is_settings(&text)
            || target.id() == "settings" && parse(&text).is_ok()
        {
            event.prevent_default();
            self.take(&text);
        } else if target.id() == "settings" {
            self.take(&text);
        }
    }

    fn take(self, text: &str) {
        let parsed = parse(text);
        if parsed.is_ok() {
            self.text.set(String::new());
        }
        self.parsed.set(Some((parsed, self.form.get_untracked())));
        self.choose(0);
    }

    fn choose(self, index: usize) {
        if let Some((Ok(all), mut form)) = self.parsed.get_untracked() {
            all.get(index)
                .into_iter()
                .for_each(|pasted| form.paste(pasted));
            self.form.set(form);
            self.chosen.set(index);
        }
    }

    pub fn view(self) -> AnyView {
        let hint = ".pyiceberg.yaml, Spark, Flink or Trino catalog settings, or export AWS_… lines";
        let content = view! {
            {field("Settings", hint, FieldKind::Lines, Binding::to(self.text))}
            <div class="actions"><button type="button" on:click=move |_| self.take(&self.text.get_untracked())>"Fill the form"</button></div>
        };
        let result = move || {
            self.parsed.get().map(|(parsed, _)| {
                parsed.map_or_else(|failure| problem(&failure), |all| self.taken(&all))
            })
        };
        (
            folded("Paste settings", Signal::stored(false), content.into_any()),
            result,
        )
            .into_any()
    }

    fn taken(self, all: &[PastedCatalog]) -> AnyView {
        let Some(one) = all.get(self.chosen.get()) else {
            return ().into_any();
        };
        let number = one.settings.iter().count() + usize::from(!one.location.is_empty());
        let of = if one.name.is_empty() {
            String::new()
        } else {
            format!(" of {}", one.name)
        };
        let others = all.iter().enumerate().filter(|(index, _)| *index != self.chosen.get()).map(|(index, other)| {
            view! { <button type="button" class="quiet" on:click=move |_| self.choose(index)>{format!("Use {} instead", other.name)}</button> }
        });
        view! {
            <div class="notice pasted" role="status">{format!("Filled in {}{of}.", counted(number as u64, "setting"))}{others.collect_view()}</div>
            {one.notes.iter().map(caution).collect_view()}
        }
        .into_any()
    }
}
