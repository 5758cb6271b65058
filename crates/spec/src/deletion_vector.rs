//! Reads Puffin's `deletion-vector-v1` blob.

use roaring::RoaringTreemap;

use crate::{Error, Result};

/// The bytes between a blob's length and its bitmaps.
pub(crate) const MAGIC: [u8; 4] = [0xd1, 0xd3, 0x39, 0x64];

/// Returns the deleted positions. `blob` is the `content_size_in_bytes` bytes at the entry's
/// `content_offset`.
pub fn read(blob: &[u8]) -> Result<RoaringTreemap> {
    let corrupt = |what: &str| Error::corrupt(format!("a deletion vector in the file {what}"));
    let framed = blob
        .split_first_chunk()
        .and_then(|(length, rest)| Some((length, rest.split_last_chunk()?)));
    let (length, (body, checksum)) = framed.ok_or_else(|| corrupt("is too short"))?;
    let bitmaps = body
        .strip_prefix(&MAGIC)
        .ok_or_else(|| corrupt("has the wrong magic bytes"))?;
    if u32::from_be_bytes(*length) as usize != body.len() {
        return Err(corrupt(
            "has a different length than its manifest entry says",
        ));
    }
    if crc32fast::hash(body) != u32::from_be_bytes(*checksum) {
        return Err(corrupt("fails its checksum"));
    }
    RoaringTreemap::deserialize_from(bitmaps).map_err(|_| corrupt("is not a Roaring bitmap"))
}
