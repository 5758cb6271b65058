//! A Puffin file of deletion vectors.

use std::ops::Range;

use roaring::RoaringTreemap;
use serde_json::json;

use crate::reserved::POS;
use crate::{Error, Result, deletion_vector, puffin};

/// Each vector comes with its data file's path. Gives the file, and where each blob lies in it.
pub fn write_vectors<'a>(
    vectors: impl IntoIterator<Item = (&'a str, &'a RoaringTreemap)>,
) -> Result<(Vec<u8>, Vec<Range<u64>>)> {
    let too_large = || Error::TooLarge("a deletion vector does not fit in memory".into());
    let (mut file, mut blob_ranges, mut blobs) = (puffin::MAGIC.to_vec(), Vec::new(), Vec::new());
    for (data_file, positions) in vectors {
        let (start, mut body, mut positions) = (
            file.len() as u64,
            deletion_vector::MAGIC.to_vec(),
            positions.clone(),
        );
        positions.optimize();
        positions
            .serialize_into(&mut body)
            .map_err(|_| too_large())?;
        file.extend(
            u32::try_from(body.len())
                .map_err(|_| too_large())?
                .to_be_bytes(),
        );
        file.extend(&body);
        file.extend(crc32fast::hash(&body).to_be_bytes());
        blobs.push(json!({
            "type": "deletion-vector-v1", "fields": [POS], "snapshot-id": -1, "sequence-number": -1,
            "offset": start, "length": file.len() as u64 - start,
            "properties": { "referenced-data-file": data_file, "cardinality": positions.len().to_string() },
        }));
        blob_ranges.push(start..file.len() as u64);
    }
    let created_by = concat!("Icesonde ", env!("CARGO_PKG_VERSION"));
    let payload = json!({ "blobs": blobs, "properties": { "created-by": created_by } }).to_string();
    let (length, flags) = ((payload.len() as u32).to_le_bytes(), [0; 4]);
    file.extend(
        [
            puffin::MAGIC,
            payload.as_bytes(),
            &length,
            &flags,
            puffin::MAGIC,
        ]
        .concat(),
    );
    Ok((file, blob_ranges))
}
