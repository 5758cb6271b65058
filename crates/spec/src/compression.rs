//! Decompresses data, within a limit on its unpacked size.

use std::cell::RefCell;
use std::io::{ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;
use flate2::{Decompress, FlushDecompress, Status};

use crate::{Error, Result};

/// The most that a metadata file, an Avro block or a Puffin footer may unpack to.
const MAX_UNPACKED_BYTES: usize = 512 << 20;

/// Unpacks a gzip file, which may have several members.
pub(crate) fn gunzip(packed: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    unpack("gzip", MultiGzDecoder::new(packed), &mut bytes)?;
    Ok(bytes)
}

thread_local! {
    /// The inflater is reused, because making one costs as much as inflating a small block.
    static INFLATER: RefCell<Decompress> = RefCell::new(Decompress::new(false));
}

/// Unpacks raw deflate data into the start of `buffer`, which only grows, and returns that part.
pub(crate) fn inflate<'a>(packed: &[u8], buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let length = INFLATER.with_borrow_mut(|inflater| {
        inflater.reset(false);
        loop {
            let read = inflater.total_in() as usize;
            let written = inflater.total_out() as usize;
            if written == buffer.len() {
                let growth = written
                    .max(packed.len() + 1)
                    .min(MAX_UNPACKED_BYTES + 1 - written);
                buffer
                    .try_reserve_exact(growth)
                    .map_err(|_| out_of_memory("deflate"))?;
                buffer.resize(written + growth, 0);
            }

            let status = inflater.decompress(
                &packed[read..],
                &mut buffer[written..],
                FlushDecompress::Finish,
            );
            let written = inflater.total_out() as usize;
            check_unpacked_size(written)?;
            match status.map_err(|error| damaged("deflate", error))? {
                Status::StreamEnd => return Ok(written),
                _ if written < buffer.len() => return Err(ends_early("deflate")),
                _ => {}
            }
        }
    })?;
    Ok(&buffer[..length])
}

fn ends_early(codec: &str) -> Error {
    Error::Truncated(format!("the file's {codec} data ends early"))
}

fn out_of_memory(codec: &str) -> Error {
    Error::TooLarge(format!("the file's {codec} data does not fit in memory"))
}

fn damaged(codec: &str, error: impl std::fmt::Display) -> Error {
    Error::corrupt(format!(
        "the file's {codec} data cannot be decompressed ({error})"
    ))
}

/// Replaces the content of `out` with all that `decoder` yields. An error names `codec`.
pub(crate) fn unpack(codec: &str, decoder: impl Read, out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    decoder
        .take(MAX_UNPACKED_BYTES as u64 + 1)
        .read_to_end(out)
        .map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => ends_early(codec),
            ErrorKind::OutOfMemory => out_of_memory(codec),
            _ => damaged(codec, error),
        })?;
    check_unpacked_size(out.len())
}

/// Fails if `size`, in bytes, is more than one piece of data may unpack to.
pub(crate) fn check_unpacked_size(size: usize) -> Result<()> {
    if size > MAX_UNPACKED_BYTES {
        return Err(Error::TooLarge(format!(
            "the file decompresses to more than the limit of {} MiB",
            MAX_UNPACKED_BYTES >> 20
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::DeflateEncoder;

    use super::*;

    #[test]
    fn one_buffer_serves_blocks_of_any_size_and_a_cut_one_is_an_error() {
        let mut buffer = Vec::new();
        for length in [0_usize, 1, 5000, 3_000_000, 70_000, 2] {
            let plain =
                Vec::from_iter((0..length).map(|index| (index % 30_011 * index / 977) as u8));
            let mut packed = Vec::new();
            DeflateEncoder::new(&plain[..], Compression::fast())
                .read_to_end(&mut packed)
                .unwrap();
            assert!(inflate(&packed, &mut buffer).unwrap() == plain, "{length}");
            assert!(
                matches!(
                    inflate(&packed[..packed.len() / 2], &mut buffer),
                    Err(Error::Truncated(_))
                ),
                "{length}"
            );
        }
        assert!(matches!(
            inflate(&[0xff; 9], &mut buffer),
            Err(Error::Corrupt(_))
        ));
    }
}
