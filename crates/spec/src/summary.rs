//! A snapshot's summary, in two allocations: a table may have a hundred thousand of them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    text: String,
    /// Where in `text` each key starts, where its value starts, and where that ends.
    pairs: Vec<[usize; 3]>,
}

impl Summary {
    /// Of a key that is there twice, the last value.
    pub fn get(&self, key: &str) -> Option<&str> {
        let is_it = |[start, middle, _]: &&[usize; 3]| {
            self.text.as_bytes()[*start..*middle] == *key.as_bytes()
        };
        self.pairs
            .iter()
            .rfind(is_it)
            .map(|[_, middle, end]| &self.text[*middle..*end])
    }

    pub fn to_map(&self) -> BTreeMap<&str, &str> {
        self.pairs
            .iter()
            .map(|[start, middle, end]| (&self.text[*start..*middle], &self.text[*middle..*end]))
            .collect()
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
            let start = self.text.len();
            self.text += &key;
            self.text += &match value {
                SummaryValue::Text(text) => text,
                SummaryValue::Other(json) => json.to_string().into(),
            };
            self.pairs.push([start, start + key.len(), self.text.len()]);
        }
        self.text.shrink_to_fit();
        self.pairs.shrink_to_fit();
        Ok(self)
    }
}
