//! How each kind of connection turns a location into a request, and what it does when that is refused.

use std::cell::RefCell;
use std::rc::Rc;

use icesonde_core::{Cause, Problem, Result};

use super::Connection;
use crate::address::{encode_path, origin_of, web_url};
use crate::bundle::ShareBundle;
use crate::network_diagnosis::Service;
use crate::platform::{HttpRequest, LocalFiles};
use crate::rest::{AccessDelegation, DelegatedAccess};
use crate::s3::{ListRequest, S3Client, S3Request, S3Write, Validity};
use crate::settings::S3_KEYS;
use crate::signer::SignerClient;
use crate::{Address, AddressScheme, ConnectionSettings};

pub(super) enum AccessMethod {
    /// The user's own, or none, unless a catalog grants access.
    Keys(Box<RefCell<KeySigning>>, Option<AccessDelegation>),
    Signer(SignerClient),
    Bundle(ShareBundle),
    Web(Address),
    Demo,
    Local(Rc<dyn LocalFiles>),
}

pub(super) struct KeySigning {
    pub s3: S3Client,
    pub settings: ConnectionSettings,
    /// Until they have, a refusal is a wrong setting and not a reason to ask for more.
    have_worked: bool,
    generation: u32,
}

pub(super) struct SignedRequest {
    pub request: HttpRequest,
    by: SignedBy,
}

/// With the generation of the keys that were used.
enum SignedBy {
    Nobody,
    OwnKeys(u32),
    Catalog(u32),
    Signer,
}

pub(crate) struct PresignedUrl {
    pub url: String,
    pub is_temporary: bool,
    pub keys_expire_ms: Option<i64>,
}

impl KeySigning {
    pub(crate) fn new(settings: &ConnectionSettings, site: &str) -> Result<Self> {
        Ok(Self {
            s3: S3Client::new(settings, site)?,
            settings: settings.clone(),
            have_worked: false,
            generation: 0,
        })
    }
}

impl AccessMethod {
    pub(crate) fn is_s3(&self) -> bool {
        matches!(self, Self::Keys(..) | Self::Signer(_))
    }

    pub(crate) fn service(&self) -> Service {
        if self.is_s3() {
            Service::S3
        } else {
            Service::Web
        }
    }

    pub(crate) fn note_success(&self) {
        if let Self::Keys(keys, _) = self {
            keys.borrow_mut().have_worked = true;
        }
    }
}

fn s3_request_for<'a>(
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

fn check_segments(location: &str) -> Result<()> {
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
            (AccessMethod::Keys(..) | AccessMethod::Signer(_), ..) => Err(crate::address::unmapped_location(location)),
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

    /// Whether a new signature may fare better than `used`.
    pub(super) async fn renew(
        &self,
        location: &str,
        listing: Option<ListRequest<'_>>,
        used: &SignedRequest,
        problem: &Problem,
    ) -> Result<bool> {
        let is_about_time = matches!(problem.cause, Cause::Expired | Cause::ClockSkew);
        let is_stale =
            is_about_time || matches!(problem.cause, Cause::KeysExpired | Cause::WrongKey);
        Ok(match (&self.access, &used.by) {
            (AccessMethod::Keys(..), SignedBy::OwnKeys(_)) => is_about_time,
            (AccessMethod::Keys(_, Some(delegation)), SignedBy::Catalog(generation))
                if is_stale =>
            {
                delegation.refresh(*generation).await?;
                true
            }
            (AccessMethod::Signer(signer), SignedBy::Signer) if is_stale => {
                s3_request_for(location, listing)
                    .into_iter()
                    .for_each(|s3_request| signer.forget(s3_request));
                true
            }
            _ => false,
        })
    }

    /// Waits for new keys where those that `used` had have run out. Whether there are any.
    pub(super) async fn replace_keys(
        &self,
        used: &SignedRequest,
        problem: &Problem,
    ) -> Result<bool> {
        let (AccessMethod::Keys(keys, _), SignedBy::OwnKeys(generation)) = (&self.access, &used.by)
        else {
            return Ok(false);
        };
        let is_current = || keys.borrow().generation == *generation;
        let (stale, have_worked) = (keys.borrow().settings.clone(), keys.borrow().have_worked);
        // MinIO forgets temporary keys when they expire, and replacements may be mistyped.
        let may_be_gone = problem.cause == Cause::WrongKey
            && (keys.borrow().s3.is_temporary() || *generation > 0);
        if !have_worked || !(problem.cause == Cause::KeysExpired || may_be_gone) {
            return Ok(false);
        }
        if is_current() {
            let Some(fresh) = self.tab().new_secrets(&stale, problem).await else {
                return Ok(false);
            };
            let settings = stale
                .only(|name| !S3_KEYS.contains(&name))
                .merged(&fresh.secrets());
            if is_current() {
                keys.replace(KeySigning {
                    have_worked,
                    generation: generation + 1,
                    ..KeySigning::new(&settings, &self.tab().site())?
                });
            }
        }
        Ok(true)
    }

    /// Why this connection cannot make a bundle, if that is plain without trying.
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
        Some(Problem::new(Cause::Unsupported, detail).remedy(remedy))
    }

    /// A URL that others can use. `None` for a location that is not on this store.
    pub(crate) async fn presign(
        &self,
        location: &str,
        validity: Validity,
    ) -> Result<Option<PresignedUrl>> {
        let AccessMethod::Keys(keys, delegation) = &self.access else {
            return self.bundle_refusal().map_or(Ok(None), Err);
        };
        let location = self.key_candidates(location).0;
        let Some(s3_request) =
            s3_request_for(&location, None).filter(|_| check_segments(&location).is_ok())
        else {
            return Ok(None);
        };
        let access = match delegation {
            Some(delegation) => delegation.access(s3_request).await?,
            None => DelegatedAccess::OwnKeys,
        };
        let (s3, keys_expire_ms) = match access {
            DelegatedAccess::OwnKeys => (keys.borrow().s3.clone(), None),
            DelegatedAccess::Vended(s3, expires_ms) => (s3, expires_ms),
            DelegatedAccess::RemoteSigning(_) => {
                return Err(Problem::new(
                    Cause::Unsupported,
                    "this catalog signs each request itself, and gives no keys",
                )
                .remedy("Open the table with keys of your own to make a bundle."));
            }
        };
        Ok(Some(PresignedUrl {
            url: s3.url(s3_request, validity)?,
            is_temporary: s3.is_temporary(),
            keys_expire_ms,
        }))
    }
}
