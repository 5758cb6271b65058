//! Shows one file: what the table records of it, beside what its own footer says.

mod grids;
mod parquet_grids;
mod parquet_summary;
mod parquet_values;
pub(crate) mod recorded_file;

pub(crate) use self::grids::rows;
