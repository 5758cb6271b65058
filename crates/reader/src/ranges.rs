//! A file's byte ranges, with near ones fetched together.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::try_join_all;
use icesonde_core::{Cause, MAX_READ_BYTES, Problem, Result, Storage};

use crate::tail::{Framing, read_tail};

/// Holds most footers, and all of the smallest files.
const TAIL_BYTES: u64 = 32 << 10;
/// Unwanted bytes between two ranges that cost less than another request.
const MAX_GAP: u64 = 16 << 10;
/// Past this, separate requests keep more connections busy.
const MAX_MERGED: u64 = 16 << 20;

pub(crate) struct RangedFile {
    storage: Arc<dyn Storage>,
    location: String,
    /// The true size, which may differ from the recorded one.
    pub size: u64,
    pub tail: Bytes,
}

impl RangedFile {
    pub(crate) async fn open(
        storage: Arc<dyn Storage>,
        location: &str,
        recorded_size: Option<u64>,
        framing: &Framing,
    ) -> Result<Self> {
        let (size, tail) =
            read_tail(&*storage, location, recorded_size, framing, TAIL_BYTES).await?;
        Ok(Self {
            storage,
            location: location.to_owned(),
            size,
            tail,
        })
    }

    pub(crate) async fn read_one(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.read(&[range]).await?.pop().unwrap_or_default())
    }

    /// In the order asked. The ranges come from the file, and may be wrong.
    pub(crate) async fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        if ranges
            .iter()
            .any(|range| range.start > range.end || range.end > self.size)
        {
            return Err(Problem::new(
                Cause::Corrupt,
                "its footer points to bytes that it does not have",
            ));
        }
        let tail_start = self.size - self.tail.len() as u64;
        let merged = merge(
            ranges
                .iter()
                .filter(|range| range.start < tail_start && !range.is_empty())
                .cloned()
                .collect(),
        );
        let parts = try_join_all(merged.iter().map(|range| self.fetch(range.clone()))).await?;
        let cut = |range: &Range<u64>| {
            let holder = merged
                .iter()
                .zip(&parts)
                .find(|(whole, _)| whole.start <= range.start && range.end <= whole.end);
            let (start, bytes) = holder.map_or((tail_start, &self.tail), |(whole, part)| {
                (whole.start, part)
            });
            if range.is_empty() {
                Bytes::new()
            } else {
                bytes.slice((range.start - start) as usize..(range.end - start) as usize)
            }
        };
        Ok(ranges.iter().map(cut).collect())
    }

    async fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        let length = range.end - range.start;
        if length > MAX_READ_BYTES {
            return Err(Problem::past_read_limit());
        }
        let bytes = self.storage.read_range(&self.location, range).await?.bytes;
        if bytes.len() as u64 != length {
            return Err(Problem::new(
                Cause::Truncated,
                "it ends before the bytes that its footer points to",
            ));
        }
        Ok(bytes)
    }
}

fn merge(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let is_near = next.start <= last.end + MAX_GAP && next.end - last.start <= MAX_MERGED;
        if is_near {
            last.end = last.end.max(next.end);
        }
        is_near
    });
    ranges
}
