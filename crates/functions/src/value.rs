//! One SQL value of any type, with SQL's rules for equality and order.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use arrow::datatypes::i256;
use icesonde_core::Result;

use crate::problems::invalid;

/// A value, whose [`SqlType`](crate::SqlType) is kept apart from it. Two values are `==` if SQL
/// calls them not distinct.
///
/// An accessor gives zero or nothing for a value of another kind, which a function's signature
/// rules out.
#[derive(Debug, Clone)]
pub enum SqlValue {
    /// SQL's `NULL`, of any type.
    Null,
    /// `TRUE` or `FALSE`.
    Boolean(bool),
    /// An integer of any width. It also holds a date's days, a time's or a timestamp's nanoseconds,
    /// and an interval's months or milliseconds.
    Integer(i128),
    /// A double or a real.
    Double(f64),
    /// A decimal's unscaled value. Its type has the scale.
    Decimal(i256),
    /// A varchar, or the text of a JSON value, a uuid or a stored interval.
    Text(String),
    /// The bytes of a varbinary.
    Binary(Vec<u8>),
    /// An array's elements or a row's fields.
    List(Vec<SqlValue>),
    /// A map's keys with their values, in the order in which they were added.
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

    /// Gives the number in an [`Self::Integer`], or else 0.
    pub fn integer(&self) -> i128 {
        if let Self::Integer(number) = self {
            *number
        } else {
            0
        }
    }

    /// Gives the number in a [`Self::Double`], or else 0.
    pub fn double(&self) -> f64 {
        if let Self::Double(number) = self {
            *number
        } else {
            0.0
        }
    }

    /// Gives the digits of a decimal or an integer, without a point.
    pub fn unscaled(&self) -> i256 {
        if let Self::Decimal(unscaled) = self {
            *unscaled
        } else {
            i256::from_i128(self.integer())
        }
    }

    /// Gives the text in a [`Self::Text`], or else an empty one.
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

    /// Looks `key` up in a map, and gives `None` if the map lacks it.
    pub(crate) fn get(&self, key: &Self) -> Option<&Self> {
        self.entries()
            .iter()
            .find(|(entry_key, _)| entry_key == key)
            .map(|(_, value)| value)
    }

    /// Estimates how many bytes of memory the value takes, with all that it holds.
    pub fn size_in_bytes(&self) -> usize {
        let heap_bytes = match self {
            Self::List(elements) => elements.iter().map(Self::size_in_bytes).sum(),
            Self::Map(entries) => entries
                .iter()
                .map(|(key, value)| key.size_in_bytes() + value.size_in_bytes())
                .sum(),
            other => other.bytes().len(),
        };
        size_of::<Self>() + heap_bytes
    }

    /// Computes SQL's `=`. It is `None` if the answer depends on a null.
    pub(crate) fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => None,
            (Self::List(left), Self::List(right)) if left.len() == right.len() => {
                let pairs = left.iter().zip(right);
                all(pairs.map(|(left, right)| left.equals(right)))
            }
            (Self::Map(left), Self::Map(right)) if left.len() == right.len() => {
                all(left.iter().map(|(key, value)| match other.get(key) {
                    Some(other_value) => value.equals(other_value),
                    None => Some(false),
                }))
            }
            _ => Some(self == other),
        }
    }

    /// Compares by SQL's order, in which NaN is above every number. It is `None` if the answer
    /// depends on a null, and for maps.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        Some(match (self, other) {
            (Self::Boolean(left), Self::Boolean(right)) => left.cmp(right),
            (Self::Integer(left), Self::Integer(right)) => left.cmp(right),
            (Self::Double(left), Self::Double(right)) => left
                .partial_cmp(right)
                .unwrap_or_else(|| left.is_nan().cmp(&right.is_nan())),
            (Self::Decimal(left), Self::Decimal(right)) => left.cmp(right),
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Binary(left), Self::Binary(right)) => left.cmp(right),
            (Self::List(left), Self::List(right)) => {
                let mut orders = left
                    .iter()
                    .zip(right)
                    .map(|(left, right)| left.compare(right));
                orders
                    .find(|order| *order != Some(Ordering::Equal))
                    .unwrap_or(Some(left.len().cmp(&right.len())))?
            }
            _ => return None,
        })
    }
}

/// Computes SQL's `AND` over any number of truth values, where `None` is unknown.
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

/// Computes SQL's `OR` over any number of truth values, where `None` is unknown.
pub(crate) fn any(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    all(truths.into_iter().map(|truth| truth.map(|truth| !truth))).map(|none| !none)
}

impl PartialEq for SqlValue {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::List(left), Self::List(right)) => left == right,
            (Self::Map(left), Self::Map(right)) => {
                left.len() == right.len()
                    && left
                        .iter()
                        .all(|(key, value)| other.get(key) == Some(value))
            }
            _ => self.compare(other) == Some(Ordering::Equal),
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

/// Makes a map of the entries. It fails if a key is null, holds a null or comes twice.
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
