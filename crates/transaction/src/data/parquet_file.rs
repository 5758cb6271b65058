//! Writes one new Parquet file, and uploads it as it grows.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema as ArrowSchema;
use icesonde_core::Result;
use icesonde_reader::arrays::arrow_schema;
use icesonde_reader::{FieldIds, FileMetrics};
use icesonde_spec::schema::Schema;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::SchemaDescriptor;

use super::encoding::{parquet_schema, stored_columns};
use super::metrics::{ValueCounts, add_value_counts, count_values};
use super::upload::FileUpload;
use crate::errors::unwritable;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

/// A Parquet file that is being written.
pub(super) struct ParquetFile<'a> {
    schema: &'a Schema,
    writer: ArrowWriter<Vec<u8>>,
    upload: FileUpload<'a>,
    counts: BTreeMap<i32, ValueCounts>,
}

/// A Parquet file that is whole in the store.
pub(super) struct StoredFile {
    pub location: String,
    /// The file's size in bytes.
    pub size: u64,
    pub metrics: FileMetrics,
}

fn stored_batch(schema: &Schema, batch: &RecordBatch) -> Result<RecordBatch> {
    let columns = stored_columns(&schema.fields, batch.columns()).map_err(unwritable)?;
    RecordBatch::try_new(Arc::new(ArrowSchema::new(columns.fields)), columns.arrays)
        .map_err(unwritable)
}

impl<'a> ParquetFile<'a> {
    /// Begins a file in memory. It is recorded in `written` once its upload begins.
    pub(super) fn new(
        env: &'a WriteEnv,
        written: &'a UncommittedFiles,
        schema: &'a Schema,
        location: String,
        properties: WriterProperties,
    ) -> Result<Self> {
        let root = parquet_schema(&schema.fields).map_err(unwritable)?;
        let options = ArrowWriterOptions::new()
            .with_properties(properties)
            .with_skip_arrow_metadata(true)
            .with_parquet_schema(SchemaDescriptor::new(root));
        let no_rows = RecordBatch::new_empty(arrow_schema(&schema.fields));
        let stored_schema = stored_batch(schema, &no_rows)?.schema();
        let writer = ArrowWriter::try_new_with_options(Vec::new(), stored_schema, options)
            .map_err(unwritable)?;

        Ok(Self {
            schema,
            writer,
            upload: FileUpload::new(env, written, location),
            counts: BTreeMap::new(),
        })
    }

    /// Encodes rows whose columns have been fitted to the file's schema. It sends nothing.
    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        count_values(&self.schema.fields, batch.columns(), &mut self.counts);
        let stored = stored_batch(self.schema, batch)?;
        self.writer.write(&stored).map_err(unwritable)
    }

    /// The file's size so far in bytes. It is too high until the row group is ended.
    pub(super) fn estimated_size(&self) -> u64 {
        (self.writer.bytes_written() + self.writer.in_progress_size()) as u64
    }

    /// Whether every row so far is in a row group that has ended.
    pub(super) fn is_between_row_groups(&self) -> bool {
        self.writer.in_progress_rows() == 0
    }

    /// How many bytes of ended row groups are still held in memory.
    pub(super) fn unsent_bytes(&self) -> usize {
        self.writer.inner().len()
    }

    /// Ends the row group, and uploads the parts that are then whole.
    pub(super) async fn end_row_group(&mut self) -> Result<()> {
        self.writer.flush().map_err(unwritable)?;
        self.send_whole_parts().await
    }

    /// Uploads as many parts as the row groups that have ended can fill.
    pub(super) async fn send_whole_parts(&mut self) -> Result<()> {
        self.upload.send_whole_parts(self.writer.inner_mut()).await
    }

    /// Writes the footer, and uploads the rest of the file.
    pub(super) async fn finish(mut self) -> Result<StoredFile> {
        let footer = self.writer.finish().map_err(unwritable)?;
        let mut metrics =
            FileMetrics::from_parquet_footer(footer, &FieldIds::Stored(Ok(None)), self.schema)?;
        add_value_counts(&mut metrics, &self.counts);

        let location = self.upload.location.clone();
        let rest = std::mem::take(self.writer.inner_mut());
        let size = self.upload.finish(rest).await?;
        Ok(StoredFile {
            location,
            size,
            metrics,
        })
    }
}
