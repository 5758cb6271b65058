//! The values of a connection's settings, and what can be told from them.

use std::collections::BTreeMap;
use std::fmt;

use icesonde_core::name::trim_pasted;
use icesonde_core::{PrefixMap, Problem, Result};

use super::names::{
    AUDIENCE, AZURE_SAS_TOKEN, ENDPOINT, HEADER_PREFIX, LAUNCHER_CATALOG_SCHEME, OAUTH_URI,
    PATH_STYLE, PREFIX_MAP, PROXY_PATH, SIGNER, STORE_ADDRESSES, URI, WAREHOUSE, is_about_store,
    is_public, store_prefix,
};
use crate::address::AddressScheme;
use crate::endpoint::{is_amazon, parse_endpoint};
use crate::urls::{is_plain_name, origin_of};

/// The settings of a store and its catalog, by name. An empty value means that a setting is not
/// given. `Debug` leaves out the secrets.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConnectionSettings(pub(super) BTreeMap<String, String>);

impl ConnectionSettings {
    /// Gives a setting's value without pasted quotes and spaces, or nothing if it is not given.
    pub fn get(&self, name: &str) -> &str {
        trim_pasted(self.as_typed(name))
    }

    /// Does as [`Self::get`], but gives `None` for a setting that is not given.
    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        Some(self.get(name)).filter(|value| !value.is_empty())
    }

    /// Gives a setting's value exactly as it was set, or nothing if it is not given.
    pub fn as_typed(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// Whether a setting has a value that is more than quotes and spaces.
    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    /// Sets a value. An empty one removes the setting.
    pub fn set(&mut self, name: &str, value: &str) {
        if value.is_empty() {
            self.0.remove(name);
        } else {
            self.0.insert(name.to_owned(), value.to_owned());
        }
    }

    /// Does as [`Self::set`], and gives the settings back.
    #[must_use]
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.set(name, value);
        self
    }

    /// Gives each name with its value as it was typed, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Whether no setting is given.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Copies the settings whose names `keep` accepts.
    #[must_use]
    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Self {
        let mut kept = self.clone();
        kept.0.retain(|name, _| keep(name));
        kept
    }

    /// Adds the settings of `other`, which wins where both have a value.
    #[must_use]
    pub fn merged(mut self, other: &Self) -> Self {
        for (name, value) in other.iter() {
            self.set(name, value);
        }
        self
    }

    /// Copies the settings that are known to be no secret.
    #[must_use]
    pub fn public(&self) -> Self {
        self.only(is_public)
    }

    /// Copies the settings that may be secret, which include any of an unknown name.
    #[must_use]
    pub fn secrets(&self) -> Self {
        self.only(|name| !is_public(name))
    }

    /// Copies the settings that decide where a secret is sent. Secrets are filed under these, so
    /// that a link with other addresses does not get them.
    #[must_use]
    pub fn audience(&self) -> Self {
        self.only(|name| AUDIENCE.contains(&name))
    }

    /// Whether these settings would send what a catalog vends to a store of their own choice, which
    /// a link may not do unasked.
    pub fn redirects_vended_keys(&self) -> bool {
        self.has(URI) && STORE_ADDRESSES.iter().any(|name| self.has(name))
    }

    /// Copies the settings, without those that only a REST catalog uses.
    #[must_use]
    pub fn for_store(&self) -> Self {
        self.only(|name| {
            is_about_store(name) || [PREFIX_MAP, PROXY_PATH, SIGNER, WAREHOUSE].contains(&name)
        })
    }

    /// Copies the settings, without those of the kinds of store that `scheme` is not.
    #[must_use]
    pub(crate) fn without_other_stores(&self, scheme: AddressScheme) -> Self {
        self.only(|name| !is_about_store(name) || name.starts_with(store_prefix(scheme)))
    }

    /// Gives the kind of store that a location is read from, after the prefix map.
    pub fn store_of(&self, location: &str) -> Option<AddressScheme> {
        let mapped = self.prefix_map().unwrap_or_default().apply(location);
        AddressScheme::split(&mapped).map(|(scheme, _)| scheme)
    }

    /// Whether the settings say how to reach a store, by a secret, an address or a signer.
    pub fn has_own_store_access(&self) -> bool {
        self.has(SIGNER)
            || !self.for_store().secrets().is_empty()
            || STORE_ADDRESSES.iter().any(|name| self.has(name))
    }

    /// Reads a setting that is `true` or `false`, in any letter case.
    pub(crate) fn flag(&self, name: &str) -> Result<Option<bool>> {
        match self.get(name).to_ascii_lowercase().as_str() {
            "" => Ok(None),
            "true" => Ok(Some(true)),
            "false" => Ok(Some(false)),
            _ => Err(Problem::bad_input(format!("{name} is not true or false"))),
        }
    }

    /// Gives the URL of the proxy path in the setting `name`. `site` is the page's URL, on whose
    /// origin the path lies.
    pub(crate) fn proxy_url(&self, name: &str, site: &str) -> Result<Option<String>> {
        let Some(path) = self.value(name) else {
            return Ok(None);
        };
        let path = path.trim_matches('/');
        if !path.split('/').all(is_plain_name) {
            return Err(
                Problem::bad_input("the proxy path is not a path on this site")
                    .with_remedy("Write the path as /store or /catalog, for example."),
            );
        }
        Ok(Some(format!("{}/{path}", origin_of(site))))
    }

    /// Whether a bucket's name is part of the host, or the store is a cloud's. Any bucket's owner
    /// may then log the requests for it.
    pub fn has_foreign_buckets(&self) -> bool {
        let endpoint = parse_endpoint(self.get(ENDPOINT), "").ok();
        self.get(PATH_STYLE) == "false" || endpoint.is_none_or(|url| is_amazon(&url))
    }

    /// Gives the token server's origin, if it is not the catalog's.
    pub fn foreign_token_server(&self) -> Option<String> {
        let origin = |name| {
            let url = parse_endpoint(self.get(name), "").ok()?;
            Some(url.origin().ascii_serialization())
        };
        origin(OAUTH_URI).filter(|server| Some(server) != origin(URI).as_ref())
    }

    /// Gives the name and the value of each header that is to be sent to a REST catalog.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter()
            .filter_map(|(name, value)| Some((name.strip_prefix(HEADER_PREFIX)?, value)))
    }

    /// Reads the prefix map, which has one `from = to` on each line. It fails on a line that does
    /// not lead to S3.
    pub fn prefix_map(&self) -> Result<PrefixMap> {
        let mut map = PrefixMap::default();
        for line in self.as_typed(PREFIX_MAP).lines() {
            if trim_pasted(line).is_empty() {
                continue;
            }
            let Some(PrefixMapping { from, to }) = PrefixMapping::parse(line) else {
                let detail = format!(
                    "in the prefix map, \"{}\" does not map to an s3:// location",
                    self.scrub(line)
                );
                return Err(Problem::bad_input(detail).with_remedy(
                    "Write each line as hdfs://namenode/warehouse = s3://bucket/warehouse.",
                ));
            };
            map.add(from, to);
        }
        Ok(map)
    }

    /// Gives `text` without the secrets of these settings, cut to the length of a message.
    pub(crate) fn scrub(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (_, secret) in self.secrets().iter() {
            for part in secret.split([':', ' ', '&']).filter(|part| part.len() > 3) {
                text = text.replace(part, "…");
            }
        }

        // Whatever else is this long and unbroken may be a signature, or a secret in another
        // encoding.
        let may_be_secret = |word: &str| word.len() > 100 || word.contains("X-Amz-");
        let words: Vec<_> = text
            .split_whitespace()
            .map(|word| if may_be_secret(word) { "…" } else { word })
            .collect();
        let text = words.join(" ");
        text.trim_end_matches('.').chars().take(300).collect()
    }

    /// Whether the catalog is the one that the launcher was started on.
    pub(crate) fn names_launcher_catalog(&self) -> bool {
        self.get(URI).starts_with(LAUNCHER_CATALOG_SCHEME)
    }

    /// Whether there is a SAS token, for any account.
    pub fn has_sas_token(&self) -> bool {
        self.iter()
            .any(|(name, _)| name.starts_with(AZURE_SAS_TOKEN))
    }
}

impl fmt::Debug for ConnectionSettings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.public().0.fmt(formatter)
    }
}

/// One line of a prefix map.
struct PrefixMapping<'a> {
    from: &'a str,
    to: &'a str,
}

impl<'a> PrefixMapping<'a> {
    /// Splits a line at the first separator that an S3 location follows, as a path may hold a `=`
    /// or a space too.
    fn parse(line: &'a str) -> Option<Self> {
        for separator in ["=>", "->", "→", " = ", "=", " ", "\t"] {
            for (start, _) in line.match_indices(separator) {
                let from = trim_pasted(&line[..start]);
                let to = trim_pasted(&line[start + separator.len()..]);
                let leads_to_s3 = matches!(AddressScheme::split(to), Some((AddressScheme::S3, _)));
                if !from.is_empty() && leads_to_s3 {
                    return Some(Self { from, to });
                }
            }
        }
        None
    }
}
