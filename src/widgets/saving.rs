//! Sends text to the clipboard, or bytes to a file.

use gloo_timers::future::TimeoutFuture;
use icesonde_core::{Cause, Problem, Result};
use js_sys::{Array, Uint8Array};
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, HtmlAnchorElement, Url};

use crate::state::TaskSlot;

/// How long a copy button says how the copy went.
const OUTCOME_SHOWN_MS: u32 = 3000;

/// A button that copies a text, and says for a moment whether it could.
#[component]
pub fn CopyButton(
    /// Gives the text at the time of the click.
    text: Callback<(), String>,
) -> impl IntoView {
    let task = TaskSlot::new();
    let label = RwSignal::new("Copy");
    let copy = move |_| {
        let text = text.run(());
        task.start(async move {
            match copy_text(&text).await {
                Ok(()) => label.set("Copied"),
                Err(_) => label.set("Copy failed; select the text"),
            }
            TimeoutFuture::new(OUTCOME_SHOWN_MS).await;
            label.set("Copy");
        });
    };
    view! { <button type="button" class="quiet" on:click=copy>{label}</button> }
}

/// Writes to the clipboard. An error means that the browser refused, as it does on plain HTTP.
pub async fn copy_text(text: &str) -> Result<()> {
    let refused = || {
        Problem::new(
            Cause::Denied,
            "the browser does not let this page write to the clipboard",
        )
        .with_remedy("Save as CSV instead.")
    };
    if !window().is_secure_context() {
        return Err(refused());
    }
    let written = window().navigator().clipboard().write_text(text);
    JsFuture::from(written).await.map_err(|_| refused())?;
    Ok(())
}

/// Has the browser download `content` as a file of this name.
pub fn save_file(content: &[u8], name: &str) -> Result<()> {
    save_blob(content, name).map_err(|_| {
        Problem::new(Cause::TooLarge, "the browser could not create the file")
            .with_remedy("Export fewer rows.")
    })
}

fn save_blob(content: &[u8], name: &str) -> std::result::Result<(), JsValue> {
    let blob = Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(content)))?;
    let url = Url::create_object_url_with_blob(&blob)?;
    save_url(&url, name)?;
    Url::revoke_object_url(&url)
}

/// Has the browser download a `blob:` or `data:` URL as a file of this name.
pub fn save_url(url: &str, name: &str) -> std::result::Result<(), JsValue> {
    let anchor: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    anchor.set_href(url);
    anchor.set_download(name);
    anchor.click();
    Ok(())
}
