use icesonde_core::{Cause, Problem, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::{Position, Url};

use crate::tidy;

/// What S3 leaves unescaped. Any web server takes the same.
const ESCAPED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED_IN_SEGMENT.remove(b'/');
/// The only parameters whose values are known to be no secret.
const SHOWN_PARAMETERS: [&str; 7] = [
    "list-type",
    "prefix",
    "delimiter",
    "max-keys",
    "warehouse",
    "parent",
    "snapshots",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddressScheme {
    S3,
    Web,
    /// The catalog that ships with the site.
    Demo,
    /// A dropped or picked folder.
    Local,
    /// One that only a prefix map can lead to a store, such as `hdfs`.
    Other,
}

impl AddressScheme {
    /// The scheme of a location, and all that follows `://`.
    pub fn split(location: &str) -> Option<(Self, &str)> {
        let (name, rest) = location.split_once("://")?;
        let scheme = match name.to_ascii_lowercase().as_str() {
            "s3" | "s3a" | "s3n" | "ecs" => Self::S3,
            "http" | "https" => Self::Web,
            "demo" => Self::Demo,
            "local" => Self::Local,
            "" | "file" => return None,
            name if name.len() <= 12 && name.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                Self::Other
            }
            _ => return None,
        };
        Some((scheme, rest))
    }
}

/// Hadoop once took `s3a://KEY:SECRET@bucket`, and a location goes into links.
pub(crate) fn check_no_keys(location: &str) -> Result<()> {
    match AddressScheme::split(location).and_then(|(_, rest)| rest.split_once(':')) {
        Some((name, rest)) if !name.contains('/') && rest.contains('@') => Err(bad_input(
            "the location holds a key or password",
            "Leave it out, and enter the keys in their own fields.",
        )),
        _ => Ok(()),
    }
}

/// What the Open box takes. Not `Debug`, as it may hold a signature.
#[derive(Clone, PartialEq, Eq)]
pub struct Address {
    pub scheme: AddressScheme,
    /// Literal, with no query and no trailing slash.
    pub location: String,
    /// The URL as given, for `location` alone. Its query may be a signature.
    pub(crate) url: Option<Url>,
}

impl Address {
    pub fn parse(typed: &str) -> Result<Self> {
        let typed = find_metadata_location(typed).unwrap_or(tidy(typed));
        let (scheme, rest) = AddressScheme::split(typed).ok_or_else(|| unknown_scheme(typed))?;
        if scheme == AddressScheme::Web {
            return Self::from_url(typed);
        }
        if rest.is_empty() || (rest.starts_with('/') && scheme != AddressScheme::Other) {
            return Err(bad_input(
                "the location has no bucket",
                "Write it as s3://bucket/path/to/table.",
            ));
        }
        check_no_keys(typed)?;
        Ok(Self {
            scheme,
            location: typed.trim_end_matches('/').to_owned(),
            url: None,
        })
    }

    fn from_url(typed: &str) -> Result<Self> {
        let mut url = Url::parse(typed).map_err(|error| {
            bad_input(
                format!("the URL is not valid ({error})"),
                "Paste the whole URL again.",
            )
        })?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(bad_input(
                "the URL holds a user name or password",
                "Use s3:// with keys, or a presigned URL.",
            ));
        }
        url.set_fragment(None);
        let path = percent_decode_str(url.path()).decode_utf8_lossy();
        let location = format!(
            "{}{}",
            &url[..Position::BeforePath],
            path.trim_end_matches('/')
        );
        Ok(Self {
            scheme: AddressScheme::Web,
            location,
            url: Some(url),
        })
    }

    /// Whether it has a query, which is taken to be a signature for this one object.
    pub fn is_presigned(&self) -> bool {
        self.url
            .as_ref()
            .is_some_and(|url| url.query().is_some_and(|query| !query.is_empty()))
    }

    /// What may be shown and linked to: it parses back to the same location, and has no query.
    pub fn public_text(&self) -> String {
        self.url.as_ref().map_or_else(
            || self.location.clone(),
            |url| url[..Position::AfterPath].to_owned(),
        )
    }

    /// With its signature, if it has one.
    pub(crate) fn full_text(&self) -> String {
        self.url
            .as_ref()
            .map_or_else(|| self.location.clone(), Url::to_string)
    }

    /// The text that parses to this literal location.
    pub fn text_for(location: &str) -> String {
        match AddressScheme::split(location) {
            Some((AddressScheme::Web, _)) => web_url(location),
            _ => location.to_owned(),
        }
    }
}

fn bad_input(detail: impl Into<String>, remedy: &str) -> Problem {
    Problem::new(Cause::BadInput, detail).remedy(remedy)
}

/// Repeats nothing of what was typed, which might be a secret in the wrong box.
fn unknown_scheme(typed: &str) -> Problem {
    if typed.is_empty() {
        bad_input(
            "no location was given",
            "Type an s3:// location or an https:// URL.",
        )
    } else if typed.starts_with(['/', '~', '.'])
        || typed.starts_with("file:")
        || typed.contains(":\\")
    {
        bad_input(
            "a page cannot open a path on this computer",
            "Drop the folder here, or choose it.",
        )
    } else {
        bad_input(
            "the location has no scheme",
            "Start it with s3:// or https://. A table's name needs a REST catalog.",
        )
    }
}

/// For a location that no prefix map leads to S3. Repeats only its scheme.
pub(crate) fn unmapped_location(location: &str) -> Problem {
    let scheme = location
        .split_once(":/")
        .map_or("a path with no scheme".to_owned(), |(scheme, _)| {
            format!("{scheme}://")
        });
    if scheme == "thrift://" {
        return crate::settings::paste::hive_metastore_unsupported();
    }
    Problem::new(Cause::Unsupported, format!("{scheme} cannot be read from a browser")).remedy(
        "If an S3-compatible endpoint serves the same files, add a prefix map under More settings, such as hdfs://namenode/warehouse = s3://bucket/warehouse.",
    )
}

/// The value in a pasted line or table of Hive Metastore's parameters.
pub(crate) fn find_metadata_location(pasted: &str) -> Option<&str> {
    const NAME: &str = "metadata_location";
    let is_gap = |one: char| one.is_whitespace() || "=:|,'\"`".contains(one);
    let mut places = pasted.match_indices(NAME).filter(|(at, _)| {
        pasted[..*at]
            .chars()
            .next_back()
            .is_none_or(|one| is_gap(one) || "({".contains(one))
    });
    places.find_map(|(at, _)| {
        let value = pasted[at + NAME.len()..]
            .strip_prefix(is_gap)?
            .trim_start_matches(is_gap)
            .lines()
            .next()?;
        let end = [".metadata.json.gz", ".metadata.json"]
            .iter()
            .find_map(|end| Some(value.find(end)? + end.len()))?;
        Some(&value[..end])
    })
}

pub(crate) fn encode_path(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED_IN_PATH).to_string()
}

pub(crate) fn encode_segment(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED_IN_SEGMENT).to_string()
}

pub(crate) fn web_url(location: &str) -> String {
    let path_start = location
        .match_indices('/')
        .nth(2)
        .map_or(location.len(), |(index, _)| index);
    let (origin, path) = location.split_at(path_start);
    format!("{origin}{}", encode_path(path))
}

pub(crate) fn is_web_url(text: &str) -> bool {
    matches!(AddressScheme::split(text), Some((AddressScheme::Web, _)))
        && !origin_of(text).is_empty()
}

/// Empty if it is no URL.
pub(crate) fn origin_of(url: &str) -> String {
    Url::parse(url)
        .map(|url| url.origin().ascii_serialization())
        .unwrap_or_default()
}

/// A request's URL as it may be shown, with nothing of a signature or token in it.
pub fn redacted(url: &str) -> String {
    let (start, query) = url.split_once('?').unwrap_or((url, ""));
    let shown = query.split('&').filter(|pair| {
        pair.split_once('=')
            .is_some_and(|(name, _)| SHOWN_PARAMETERS.contains(&name))
    });
    match shown.collect::<Vec<_>>().join("&").replace("%2F", "/") {
        query if query.is_empty() => start.to_owned(),
        query => format!("{start}?{query}"),
    }
}
