//! Reads a Parquet file's rows: the wanted leaves, of the row groups and pages that might match.

use std::iter;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow::datatypes::Fields;
use futures::FutureExt;
use icesonde_core::{Cause, Problem, Result, Storage};
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, RowSelection, RowSelectionPolicy,
};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::file::{OpenParquetFile, chunk_offset, with_page_index, with_row_groups};
use super::first_rows::FirstRows;
use super::intervals::{IntervalColumn, with_intervals_as_bytes, with_intervals_as_text};
use super::pruning::RowGroupPruner;
use super::schema::{file_fields, reader_metadata, with_dictionaries};
use crate::data_file::{DataFile, FieldIds};
use crate::errors::undecodable;
use crate::formats::decoder::{DecodedBatch, FileDecoder, ready_split, rows_per_batch};
use crate::ranges::RangedFile;
use crate::read_request::{ReadRequest, RowChunks, Split};

/// Up to this many wanted bytes in a row group, the page index costs more than it can save.
const PAGE_INDEX_THRESHOLD_BYTES: u64 = 64 << 10;
/// The most that the wanted columns of an average row may unpack to.
const MAX_ROW_BYTES: u64 = 256 << 20;
/// The first rows of a row group are decoded all at once, if they unpack to no more than this.
const MAX_FIRST_ROWS_BYTES: u64 = 128 << 20;

/// A row group that is not pruned.
struct KeptRowGroup {
    /// The position in the file of the group's first row.
    first_row: u64,
    /// The compressed size of the group's wanted column chunks.
    bytes: u64,
}

/// Reads the file's footer, and its page index if that may pay. Returns a split for each row group
/// that has rows which might match.
pub(crate) async fn plan_row_groups(
    storage: Arc<dyn Storage>,
    file: &DataFile,
    request: ReadRequest,
) -> Result<Vec<Split>> {
    let OpenParquetFile { file, mut metadata } = OpenParquetFile::open(storage, file).await?;
    // Intervals are looked for only outside tables, as a table says itself what its columns are.
    let mut file_intervals = Vec::new();
    if matches!(*request.ids, FieldIds::ByName(_)) {
        file_intervals = IntervalColumn::for_each_leaf(metadata.file_metadata());
        metadata = with_intervals_as_bytes(metadata)?;
    }

    let footer = reader_metadata(metadata, &request.columns)?;
    let arrow_fields = footer.schema().fields();
    let stored = request.assign_ids(file_fields(arrow_fields))?;
    let decoder = FileDecoder::new(request, &stored, |leaves| leaves)?;
    let pruner = RowGroupPruner::new(
        &decoder.request.predicate,
        &decoder.projection.leaf_by_id,
        arrow_fields,
    );
    let limit = decoder.request.limit.unwrap_or(u64::MAX);

    let mut kept_groups = Vec::new();
    let mut kept_group_metadata = Vec::new();
    let mut next_row = 0_u64;
    for group in footer.metadata().row_groups() {
        if group.num_rows() > 0 && next_row < limit && pruner.row_group_might_match(group) {
            check_row_group(group, &decoder.leaves)?;
            kept_groups.push(KeptRowGroup {
                first_row: next_row,
                bytes: wanted_bytes(group, &decoder.leaves, ColumnChunkMetaData::compressed_size),
            });
            kept_group_metadata.push(group.clone());
        }
        next_row = next_row.saturating_add(group.num_rows() as u64);
    }

    let mut kept_metadata = with_row_groups(footer.metadata(), kept_group_metadata);
    let may_skip_pages = pruner.tests_stored_columns() || next_row > limit;
    if may_skip_pages
        && kept_groups
            .iter()
            .any(|group| group.bytes > PAGE_INDEX_THRESHOLD_BYTES)
    {
        kept_metadata = with_page_index(&file, kept_metadata).await?;
    }

    let interval_of = |leaf: &usize| file_intervals.get(*leaf).copied().flatten();
    let mut metadata = reader_metadata(kept_metadata, &decoder.request.columns)?;
    if matches!(*decoder.request.ids, FieldIds::Stored(_)) {
        metadata = with_dictionaries(metadata, &decoder.request.dictionary_ids);
    }
    let reader = Rc::new(RowGroupReader {
        file,
        metadata,
        plain_fields: arrow_fields.clone(),
        intervals: decoder.leaves.iter().map(interval_of).collect(),
        decoder: decoder.clone(),
    });

    let mut splits = Vec::new();
    for (index, group) in kept_groups.iter().enumerate() {
        let mut rows = pruner.rows_that_might_match(reader.metadata.metadata(), index);
        rows.retain_mut(|range| {
            range.end = range.end.min(limit - group.first_row);
            !range.is_empty()
        });
        if !rows.is_empty() {
            splits.push(reader.clone().split(index, group, rows));
        }
    }
    Ok(splits)
}

/// Reads the requested leaves from the row groups of one file.
struct RowGroupReader {
    file: RangedFile,
    /// The footer with only the kept row groups, so that is what a group's index counts in.
    metadata: ArrowReaderMetadata,
    /// The file's fields with no dictionary among them, as the pruner takes them.
    plain_fields: Fields,
    decoder: Rc<FileDecoder>,
    /// An item for each leaf that is read.
    intervals: Vec<Option<IntervalColumn>>,
}

impl RowGroupReader {
    /// Returns the split of `rows`, which count from the start of the row group at `index`.
    fn split(self: Rc<Self>, index: usize, group: &KeptRowGroup, rows: Vec<Range<u64>>) -> Split {
        let position = |row: u64| group.first_row.saturating_add(row);
        let positions: Vec<_> = rows
            .iter()
            .map(|range| position(range.start)..position(range.end))
            .collect();
        if self.decoder.leaves.is_empty() {
            return ready_split(self.decoder.clone().constant_chunks(positions));
        }
        Split {
            bytes: group.bytes,
            run: self.read_row_group(index, rows, positions).boxed_local(),
        }
    }

    /// `rows` count from the row group's start, and `positions` are the same rows from the file's.
    async fn read_row_group(
        self: Rc<Self>,
        index: usize,
        rows: Vec<Range<u64>>,
        positions: Vec<Range<u64>>,
    ) -> Result<RowChunks> {
        if !self.might_meet_cutoff(index) {
            return Ok(Box::new(iter::empty()));
        }
        let batches: Box<dyn Iterator<Item = _>> = match self.first_rows(index, &rows) {
            Some(first_rows) => Box::new(first_rows.read(&self.file).await?.into_iter().map(Ok)),
            None => Box::new(self.fetch_pages(index, &rows).await?.into_iter().flatten()),
        };

        let intervals = self.intervals.clone();
        let batches = batches.map(move |batch| {
            let batch = batch.map_err(|error| undecodable("a Parquet page", error))?;
            Ok(DecodedBatch {
                columns: with_intervals_as_text(batch.columns(), &intervals)?,
                rows: batch.num_rows(),
            })
        });
        let mut chunks = self.decoder.clone().chunks(Box::new(batches), positions);

        // The group was fetched ahead, so the cutoff may have moved past it since.
        Ok(Box::new(iter::from_fn(move || {
            if self.might_meet_cutoff(index) {
                chunks.next()
            } else {
                None
            }
        })))
    }

    fn might_meet_cutoff(&self, index: usize) -> bool {
        let cutoff = self.decoder.request.cutoff.borrow();
        let Some(cutoff) = &*cutoff else {
            return true;
        };
        let leaf_by_id = &self.decoder.projection.leaf_by_id;
        RowGroupPruner::new(cutoff, leaf_by_id, &self.plain_fields)
            .row_group_might_match(self.metadata.metadata().row_group(index))
    }

    /// Returns the way to read `rows` if they are a small start of a large row group, and no page
    /// index says where they end.
    fn first_rows(&self, index: usize, rows: &[Range<u64>]) -> Option<FirstRows<'_>> {
        let [Range { start: 0, end }] = rows else {
            return None;
        };
        let leaves = &self.decoder.leaves;
        let metadata = self.metadata.metadata();
        let group = metadata.row_group(index);
        let group_rows = group.num_rows() as u64;
        let unpacked_bytes = wanted_bytes(group, leaves, ColumnChunkMetaData::uncompressed_size);
        let indexed_columns = metadata.offset_index().and_then(|groups| groups.get(index));

        let pays = indexed_columns.is_none_or(Vec::is_empty)
            && *end <= group_rows / 4
            && (unpacked_bytes / group_rows).saturating_mul(*end) <= MAX_FIRST_ROWS_BYTES;
        pays.then(|| FirstRows {
            metadata: &self.metadata,
            group: index,
            leaves,
            rows: *end as usize,
            batch_rows: rows_per_batch(group_rows, unpacked_bytes, leaves.len()),
        })
    }

    /// Fetches the pages that hold `rows`, and returns their reader, or `None` if there are none.
    async fn fetch_pages(
        &self,
        index: usize,
        rows: &[Range<u64>],
    ) -> Result<Option<ParquetRecordBatchReader>> {
        let undecodable_group = |error: ParquetError| undecodable("a Parquet row group", error);
        let leaves = &self.decoder.leaves;
        let group = self.metadata.metadata().row_group(index);
        let group_rows = group.num_rows() as u64;
        let unpacked_bytes = wanted_bytes(group, leaves, ColumnChunkMetaData::uncompressed_size);

        let mask = ProjectionMask::leaves(self.metadata.parquet_schema(), leaves.iter().copied());
        let mut builder = ParquetPushDecoderBuilder::new_with_metadata(self.metadata.clone())
            .with_row_groups(vec![index])
            .with_projection(mask)
            .with_batch_size(rows_per_batch(group_rows, unpacked_bytes, leaves.len()));
        if rows.first() != Some(&(0..group_rows)) {
            let ranges = rows
                .iter()
                .map(|range| range.start as usize..range.end as usize);
            builder = builder
                .with_row_selection(RowSelection::from_consecutive_ranges(
                    ranges,
                    group_rows as usize,
                ))
                .with_row_selection_policy(RowSelectionPolicy::Selectors);
        }

        let mut pages = builder.build().map_err(undecodable_group)?;
        loop {
            match pages.try_next_reader().map_err(undecodable_group)? {
                DecodeResult::NeedsData(ranges) => {
                    let bytes = self.file.read_ranges(&ranges).await?;
                    pages
                        .push_ranges(ranges, bytes)
                        .map_err(undecodable_group)?;
                }
                DecodeResult::Data(reader) => return Ok(Some(reader)),
                DecodeResult::Finished => return Ok(None),
            }
        }
    }
}

fn wanted_chunks<'a>(
    group: &'a RowGroupMetaData,
    leaves: &'a [usize],
) -> impl Iterator<Item = &'a ColumnChunkMetaData> {
    leaves.iter().filter_map(|leaf| group.columns().get(*leaf))
}

fn wanted_bytes(
    group: &RowGroupMetaData,
    leaves: &[usize],
    chunk_size: fn(&ColumnChunkMetaData) -> i64,
) -> u64 {
    wanted_chunks(group, leaves)
        .map(|chunk| chunk_size(chunk).max(0) as u64)
        .fold(0, u64::saturating_add)
}

/// Refuses by name what the decoder would fail on obscurely. The group must have rows.
fn check_row_group(group: &RowGroupMetaData, leaves: &[usize]) -> Result<()> {
    let unpacked_bytes = wanted_bytes(group, leaves, ColumnChunkMetaData::uncompressed_size);
    if unpacked_bytes / group.num_rows() as u64 > MAX_ROW_BYTES {
        let detail = format!(
            "the file's rows decompress to more than the limit of {} MiB each",
            MAX_ROW_BYTES >> 20
        );
        return Err(Problem::new(Cause::TooLarge, detail));
    }
    wanted_chunks(group, leaves).try_for_each(check_column_chunk)
}

fn check_column_chunk(chunk: &ColumnChunkMetaData) -> Result<()> {
    let refuse = |cause, fault: &str| {
        let detail = format!("the file's column {} {fault}", chunk.column_path().string());
        Err(Problem::new(cause, detail))
    };
    if matches!(chunk.compression(), Compression::LZO) {
        return refuse(Cause::Unsupported, "is compressed with LZO");
    }
    if chunk.file_path().is_some_and(|path| !path.is_empty()) {
        return refuse(Cause::Unsupported, "is kept in another file");
    }
    if chunk.compressed_size() < 0 || chunk_offset(chunk) < 0 {
        return refuse(Cause::Corrupt, "has a negative offset or size");
    }
    Ok(())
}
