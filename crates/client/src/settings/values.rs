//! A connection's settings, under Iceberg's own property names.

use std::collections::BTreeMap;
use std::fmt;

use icesonde_core::name::tidy;
use icesonde_core::{PrefixMap, Problem, Result};

use super::names::{
    AUDIENCE, ENDPOINT, HEADER, OAUTH_URI, PATH_STYLE, PREFIX_MAP, PROXY_PATH, SIGNER, URI,
    WAREHOUSE, is_public,
};
use crate::address::AddressScheme;
use crate::endpoint::{is_amazon, parse_endpoint};

/// Empty means not given. `Debug` leaves out the secrets.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConnectionSettings(pub(super) BTreeMap<String, String>);

impl ConnectionSettings {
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
                Problem::bad_input(format!(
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
