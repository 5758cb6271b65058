//! A file's bytes in JavaScript's memory, from where they can be transferred to a worker.

use std::any::Any;

use icesonde_client::Connection;
use icesonde_client::platform::{ResponseBody, WantedBytes};
use icesonde_core::Result;
use js_sys::Uint8Array;

/// Bytes outside WebAssembly's memory, in the pieces that they came in.
#[derive(Clone, Default)]
pub struct JsBytes(pub Vec<Uint8Array>);

impl JsBytes {
    /// Counts the bytes in all the pieces.
    pub fn size(&self) -> u64 {
        self.0.iter().map(|piece| u64::from(piece.length())).sum()
    }

    /// Makes a copy, which can be transferred to a worker while these stay.
    pub fn copied(&self) -> Self {
        let joined = Uint8Array::new_with_length(self.size() as u32);
        let mut offset = 0;
        for piece in &self.0 {
            joined.set(piece, offset);
            offset += piece.length();
        }
        joined.into()
    }
}

impl From<Uint8Array> for JsBytes {
    fn from(piece: Uint8Array) -> Self {
        Self(vec![piece])
    }
}

impl From<&[u8]> for JsBytes {
    fn from(bytes: &[u8]) -> Self {
        Uint8Array::from(bytes).into()
    }
}

impl ResponseBody for JsBytes {
    fn to_vec(&self) -> Vec<u8> {
        match &self.0[..] {
            [only] => only.to_vec(),
            pieces => Vec::from_iter(pieces.iter().map(Uint8Array::to_vec)).concat(),
        }
    }
}

/// What one read of a file gave.
pub struct FileBytes {
    /// The size in bytes of the whole file, if the store revealed it.
    pub file_size: Option<u64>,
    /// The bytes that were asked for.
    pub bytes: JsBytes,
}

/// Reads a file or a part of it. Bytes that the browser delivered stay in JavaScript's memory.
pub async fn read_file(
    connection: &Connection,
    location: &str,
    wanted: WantedBytes,
) -> Result<FileBytes> {
    let response = connection.read(location, wanted).await?;
    let bytes = match (&*response.body as &dyn Any).downcast_ref::<JsBytes>() {
        Some(bytes) => bytes.clone(),
        None => response.body.to_vec()[..].into(),
    };
    Ok(FileBytes {
        file_size: response.file_size,
        bytes,
    })
}
