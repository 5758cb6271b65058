//! Faults in a Parquet footer that other readers overlook, and that the `parquet` crate would act on.

use icesonde_core::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, RowGroupMetaData,
};

use crate::undecodable;

/// The most that a page's header takes, as Arrow's C++ reader has it.
const MAX_HEADER_BYTES: i64 = 100;

/// `data_end` is where the footer starts.
pub(crate) fn repaired(metadata: ParquetMetaData, data_end: u64) -> Result<ParquetMetaData> {
    let file = with_total_of(metadata.file_metadata(), metadata.row_groups());
    let has_short_chunks = file.created_by().is_some_and(omits_dictionary_headers);
    let mut groups = metadata.into_builder().take_row_groups();
    let starts = starts_of_parts(&groups, data_end);
    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        let dictionary = true_dictionary_offset(chunk);
        let start = start_of(chunk);
        let next_start = starts
            .get(starts.partition_point(|other| *other <= start))
            .copied()
            .unwrap_or(start);
        let room = next_start.saturating_sub(start);
        let gap = room.saturating_sub(chunk.compressed_size());
        let has_wrong_size =
            (gap < 0 && room > 0) || (has_short_chunks && (1..=MAX_HEADER_BYTES).contains(&gap));
        if has_wrong_size || dictionary != chunk.dictionary_page_offset() {
            let size = if has_wrong_size {
                room
            } else {
                chunk.compressed_size()
            };
            let mended = chunk
                .clone()
                .into_builder()
                .set_dictionary_page_offset(dictionary)
                .set_total_compressed_size(size);
            *chunk = mended
                .build()
                .map_err(|error| undecodable("its Parquet footer", error))?;
        }
    }
    Ok(ParquetMetaData::new(file, groups))
}

fn start_of(chunk: &ColumnChunkMetaData) -> i64 {
    true_dictionary_offset(chunk).unwrap_or(chunk.data_page_offset())
}

/// Where each chunk with values begins, and the footer, in order. No chunk reaches past the next of these.
fn starts_of_parts(groups: &[RowGroupMetaData], data_end: u64) -> Vec<i64> {
    let chunks = groups
        .iter()
        .flat_map(RowGroupMetaData::columns)
        .filter(|chunk| chunk.num_values() > 0);
    let mut starts: Vec<_> = chunks.map(start_of).chain([data_end as i64]).collect();
    starts.sort_unstable();
    starts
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

/// Some writers leave the file's number of rows at 0, and the crate makes no batch longer than that.
fn with_total_of(file: &FileMetaData, groups: &[RowGroupMetaData]) -> FileMetaData {
    FileMetaData::new(
        file.version(),
        groups
            .iter()
            .map(RowGroupMetaData::num_rows)
            .fold(0, i64::saturating_add),
        file.created_by().map(str::to_owned),
        file.key_value_metadata().cloned(),
        file.schema_descr_ptr(),
        file.column_orders().cloned(),
    )
}

/// A dictionary page comes after the file's magic and before its chunk's data pages. Some writers give 0 for none.
fn true_dictionary_offset(chunk: &ColumnChunkMetaData) -> Option<i64> {
    let data = chunk.data_page_offset();
    chunk
        .dictionary_page_offset()
        .filter(|offset| *offset > 0 && (data <= 0 || *offset <= data))
}
