//! To the clipboard, or to a file.

use icesonde_core::{Cause, Problem, Result};
use js_sys::{Array, Uint8Array};
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, HtmlAnchorElement, Url};

use crate::state::TaskSlot;

pub fn copy_button(text: impl Fn() -> String + 'static) -> AnyView {
    let (task, label) = (TaskSlot::new(), RwSignal::new("Copy"));
    let copy = move |_| {
        let text = text();
        task.start(async move {
            label.set(if copy_text(&text).await.is_ok() {
                "Copied"
            } else {
                "The browser refused; select the text"
            });
            gloo_timers::future::TimeoutFuture::new(3000).await;
            label.set("Copy");
        });
    };
    view! { <button type="button" class="quiet" on:click=copy>{label}</button> }.into_any()
}

pub async fn copy_text(text: &str) -> Result<()> {
    let refused = || {
        Problem::new(
            Cause::Denied,
            "the browser does not let this page write to the clipboard",
        )
        .remedy("Save as CSV instead.")
    };
    if !window().is_secure_context() {
        return Err(refused());
    }
    JsFuture::from(window().navigator().clipboard().write_text(text))
        .await
        .map(drop)
        .map_err(|_| refused())
}

pub fn save(content: &[u8], name: &str) -> Result<()> {
    let download = || -> std::result::Result<(), JsValue> {
        let url = Url::create_object_url_with_blob(&Blob::new_with_u8_array_sequence(
            &Array::of1(&Uint8Array::from(content)),
        )?)?;
        save_url(&url, name)?;
        Url::revoke_object_url(&url)
    };
    download().map_err(|_| {
        Problem::new(Cause::TooLarge, "the browser could not make the file")
            .remedy("Export fewer rows.")
    })
}

pub fn save_url(url: &str, name: &str) -> std::result::Result<(), JsValue> {
    let anchor: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    anchor.set_href(url);
    anchor.set_download(name);
    anchor.click();
    Ok(())
}
