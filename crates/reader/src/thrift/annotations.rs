//! Mends the logical and the converted type of a leaf of a Parquet schema. The numbers are those of `parquet.thrift`.

use super::tree::{ThriftFields, ThriftValue, integer_field};
use super::{I32, PHYSICAL_TYPE};

const TYPE_LENGTH: u16 = 2;
const CONVERTED_TYPE: u16 = 6;
const SCALE: u16 = 7;
const PRECISION: u16 = 8;
const LOGICAL_TYPE: u16 = 10;
/// Its number both as a logical and as a converted type.
const DECIMAL: u16 = 5;

#[derive(Clone, Copy, PartialEq)]
enum Physical {
    Int32,
    Int64,
    ByteArray,
    /// With its length.
    Fixed(i64),
    Other,
}

impl Physical {
    fn of(leaf: &ThriftFields) -> Self {
        match integer_field(leaf, PHYSICAL_TYPE) {
            Some(1) => Self::Int32,
            Some(2) => Self::Int64,
            Some(6) => Self::ByteArray,
            Some(7) => Self::Fixed(integer_field(leaf, TYPE_LENGTH).unwrap_or(0)),
            _ => Self::Other,
        }
    }

    fn takes_logical_type(self, id: u16, parameters: &mut ThriftFields) -> bool {
        let integer = |is_long: bool| if is_long { Self::Int64 } else { Self::Int32 };
        match id {
            // STRING, ENUM, JSON, BSON, GEOMETRY and GEOGRAPHY
            1 | 4 | 12 | 13 | 17 | 18 => self == Self::ByteArray,
            DECIMAL => self != Self::Other,
            // DATE
            6 => self == Self::Int32,
            // TIME, whose first unit is milliseconds
            7 => {
                self == integer(
                    parameters
                        .get_mut(&2)
                        .and_then(ThriftValue::fields)
                        .is_some_and(|unit| !unit.contains_key(&1)),
                )
            }
            // TIMESTAMP
            8 => self == Self::Int64,
            // INTEGER, with its width in bits
            10 => {
                self == integer(
                    matches!(parameters.get(&1), Some(ThriftValue::Other(_, width)) if width[..] == [64]),
                )
            }
            // UNKNOWN, for a column of nulls
            11 => true,
            // UUID
            14 => self == Self::Fixed(16),
            // FLOAT16
            15 => self == Self::Fixed(2),
            _ => false,
        }
    }

    fn takes_converted_type(self, id: i64) -> bool {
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
            21 => self == Self::Fixed(12),
            _ => false,
        }
    }
}

/// A logical type overrules the older annotations. One that is not known, or that does not go with the physical type,
/// is taken out.
pub(super) fn repair_annotations(leaf: &mut ThriftFields) {
    let physical = Physical::of(leaf);
    if let Some(mut logical) = leaf.remove(&LOGICAL_TYPE)
        && let Some((id, parameters)) = logical.fields().and_then(|union| union.iter_mut().next())
        && let Some(parameters) = parameters.fields()
        && physical.takes_logical_type(*id, parameters)
    {
        if let (DECIMAL, Some(scale), Some(precision)) = (
            *id,
            integer_field(parameters, 1),
            integer_field(parameters, 2),
        ) {
            leaf.extend([
                (SCALE, ThriftValue::Integer(I32, scale)),
                (PRECISION, ThriftValue::Integer(I32, precision)),
            ]);
        }
        leaf.remove(&CONVERTED_TYPE);
        leaf.insert(LOGICAL_TYPE, logical);
    }
    match integer_field(leaf, CONVERTED_TYPE) {
        Some(id) if !physical.takes_converted_type(id) => drop(leaf.remove(&CONVERTED_TYPE)),
        Some(id) if id == i64::from(DECIMAL) => {
            leaf.entry(SCALE).or_insert(ThriftValue::Integer(I32, 0));
        }
        _ => {}
    }
}
