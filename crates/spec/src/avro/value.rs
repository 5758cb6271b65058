//! A fully decoded Avro value, for records that are few or are wanted whole.

use serde_json::Value as Json;

use super::cursor::{Cursor, Decoded};
use super::{AvroField, AvroType, FieldKey, ValueBudget};
use crate::Result;

/// A whole decoded value. It allocates, so the entries of data files do without it.
#[derive(Debug)]
pub(crate) enum AvroValue<'a> {
    Null,
    Boolean(bool),
    Long(i64),
    Double(f64),
    Bytes(&'a [u8]),
    String(&'a [u8]),
    Array(Vec<AvroValue<'a>>),
    Map(Vec<(&'a [u8], AvroValue<'a>)>),
    Record(Vec<(&'a AvroField, AvroValue<'a>)>),
}

impl<'a> AvroValue<'a> {
    /// Decodes one value of `avro_type`, within the limit on a record's values.
    pub(crate) fn read(avro_type: &'a AvroType, cursor: &mut Cursor<'a>) -> Result<Self> {
        ValueBudget::for_record(|budget| Self::decode(avro_type, cursor, budget))
    }

    fn decode(
        avro_type: &'a AvroType,
        cursor: &mut Cursor<'a>,
        budget: &mut ValueBudget,
    ) -> Decoded<Self> {
        budget.spend()?;
        Ok(match avro_type {
            AvroType::Null => Self::Null,
            AvroType::Boolean => Self::Boolean(cursor.array()? != [0]),
            AvroType::Long => Self::Long(cursor.long()?),
            AvroType::Float => Self::Double(f32::from_le_bytes(cursor.array()?).into()),
            AvroType::Double => Self::Double(f64::from_le_bytes(cursor.array()?)),
            AvroType::Bytes => Self::Bytes(cursor.bytes()?),
            AvroType::String => Self::String(cursor.bytes()?),
            AvroType::Fixed(size) => Self::Bytes(cursor.take(*size)?),
            AvroType::Union(_) => Self::decode(avro_type.resolve(cursor)?, cursor, budget)?,
            AvroType::Annotated(_, inner) => Self::decode(inner, cursor, budget)?,
            AvroType::Array(item) => {
                let mut items = Vec::new();
                cursor.items(|cursor| {
                    items.push(Self::decode(item, cursor, budget)?);
                    Ok(())
                })?;
                Self::Array(items)
            }
            AvroType::Map(item) => {
                let mut items = Vec::new();
                cursor.items(|cursor| {
                    items.push((cursor.bytes()?, Self::decode(item, cursor, budget)?));
                    Ok(())
                })?;
                Self::Map(items)
            }
            AvroType::Record(fields) => {
                let values = fields
                    .iter()
                    .map(|field| Ok((field, Self::decode(&field.avro_type, cursor, budget)?)));
                Self::Record(values.collect::<Decoded<_>>()?)
            }
        })
    }

    /// Reads a value and hands it to `convert`, for a schema and a cursor with different lifetimes.
    pub(crate) fn read_with<T>(
        avro_type: &AvroType,
        cursor: &mut Cursor,
        convert: impl FnOnce(&AvroValue) -> T,
    ) -> Result<T> {
        let mut local = Cursor { rest: cursor.rest };
        let result = convert(&AvroValue::read(avro_type, &mut local)?);
        cursor.take(cursor.rest.len() - local.rest.len())?;
        Ok(result)
    }

    /// Returns a field of this record, or null if there is no such field.
    pub(crate) fn get(&self, key: FieldKey) -> &Self {
        self.fields()
            .iter()
            .find(|(field, _)| field.matches(key))
            .map_or(&AvroValue::Null, |(_, value)| value)
    }

    /// Returns this record's fields with their values. Anything else has none.
    pub(crate) fn fields(&self) -> &[(&'a AvroField, Self)] {
        if let Self::Record(fields) = self {
            fields
        } else {
            &[]
        }
    }

    /// Returns this array's items. Anything else has none.
    pub(crate) fn items(&self) -> &[Self] {
        if let Self::Array(items) = self {
            items
        } else {
            &[]
        }
    }

    /// Returns `None` unless this is an int or a long.
    pub(crate) fn long(&self) -> Option<i64> {
        if let Self::Long(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    /// Returns a long that is not negative. Some writers store -1 for a count that they do not
    /// know.
    pub(crate) fn count(&self) -> Option<u64> {
        self.long()?.try_into().ok()
    }

    /// Returns `None` unless this is a boolean.
    pub(crate) fn boolean(&self) -> Option<bool> {
        if let Self::Boolean(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    /// Returns `None` unless this is a string, bytes or a fixed value.
    pub(crate) fn bytes(&self) -> Option<&'a [u8]> {
        if let Self::Bytes(bytes) | Self::String(bytes) = self {
            Some(bytes)
        } else {
            None
        }
    }

    /// Returns [`Self::bytes`] as text, with anything that is not UTF-8 replaced.
    pub(crate) fn text(&self) -> Option<String> {
        self.bytes().map(lossy_text)
    }

    /// Converts the value to JSON. Bytes become hex, and a float that JSON cannot hold becomes
    /// text.
    pub(crate) fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Boolean(value) => (*value).into(),
            Self::Long(value) => (*value).into(),
            Self::Double(value) if value.is_finite() => (*value).into(),
            Self::Double(value) => value.to_string().into(),
            Self::Bytes(bytes) => hex::encode(bytes).into(),
            Self::String(bytes) => lossy_text(bytes).into(),
            Self::Array(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(items) => items
                .iter()
                .map(|(key, value)| (lossy_text(key), value.to_json()))
                .collect(),
            Self::Record(fields) => fields
                .iter()
                .map(|(field, value)| (field.name.clone(), value.to_json()))
                .collect(),
        }
    }
}

/// Returns the bytes as text, with anything that is not UTF-8 replaced.
pub(super) fn lossy_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
