//! What reading a query's text can give: an error at a position in it, or the same query for other
//! engines.

use crate::Problem;

/// The same query, written for other engines.
#[derive(Debug, Clone, PartialEq, Default, serde::Serialize, serde::Deserialize)]
pub struct EngineQueries {
    /// The query in Spark's SQL, or nothing if Spark has no such query.
    pub spark: String,
    /// The query in Trino's SQL, or nothing if Trino has no such query.
    pub trino: String,
}

/// Why a query failed, and where in its text.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SqlError {
    /// What went wrong, and what to do about it.
    pub problem: Problem,
    /// The part of the query that is to blame, if that is known.
    pub span: Option<TextSpan>,
}

/// A part of a query's text. Its positions count characters, from 0.
#[derive(Debug, Clone, PartialEq, Copy, Eq, serde::Serialize, serde::Deserialize)]
pub struct TextSpan {
    /// The position of the first character.
    pub start: u32,
    /// The position just after the last character.
    pub end: u32,
}

impl From<Problem> for SqlError {
    fn from(problem: Problem) -> Self {
        Self {
            problem,
            span: None,
        }
    }
}

impl SqlError {
    /// Adds the notes after the remedy, since how a file was read is often why its query fails.
    #[must_use]
    pub fn with_notes(mut self, notes: &[String]) -> Self {
        if !notes.is_empty() {
            let remedy = format!("{} Note: {}", self.problem.remedy, notes.join(" "));
            self.problem.remedy = remedy.trim().to_owned();
        }
        self
    }
}
