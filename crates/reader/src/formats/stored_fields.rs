//! Reads the schema of a Parquet or ORC file that belongs to no table.

use std::sync::Arc;

use icesonde_core::{Result, Storage};
use icesonde_spec::schema::NestedField;

use super::orc::file::OpenOrcFile;
use super::parquet::file::{OpenParquetFile, total_rows};
use super::parquet::iceberg_schema::iceberg_fields;
use crate::data_file::{DataFile, FileEncoding};
use crate::names::rename_repeats;

/// What a file's footer says of its columns and its length.
pub struct StoredFields {
    /// The file's top-level fields, all optional. They are numbered from 1, depth first, whatever
    /// ids the file stores.
    pub fields: Vec<NestedField>,
    /// The number of rows in all the file's row groups or stripes.
    pub rows: u64,
}

/// Reads the columns of a Parquet or ORC file from its footer. Siblings that share a name are
/// renamed, so that a name mapping tells them apart.
pub async fn read_stored_fields(
    storage: Arc<dyn Storage>,
    file: &DataFile,
) -> Result<StoredFields> {
    let mut stored = read_with_stored_names(storage, file)
        .await
        .map_err(|problem| problem.or_in_file(&file.location))?;
    rename_repeats(&mut stored.fields);
    Ok(stored)
}

async fn read_with_stored_names(
    storage: Arc<dyn Storage>,
    file: &DataFile,
) -> Result<StoredFields> {
    if matches!(file.encoding, FileEncoding::Orc) {
        let orc = OpenOrcFile::open(storage, file).await?;
        return Ok(StoredFields {
            fields: orc.schema.iceberg_fields(&orc.footer.types),
            rows: orc.footer.rows(),
        });
    }
    let metadata = OpenParquetFile::open(storage, file).await?.metadata;
    Ok(StoredFields {
        rows: total_rows(metadata.row_groups()),
        fields: iceberg_fields(metadata)?,
    })
}
