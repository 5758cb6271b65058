//! How each kind of connection turns a location into a request, and what it does when that is refused.

use std::cell::RefCell;

use icesonde_core::{Cause, Problem, Result};

use super::access_method::{AccessMethod, KeySigning};
use super::state::Connection;
use crate::address::{Address, AddressScheme, unmapped_location};
use crate::http::HttpRequest;
use crate::rest::AccessDelegation;
use crate::s3::{ListRequest, S3Request, S3Write, Validity};
use crate::urls::{encode_path, origin_of, web_url};

pub(super) struct SignedRequest {
    pub request: HttpRequest,
    pub(super) by: SignedBy,
}

/// With the generation of the keys that were used.
pub(super) enum SignedBy {
    Nobody,
    OwnKeys(u32),
    Catalog(u32),
    Signer,
}

pub(super) fn s3_request_for<'a>(
    location: &'a str,
    listing: Option<ListRequest<'a>>,
) -> Option<S3Request<'a>> {
    AddressScheme::split(location)
        .filter(|(scheme, _)| *scheme == AddressScheme::S3)
        .map(|(_, path)| S3Request {
            path,
            listing,
            write: None,
        })
}

pub(super) fn check_segments(location: &str) -> Result<()> {
    match location
        .split('/')
        .any(|segment| segment == "." || segment == "..")
    {
        true => Err(Problem::new(
            Cause::Unsupported,
            "a browser cannot fetch a path that has . or .. as a segment",
        )),
        false => Ok(()),
    }
}

impl Connection {
    pub(super) async fn sign(
        &self,
        location: &str,
        listing: Option<ListRequest<'_>>,
    ) -> Result<SignedRequest> {
        let unsigned = |url: String| {
            Ok(SignedRequest {
                request: HttpRequest::get(url),
                by: SignedBy::Nobody,
            })
        };
        let s3_request = s3_request_for(location, listing).filter(|_| self.is_s3());
        if self.bundle().is_none() {
            check_segments(location)?;
        }
        if s3_request.is_some_and(|s3_request| {
            listing.is_none() && !s3_request.path.trim_end_matches('/').contains('/')
        }) {
            return Err(Problem::new(Cause::NotFound, "it is a bucket, not a file"));
        }
        match (&self.access, s3_request, AddressScheme::split(location)) {
            (AccessMethod::Keys(keys, delegation), Some(s3_request), _) => self.sign_with(keys, delegation.as_ref(), s3_request).await,
            (AccessMethod::Signer(signer), Some(s3_request), _) => {
                Ok(SignedRequest { request: HttpRequest::get(signer.url(s3_request).await?), by: SignedBy::Signer })
            }
            (AccessMethod::Bundle(_), ..) if listing.is_some() => {
                Err(Problem::new(Cause::NotCovered, "a bundle lists no folders"))
            }
            (AccessMethod::Web(_) | AccessMethod::Demo, ..) | (.., Some((AddressScheme::Web, _))) if listing.is_some() => {
                Err(Problem::new(Cause::NotListable, "a web server does not list its folders")
.remedy("Give the path of a metadata file. If this is an S3 store, write s3://bucket/… instead: keys are used only there."))
            }
            (AccessMethod::Bundle(bundle), ..) => {
                let url = bundle.url(location)?;
                self.check_host(&origin_of(&url), Some(bundle.origin())).await.and_then(|()| unsigned(url))
            }
            (AccessMethod::Demo, _, Some((AddressScheme::Demo, path))) => {
                unsigned(format!("{}demo/{}", self.tab().site(), encode_path(path)))
            }
            (AccessMethod::Web(Address { url: Some(url), location: given, .. }), ..) if given == location => {
                unsigned(url.to_string())
            }
            (access, _, Some((AddressScheme::Web, _))) => {
                let given = if let AccessMethod::Web(given) = access { Some(origin_of(&given.public_text())) } else { None };
                let url = web_url(location);
                self.check_host(&origin_of(&url), given).await.and_then(|()| unsigned(url))
            }
            (AccessMethod::Keys(..) | AccessMethod::Signer(_), ..) => Err(unmapped_location(location)),
            _ => Err(Problem::new(Cause::OtherHost, "it is not on the store that the table was opened from")
                .remedy("Open the table with the settings for that store.")),
        }
    }

    /// The request still lacks its method, its headers and its body.
    pub(super) async fn sign_write(
        &self,
        location: &str,
        write: S3Write<'_>,
    ) -> Result<SignedRequest> {
        check_segments(location)?;
        match (
            &self.access,
            s3_request_for(location, None)
                .filter(|s3_request| s3_request.path.trim_end_matches('/').contains('/')),
        ) {
            (AccessMethod::Keys(keys, delegation), Some(s3_request)) => {
                self.sign_with(
                    keys,
                    delegation.as_ref(),
                    S3Request {
                        write: Some(write),
                        ..s3_request
                    },
                )
                .await
            }
            _ => Err(Problem::new(
                Cause::Refused,
                "only an object in an S3 bucket is written, with keys",
            )),
        }
    }

    async fn sign_with(
        &self,
        keys: &RefCell<KeySigning>,
        delegation: Option<&AccessDelegation>,
        s3_request: S3Request<'_>,
    ) -> Result<SignedRequest> {
        if let Some(delegation) = delegation
            && let Some((request, generation)) = delegation.request(s3_request).await?
        {
            return Ok(SignedRequest {
                request,
                by: SignedBy::Catalog(generation),
            });
        }
        let keys = keys.borrow();
        let request = HttpRequest::get(keys.s3.url(s3_request, Validity::around(self.now_ms()))?);
        Ok(SignedRequest {
            request,
            by: SignedBy::OwnKeys(keys.generation),
        })
    }

    /// Any host but the `given` one needs the user's consent.
    async fn check_host(&self, origin: &str, given: Option<String>) -> Result<()> {
        match !origin.is_empty()
            && (given.as_deref() == Some(origin) || self.tab().may_fetch_from(origin).await)
        {
            true => Ok(()),
            false => Err(Problem::new(
                Cause::OtherHost,
                "it is on a host that you have not agreed to read from",
            )),
        }
    }
}
