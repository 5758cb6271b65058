use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_spec::puffin::{FileMetadata, MAGIC, PuffinTail, TAIL_LENGTH};

use crate::problem;
use crate::tail::{Framing, read_before, read_tail};

const FRAMING: Framing = Framing {
    name: "Puffin",
    magics: &[MAGIC],
    tail_length: TAIL_LENGTH as u64,
    after_magic: 0,
    is_unmarked_end: |_| false,
};

pub struct PuffinFooter {
    /// The true size, which may differ from the recorded one.
    pub file_size: u64,
    pub metadata: FileMetadata,
}

impl PuffinFooter {
    pub async fn read(
        storage: &dyn Storage,
        location: &str,
        recorded_size: Option<u64>,
    ) -> Result<Self> {
        let (file_size, end) = read_tail(
            storage,
            location,
            recorded_size,
            &FRAMING,
            FRAMING.tail_length,
        )
        .await?;
        let tail = PuffinTail::read(&end);
        let tail = tail.ok_or_else(|| {
            Problem::new(Cause::Corrupt, "it has no Puffin footer").in_file(location)
        })?;
        let payload = read_before(
            storage,
            location,
            file_size - FRAMING.tail_length,
            tail.payload_size.into(),
        )
        .await?;
        Ok(Self {
            file_size,
            metadata: tail
                .read_payload(&payload)
                .map_err(|error| problem(location, error))?,
        })
    }
}
