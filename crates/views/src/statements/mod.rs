//! The statements that make a fix in Spark, Trino and Athena. A fix of files gives `None` off the current snapshot.

pub(crate) mod layout;
pub(crate) mod rewrite;
pub(crate) mod scope;
pub(crate) mod upkeep;
pub(crate) mod writer;
