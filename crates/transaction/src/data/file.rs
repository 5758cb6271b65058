//! One new Parquet file, and its manifest entry.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Float32Type, Float64Type, Schema as ArrowSchema};
use icesonde_core::Result;
use icesonde_reader::arrays::arrow_schema;
use icesonde_reader::{FieldIds, FileMetrics};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_spec::metrics::ColumnMetrics;
use icesonde_spec::metrics_config::{MetricsConfig, MetricsMode};
use icesonde_spec::schema::{NestedField, PrimitiveType, Schema, Type};
use icesonde_spec::value_kind::ValueKind;
use icesonde_spec::writing::{bound_bytes, truncated_bounds};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::SchemaDescriptor;

use super::encoding::{parquet_schema, stored};
use super::properties::MAX_BOUND_BYTES;
use super::unwritable;
use super::upload::FileUpload;
use crate::write_env::{UncommittedFiles, WriteEnv};

pub struct ParquetFile<'a> {
    schema: &'a Schema,
    writer: ArrowWriter<Vec<u8>>,
    upload: FileUpload<'a>,
    counts: BTreeMap<i32, ValueCounts>,
}

/// What a footer does not say of a column, or not if it has no statistics.
#[derive(Default)]
struct ValueCounts {
    nulls: u64,
    nans: Option<u64>,
    /// The first two. Readers put uuids in different orders, so only a column of one uuid gets bounds.
    uuids: Vec<String>,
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

/// A struct's members are null wherever it is.
fn count(fields: &[NestedField], columns: &[ArrayRef], all: &mut BTreeMap<i32, ValueCounts>) {
    for (field, column) in fields.iter().zip(columns) {
        let nans = match &field.field_type {
            Type::Primitive(PrimitiveType::Float) => Some(
                column
                    .as_primitive::<Float32Type>()
                    .iter()
                    .flatten()
                    .filter(|one| one.is_nan())
                    .count(),
            ),
            Type::Primitive(PrimitiveType::Double) => Some(
                column
                    .as_primitive::<Float64Type>()
                    .iter()
                    .flatten()
                    .filter(|one| one.is_nan())
                    .count(),
            ),
            Type::Primitive(_) => None,
            Type::Struct(members) => {
                count(members, column.as_struct().columns(), all);
                continue;
            }
            _ => continue,
        };
        let counts = all.entry(field.id).or_default();
        let uuids = column
            .as_string_opt::<i32>()
            .filter(|_| field.field_type.value_kind() == ValueKind::Uuid);
        for uuid in uuids.into_iter().flatten().flatten() {
            if counts.uuids.len() < 2 && counts.uuids.first().is_none_or(|first| first != uuid) {
                counts.uuids.push(uuid.to_owned());
            }
        }
        counts.nulls += column.null_count() as u64;
        counts.nans = nans.map(|nans| counts.nans.unwrap_or(0) + nans as u64);
    }
}

/// Metrics are cut, or left out, as `config` says.
pub(crate) fn details(
    config: &MetricsConfig,
    schema: &Schema,
    measured: FileMetrics,
) -> ManifestEntry {
    let FileMetrics {
        mut columns,
        split_offsets,
        ..
    } = measured;
    let column = |field: &NestedField| {
        let (Type::Primitive(primitive), Some(own)) =
            (&field.field_type, columns.remove(&field.id))
        else {
            return None;
        };
        let bounds = || {
            Some([
                bound_bytes(primitive, own.lower_bound.as_ref()?)?,
                bound_bytes(primitive, own.upper_bound.as_ref()?)?,
            ])
        };
        let length = match config.mode(field.id) {
            MetricsMode::None => return None,
            MetricsMode::Counts => None,
            MetricsMode::Truncate(length) => Some(length),
            MetricsMode::Full => Some(MAX_BOUND_BYTES),
        };
        let [lower_bound, upper_bound] = bounds()
            .zip(length)
            .map(|(bounds, length)| truncated_bounds(primitive, bounds, length))
            .unwrap_or_default();
        let ColumnMetrics {
            column_size,
            value_count,
            null_value_count,
            nan_value_count,
            ..
        } = own;
        Some((
            field.id,
            ColumnMetrics {
                column_size,
                value_count,
                null_value_count,
                nan_value_count,
                lower_bound,
                upper_bound,
            },
        ))
    };
    let metrics = schema
        .flatten()
        .into_iter()
        .map(|placed| placed.field)
        .filter_map(column)
        .collect();
    ManifestEntry {
        metrics,
        split_offsets,
        ..ManifestEntry::default()
    }
}
