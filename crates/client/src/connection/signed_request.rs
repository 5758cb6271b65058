//! A request with what is known of its signature.

use crate::http::HttpRequest;
use crate::s3::SignaturePlacement;

/// A request that is ready to send, with what is needed to sign it again if it is refused.
pub(super) struct SignedRequest {
    pub request: HttpRequest,
    pub signed_by: SignedBy,
    /// Where S3 keys have put the signature, if they could have put it elsewhere too.
    pub chosen_placement: Option<SignaturePlacement>,
    /// When the secret that signed it expires, in milliseconds since 1970, if that is known.
    pub expires_ms: Option<i64>,
}

impl SignedRequest {
    /// Makes a request whose signature has only one form, and no known expiry.
    pub(super) fn new(request: HttpRequest, signed_by: SignedBy) -> Self {
        Self {
            request,
            signed_by,
            chosen_placement: None,
            expires_ms: None,
        }
    }
}

/// Who signed a request. A generation tells whether the keys have been replaced since.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SignedBy {
    Nobody,
    OwnKeys { generation: u32 },
    Catalog { generation: u32 },
    Signer,
}
