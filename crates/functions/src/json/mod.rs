//! JSON as Trino reads and writes it. A value of the type `json` is its text.

mod casts;
mod path;

use std::fmt;

use icesonde_core::{Problem, Result};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

pub(crate) use self::casts::{can_hold, from_value, to_value};
pub(crate) use self::path::find;
use crate::numbers::java_text;
use crate::types::SqlType;
use crate::{invalid, quoted, unsupported};

const MAX_DEPTH: usize = 200;

/// One level of a document. A number keeps its text, and an object its members' order and any repeated key.
pub(crate) enum Json<'a> {
    Null,
    Boolean(bool),
    Number(&'a str),
    String(String),
    Array(Vec<&'a RawValue>),
    Object(Vec<(String, &'a RawValue)>),
}

impl<'a> Json<'a> {
    /// Reads a whole document.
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

    /// The text of a string, a number or a boolean.
    pub(crate) fn scalar_text(self) -> Option<String> {
        match self {
            Self::Boolean(truth) => Some(truth.to_string()),
            Self::Number(number) => Some(number.to_owned()),
            Self::String(text) => Some(text),
            _ => None,
        }
    }
}

fn malformed(text: &str) -> Problem {
    invalid(format!("{} is not valid JSON", quoted(text)))
}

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

/// What becomes of an object's keys when it is written again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum JsonKeys {
    AsWritten,
    /// Of a repeated key, the last stays.
    Sorted,
}

/// As `json_parse` gives it: with no spaces, and with each object's keys in order.
pub(crate) fn canonical(text: &str) -> Result<String> {
    rewrite(text, JsonKeys::Sorted, 0)
}

/// As `json_extract` gives it: with no spaces.
pub(crate) fn compact(text: &str) -> Result<String> {
    rewrite(text, JsonKeys::AsWritten, 0)
}

fn rewrite(text: &str, keys: JsonKeys, depth: usize) -> Result<String> {
    if depth > MAX_DEPTH {
        return Err(unsupported(
            format!("JSON is limited to {MAX_DEPTH} levels"),
            "Take its parts with json_extract_scalar.",
        ));
    }
    let inner = |raw: &RawValue| rewrite(raw.get(), keys, depth + 1);
    Ok(match Json::parse(text)? {
        Json::Null => "null".to_owned(),
        Json::Boolean(truth) => truth.to_string(),
        Json::Number("-0") => "0".to_owned(),
        Json::Number(number) if is_integer(number) => number.to_owned(),
        Json::Number(number) => float(
            number.parse().map_err(|_| malformed(number))?,
            &SqlType::Double,
        ),
        Json::String(text) => string(&text),
        Json::Array(elements) => array(elements.into_iter().map(inner).collect::<Result<_>>()?),
        Json::Object(mut members) => {
            if keys == JsonKeys::Sorted {
                members.reverse();
                sort_by_key(&mut members);
                members.dedup_by(|(key, _), (kept, _)| key == kept);
            }
            object(
                members
                    .into_iter()
                    .map(|(key, value)| Ok((key, inner(value)?)))
                    .collect::<Result<_>>()?,
            )
        }
    })
}

fn is_integer(number: &str) -> bool {
    !number.contains(['.', 'e', 'E'])
}

/// In Java's order of strings.
fn sort_by_key<T>(members: &mut [(String, T)]) {
    members.sort_by(|(one, _), (other, _)| one.encode_utf16().cmp(other.encode_utf16()));
}

fn float(number: f64, data_type: &SqlType) -> String {
    if number.is_finite() {
        java_text(number, data_type)
    } else {
        string(&java_text(number, data_type))
    }
}

/// Trino escapes a character past U+FFFF, and writes hexadecimal digits in upper case.
fn string(text: &str) -> String {
    let mut written = String::from('"');
    for character in text.chars() {
        match character {
            '"' => written += "\\\"",
            '\\' => written += "\\\\",
            '\u{8}' => written += "\\b",
            '\u{c}' => written += "\\f",
            '\n' => written += "\\n",
            '\r' => written += "\\r",
            '\t' => written += "\\t",
            ' '..='\u{ffff}' => written.push(character),
            _ => written.extend(
                character
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .map(|unit| format!("\\u{unit:04X}")),
            ),
        }
    }
    written + "\""
}

fn array(elements: Vec<String>) -> String {
    format!("[{}]", elements.join(","))
}

fn object(members: Vec<(String, String)>) -> String {
    let members: Vec<_> = members
        .into_iter()
        .map(|(key, value)| format!("{}:{value}", string(&key)))
        .collect();
    format!("{{{}}}", members.join(","))
}
