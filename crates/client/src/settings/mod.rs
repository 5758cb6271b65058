//! A connection's settings, under Iceberg's own property names.

mod aliases;
pub mod paste;
pub mod saved;

use std::collections::BTreeMap;
use std::fmt;

use icesonde_core::{Cause, PrefixMap, Problem, Result};
use url::{Position, Url};

use crate::network_diagnosis::{address_space, is_amazon};
use crate::platform::AddressSpace;
use crate::s3::S3Client;
use crate::{AddressScheme, bad_input, tidy};

pub const ENDPOINT: &str = "s3.endpoint";
pub const REGION: &str = "s3.region";
pub const PATH_STYLE: &str = "s3.path-style-access";
pub const ACCESS_KEY_ID: &str = "s3.access-key-id";
pub const SECRET_ACCESS_KEY: &str = "s3.secret-access-key";
pub const SESSION_TOKEN: &str = "s3.session-token";
pub const SSE_TYPE: &str = "s3.sse.type";
/// The id of a KMS key. A key of the customer's own is never kept.
pub const SSE_KEY: &str = "s3.sse.key";
pub const DELETE_ENABLED: &str = "s3.delete-enabled";
pub const PREFIX_MAP: &str = "prefix-map";
/// A path on the site's own origin that forwards to the endpoint.
pub const PROXY_PATH: &str = "proxy-path";
pub const SIGNER: &str = "signer";
/// Of a REST catalog.
pub const URI: &str = "uri";
/// With no `uri`, the folder whose listing is the catalog.
pub const WAREHOUSE: &str = "warehouse";
pub const PREFIX: &str = "prefix";
pub const TOKEN: &str = "token";
pub const CREDENTIAL: &str = "credential";
pub const OAUTH_URI: &str = "oauth2-server-uri";
pub const SCOPE: &str = "scope";
/// SigV4 is on when this is set.
pub const SIGNING_NAME: &str = "rest.signing-name";
pub const SIGNING_REGION: &str = "rest.signing-region";
pub const VIEWS_SUPPORTED: &str = "view-endpoints-supported";
pub const HEADER: &str = "header.";

pub const S3_KEYS: [&str; 3] = [ACCESS_KEY_ID, SECRET_ACCESS_KEY, SESSION_TOKEN];
/// For SigV4, where they differ from the store's.
pub(crate) const REST_KEYS: [&str; 3] = [
    "rest.access-key-id",
    "rest.secret-access-key",
    "rest.session-token",
];
pub(crate) const OAUTH_EXTRAS: [&str; 2] = ["audience", "resource"];
/// What a writer must obey.
pub(crate) const WRITE_SETTINGS: [&str; 3] = [SSE_TYPE, SSE_KEY, DELETE_ENABLED];
/// Those that decide where a secret is sent, and who can read what is written with it.
const AUDIENCE: [&str; 8] = [
    ENDPOINT,
    REGION,
    PROXY_PATH,
    URI,
    OAUTH_URI,
    SIGNING_NAME,
    SSE_TYPE,
    SSE_KEY,
];
const OTHER_PUBLIC: [&str; 9] = [
    DELETE_ENABLED,
    PATH_STYLE,
    PREFIX_MAP,
    SIGNER,
    WAREHOUSE,
    PREFIX,
    SCOPE,
    SIGNING_REGION,
    VIEWS_SUPPORTED,
];
/// Any other header may be an API key.
const PUBLIC_HEADERS: [&str; 4] = [
    "polaris-realm",
    "x-iceberg-access-delegation",
    "x-project-id",
    "x-goog-user-project",
];

/// Empty means not given. `Debug` leaves out the secrets.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConnectionSettings(BTreeMap<String, String>);

pub fn is_public(name: &str) -> bool {
    match name.strip_prefix(HEADER) {
        Some(header) => PUBLIC_HEADERS.contains(&&*header.to_ascii_lowercase()),
        None => [&AUDIENCE[..], &OTHER_PUBLIC, &OAUTH_EXTRAS]
            .concat()
            .contains(&name),
    }
}

fn is_known(name: &str) -> bool {
    is_public(name)
        || name.starts_with(HEADER)
        || [&S3_KEYS[..], &REST_KEYS, &[TOKEN, CREDENTIAL]]
            .concat()
            .contains(&name)
}

impl ConnectionSettings {
    /// Takes each engine's name for a setting too, and ignores names that it does not know.
    pub fn from_properties(properties: impl IntoIterator<Item = (String, String)>) -> Self {
        aliases::translate(properties.into_iter().collect())
    }

    pub fn get(&self, name: &str) -> &str {
        tidy(self.as_typed(name))
    }

    pub fn as_typed(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    pub fn set(&mut self, name: &str, value: &str) {
        match value {
            "" => self.0.remove(name),
            _ => self.0.insert(name.to_owned(), value.to_owned()),
        };
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.set(name, value);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[must_use]
    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Self {
        let mut kept = self.clone();
        kept.0.retain(|name, _| keep(name));
        kept
    }

    /// `other` wins where both have a value.
    #[must_use]
    pub fn merged(mut self, other: &Self) -> Self {
        other.iter().for_each(|(name, value)| self.set(name, value));
        self
    }

    #[must_use]
    pub fn public(&self) -> Self {
        self.only(is_public)
    }

    #[must_use]
    pub fn secrets(&self) -> Self {
        self.only(|name| !is_public(name))
    }

    /// Secrets are filed under this, so that a link with other addresses does not get them.
    #[must_use]
    pub fn audience(&self) -> Self {
        self.only(|name| AUDIENCE.contains(&name))
    }

    /// Whether these would send what a catalog vends to a store of their own choice, which a link may not do unasked.
    pub fn redirects_vended_keys(&self) -> bool {
        self.has(URI) && (self.has(ENDPOINT) || self.has(PROXY_PATH))
    }

    /// Without those that only a REST catalog uses.
    #[must_use]
    pub fn for_store(&self) -> Self {
        self.only(|name| {
            name.starts_with("s3.") || [PREFIX_MAP, PROXY_PATH, SIGNER, WAREHOUSE].contains(&name)
        })
    }

    /// Checked, and in the one form that goes into links. No address keeps its query, which might be a secret.
    pub fn cleaned(&self) -> Result<Self> {
        let mut clean = Self::default();
        self.iter()
            .for_each(|(name, _)| clean.set(name, self.get(name)));
        if !clean.has(URI) {
            clean = clean.for_store();
        }
        if clean.get(URI).starts_with("thrift:") {
            return Err(paste::hive_metastore_unsupported());
        }
        for (name, what) in [
            (ENDPOINT, "endpoint"),
            (URI, "catalog's URI"),
            (OAUTH_URI, "token server"),
            (SIGNER, "signer"),
        ] {
            if clean.has(name) {
                let url = parse_endpoint(clean.get(name), what)?;
                let text = &url[..Position::AfterPath];
                let text = match name {
                    URI => text
                        .trim_end_matches('/')
                        .trim_end_matches("/v1/config")
                        .trim_end_matches("/v1"),
                    ENDPOINT => text.trim_end_matches('/'),
                    _ => text,
                };
                clean.set(name, text);
            }
        }
        crate::address::check_no_keys(clean.get(WAREHOUSE))?;
        clean.infer_amazon_signing();
        clean.normalize_encryption();
        let style = clean.get(PATH_STYLE).to_ascii_lowercase();
        let token = clean.get(TOKEN).trim_start_matches("Bearer ").to_owned();
        let clean = clean.with(PATH_STYLE, &style).with(TOKEN, &token);
        clean.check_headers()?;
        clean.prefix_map()?;
        S3Client::new(&clean, "")?;
        Ok(clean)
    }

    /// S3 Tables and Glue take nothing but SigV4, and their host names say how to sign.
    fn infer_amazon_signing(&mut self) {
        let host = self
            .get(URI)
            .split('/')
            .nth(2)
            .unwrap_or_default()
            .to_owned();
        if let [service @ ("s3tables" | "glue"), region, "amazonaws", "com"] =
            host.split('.').collect::<Vec<_>>()[..]
        {
            for (name, value) in [
                (SIGNING_NAME, service),
                (SIGNING_REGION, region),
                (REGION, region),
            ] {
                self.0
                    .entry(name.to_owned())
                    .or_insert_with(|| value.to_owned());
            }
        }
    }

    /// Under Iceberg's names for the kinds.
    fn normalize_encryption(&mut self) {
        let kind = match self
            .get(SSE_TYPE)
            .to_ascii_lowercase()
            .trim_start_matches("sse-")
        {
            "none" => String::new(),
            "aes256" => "s3".to_owned(),
            "c" | "customer" => "custom".to_owned(),
            other => other.to_owned(),
        };
        if !kind.ends_with("kms") {
            self.set(SSE_KEY, "");
        }
        self.set(SSE_TYPE, &kind);
    }

    /// Those that ask the store to encrypt a new object as these settings say.
    pub(crate) fn encryption_headers(&self) -> Result<Vec<(String, String)>> {
        const HEADER: &str = "x-amz-server-side-encryption";
        let algorithm = match self.get(SSE_TYPE) {
            "" => return Ok(Vec::new()),
            "s3" => "AES256",
            "kms" => "aws:kms",
            "dsse-kms" => "aws:kms:dsse",
            other => {
                return Err(Problem::new(
                    Cause::Refused,
                    format!(
                        "{SSE_TYPE} is {other}, and the page writes only with s3, kms or dsse-kms"
                    ),
                )
                .remedy("Make this change with an engine."));
            }
        };
        let key = self.has(SSE_KEY).then(|| {
            (
                format!("{HEADER}-aws-kms-key-id"),
                self.get(SSE_KEY).to_owned(),
            )
        });
        Ok([(HEADER.to_owned(), algorithm.to_owned())]
            .into_iter()
            .chain(key)
            .collect())
    }

    /// Whether a bucket's name is part of the host, or the store is Amazon's, where any owner may log its requests.
    pub fn has_foreign_buckets(&self) -> bool {
        self.get(PATH_STYLE) == "false"
            || parse_endpoint(self.get(ENDPOINT), "")
                .ok()
                .is_none_or(|url| is_amazon(&url))
    }

    /// The token server's origin, if it is not the catalog's.
    pub fn foreign_token_server(&self) -> Option<String> {
        let origin = |name| {
            parse_endpoint(self.get(name), "")
                .ok()
                .map(|url| url.origin().ascii_serialization())
        };
        origin(OAUTH_URI).filter(|server| Some(server) != origin(URI).as_ref())
    }

    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter()
            .filter_map(|(name, value)| Some((name.strip_prefix(HEADER)?, value)))
    }

    fn check_headers(&self) -> Result<()> {
        let sent = [
            TOKEN,
            ACCESS_KEY_ID,
            SESSION_TOKEN,
            REST_KEYS[0],
            REST_KEYS[2],
            SIGNING_NAME,
            SIGNING_REGION,
            SSE_KEY,
        ];
        match self
            .headers()
            .chain(sent.map(|name| ("header", self.get(name))))
            .all(|(name, value)| is_valid_header(name, value))
        {
            true => Ok(()),
            false => Err(bad_input(
                "a key, token or header holds a line break or a character that HTTP does not allow",
            )
            .remedy("Copy it again, whole and on one line. A header is written as Name: value.")),
        }
    }

    /// One `from = to` on each line.
    pub fn prefix_map(&self) -> Result<PrefixMap> {
        let mut map = PrefixMap::default();
        for line in self
            .as_typed(PREFIX_MAP)
            .lines()
            .filter(|line| !tidy(line).is_empty())
        {
            let sides = ["=>", "->", "→", " = ", "=", " ", "\t"]
                .iter()
                .flat_map(|arrow| {
                    line.match_indices(arrow)
                        .map(|(at, arrow)| (tidy(&line[..at]), tidy(&line[at + arrow.len()..])))
                });
            let mut sides = sides.filter(|(from, to)| {
                !from.is_empty() && matches!(AddressScheme::split(to), Some((AddressScheme::S3, _)))
            });
            let (from, to) = sides.next().ok_or_else(|| {
                bad_input(format!(
                    "in the prefix map, \"{}\" does not lead to an s3:// location",
                    self.scrub(line)
                ))
                .remedy("Write it as hdfs://namenode/warehouse = s3://bucket/warehouse.")
            })?;
            map.add(from, to);
        }
        Ok(map)
    }

    /// `text` without these secrets, cut to the length of a message.
    pub(crate) fn scrub(&self, text: &str) -> String {
        let secrets = self.secrets();
        let parts = secrets
            .iter()
            .flat_map(|(_, value)| value.split([':', ' ']))
            .filter(|part| part.len() > 3);
        let text = parts.fold(text.to_owned(), |text, secret| text.replace(secret, "…"));
        // Whatever else is this long and unbroken may be a signature, or a secret in another encoding.
        let words = text.split_whitespace().map(|word| {
            if word.len() > 100 || word.contains("X-Amz-") {
                "…"
            } else {
                word
            }
        });
        words
            .collect::<Vec<_>>()
            .join(" ")
            .trim_end_matches('.')
            .chars()
            .take(300)
            .collect()
    }
}

impl fmt::Debug for ConnectionSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.public().0.fmt(f)
    }
}

pub(crate) fn is_valid_header(name: &str, value: &str) -> bool {
    let is_name = !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_name && value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}

/// With no scheme, this computer is reached by HTTP and any other by HTTPS.
pub(crate) fn parse_endpoint(typed: &str, what: &str) -> Result<Url> {
    let invalid = || {
        bad_input(format!("the {what} is not a web address"))
            .remedy("Write it as https://host or http://host:port.")
    };
    let parse = |text: &str| {
        Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
    };
    if typed.contains("://") {
        return parse(typed)
            .filter(|url| url.username().is_empty() && url.password().is_none())
            .ok_or_else(invalid);
    }
    let is_loopback = address_space(&parse(&format!("http://{typed}")).ok_or_else(invalid)?)
        == AddressSpace::Loopback;
    parse_endpoint(
        &format!("{}://{typed}", if is_loopback { "http" } else { "https" }),
        what,
    )
}
