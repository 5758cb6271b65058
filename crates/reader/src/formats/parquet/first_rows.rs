//! Reads the first rows of a large row group that has no page index.
//!
//! Only a page's own header says where the next page starts. So the start of each column chunk is
//! fetched, and more of it until the rows decode.

use std::io::Cursor;
use std::ops::Range;

use arrow::array::RecordBatch;
use bytes::Bytes;
use icesonde_core::Result;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::file::chunk_offset;
use crate::errors::undecodable;
use crate::ranges::RangedFile;

/// What is fetched at first beyond the rows' own share. It holds a page of the usual size, which is
/// a little over 1 MiB before it is compressed.
const FIRST_FETCH_BYTES: u64 = 3 << 19;
const GROWTH_FACTOR: u64 = 4;

/// Some first rows of one row group.
pub(super) struct FirstRows<'a> {
    pub metadata: &'a ArrowReaderMetadata,
    /// The row group's index in `metadata`.
    pub group: usize,
    /// The leaf columns to read.
    pub leaves: &'a [usize],
    /// How many rows are wanted.
    pub rows: usize,
    /// The most rows in one batch.
    pub batch_rows: usize,
}

/// The bytes that have been fetched of each column chunk, after its offset in the file.
#[derive(Clone)]
struct ChunkStarts {
    file_size: u64,
    parts: Vec<(u64, Bytes)>,
}

impl FirstRows<'_> {
    /// Fetches as little as it takes to decode the rows, and returns them.
    pub(super) async fn read(&self, file: &RangedFile) -> Result<Vec<RecordBatch>> {
        let group = self.metadata.metadata().row_group(self.group);
        let chunks: Vec<Range<u64>> = self
            .leaves
            .iter()
            .filter_map(|leaf| group.columns().get(*leaf))
            .map(|chunk| {
                let start = chunk_offset(chunk) as u64;
                start..start.saturating_add(chunk.compressed_size() as u64)
            })
            .collect();
        let mut fetched = ChunkStarts {
            file_size: file.size,
            parts: chunks
                .iter()
                .map(|chunk| (chunk.start, Bytes::new()))
                .collect(),
        };

        let largest = chunks.iter().map(|chunk| chunk.end - chunk.start).max();
        let row_bytes = largest.unwrap_or(0) / (group.num_rows() as u64).max(1);
        let mut length =
            FIRST_FETCH_BYTES.saturating_add(row_bytes.saturating_mul(self.rows as u64));
        loop {
            let missing: Vec<_> = chunks
                .iter()
                .zip(&fetched.parts)
                .map(|(chunk, (_, bytes))| {
                    let end = chunk.end.min(chunk.start.saturating_add(length));
                    chunk.start + bytes.len() as u64..end
                })
                .collect();
            let more = file.read_ranges(&missing).await?;
            for ((_, bytes), more) in fetched.parts.iter_mut().zip(more) {
                *bytes = [&bytes[..], &more].concat().into();
            }

            // A page that is cut off fails as a damaged one does, so only whole chunks tell.
            let is_whole = chunks.iter().all(|chunk| chunk.end - chunk.start <= length);
            match self.decode(fetched.clone()) {
                Ok(batches) => return Ok(batches),
                Err(error) if is_whole => return Err(undecodable("a Parquet page", error)),
                Err(_) => length = length.saturating_mul(GROWTH_FACTOR),
            }
        }
    }

    fn decode(&self, fetched: ChunkStarts) -> parquet::errors::Result<Vec<RecordBatch>> {
        let schema = self.metadata.parquet_schema();
        ParquetRecordBatchReaderBuilder::new_with_metadata(fetched, self.metadata.clone())
            .with_row_groups(vec![self.group])
            .with_projection(ProjectionMask::leaves(schema, self.leaves.iter().copied()))
            .with_batch_size(self.batch_rows.min(self.rows))
            .with_limit(self.rows)
            .build()?
            .map(|batch| Ok(batch?))
            .collect()
    }
}

impl ChunkStarts {
    /// Returns the fetched bytes from `offset` on, if they are at least `length`.
    fn bytes_from(&self, offset: u64, length: usize) -> parquet::errors::Result<Bytes> {
        let rest = |(start, bytes): &(u64, Bytes)| {
            let skipped = usize::try_from(offset.checked_sub(*start)?).ok()?;
            (bytes.len().checked_sub(skipped)? >= length).then(|| bytes.slice(skipped..))
        };
        let found = self.parts.iter().find_map(rest);
        found.ok_or_else(|| ParquetError::EOF("a page lies outside its column chunk".to_owned()))
    }
}

impl Length for ChunkStarts {
    fn len(&self) -> u64 {
        self.file_size
    }
}

impl ChunkReader for ChunkStarts {
    type T = Cursor<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        self.bytes_from(start, 1).map(Cursor::new)
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.bytes_from(start, length)?.slice(..length))
    }
}
