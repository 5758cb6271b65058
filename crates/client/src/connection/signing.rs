//! How each kind of connection turns a location into a request.

use icesonde_core::{Cause, Problem, Result};

use super::access_method::AccessMethod;
use super::signed_request::{SignedBy, SignedRequest};
use super::state::Connection;
use crate::address::{AddressScheme, read_only_store_refusal, unmapped_location};
use crate::http::HttpRequest;
use crate::launcher;
use crate::launcher::GRANT_PROPERTY;
use crate::s3::SignaturePlacement;
use crate::store_request::{ListRequest, S3Write, StoreRequest};
use crate::urls::{encode_path, origin_of, web_url};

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

impl Connection {
    /// Makes the GET that reads `location`, or with a `listing` lists it as a prefix. `placement`
    /// is where a signature is to go, for a bucket that is not yet known to take either kind.
    pub(super) async fn sign(
        &self,
        location: &str,
        listing: Option<ListRequest<'_>>,
        placement: SignaturePlacement,
    ) -> Result<SignedRequest> {
        if self.bundle().is_none() {
            check_segments(location)?;
        }

        if self.is_object_store()
            && let Some(store_request) = StoreRequest::for_location(location, listing)
        {
            if listing.is_none() && store_request.key().trim_end_matches('/').is_empty() {
                return Err(Problem::new(
                    Cause::NotFound,
                    "the location is a bucket, not a file",
                ));
            }
            if let Some(signed) = self.sign_for_store(store_request, placement).await? {
                return Ok(signed);
            }
        }

        if listing.is_some() {
            self.check_listable(location)?;
        }
        let url = self.url_without_signing(location).await?;
        Ok(SignedRequest::new(HttpRequest::get(url), SignedBy::Nobody))
    }

    /// Signs a write of an object. The request may still lack its method, its headers and its body.
    pub(super) async fn sign_write(
        &self,
        location: &str,
        write: S3Write<'_>,
        placement: SignaturePlacement,
    ) -> Result<SignedRequest> {
        check_segments(location)?;
        if let Some(refusal) = read_only_store_refusal(location) {
            return Err(refusal);
        }

        let refused = || {
            Problem::new(
                Cause::Refused,
                "Icesonde writes only to S3 buckets, and only with access keys",
            )
        };
        let read = StoreRequest::for_location(location, None)
            .filter(|read| self.can_sign_writes() && !read.key().trim_end_matches('/').is_empty())
            .ok_or_else(refused)?;
        let store_request = StoreRequest {
            write: Some(write),
            ..read
        };
        self.sign_for_store(store_request, placement)
            .await?
            .ok_or_else(refused)
    }

    /// Signs a request, or gives `None` if this connection cannot reach that kind of store.
    async fn sign_for_store(
        &self,
        store_request: StoreRequest<'_>,
        placement: SignaturePlacement,
    ) -> Result<Option<SignedRequest>> {
        if let Some(delegation) = self.delegation() {
            delegation.check_files_may_be_read()?;
        }

        let signed = match (&self.access, store_request.scheme) {
            (AccessMethod::Launcher(delegation), _) => {
                let grant = delegation
                    .as_ref()
                    .and_then(|delegation| delegation.property(GRANT_PROPERTY));
                let site = self.platform().site_url();
                let request = launcher::store_request(&site, store_request, grant.as_deref())?;
                SignedRequest::new(request, SignedBy::Nobody)
            }
            (AccessMethod::Keys(keys, _), AddressScheme::S3) => {
                self.sign_for_s3(keys, store_request, placement).await?
            }
            (AccessMethod::Keys(keys, _), AddressScheme::Azure) => {
                self.sign_for_azure(keys, store_request).await?
            }
            (AccessMethod::Keys(keys, _), AddressScheme::Google) => {
                self.sign_for_google(keys, store_request).await?
            }
            (AccessMethod::Signer(signer), AddressScheme::S3) => {
                let url = signer.url(store_request).await?;
                SignedRequest::new(HttpRequest::get(url), SignedBy::Signer)
            }
            _ => return Ok(None),
        };
        Ok(Some(signed))
    }

    /// Refuses to list a folder of a bundle or of a web server.
    fn check_listable(&self, location: &str) -> Result<()> {
        match (&self.access, AddressScheme::split(location)) {
            (AccessMethod::Bundle(_), _) => Err(Problem::new(
                Cause::NotCovered,
                "folders cannot be listed through a share bundle",
            )),
            (AccessMethod::Web(_) | AccessMethod::Demo, _) | (_, Some((AddressScheme::Web, _))) => {
                let detail = "a web server does not list its folders";
                Err(Problem::new(Cause::NotListable, detail).with_remedy(
                    "Give the path of a metadata file. If this is S3 storage, write s3://bucket/… \
                     instead: keys are used only for s3:// locations.",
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
            (_, Some((AddressScheme::Other | AddressScheme::File, _)) | None)
                if self.is_object_store() =>
            {
                Err(unmapped_location(location))
            }
            _ => {
                let detail = "the file is not in the object store that the table was opened from";
                Err(Problem::new(Cause::OtherHost, detail)
                    .with_remedy("Open the table with the settings for the file's object store."))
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
                "the file is on a host that you have not allowed Icesonde to read from",
            ));
        }
        Ok(())
    }
}
