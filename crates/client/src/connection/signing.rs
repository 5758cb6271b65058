//! How each kind of connection turns a location into a request.

use std::cell::RefCell;

use icesonde_core::{Cause, Problem, Result};

use super::access_method::{AccessMethod, KeySigning};
use super::state::Connection;
use crate::address::{AddressScheme, unmapped_location};
use crate::http::HttpRequest;
use crate::rest::AccessDelegation;
use crate::s3::{ListRequest, S3Request, S3Write, Validity};
use crate::urls::{encode_path, origin_of, web_url};

/// A request that is ready to send, with what is needed to sign it again if it is refused.
pub(super) struct SignedRequest {
    pub request: HttpRequest,
    pub signed_by: SignedBy,
}

/// Who signed a request. A generation tells whether the keys have been replaced since.
pub(super) enum SignedBy {
    Nobody,
    OwnKeys { generation: u32 },
    Catalog { generation: u32 },
    Signer,
}

/// Makes the request for a read or a listing, or gives `None` if the location is not on S3.
pub(super) fn s3_request_for<'a>(
    location: &'a str,
    listing: Option<ListRequest<'a>>,
) -> Option<S3Request<'a>> {
    match AddressScheme::split(location)? {
        (AddressScheme::S3, path) => Some(S3Request {
            path,
            listing,
            write: None,
        }),
        _ => None,
    }
}

/// Refuses a path that a browser would shorten, and so read another file.
pub(super) fn check_segments(location: &str) -> Result<()> {
    if location
        .split('/')
        .any(|segment| matches!(segment, "." | ".."))
    {
        return Err(Problem::new(
            Cause::Unsupported,
            "a browser cannot fetch a path that has . or .. as a segment",
        ));
    }
    Ok(())
}

/// Whether `bucket/key` has a key.
fn has_key(path: &str) -> bool {
    path.trim_end_matches('/').contains('/')
}

impl Connection {
    /// Makes the GET that reads `location`, or with a `listing` lists it as a prefix.
    pub(super) async fn sign(
        &self,
        location: &str,
        listing: Option<ListRequest<'_>>,
    ) -> Result<SignedRequest> {
        if self.bundle().is_none() {
            check_segments(location)?;
        }

        match (&self.access, s3_request_for(location, listing)) {
            (_, Some(s3_request))
                if self.is_s3() && listing.is_none() && !has_key(s3_request.path) =>
            {
                Err(Problem::new(Cause::NotFound, "it is a bucket, not a file"))
            }
            (AccessMethod::Keys(keys, delegation), Some(s3_request)) => {
                self.sign_with(keys, delegation.as_ref(), s3_request).await
            }
            (AccessMethod::Signer(signer), Some(s3_request)) => Ok(SignedRequest {
                request: HttpRequest::get(signer.url(s3_request).await?),
                signed_by: SignedBy::Signer,
            }),
            _ => {
                if listing.is_some() {
                    self.check_listable(location)?;
                }
                Ok(SignedRequest {
                    request: HttpRequest::get(self.url_without_signing(location).await?),
                    signed_by: SignedBy::Nobody,
                })
            }
        }
    }

    /// Refuses to list a folder of a bundle or of a web server.
    fn check_listable(&self, location: &str) -> Result<()> {
        match (&self.access, AddressScheme::split(location)) {
            (AccessMethod::Bundle(_), _) => {
                Err(Problem::new(Cause::NotCovered, "a bundle lists no folders"))
            }
            (AccessMethod::Web(_) | AccessMethod::Demo, _) | (_, Some((AddressScheme::Web, _))) => {
                let detail = "a web server does not list its folders";
                Err(Problem::new(Cause::NotListable, detail).with_remedy(
                    "Give the path of a metadata file. If this is an S3 store, write \
                     s3://bucket/… instead: keys are used only there.",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Gives the URL of a file that this connection does not sign for, if it may be read at all.
    async fn url_without_signing(&self, location: &str) -> Result<String> {
        if let AccessMethod::Web(opened) = &self.access
            && let Some(url) = &opened.url
            && opened.location == location
        {
            return Ok(url.to_string());
        }

        match (&self.access, AddressScheme::split(location)) {
            (AccessMethod::Bundle(bundle), _) => {
                let url = bundle.url(location)?;
                self.check_host(&url, Some(bundle.origin())).await?;
                Ok(url)
            }
            (AccessMethod::Demo, Some((AddressScheme::Demo, path))) => Ok(format!(
                "{}demo/{}",
                self.platform().site_url(),
                encode_path(path)
            )),
            (access, Some((AddressScheme::Web, _))) => {
                let opened_origin = match access {
                    AccessMethod::Web(opened) => Some(origin_of(&opened.public_text())),
                    _ => None,
                };
                let url = web_url(location);
                self.check_host(&url, opened_origin).await?;
                Ok(url)
            }
            (AccessMethod::Keys(..) | AccessMethod::Signer(_), _) => {
                Err(unmapped_location(location))
            }
            _ => {
                let detail = "it is not on the store that the table was opened from";
                Err(Problem::new(Cause::OtherHost, detail)
                    .with_remedy("Open the table with the settings for that store."))
            }
        }
    }

    /// Asks for the user's consent to any origin but the one that was opened.
    async fn check_host(&self, url: &str, opened_origin: Option<String>) -> Result<()> {
        let origin = origin_of(url);
        let is_allowed = !origin.is_empty()
            && (opened_origin.as_ref() == Some(&origin)
                || self.platform().may_fetch_from(&origin).await);
        if !is_allowed {
            return Err(Problem::new(
                Cause::OtherHost,
                "it is on a host that you have not agreed to read from",
            ));
        }
        Ok(())
    }

    /// Signs a write of an object. The request still lacks its method, its headers and its body.
    pub(super) async fn sign_write(
        &self,
        location: &str,
        write: S3Write<'_>,
    ) -> Result<SignedRequest> {
        check_segments(location)?;
        match (&self.access, s3_request_for(location, None)) {
            (AccessMethod::Keys(keys, delegation), Some(read)) if has_key(read.path) => {
                let s3_request = S3Request {
                    write: Some(write),
                    ..read
                };
                self.sign_with(keys, delegation.as_ref(), s3_request).await
            }
            _ => Err(Problem::new(
                Cause::Refused,
                "only an object in an S3 bucket is written, with keys",
            )),
        }
    }

    /// Signs under the catalog's grant where that applies, and otherwise with the user's keys.
    async fn sign_with(
        &self,
        keys: &RefCell<KeySigning>,
        delegation: Option<&AccessDelegation>,
        s3_request: S3Request<'_>,
    ) -> Result<SignedRequest> {
        if let Some(delegation) = delegation
            && let Some(delegated) = delegation.sign(s3_request).await?
        {
            return Ok(SignedRequest {
                request: delegated.request,
                signed_by: SignedBy::Catalog {
                    generation: delegated.generation,
                },
            });
        }

        let keys = keys.borrow();
        let url = keys.s3.url(s3_request, Validity::around(self.now_ms()))?;
        Ok(SignedRequest {
            request: HttpRequest::get(url),
            signed_by: SignedBy::OwnKeys {
                generation: keys.generation,
            },
        })
    }
}
