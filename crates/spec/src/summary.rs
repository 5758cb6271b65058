//! A snapshot's summary, in two allocations: a table may have a hundred thousand of them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

/// The keys and values that a writer records about a commit.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    /// Every key and value, end to end.
    text: String,
    /// Where each key and its value lie in `text`, in the file's order.
    pairs: Vec<PairOffsets>,
}

/// Offsets into a summary's text. A key ends where its value starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct PairOffsets {
    key_start: usize,
    value_start: usize,
    value_end: usize,
}

impl Summary {
    /// Returns a key's value. If the key is there twice, the last value counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        let text = self.text.as_bytes();
        let mut pairs = self.pairs.iter();
        let pair = pairs.rfind(|pair| text[pair.key_start..pair.value_start] == *key.as_bytes())?;
        Some(&self.text[pair.value_start..pair.value_end])
    }

    /// Returns every key with the value that [`Self::get`] gives for it.
    pub fn to_map(&self) -> BTreeMap<&str, &str> {
        let pairs = self.pairs.iter().map(|pair| {
            let key = &self.text[pair.key_start..pair.value_start];
            let value = &self.text[pair.value_start..pair.value_end];
            (key, value)
        });
        pairs.collect()
    }
}

#[derive(Deserialize)]
struct SummaryKey<'a>(#[serde(borrow)] Cow<'a, str>);

/// The spec asks for strings, but some writers put numbers.
#[derive(Deserialize)]
#[serde(untagged)]
enum SummaryValue<'a> {
    Text(#[serde(borrow)] Cow<'a, str>),
    Other(Json),
}

impl<'de> Deserialize<'de> for Summary {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self {
            text: String::with_capacity(1024),
            pairs: Vec::with_capacity(32),
        })
    }
}

impl<'de> Visitor<'de> for Summary {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((SummaryKey(key), value)) = map.next_entry()? {
            let key_start = self.text.len();
            self.text += &key;
            self.text += &match value {
                SummaryValue::Text(text) => text,
                SummaryValue::Other(json) => json.to_string().into(),
            };
            self.pairs.push(PairOffsets {
                key_start,
                value_start: key_start + key.len(),
                value_end: self.text.len(),
            });
        }
        self.text.shrink_to_fit();
        self.pairs.shrink_to_fit();
        Ok(self)
    }
}
