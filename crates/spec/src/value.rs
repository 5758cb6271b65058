//! A value of any type, and how a field's default is read as one.

use serde_json::Value as Json;

use crate::datum::Datum;
use crate::instant::parse_instant;
use crate::schema::{NestedField, Type};
use crate::value_kind::ValueKind;
use crate::{Error, Result};

/// A value that may be null or nested. Only with its field's type does it have a meaning.
#[derive(Debug, Clone, PartialEq, Default)]
pub enum Value {
    /// The value is missing.
    #[default]
    Null,
    /// A value of a primitive type.
    Primitive(Datum),
    /// A struct's members, in the order of the type's fields.
    Struct(Vec<Value>),
    /// A list's elements or, as structs of a key and a value, a map's entries.
    List(Vec<Value>),
}

/// Picks a field's initial default, or its write default.
type DefaultGetter = fn(&NestedField) -> Option<&Json>;

impl Value {
    /// Returns the value in rows that were written before the field was added, which is null if the
    /// field names none. It fails if the default is not of the field's type.
    pub fn initial_default(field: &NestedField) -> Result<Self> {
        Self::default_of(field, |field| field.initial_default.as_ref())
    }

    /// Returns the value that a new row gets for a field that it lacks, which is null if the field
    /// names none. It fails if the default is not of the field's type.
    pub fn write_default(field: &NestedField) -> Result<Self> {
        Self::default_of(field, |field| field.write_default.as_ref())
    }

    /// A member that a struct's default leaves out takes its own default of the same kind.
    fn default_of(field: &NestedField, get_default: DefaultGetter) -> Result<Self> {
        let Some(json) = get_default(field) else {
            return Ok(Self::Null);
        };
        Self::from_json(&field.field_type, json, get_default).ok_or_else(|| {
            Error::corrupt(format!(
                "the default {json} of {} is not of type {}",
                field.name, field.field_type
            ))
        })
    }

    /// Makes a map of these keys and values, in this order.
    pub fn map<K: Into<Self>, V: Into<Self>>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        let entries = entries
            .into_iter()
            .map(|(key, value)| Self::Struct(vec![key.into(), value.into()]));
        Self::List(entries.collect())
    }

    /// Makes a list of these elements, in this order.
    pub fn list<T: Into<Self>>(elements: impl IntoIterator<Item = T>) -> Self {
        Self::List(elements.into_iter().map(Into::into).collect())
    }

    /// Reads the spec's JSON form of a value. Returns `None` if it is not of `field_type`.
    fn from_json(field_type: &Type, json: &Json, get_default: DefaultGetter) -> Option<Self> {
        if json.is_null() {
            return Some(Self::Null);
        }
        let read_array = |field: &NestedField, json: &Json| -> Option<Vec<Self>> {
            json.as_array()?
                .iter()
                .map(|element| Self::from_json(&field.field_type, element, get_default))
                .collect()
        };
        Some(match field_type {
            Type::Primitive(primitive) => {
                Self::Primitive(datum_from_json(primitive.value_kind(), json)?)
            }
            Type::Struct(fields) => {
                let members = json.as_object()?;
                let read_member = |field: &NestedField| match members.get(&field.id.to_string()) {
                    Some(json) => Self::from_json(&field.field_type, json, get_default),
                    None => Self::default_of(field, get_default).ok(),
                };
                Self::Struct(fields.iter().map(read_member).collect::<Option<_>>()?)
            }
            Type::List(element) => Self::List(read_array(element, json)?),
            Type::Map(pair) => {
                let [key, value] = &**pair;
                let keys = read_array(key, &json["keys"])?;
                let values = read_array(value, &json["values"])?;
                if keys.len() != values.len() {
                    return None;
                }
                Self::map(keys.into_iter().zip(values))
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
