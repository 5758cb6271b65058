//! The kinds of failure, each with its title and its usual remedy.

use serde::{Deserialize, Serialize};

/// Why something failed, as finely as callers and remedies tell failures apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// The file, table or namespace does not exist.
    NotFound,
    /// The server refuses this caller the right to do it.
    Denied,
    /// No reply came from the address.
    Unreachable,
    /// The server answers, but the browser does not let this page read the reply.
    Cors,
    /// The server's CORS rule hides a header that is needed.
    HiddenHeader,
    /// A page that is served over HTTPS may not read from a plain HTTP server.
    MixedContent,
    /// The browser has not let this page reach a private network.
    LocalNetwork,
    /// The port is open, but no TLS connection could be made to it.
    Certificate,
    /// Something answers, but it is not the API that was expected.
    WrongService,
    /// The server does not accept the key, the token or the signature.
    WrongKey,
    /// The bucket is in another region than the request was signed for.
    WrongRegion,
    /// The store has no bucket of that name.
    NoBucket,
    /// The store knows the keys, but they may not list the folder.
    NoListPermission,
    /// This computer's clock is too far from the server's for a signature to hold.
    ClockSkew,
    /// A signed URL or a bundle has expired.
    Expired,
    /// Temporary keys or a token have expired.
    KeysExpired,
    /// The object is in an archive storage class, from which it must first be restored.
    Archived,
    /// The object is encrypted with a key that this caller may not use.
    KmsDenied,
    /// The file is beyond what a bundle or a presigned URL opens.
    NotCovered,
    /// The file is on a host that the connection may not send requests to.
    OtherHost,
    /// The server is throttling requests or has a fault, which may pass.
    Unavailable,
    /// No complete listing can be had, as from a plain web server.
    NotListable,
    /// The file ends before its content does.
    Truncated,
    /// The content breaks the rules of its format.
    Corrupt,
    /// It needs a feature that Icesonde, the browser or the server lacks.
    Unsupported,
    /// It is past one of Icesonde's limits.
    TooLarge,
    /// What the user typed or picked cannot be used.
    BadInput,
    /// The work was stopped before it finished.
    Cancelled,
    /// A worker stopped before it had answered.
    Crashed,
    /// Another writer came first.
    Conflict,
    /// A safety rule forbids it.
    Refused,
}

impl Cause {
    /// Gives the heading under which a problem of this cause is shown.
    pub fn title(self) -> &'static str {
        match self {
            Self::NotFound => "Not found",
            Self::Denied => "Access denied",
            Self::Unreachable => "No response",
            Self::Cors => "Blocked by CORS",
            Self::HiddenHeader => "Header not exposed by CORS",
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
            Self::NotCovered => "Not available",
            Self::OtherHost => "On another host",
            Self::Unavailable => "Server error",
            Self::NotListable => "Cannot list the folder",
            Self::Truncated => "Truncated",
            Self::Corrupt => "Corrupt",
            Self::Unsupported => "Not supported",
            Self::TooLarge => "Too large",
            Self::BadInput => "Invalid input",
            Self::Cancelled => "Cancelled",
            Self::Crashed => "A worker stopped",
            Self::Conflict => "Write conflict",
            Self::Refused => "Refused",
        }
    }

    /// Gives the remedy that a problem has unless a more exact one is set.
    pub(crate) fn usual_remedy(self) -> &'static str {
        match self {
            Self::NotFound => {
                "Check the path. If the path is right, the file was deleted or was not copied with \
                 the table."
            }
            Self::Denied => "Check that the keys are correct and are allowed to read this path.",
            Self::Unreachable => {
                "Check the host name and the port, and whether the host needs a VPN."
            }
            Self::Cors => "Allow this page's origin in the server's CORS settings.",
            Self::HiddenHeader => {
                "Add the header to the exposed headers in the object store's CORS rule."
            }
            Self::MixedContent => {
                "Use the server's https:// address, or serve this site over HTTP inside its \
                 network."
            }
            Self::LocalNetwork => {
                "Choose Allow when the browser asks, or allow local network access in this site's \
                 settings."
            }
            Self::Certificate => {
                "Open the address in a new tab to see what the browser says about the server's \
                 certificate. If the server has no TLS, start the address with http://."
            }
            Self::WrongService => {
                "Enter the address of the S3 API. MinIO serves the API on port 9000, and its \
                 console on 9001."
            }
            Self::WrongKey => "Check the key and the endpoint.",
            Self::WrongRegion => "Enter the region that the bucket is in.",
            Self::NoBucket => "Check the bucket's name and the endpoint.",
            Self::NoListPermission => "Allow s3:ListBucket, or enter the path of a metadata file.",
            Self::ClockSkew => {
                "Correct this computer's clock, or expose the Date header in the object store's \
                 CORS rule."
            }
            Self::Expired => "Ask for a new link or bundle.",
            Self::KeysExpired => "Get new temporary keys.",
            Self::Archived => "Restore the object from its archive storage class, and try again.",
            Self::KmsDenied => {
                "Allow these keys kms:Decrypt on the object's KMS key, and check that the KMS key \
                 is enabled."
            }
            Self::NotCovered => {
                "Open the table with keys, or ask for a bundle that includes what you need."
            }
            Self::OtherHost => {
                "Open the table again and allow that host, or add a prefix map to this object \
                 store."
            }
            Self::Unavailable => "Try again in a moment.",
            Self::NotListable => "Enter the path of a metadata file instead of the folder.",
            Self::Truncated | Self::Corrupt => {
                "Restore the file from a backup or an earlier object version."
            }
            Self::Unsupported => "Use an engine that supports this feature.",
            Self::TooLarge => "Use an engine such as Spark or Trino instead.",
            Self::BadInput => "Correct the input and try again.",
            Self::Cancelled => "Run it again to get the complete result.",
            Self::Crashed => {
                "Try again. If it happens again, the file is damaged or too large for the browser."
            }
            Self::Conflict => "Preview the change again.",
            Self::Refused => "Use an engine such as Spark or Trino for this.",
        }
    }
}
