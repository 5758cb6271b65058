//! Makes the URLs of S3 requests, which are presigned if there are keys.

use std::time::Duration;

use icesonde_core::{Problem, Result};
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use url::{Position, Url};

use super::list_objects::{ListDepth, ListRequest};
use crate::endpoint::{is_amazon, parse_endpoint};
use crate::http::HttpMethod;
use crate::settings::{ConnectionSettings, ENDPOINT, PATH_STYLE, PROXY_PATH, REGION, S3_KEYS};
use crate::urls::{is_only_dots, origin_of};

/// The region that is signed for where the settings name none.
pub(crate) const DEFAULT_REGION: &str = "us-east-1";

/// What a URL is wanted for. With neither a listing nor a write, it is a GET of an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct S3Request<'a> {
    /// The object as `bucket/key`.
    pub path: &'a str,
    /// If this is given, `path` is a prefix to list.
    pub listing: Option<ListRequest<'a>>,
    pub write: Option<S3Write<'a>>,
}

/// The parts of a write that its signature covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct S3Write<'a> {
    pub method: HttpMethod,
    /// The parameters of the query, sorted by name.
    pub query: &'a [(&'static str, String)],
    /// The headers, with their names in lower case. MinIO refuses user metadata that is not signed.
    pub headers: &'a [(String, String)],
}

/// When a signature starts to hold, and for how long.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Validity {
    pub from_ms: i64,
    pub seconds: u64,
}

impl Validity {
    /// Gives an hour that is dated back, so that a clock that runs fast does no harm.
    pub(crate) fn around(now_ms: i64) -> Self {
        Self {
            from_ms: now_ms - 15 * 60 * 1000,
            seconds: 3600,
        }
    }
}

/// An object's key, or a prefix of keys, with the bucket that it is in.
struct BucketKey<'a> {
    bucket: Bucket,
    key: &'a str,
}

/// An S3 endpoint, and the keys for it if there are any. It sends nothing itself.
#[derive(Clone)]
pub(crate) struct S3Client {
    endpoint: Url,
    pub region: String,
    /// Whether the bucket goes in the path and not in the host name. With `None`, the endpoint and
    /// the bucket decide.
    path_style: Option<bool>,
    credentials: Option<Credentials>,
    /// The URL that takes the place of the endpoint's origin, once a URL is signed.
    proxy: Option<String>,
}

impl S3Client {
    /// Checks the store's settings. `site` is the page's URL, on whose origin a proxy path lies.
    pub(crate) fn new(settings: &ConnectionSettings, site: &str) -> Result<Self> {
        let region = settings.value(REGION).unwrap_or(DEFAULT_REGION);
        if !is_plain_name(region) || region.contains('.') {
            return Err(Problem::bad_input(
                "the region may hold only letters, digits and dashes",
            ));
        }

        let endpoint = match settings.value(ENDPOINT) {
            Some(typed) => parse_endpoint(typed, "endpoint")?,
            None => parse_endpoint(&format!("s3.{region}.amazonaws.com"), "endpoint")?,
        };
        let path_style = parse_path_style(settings)?;
        if path_style == Some(false) && endpoint.domain().is_none() {
            return Err(Problem::bad_input(
                "virtual-host style needs a host name, but the endpoint is an IP address",
            )
            .with_remedy("Choose path style."));
        }

        Ok(Self {
            endpoint,
            region: region.to_owned(),
            path_style,
            credentials: parse_credentials(settings)?,
            proxy: proxy_url(settings, site)?,
        })
    }

    /// Whether the endpoint has a path, which is often a bucket's name put there by mistake.
    pub(crate) fn endpoint_has_path(&self) -> bool {
        self.endpoint.path() != "/"
    }

    /// Whether there are no keys, so that URLs are not signed.
    pub(crate) fn is_anonymous(&self) -> bool {
        self.credentials.is_none()
    }

    /// Whether the keys come with a session token.
    pub(crate) fn is_temporary(&self) -> bool {
        self.credentials
            .as_ref()
            .is_some_and(|credentials| credentials.token().is_some())
    }

    /// Gives the URL to fetch, through the proxy if there is one. It may be a bearer secret: never
    /// show or log it.
    pub(crate) fn url(&self, request: S3Request, validity: Validity) -> Result<String> {
        Ok(self.through_proxy(self.direct_url(request, validity)?))
    }

    /// Moves a signed URL of the endpoint to the proxy, if there is one.
    pub(crate) fn through_proxy(&self, url: Url) -> String {
        match &self.proxy {
            Some(proxy) => format!("{proxy}{}", &url[Position::BeforePath..]),
            None => url.into(),
        }
    }

    /// Gives the URL on the endpoint itself, which is the one that a signature covers.
    pub(crate) fn direct_url(&self, request: S3Request, validity: Validity) -> Result<Url> {
        let BucketKey { bucket, key } = self.split_path(request.path)?;
        let credentials = self.credentials.as_ref();
        let lifetime = Duration::from_secs(validity.seconds);
        let time = signing_time(validity);

        if let Some(listing) = request.listing {
            let mut action = bucket.list_objects_v2(credentials);
            action.with_prefix(key);
            if listing.depth == ListDepth::Direct {
                action.with_delimiter("/");
            }
            if let Some(limit) = listing.limit {
                action.with_max_keys(limit.into());
            }
            if let Some(token) = listing.token {
                action.with_continuation_token(token);
            }
            Ok(action.sign_with_time(lifetime, &time))
        } else if let Some(write) = request.write {
            Ok(self.write_url(bucket.object_url(key), write, validity))
        } else {
            let action = bucket.get_object(credentials, key);
            Ok(action.sign_with_time(lifetime, &time))
        }
    }

    fn write_url(&self, mut url: Url, write: S3Write, validity: Validity) -> Url {
        let query = write
            .query
            .iter()
            .map(|(name, value)| (*name, value.as_str()));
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
        let mut headers: Vec<_> = write
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .collect();
        headers.sort_unstable();
        rusty_s3::signing::sign(
            &signing_time(validity),
            method,
            url,
            keys.key(),
            keys.secret(),
            keys.token(),
            &self.region,
            validity.seconds,
            query,
            headers.into_iter(),
        )
    }

    fn split_path<'a>(&self, path: &'a str) -> Result<BucketKey<'a>> {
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
        )
        .map_err(|_| invalid())?;
        Ok(BucketKey { bucket, key })
    }
}

/// Whether the text has only ASCII letters, digits and `-._`, and is not only dots. Such a name is
/// safe in a host or a path.
pub(crate) fn is_plain_name(text: &str) -> bool {
    !is_only_dots(text)
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// rusty-s3 takes the time of a signature only as a jiff timestamp. All our other times go through
/// chrono.
fn signing_time(validity: Validity) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(validity.from_ms).unwrap_or_default()
}

/// Reads whether the bucket goes in the path. Behind a proxy it always does.
fn parse_path_style(settings: &ConnectionSettings) -> Result<Option<bool>> {
    if settings.has(PROXY_PATH) {
        return Ok(Some(true));
    }
    match settings.get(PATH_STYLE).to_ascii_lowercase().as_str() {
        "" => Ok(None),
        "true" => Ok(Some(true)),
        "false" => Ok(Some(false)),
        _ => Err(Problem::bad_input(
            "s3.path-style-access is not true or false",
        )),
    }
}

fn parse_credentials(settings: &ConnectionSettings) -> Result<Option<Credentials>> {
    match S3_KEYS.map(|name| settings.get(name)) {
        ["", "", ""] => Ok(None),
        ["", ..] | [_, "", _] => Err(Problem::bad_input(
            "the access key id or the secret key is missing",
        )
        .with_remedy("Give both, or neither for a public bucket.")),
        [id, secret, ""] => Ok(Some(Credentials::new(id, secret))),
        [id, secret, token] => Ok(Some(Credentials::new_with_token(id, secret, token))),
    }
}

fn proxy_url(settings: &ConnectionSettings, site: &str) -> Result<Option<String>> {
    let Some(path) = settings.value(PROXY_PATH) else {
        return Ok(None);
    };
    let path = path.trim_matches('/');
    if !path.split('/').all(is_plain_name) {
        return Err(
            Problem::bad_input("the proxy path is not a path on this site")
                .with_remedy("Write it as /store."),
        );
    }
    Ok(Some(format!("{}/{path}", origin_of(site))))
}
