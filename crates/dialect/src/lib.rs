//! SQL as text: reading what the user typed, and writing it for Spark, Trino and Athena. It knows
//! no table's state.
//!
//! Start at [`query::ParsedQuery::parse`] for a query, [`dml::parse`] for a statement that writes,
//! and [`filter::parse_filter`] for a condition. All of them read through `syntax`. [`translation`]
//! writes SQL for an engine.

pub mod ddl;
pub mod dml;
pub mod engine_dialect;
pub mod filter;
pub mod grammar;
mod operators;
pub mod query;
pub mod snippets;
mod syntax;
pub mod translation;
mod words;
