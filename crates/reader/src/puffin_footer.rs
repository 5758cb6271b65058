//! Reads the footer of a Puffin file, which lists its blobs.

use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_spec::puffin::{FileMetadata, MAGIC, PuffinTail, TAIL_LENGTH};

use crate::errors::format_problem;
use crate::tail::{FileTail, Framing, read_footer_bytes, read_tail};

const FRAMING: Framing = Framing {
    name: "Puffin",
    magics: &[MAGIC],
    tail_length: TAIL_LENGTH as u64,
    bytes_after_magic: 0,
    is_unmarked_end: |_| false,
};

/// The decoded footer of a Puffin file.
pub struct PuffinFooter {
    /// The file's true size in bytes, which may differ from the recorded one.
    pub file_size: u64,
    /// The file's properties, and the description of each of its blobs.
    pub metadata: FileMetadata,
}

impl PuffinFooter {
    /// Reads the footer and no blob, in two requests when `recorded_size` is right.
    pub async fn read(
        storage: &dyn Storage,
        location: &str,
        recorded_size: Option<u64>,
    ) -> Result<Self> {
        let FileTail { file_size, bytes } = read_tail(
            storage,
            location,
            recorded_size,
            &FRAMING,
            FRAMING.tail_length,
        )
        .await?;
        let Some(tail) = PuffinTail::read(&bytes) else {
            return Err(
                Problem::new(Cause::Corrupt, "the file has no Puffin footer").in_file(location),
            );
        };

        let payload_end = file_size - FRAMING.tail_length;
        let payload =
            read_footer_bytes(storage, location, payload_end, tail.payload_size.into()).await?;
        let metadata = tail
            .read_payload(&payload)
            .map_err(|error| format_problem(location, error))?;
        Ok(Self {
            file_size,
            metadata,
        })
    }
}
