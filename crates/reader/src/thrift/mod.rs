//! Checks and repairs the Thrift of a Parquet footer before the `parquet` crate decodes it.
//!
//! Every footer goes through `check`. Only one that the crate cannot use goes through `repair`.
//! Field numbers throughout are those of `parquet.thrift`.

mod annotations;
mod check;
mod compact;
mod field_numbers;
mod repair;
mod tree;

pub(crate) use self::check::check_footer;
pub(crate) use self::repair::repair_footer;
