//! A worker's end of the pipe to the page.

use icesonde_protocol::FINGERPRINT;
use icesonde_protocol::message::{Decodable, Encodable, FromWorker, ToWorker, decode, encode};
use js_sys::{Array, Set, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent, MessagePort};

/// What came with a message.
pub struct Attachments {
    /// The payload, still outside WebAssembly's memory.
    pub pieces: Vec<Uint8Array>,
    /// The port, for a message that has one.
    pub port: Option<MessagePort>,
}

impl Attachments {
    /// Copies the pieces into one payload.
    pub fn payload(&self) -> Vec<u8> {
        let lengths = self.pieces.iter().map(|piece| piece.length() as usize);
        let mut payload = vec![0; lengths.clone().sum()];
        let mut start = 0;
        for (piece, length) in self.pieces.iter().zip(lengths) {
            piece.copy_to(&mut payload[start..start + length]);
            start += length;
        }
        payload
    }
}

/// Returns the worker's global object.
pub fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

/// Sends the page a plain string. The first is the greeting, and any later one a fatal error.
fn send_text(text: &str) {
    scope().post_message(&text.into()).unwrap_or_default();
}

/// Makes the function that reads a message's event, and passes the message to `handle`.
pub(crate) fn listener<M: Decodable>(
    handle: impl Fn(M, Attachments) + 'static,
) -> Closure<dyn Fn(MessageEvent)> {
    Closure::new(move |event: MessageEvent| {
        let parts: Array = event.data().unchecked_into();
        let head = parts.shift().unchecked_into::<Uint8Array>().to_vec();
        let attachments = Attachments {
            pieces: parts
                .iter()
                .filter_map(|part| part.dyn_into().ok())
                .collect(),
            port: parts.at(-1).dyn_into().ok(),
        };
        match decode(&head) {
            Ok(message) => handle(message, attachments),
            Err(problem) => send_text(&problem.detail),
        }
    })
}

/// Passes each of the page's messages to `handle`, reports panics, and greets the page.
pub fn listen(handle: impl Fn(ToWorker, Attachments) + 'static) {
    std::panic::set_hook(Box::new(|panic| {
        send_text(panic.payload_as_str().unwrap_or("an internal error"))
    }));
    scope().set_onmessage(Some(listener(handle).into_js_value().unchecked_ref()));
    send_text(FINGERPRINT);
}

/// Sends the page a message with its payload. If that fails, the page is told of a fatal error.
pub fn send(message: &FromWorker, payload: &[u8]) {
    send_pieces(message, &[payload.into()]);
}

/// Does as [`send`], with a payload whose buffers move to the page.
pub fn send_pieces(message: &FromWorker, pieces: &[Uint8Array]) {
    post(message, pieces, |parts, buffers| {
        scope().post_message_with_transfer(parts, buffers)
    });
}

/// Has `transfer` post a message's parts, with the list of their buffers.
pub(crate) fn post(
    message: &impl Encodable,
    pieces: &[Uint8Array],
    transfer: impl FnOnce(&Array, &Array) -> Result<(), JsValue>,
) {
    let head = Uint8Array::from(&encode(message)[..]);
    let parts = Array::new();
    // Pieces may share a buffer, which can be named only once.
    let buffers = Set::default();
    for part in [&head].into_iter().chain(pieces) {
        parts.push(part);
        buffers.add(&part.buffer());
    }
    if transfer(&parts, &Array::from(&buffers)).is_err() {
        send_text("a result could not be sent");
    }
}
