//! The one error type, which names the file, the cause and the remedy.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Cause;

/// The result of anything that can fail with a [`Problem`].
pub type Result<T> = std::result::Result<T, Problem>;

/// A failure as the user reads it. No field ever holds a key, token or signature.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// The kind of failure, by which callers decide what to do next.
    pub cause: Cause,
    /// The location or the name of what failed, if the failure is about one thing.
    pub file: Option<String>,
    /// What went wrong, as a clause in lower case with no full stop.
    pub detail: String,
    /// What the user can do about it, in whole sentences.
    pub remedy: String,
    /// The library error behind the problem. It is for a developer, and stays in the thread where
    /// it arose.
    #[serde(skip)]
    pub source: SourceError,
}

/// The error that a [`Problem`] was made from, if any. Two problems that read the same are equal,
/// whatever their sources are.
#[derive(Debug, Clone, Default)]
pub struct SourceError(Option<Arc<dyn Error + Send + Sync>>);

impl PartialEq for SourceError {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for SourceError {}

impl Error for Problem {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.source.0.as_deref()?)
    }
}

impl Problem {
    /// Makes a problem that names no file, and has the usual remedy for its cause.
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self {
            cause,
            file: None,
            detail: detail.into(),
            remedy: cause.usual_remedy().to_owned(),
            source: SourceError::default(),
        }
    }

    /// Reports that something which the user typed or picked cannot be used.
    pub fn bad_input(detail: impl Into<String>) -> Self {
        Self::new(Cause::BadInput, detail)
    }

    /// Reports that a safety rule forbids what was asked.
    pub fn refused(detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(Cause::Refused, detail).with_remedy(remedy)
    }

    /// Keeps the error that this problem was made from, for [`Error::source`].
    #[must_use]
    pub fn caused_by(self, source: impl Error + Send + Sync + 'static) -> Self {
        Self {
            source: SourceError(Some(Arc::new(source))),
            ..self
        }
    }

    /// Names the file that the problem is about, in place of any that it named.
    #[must_use]
    pub fn in_file(self, file: &str) -> Self {
        Self {
            file: Some(file.to_owned()),
            ..self
        }
    }

    /// Names the file that the problem is about, unless it already names one.
    #[must_use]
    pub fn or_in_file(self, file: &str) -> Self {
        if self.file.is_some() {
            self
        } else {
            self.in_file(file)
        }
    }

    /// Replaces the remedy.
    #[must_use]
    pub fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self {
            remedy: remedy.into(),
            ..self
        }
    }

    /// Reports that the work was stopped before it finished.
    pub fn cancelled() -> Self {
        Self::new(Cause::Cancelled, "the work was stopped before it finished")
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: ", self.cause.title())?;
        if let Some(file) = &self.file {
            write!(formatter, "{file}: ")?;
        }
        write!(formatter, "{}. {}", self.detail, self.remedy)
    }
}

#[cfg(test)]
mod tests {
    use std::num::ParseIntError;

    use super::*;

    fn parse_error() -> ParseIntError {
        "twelve".parse::<u8>().unwrap_err()
    }

    #[test]
    fn the_source_error_is_kept_while_a_problem_is_reworded_and_cloned() {
        let problem = Problem::bad_input("it is no number")
            .caused_by(parse_error())
            .or_in_file("s3://bucket/first")
            .in_file("s3://bucket/second")
            .with_remedy("Write it in digits.");

        for problem in [problem.clone(), problem] {
            let source = Error::source(&problem).unwrap();
            assert_eq!(source.downcast_ref(), Some(&parse_error()));
        }
    }

    #[test]
    fn the_source_error_changes_neither_the_text_nor_equality() {
        let without_source = Problem::bad_input("it is no number");
        let with_source = without_source.clone().caused_by(parse_error());

        assert!(Error::source(&without_source).is_none());
        assert_eq!(with_source, without_source);
        assert_eq!(with_source.to_string(), without_source.to_string());
    }
}
