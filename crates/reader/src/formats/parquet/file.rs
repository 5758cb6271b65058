//! Opens a Parquet file for reading: its footer, checked and repaired, and its page index.

use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result, Storage};
use parquet::DecodeResult;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    ColumnChunkMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataBuilder,
    ParquetMetaDataPushDecoder, RowGroupMetaData,
};

use super::repairs::repair_metadata;
use crate::data_file::DataFile;
use crate::parquet_footer::{FRAMING, decode_footer, footer_length};
use crate::ranges::RangedFile;
use crate::tail::footer_range;

/// A Parquet file whose footer has been read, checked and repaired.
pub(crate) struct OpenParquetFile {
    pub file: RangedFile,
    /// The footer, without the page index. No row group has a negative number of rows.
    pub metadata: ParquetMetaData,
}

impl OpenParquetFile {
    /// Reads the footer. It is an error if the file is encrypted in any part.
    pub(crate) async fn open(storage: Arc<dyn Storage>, file: &DataFile) -> Result<Self> {
        let file = RangedFile::open(storage, file, &FRAMING).await?;
        let range = footer_range(file.size - FOOTER_SIZE as u64, footer_length(&file.tail)?)?;
        let encoded = file.read_range(range.clone()).await?;

        let footer = decode_footer(&encoded)?;
        if footer.has_encrypted_columns {
            return Err(Problem::new(
                Cause::Unsupported,
                "the file has encrypted Parquet columns",
            ));
        }
        let groups = footer.metadata.row_groups();
        if groups.iter().any(|group| group.num_rows() < 0) {
            return Err(Problem::new(
                Cause::Corrupt,
                "a row group has a negative number of rows",
            ));
        }

        let metadata = repair_metadata(footer.metadata, range.start)?;
        Ok(Self { file, metadata })
    }
}

/// Adds the page index of its row groups to `metadata`. One that does not decode is done without,
/// so only a failed read is an error.
pub(super) async fn with_page_index(
    file: &RangedFile,
    metadata: ParquetMetaData,
) -> Result<ParquetMetaData> {
    let Ok(decoder) =
        ParquetMetaDataPushDecoder::try_new_with_metadata(file.size, metadata.clone())
    else {
        return Ok(metadata);
    };
    let mut decoder = decoder.with_page_index_policy(PageIndexPolicy::Optional);
    let is_in_file = |range: &std::ops::Range<u64>| !range.is_empty() && range.end <= file.size;

    loop {
        match decoder.try_decode() {
            Ok(DecodeResult::Data(indexed)) => return Ok(indexed),
            Ok(DecodeResult::NeedsData(ranges)) if ranges.iter().all(is_in_file) => {
                let bytes = file.read_ranges(&ranges).await?;
                if decoder.push_ranges(ranges, bytes).is_err() {
                    return Ok(metadata);
                }
            }
            _ => return Ok(metadata),
        }
    }
}

/// Returns metadata of the same file that has only these row groups, and no page index.
pub(super) fn with_row_groups(
    metadata: &ParquetMetaData,
    groups: Vec<RowGroupMetaData>,
) -> ParquetMetaData {
    ParquetMetaDataBuilder::new(metadata.file_metadata().clone())
        .set_row_groups(groups)
        .build()
}

/// Returns the row groups that have rows, in order.
pub(crate) fn non_empty_row_groups(
    metadata: &ParquetMetaData,
) -> impl Iterator<Item = &RowGroupMetaData> {
    metadata
        .row_groups()
        .iter()
        .filter(|group| group.num_rows() > 0)
}

/// Adds up the rows of row groups, none of which may have a negative number.
pub(crate) fn total_rows<'a>(groups: impl IntoIterator<Item = &'a RowGroupMetaData>) -> u64 {
    groups
        .into_iter()
        .map(|group| group.num_rows() as u64)
        .fold(0, u64::saturating_add)
}

/// Returns the offset in the file of a column chunk's first page.
pub(crate) fn chunk_offset(chunk: &ColumnChunkMetaData) -> i64 {
    chunk
        .dictionary_page_offset()
        .unwrap_or(chunk.data_page_offset())
}
