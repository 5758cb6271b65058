use std::error::Error;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Problem>;

/// Why something failed, as finely as callers and remedies tell failures apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    NotFound,
    Denied,
    Unreachable,
    Cors,
    HiddenHeader,
    MixedContent,
    LocalNetwork,
    Certificate,
    /// Something answers, but it is not the API that was expected.
    WrongService,
    WrongKey,
    WrongRegion,
    NoBucket,
    NoListPermission,
    ClockSkew,
    /// A signed URL or a bundle.
    Expired,
    /// Temporary keys or a token.
    KeysExpired,
    Archived,
    KmsDenied,
    /// Beyond what a bundle or a presigned URL opens.
    NotCovered,
    OtherHost,
    /// Throttling or a fault of the server, which may pass.
    Unavailable,
    NotListable,
    Truncated,
    Corrupt,
    Unsupported,
    TooLarge,
    /// What the user typed or picked.
    BadInput,
    Cancelled,
    Crashed,
    /// Another writer came first.
    Conflict,
    /// By a safety rule.
    Refused,
}

impl Cause {
    pub fn title(self) -> &'static str {
        match self {
            Self::NotFound => "Not found",
            Self::Denied => "Access denied",
            Self::Unreachable => "No answer",
            Self::Cors => "Blocked by CORS",
            Self::HiddenHeader => "A header is hidden",
            Self::MixedContent => "Mixed content",
            Self::LocalNetwork => "Local network blocked",
            Self::Certificate => "No secure connection",
            Self::WrongService => "Wrong port or address",
            Self::WrongKey => "Wrong key or token",
            Self::WrongRegion => "Wrong region",
            Self::NoBucket => "No such bucket",
            Self::NoListPermission => "No list permission",
            Self::ClockSkew => "The clock is wrong",
            Self::Expired => "Expired",
            Self::KeysExpired => "Keys or token expired",
            Self::Archived => "Archived",
            Self::KmsDenied => "Cannot be decrypted",
            Self::NotCovered => "Not covered",
            Self::OtherHost => "On another host",
            Self::Unavailable => "The server failed",
            Self::NotListable => "Cannot list the folder",
            Self::Truncated => "Cut short",
            Self::Corrupt => "Corrupt",
            Self::Unsupported => "Not supported",
            Self::TooLarge => "Too large",
            Self::BadInput => "Check the input",
            Self::Cancelled => "Cancelled",
            Self::Crashed => "A worker stopped",
            Self::Conflict => "Another writer came first",
            Self::Refused => "Refused",
        }
    }

    fn usual_remedy(self) -> &'static str {
        match self {
            Self::NotFound => {
                "Check the path. If it is right, the file was deleted or not copied with the table."
            }
            Self::Denied => "Check that the keys are right and may read this path.",
            Self::Unreachable => "Check the host name and the port, and any VPN that it needs.",
            Self::Cors => "Have the server allow this page's origin.",
            Self::HiddenHeader => "Add it to the headers that the store's CORS rule exposes.",
            Self::MixedContent => {
                "Use the server's https:// address, or serve this site over HTTP inside its network."
            }
            Self::LocalNetwork => {
                "Choose Allow when the browser asks, or allow local network access in this site's settings."
            }
            Self::Certificate => {
                "Open the address in a new tab to see what the browser says of its certificate. If the server has no \
                 TLS, start the address with http://."
            }
            Self::WrongService => {
                "Give the S3 API's address. MinIO's is on port 9000, and its console on 9001."
            }
            Self::WrongKey => "Check the key and the endpoint.",
            Self::WrongRegion => "Give the bucket's own region.",
            Self::NoBucket => "Check the bucket's name and the endpoint.",
            Self::NoListPermission => "Allow s3:ListBucket, or give the path of a metadata file.",
            Self::ClockSkew => {
                "Set this computer's clock, or have the store's CORS rule expose Date."
            }
            Self::Expired => "Ask for a new one.",
            Self::KeysExpired => "Get new temporary keys.",
            Self::Archived => "Restore the object from its archive storage class, and try again.",
            Self::KmsDenied => {
                "Allow these keys kms:Decrypt on the object's KMS key, and check that it is enabled."
            }
            Self::NotCovered => "Open the table with keys, or ask for a bundle that covers it.",
            Self::OtherHost => {
                "Open the table again and allow that host, or add a prefix map to this store."
            }
            Self::Unavailable => "Try again in a moment.",
            Self::NotListable => "Give the path of a metadata file instead of the folder.",
            Self::Truncated | Self::Corrupt => {
                "Restore the file from a backup or an earlier object version."
            }
            Self::Unsupported => "Read it with an engine that has this feature.",
            Self::TooLarge => "Read it with a native engine such as Spark or Trino.",
            Self::BadInput => "Correct it and try again.",
            Self::Cancelled => "Start it again to get the whole answer.",
            Self::Crashed => {
                "Try again. If it happens again, the file is damaged or too large for a tab."
            }
            Self::Conflict => "Preview the change again.",
            Self::Refused => "Use an engine for this.",
        }
    }
}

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

    pub fn size_hidden(file: &str) -> Self {
        Self::new(
            Cause::HiddenHeader,
            "the server does not reveal Content-Range, and so the file's size",
        )
        .in_file(file)
    }

    pub fn past_read_limit() -> Self {
        Self::new(
            Cause::TooLarge,
            format!("one read is limited to {} MiB", crate::MAX_READ_BYTES >> 20),
        )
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
