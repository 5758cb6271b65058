//! The same change as statements for Spark, Trino and Athena, made from its plan.

pub(crate) mod context;
pub(crate) mod create_table;
pub(crate) mod dispatch;
pub(crate) mod input;
pub(crate) mod metadata;
mod new_rows;
pub(crate) mod rows;
mod spark_view;
