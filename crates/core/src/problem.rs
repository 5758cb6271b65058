use std::error::Error;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Cause;

pub type Result<T> = std::result::Result<T, Problem>;

/// A failure as the user reads it. No field ever holds a key, token or signature.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub cause: Cause,
    pub file: Option<String>,
    /// A clause in lower case with no full stop.
    pub detail: String,
    /// Whole sentences.
    pub remedy: String,
    /// The library error behind it. It is for a developer, and stays in the thread where it arose.
    #[serde(skip)]
    pub source: SourceError,
}

/// The error that a [`Problem`] was made from, if any. Two problems that read the same are equal, whatever it is.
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
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self {
            cause,
            file: None,
            detail: detail.into(),
            remedy: cause.usual_remedy().to_owned(),
            source: SourceError::default(),
        }
    }

    /// Something that the user typed or picked cannot be used.
    pub fn bad_input(detail: impl Into<String>) -> Self {
        Self::new(Cause::BadInput, detail)
    }

    /// A safety rule forbids what was asked.
    pub fn refused(detail: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(Cause::Refused, detail).remedy(remedy)
    }

    /// Keeps the error that this problem was made from, for [`Error::source`].
    #[must_use]
    pub fn caused_by(self, source: impl Error + Send + Sync + 'static) -> Self {
        Self {
            source: SourceError(Some(Arc::new(source))),
            ..self
        }
    }

    #[must_use]
    pub fn in_file(self, file: &str) -> Self {
        Self {
            file: Some(file.to_owned()),
            ..self
        }
    }

    /// Unless it already names one.
    #[must_use]
    pub fn or_in_file(self, file: &str) -> Self {
        if self.file.is_some() {
            self
        } else {
            self.in_file(file)
        }
    }

    #[must_use]
    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self {
            remedy: remedy.into(),
            ..self
        }
    }

    pub fn cancelled() -> Self {
        Self::new(Cause::Cancelled, "the work was stopped before it finished")
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.cause.title())?;
        if let Some(file) = &self.file {
            write!(f, "{file}: ")?;
        }
        write!(f, "{}. {}", self.detail, self.remedy)
    }
}
