//! Reads the footer of a Puffin file.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::compression::unpack;
use crate::lenient::text_map;
use crate::snapshot::{SnapshotId, optional_id};
use crate::{Error, Result, json};

/// The bytes that start a Puffin file, and that start and end its footer.
pub const MAGIC: &[u8; 4] = b"PFA1";
/// The bytes that follow the footer's payload: its size, the flags and the magic.
pub const TAIL_LENGTH: usize = 12;

/// What a Puffin footer, or table metadata's copy of it, says of one blob.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct BlobMetadata {
    /// The kind of blob, such as `deletion-vector-v1`.
    #[serde(rename = "type")]
    pub blob_type: String,
    /// The ids of the columns that the blob was computed from.
    #[serde(default)]
    pub fields: Vec<i32>,
    /// The snapshot that the blob was computed from. A deletion vector has none.
    #[serde(default, deserialize_with = "optional_id")]
    pub snapshot_id: Option<SnapshotId>,
    /// Where the blob starts in the file. Table metadata's copy has no offset, length or codec.
    pub offset: Option<u64>,
    /// The blob's length in bytes, as it is stored.
    pub length: Option<u64>,
    /// The codec that the blob is compressed with, if any.
    pub compression_codec: Option<String>,
    /// Further facts about the blob, such as its `ndv` or its `cardinality`.
    #[serde(default, deserialize_with = "text_map")]
    pub properties: BTreeMap<String, String>,
}

/// The payload of a Puffin file's footer.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct FileMetadata {
    /// A description of each blob in the file.
    pub blobs: Vec<BlobMetadata>,
    /// Facts about the whole file, such as `created-by`.
    #[serde(default, deserialize_with = "text_map")]
    pub properties: BTreeMap<String, String>,
}

/// The last bytes of a Puffin file, which the payload directly precedes.
#[derive(Debug, Clone, Copy)]
pub struct PuffinTail {
    /// The payload's length in bytes, as it is stored.
    pub payload_size: u32,
    is_compressed: bool,
}

impl PuffinTail {
    /// Reads the tail from a file's last bytes. Returns `None` unless they end as Puffin does.
    pub fn read(end: &[u8]) -> Option<Self> {
        let (rest, flags) = end.strip_suffix(MAGIC)?.split_last_chunk::<4>()?;
        Some(Self {
            payload_size: u32::from_le_bytes(*rest.last_chunk()?),
            is_compressed: flags[0] & 1 == 1,
        })
    }

    /// Parses the `payload_size` bytes that precede the tail, and unpacks them first if need be.
    pub fn read_payload(self, payload: &[u8]) -> Result<FileMetadata> {
        let mut unpacked = Vec::new();
        let text = if self.is_compressed {
            let decoder = lz4_flex::frame::FrameDecoder::new(payload);
            unpack("LZ4", decoder, &mut unpacked)?;
            &unpacked
        } else {
            payload
        };
        json::check_size(text)?;
        let invalid =
            |error| Error::corrupt(format!("the file's Puffin footer is not valid ({error})"));
        serde_json::from_slice(text)
            .map_err(|error| json::too_deep(&error).unwrap_or(invalid(error)))
    }
}
