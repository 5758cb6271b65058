//! Faults in a Parquet footer that other readers overlook, and that the `parquet` crate would act on.

use icesonde_storage::Result;
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, ParquetMetaData, RowGroupMetaData};

use crate::undecodable;

pub(super) fn repaired(metadata: ParquetMetaData) -> Result<ParquetMetaData> {
    let file = with_total_of(metadata.file_metadata(), metadata.row_groups());
    let mut groups = metadata.into_builder().take_row_groups();
    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        if has_false_dictionary(chunk) {
            let mended = chunk.clone().into_builder().set_dictionary_page_offset(None).build();
            *chunk = mended.map_err(|error| undecodable("its Parquet footer", error))?;
        }
    }
    Ok(ParquetMetaData::new(file, groups))
}

/// Some writers leave the file's number of rows at 0, and the crate makes no batch longer than that.
fn with_total_of(file: &FileMetaData, groups: &[RowGroupMetaData]) -> FileMetaData {
    FileMetaData::new(
        file.version(),
        groups.iter().map(RowGroupMetaData::num_rows).fold(0, i64::saturating_add),
        file.created_by().map(str::to_owned),
        file.key_value_metadata().cloned(),
        file.schema_descr_ptr(),
        file.column_orders().cloned(),
    )
}

/// A dictionary page comes after the file's magic and before its chunk's data pages. Some writers give 0 for none.
fn has_false_dictionary(chunk: &ColumnChunkMetaData) -> bool {
    let data = chunk.data_page_offset();
    chunk.dictionary_page_offset().is_some_and(|offset| offset <= 0 || (0 < data && data < offset))
}
