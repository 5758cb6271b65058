//! A pipe between two workers.
//!
//! A batch is megabytes, and new memory is slow to touch. So its buffer goes back with the next
//! small message, as an empty piece of the payload, and carries a later batch.

use std::cell::RefCell;
use std::rc::Rc;

use icesonde_protocol::message::{Decodable, Encodable};
use js_sys::{ArrayBuffer, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, MessagePort};

use crate::port::{listener, post};

/// A buffer is used again if its size is in this range.
const REUSED_BYTES: std::ops::Range<u32> = 64 << 10..16 << 20;
const MAX_SPARE_BUFFERS: usize = 4;

/// One end of the pipe. Dropping it closes the pipe.
pub struct PeerPort {
    port: MessagePort,
    spare_buffers: Rc<RefCell<Vec<ArrayBuffer>>>,
    _listener: Closure<dyn Fn(MessageEvent)>,
}

impl PeerPort {
    /// Passes each message that comes on the port, and its payload, to `handle`.
    pub fn open<M: Decodable>(port: MessagePort, handle: impl Fn(M, Vec<u8>) + 'static) -> Self {
        let spare_buffers = Rc::new(RefCell::new(Vec::new()));
        let spares = spare_buffers.clone();
        let listener = listener(move |message, attachments| {
            let payload = attachments.payload();
            let buffers = attachments.pieces.iter().map(Uint8Array::buffer);
            let reusable = buffers.filter(|buffer| REUSED_BYTES.contains(&buffer.byte_length()));
            let room = MAX_SPARE_BUFFERS - spares.borrow().len();
            spares.borrow_mut().extend(reusable.take(room));
            handle(message, payload);
        });
        port.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        Self {
            port,
            spare_buffers,
            _listener: listener,
        }
    }

    /// Sends a message with its payload. If that fails, the page is told of a fatal error.
    pub fn send(&self, message: &impl Encodable, payload: &[u8]) {
        let length = payload.len() as u32;
        let spare = self.spare_buffers.borrow_mut().pop();
        let start_of = |buffer: &ArrayBuffer, length| {
            Uint8Array::new_with_byte_offset_and_length(buffer, 0, length)
        };
        let pieces = if REUSED_BYTES.contains(&length) {
            let buffer = spare
                .filter(|spare| spare.byte_length() >= length)
                .unwrap_or_else(|| ArrayBuffer::new(length + length / 8));
            let piece = start_of(&buffer, length);
            piece.copy_from(payload);
            vec![piece]
        } else {
            let returned = spare.map(|spare| start_of(&spare, 0));
            [payload.into()].into_iter().chain(returned).collect()
        };
        post(message, &pieces, |parts, buffers| {
            self.port.post_message_with_transferable(parts, buffers)
        });
    }
}

impl Drop for PeerPort {
    fn drop(&mut self) {
        self.port.set_onmessage(None);
        self.port.close();
    }
}
