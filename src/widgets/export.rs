//! A grid's rows, to the clipboard or a file.

use icesonde_protocol::grid::GridQuery;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::Export;
use icesonde_storage::{Cause, Problem, Result};
use js_sys::Array;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, BlobPropertyBag, HtmlAnchorElement, Url};

use crate::workers::ask;

/// Separated by tabs, which spreadsheets paste into cells.
pub async fn copy(session: SessionId, query: GridQuery) -> Result<()> {
    let refused = || {
        Problem::new(Cause::Denied, "the browser does not let this page write to the clipboard")
            .remedy("Save as CSV instead.")
    };
    if !window().is_secure_context() {
        return Err(refused());
    }
    let text = ask(session, Export { query, delimiter: b'\t' }).await?;
    JsFuture::from(window().navigator().clipboard().write_text(&text)).await.map(drop).map_err(|_| refused())
}

pub async fn save(session: SessionId, query: GridQuery, name: String) -> Result<()> {
    let text = ask(session, Export { query, delimiter: b',' }).await?;
    download(&text, &name)
        .map_err(|_| Problem::new(Cause::TooLarge, "the browser could not make the file").remedy("Export fewer rows."))
}

fn download(text: &str, name: &str) -> std::result::Result<(), JsValue> {
    let options = BlobPropertyBag::new();
    options.set_type("text/csv");
    let url = Url::create_object_url_with_blob(&Blob::new_with_str_sequence_and_options(
        &Array::of1(&text.into()),
        &options,
    )?)?;
    let anchor: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    anchor.set_href(&url);
    anchor.set_download(name);
    anchor.click();
    Url::revoke_object_url(&url)
}
