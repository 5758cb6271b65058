//! What reading a query's text can give: an error at a place in it, or the same query for other engines.

use crate::Problem;

/// The same query for other engines. One is empty if that engine has no such query.
#[derive(Debug, Clone, PartialEq, Default, serde::Serialize, serde::Deserialize)]
pub struct EngineQueries {
    pub spark: String,
    pub trino: String,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SqlError {
    pub problem: Problem,
    pub place: Option<TextSpan>,
}

/// Counted in characters of the query, from 0.
#[derive(Debug, Clone, PartialEq, Copy, Eq, serde::Serialize, serde::Deserialize)]
pub struct TextSpan {
    pub start: u32,
    pub end: u32,
}

impl From<Problem> for SqlError {
    fn from(problem: Problem) -> Self {
        Self {
            problem,
            place: None,
        }
    }
}

impl SqlError {
    /// How a file was read is often why its query fails, so the notes follow the remedy.
    #[must_use]
    pub fn with_notes(mut self, notes: &[String]) -> Self {
        if !notes.is_empty() {
            self.problem.remedy = format!("{} Note: {}", self.problem.remedy, notes.join(" "))
                .trim()
                .to_owned();
        }
        self
    }
}
