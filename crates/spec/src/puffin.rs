//! The footer of a Puffin file.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::compression::unpack;
use crate::lenient::text_map;
use crate::snapshot::{SnapshotId, optional_id};
use crate::{Error, Result, json};

pub const MAGIC: &[u8; 4] = b"PFA1";
/// Payload size, flags and magic.
pub const TAIL_LENGTH: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct BlobMetadata {
    #[serde(rename = "type")]
    pub blob_type: String,
    #[serde(default)]
    pub fields: Vec<i32>,
    #[serde(default, deserialize_with = "optional_id")]
    pub snapshot_id: Option<SnapshotId>,
    /// Table metadata's copy has no offset, length or codec.
    pub offset: Option<u64>,
    pub length: Option<u64>,
    pub compression_codec: Option<String>,
    #[serde(default, deserialize_with = "text_map")]
    pub properties: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct FileMetadata {
    pub blobs: Vec<BlobMetadata>,
    #[serde(default, deserialize_with = "text_map")]
    pub properties: BTreeMap<String, String>,
}

/// The last bytes of a Puffin file, which the payload directly precedes.
#[derive(Debug, Clone, Copy)]
pub struct PuffinTail {
    pub payload_size: u32,
    is_compressed: bool,
}

impl PuffinTail {
    /// `None` unless `end` ends as a Puffin file does.
    pub fn read(end: &[u8]) -> Option<Self> {
        let [a, b, c, d, flags, ..] = *end.strip_suffix(MAGIC)?.last_chunk::<8>()?;
        Some(Self {
            payload_size: u32::from_le_bytes([a, b, c, d]),
            is_compressed: flags & 1 == 1,
        })
    }

    pub fn read_payload(self, payload: &[u8]) -> Result<FileMetadata> {
        let mut unpacked = Vec::new();
        if self.is_compressed {
            unpack(
                "LZ4",
                lz4_flex::frame::FrameDecoder::new(payload),
                &mut unpacked,
            )?;
        }
        let text = if self.is_compressed {
            &unpacked
        } else {
            payload
        };
        json::check_size(text)?;
        let invalid = |error| Error::corrupt(format!("its Puffin footer is not valid ({error})"));
        serde_json::from_slice(text)
            .map_err(|error| json::too_deep(&error).unwrap_or(invalid(error)))
    }
}
