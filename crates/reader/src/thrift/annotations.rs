//! Repairs the logical type and the converted type of a leaf of a Parquet schema.

use super::compact::I32;
use super::field_numbers::PHYSICAL_TYPE;
use super::tree::{ThriftFields, ThriftValue, integer_field};

// These are fields of `SchemaElement`.
const TYPE_LENGTH: u16 = 2;
const CONVERTED_TYPE: u16 = 6;
const SCALE: u16 = 7;
const PRECISION: u16 = 8;
const LOGICAL_TYPE: u16 = 10;

/// The number of DECIMAL, both as a logical and as a converted type.
const DECIMAL: u16 = 5;

/// A leaf's physical type, as far as it decides which annotations the leaf may have.
#[derive(Clone, Copy, PartialEq)]
enum AnnotatedType {
    Int32,
    Int64,
    ByteArray,
    Fixed { length: i64 },
    Other,
}

impl AnnotatedType {
    fn from_leaf(leaf: &ThriftFields) -> Self {
        match integer_field(leaf, PHYSICAL_TYPE) {
            Some(1) => Self::Int32,
            Some(2) => Self::Int64,
            Some(6) => Self::ByteArray,
            Some(7) => Self::Fixed {
                length: integer_field(leaf, TYPE_LENGTH).unwrap_or(0),
            },
            _ => Self::Other,
        }
    }

    fn allows_logical_type(self, id: u16, parameters: &ThriftFields) -> bool {
        match id {
            // STRING, ENUM, JSON, BSON, GEOMETRY and GEOGRAPHY
            1 | 4 | 12 | 13 | 17 | 18 => self == Self::ByteArray,
            DECIMAL => self != Self::Other,
            // DATE
            6 => self == Self::Int32,
            // TIME
            7 if is_finer_than_millis(parameters) => self == Self::Int64,
            7 => self == Self::Int32,
            // TIMESTAMP
            8 => self == Self::Int64,
            // INTEGER
            10 if has_64_bits(parameters) => self == Self::Int64,
            10 => self == Self::Int32,
            // UNKNOWN, for a column of nulls
            11 => true,
            // UUID
            14 => self == Self::Fixed { length: 16 },
            // FLOAT16
            15 => self == Self::Fixed { length: 2 },
            _ => false,
        }
    }

    fn allows_converted_type(self, id: i64) -> bool {
        match id {
            // UTF8, ENUM, JSON and BSON
            0 | 4 | 19 | 20 => self == Self::ByteArray,
            // DECIMAL
            5 => self != Self::Other,
            // DATE, TIME_MILLIS, and the integers of up to 32 bits
            6 | 7 | 11..=13 | 15..=17 => self == Self::Int32,
            // TIME_MICROS, the timestamps, and the integers of 64 bits
            8..=10 | 14 | 18 => self == Self::Int64,
            // INTERVAL
            21 => self == Self::Fixed { length: 12 },
            _ => false,
        }
    }
}

fn is_finer_than_millis(time_type: &ThriftFields) -> bool {
    const UNIT: u16 = 2;
    const MILLIS: u16 = 1;
    matches!(time_type.get(&UNIT), Some(ThriftValue::Struct(unit)) if !unit.contains_key(&MILLIS))
}

fn has_64_bits(integer_type: &ThriftFields) -> bool {
    const BIT_WIDTH: u16 = 1;
    let width = integer_type.get(&BIT_WIDTH);
    matches!(width, Some(ThriftValue::Encoded { bytes, .. }) if bytes[..] == [64])
}

/// Lets a leaf's logical type overrule its older annotations. An annotation that is not known, or
/// that does not go with the physical type, is taken out.
pub(super) fn repair_annotations(leaf: &mut ThriftFields) {
    let annotated = AnnotatedType::from_leaf(leaf);

    if let Some(logical_type) = leaf.remove(&LOGICAL_TYPE)
        && let ThriftValue::Struct(union) = &logical_type
        && let Some((id, ThriftValue::Struct(parameters))) = union.first_key_value()
        && annotated.allows_logical_type(*id, parameters)
    {
        if *id == DECIMAL
            && let Some(scale) = integer_field(parameters, 1)
            && let Some(precision) = integer_field(parameters, 2)
        {
            leaf.insert(SCALE, int32(scale));
            leaf.insert(PRECISION, int32(precision));
        }
        leaf.remove(&CONVERTED_TYPE);
        leaf.insert(LOGICAL_TYPE, logical_type);
    }

    if let Some(id) = integer_field(leaf, CONVERTED_TYPE) {
        if !annotated.allows_converted_type(id) {
            leaf.remove(&CONVERTED_TYPE);
        } else if id == i64::from(DECIMAL) {
            leaf.entry(SCALE).or_insert(int32(0));
        }
    }
}

fn int32(value: i64) -> ThriftValue {
    ThriftValue::Integer { kind: I32, value }
}
