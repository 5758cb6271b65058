//! Parquet files: the wanted leaves, of the row groups and pages that might match.

use std::iter;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use futures::FutureExt;
use icesonde_core::{Cause, Problem, Result, Storage};
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, RowSelection, RowSelectionPolicy};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    ColumnChunkMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataBuilder,
    ParquetMetaDataPushDecoder, RowGroupMetaData,
};

use super::intervals::{IntervalColumn, with_intervals_as_bytes, with_intervals_as_text};
use super::pruning::RowGroupPruner;
use super::repairs::repaired;
use super::schema::{reader_metadata, stored};
use crate::formats::{
    DataFile, FieldIds, FileDecoder, ReadRequest, RowChunks, Split, batch_rows, ready,
};
use crate::parquet_footer::{FRAMING, decode_footer, footer_length};
use crate::ranges::RangedFile;
use crate::tail::footer_range;
use crate::undecodable;

/// For fewer wanted bytes than this, the page index costs more than it can save.
const WORTH_INDEX_BYTES: u64 = 64 << 10;
const MAX_ROW_BYTES: u64 = 256 << 20;

pub(crate) async fn read_footer(
    storage: Arc<dyn Storage>,
    file: &DataFile,
) -> Result<(RangedFile, ParquetMetaData)> {
    let file = RangedFile::open(storage, &file.location, file.size, &FRAMING).await?;
    let end = file.size - FOOTER_SIZE as u64;
    let footer = footer_range(end, footer_length(&file.tail)?)?;
    let encoded = file.read_one(footer.clone()).await?;
    let (metadata, has_encryption) = decode_footer(&encoded)?;
    if has_encryption {
        return Err(Problem::new(
            Cause::Unsupported,
            "it has encrypted Parquet columns",
        ));
    }
    if metadata
        .row_groups()
        .iter()
        .any(|group| group.num_rows() < 0)
    {
        return Err(Problem::new(
            Cause::Corrupt,
            "a row group has a negative number of rows",
        ));
    }
    Ok((file, repaired(metadata, footer.start)?))
}

pub(crate) async fn open(
    storage: Arc<dyn Storage>,
    file: &DataFile,
    request: ReadRequest,
) -> Result<Vec<Split>> {
    let (file, metadata) = read_footer(storage, file).await?;
    // A table says itself what its columns are.
    let spans: Rc<[_]> = match *request.ids {
        FieldIds::ByName(_) => IntervalColumn::of_leaves(metadata.file_metadata()).into(),
        FieldIds::Own(_) => Rc::default(),
    };
    let metadata = if spans.is_empty() {
        metadata
    } else {
        with_intervals_as_bytes(metadata)?
    };
    let whole = reader_metadata(metadata, &request.columns)?;
    let stored = request.identify(stored(whole.schema().fields()))?;
    let decoder = FileDecoder::new(request, &stored, |leaves| leaves)?;
    let pruning = RowGroupPruner::new(
        &decoder.request.predicate,
        &decoder.projection.leaf_by_id,
        whole.schema().fields(),
    );
    let limit = decoder.request.limit.unwrap_or(u64::MAX);

    let (mut groups, mut first_rows, mut next_row) = (Vec::new(), Vec::new(), 0_u64);
    for group in whole.metadata().row_groups() {
        if group.num_rows() > 0 && next_row < limit && pruning.keeps_row_group(group) {
            check(group, &decoder.leaves)?;
            groups.push(group.clone());
            first_rows.push(next_row);
        }
        next_row = next_row.saturating_add(group.num_rows() as u64);
    }
    let bytes: Vec<_> = groups
        .iter()
        .map(|group| size(group, &decoder.leaves, ColumnChunkMetaData::compressed_size))
        .collect();
    let mut kept = ParquetMetaDataBuilder::new(whole.metadata().file_metadata().clone())
        .set_row_groups(groups)
        .build();
    if (pruning.has_columns() || next_row > limit)
        && bytes.iter().any(|bytes| *bytes > WORTH_INDEX_BYTES)
    {
        kept = with_page_index(&file, kept).await?;
    }
    let (file, kept) = (
        Rc::new(file),
        reader_metadata(kept, &decoder.request.columns)?,
    );

    let splits =
        first_rows
            .into_iter()
            .zip(bytes)
            .enumerate()
            .filter_map(|(group, (first_row, bytes))| {
                let mut rows = pruning.rows_that_might_match(kept.metadata(), group);
                rows.retain_mut(|range| {
                    range.end = range.end.min(limit - first_row);
                    !range.is_empty()
                });
                let positions: Vec<_> = rows
                    .iter()
                    .map(|range| {
                        first_row.saturating_add(range.start)..first_row.saturating_add(range.end)
                    })
                    .collect();
                (!rows.is_empty()).then(|| match decoder.leaves.is_empty() {
                    true => ready(decoder.clone().constant_chunks(positions)),
                    false => {
                        let run = read_row_group(
                            file.clone(),
                            kept.clone(),
                            group,
                            rows,
                            decoder.clone(),
                            positions,
                            spans.clone(),
                        );
                        Split {
                            bytes,
                            run: run.boxed_local(),
                        }
                    }
                })
            });
    Ok(splits.collect())
}

fn chunks<'a>(
    group: &'a RowGroupMetaData,
    leaves: &'a [usize],
) -> impl Iterator<Item = &'a ColumnChunkMetaData> {
    leaves.iter().filter_map(|leaf| group.columns().get(*leaf))
}

fn size(
    group: &RowGroupMetaData,
    leaves: &[usize],
    of_chunk: fn(&ColumnChunkMetaData) -> i64,
) -> u64 {
    chunks(group, leaves)
        .map(|chunk| of_chunk(chunk).max(0) as u64)
        .fold(0, u64::saturating_add)
}

/// Refuses by name what the decoder would fail on obscurely.
fn check(group: &RowGroupMetaData, leaves: &[usize]) -> Result<()> {
    if size(group, leaves, ColumnChunkMetaData::uncompressed_size) / group.num_rows() as u64
        > MAX_ROW_BYTES
    {
        return Err(Problem::new(
            Cause::TooLarge,
            format!(
                "its rows unpack to more than the limit of {} MiB each",
                MAX_ROW_BYTES >> 20
            ),
        ));
    }
    chunks(group, leaves).try_for_each(|chunk| {
        let refuse = |cause, what: &str| {
            Err(Problem::new(
                cause,
                format!("its column {} {what}", chunk.column_path().string()),
            ))
        };
        match chunk.compression() {
            Compression::LZO => refuse(Cause::Unsupported, "is compressed with LZO"),
            _ if chunk.file_path().is_some_and(|path| !path.is_empty()) => {
                refuse(Cause::Unsupported, "is kept in another file")
            }
            _ if chunk.compressed_size().min(
                chunk
                    .dictionary_page_offset()
                    .unwrap_or(chunk.data_page_offset()),
            ) < 0 =>
            {
                refuse(Cause::Corrupt, "has a negative place or size")
            }
            _ => Ok(()),
        }
    })
}

/// An index that does not decode is done without.
pub(crate) async fn with_page_index(
    file: &RangedFile,
    metadata: ParquetMetaData,
) -> Result<ParquetMetaData> {
    let Ok(decoder) =
        ParquetMetaDataPushDecoder::try_new_with_metadata(file.size, metadata.clone())
    else {
        return Ok(metadata);
    };
    let mut decoder = decoder.with_page_index_policy(PageIndexPolicy::Optional);
    loop {
        match decoder.try_decode() {
            Ok(DecodeResult::Data(indexed)) => return Ok(indexed),
            Ok(DecodeResult::NeedsData(ranges))
                if ranges
                    .iter()
                    .all(|range| !range.is_empty() && range.end <= file.size) =>
            {
                let bytes = file.read(&ranges).await?;
                if decoder.push_ranges(ranges, bytes).is_err() {
                    return Ok(metadata);
                }
            }
            _ => return Ok(metadata),
        }
    }
}

/// `rows` count from the row group's start, and `positions` are the same rows from the file's.
async fn read_row_group(
    file: Rc<RangedFile>,
    metadata: ArrowReaderMetadata,
    index: usize,
    rows: Vec<Range<u64>>,
    decoder: Rc<FileDecoder>,
    positions: Vec<Range<u64>>,
    spans: Rc<[Option<IntervalColumn>]>,
) -> Result<RowChunks> {
    let broken = |error: ParquetError| undecodable("a Parquet row group", error);
    let is_wanted = {
        let (metadata, decoder) = (metadata.clone(), decoder.clone());
        move || {
            decoder
                .request
                .cutoff
                .borrow()
                .as_ref()
                .is_none_or(|cutoff| {
                    RowGroupPruner::new(
                        cutoff,
                        &decoder.projection.leaf_by_id,
                        metadata.schema().fields(),
                    )
                    .keeps_row_group(metadata.metadata().row_group(index))
                })
        }
    };
    if !is_wanted() {
        return Ok(Box::new(iter::empty()));
    }
    let group = metadata.metadata().row_group(index);
    let total = group.num_rows() as u64;
    let step = batch_rows(
        total,
        size(
            group,
            &decoder.leaves,
            ColumnChunkMetaData::uncompressed_size,
        ),
        decoder.leaves.len(),
    );
    let mask = ProjectionMask::leaves(metadata.parquet_schema(), decoder.leaves.iter().copied());
    let mut builder = ParquetPushDecoderBuilder::new_with_metadata(metadata)
        .with_row_groups(vec![index])
        .with_projection(mask)
        .with_batch_size(step);
    if rows.first() != Some(&(0..total)) {
        let rows = rows
            .iter()
            .map(|range| range.start as usize..range.end as usize);
        builder = builder
            .with_row_selection(RowSelection::from_consecutive_ranges(rows, total as usize))
            .with_row_selection_policy(RowSelectionPolicy::Selectors);
    }
    let mut pages = builder.build().map_err(broken)?;
    let reader = loop {
        match pages.try_next_reader().map_err(broken)? {
            DecodeResult::NeedsData(ranges) => {
                let bytes = file.read(&ranges).await?;
                pages.push_ranges(ranges, bytes).map_err(broken)?;
            }
            DecodeResult::Data(reader) => break Some(reader),
            DecodeResult::Finished => break None,
        }
    };
    let spans = Vec::from_iter(
        decoder
            .leaves
            .iter()
            .map(|leaf| spans.get(*leaf).copied().flatten()),
    );
    let batches = reader.into_iter().flatten().map(move |batch| {
        let batch = batch.map_err(|error| undecodable("a Parquet page", error))?;
        Ok((
            with_intervals_as_text(batch.columns(), &spans)?,
            batch.num_rows(),
        ))
    });
    // The group was fetched ahead, so the cutoff may have moved past it since.
    let mut chunks = decoder.chunks(Box::new(batches), positions);
    Ok(Box::new(iter::from_fn(move || {
        if is_wanted() { chunks.next() } else { None }
    })))
}
