//! Helpers for JSON of which any part may be missing or of the wrong type.

use std::collections::BTreeMap;

use serde_json::Value as Json;

/// Parses JSON that may start with a byte order mark. The error is a clause that quotes nothing of
/// the text.
pub(crate) fn parse_json(text: &[u8]) -> Result<Json, String> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    serde_json::from_slice(text)
        .map_err(|error| format!("the file is not valid JSON in UTF-8 ({error})"))
}

/// Gives the items of an array, and nothing for any other value.
pub(crate) fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().into_iter().flatten()
}

/// Gives the strings in an array, and nothing for any other value.
pub(crate) fn string_items(json: &Json) -> Vec<String> {
    items(json)
        .filter_map(Json::as_str)
        .map(str::to_owned)
        .collect()
}

/// Gives the members of an object that are strings, numbers or booleans, each as text.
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

/// Properties as a catalog sends them, with each value as text.
pub(crate) type PropertyMap = BTreeMap<String, String>;
