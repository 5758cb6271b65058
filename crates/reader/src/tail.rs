use std::ops::Range;

use bytes::Bytes;
use icesonde_core::{Cause, Problem, Result, Storage};

/// The most that a footer or a page index may take.
pub(crate) const MAX_FOOTER_BYTES: u64 = 128 << 20;

/// How a file format starts and ends.
pub(crate) struct Framing {
    pub name: &'static str,
    pub magics: &'static [&'static [u8]],
    pub tail_length: u64,
    /// How many bytes follow the closing magic.
    pub after_magic: usize,
    /// Whether these last bytes are an end that an early version wrote without the closing magic.
    pub is_unmarked_end: fn(&[u8]) -> bool,
}

/// The file's true size and its last `wanted` bytes, or all of a shorter one. `recorded_size` saves a request when it
/// is right.
pub(crate) async fn read_tail(
    storage: &dyn Storage,
    location: &str,
    recorded_size: Option<u64>,
    framing: &Framing,
    wanted: u64,
) -> Result<(u64, Bytes)> {
    let is_tail = |bytes: &Bytes, size: u64| {
        let is_marked = || {
            framing
                .magics
                .iter()
                .any(|magic| bytes[..bytes.len() - framing.after_magic].ends_with(magic))
        };
        bytes.len() as u64 == wanted.min(size) && (is_marked() || (framing.is_unmarked_end)(bytes))
    };
    let mut revealed_size = None;
    if let Some(size) = recorded_size.filter(|size| *size >= framing.tail_length) {
        // One byte more than there should be: getting it shows that the file goes on.
        let part = storage
            .read_range(
                location,
                size.saturating_sub(wanted)..size.saturating_add(1),
            )
            .await?;
        if is_tail(&part.bytes, size) {
            return Ok((size, part.bytes));
        }
        revealed_size = part.file_size;
    }
    let size = match revealed_size {
        Some(size) => size,
        None => storage.size(location).await?,
    };
    if size >= framing.tail_length {
        let bytes = storage
            .read_range(location, size.saturating_sub(wanted)..size)
            .await?
            .bytes;
        if is_tail(&bytes, size) {
            return Ok((size, bytes));
        }
    }
    let start = storage.read_range(location, 0..4).await?.bytes;
    let (name, a) = (
        framing.name,
        if framing.name.starts_with('O') {
            "an"
        } else {
            "a"
        },
    );
    let problem = match recorded_size {
        _ if size == 0 => Problem::new(Cause::Truncated, "the file is empty"),
        _ if start.starts_with(b"AGS1") => {
            Problem::new(Cause::Unsupported, "the file is encrypted")
        }
        _ if !framing.magics.iter().any(|magic| start.starts_with(magic)) => {
            Problem::new(Cause::Corrupt, format!("it is not {a} {name} file"))
        }
        Some(recorded) if size < recorded => Problem::new(
            Cause::Truncated,
            format!("it has {size} of its {recorded} recorded bytes, and no {name} footer"),
        ),
        _ => Problem::new(
            Cause::Truncated,
            format!("it starts as {a} {name} file, but does not end with a footer"),
        ),
    };
    Err(problem.in_file(location))
}

/// The `length` bytes that end at `end`, both of which come from the file and may be wrong.
pub(crate) fn footer_range(end: u64, length: u64) -> Result<Range<u64>> {
    let impossible = || {
        Problem::new(
            Cause::Corrupt,
            format!("its footer claims an impossible {length} bytes"),
        )
    };
    let start = end
        .checked_sub(length)
        .filter(|_| length > 0)
        .ok_or_else(impossible)?;
    check_footer_length(length).map(|()| start..end)
}

pub(crate) async fn read_before(
    storage: &dyn Storage,
    location: &str,
    end: u64,
    length: u64,
) -> Result<Bytes> {
    read_exactly(
        storage,
        location,
        footer_range(end, length).map_err(|problem| problem.in_file(location))?,
    )
    .await
}

pub(crate) fn check_footer_length(length: u64) -> Result<()> {
    if length > MAX_FOOTER_BYTES {
        let detail = format!(
            "its footer or page index is past the limit of {} MiB",
            MAX_FOOTER_BYTES >> 20
        );
        return Err(Problem::new(Cause::TooLarge, detail));
    }
    Ok(())
}

pub(crate) async fn read_exactly(
    storage: &dyn Storage,
    location: &str,
    range: Range<u64>,
) -> Result<Bytes> {
    let length = range.end - range.start;
    check_footer_length(length).map_err(|problem| problem.in_file(location))?;
    let bytes = storage.read_range(location, range).await?.bytes;
    if bytes.len() as u64 != length {
        return Err(Problem::new(
            Cause::Truncated,
            "it ends before the bytes that its footer points to",
        )
        .in_file(location));
    }
    Ok(bytes)
}
