//! JSON functions. Each takes its document as `json` or as text, which is what a variant is here.

use icesonde_core::Result;

use super::definition::{Definition, define};
use crate::function::RowArguments;
use crate::json::{Json, canonical, compact, find};
use crate::value::SqlValue;

/// The functions that parse, format and look into JSON.
pub(super) const ALL: &[Definition] = &[
    define("json_parse(varchar) -> json", |call| {
        Ok(canonical(call.text(0))?.into())
    }),
    define("json_format(json) -> varchar", |call| {
        Ok(call.value(0).clone())
    }),
    define("json_extract(varchar, varchar) -> json", extract),
    define("json_extract(json, varchar) -> json", extract),
    define(
        "json_extract_scalar(varchar, varchar) -> varchar",
        extract_scalar,
    ),
    define(
        "json_extract_scalar(json, varchar) -> varchar",
        extract_scalar,
    ),
    define("json_size(varchar, varchar) -> bigint", size),
    define("json_size(json, varchar) -> bigint", size),
    define("json_array_length(varchar) -> bigint", array_length),
    define("json_array_length(json) -> bigint", array_length),
    define(
        "json_array_contains(varchar, varchar) -> boolean",
        array_contains,
    ),
    define(
        "json_array_contains(json, varchar) -> boolean",
        array_contains,
    ),
    define(
        "json_array_contains(varchar, bigint) -> boolean",
        array_contains,
    ),
    define(
        "json_array_contains(json, bigint) -> boolean",
        array_contains,
    ),
    define("is_json_scalar(varchar) -> boolean", is_scalar),
    define("is_json_scalar(json) -> boolean", is_scalar),
];

fn at_path<'a>(call: &RowArguments<'a>, path: &str) -> Result<Option<Json<'a>>> {
    Ok(find(call.text(0), path)?.and_then(|found| Json::parse(found).ok()))
}

fn extract(call: &RowArguments) -> Result<SqlValue> {
    match find(call.text(0), call.text(1))? {
        Some(found) => Ok(compact(found)?.into()),
        None => Ok(SqlValue::Null),
    }
}

fn extract_scalar(call: &RowArguments) -> Result<SqlValue> {
    Ok(at_path(call, call.text(1))?
        .and_then(Json::scalar_text)
        .into())
}

fn size(call: &RowArguments) -> Result<SqlValue> {
    let size = at_path(call, call.text(1))?.map(|found| match found {
        Json::Array(elements) => elements.len(),
        Json::Object(members) => members.len(),
        _ => 0,
    });
    Ok(size.into())
}

fn array_length(call: &RowArguments) -> Result<SqlValue> {
    match at_path(call, "$")? {
        Some(Json::Array(elements)) => Ok(elements.len().into()),
        _ => Ok(SqlValue::Null),
    }
}

fn array_contains(call: &RowArguments) -> Result<SqlValue> {
    let Some(Json::Array(elements)) = at_path(call, "$")? else {
        return Ok(SqlValue::Null);
    };
    let is_wanted = |element: Json| match (element, call.value(1)) {
        (Json::String(text), SqlValue::Text(wanted)) => text == *wanted,
        (Json::Number(number), SqlValue::Integer(wanted)) => number.parse() == Ok(*wanted),
        _ => false,
    };
    Ok(elements
        .iter()
        .filter_map(|raw| Json::parse(raw.get()).ok())
        .any(is_wanted)
        .into())
}

fn is_scalar(call: &RowArguments) -> Result<SqlValue> {
    let is_nested = matches!(Json::parse(call.text(0))?, Json::Array(_) | Json::Object(_));
    Ok((!is_nested).into())
}
