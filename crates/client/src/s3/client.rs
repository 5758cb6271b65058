//! Makes S3 requests, which are signed if there are keys.

use icesonde_core::{Cause, Problem, Result};
use rusty_s3::{Bucket, Credentials, UrlStyle};
use url::{Position, Url};

use crate::endpoint::{amazon_host, is_amazon, is_in_domain, parse_endpoint};
use crate::http::{FetchMode, HttpMethod, HttpRequest};
use crate::settings::{
    ConnectionSettings, ENDPOINT, PATH_STYLE, PROXY_PATH, REGION, REQUESTER_PAYS, S3_KEYS,
};
use crate::sigv4::{HeaderSigner, S3_SERVICE};
use crate::store_request::{ListDepth, StoreRequest};
use crate::urls::{encode_query, is_plain_name};

/// The region that is signed for where the settings name none.
pub(crate) const DEFAULT_REGION: &str = "us-east-1";

const REQUEST_PAYER: &str = "x-amz-request-payer";

/// When a signature starts to hold, and for how long.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Validity {
    pub from_ms: i64,
    pub seconds: u64,
}

impl Validity {
    /// Gives an hour from about now. It is dated back only a little, as a bucket's policy may limit
    /// a signature's age.
    pub(crate) fn around(now_ms: i64) -> Self {
        Self {
            from_ms: now_ms - 30 * 1000,
            seconds: 3600,
        }
    }
}

/// Where in a request its signature goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SignaturePlacement {
    /// The URL is presigned, so that a read needs no CORS preflight.
    Query,
    /// The signature is in the `Authorization` header, for a store that refuses presigned URLs.
    Headers,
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
    /// Whether each request says that its sender pays for it.
    is_requester_paying: bool,
    /// The URL that takes the place of the endpoint's origin, once a URL is signed.
    proxy: Option<String>,
}

impl S3Client {
    /// Checks the store's settings. `site` is the page's URL, on whose origin a proxy path lies.
    pub(crate) fn new(settings: &ConnectionSettings, site: &str) -> Result<Self> {
        let region = settings.value(REGION).unwrap_or(DEFAULT_REGION);
        if !is_plain_name(region) || region.contains('.') {
            return Err(Problem::bad_input(
                "the region may contain only letters, digits and dashes",
            ));
        }

        let endpoint = match settings.value(ENDPOINT) {
            Some(typed) => parse_endpoint(typed, "endpoint")?,
            None => parse_endpoint(&amazon_host("s3", region), "endpoint")?,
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
            is_requester_paying: settings.flag(REQUESTER_PAYS)? == Some(true),
            proxy: settings.proxy_url(PROXY_PATH, site)?,
        })
    }

    /// Makes a client of another service that takes S3's URLs in path style, with no signature.
    pub(crate) fn unsigned_at(endpoint: Url) -> Self {
        Self {
            endpoint,
            region: DEFAULT_REGION.to_owned(),
            path_style: Some(true),
            credentials: None,
            is_requester_paying: false,
            proxy: None,
        }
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

    /// Moves a signed URL of the endpoint to the proxy, if there is one.
    pub(crate) fn through_proxy(&self, url: Url) -> String {
        match &self.proxy {
            Some(proxy) => format!("{proxy}{}", &url[Position::BeforePath..]),
            None => url.into(),
        }
    }

    /// Whether the store is known to refuse this request as a presigned URL. S3 Tables refuses
    /// any, and R2 documents no presigned POST.
    pub(crate) fn refuses_presigned(&self, request: StoreRequest) -> bool {
        request.bucket().ends_with("--table-s3")
            || (request.method() == HttpMethod::Post
                && is_in_domain(&self.endpoint, ".r2.cloudflarestorage.com"))
    }

    /// Makes the request to send, through the proxy if there is one. A write still lacks its body.
    pub(crate) fn sign(
        &self,
        request: StoreRequest,
        placement: SignaturePlacement,
        now_ms: i64,
    ) -> Result<HttpRequest> {
        let (Some(keys), SignaturePlacement::Headers) = (&self.credentials, placement) else {
            return Ok(HttpRequest::get(
                self.presigned_url(request, Validity::around(now_ms))?,
            ));
        };

        let url = self.unsigned_url(request)?;
        let unsigned = HttpRequest {
            method: request.method(),
            headers: self.headers_to_sign(request),
            mode: FetchMode::Private,
            ..HttpRequest::get(url.as_str())
        };
        let signer = HeaderSigner {
            key_id: keys.key(),
            secret: keys.secret(),
            token: keys.token(),
            region: &self.region,
            service: S3_SERVICE,
        };
        Ok(HttpRequest {
            url: self.through_proxy(url),
            ..signer.sign(unsigned, now_ms)?
        })
    }

    /// Gives the headers that a signature in headers must cover, besides its own.
    pub(crate) fn headers_to_sign(&self, request: StoreRequest) -> Vec<(String, String)> {
        let mut headers = request.headers().to_vec();
        if self.is_requester_paying {
            headers.push((REQUEST_PAYER.to_owned(), "requester".to_owned()));
        }
        headers
    }

    /// Gives the URL on the endpoint itself, with no signature.
    pub(crate) fn unsigned_url(&self, request: StoreRequest) -> Result<Url> {
        let mut url = self.url_without_query(request)?;
        let query = encode_query(&query_of(request));
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        Ok(url)
    }

    /// Gives the URL to fetch, through the proxy if there is one. With keys it is a bearer secret:
    /// never show or log it.
    pub(crate) fn presigned_url(
        &self,
        request: StoreRequest,
        validity: Validity,
    ) -> Result<String> {
        let Some(keys) = &self.credentials else {
            return Ok(self.through_proxy(self.unsigned_url(request)?));
        };

        let mut query = query_of(request);
        if self.is_requester_paying {
            query.push((REQUEST_PAYER, "requester".to_owned()));
        }
        let mut headers: Vec<_> = request
            .headers()
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .collect();
        headers.sort_unstable();
        let method = match request.method() {
            HttpMethod::Get => rusty_s3::Method::Get,
            HttpMethod::Post => rusty_s3::Method::Post,
            HttpMethod::Put => rusty_s3::Method::Put,
            HttpMethod::Delete => rusty_s3::Method::Delete,
        };
        let url = rusty_s3::signing::sign(
            &signing_time(validity),
            method,
            self.url_without_query(request)?,
            keys.key(),
            keys.secret(),
            keys.token(),
            &self.region,
            validity.seconds,
            query.iter().map(|(name, value)| (*name, value.as_str())),
            headers.into_iter(),
        );
        Ok(self.through_proxy(url))
    }

    /// Gives the object's URL, or for a listing the bucket's.
    fn url_without_query(&self, request: StoreRequest) -> Result<Url> {
        let name = request.bucket();
        check_bucket_kind(name)?;
        let invalid = || Problem::bad_input("the bucket's name is not valid");
        if !is_plain_name(name) {
            return Err(invalid());
        }

        // Amazon's wildcard certificate does not cover a dotted bucket name, and Aliyun OSS takes
        // no path style.
        let prefers_virtual_host = (is_amazon(&self.endpoint) && !name.contains('.'))
            || is_in_domain(&self.endpoint, ".aliyuncs.com");
        let style = if self.path_style.unwrap_or(!prefers_virtual_host) {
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
        Ok(match request.listing {
            Some(_) => bucket.base_url().clone(),
            None => bucket.object_url(request.key()),
        })
    }

    /// Whether a refusal may only mean that the bucket wants its requesters to pay.
    pub(crate) fn may_want_payment(&self) -> bool {
        is_amazon(&self.endpoint) && !self.is_requester_paying
    }
}

/// Gives the parameters of a request's query, sorted by name.
fn query_of(request: StoreRequest) -> Vec<(&'static str, String)> {
    let Some(listing) = request.listing else {
        return request
            .write
            .map_or_else(Vec::new, |write| write.query.to_vec());
    };
    let delimiter = (listing.depth == ListDepth::Direct).then_some("/");
    let parameters = [
        ("continuation-token", listing.token.map(str::to_owned)),
        ("delimiter", delimiter.map(str::to_owned)),
        ("encoding-type", Some("url".to_owned())),
        ("list-type", Some("2".to_owned())),
        ("max-keys", listing.limit.map(|limit| limit.to_string())),
        ("prefix", Some(request.key().to_owned())),
    ];
    parameters
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

/// Refuses the kinds of bucket that Amazon addresses or signs for in other ways.
fn check_bucket_kind(name: &str) -> Result<()> {
    let (kind, remedy) = if name.ends_with(".mrap") {
        (
            "a Multi-Region Access Point",
            "Open one of the buckets behind the access point.",
        )
    } else if name.starts_with("arn:") {
        (
            "an access point's ARN",
            "Use the access point's alias as the bucket name.",
        )
    } else if name.ends_with("--x-s3") {
        (
            "an S3 Express directory bucket",
            "Read the table with an engine such as Spark or Trino.",
        )
    } else {
        return Ok(());
    };
    Err(
        Problem::new(Cause::Unsupported, format!("Icesonde cannot read {kind}"))
            .with_remedy(remedy),
    )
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
    settings.flag(PATH_STYLE)
}

fn parse_credentials(settings: &ConnectionSettings) -> Result<Option<Credentials>> {
    match S3_KEYS.map(|name| settings.get(name)) {
        ["", "", ""] => Ok(None),
        ["", ..] | [_, "", _] => Err(Problem::bad_input(
            "the access key id or the secret key is missing",
        )
        .with_remedy("Enter both keys, or neither for a public bucket.")),
        [id, secret, ""] => Ok(Some(Credentials::new(id, secret))),
        [id, secret, token] => Ok(Some(Credentials::new_with_token(id, secret, token))),
    }
}
