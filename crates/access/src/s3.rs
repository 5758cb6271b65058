use std::time::Duration;

use icesonde_storage::{Cause, Listed, Problem, Result};
use jiff::Timestamp;
use rusty_s3::actions::ListObjectsV2;
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use url::{Host, Position, Url};

use crate::tidy;

/// URLs are dated this far back, so that a clock that runs fast does no harm.
const BACKDATE_MS: i64 = 15 * 60 * 1000;
const LIFETIME: Duration = Duration::from_secs(3600);
const DEFAULT_REGION: &str = "us-east-1";

/// As typed; empty means not given. Not `Debug`, as it holds secrets.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct S3Options {
    pub endpoint: String,
    pub region: String,
    /// By default, virtual-host style for Amazon S3 and path style for any other endpoint.
    pub path_style: Option<bool>,
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: String,
}

impl S3Options {
    /// Takes Iceberg's own property names, and ignores those that are not about S3.
    pub fn from_properties(properties: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let mut options = Self::default();
        for (name, value) in properties {
            match name.as_str() {
                "s3.endpoint" => options.endpoint = value,
                "s3.region" | "client.region" => options.region = value,
                "s3.access-key-id" => options.access_key_id = value,
                "s3.secret-access-key" => options.secret_access_key = value,
                "s3.session-token" => options.session_token = value,
                "s3.path-style-access" => {
                    let flag = tidy(&value).to_ascii_lowercase().parse();
                    options.path_style =
                        Some(flag.map_err(|_| bad_input("s3.path-style-access is not true or false"))?);
                }
                "uri" => {
                    return Err(Problem::new(Cause::Unsupported, "REST catalogs cannot be opened")
                        .remedy("Give the table's metadata location instead."));
                }
                _ => {}
            }
        }
        Ok(options)
    }

    /// Checks every option, and returns the endpoint and region in a form that is safe to put in a link.
    pub fn public_settings(&self) -> Result<(String, String)> {
        let endpoint = S3::new(self)?.endpoint;
        let endpoint =
            if tidy(&self.endpoint).is_empty() { "" } else { endpoint[..Position::AfterPath].trim_end_matches('/') };
        Ok((endpoint.to_owned(), tidy(&self.region).to_owned()))
    }

    pub fn has_keys(&self) -> bool {
        !tidy(&self.access_key_id).is_empty()
    }
}

pub(crate) struct S3 {
    endpoint: Url,
    region: String,
    path_style: Option<bool>,
    credentials: Option<Credentials>,
}

impl S3 {
    pub fn new(options: &S3Options) -> Result<Self> {
        let region = Some(tidy(&options.region)).filter(|region| !region.is_empty()).unwrap_or(DEFAULT_REGION);
        if !is_name(region) {
            return Err(bad_input("the region may hold only letters, digits and dashes"));
        }
        let endpoint = match tidy(&options.endpoint) {
            "" => parse_endpoint(&format!("s3.{region}.amazonaws.com"))?,
            typed => parse_endpoint(typed)?,
        };
        if options.path_style == Some(false) && endpoint.domain().is_none() {
            return Err(bad_input("virtual-host style needs a host name, but the endpoint is an IP address")
                .remedy("Choose path style."));
        }
        let keys = (tidy(&options.access_key_id), tidy(&options.secret_access_key), tidy(&options.session_token));
        let credentials = match keys {
            ("", "", "") => None,
            ("", ..) | (_, "", _) => {
                return Err(bad_input("the access key id or the secret key is missing")
                    .remedy("Give both, or neither for a public bucket."));
            }
            (id, secret, "") => Some(Credentials::new(id, secret)),
            (id, secret, token) => Some(Credentials::new_with_token(id, secret, token)),
        };
        Ok(Self { endpoint, region: region.to_owned(), path_style: options.path_style, credentials })
    }

    pub fn has_endpoint_path(&self) -> bool {
        self.endpoint.path() != "/"
    }

    pub fn is_anonymous(&self) -> bool {
        self.credentials.is_none()
    }

    /// `path` is `bucket/key`.
    pub fn object_url(&self, path: &str, now_ms: i64) -> Result<String> {
        let (bucket, key) = self.bucket(path)?;
        if key.is_empty() {
            return Err(Problem::new(Cause::NotFound, "it is a bucket, not a file"));
        }
        Ok(sign(&bucket.get_object(self.credentials.as_ref(), key), now_ms))
    }

    pub fn list_url(&self, path: &str, depth: Depth, token: Option<&str>, now_ms: i64) -> Result<String> {
        let (bucket, folder) = self.bucket(path)?;
        let mut action = bucket.list_objects_v2(self.credentials.as_ref());
        action.with_prefix(if folder.is_empty() { String::new() } else { format!("{folder}/") });
        if depth == Depth::Direct {
            action.with_delimiter("/");
        }
        if let Some(token) = token {
            action.with_continuation_token(token);
        }
        Ok(sign(&action, now_ms))
    }

    fn bucket<'a>(&self, path: &'a str) -> Result<(Bucket, &'a str)> {
        let (name, key) = path.split_once('/').unwrap_or((path, ""));
        let invalid = || bad_input("the bucket's name is not valid");
        if !is_name(name) {
            return Err(invalid());
        }
        // Amazon's wildcard certificate does not cover a dotted bucket name.
        let is_amazon = self.endpoint.domain().is_some_and(|host| host.ends_with(".amazonaws.com"));
        let path_style = self.path_style.unwrap_or(!is_amazon || name.contains('.'));
        let style = if path_style { UrlStyle::Path } else { UrlStyle::VirtualHost };
        let bucket = Bucket::new(self.endpoint.clone(), style, name.to_owned(), self.region.clone());
        Ok((bucket.map_err(|_| invalid())?, key))
    }
}

fn sign<'a>(action: &impl S3Action<'a>, now_ms: i64) -> String {
    action.sign_with_time(LIFETIME, &Timestamp::from_millisecond(now_ms - BACKDATE_MS).unwrap_or_default()).into()
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// With no scheme, this computer is reached by HTTP and any other by HTTPS.
fn parse_endpoint(typed: &str) -> Result<Url> {
    let invalid =
        || bad_input("the endpoint is not a web address").remedy("Write it as https://host or http://host:port.");
    let parse = |text: &str| Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    if typed.contains("://") {
        let url = parse(typed).filter(|url| url.username().is_empty() && url.password().is_none());
        return url.ok_or_else(invalid);
    }
    let is_loopback = match parse(&format!("http://{typed}")).ok_or_else(invalid)?.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    parse_endpoint(&format!("{}://{typed}", if is_loopback { "http" } else { "https" }))
}

fn bad_input(detail: &str) -> Problem {
    Problem::new(Cause::BadInput, detail)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// The files directly in a folder.
    Direct,
    All,
}

/// One page of a ListObjectsV2 reply.
#[derive(Debug)]
pub struct ListPage {
    pub files: Vec<Listed>,
    pub next_token: Option<String>,
}

impl ListPage {
    pub fn parse(body: &[u8], folder: &str) -> Result<Self> {
        let depth = folder.split('/').skip(3).count();
        let reply = ListObjectsV2::parse_response(&String::from_utf8_lossy(body)).map_err(|_| {
            Problem::new(Cause::NotListable, "the reply is not an S3 listing")
                .remedy("Check that the endpoint is the store's S3 API, and not its console.")
        })?;
        let files = reply.contents.iter().filter(|object| !object.key.ends_with('/')).map(|object| Listed {
            name: object.key.splitn(depth + 1, '/').last().unwrap_or_default().to_owned(),
            size: object.size,
            modified_ms: object
                .last_modified
                .as_ref()
                .and_then(|time| time.parse().ok())
                .map(Timestamp::as_millisecond),
        });
        Ok(Self { files: files.collect(), next_token: reply.next_continuation_token })
    }
}
