//! Deserializers for metadata fields that some writers fill otherwise than the spec says.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

pub(crate) type Deserialized<'de, T, D> = std::result::Result<T, <D as Deserializer<'de>>::Error>;

pub(crate) fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    json: D,
) -> Deserialized<'de, T, D> {
    Ok(Option::deserialize(json)?.unwrap_or_default())
}

/// The spec asks for strings, but some writers put numbers.
pub(crate) fn text_map<'de, D: Deserializer<'de>>(
    json: D,
) -> Deserialized<'de, BTreeMap<String, String>, D> {
    let map: BTreeMap<String, Json> = null_as_default(json)?;
    let text = |value| {
        if let Json::String(text) = value {
            text
        } else {
            Json::to_string(&value)
        }
    };
    Ok(map
        .into_iter()
        .map(|(key, value)| (key, text(value)))
        .collect())
}
