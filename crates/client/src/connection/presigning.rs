//! Signs URLs that others can use.

use icesonde_core::{Cause, Problem, Result};

use super::access_method::AccessMethod;
use super::signing::{check_segments, s3_request_for};
use super::state::Connection;
use crate::rest::DelegatedAccess;
use crate::s3::Validity;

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
            AccessMethod::Keys(keys, None) if keys.borrow().s3.is_anonymous() => (
                "this table is read without keys",
                "Share this page's link instead: it works for anyone who can reach the store.",
            ),
            AccessMethod::Keys(..) => return None,
            AccessMethod::Signer(_) => (
                "a signer's URLs are short-lived",
                "Share this page's link, or have a bundle made with the signer's script.",
            ),
            AccessMethod::Bundle(_) => {
                ("this table was opened from a bundle", "Pass on that file.")
            }
            AccessMethod::Web(_) | AccessMethod::Demo | AccessMethod::Local(_) => (
                "only keys to an S3 store can sign a bundle",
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
        let AccessMethod::Keys(keys, delegation) = &self.access else {
            return match self.bundle_refusal() {
                Some(refusal) => Err(refusal),
                None => Ok(None),
            };
        };
        let location = self.key_candidates(location).first;
        let Some(s3_request) = s3_request_for(&location, None) else {
            return Ok(None);
        };
        if check_segments(&location).is_err() {
            return Ok(None);
        }

        let access = match delegation {
            Some(delegation) => delegation.access(s3_request).await?,
            None => DelegatedAccess::OwnKeys,
        };
        let (s3, keys_expire_ms) = match access {
            DelegatedAccess::OwnKeys => (keys.borrow().s3.clone(), None),
            DelegatedAccess::Vended { s3, expires_ms } => (s3, expires_ms),
            DelegatedAccess::RemoteSigning(_) => {
                let detail = "this catalog signs each request itself, and gives no keys";
                return Err(Problem::new(Cause::Unsupported, detail)
                    .with_remedy("Open the table with keys of your own to make a bundle."));
            }
        };
        Ok(Some(PresignedUrl {
            url: s3.url(s3_request, validity)?,
            is_temporary: s3.is_temporary(),
            keys_expire_ms,
        }))
    }
}
