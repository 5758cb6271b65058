//! Reads byte ranges of a file, and fetches those that are near each other together.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::try_join_all;
use icesonde_core::{Cause, MAX_READ_BYTES, Problem, Result, Storage};

use crate::data_file::DataFile;
use crate::tail::{Framing, ends_too_early, read_tail};

/// A tail of this length holds most footers, and all of the smallest files.
const TAIL_BYTES: u64 = 32 << 10;
/// A gap between two ranges is fetched with them, which saves a request, if it is no longer than
/// half of both together. That length is kept within these bounds.
const MIN_GAP_BYTES: u64 = 16 << 10;
const MAX_GAP_BYTES: u64 = 1 << 20;
/// Past this length, separate requests keep more connections busy.
const MAX_MERGED_BYTES: u64 = 16 << 20;

/// A Parquet or ORC file whose true size is known, and whose last bytes are in memory.
pub(crate) struct RangedFile {
    storage: Arc<dyn Storage>,
    location: String,
    /// The true size, which may differ from the recorded one.
    pub size: u64,
    /// The file's last bytes. A range that lies within them costs no request.
    pub tail: Bytes,
}

impl RangedFile {
    /// Reads the file's tail. It is an error if the file does not end as `framing` says.
    pub(crate) async fn open(
        storage: Arc<dyn Storage>,
        file: &DataFile,
        framing: &Framing,
    ) -> Result<Self> {
        let tail = read_tail(&*storage, &file.location, file.size, framing, TAIL_BYTES).await?;
        Ok(Self {
            storage,
            location: file.location.clone(),
            size: tail.file_size,
            tail: tail.bytes,
        })
    }

    /// Reads one range, as [`Self::read_ranges`] does.
    pub(crate) async fn read_range(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.read_ranges(&[range]).await?.pop().unwrap_or_default())
    }

    /// Returns the bytes of each range, in the order asked. The ranges come from the file and may
    /// be wrong, so one that is not within it is an error.
    pub(crate) async fn read_ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let is_invalid = |range: &Range<u64>| range.start > range.end || range.end > self.size;
        if ranges.iter().any(is_invalid) {
            let detail = "the footer points to bytes outside the file";
            return Err(Problem::new(Cause::Corrupt, detail));
        }

        let tail_start = self.size - self.tail.len() as u64;
        let missing = ranges
            .iter()
            .filter(|range| range.start < tail_start && !range.is_empty());
        let requests = merge_near_ranges(missing.cloned().collect());
        let responses =
            try_join_all(requests.iter().map(|range| self.fetch(range.clone()))).await?;

        let bytes_of = |range: &Range<u64>| {
            if range.is_empty() {
                return Bytes::new();
            }
            let covering = requests
                .iter()
                .position(|request| request.start <= range.start && range.end <= request.end);
            let (offset, bytes) = match covering {
                Some(index) => (requests[index].start, &responses[index]),
                None => (tail_start, &self.tail),
            };
            bytes.slice((range.start - offset) as usize..(range.end - offset) as usize)
        };
        Ok(ranges.iter().map(bytes_of).collect())
    }

    async fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        let length = range.end - range.start;
        if length > MAX_READ_BYTES {
            return Err(Problem::past_read_limit());
        }
        let bytes = self.storage.read_range(&self.location, range).await?.bytes;
        if bytes.len() as u64 != length {
            return Err(ends_too_early());
        }
        Ok(bytes)
    }
}

fn merge_near_ranges(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, merged| {
        let lengths = (merged.end - merged.start) + (next.end - next.start);
        let max_gap = (lengths / 2).clamp(MIN_GAP_BYTES, MAX_GAP_BYTES);
        let is_near =
            next.start <= merged.end + max_gap && next.end - merged.start <= MAX_MERGED_BYTES;
        if is_near {
            merged.end = merged.end.max(next.end);
        }
        is_near
    });
    ranges
}
