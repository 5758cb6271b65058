//! Writes a Puffin file of deletion vectors.

use std::ops::Range;

use roaring::RoaringTreemap;
use serde_json::{Value as Json, json};

use crate::reserved::POS;
use crate::{Error, Result, deletion_vector, puffin};

/// Deletion vectors that have been encoded, and are yet to be stored.
pub struct WrittenVectors {
    /// The whole Puffin file.
    pub bytes: Vec<u8>,
    /// The range of bytes that each vector's blob takes in the file, in the order given.
    pub blob_ranges: Vec<Range<u64>>,
}

/// Encodes vectors, each of which comes with its data file's path, as one Puffin file.
pub fn write_vectors<'a>(
    vectors: impl IntoIterator<Item = (&'a str, &'a RoaringTreemap)>,
) -> Result<WrittenVectors> {
    let mut file = puffin::MAGIC.to_vec();
    let mut blob_ranges = Vec::new();
    let mut blobs = Vec::new();
    for (data_file, positions) in vectors {
        let start = file.len() as u64;
        append_blob(&mut file, positions)?;
        let end = file.len() as u64;
        blobs.push(json!({
            "type": "deletion-vector-v1",
            "fields": [POS],
            "snapshot-id": -1,
            "sequence-number": -1,
            "offset": start,
            "length": end - start,
            "properties": {
                "referenced-data-file": data_file,
                "cardinality": positions.len().to_string(),
            },
        }));
        blob_ranges.push(start..end);
    }
    append_footer(&mut file, &blobs);
    Ok(WrittenVectors {
        bytes: file,
        blob_ranges,
    })
}

/// Appends a vector's length, its magic and bitmaps, and their checksum.
fn append_blob(file: &mut Vec<u8>, positions: &RoaringTreemap) -> Result<()> {
    let too_large = || Error::TooLarge("a deletion vector does not fit in memory".into());
    let mut positions = positions.clone();
    positions.optimize();
    let mut body = deletion_vector::MAGIC.to_vec();
    positions
        .serialize_into(&mut body)
        .map_err(|_| too_large())?;
    let length = u32::try_from(body.len()).map_err(|_| too_large())?;

    file.extend(length.to_be_bytes());
    file.extend(&body);
    file.extend(crc32fast::hash(&body).to_be_bytes());
    Ok(())
}

/// Appends a footer that is not compressed.
fn append_footer(file: &mut Vec<u8>, blobs: &[Json]) {
    let created_by = concat!("Icesonde ", env!("CARGO_PKG_VERSION"));
    let payload = json!({ "blobs": blobs, "properties": { "created-by": created_by } }).to_string();
    let flags = [0_u8; 4];
    file.extend(puffin::MAGIC);
    file.extend(payload.as_bytes());
    file.extend((payload.len() as u32).to_le_bytes());
    file.extend(flags);
    file.extend(puffin::MAGIC);
}
