//! Casts to and from `json`.

use icesonde_core::Result;
use serde_json::value::RawValue;

use super::{Json, array, canonical, float, is_integer, object, sort_by_key, string};
use crate::cast::{cast, to_text};
use crate::literal::Constant;
use crate::numbers::java_text;
use crate::scalar::checked_map;
use crate::types::{RowField, Type};
use crate::value::Value;
use crate::{invalid, quoted};

/// Whether a type can be cast to JSON.
pub(crate) fn can_hold(data_type: &Type) -> bool {
    !data_type.contains(&|part| match part {
        Type::Varbinary | Type::Uuid | Type::Time(_) | Type::TimestampTz(..) => true,
        Type::Map(key, _) => key.is_nested() || key.is_datetime(),
        other => other.is_interval(),
    })
}

pub(crate) fn from_value(value: &Value, from: &Type) -> Result<String> {
    Ok(match (value, from) {
        (Value::Null, _) => "null".to_owned(),
        (_, Type::Array(element)) => {
            array(value.list().iter().map(|own| from_value(own, element)).collect::<Result<_>>()?)
        }
        (_, Type::Map(key_type, value_type)) => {
            let member = |(key, value): &(Value, Value)| {
                let key =
                    if let Value::Double(key) = key { java_text(*key, key_type) } else { to_text(key, key_type)? };
                Ok((key, from_value(value, value_type)?))
            };
            let mut members: Vec<_> = value.entries().iter().map(member).collect::<Result<_>>()?;
            sort_by_key(&mut members);
            object(members)
        }
        (_, Type::Row(fields)) => {
            let member = |(field, value): (&RowField, &Value)| {
                Ok((field.name.clone().unwrap_or_default(), from_value(value, &field.data_type)?))
            };
            object(fields.iter().zip(value.list()).map(member).collect::<Result<_>>()?)
        }
        (Value::Double(number), _) => float(*number, from),
        (_, Type::Json | Type::Boolean) => to_text(value, from)?,
        _ if from.is_numeric() => to_text(value, from)?,
        _ => string(&to_text(value, from)?),
    })
}

pub(crate) fn to_value(text: &str, to: &Type) -> Result<Value> {
    let field =
        |(raw, field): (Option<&RawValue>, &RowField)| to_value(raw.map_or("null", RawValue::get), &field.data_type);
    match (Json::parse(text)?, to) {
        (_, Type::Json) => Ok(canonical(text)?.into()),
        (Json::Null, _) => Ok(Value::Null),
        (Json::Array(elements), Type::Array(element)) => {
            elements.iter().map(|raw| to_value(raw.get(), element)).collect()
        }
        (Json::Array(elements), Type::Row(fields)) if elements.len() == fields.len() => {
            elements.into_iter().map(Some).zip(fields).map(field).collect()
        }
        (Json::Object(members), Type::Row(fields)) if fields.iter().all(|field| field.name.is_some()) => {
            let member = |field: &RowField| {
                let name = field.name.as_deref().map(str::to_lowercase);
                members.iter().find(|(key, _)| Some(key.to_lowercase()) == name).map(|(_, raw)| *raw)
            };
            fields.iter().map(member).zip(fields).map(field).collect()
        }
        (Json::Object(members), Type::Map(key_type, value_type)) => {
            let entry = |(key, raw): (String, &RawValue)| {
                Ok((cast(&key.into(), &Type::Varchar, key_type)?, to_value(raw.get(), value_type)?))
            };
            checked_map(members.into_iter().map(entry).collect::<Result<_>>()?)
        }
        (Json::Boolean(truth), _) if !to.is_nested() => cast(&truth.into(), &Type::Boolean, to),
        (Json::String(text), _) if !to.is_nested() => cast(&text.into(), &Type::Varchar, to),
        (Json::Number(number), _) if !to.is_nested() => {
            let is_exact = is_integer(number) || matches!(to, Type::Decimal { .. });
            let number = if is_exact { Constant::number(number)? } else { Constant::typed("double", number)? };
            cast(&number.value, &number.data_type, to)
        }
        _ => Err(invalid(format!("the JSON {} cannot be cast to {to}", quoted(text)))),
    }
}
