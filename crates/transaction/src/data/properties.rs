//! A table's `write.*` properties, as settings of the Parquet writer.

use std::collections::BTreeMap;
use std::str::FromStr;

use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::schema::{PrimitiveType, Schema, Type};
use parquet::basic::{BrotliLevel, Compression, GzipLevel, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::schema::types::SchemaDescriptor;

use super::encoding::parquet_schema;
use crate::errors::unwritable;

/// Even full bounds stop here, or a column of documents would fill the manifests.
pub(super) const MAX_BOUND_BYTES: usize = 256;
/// These three are Iceberg's own defaults.
const ZSTD_LEVEL: i32 = 3;
const BLOOM_FILTER_FPP: f64 = 0.01;
const BLOOM_FILTER_BYTES: u64 = 1 << 20;

/// The properties under some prefixes, of which an earlier one wins.
pub struct WriteProperties<'a> {
    all: &'a BTreeMap<String, String>,
    prefixes: &'a [&'a str],
}

pub(super) fn for_data(metadata: &TableMetadata, schema: &Schema) -> Result<WriterProperties> {
    let properties = WriteProperties {
        all: &metadata.properties,
        prefixes: &["write."],
    };
    let mut builder = properties.builder()?;
    let leaves = SchemaDescriptor::new(parquet_schema(&schema.fields).map_err(unwritable)?);
    let primitives = schema
        .flatten()
        .into_iter()
        .filter(|one| matches!(one.field.field_type, Type::Primitive(_)));
    for (column, leaf) in primitives.zip(leaves.columns()) {
        let of_column = |setting: &str| format!("parquet.{setting}.column.{}", column.path);
        // Parquet orders uuids by bytes and Java by signed halves, so Java would skip row groups that match.
        let is_uuid = column.field.field_type == PrimitiveType::Uuid.into();
        if is_uuid || properties.parsed(&of_column("stats-enabled"))? == Some(false) {
            builder =
                builder.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
        }
        if properties.parsed(&of_column("bloom-filter-enabled"))? == Some(true) {
            let rate = properties.checked(&of_column("bloom-filter-fpp"), |rate: &f64| {
                0.0 < *rate && *rate < 1.0
            })?;
            let rate = rate.unwrap_or(BLOOM_FILTER_FPP);
            let bytes =
                properties.checked("parquet.bloom-filter-max-bytes", |bytes: &u64| *bytes > 0)?;
            // The writer takes a number of distinct values, and not a size.
            let values =
                -(bytes.unwrap_or(BLOOM_FILTER_BYTES) as f64) * (1.0 - rate.powf(0.125)).ln();
            builder = builder
                .set_column_bloom_filter_fpp(leaf.path().clone(), rate)
                .set_column_bloom_filter_max_ndv(leaf.path().clone(), (values as u64).max(1));
        }
    }
    Ok(builder.build())
}

pub(super) fn for_deletes(metadata: &TableMetadata) -> Result<WriterProperties> {
    Ok(WriteProperties {
        all: &metadata.properties,
        prefixes: &["write.delete.", "write."],
    }
    .builder()?
    .build())
}

/// For a file that only the page reads.
pub(super) fn for_scratch() -> Result<WriterProperties> {
    Ok(WriteProperties {
        all: &BTreeMap::new(),
        prefixes: &[],
    }
    .builder()?
    .build())
}

impl WriteProperties<'_> {
    /// The whole name, and the value.
    fn get(&self, name: &str) -> Option<(&String, &String)> {
        self.prefixes
            .iter()
            .find_map(|prefix| self.all.get_key_value(&format!("{prefix}{name}")))
    }

    fn unfollowed(&self, name: &str, why: &str) -> Problem {
        let (name, value) = self
            .get(name)
            .map_or((name, ""), |(name, value)| (name, value));
        Problem::new(
            Cause::Unsupported,
            format!("the table sets {name} to {value}, {why}"),
        )
        .remedy("Make this change with an engine, or change that property first.")
    }

    fn parsed<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.checked(name, |_| true)
    }

    fn checked<T: FromStr>(&self, name: &str, is_valid: impl Fn(&T) -> bool) -> Result<Option<T>> {
        let parse = |(_, text): (_, &String)| {
            let value = text.trim().to_lowercase().parse().ok().filter(&is_valid);
            value.ok_or_else(|| self.unfollowed(name, "which is not a valid value"))
        };
        self.get(name).map(parse).transpose()
    }

    fn builder(&self) -> Result<WriterPropertiesBuilder> {
        if self
            .parsed::<String>("format.default")?
            .is_some_and(|format| format != "parquet")
        {
            return Err(self.unfollowed("format.default", "and the page writes only Parquet"));
        }
        let size = |name: &str| self.checked(&format!("parquet.{name}"), |size: &usize| *size > 0);
        let mut builder = WriterProperties::builder()
            .set_compression(self.compression()?)
            .set_statistics_truncate_length(Some(MAX_BOUND_BYTES))
            .set_max_row_group_bytes(size("row-group-size-bytes")?);
        if let Some(bytes) = size("page-size-bytes")? {
            builder = builder.set_data_page_size_limit(bytes);
        }
        if let Some(rows) = size("page-row-limit")? {
            builder = builder.set_data_page_row_count_limit(rows);
        }
        if let Some(bytes) = size("dict-size-bytes")? {
            builder = builder.set_dictionary_page_size_limit(bytes);
        }
        Ok(builder)
    }

    fn compression(&self) -> Result<Compression> {
        const CODEC: &str = "parquet.compression-codec";
        const LEVEL: &str = "parquet.compression-level";
        let unfit_level = |_| self.unfollowed(LEVEL, "which its codec does not have");
        Ok(
            match self.parsed::<String>(CODEC)?.as_deref().unwrap_or("zstd") {
                "zstd" => Compression::ZSTD(
                    ZstdLevel::try_new(self.parsed(LEVEL)?.unwrap_or(ZSTD_LEVEL))
                        .map_err(unfit_level)?,
                ),
                "gzip" => Compression::GZIP(
                    self.parsed(LEVEL)?
                        .map_or(Ok(GzipLevel::default()), GzipLevel::try_new)
                        .map_err(unfit_level)?,
                ),
                "brotli" => Compression::BROTLI(
                    self.parsed(LEVEL)?
                        .map_or(Ok(BrotliLevel::default()), BrotliLevel::try_new)
                        .map_err(unfit_level)?,
                ),
                "snappy" => Compression::SNAPPY,
                "lz4" => Compression::LZ4,
                "lz4_raw" => Compression::LZ4_RAW,
                "uncompressed" => Compression::UNCOMPRESSED,
                _ => return Err(self.unfollowed(CODEC, "which the page cannot write")),
            },
        )
    }
}
