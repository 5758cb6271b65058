//! A worker's end of the pipe to the page.

use icesonde_protocol::FINGERPRINT;
use icesonde_protocol::message::{FromWorker, ToWorker, decode, encode};
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

/// Sends a plain string. The first is the greeting, and any later one a fatal error.
fn send_text(text: &str) {
    scope().post_message(&text.into()).unwrap_or_default();
}

/// Passes each message and its payload to `handle`, reports panics, and greets the page.
pub fn listen(handle: impl Fn(ToWorker, Vec<u8>) + 'static) {
    std::panic::set_hook(Box::new(|panic| {
        send_text(panic.payload_as_str().unwrap_or("an internal error"))
    }));
    let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
        let parts: Array = event.data().unchecked_into();
        let part = |index| parts.get(index).unchecked_into::<Uint8Array>().to_vec();
        match decode(&part(0)) {
            Ok(message) => handle(message, part(1)),
            Err(problem) => send_text(&problem.detail),
        }
    });
    scope().set_onmessage(Some(listener.into_js_value().unchecked_ref()));
    send_text(FINGERPRINT);
}

/// Sends a message with its payload. If that fails, the page is told of a fatal error.
pub fn send(message: &FromWorker, payload: &[u8]) {
    let head = Uint8Array::from(&encode(message)[..]);
    let payload = Uint8Array::from(payload);
    let buffers = Array::of2(&head.buffer(), &payload.buffer());

    let sent = scope().post_message_with_transfer(&Array::of2(&head, &payload), &buffers);
    if sent.is_err() {
        send_text("a result could not be sent to the page");
    }
}
