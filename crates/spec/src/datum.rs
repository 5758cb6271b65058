//! A single primitive value.

use std::cmp::Ordering;
use std::mem::discriminant;

use serde::{Deserialize, Serialize};

/// A value in its widest physical form, so that it equals itself from before a type promotion.
/// Values of one variant sort as Iceberg orders them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Datum {
    /// A boolean, of which false sorts first.
    Boolean(bool),
    /// An integer, or the count that a date, a time or a timestamp is stored as.
    Long(i64),
    /// A double, or a float that has been widened to one.
    Double(OrderedDouble),
    /// A decimal's unscaled value.
    Decimal(i128),
    /// A binary, fixed or uuid value, or a string, whose bound may be cut inside a character.
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

/// A float whose NaNs are all alike and sort last, and whose -0 sorts before 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OrderedDouble(i64);

impl OrderedDouble {
    /// Returns an integer that sorts as this float does.
    pub fn sort_key(self) -> i64 {
        self.0
    }

    /// Returns the float that this stands for.
    pub fn get(self) -> f64 {
        f64::from_bits(flip_if_negative(self.0) as u64)
    }
}

/// Makes a float's bits sort as the float does. The function is its own inverse.
fn flip_if_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Datum {
    /// Makes the datum of a float. Every NaN becomes the same one.
    pub fn double(value: f64) -> Self {
        let value = if value.is_nan() {
            f64::NAN.abs()
        } else {
            value
        };
        Self::Double(OrderedDouble(flip_if_negative(value.to_bits() as i64)))
    }

    /// Whether this is a float that is not a number.
    pub fn is_nan(&self) -> bool {
        matches!(self, Self::Double(value) if value.get().is_nan())
    }

    /// Compares as a filter does, where -0 equals 0. Returns `None` for values of two variants.
    pub fn sql_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Double(left), Self::Double(right)) if left.get() == right.get() => {
                Some(Ordering::Equal)
            }
            _ => (discriminant(self) == discriminant(other)).then(|| self.cmp(other)),
        }
    }

    /// Encodes a decimal in as few bytes of big-endian two's complement as hold it.
    pub(crate) fn decimal_bytes(unscaled: i128) -> Vec<u8> {
        let sign_bits = if unscaled < 0 {
            unscaled.leading_ones()
        } else {
            unscaled.leading_zeros()
        };
        unscaled.to_be_bytes()[(sign_bits as usize - 1) / 8..].to_vec()
    }

    /// Decodes a decimal from big-endian two's complement. Returns `None` unless there are 1 to 16
    /// bytes.
    pub fn from_decimal_bytes(bytes: &[u8]) -> Option<Self> {
        if bytes.len() > 16 {
            return None;
        }
        let is_negative = *bytes.first()? >= 0x80;
        let mut unscaled = if is_negative { -1 } else { 0 };
        for byte in bytes {
            unscaled = unscaled << 8 | i128::from(*byte);
        }
        Some(Self::Decimal(unscaled))
    }
}
