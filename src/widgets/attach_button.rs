//! The button that gives local files to queries and imports.

use leptos::prelude::*;
use web_sys::Event;

use crate::net::local::LocalFolder;
use crate::state::App;

/// A button that opens the file picker. What is chosen is [attached](App::attach).
#[component]
pub fn AttachButton(
    label: &'static str,
    /// Whether several files may be chosen at once.
    #[prop(optional)]
    multiple: bool,
) -> impl IntoView {
    let app = App::get();
    let attach = move |event: Event| {
        if let Some(folder) = LocalFolder::take_picked(&event_target(&event)) {
            app.attach(async { Ok(folder) });
        }
    };
    view! {
        <label class="button">
            {label}
            <input type="file" class="unseen" multiple=multiple on:change=attach />
        </label>
    }
}
