//! One new Parquet file, and its manifest entry.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema as ArrowSchema;
use icesonde_core::Result;
use icesonde_reader::arrays::arrow_schema;
use icesonde_reader::{FieldIds, FileMetrics};
use icesonde_spec::schema::Schema;
use icesonde_spec::value_kind::ValueKind;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::SchemaDescriptor;

use super::encoding::{parquet_schema, stored};
use super::metrics::{ValueCounts, count};
use super::upload::FileUpload;
use crate::errors::unwritable;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

pub struct ParquetFile<'a> {
    schema: &'a Schema,
    writer: ArrowWriter<Vec<u8>>,
    upload: FileUpload<'a>,
    counts: BTreeMap<i32, ValueCounts>,
}

pub struct StoredFile {
    pub location: String,
    pub size: u64,
    pub measured: FileMetrics,
}

fn stored_batch(schema: &Schema, batch: &RecordBatch) -> Result<RecordBatch> {
    let (fields, columns) = stored(&schema.fields, batch.columns()).map_err(unwritable)?;
    RecordBatch::try_new(Arc::new(ArrowSchema::new(fields)), columns).map_err(unwritable)
}

impl<'a> ParquetFile<'a> {
    pub(crate) fn new(
        env: &'a WriteEnv,
        written: &'a UncommittedFiles,
        schema: &'a Schema,
        location: String,
        properties: WriterProperties,
    ) -> Result<Self> {
        let options = ArrowWriterOptions::new()
            .with_properties(properties)
            .with_skip_arrow_metadata(true)
            .with_parquet_schema(SchemaDescriptor::new(
                parquet_schema(&schema.fields).map_err(unwritable)?,
            ));
        let shape = stored_batch(
            schema,
            &RecordBatch::new_empty(arrow_schema(&schema.fields)),
        )?
        .schema();
        let writer =
            ArrowWriter::try_new_with_options(Vec::new(), shape, options).map_err(unwritable)?;
        Ok(Self {
            schema,
            writer,
            upload: FileUpload::new(env, written, location),
            counts: BTreeMap::new(),
        })
    }

    /// The columns must have been [fitted](super::fit::fit).
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        count(&self.schema.fields, batch.columns(), &mut self.counts);
        self.writer
            .write(&stored_batch(self.schema, batch)?)
            .map_err(unwritable)
    }

    /// Too high until the row group is ended.
    pub(crate) fn size(&self) -> u64 {
        (self.writer.bytes_written() + self.writer.in_progress_size()) as u64
    }

    pub(crate) fn is_between_row_groups(&self) -> bool {
        self.writer.in_progress_rows() == 0
    }

    pub(crate) fn unsent_bytes(&self) -> usize {
        self.writer.inner().len()
    }

    pub(crate) async fn end_row_group(&mut self) -> Result<()> {
        self.writer.flush().map_err(unwritable)?;
        self.send().await
    }

    /// Of the row groups that have ended.
    pub(crate) async fn send(&mut self) -> Result<()> {
        self.upload.send(self.writer.inner_mut()).await
    }

    pub(crate) async fn finish(mut self) -> Result<StoredFile> {
        let footer = self.writer.finish().map_err(unwritable)?;
        let mut measured = FileMetrics::of_parquet(footer, &FieldIds::Own(Ok(None)), self.schema)?;
        for (id, counts) in &self.counts {
            if let Some(column) = measured.columns.get_mut(id) {
                column.null_value_count = Some(counts.nulls);
                column.nan_value_count = counts.nans;
                if let [only] = &counts.uuids[..] {
                    column.lower_bound = ValueKind::Uuid.parse(only);
                    column.upper_bound.clone_from(&column.lower_bound);
                }
            }
        }
        let location = self.upload.location.clone();
        let size = self
            .upload
            .finish(std::mem::take(self.writer.inner_mut()))
            .await?;
        Ok(StoredFile {
            location,
            size,
            measured,
        })
    }
}
