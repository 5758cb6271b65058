//! Reads a JSON document one level at a time.

use std::fmt;

use icesonde_core::{Problem, Result};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::problems::{invalid, quoted};

/// One level of a document. A number keeps its text, and an object its members' order and any
/// repeated key.
pub(crate) enum Json<'a> {
    Null,
    Boolean(bool),
    Number(&'a str),
    String(String),
    Array(Vec<&'a RawValue>),
    Object(Vec<(String, &'a RawValue)>),
}

impl<'a> Json<'a> {
    /// Checks a whole document, and reads its outermost level.
    pub(crate) fn parse(text: &'a str) -> Result<Self> {
        let raw = serde_json::from_str::<&RawValue>(text)
            .map_err(|_| malformed(text))?
            .get();
        let level = match raw.as_bytes().first() {
            Some(b'n') => Ok(Self::Null),
            Some(b't' | b'f') => Ok(Self::Boolean(raw == "true")),
            Some(b'"') => serde_json::from_str(raw).map(Self::String),
            Some(b'[') => serde_json::from_str(raw).map(Self::Array),
            Some(b'{') => {
                serde_json::from_str(raw).map(|JsonMembers(members)| Self::Object(members))
            }
            _ => Ok(Self::Number(raw)),
        };
        level.map_err(|_| malformed(text))
    }

    /// Gives the text of a string, a number or a boolean, and `None` for anything else.
    pub(crate) fn scalar_text(self) -> Option<String> {
        match self {
            Self::Boolean(truth) => Some(truth.to_string()),
            Self::Number(number) => Some(number.to_owned()),
            Self::String(text) => Some(text),
            _ => None,
        }
    }
}

/// Makes the error for a text that is not JSON.
pub(super) fn malformed(text: &str) -> Problem {
    invalid(format!("{} is not valid JSON", quoted(text)))
}

/// An object's members in their order, with any repeated key.
struct JsonMembers<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for JsonMembers<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(JsonMembers(Vec::new()))
    }
}

impl<'a> Visitor<'a> for JsonMembers<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> std::result::Result<Self, A::Error> {
        while let Some(member) = object.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Whether a JSON number has neither a point nor an exponent.
pub(super) fn is_integer(number: &str) -> bool {
    !number.contains(['.', 'e', 'E'])
}
