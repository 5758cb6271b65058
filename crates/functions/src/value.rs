//! One value of any type.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use arrow::datatypes::i256;
use icesonde_core::Result;

use crate::problems::invalid;

/// Its [`Type`](crate::Type) is kept apart. Two are `==` if SQL calls them not distinct.
///
/// An accessor gives zero or nothing for a value of another kind, which a function's signature rules out.
#[derive(Debug, Clone)]
pub enum SqlValue {
    Null,
    Boolean(bool),
    /// Also a date's days, a time's or a timestamp's nanoseconds, and an interval's months or milliseconds.
    Integer(i128),
    /// Also a real.
    Double(f64),
    /// Without its point.
    Decimal(i256),
    /// Also JSON and a uuid.
    Text(String),
    Binary(Vec<u8>),
    /// An array's elements or a row's fields.
    List(Vec<SqlValue>),
    Map(Vec<(SqlValue, SqlValue)>),
}

impl SqlValue {
    /// Whether it is SQL's `NULL`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether it is `TRUE`, and so neither false nor null.
    pub(crate) fn is_true(&self) -> bool {
        matches!(self, Self::Boolean(true))
    }

    /// The number in an [`Self::Integer`].
    pub fn integer(&self) -> i128 {
        if let Self::Integer(number) = self {
            *number
        } else {
            0
        }
    }

    /// The number in a [`Self::Double`].
    pub fn double(&self) -> f64 {
        if let Self::Double(number) = self {
            *number
        } else {
            0.0
        }
    }

    /// A decimal or an integer, without its point.
    pub fn unscaled(&self) -> i256 {
        if let Self::Decimal(unscaled) = self {
            *unscaled
        } else {
            i256::from_i128(self.integer())
        }
    }

    /// The text in a [`Self::Text`].
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self {
            text
        } else {
            ""
        }
    }

    /// The bytes of a binary value, or those of a text in UTF-8.
    pub(crate) fn bytes(&self) -> &[u8] {
        if let Self::Binary(bytes) = self {
            bytes
        } else {
            self.text().as_bytes()
        }
    }

    /// An array's elements or a row's fields.
    pub(crate) fn list(&self) -> &[Self] {
        if let Self::List(elements) = self {
            elements
        } else {
            &[]
        }
    }

    /// A map's keys with their values.
    pub(crate) fn entries(&self) -> &[(Self, Self)] {
        if let Self::Map(entries) = self {
            entries
        } else {
            &[]
        }
    }

    /// A map's value for `key`.
    pub(crate) fn get(&self, key: &Self) -> Option<&Self> {
        self.entries()
            .iter()
            .find(|(own, _)| own == key)
            .map(|(_, value)| value)
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::List(elements) => elements.iter().map(Self::size).sum(),
                Self::Map(entries) => entries
                    .iter()
                    .map(|(key, value)| key.size() + value.size())
                    .sum(),
                other => other.bytes().len(),
            }
    }

    /// SQL's `=`, which is unknown if it depends on a null.
    pub(crate) fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => None,
            (Self::List(own), Self::List(others)) if own.len() == others.len() => {
                all(own.iter().zip(others).map(|(own, other)| own.equals(other)))
            }
            (Self::Map(own), Self::Map(others)) if own.len() == others.len() => {
                all(own.iter().map(|(key, value)| {
                    other
                        .get(key)
                        .map_or(Some(false), |other| value.equals(other))
                }))
            }
            _ => Some(self == other),
        }
    }

    /// SQL's order, in which NaN is above every number. It is `None` if it depends on a null, and for maps.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        Some(match (self, other) {
            (Self::Boolean(own), Self::Boolean(other)) => own.cmp(other),
            (Self::Integer(own), Self::Integer(other)) => own.cmp(other),
            (Self::Double(own), Self::Double(other)) => own
                .partial_cmp(other)
                .unwrap_or_else(|| own.is_nan().cmp(&other.is_nan())),
            (Self::Decimal(own), Self::Decimal(other)) => own.cmp(other),
            (Self::Text(own), Self::Text(other)) => own.cmp(other),
            (Self::Binary(own), Self::Binary(other)) => own.cmp(other),
            (Self::List(own), Self::List(others)) => {
                let mut orders = own.iter().zip(others).map(|(own, other)| own.order(other));
                orders
                    .find(|order| *order != Some(Ordering::Equal))
                    .unwrap_or(Some(own.len().cmp(&others.len())))?
            }
            _ => return None,
        })
    }
}

/// SQL's `AND` over any number of truth values.
pub(crate) fn all(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(true);
    for truth in truths {
        match truth {
            Some(false) => return Some(false),
            None => result = None,
            Some(true) => {}
        }
    }
    result
}

/// SQL's `OR` over any number of truth values.
pub(crate) fn any(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    all(truths.into_iter().map(|truth| truth.map(|truth| !truth))).map(|none| !none)
}

impl PartialEq for SqlValue {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::List(own), Self::List(others)) => own == others,
            (Self::Map(own), Self::Map(others)) => {
                own.len() == others.len()
                    && own.iter().all(|(key, value)| other.get(key) == Some(value))
            }
            _ => self.order(other) == Some(Ordering::Equal),
        }
    }
}

impl Eq for SqlValue {}

impl Hash for SqlValue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Boolean(truth) => truth.hash(state),
            Self::Integer(number) => number.hash(state),
            // Adding zero turns -0 into 0.
            Self::Double(number) if !number.is_nan() => (number + 0.0).to_bits().hash(state),
            Self::Decimal(unscaled) => unscaled.hash(state),
            Self::List(elements) => elements.hash(state),
            Self::Map(entries) => entries.len().hash(state),
            other => other.bytes().hash(state),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $make:expr),* $(,)?) => {
        $(impl From<$source> for SqlValue {
            fn from(source: $source) -> Self {
                $make(source)
            }
        })*
    };
}

value_from! {
    bool => SqlValue::Boolean,
    i128 => SqlValue::Integer,
    i64 => |number: i64| SqlValue::Integer(number.into()),
    i32 => |number: i32| SqlValue::Integer(number.into()),
    u32 => |number: u32| SqlValue::Integer(number.into()),
    usize => |count: usize| SqlValue::Integer(count as i128),
    f64 => SqlValue::Double,
    i256 => SqlValue::Decimal,
    String => SqlValue::Text,
    &str => |text: &str| SqlValue::Text(text.to_owned()),
    Vec<u8> => SqlValue::Binary,
    &SqlValue => SqlValue::clone,
}

impl<T: Into<SqlValue>> From<Option<T>> for SqlValue {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<SqlValue>> FromIterator<T> for SqlValue {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::List(elements.into_iter().map(Into::into).collect())
    }
}

/// A map, if no key is null or comes twice.
pub(crate) fn checked_map(entries: Vec<(SqlValue, SqlValue)>) -> Result<SqlValue> {
    let mut keys = HashSet::new();
    if entries
        .iter()
        .all(|(key, _)| key.equals(key).is_some() && keys.insert(key))
    {
        return Ok(SqlValue::Map(entries));
    }
    Err(invalid("a map's key cannot be null or come twice"))
}
