//! Deserializers for metadata fields that some writers fill otherwise than the spec says.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

/// The result of deserializing a `T` with a `D`.
pub(crate) type Deserialized<'de, T, D> = std::result::Result<T, <D as Deserializer<'de>>::Error>;

/// Deserializes a value for which null means its type's default.
pub(crate) fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    json: D,
) -> Deserialized<'de, T, D> {
    Ok(Option::deserialize(json)?.unwrap_or_default())
}

/// Deserializes a map of strings. Some writers put numbers, so any other value becomes its JSON.
pub(crate) fn text_map<'de, D: Deserializer<'de>>(
    json: D,
) -> Deserialized<'de, BTreeMap<String, String>, D> {
    let map: BTreeMap<String, Json> = null_as_default(json)?;
    let texts = map.into_iter().map(|(key, value)| match value {
        Json::String(text) => (key, text),
        other => (key, other.to_string()),
    });
    Ok(texts.collect())
}
