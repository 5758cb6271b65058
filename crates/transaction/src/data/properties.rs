//! Turns a table's `write.*` properties into settings of the Parquet writer.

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

/// Even full bounds stop at this length, or a column of documents would fill the manifests.
pub(super) const MAX_BOUND_BYTES: usize = 256;

// These three are Iceberg's own defaults.
const DEFAULT_ZSTD_LEVEL: i32 = 3;
const DEFAULT_BLOOM_FILTER_FPP: f64 = 0.01;
const DEFAULT_BLOOM_FILTER_BYTES: u64 = 1 << 20;

/// A table's properties under some prefixes, of which an earlier one wins.
struct WriteProperties<'a> {
    table_properties: &'a BTreeMap<String, String>,
    prefixes: &'a [&'a str],
}

/// The settings for a data file. An error names a property that cannot be followed.
pub(super) fn for_data(metadata: &TableMetadata, schema: &Schema) -> Result<WriterProperties> {
    let properties = WriteProperties {
        table_properties: &metadata.properties,
        prefixes: &["write."],
    };
    let mut builder = properties.builder()?;

    let descriptor = SchemaDescriptor::new(parquet_schema(&schema.fields).map_err(unwritable)?);
    let primitives = schema
        .flatten()
        .into_iter()
        .filter(|column| matches!(column.field.field_type, Type::Primitive(_)));
    for (column, leaf) in primitives.zip(descriptor.columns()) {
        let property = |setting: &str| format!("parquet.{setting}.column.{}", column.path);

        // Parquet orders UUIDs by bytes and Java by signed halves, so Java would skip row groups
        // that match.
        let is_uuid = column.field.field_type == PrimitiveType::Uuid.into();
        if is_uuid || properties.parse(&property("stats-enabled"))? == Some(false) {
            builder =
                builder.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
        }

        if properties.parse(&property("bloom-filter-enabled"))? == Some(true) {
            let is_probability = |fpp: &f64| 0.0 < *fpp && *fpp < 1.0;
            let fpp = properties
                .parse_valid(&property("bloom-filter-fpp"), is_probability)?
                .unwrap_or(DEFAULT_BLOOM_FILTER_FPP);
            let max_bytes = properties
                .parse_valid("parquet.bloom-filter-max-bytes", |bytes: &u64| *bytes > 0)?
                .unwrap_or(DEFAULT_BLOOM_FILTER_BYTES);
            let distinct_values = bloom_filter_capacity(max_bytes, fpp);
            builder = builder
                .set_column_bloom_filter_fpp(leaf.path().clone(), fpp)
                .set_column_bloom_filter_max_ndv(leaf.path().clone(), distinct_values);
        }
    }
    Ok(builder.build())
}

/// How many distinct values a bloom filter of this size holds, as the writer takes no size.
fn bloom_filter_capacity(bytes: u64, fpp: f64) -> u64 {
    let values = -(bytes as f64) * (1.0 - fpp.powf(0.125)).ln();
    (values as u64).max(1)
}

/// The settings for a position delete file. An error names a property that cannot be followed.
pub(super) fn for_deletes(metadata: &TableMetadata) -> Result<WriterProperties> {
    let properties = WriteProperties {
        table_properties: &metadata.properties,
        prefixes: &["write.delete.", "write."],
    };
    Ok(properties.builder()?.build())
}

/// The default settings, for a file that only the page reads.
pub(super) fn for_scratch() -> Result<WriterProperties> {
    let properties = WriteProperties {
        table_properties: &BTreeMap::new(),
        prefixes: &[],
    };
    Ok(properties.builder()?.build())
}

impl WriteProperties<'_> {
    /// Finds a property by what follows its prefix, and gives its whole name and its value.
    fn get_key_value(&self, name: &str) -> Option<(&String, &String)> {
        self.prefixes.iter().find_map(|prefix| {
            self.table_properties
                .get_key_value(&format!("{prefix}{name}"))
        })
    }

    fn unsupported(&self, name: &str, why: &str) -> Problem {
        let (name, value) = self
            .get_key_value(name)
            .map_or((name, ""), |(whole_name, value)| (whole_name, value));
        let detail = format!("the table sets {name} to {value}, {why}");
        Problem::new(Cause::Unsupported, detail)
            .with_remedy("Make this change with a query engine, or change that property first.")
    }

    fn parse<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.parse_valid(name, |_| true)
    }

    /// Parses a property in lower case, or gives `None` if it is not set.
    fn parse_valid<T: FromStr>(
        &self,
        name: &str,
        is_valid: impl Fn(&T) -> bool,
    ) -> Result<Option<T>> {
        let Some((_, text)) = self.get_key_value(name) else {
            return Ok(None);
        };
        match text.trim().to_lowercase().parse() {
            Ok(value) if is_valid(&value) => Ok(Some(value)),
            _ => Err(self.unsupported(name, "which is not a valid value")),
        }
    }

    fn builder(&self) -> Result<WriterPropertiesBuilder> {
        let format = self.parse::<String>("format.default")?;
        if format.is_some_and(|format| format != "parquet") {
            return Err(self.unsupported("format.default", "and Icesonde writes only Parquet"));
        }

        let size =
            |name: &str| self.parse_valid(&format!("parquet.{name}"), |size: &usize| *size > 0);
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
        let unknown_level = |_| {
            self.unsupported(
                LEVEL,
                "which is not a level of the table's compression codec",
            )
        };

        let codec = self.parse::<String>(CODEC)?;
        Ok(match codec.as_deref().unwrap_or("zstd") {
            "zstd" => {
                let level = self.parse(LEVEL)?.unwrap_or(DEFAULT_ZSTD_LEVEL);
                Compression::ZSTD(ZstdLevel::try_new(level).map_err(unknown_level)?)
            }
            "gzip" => Compression::GZIP(match self.parse(LEVEL)? {
                Some(level) => GzipLevel::try_new(level).map_err(unknown_level)?,
                None => GzipLevel::default(),
            }),
            "brotli" => Compression::BROTLI(match self.parse(LEVEL)? {
                Some(level) => BrotliLevel::try_new(level).map_err(unknown_level)?,
                None => BrotliLevel::default(),
            }),
            "snappy" => Compression::SNAPPY,
            "lz4" => Compression::LZ4,
            "lz4_raw" => Compression::LZ4_RAW,
            "uncompressed" => Compression::UNCOMPRESSED,
            _ => return Err(self.unsupported(CODEC, "which Icesonde cannot write")),
        })
    }
}
