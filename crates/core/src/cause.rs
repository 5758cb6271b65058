//! The kinds of failure, each with its title and its usual remedy.

use serde::{Deserialize, Serialize};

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

    pub(crate) fn usual_remedy(self) -> &'static str {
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
