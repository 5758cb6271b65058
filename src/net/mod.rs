//! Every request and every read of a local file goes through here.

mod http;
pub mod local;
pub mod log;
mod platform;
mod queue;
pub mod site;

use std::any::Any;

use icesonde_client::Connection;
use icesonde_client::platform::{ResponseBody, WantedBytes};
use icesonde_core::Result;
use js_sys::Uint8Array;

pub use self::platform::BrowserPlatform;

/// Bytes outside WebAssembly's memory, in the pieces that they came in.
#[derive(Clone, Default)]
pub struct JsBytes(Vec<Uint8Array>);

impl JsBytes {
    pub fn size(&self) -> u64 {
        self.0.iter().map(|piece| u64::from(piece.length())).sum()
    }

    /// A copy with a buffer of its own, which can be transferred to a worker.
    pub fn joined(&self) -> Uint8Array {
        let whole = Uint8Array::new_with_length(self.size() as u32);
        self.0.iter().fold(0, |offset, piece| {
            whole.set(piece, offset);
            offset + piece.length()
        });
        whole
    }

    /// As [`Self::joined`], with no copy of a lone piece that fills its buffer.
    pub fn into_joined(self) -> Uint8Array {
        match &self.0[..] {
            [only] if only.length() == only.buffer().byte_length() => only.clone(),
            _ => self.joined(),
        }
    }
}

impl ResponseBody for JsBytes {
    fn to_vec(&self) -> Vec<u8> {
        Vec::from_iter(self.0.iter().map(Uint8Array::to_vec)).concat()
    }
}

/// The file's size, if the store revealed it, and the bytes.
pub async fn read(
    connection: &Connection,
    location: &str,
    want: WantedBytes,
) -> Result<(Option<u64>, JsBytes)> {
    let reply = connection.read(location, want).await?;
    let outside = (&*reply.body as &dyn Any).downcast_ref::<JsBytes>();
    let bytes = outside
        .cloned()
        .unwrap_or_else(|| JsBytes(vec![reply.body.to_vec()[..].into()]));
    Ok((reply.file_size, bytes))
}
