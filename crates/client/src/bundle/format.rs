//! Reads and writes the file of a share bundle. The format is public: later releases read it.

use std::collections::BTreeMap;

use icesonde_core::{Cause, Problem, Result, Storage};
use serde_json::{Map, Value as Json, json};

use crate::address::is_web_url;
use crate::json::{members, parse_json};
use crate::time::{format_time, parse_iso_time};
use crate::urls::origin_of;

const FORMAT: &str = "icesonde-bundle";
const VERSION: u64 = 1;
/// The most files that a bundle is made for.
pub const MAX_FILES: u32 = 200_000;
/// The largest bundle that is read.
pub(crate) const MAX_BYTES: u64 = 256 << 20;

/// What a bundle opens, and for how long.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BundleTerms {
    /// The id of the one snapshot that the bundle covers, or `None` for all history.
    pub snapshot: Option<String>,
    /// Whether it covers the table's data too, and not only its metadata.
    pub has_data: bool,
    /// When its URLs stop working, in milliseconds since 1970.
    pub expires_ms: i64,
    /// Whether temporary keys signed it, so that it may stop working sooner.
    pub is_temporary: bool,
    /// Whether its maker had only guessed which metadata file is current.
    pub is_guessed: bool,
}

/// Presigned URLs for a table's files. It is not `Debug`, as they are bearer secrets.
pub struct ShareBundle {
    /// What the bundle opens, and for how long.
    pub terms: BundleTerms,
    /// The location of the metadata file at which the table opens.
    pub(crate) metadata: String,
    /// Each file's URL, by the path that the table records.
    pub(super) urls: BTreeMap<String, String>,
}

/// Gives the name under which a bundle of this table is saved.
pub fn file_name(table: &str) -> String {
    format!("{table}.{FORMAT}.json")
}

/// Whether a file is a bundle by its first bytes, as it may have been renamed.
pub(crate) fn starts_like_bundle(start: &[u8]) -> bool {
    let is_ignored = |character: char| !character.is_ascii_graphic();
    let compact = String::from_utf8_lossy(start).replace(is_ignored, "");
    compact.contains(&format!("\"format\":\"{FORMAT}\""))
}

/// How many of a file's first bytes are read to tell what it is.
pub(crate) const SNIFFED_BYTES: u64 = 4096;

/// Reads the start of a file, and says whether it is a bundle.
pub async fn is_bundle(storage: &dyn Storage, location: &str) -> Result<bool> {
    let start = storage.read_range(location, 0..SNIFFED_BYTES).await?;
    Ok(starts_like_bundle(&start.bytes))
}

/// Reports that a bundle is past [`MAX_BYTES`].
pub(crate) fn too_large() -> Problem {
    Problem::new(
        Cause::TooLarge,
        format!("a bundle is limited to {} MiB", MAX_BYTES >> 20),
    )
    .with_remedy("Create a bundle of a single snapshot, or of metadata only.")
}

impl ShareBundle {
    /// Reads a bundle's file. It fails if that is damaged, or is of another version of the format.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let damaged = |detail: String| {
            Problem::new(Cause::Corrupt, detail)
                .with_remedy("Ask for an unmodified copy of the bundle.")
        };
        let lacks = |member: &str| damaged(format!("the bundle has no valid {member}"));
        let json = parse_json(text).map_err(damaged)?;

        let version = json["version"].as_u64().ok_or_else(|| lacks("version"))?;
        if version != VERSION {
            let detail =
                format!("the bundle has version {version}, and this release reads {VERSION}");
            return Err(Problem::new(Cause::Unsupported, detail).with_remedy(
                "Open the bundle with the Icesonde release that created it, or a later one.",
            ));
        }

        let snapshot = match &json["snapshot"] {
            Json::Null => None,
            Json::String(id) => Some(id.clone()),
            _ => return Err(lacks("snapshot id")),
        };
        let expires_ms = json["expires"]
            .as_str()
            .and_then(parse_iso_time)
            .ok_or_else(|| lacks("expiry"))?;
        let terms = BundleTerms {
            snapshot,
            has_data: json["data"] == true,
            expires_ms,
            is_temporary: json["temporary"] == true,
            is_guessed: json["guessed"] == true,
        };

        let urls: BTreeMap<_, _> = members(&json["urls"]).collect();
        let metadata = json["metadata"]
            .as_str()
            .filter(|location| urls.contains_key(*location))
            .ok_or_else(|| lacks("metadata file"))?;
        Ok(Self {
            terms,
            metadata: metadata.to_owned(),
            urls,
        })
    }

    /// Writes the bundle's file, as [`Self::parse`] reads it.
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

    /// Gives how many files the bundle has URLs for, with the metadata file.
    pub fn file_count(&self) -> usize {
        self.urls.len()
    }

    /// Gives the origin from which the metadata file is fetched, or nothing if its URL is not
    /// valid.
    pub fn origin(&self) -> String {
        self.urls
            .get(&self.metadata)
            .map(|url| origin_of(url))
            .unwrap_or_default()
    }

    /// Gives the URL for a recorded path, or an error that says what the bundle covers.
    pub(crate) fn url(&self, location: &str) -> Result<String> {
        if let Some(url) = self.urls.get(location)
            && is_web_url(url)
        {
            return Ok(url.clone());
        }

        let files = if self.terms.has_data {
            "the metadata and data"
        } else {
            "only the metadata"
        };
        let versions = match &self.terms.snapshot {
            Some(id) => format!("snapshot {id}"),
            None => "all history".to_owned(),
        };
        let detail =
            format!("this file is not in the bundle, which was made for {files} of {versions}");
        Err(Problem::new(Cause::NotCovered, detail))
    }

    /// Reports that the bundle has expired, and when.
    pub(crate) fn expired(&self) -> Problem {
        let time = format_time(self.terms.expires_ms, "%Y-%m-%d %H:%M UTC");
        Problem::new(Cause::Expired, format!("the bundle expired at {time}"))
            .with_remedy("Ask the bundle's creator for a new one.")
    }
}
