//! Reads Parquet, ORC and Avro files by range: their footers, and their rows with deletes applied.
//!
//! Start with [`Scan`], which gives the right rows or an error: nothing that it cannot read is
//! skipped. A file's rows go through these modules:
//!
//! 1. `scan` opens the file of each task, and reads ahead of the consumer.
//! 2. `formats` prunes row groups, pages and stripes, and decodes the rest.
//! 3. `projection` matches the file's columns to the table's by field id, and `promotion` converts
//!    their types.
//! 4. `row_filter` tests each row, and [`deletes`] applies position deletes, deletion vectors and
//!    equality deletes.
//!
//! [`parquet_footer`], [`puffin_footer`] and [`FileMetrics`] read footers and no rows.

pub mod arrays;
mod data_file;
pub mod deletes;
mod dictionaries;
mod errors;
mod file_schema;
mod formats;
pub mod leaf;
mod names;
mod nesting;
pub mod parquet_bounds;
pub mod parquet_footer;
mod projection;
mod promotion;
pub mod puffin_footer;
mod ranges;
mod read_ahead;
mod read_request;
pub mod row_difference;
mod row_filter;
mod scan;
mod tail;
pub mod text;
mod thrift;
mod variant;

pub use crate::data_file::{DataFile, FieldIds, FileEncoding};
pub use crate::errors::{format_problem, unmapped_column_problem};
pub use crate::formats::{
    BoundedField, FileMetrics, ParquetStatistics, PrunedFile, StoredFields, check_spec_types,
    fields_from_arrow, read_stored_fields,
};
pub use crate::read_request::Cutoff;
pub use crate::scan::{FileScanTask, OtherSnapshotDeletes, Scan};
