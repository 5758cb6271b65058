//! Signs URLs that others can use.

use icesonde_core::{Cause, Problem, Result};

use super::access_method::AccessMethod;
use super::signing::check_segments;
use super::state::Connection;
use crate::address::AddressScheme;
use crate::s3::{SignaturePlacement, Validity};
use crate::store_request::StoreRequest;

/// A URL with which anyone can read one file.
pub(crate) struct PresignedUrl {
    pub url: String,
    /// Whether temporary keys signed it, so that it stops working when they do.
    pub is_temporary: bool,
    /// When those keys expire, if the catalog that vended them said so.
    pub keys_expire_ms: Option<i64>,
}

impl Connection {
    /// Says why this connection cannot make a bundle, if that is plain without trying.
    pub fn bundle_refusal(&self) -> Option<Problem> {
        let (detail, remedy) = match &self.access {
            AccessMethod::Keys(keys, None) if keys.borrow().settings.secrets().is_empty() => (
                "this table is read without keys",
                "Share this page's link instead: it works for anyone who can reach the storage.",
            ),
            AccessMethod::Keys(keys, delegation)
                if delegation.is_some() || !keys.borrow().s3.is_anonymous() =>
            {
                return None;
            }
            AccessMethod::Launcher(_) => (
                "the launcher does not give the browser any keys to sign with",
                "Open the table with your own keys to create a bundle.",
            ),
            AccessMethod::Signer(_) => (
                "a signer's URLs are short-lived",
                "Share this page's link, or have a bundle created with the signer's script.",
            ),
            AccessMethod::Bundle(_) => (
                "this table was opened from a bundle",
                "Share that bundle file instead.",
            ),
            AccessMethod::Keys(..)
            | AccessMethod::Web(_)
            | AccessMethod::Demo
            | AccessMethod::Local(_) => (
                "a bundle can be signed only with S3 access keys",
                "Open the table as s3:// with keys.",
            ),
        };
        Some(Problem::new(Cause::Unsupported, detail).with_remedy(remedy))
    }

    /// Signs a URL that others can use. It gives `None` for a location that is not on this store,
    /// or that a browser cannot fetch.
    pub(crate) async fn presign(
        &self,
        location: &str,
        validity: Validity,
    ) -> Result<Option<PresignedUrl>> {
        let AccessMethod::Keys(keys, _) = &self.access else {
            return match self.bundle_refusal() {
                Some(refusal) => Err(refusal),
                None => Ok(None),
            };
        };
        let location = self.key_candidates(location).first;
        let Some(store_request) = StoreRequest::for_location(&location, None) else {
            return Ok(None);
        };
        if store_request.scheme != AddressScheme::S3 || check_segments(&location).is_err() {
            return Ok(None);
        }
        if let Some(delegation) = self.delegation() {
            delegation.check_files_may_be_read()?;
        }

        let access = self.s3_access(keys, store_request).await?;
        if access.is_signed_remotely {
            let detail = "this catalog uses remote signing, and vends no credentials";
            return Err(Problem::new(Cause::Unsupported, detail)
                .with_remedy("Open the table with your own keys to create a bundle."));
        }
        let accepted = self.accepted_placement(store_request.bucket());
        if access.s3.refuses_presigned(store_request)
            || accepted == Some(SignaturePlacement::Headers)
        {
            let detail = "this bucket refuses presigned URLs, which a bundle needs";
            return Err(Problem::new(Cause::Unsupported, detail)
                .with_remedy("Share this page's link with someone who has keys to the bucket."));
        }
        Ok(Some(PresignedUrl {
            url: access.s3.presigned_url(store_request, validity)?,
            is_temporary: access.s3.is_temporary(),
            keys_expire_ms: access.expires_ms,
        }))
    }
}
