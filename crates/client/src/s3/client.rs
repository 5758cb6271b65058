//! S3 URLs, presigned if there are keys, and its listings.

use std::time::Duration;

use icesonde_core::{Problem, Result};
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use url::{Position, Url};

use super::list_objects::{ListDepth, ListRequest};
use crate::endpoint::{is_amazon, parse_endpoint};
use crate::http::HttpMethod;
use crate::settings::{ConnectionSettings, ENDPOINT, PATH_STYLE, PROXY_PATH, REGION, S3_KEYS};
use crate::urls::origin_of;

pub(crate) const DEFAULT_REGION: &str = "us-east-1";

/// What a URL is wanted for. `path` is `bucket/key`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct S3Request<'a> {
    pub path: &'a str,
    /// If given, `path` is a prefix to list.
    pub listing: Option<ListRequest<'a>>,
    pub write: Option<S3Write<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct S3Write<'a> {
    pub method: HttpMethod,
    /// Sorted by name.
    pub query: &'a [(&'static str, String)],
    /// In lower case. MinIO refuses user metadata that is not signed.
    pub headers: &'a [(String, String)],
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Validity {
    pub from_ms: i64,
    pub seconds: u64,
}

impl Validity {
    /// Dated back, so that a clock that runs fast does no harm.
    pub(crate) fn around(now_ms: i64) -> Self {
        Self {
            from_ms: now_ms - 15 * 60 * 1000,
            seconds: 3600,
        }
    }
}

#[derive(Clone)]
pub(crate) struct S3Client {
    endpoint: Url,
    pub region: String,
    path_style: Option<bool>,
    credentials: Option<Credentials>,
    /// Takes the place of the endpoint's origin, once a URL is signed.
    proxy: Option<String>,
}

impl S3Client {
    pub(crate) fn new(settings: &ConnectionSettings, site: &str) -> Result<Self> {
        let region = Some(settings.get(REGION))
            .filter(|region| !region.is_empty())
            .unwrap_or(DEFAULT_REGION);
        if !is_plain_name(region) || region.contains('.') {
            return Err(Problem::bad_input(
                "the region may hold only letters, digits and dashes",
            ));
        }
        let endpoint = match settings.get(ENDPOINT) {
            "" => parse_endpoint(&format!("s3.{region}.amazonaws.com"), "endpoint")?,
            typed => parse_endpoint(typed, "endpoint")?,
        };
        let path_style = match &*settings.get(PATH_STYLE).to_ascii_lowercase() {
            _ if settings.has(PROXY_PATH) => Some(true),
            "" => None,
            flag => Some(
                flag.parse()
                    .map_err(|_| Problem::bad_input("s3.path-style-access is not true or false"))?,
            ),
        };
        if path_style == Some(false) && endpoint.domain().is_none() {
            return Err(Problem::bad_input(
                "virtual-host style needs a host name, but the endpoint is an IP address",
            )
            .remedy("Choose path style."));
        }
        let credentials = match S3_KEYS.map(|name| settings.get(name)) {
            ["", "", ""] => None,
            ["", ..] | [_, "", _] => {
                return Err(
                    Problem::bad_input("the access key id or the secret key is missing")
                        .remedy("Give both, or neither for a public bucket."),
                );
            }
            [id, secret, ""] => Some(Credentials::new(id, secret)),
            [id, secret, token] => Some(Credentials::new_with_token(id, secret, token)),
        };
        let proxy = match settings.get(PROXY_PATH).trim_matches('/') {
            _ if !settings.has(PROXY_PATH) => None,
            path if path.split('/').all(is_plain_name) => {
                Some(format!("{}/{path}", origin_of(site)))
            }
            _ => {
                return Err(
                    Problem::bad_input("the proxy path is not a path on this site")
                        .remedy("Write it as /store."),
                );
            }
        };
        Ok(Self {
            endpoint,
            region: region.to_owned(),
            path_style,
            credentials,
            proxy,
        })
    }

    pub(crate) fn endpoint_has_path(&self) -> bool {
        self.endpoint.path() != "/"
    }

    pub(crate) fn is_anonymous(&self) -> bool {
        self.credentials.is_none()
    }

    pub(crate) fn is_temporary(&self) -> bool {
        self.credentials
            .as_ref()
            .is_some_and(|credentials| credentials.token().is_some())
    }

    /// It may be a bearer secret: never show or log it.
    pub(crate) fn url(&self, s3_request: S3Request, validity: Validity) -> Result<String> {
        Ok(self.through_proxy(self.direct_url(s3_request, validity)?))
    }

    pub(crate) fn through_proxy(&self, url: Url) -> String {
        match &self.proxy {
            Some(proxy) => format!("{proxy}{}", &url[Position::BeforePath..]),
            None => url.into(),
        }
    }

    pub(crate) fn direct_url(&self, s3_request: S3Request, validity: Validity) -> Result<Url> {
        let (bucket, key) = self.bucket(s3_request.path)?;
        let (lifetime, credentials) = (
            Duration::from_secs(validity.seconds),
            self.credentials.as_ref(),
        );
        let time = signing_time(validity);
        let Some(listing) = s3_request.listing else {
            return Ok(match s3_request.write {
                None => bucket
                    .get_object(credentials, key)
                    .sign_with_time(lifetime, &time),
                Some(write) => self.write_url(bucket.object_url(key), write, validity),
            });
        };
        let mut action = bucket.list_objects_v2(credentials);
        action.with_prefix(key);
        if listing.depth == ListDepth::Direct {
            action.with_delimiter("/");
        }
        listing
            .limit
            .into_iter()
            .for_each(|limit| action.with_max_keys(limit.into()));
        listing
            .token
            .into_iter()
            .for_each(|token| action.with_continuation_token(token));
        Ok(action.sign_with_time(lifetime, &time))
    }

    fn write_url(&self, mut url: Url, write: S3Write, validity: Validity) -> Url {
        let query = write.query.iter().map(|(name, value)| (*name, &**value));
        let Some(keys) = &self.credentials else {
            for (name, value) in query {
                url.query_pairs_mut().append_pair(name, value);
            }
            return url;
        };
        let method = match write.method {
            HttpMethod::Get => rusty_s3::Method::Get,
            HttpMethod::Post => rusty_s3::Method::Post,
            HttpMethod::Put => rusty_s3::Method::Put,
            HttpMethod::Delete => rusty_s3::Method::Delete,
        };
        let mut headers = Vec::from_iter(
            write
                .headers
                .iter()
                .map(|(name, value)| (&**name, &**value)),
        );
        headers.sort_unstable();
        let (key, secret, token) = (keys.key(), keys.secret(), keys.token());
        rusty_s3::signing::sign(
            &signing_time(validity),
            method,
            url,
            key,
            secret,
            token,
            &self.region,
            validity.seconds,
            query,
            headers.into_iter(),
        )
    }

    fn bucket<'a>(&self, path: &'a str) -> Result<(Bucket, &'a str)> {
        let (name, key) = path.split_once('/').unwrap_or((path, ""));
        let invalid = || Problem::bad_input("the bucket's name is not valid");
        if !is_plain_name(name) {
            return Err(invalid());
        }
        // Amazon's wildcard certificate does not cover a dotted bucket name.
        let path_style = self
            .path_style
            .unwrap_or(!is_amazon(&self.endpoint) || name.contains('.'));
        let style = if path_style {
            UrlStyle::Path
        } else {
            UrlStyle::VirtualHost
        };
        let bucket = Bucket::new(
            self.endpoint.clone(),
            style,
            name.to_owned(),
            self.region.clone(),
        );
        Ok((bucket.map_err(|_| invalid())?, key))
    }
}

pub(crate) fn is_plain_name(text: &str) -> bool {
    !text.trim_matches('.').is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// rusty-s3 takes the time of a signature only as a jiff timestamp. All our other times go through chrono.
fn signing_time(validity: Validity) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(validity.from_ms).unwrap_or_default()
}
