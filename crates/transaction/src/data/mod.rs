//! Turns rows into stored data and delete files, in bounded memory.
//!
//! Rows come from a `source` or a scan, and go into an `ordered_writer`. That sorts them if the
//! table asks for it, and a `partitioned_writer` splits them into one `parquet_file` after another.

pub(crate) mod checksum;
pub mod context;
pub(crate) mod encoding;
mod location;
mod memory;
pub(crate) mod metrics;
pub(crate) mod ordered_writer;
mod parquet_file;
pub(crate) mod partitioned_writer;
pub(crate) mod position_deletes;
pub mod progress;
mod properties;
pub(crate) mod row_positions;
pub(crate) mod sort_keys;
mod sorting;
pub(crate) mod source;
pub(crate) mod support;
pub(crate) mod terms;
mod upload;
pub(crate) mod write_order;
