//! Encoding URLs, and showing them without their secrets.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

/// Every character but those that S3 leaves unescaped. Any web server takes the same.
const ESCAPED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED_IN_SEGMENT.remove(b'/');

/// The only parameters whose values are known to be no secret.
const SHOWN_PARAMETERS: [&str; 8] = [
    "list-type",
    "comp",
    "prefix",
    "delimiter",
    "max-keys",
    "warehouse",
    "parent",
    "snapshots",
];

/// Percent-encodes a literal path, and keeps its slashes.
pub(crate) fn encode_path(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED_IN_PATH).to_string()
}

/// Percent-encodes one segment of a path, or one value of a query, slashes included.
pub(crate) fn encode_segment(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED_IN_SEGMENT).to_string()
}

/// Turns a literal `http://` or `https://` location into its URL.
pub(crate) fn web_url(location: &str) -> String {
    let path_start = location
        .match_indices('/')
        .nth(2)
        .map_or(location.len(), |(index, _)| index);
    let (origin, path) = location.split_at(path_start);
    format!("{origin}{}", encode_path(path))
}

/// Gives a URL's scheme, host and port, or nothing if the text is no URL.
pub(crate) fn origin_of(url: &str) -> String {
    Url::parse(url)
        .map(|url| url.origin().ascii_serialization())
        .unwrap_or_default()
}

/// Gives a request's URL as it may be shown, with nothing of a signature or a token in it.
pub fn redacted_url(url: &str) -> String {
    let (start, query) = url.split_once('?').unwrap_or((url, ""));
    let is_shown = |parameter: &&str| {
        parameter
            .split_once('=')
            .is_some_and(|(name, _)| SHOWN_PARAMETERS.contains(&name))
    };
    let shown: Vec<_> = query.split('&').filter(is_shown).collect();
    if shown.is_empty() {
        start.to_owned()
    } else {
        format!("{start}?{}", shown.join("&").replace("%2F", "/"))
    }
}

/// Whether a name is empty or only dots, which in a path could lead to another folder.
pub(crate) fn is_only_dots(name: &str) -> bool {
    name.trim_matches('.').is_empty()
}

/// Whether the text has only ASCII letters, digits and `-._`, and is not only dots. Such a name is
/// safe in a host or a path.
pub(crate) fn is_plain_name(text: &str) -> bool {
    !is_only_dots(text)
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// Writes a query's parameters in their order, without the `?`.
pub(crate) fn encode_query(parameters: &[(&str, String)]) -> String {
    let pairs: Vec<_> = parameters
        .iter()
        .map(|(name, value)| format!("{name}={}", encode_segment(value)))
        .collect();
    pairs.join("&")
}
