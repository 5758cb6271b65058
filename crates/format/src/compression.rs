//! Unpacking, within a limit.

use std::io::{ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result};

/// The most that a metadata file, an Avro block or a Puffin footer may unpack to.
const MAX_UNPACKED_BYTES: usize = 512 << 20;

pub fn gunzip(packed: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    unpack("gzip", MultiGzDecoder::new(packed), &mut bytes).map(|()| bytes)
}

/// Replaces the content of `out` with all that `decoder` yields.
pub(crate) fn unpack(codec: &str, decoder: impl Read, out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    decoder.take(MAX_UNPACKED_BYTES as u64 + 1).read_to_end(out).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => Error::Cut(format!("its {codec} data ends early")),
        ErrorKind::OutOfMemory => Error::TooLarge(format!("its {codec} data does not fit in memory")),
        _ => Error::corrupt(format!("its {codec} data does not unpack ({error})")),
    })?;
    check_unpacked_size(out.len())
}

pub(crate) fn check_unpacked_size(size: usize) -> Result<()> {
    if size > MAX_UNPACKED_BYTES {
        return Err(Error::TooLarge(format!("it unpacks to more than the limit of {} MiB", MAX_UNPACKED_BYTES >> 20)));
    }
    Ok(())
}
