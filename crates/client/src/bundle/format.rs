//! A share bundle: one file of presigned URLs. The format is public: later releases read it.

use std::collections::BTreeMap;

use icesonde_core::{Cause, Problem, Result, Storage};
use serde_json::{Map, json};

use crate::address::is_web_url;
use crate::json::{members, parse_json};
use crate::time::{format_time, parse_iso_time};
use crate::urls::origin_of;

const FORMAT: &str = "icesonde-bundle";
const VERSION: u64 = 1;
pub const MAX_FILES: u32 = 200_000;
pub(crate) const MAX_BYTES: u64 = 256 << 20;

/// What a bundle opens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BundleTerms {
    /// `None` for all history.
    pub snapshot: Option<String>,
    pub has_data: bool,
    pub expires_ms: i64,
    /// Signed with temporary keys, so that it may stop working sooner.
    pub is_temporary: bool,
    /// Its maker had only guessed which metadata file is current.
    pub is_guessed: bool,
}

/// Not `Debug`, as its URLs are bearer secrets.
pub struct ShareBundle {
    pub terms: BundleTerms,
    pub(crate) metadata: String,
    /// By the path that the table records.
    pub(super) urls: BTreeMap<String, String>,
}

pub fn file_name(table: &str) -> String {
    format!("{table}.{FORMAT}.json")
}

/// By its first bytes, as a file may have been renamed.
pub(crate) fn starts_like_bundle(start: &[u8]) -> bool {
    String::from_utf8_lossy(start)
        .replace(|one: char| !one.is_ascii_graphic(), "")
        .contains(&format!("\"format\":\"{FORMAT}\""))
}

pub(crate) const SNIFFED_BYTES: u64 = 4096;

pub async fn is_bundle(storage: &dyn Storage, location: &str) -> Result<bool> {
    Ok(starts_like_bundle(
        &storage.read_range(location, 0..SNIFFED_BYTES).await?.bytes,
    ))
}

pub(crate) fn too_large() -> Problem {
    Problem::new(
        Cause::TooLarge,
        format!("a bundle is limited to {} MiB", MAX_BYTES >> 20),
    )
    .remedy("Make one of a single snapshot, or of metadata only.")
}

impl ShareBundle {
    pub fn parse(text: &[u8]) -> Result<Self> {
        let damaged = |detail: String| {
            Problem::new(Cause::Corrupt, detail)
                .remedy("Ask for the bundle again, as it was first saved.")
        };
        let lacks = |what: &str| damaged(format!("the bundle has no valid {what}"));
        let json = parse_json(text).map_err(damaged)?;
        match json["version"].as_u64() {
            Some(VERSION) => {}
            Some(other) => {
                return Err(Problem::new(
                    Cause::Unsupported,
                    format!("the bundle has version {other}, and this release reads {VERSION}"),
                )
                .remedy("Open it with the release that made it, or a later one."));
            }
            None => return Err(lacks("version")),
        }
        let urls: BTreeMap<_, _> = members(&json["urls"]).collect();
        let metadata = json["metadata"]
            .as_str()
            .filter(|location| urls.contains_key(*location));
        let expires = json["expires"].as_str().and_then(parse_iso_time);
        if !json["snapshot"].is_null() && !json["snapshot"].is_string() {
            return Err(lacks("snapshot id"));
        }
        let terms = BundleTerms {
            snapshot: json["snapshot"].as_str().map(str::to_owned),
            has_data: json["data"] == true,
            expires_ms: expires.ok_or_else(|| lacks("expiry"))?,
            is_temporary: json["temporary"] == true,
            is_guessed: json["guessed"] == true,
        };
        Ok(Self {
            terms,
            metadata: metadata.ok_or_else(|| lacks("metadata file"))?.to_owned(),
            urls,
        })
    }

    pub fn to_text(&self) -> String {
        let urls: Map<_, _> = self
            .urls
            .iter()
            .map(|(path, url)| (path.clone(), url.as_str().into()))
            .collect();
        let mut json = json!({
            "format": FORMAT,
            "version": VERSION,
            "expires": format_time(self.terms.expires_ms, "%Y-%m-%dT%H:%M:%SZ"),
            "temporary": self.terms.is_temporary,
            "guessed": self.terms.is_guessed,
            "snapshot": self.terms.snapshot,
            "data": self.terms.has_data,
            "metadata": self.metadata,
        });
        json["urls"] = urls.into();
        format!("{json:#}\n")
    }

    pub fn files(&self) -> usize {
        self.urls.len()
    }

    /// Where its metadata file is fetched from.
    pub fn origin(&self) -> String {
        self.urls
            .get(&self.metadata)
            .map(|url| origin_of(url))
            .unwrap_or_default()
    }

    pub(crate) fn url(&self, location: &str) -> Result<String> {
        self.urls
            .get(location)
            .filter(|url| is_web_url(url))
            .cloned()
            .ok_or_else(|| {
                let of = self
                    .terms
                    .snapshot
                    .as_ref()
                    .map_or("all history".to_owned(), |id| format!("snapshot {id}"));
                let what = if self.terms.has_data {
                    "the metadata and data"
                } else {
                    "only the metadata"
                };
                Problem::new(
                    Cause::NotCovered,
                    format!("this file is not in the bundle, which was made for {what} of {of}"),
                )
            })
    }

    pub(crate) fn expired(&self) -> Problem {
        let time = format_time(self.terms.expires_ms, "%Y-%m-%d %H:%M UTC");
        Problem::new(Cause::Expired, format!("the bundle expired at {time}"))
            .remedy("Ask whoever made it for a new one.")
    }
}
