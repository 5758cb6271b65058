//! Reads Parquet files.

pub(crate) mod intervals;
pub(crate) mod pruning;
pub(crate) mod repairs;
pub(crate) mod rows;
pub(crate) mod schema;
pub(crate) mod statistics;
