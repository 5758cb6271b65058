//! Helpers for JSON of which any part may be missing or of the wrong type.

use serde_json::Value as Json;

/// The error is a clause that quotes nothing of the text.
pub(crate) fn parse_json(text: &[u8]) -> Result<Json, String> {
    serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text))
        .map_err(|error| format!("it is not valid JSON in UTF-8 ({error})"))
}

pub(crate) fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().into_iter().flatten()
}

/// An object's strings, numbers and flags, as text.
pub(crate) fn members(json: &Json) -> impl Iterator<Item = (String, String)> {
    json.as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| match value {
            Json::String(text) => Some((name.clone(), text.clone())),
            Json::Bool(_) | Json::Number(_) => Some((name.clone(), value.to_string())),
            _ => None,
        })
}
