//! A query that the writer has the page run for it.

use crate::relation::Version;

/// What a [`Query`] calls its `pinned` table.
pub const PINNED: &str = "icesonde:pinned";

/// SQL that the writer has the page run. In it, `t` is the target's table.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Query {
    pub sql: String,
    pub pinned: Option<(Vec<String>, Version)>,
    /// It is refused if it may read more.
    pub most_bytes: u64,
}

/// The scanner holds its rows for as long as the writer's session lasts.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Queried {
    pub run: u32,
    pub rows: u64,
    pub notes: Vec<String>,
    /// Whether it has read files that may be CSV or JSON.
    pub reads_text: bool,
}
