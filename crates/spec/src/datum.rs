//! A single primitive value.

use std::cmp::Ordering;
use std::mem::discriminant;

use serde::{Deserialize, Serialize};

/// A value in its widest physical form, so that it equals itself from before a type promotion.
/// Values of one variant sort as Iceberg orders them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Datum {
    Boolean(bool),
    /// Integers, dates, times and timestamps.
    Long(i64),
    Double(OrderedDouble),
    /// The unscaled value.
    Decimal(i128),
    /// Strings too: a bound may be cut inside a character.
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

/// A float whose NaNs are all alike and sort last, and whose -0 sorts before 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OrderedDouble(i64);

impl OrderedDouble {
    /// An integer that sorts as this does.
    pub fn rank(self) -> i64 {
        self.0
    }

    pub fn get(self) -> f64 {
        f64::from_bits(flip_if_negative(self.0) as u64)
    }
}

/// Its own inverse. Makes a float's bits sort as the float does.
fn flip_if_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Datum {
    pub fn double(value: f64) -> Self {
        let value = if value.is_nan() {
            f64::NAN.abs()
        } else {
            value
        };
        Self::Double(OrderedDouble(flip_if_negative(value.to_bits() as i64)))
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Self::Double(value) if value.get().is_nan())
    }

    /// As a filter compares, where -0 equals 0. `None` for values of two kinds.
    pub fn sql_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Double(left), Self::Double(right)) if left.get() == right.get() => {
                Some(Ordering::Equal)
            }
            _ => (discriminant(self) == discriminant(other)).then(|| self.cmp(other)),
        }
    }

    /// As few bytes of big-endian two's complement as hold it.
    pub(crate) fn decimal_bytes(unscaled: i128) -> Vec<u8> {
        let sign_bits = if unscaled < 0 {
            unscaled.leading_ones()
        } else {
            unscaled.leading_zeros()
        };
        unscaled.to_be_bytes()[(sign_bits as usize - 1) / 8..].to_vec()
    }

    /// From big-endian two's complement of 1 to 16 bytes.
    pub fn decimal(bytes: &[u8]) -> Option<Self> {
        let sign = if *bytes.first()? >= 0x80 { -1 } else { 0 };
        (bytes.len() <= 16).then(|| {
            Self::Decimal(
                bytes
                    .iter()
                    .fold(sign, |unscaled, byte| unscaled << 8 | i128::from(*byte)),
            )
        })
    }
}
