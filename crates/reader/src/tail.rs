//! Finds and reads the end of a file whose recorded size may be wrong.

use std::ops::Range;

use bytes::Bytes;
use icesonde_core::{Cause, Problem, Result, Storage};

/// The most that a footer or a page index may take.
pub(crate) const MAX_FOOTER_BYTES: u64 = 128 << 20;
/// The magic that starts a file in Iceberg's AES GCM Stream encryption.
const ENCRYPTED_MAGIC: &[u8] = b"AGS1";

/// How the files of one format start and end.
pub(crate) struct Framing {
    /// The format's name, for messages.
    pub name: &'static str,
    pub magics: &'static [&'static [u8]],
    /// The length in bytes of the fixed part that ends a file, which has the closing magic.
    pub tail_length: u64,
    pub bytes_after_magic: usize,
    /// Tells whether some last bytes are an end that an early version wrote without the magic.
    pub is_unmarked_end: fn(&[u8]) -> bool,
}

impl Framing {
    /// There must be at least `tail_length` bytes.
    fn is_end(&self, last_bytes: &[u8]) -> bool {
        let up_to_magic = &last_bytes[..last_bytes.len() - self.bytes_after_magic];
        self.magics.iter().any(|magic| up_to_magic.ends_with(magic))
            || (self.is_unmarked_end)(last_bytes)
    }

    /// Explains why a file of `size` bytes that begins with `start` does not end as it should.
    fn missing_footer(&self, start: &[u8], size: u64, recorded_size: Option<u64>) -> Problem {
        let name = self.name;
        let article = if name.starts_with('O') { "an" } else { "a" };
        if size == 0 {
            Problem::new(Cause::Truncated, "the file is empty")
        } else if start.starts_with(ENCRYPTED_MAGIC) {
            Problem::new(Cause::Unsupported, "the file is encrypted")
        } else if !self.magics.iter().any(|magic| start.starts_with(magic)) {
            Problem::new(
                Cause::Corrupt,
                format!("the file is not {article} {name} file"),
            )
        } else if let Some(recorded) = recorded_size
            && size < recorded
        {
            let detail = format!(
                "the file has {size} of its {recorded} recorded bytes, and no {name} footer"
            );
            Problem::new(Cause::Truncated, detail)
        } else {
            let detail =
                format!("the file starts as {article} {name} file, but does not end with a footer");
            Problem::new(Cause::Truncated, detail)
        }
    }
}

/// The last bytes of a file, which end as its format says.
pub(crate) struct FileTail {
    /// The file's true size, which may differ from the recorded one.
    pub file_size: u64,
    pub bytes: Bytes,
}

/// Reads the last `length` bytes of a file, or all of a shorter one. `recorded_size` saves a
/// request when it is right. It is an error if the file does not end as `framing` says.
pub(crate) async fn read_tail(
    storage: &dyn Storage,
    location: &str,
    recorded_size: Option<u64>,
    framing: &Framing,
    length: u64,
) -> Result<FileTail> {
    let is_tail = |bytes: &Bytes, file_size: u64| {
        bytes.len() as u64 == length.min(file_size) && framing.is_end(bytes)
    };

    let mut revealed_size = None;
    if let Some(file_size) = recorded_size
        && file_size >= framing.tail_length
    {
        // This asks for one byte more than there should be. Getting it shows that the file goes on.
        let range = file_size.saturating_sub(length)..file_size.saturating_add(1);
        let part = storage.read_range(location, range).await?;
        if is_tail(&part.bytes, file_size) {
            return Ok(FileTail {
                file_size,
                bytes: part.bytes,
            });
        }
        revealed_size = part.file_size;
    }

    let file_size = match revealed_size {
        Some(size) => size,
        None => storage.size(location).await?,
    };
    if file_size >= framing.tail_length {
        let range = file_size.saturating_sub(length)..file_size;
        let bytes = storage.read_range(location, range).await?.bytes;
        if is_tail(&bytes, file_size) {
            return Ok(FileTail { file_size, bytes });
        }
    }

    let start = storage.read_range(location, 0..4).await?.bytes;
    Err(framing
        .missing_footer(&start, file_size, recorded_size)
        .in_file(location))
}

/// Returns the range of the `length` bytes that end at `end`. Both numbers come from the file, so
/// it is an error if the range is empty, starts before the file does, or is past the limit.
pub(crate) fn footer_range(end: u64, length: u64) -> Result<Range<u64>> {
    if length == 0 || length > end {
        let detail = format!("the file's footer claims an impossible {length} bytes");
        return Err(Problem::new(Cause::Corrupt, detail));
    }
    check_footer_length(length)?;
    Ok(end - length..end)
}

/// Reads the [`footer_range`] of `length` bytes that ends at `end`.
pub(crate) async fn read_footer_bytes(
    storage: &dyn Storage,
    location: &str,
    end: u64,
    length: u64,
) -> Result<Bytes> {
    let range = footer_range(end, length).map_err(|problem| problem.in_file(location))?;
    read_exactly(storage, location, range).await
}

/// Refuses a footer or a page index of more than [`MAX_FOOTER_BYTES`].
pub(crate) fn check_footer_length(length: u64) -> Result<()> {
    if length > MAX_FOOTER_BYTES {
        let detail = format!(
            "the file's footer or page index exceeds the limit of {} MiB",
            MAX_FOOTER_BYTES >> 20
        );
        return Err(Problem::new(Cause::TooLarge, detail));
    }
    Ok(())
}

/// Reads a footer or a page index. It is an error if the file ends before `range` does.
pub(crate) async fn read_exactly(
    storage: &dyn Storage,
    location: &str,
    range: Range<u64>,
) -> Result<Bytes> {
    let length = range.end - range.start;
    check_footer_length(length).map_err(|problem| problem.in_file(location))?;
    let bytes = storage.read_range(location, range).await?.bytes;
    if bytes.len() as u64 != length {
        return Err(ends_too_early().in_file(location));
    }
    Ok(bytes)
}

/// Reports that a range which a footer names came back short.
pub(crate) fn ends_too_early() -> Problem {
    Problem::new(
        Cause::Truncated,
        "the file ends before the bytes that its footer points to",
    )
}
