//! A value of any type.

use serde_json::Value as Json;

use crate::datum::Datum;
use crate::instant::parse_instant;
use crate::schema::{NestedField, Type};
use crate::value_kind::ValueKind;
use crate::{Error, Result};

#[derive(Debug, Clone, PartialEq, Default)]
pub enum Value {
    #[default]
    Null,
    Primitive(Datum),
    /// In the order of the type's fields.
    Struct(Vec<Value>),
    /// A list's elements or, as structs of a key and a value, a map's entries.
    List(Vec<Value>),
}

/// Picks a field's initial default, or its write default.
type DefaultGetter = fn(&NestedField) -> Option<&Json>;

impl Value {
    /// What rows have that were written before the field was added.
    pub fn initial_default(field: &NestedField) -> Result<Self> {
        Self::default_of(field, |field| field.initial_default.as_ref())
    }

    /// What a new row gets for a field that it lacks.
    pub fn write_default(field: &NestedField) -> Result<Self> {
        Self::default_of(field, |field| field.write_default.as_ref())
    }

    /// A member that a struct's default leaves out takes its own default of the same kind.
    fn default_of(field: &NestedField, kind: DefaultGetter) -> Result<Self> {
        let Some(json) = kind(field) else {
            return Ok(Self::Null);
        };
        Self::from_json(&field.field_type, json, kind).ok_or_else(|| {
            Error::corrupt(format!(
                "the default {json} of {} is not of type {}",
                field.name, field.field_type
            ))
        })
    }

    pub fn map<K: Into<Self>, V: Into<Self>>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        Self::List(
            entries
                .into_iter()
                .map(|(key, value)| Self::Struct(vec![key.into(), value.into()]))
                .collect(),
        )
    }

    pub fn list<T: Into<Self>>(elements: impl IntoIterator<Item = T>) -> Self {
        Self::List(elements.into_iter().map(Into::into).collect())
    }

    fn from_json(field_type: &Type, json: &Json, kind: DefaultGetter) -> Option<Self> {
        let elements = |field: &NestedField, json: &Json| -> Option<Vec<Self>> {
            json.as_array()?
                .iter()
                .map(|element| Self::from_json(&field.field_type, element, kind))
                .collect()
        };
        Some(match field_type {
            _ if json.is_null() => Self::Null,
            Type::Primitive(primitive) => {
                Self::Primitive(datum_from_json(primitive.value_kind(), json)?)
            }
            Type::Struct(fields) => {
                let given = json.as_object()?;
                let child = |field: &NestedField| match given.get(&field.id.to_string()) {
                    Some(json) => Self::from_json(&field.field_type, json, kind),
                    None => Self::default_of(field, kind).ok(),
                };
                Self::Struct(fields.iter().map(child).collect::<Option<_>>()?)
            }
            Type::List(element) => Self::List(elements(element, json)?),
            Type::Map(pair) => {
                let (keys, values) = (
                    elements(&pair[0], &json["keys"])?,
                    elements(&pair[1], &json["values"])?,
                );
                (keys.len() == values.len()).then(|| Self::map(keys.into_iter().zip(values)))?
            }
        })
    }
}

fn datum_from_json(kind: ValueKind, json: &Json) -> Option<Datum> {
    let text = json
        .as_str()
        .map_or_else(|| json.to_string(), str::to_owned);
    match kind {
        ValueKind::Binary => hex::decode(text).ok().map(Datum::Bytes),
        ValueKind::Timestamp { .. } if json.is_string() => {
            kind.parse(&parse_instant(&text)?.to_string())
        }
        ValueKind::Point | ValueKind::Opaque => None,
        _ => kind.parse(&text),
    }
}

impl From<Datum> for Value {
    fn from(datum: Datum) -> Self {
        Self::Primitive(datum)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Datum::Boolean(value).into()
    }
}

impl From<i32> for Value {
    fn from(value: i32) -> Self {
        i64::from(value).into()
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Datum::Long(value).into()
    }
}

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        i128::from(value).into()
    }
}

/// A whole number, which a long or a decimal with no fraction can then hold.
impl From<i128> for Value {
    fn from(value: i128) -> Self {
        i64::try_from(value)
            .map_or(Datum::Decimal(value), Datum::Long)
            .into()
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        value.as_bytes().into()
    }
}

impl From<&[u8]> for Value {
    fn from(value: &[u8]) -> Self {
        Datum::Bytes(value.to_vec()).into()
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
