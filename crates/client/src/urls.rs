//! Encoding URLs, and showing them without their secrets.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

/// What S3 leaves unescaped. Any web server takes the same.
pub(crate) const ESCAPED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(crate) const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED_IN_SEGMENT.remove(b'/');

/// The only parameters whose values are known to be no secret.
pub(crate) const SHOWN_PARAMETERS: [&str; 7] = [
    "list-type",
    "prefix",
    "delimiter",
    "max-keys",
    "warehouse",
    "parent",
    "snapshots",
];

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
