//! Writes the position delete files or deletion vectors that remove rows from data files.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::CONCURRENT_REQUESTS;
use icesonde_core::{Result, file_name};
use icesonde_reader::arrays::{arrow_schema, record_batch};
use icesonde_scan::contents::{DeleteHandling, FilePartition, SnapshotContents};
use icesonde_spec::manifest::{FileContent, FileFormat};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::metrics_config::MetricsConfig;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{DELETE_FILE_PATH, position_delete_fields};
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_spec::writing::{ContentFile, WrittenVectors, write_vectors};
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use super::context::TaskContext;
use super::metrics::entry_details;
use super::parquet_file::ParquetFile;
use super::properties;
use super::row_positions::scan_positions;
use crate::errors::unwritable;

const POSITIONS_PER_BATCH: usize = 16_384;

/// The rows that are deleted from one data file.
struct PositionsToDelete {
    data_file: EntryId,
    positions: RoaringTreemap,
}

/// Where the deletes of one data file have been stored.
struct StoredDeletes {
    format: FileFormat,
    location: String,
    file_size: u64,
    details: ManifestEntry,
}

/// Stores, for each data file, one delete file or vector of all its rows but the `live` ones.
///
/// So it takes in every delete that applied to the file. A file whose rows are all live gets none.
pub(crate) async fn write_position_deletes(
    context: &TaskContext<'_>,
    contents: &SnapshotContents,
    data_files: &[EntryId],
    live: &[RoaringTreemap],
) -> Result<Vec<ContentFile>> {
    // A manifest's row count may be wrong, and a footer's is not.
    let stored_positions = scan_positions(
        contents,
        data_files,
        Predicate::Unknown,
        DeleteHandling::Ignored,
        &context.meter,
    )
    .await?;
    let mut deleted = Vec::new();
    for ((data_file, stored), live) in data_files.iter().zip(stored_positions).zip(live) {
        let positions = stored - live;
        if !positions.is_empty() {
            deleted.push(PositionsToDelete {
                data_file: *data_file,
                positions,
            });
        }
    }

    if deleted.is_empty() {
        return Ok(Vec::new());
    }
    if context.base.metadata().format_version >= 3 {
        return write_deletion_vectors(context, contents, &deleted).await;
    }
    stream::iter(&deleted)
        .map(async |deleted| {
            let path = contents.file(deleted.data_file).path;
            let stored = write_delete_file(context, path, &deleted.positions).await?;
            content_file(contents, deleted, stored)
        })
        .buffered(CONCURRENT_REQUESTS)
        .try_collect()
        .await
}

/// Stores one Puffin file, with a vector for each data file.
async fn write_deletion_vectors(
    context: &TaskContext<'_>,
    contents: &SnapshotContents,
    deleted: &[PositionsToDelete],
) -> Result<Vec<ContentFile>> {
    let vectors = deleted
        .iter()
        .map(|deleted| (contents.file(deleted.data_file).path, &deleted.positions));
    let WrittenVectors {
        bytes: puffin,
        blob_ranges,
    } = write_vectors(vectors).map_err(unwritable)?;
    let location = context.new_location("", |uuid| format!("{uuid}-deletes.puffin"));
    let file_size = puffin.len() as u64;
    context
        .env
        .put_new(&location, puffin, context.written)
        .await?;

    let mut files = Vec::new();
    for (deleted, blob) in deleted.iter().zip(blob_ranges) {
        let stored = StoredDeletes {
            format: FileFormat::Puffin,
            location: location.clone(),
            file_size,
            details: ManifestEntry {
                content_offset: Some(blob.start),
                content_size_in_bytes: Some(blob.end - blob.start),
                ..ManifestEntry::default()
            },
        };
        files.push(content_file(contents, deleted, stored)?);
    }
    Ok(files)
}

/// Stores a Parquet position delete file for the data file at `data_path`.
async fn write_delete_file(
    context: &TaskContext<'_>,
    data_path: &str,
    positions: &RoaringTreemap,
) -> Result<StoredDeletes> {
    let fields = position_delete_fields().map(|field| NestedField {
        required: true,
        ..field
    });
    let schema = Schema::from_fields(fields.into());
    // Amoro knows a data file's own deletes by such a name.
    let stem = safe_file_stem(data_path);
    let location = context.new_location("", |uuid| format!("{stem:.150}-delete-{uuid}.parquet"));
    let properties = properties::for_deletes(context.base.metadata())?;
    let mut file = ParquetFile::new(context.env, context.written, &schema, location, properties)?;

    let mut positions = positions.iter().map(|position| position as i64).peekable();
    while positions.peek().is_some() {
        let batch_positions = Vec::from_iter(positions.by_ref().take(POSITIONS_PER_BATCH));
        let rows = batch_positions.len();
        let columns: Vec<ArrayRef> = vec![
            Arc::new(StringArray::from(vec![data_path; rows])),
            Arc::new(Int64Array::from_iter_values(batch_positions)),
        ];
        file.write(&record_batch(arrow_schema(&schema.fields), columns, rows)?)?;
    }
    let stored = file.finish().await?;

    // Older readers find the data file by these bounds alone, so they are never cut.
    let mut details = entry_details(&MetricsConfig::full(), &schema, stored.metrics);
    let path_metrics = details.metrics.entry(DELETE_FILE_PATH).or_default();
    path_metrics.lower_bound = Some(data_path.into());
    path_metrics.upper_bound = Some(data_path.into());
    Ok(StoredDeletes {
        format: FileFormat::Parquet,
        location: stored.location,
        file_size: stored.size,
        details,
    })
}

/// A file's name without its extension, and with `_` for any unusual character.
fn safe_file_stem(path: &str) -> String {
    let name = file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_unusual =
        |character: char| !character.is_ascii_alphanumeric() && !"-_.".contains(character);
    stem.replace(is_unusual, "_")
}

/// Describes stored deletes for a manifest. They lie in the partition of their data file.
fn content_file(
    contents: &SnapshotContents,
    deleted: &PositionsToDelete,
    stored: StoredDeletes,
) -> Result<ContentFile> {
    let FilePartition {
        spec_id,
        values: partition,
    } = contents.partition(deleted.data_file)?;
    Ok(ContentFile {
        content: FileContent::PositionDeletes,
        file_path: stored.location,
        file_format: stored.format,
        spec_id,
        partition,
        record_count: Some(deleted.positions.len()),
        file_size_in_bytes: stored.file_size,
        details: ManifestEntry {
            referenced_data_file: Some(contents.file(deleted.data_file).path.to_owned()),
            ..stored.details
        },
    })
}
