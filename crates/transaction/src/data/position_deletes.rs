//! Rows by their positions, and the position delete files or vectors that remove them.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_client::listing::AT_ONCE;
use icesonde_core::{Result, file_name};
use icesonde_reader::arrays::{arrow_schema, batch_of};
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_spec::manifest::{FileContent, FileFormat};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::metrics_config::MetricsConfig;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::reserved::{DELETE_FILE_PATH, position_delete_fields};
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_spec::writing::{ContentFile, write_vectors};
use icesonde_table::live_files::EntryId;
use roaring::RoaringTreemap;

use super::context::TaskContext;
use super::metrics::details;
use super::parquet_file::ParquetFile;
use super::properties;
use super::row_positions::positions;
use crate::errors::unwritable;

const POSITIONS_AT_ONCE: usize = 16_384;

/// Stores, for each file, one delete file or vector of all its rows but the `live` ones. So it takes in every delete
/// that applied to the file.
pub(crate) async fn write(
    context: &TaskContext<'_>,
    contents: &SnapshotContents,
    files: &[EntryId],
    live: &[RoaringTreemap],
) -> Result<Vec<ContentFile>> {
    // A manifest's row count may be wrong, and a footer's is not.
    let all = positions(
        contents,
        files,
        Predicate::Unknown,
        DeleteHandling::Ignored,
        &context.meter,
    )
    .await?;
    let dead = files
        .iter()
        .zip(all)
        .zip(live)
        .map(|((file, all), live)| (*file, all - live));
    let dead = Vec::from_iter(dead.filter(|(_, dead)| !dead.is_empty()));
    let entry = |(file, dead): &(EntryId, RoaringTreemap),
                 file_format,
                 file_path,
                 file_size_in_bytes,
                 details| {
        let (spec_id, partition) = contents.partition(*file)?;
        let details = ManifestEntry {
            referenced_data_file: Some(contents.file(*file).path.to_owned()),
            ..details
        };
        let (content, record_count) = (FileContent::PositionDeletes, Some(dead.len()));
        Ok(ContentFile {
            content,
            file_path,
            file_format,
            spec_id,
            partition,
            record_count,
            file_size_in_bytes,
            details,
        })
    };
    if context.base.metadata().format_version < 3 || dead.is_empty() {
        let written = stream::iter(&dead).map(async |one| {
            let (location, size, details) =
                write_positions(context, contents.file(one.0).path, &one.1).await?;
            entry(one, FileFormat::Parquet, location, size, details)
        });
        return written.buffered(AT_ONCE).try_collect().await;
    }
    let (puffin, blobs) = write_vectors(
        dead.iter()
            .map(|(file, dead)| (contents.file(*file).path, dead)),
    )
    .map_err(unwritable)?;
    let (location, size) = (
        context.new_location("", |uuid| format!("{uuid}-deletes.puffin")),
        puffin.len() as u64,
    );
    context
        .env
        .put_new(&location, puffin, context.written)
        .await?;
    let entries = dead.iter().zip(blobs).map(|(one, blob)| {
        let (content_offset, content_size_in_bytes) =
            (Some(blob.start), Some(blob.end - blob.start));
        let details = ManifestEntry {
            content_offset,
            content_size_in_bytes,
            ..ManifestEntry::default()
        };
        entry(one, FileFormat::Puffin, location.clone(), size, details)
    });
    entries.collect()
}

async fn write_positions(
    context: &TaskContext<'_>,
    data_file: &str,
    dead: &RoaringTreemap,
) -> Result<(String, u64, ManifestEntry)> {
    let schema = Schema::of(
        position_delete_fields()
            .map(|field| NestedField {
                required: true,
                ..field
            })
            .into(),
    );
    // Amoro knows a data file's own deletes by such a name.
    let stem = file_name(data_file)
        .rsplit_once('.')
        .map_or(file_name(data_file), |(stem, _)| stem);
    let stem = stem.replace(
        |one: char| !one.is_ascii_alphanumeric() && !"-_.".contains(one),
        "_",
    );
    let location = context.new_location("", |uuid| format!("{stem:.150}-delete-{uuid}.parquet"));
    let (mut file, mut positions) = (
        ParquetFile::new(
            context.env,
            context.written,
            &schema,
            location,
            properties::for_deletes(context.base.metadata())?,
        )?,
        dead.iter().peekable(),
    );
    while positions.peek().is_some() {
        let some = Int64Array::from_iter_values(Vec::from_iter(
            positions
                .by_ref()
                .take(POSITIONS_AT_ONCE)
                .map(|one| one as i64),
        ));
        let rows = some.len();
        let columns: Vec<ArrayRef> = vec![
            Arc::new(StringArray::from(vec![data_file; rows])),
            Arc::new(some),
        ];
        file.write(&batch_of(arrow_schema(&schema.fields), columns, rows)?)?;
    }
    let stored = file.finish().await?;
    let mut details = details(&MetricsConfig::full(), &schema, stored.measured);
    // Older readers find its data file by these alone, so they are never cut.
    let paths = details.metrics.entry(DELETE_FILE_PATH).or_default();
    (paths.lower_bound, paths.upper_bound) = (Some(data_file.into()), Some(data_file.into()));
    Ok((stored.location, stored.size, details))
}
