//! Writes JSON text exactly as Trino does.

use icesonde_core::Result;
use serde_json::value::RawValue;

use super::document::{Json, is_integer, malformed};
use crate::float_text::java_text;
use crate::problems::unsupported;
use crate::types::SqlType;

const MAX_DEPTH: usize = 200;

/// What becomes of an object's keys when it is written again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum JsonKeys {
    AsWritten,
    /// The keys are sorted, and of a repeated key the last stays.
    Sorted,
}

/// Rewrites a document as `json_parse` gives it: with no spaces, and with each object's keys in
/// order.
pub(crate) fn canonical(text: &str) -> Result<String> {
    rewrite(text, JsonKeys::Sorted, 0)
}

/// Rewrites a document as `json_extract` gives it: with no spaces.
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
                sort_members(&mut members);
                members.dedup_by(|(key, _), (kept, _)| key == kept);
            }
            let members = members
                .into_iter()
                .map(|(key, value)| Ok((key, inner(value)?)));
            object(members.collect::<Result<_>>()?)
        }
    })
}

/// Sorts members by their keys in Java's order of strings, which compares UTF-16 units.
pub(super) fn sort_members<T>(members: &mut [(String, T)]) {
    members.sort_by(|(left, _), (right, _)| left.encode_utf16().cmp(right.encode_utf16()));
}

/// Writes a float. NaN and the infinities become strings, as JSON has no such numbers.
pub(super) fn float(number: f64, data_type: &SqlType) -> String {
    if number.is_finite() {
        java_text(number, data_type)
    } else {
        string(&java_text(number, data_type))
    }
}

/// Writes a string in quotes. Trino escapes a character past U+FFFF, and writes hexadecimal digits
/// in upper case.
pub(super) fn string(text: &str) -> String {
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
            _ => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    written += &format!("\\u{unit:04X}");
                }
            }
        }
    }
    written + "\""
}

/// Writes an array of elements that are JSON already.
pub(super) fn array(elements: Vec<String>) -> String {
    format!("[{}]", elements.join(","))
}

/// Writes an object of plain keys, and of values that are JSON already.
pub(super) fn object(members: Vec<(String, String)>) -> String {
    let members: Vec<_> = members
        .into_iter()
        .map(|(key, value)| format!("{}:{value}", string(&key)))
        .collect();
    format!("{{{}}}", members.join(","))
}
