//! A query that the writer has the page run for it.

use crate::relation::TableVersionRef;

/// What a [`SubqueryRequest`] calls its `pinned` table.
pub const PINNED: &str = "icesonde:pinned";

/// SQL that the writer has the page run. In it, `t` is the target's table.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SubqueryRequest {
    pub sql: String,
    pub pinned: Option<(Vec<String>, TableVersionRef)>,
    /// It is refused if it may read more.
    pub most_bytes: u64,
}

/// The scanner holds its rows for as long as the writer's session lasts.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SubqueryResult {
    pub run: u32,
    pub rows: u64,
    pub notes: Vec<String>,
    /// Whether it has read files that may be CSV or JSON.
    pub reads_text: bool,
}
