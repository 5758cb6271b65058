//! Reads files that belong to no table as one table: CSV, JSON Lines, Parquet and ORC, alone or in
//! Hive-style folders.
//!
//! Start with [`ExternalTable`], which is what a query scans, or with [`ListedSource`], from which
//! an import takes its rows. Text gets its types in the same way for both: `chunks` cuts it between
//! rows, `csv` and `json_lines` split the rows into columns, and `inference` finds the one type
//! that holds all of a column's values. [`convert`] then fits a column to a table's type.

mod chunks;
mod columnar;
pub mod convert;
mod csv;
mod external_table;
mod file_set;
mod folder;
mod in_memory;
mod inference;
mod json_lines;
mod limits;
mod listed_source;
mod outline;
mod partition_keys;
mod target_types;
mod text_part;
mod text_schema;
mod text_table;
mod union;

pub use crate::csv::options::CsvOptions;
pub use crate::external_table::{ExternalFile, ExternalTable};
pub use crate::listed_source::ListedSource;
pub use crate::outline::FilesOutline;
pub use crate::partition_keys::PartitionKey;
pub use crate::target_types::index_of_name;
pub use crate::text_schema::InferenceProgress;
pub use crate::text_table::{TextRows, TextTable};
