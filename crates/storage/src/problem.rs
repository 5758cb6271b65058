use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Problem>;

/// Why something failed, as finely as callers and remedies tell failures apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    NotFound,
    Denied,
    Unreachable,
    /// Throttling or a fault of the server, which may pass.
    Unavailable,
    NotListable,
    Cut,
    Corrupt,
    Unsupported,
    TooLarge,
    /// What the user typed or picked.
    BadInput,
    Cancelled,
    Crashed,
}

impl Cause {
    pub fn title(self) -> &'static str {
        match self {
            Self::NotFound => "Not found",
            Self::Denied => "Access denied",
            Self::Unreachable => "No answer",
            Self::Unavailable => "The store failed",
            Self::NotListable => "Cannot list the folder",
            Self::Cut => "Cut short",
            Self::Corrupt => "Corrupt",
            Self::Unsupported => "Not supported",
            Self::TooLarge => "Too large",
            Self::BadInput => "Check the input",
            Self::Cancelled => "Cancelled",
            Self::Crashed => "A worker stopped",
        }
    }

    fn usual_remedy(self) -> &'static str {
        match self {
            Self::NotFound => "Check the path. If it is right, the file was deleted or not copied with the table.",
            Self::Denied => "Check that the keys are right and may read this path.",
            Self::Unreachable => "Check the address, and that the store's CORS rule allows GET from this page.",
            Self::Unavailable => "Try again in a moment.",
            Self::NotListable => "Give the path of a metadata file instead of the folder.",
            Self::Cut | Self::Corrupt => "Restore the file from a backup or an earlier object version.",
            Self::Unsupported => "Read it with an engine that has this feature.",
            Self::TooLarge => "Read it with a native engine such as Spark or Trino.",
            Self::BadInput => "Correct it and try again.",
            Self::Cancelled => "Start it again to get the whole answer.",
            Self::Crashed => "Try again. If it happens again, the file is damaged or too large for a tab.",
        }
    }
}

/// A failure as the user reads it. No field ever holds a key, token or signature.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub struct Problem {
    pub cause: Cause,
    pub file: Option<String>,
    /// A clause in lower case with no full stop.
    pub detail: String,
    /// Whole sentences.
    pub remedy: String,
}

impl Problem {
    pub fn new(cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause, file: None, detail: detail.into(), remedy: cause.usual_remedy().to_owned() }
    }

    #[must_use]
    pub fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    /// Unless it already names one.
    #[must_use]
    pub fn or_in_file(self, file: &str) -> Self {
        if self.file.is_some() { self } else { self.in_file(file) }
    }

    #[must_use]
    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: remedy.into(), ..self }
    }

    pub fn cancelled() -> Self {
        Self::new(Cause::Cancelled, "the work was stopped before it finished")
    }

    pub fn size_hidden(file: &str) -> Self {
        Self::new(Cause::Unsupported, "the server does not reveal the file's size")
            .in_file(file)
            .remedy("Add Content-Range to the headers that the store's CORS rule exposes.")
    }

    pub fn past_read_limit() -> Self {
        Self::new(Cause::TooLarge, format!("one read is limited to {} MiB", crate::MAX_READ_BYTES >> 20))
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
