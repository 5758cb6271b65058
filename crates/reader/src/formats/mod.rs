//! Reads Parquet, ORC and Avro files: their rows before deletes and filters, and their footers.
//!
//! `splits` is where reading rows starts. Each format's reader prunes and decodes, and `decoder`
//! turns what it decodes into chunks of the table's columns.

mod avro;
mod decoder;
mod file_metrics;
mod leaves;
mod orc;
mod parquet;
mod spec_types;
mod splits;
mod stored_fields;

pub use self::file_metrics::FileMetrics;
pub use self::parquet::iceberg_schema::fields_from_arrow;
pub use self::parquet::statistics::{BoundedField, ParquetStatistics, PrunedFile};
pub use self::spec_types::check_spec_types;
pub(crate) use self::splits::{plan_splits, split_from_row_count};
pub use self::stored_fields::{StoredFields, read_stored_fields};
