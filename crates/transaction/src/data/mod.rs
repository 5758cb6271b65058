//! From rows to stored data and delete files, in bounded memory.

pub mod checksum;
pub mod context;
pub mod encoding;
pub mod location;
pub mod memory;
pub mod metrics;
pub mod parquet_file;
pub mod partitioned_writer;
pub mod position_deletes;
pub mod progress;
pub mod properties;
pub mod row_positions;
pub mod sort_keys;
pub mod sorting;
pub mod source;
pub mod support;
pub mod terms;
pub mod upload;
pub mod write_order;
