//! Casts to and from `json`.

use icesonde_core::Result;
use serde_json::value::RawValue;

use super::document::{Json, is_integer};
use super::write::{array, canonical, float, object, sort_members, string};
use crate::cast::{cast_scalar, to_text};
use crate::float_text::java_text;
use crate::literal::Constant;
use crate::problems::{invalid, quoted};
use crate::types::{RowField, SqlType};
use crate::value::{SqlValue, checked_map};

/// Whether a type can be cast to JSON.
pub(crate) fn is_representable(data_type: &SqlType) -> bool {
    !data_type.contains(&|part| match part {
        SqlType::Varbinary | SqlType::Uuid | SqlType::Time(_) | SqlType::TimestampTz(..) => true,
        SqlType::Map(key, _) => key.is_nested() || key.is_datetime(),
        other => other.is_interval(),
    })
}

/// Writes a value of a type that JSON [can hold](can_hold) as JSON text.
pub(crate) fn from_value(value: &SqlValue, from: &SqlType) -> Result<String> {
    Ok(match (value, from) {
        (SqlValue::Null, _) => "null".to_owned(),
        (_, SqlType::Array(element)) => {
            let elements = value.list().iter().map(|item| from_value(item, element));
            array(elements.collect::<Result<_>>()?)
        }
        (_, SqlType::Map(key_type, value_type)) => {
            let member = |(key, value): &(SqlValue, SqlValue)| {
                let key = if let SqlValue::Double(key) = key {
                    java_text(*key, key_type)
                } else {
                    to_text(key, key_type)?
                };
                Ok((key, from_value(value, value_type)?))
            };
            let mut members: Vec<_> = value.entries().iter().map(member).collect::<Result<_>>()?;
            sort_members(&mut members);
            object(members)
        }
        (_, SqlType::Row(fields)) => {
            let member = |(field, value): (&RowField, &SqlValue)| {
                Ok((
                    field.name.clone().unwrap_or_default(),
                    from_value(value, &field.data_type)?,
                ))
            };
            let members = fields.iter().zip(value.list()).map(member);
            object(members.collect::<Result<_>>()?)
        }
        (SqlValue::Double(number), _) => float(*number, from),
        (_, SqlType::Json | SqlType::Boolean) => to_text(value, from)?,
        _ if from.is_numeric() => to_text(value, from)?,
        _ => string(&to_text(value, from)?),
    })
}

/// Reads JSON text as a value of `to`. It fails if the document has another shape.
pub(crate) fn to_value(text: &str, to: &SqlType) -> Result<SqlValue> {
    let field = |(raw, field): (Option<&RawValue>, &RowField)| {
        to_value(raw.map_or("null", RawValue::get), &field.data_type)
    };
    match (Json::parse(text)?, to) {
        (_, SqlType::Json) => Ok(canonical(text)?.into()),
        (Json::Null, _) => Ok(SqlValue::Null),
        (Json::Array(elements), SqlType::Array(element)) => elements
            .iter()
            .map(|raw| to_value(raw.get(), element))
            .collect(),
        (Json::Array(elements), SqlType::Row(fields)) if elements.len() == fields.len() => elements
            .into_iter()
            .map(Some)
            .zip(fields)
            .map(field)
            .collect(),
        (Json::Object(members), SqlType::Row(fields))
            if fields.iter().all(|field| field.name.is_some()) =>
        {
            let member = |field: &RowField| {
                let name = field.name.as_deref().map(str::to_lowercase);
                members
                    .iter()
                    .find(|(key, _)| Some(key.to_lowercase()) == name)
                    .map(|(_, raw)| *raw)
            };
            fields.iter().map(member).zip(fields).map(field).collect()
        }
        (Json::Object(members), SqlType::Map(key_type, value_type)) => {
            let entry = |(key, raw): (String, &RawValue)| {
                let key = match **key_type {
                    SqlType::Json => string(&key).into(),
                    _ => cast_scalar(&key.into(), &SqlType::Varchar, key_type)?,
                };
                Ok((key, to_value(raw.get(), value_type)?))
            };
            checked_map(members.into_iter().map(entry).collect::<Result<_>>()?)
        }
        (Json::Boolean(truth), _) if !to.is_nested() => {
            cast_scalar(&truth.into(), &SqlType::Boolean, to)
        }
        (Json::String(text), _) if !to.is_nested() => {
            cast_scalar(&text.into(), &SqlType::Varchar, to)
        }
        (Json::Number(number), _) if !to.is_nested() => {
            let is_exact = is_integer(number) || matches!(to, SqlType::Decimal { .. });
            let number = if is_exact {
                Constant::parse_number(number)?
            } else {
                Constant::parse_typed("double", number)?
            };
            cast_scalar(&number.value, &number.data_type, to)
        }
        _ => Err(invalid(format!(
            "the JSON {} cannot be cast to {to}",
            quoted(text)
        ))),
    }
}
