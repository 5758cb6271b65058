//! Writes the statements that make a fix in Spark, Trino and Athena.
//!
//! A function that returns an `Option` gives `None` for any snapshot but the current one, which is
//! the only one that a statement could change.

pub(crate) mod cleanup;
pub(crate) mod layout;
pub(crate) mod rewrite;
mod scope;
pub(crate) mod writer;
