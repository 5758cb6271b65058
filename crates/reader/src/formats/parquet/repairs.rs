//! Repairs the faults in a decoded footer that other readers overlook, and `parquet` would act on.

use icesonde_core::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, RowGroupMetaData,
};

use crate::errors::undecodable;

/// The most that a page's header takes, as Arrow's C++ reader has it.
const MAX_HEADER_BYTES: i64 = 100;

/// Corrects the file's number of rows, and each column chunk's dictionary offset and size.
/// `footer_offset` is where the footer starts.
pub(super) fn repair_metadata(
    metadata: ParquetMetaData,
    footer_offset: u64,
) -> Result<ParquetMetaData> {
    let file = with_summed_row_count(metadata.file_metadata(), metadata.row_groups());
    let has_short_chunks = file.created_by().is_some_and(omits_dictionary_headers);
    let mut groups = metadata.into_builder().take_row_groups();
    let boundaries = chunk_boundaries(&groups, footer_offset);

    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        let start = true_chunk_offset(chunk);
        let next_index = boundaries.partition_point(|boundary| *boundary <= start);
        let next_boundary = boundaries.get(next_index).copied().unwrap_or(start);
        let room = next_boundary.saturating_sub(start);
        let gap = room.saturating_sub(chunk.compressed_size());

        let overlaps_next = gap < 0 && room > 0;
        let lacks_header = has_short_chunks && (1..=MAX_HEADER_BYTES).contains(&gap);
        let has_wrong_size = overlaps_next || lacks_header;
        let dictionary_offset = true_dictionary_offset(chunk);
        if has_wrong_size || dictionary_offset != chunk.dictionary_page_offset() {
            let size = if has_wrong_size {
                room
            } else {
                chunk.compressed_size()
            };
            *chunk = chunk
                .clone()
                .into_builder()
                .set_dictionary_page_offset(dictionary_offset)
                .set_total_compressed_size(size)
                .build()
                .map_err(|error| undecodable("the file's Parquet footer", error))?;
        }
    }
    Ok(ParquetMetaData::new(file, groups))
}

/// Returns the offsets of the footer and of each chunk that has values, in order. No chunk reaches
/// past the next of these.
fn chunk_boundaries(groups: &[RowGroupMetaData], footer_offset: u64) -> Vec<i64> {
    let mut boundaries: Vec<_> = groups
        .iter()
        .flat_map(RowGroupMetaData::columns)
        .filter(|chunk| chunk.num_values() > 0)
        .map(true_chunk_offset)
        .collect();
    boundaries.push(footer_offset as i64);
    boundaries.sort_unstable();
    boundaries
}

/// Before 1.2.9, parquet-mr left a dictionary page's header out of its chunk's size (PARQUET-816).
fn omits_dictionary_headers(created_by: &str) -> bool {
    let Some(version) = created_by.strip_prefix("parquet-mr version ") else {
        return created_by == "parquet-mr";
    };
    let numbers: Option<Vec<u32>> = version
        .split(['.', ' ', '-'])
        .take(3)
        .map(|number| number.parse().ok())
        .collect();
    numbers.is_some_and(|numbers| numbers[..] < [1, 2, 9][..])
}

/// Some writers leave the file's number of rows at 0, which `parquet` takes as a batch's limit.
fn with_summed_row_count(file: &FileMetaData, groups: &[RowGroupMetaData]) -> FileMetaData {
    let rows = groups
        .iter()
        .map(RowGroupMetaData::num_rows)
        .fold(0, i64::saturating_add);
    FileMetaData::new(
        file.version(),
        rows,
        file.created_by().map(str::to_owned),
        file.key_value_metadata().cloned(),
        file.schema_descr_ptr(),
        file.column_orders().cloned(),
    )
}

fn true_chunk_offset(chunk: &ColumnChunkMetaData) -> i64 {
    true_dictionary_offset(chunk).unwrap_or(chunk.data_page_offset())
}

/// A dictionary page comes after the file's magic and before its chunk's data pages. Some writers
/// give 0 for none.
fn true_dictionary_offset(chunk: &ColumnChunkMetaData) -> Option<i64> {
    let data_offset = chunk.data_page_offset();
    chunk
        .dictionary_page_offset()
        .filter(|offset| *offset > 0 && (data_offset <= 0 || *offset <= data_offset))
}
