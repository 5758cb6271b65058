//! A query that the writer has the page run for it.

use crate::relation::TableVersionRef;

/// The name by which the SQL of a [`SubqueryRequest`] refers to its `pinned` table.
pub const PINNED_TABLE: &str = "icesonde:pinned";

/// A query that the writer has the page run.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SubqueryRequest {
    /// The query's text, in which `t` is the table that is being changed.
    pub sql: String,
    /// The name in the catalog, and the version, of the table that the query calls
    /// [`PINNED_TABLE`].
    pub pinned: Option<PinnedVersion>,
    /// The query is refused if its plan may read more bytes than this.
    pub max_bytes: u64,
}

/// A subquery that has finished. The scanner holds its rows for as long as the writer's session
/// lasts.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SubqueryResult {
    /// The id under which the scanner holds the rows.
    pub run: u32,
    /// How many rows the query gave.
    pub rows: u64,
    /// What the user should know of how the query was run.
    pub notes: Vec<String>,
    /// Whether the query has read files that may be CSV or JSON, whose types are inferred.
    pub reads_text: bool,
}

/// One version of a table of the catalog.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct PinnedVersion {
    /// The levels of the table's name.
    pub table: Vec<String>,
    /// The version at which it is read.
    pub version: TableVersionRef,
}
