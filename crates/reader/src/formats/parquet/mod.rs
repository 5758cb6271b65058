//! Reads Parquet files.
//!
//! `file` opens one, `pruning` rules out parts of it, and `rows` reads the rest.

pub(super) mod file;
mod first_rows;
pub(super) mod iceberg_schema;
mod intervals;
pub(super) mod pruning;
mod repairs;
pub(super) mod rows;
pub(super) mod schema;
pub(super) mod statistics;
