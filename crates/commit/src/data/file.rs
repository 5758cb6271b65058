//! One new Parquet file, and its manifest entry.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Float32Type, Float64Type, Schema as ArrowSchema};
use icesonde_format::manifest_entry::ManifestEntry;
use icesonde_format::metrics::ColumnMetrics;
use icesonde_format::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_format::writing::{bound_bytes, truncated_bounds};
use icesonde_insight::maintenance::MetricsMode;
use icesonde_scan::arrays::arrow_schema;
use icesonde_scan::{FieldIds, Measured};
use icesonde_storage::Result;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use parquet::schema::types::SchemaDescriptor;

use super::encoding::{parquet_schema, stored};
use super::unwritable;
use super::upload::Upload;
use crate::Lake;
use crate::base::Base;
use crate::lake::Written;

/// Iceberg's own default.
const ZSTD_LEVEL: i32 = 3;
/// Even full bounds stop here, or a column of documents would fill the manifests.
const MAX_BOUND_BYTES: usize = 256;

pub(crate) struct ParquetFile<'a> {
    schema: &'a Schema,
    writer: ArrowWriter<Vec<u8>>,
    upload: Upload<'a>,
    nans: BTreeMap<i32, u64>,
}

pub(crate) struct Stored {
    pub location: String,
    pub size: u64,
    pub measured: Measured,
}

fn stored_batch(schema: &Schema, batch: &RecordBatch) -> Result<RecordBatch> {
    let (fields, columns) = stored(&schema.fields, batch.columns()).map_err(unwritable)?;
    RecordBatch::try_new(Arc::new(ArrowSchema::new(fields)), columns).map_err(unwritable)
}

impl<'a> ParquetFile<'a> {
    pub fn new(lake: &'a Lake, written: &'a Written, schema: &'a Schema, location: String) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL).map_err(unwritable)?))
            .set_statistics_truncate_length(Some(MAX_BOUND_BYTES))
            .build();
        let options = ArrowWriterOptions::new()
            .with_properties(properties)
            .with_skip_arrow_metadata(true)
            .with_parquet_schema(SchemaDescriptor::new(parquet_schema(&schema.fields).map_err(unwritable)?));
        let shape = stored_batch(schema, &RecordBatch::new_empty(arrow_schema(&schema.fields)))?.schema();
        let writer = ArrowWriter::try_new_with_options(Vec::new(), shape, options).map_err(unwritable)?;
        Ok(Self { schema, writer, upload: Upload::new(lake, written, location), nans: BTreeMap::new() })
    }

    /// The columns must have been [fitted](super::fit::fit).
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        count_nans(&self.schema.fields, batch.columns(), &mut self.nans);
        self.writer.write(&stored_batch(self.schema, batch)?).map_err(unwritable)
    }

    /// Too high until the row group is ended.
    pub fn size(&self) -> u64 {
        (self.writer.bytes_written() + self.writer.in_progress_size()) as u64
    }

    pub fn is_between_row_groups(&self) -> bool {
        self.writer.in_progress_rows() == 0
    }

    pub fn unsent_bytes(&self) -> usize {
        self.writer.inner().len()
    }

    pub async fn end_row_group(&mut self) -> Result<()> {
        self.writer.flush().map_err(unwritable)?;
        self.send().await
    }

    /// Of the row groups that have ended.
    pub async fn send(&mut self) -> Result<()> {
        self.upload.send(self.writer.inner_mut()).await
    }

    pub async fn finish(mut self) -> Result<Stored> {
        let footer = self.writer.finish().map_err(unwritable)?;
        let mut measured = Measured::of_parquet(footer, &FieldIds::Own(Ok(None)), self.schema)?;
        measured.columns.iter_mut().for_each(|(id, column)| column.nan_value_count = self.nans.get(id).copied());
        let location = self.upload.location.clone();
        let size = self.upload.finish(std::mem::take(self.writer.inner_mut())).await?;
        Ok(Stored { location, size, measured })
    }
}

fn count_nans(fields: &[NestedField], columns: &[ArrayRef], counts: &mut BTreeMap<i32, u64>) {
    for (field, column) in fields.iter().zip(columns) {
        let count = match &field.field_type {
            Type::Primitive(PrimitiveType::Float) => {
                column.as_primitive::<Float32Type>().iter().flatten().filter(|one| one.is_nan()).count()
            }
            Type::Primitive(PrimitiveType::Double) => {
                column.as_primitive::<Float64Type>().iter().flatten().filter(|one| one.is_nan()).count()
            }
            Type::Struct(members) => {
                count_nans(members, column.as_struct().columns(), counts);
                continue;
            }
            _ => continue,
        };
        *counts.entry(field.id).or_default() += count as u64;
    }
}

/// Bounds are cut, or left out, as the table's properties say.
pub(crate) fn details(base: &Base, schema: &Schema, measured: Measured) -> ManifestEntry {
    let Measured { mut columns, split_offsets, .. } = measured;
    let column = |field: &NestedField| {
        let (Type::Primitive(primitive), Some(own)) = (&field.field_type, columns.remove(&field.id)) else {
            return None;
        };
        let bounds = || {
            Some([
                bound_bytes(primitive, own.lower_bound.as_ref()?)?,
                bound_bytes(primitive, own.upper_bound.as_ref()?)?,
            ])
        };
        let length = match base.version.metrics_mode(field.id) {
            MetricsMode::NoBounds => None,
            MetricsMode::Truncate(length) => Some(length),
            MetricsMode::Full => Some(MAX_BOUND_BYTES),
        };
        let [lower_bound, upper_bound] = bounds()
            .zip(length)
            .map(|(bounds, length)| truncated_bounds(primitive, bounds, length))
            .unwrap_or_default();
        let ColumnMetrics { column_size, value_count, null_value_count, nan_value_count, .. } = own;
        Some((
            field.id,
            ColumnMetrics { column_size, value_count, null_value_count, nan_value_count, lower_bound, upper_bound },
        ))
    };
    let metrics = schema.flatten().into_iter().map(|placed| placed.field).filter_map(column).collect();
    ManifestEntry { metrics, split_offsets, ..ManifestEntry::default() }
}
