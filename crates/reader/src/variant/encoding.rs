//! The variant binary encoding, as JSON.
//!
//! Objects and arrays are walked here, because `parquet_variant` either refuses keys that are out of order, which
//! DuckDB writes and Java reads, or else checks nothing and panics on damage.

use arrow::error::ArrowError;
use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind::{TimeUnit, ValueKind};
use parquet_variant::{EMPTY_VARIANT_METADATA, Variant};
use parquet_variant_json::VariantToJson;

use crate::nesting::MAX_LEVELS;
use crate::text::{write_joined, write_json_string};

pub(super) type Result<T> = std::result::Result<T, ArrowError>;
/// An object's keys, each with its value's JSON.
pub(super) type VariantMembers<'a> = Vec<(&'a str, String)>;

const SHORT_STRING: u8 = 1;
const OBJECT: u8 = 2;
const ARRAY: u8 = 3;

// The spec's ids of the primitive types that need care.
const DOUBLE: u8 = 7;
pub(super) const DATE: u8 = 11;
pub(super) const TIMESTAMPTZ: u8 = 12;
pub(super) const TIMESTAMP: u8 = 13;
const FLOAT: u8 = 14;
const TIME: u8 = 17;
pub(super) const UUID: u8 = 20;

pub(super) fn invalid(reason: &str) -> ArrowError {
    ArrowError::CastError(format!("a variant {reason}"))
}

fn cut() -> ArrowError {
    invalid("points past its own end")
}

/// The unsigned number at place `index` among those of `width` bytes.
fn number(bytes: &[u8], index: usize, width: usize) -> Result<usize> {
    let own = bytes.chunks_exact(width).nth(index).ok_or_else(cut)?;
    Ok(own
        .iter()
        .rev()
        .fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

/// Takes `count` numbers of `width` bytes off the front.
fn take<'a>(bytes: &mut &'a [u8], count: usize, width: usize) -> Result<&'a [u8]> {
    bytes
        .split_off(..count.checked_mul(width).ok_or_else(cut)?)
        .ok_or_else(cut)
}

/// A variant's dictionary of keys. Its claim to be sorted is never used.
pub(super) struct VariantMetadata<'a> {
    offsets: &'a [u8],
    offset_width: usize,
    keys: &'a [u8],
}

impl<'a> VariantMetadata<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Result<Self> {
        let (header, mut rest) = bytes.split_first().ok_or_else(cut)?;
        if header & 15 != 1 {
            return Err(invalid(&format!("has the unknown version {}", header & 15)));
        }
        let offset_width = usize::from(header >> 6) + 1;
        let count = number(take(&mut rest, 1, offset_width)?, 0, offset_width)?;
        // Some writers leave out the one offset of an empty dictionary.
        let offsets = if count == 0 {
            &[]
        } else {
            take(&mut rest, count.saturating_add(1), offset_width)?
        };
        Ok(Self {
            offsets,
            offset_width,
            keys: rest,
        })
    }

    fn key(&self, id: usize) -> Result<&'a str> {
        let offset = |index| number(self.offsets, index, self.offset_width);
        let bytes = self
            .keys
            .get(offset(id)?..offset(id + 1)?)
            .ok_or_else(cut)?;
        str::from_utf8(bytes).map_err(|_| invalid("has a key that is not UTF-8"))
    }

    pub(crate) fn json(&self, value: &[u8]) -> Result<String> {
        VariantWalk {
            metadata: self,
            unused_bytes: value.len(),
        }
        .json(value, 1)
    }

    /// Of a value that must be an object.
    pub(crate) fn members(&self, value: &[u8]) -> Result<VariantMembers<'a>> {
        if value.first().is_none_or(|header| header & 3 != OBJECT) {
            return Err(invalid(
                "is shredded as an object, but its value is not one",
            ));
        }
        VariantWalk {
            metadata: self,
            unused_bytes: value.len(),
        }
        .members(value, 1)
    }
}

/// With its keys in order, so that equal objects have equal text.
pub(super) fn object_json(mut members: VariantMembers) -> String {
    members.sort_by_key(|(key, _)| *key);
    let mut out = String::new();
    write_joined(['{', '}'], members.len(), &mut out, &|place, out| {
        let (key, value) = &members[place];
        write_json_string(key, out);
        out.push(':');
        out.push_str(value);
    });
    out
}

struct VariantWalk<'a, 'm> {
    metadata: &'m VariantMetadata<'a>,
    /// The value's bytes that no part has used yet. Parts that share bytes could unfold without end.
    unused_bytes: usize,
}

impl<'a> VariantWalk<'a, '_> {
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.unused_bytes = self
            .unused_bytes
            .checked_sub(bytes)
            .ok_or_else(|| invalid("has parts that overlap"))?;
        Ok(())
    }

    /// `value` may go on past its end.
    fn json(&mut self, value: &[u8], level: usize) -> Result<String> {
        if level > MAX_LEVELS {
            return Err(invalid(&format!(
                "is nested past the limit of {MAX_LEVELS} levels"
            )));
        }
        match value.first().ok_or_else(cut)? & 3 {
            OBJECT => self.members(value, level).map(object_json),
            ARRAY => {
                let elements = Vec::from_iter(
                    self.members(value, level)?
                        .into_iter()
                        .map(|(_, json)| json),
                );
                Ok(format!("[{}]", elements.join(",")))
            }
            _ => {
                let scalar = scalar(value)?;
                self.spend(scalar.len())?;
                scalar_json(scalar)
            }
        }
    }

    /// Of an object or an array, whose members have empty keys.
    fn members(&mut self, value: &[u8], level: usize) -> Result<VariantMembers<'a>> {
        let (header, mut rest) = value.split_first().ok_or_else(cut)?;
        let is_object = header & 3 == OBJECT;
        let offset_width = usize::from(header >> 2 & 3) + 1;
        let id_width = if is_object {
            usize::from(header >> 4 & 3) + 1
        } else {
            0
        };
        let is_large = header & if is_object { 0x40 } else { 0x10 } != 0;
        let count_width = if is_large { 4 } else { 1 };

        let count = number(take(&mut rest, 1, count_width)?, 0, count_width)?;
        let ids = take(&mut rest, count, id_width)?;
        let offsets = take(&mut rest, count.saturating_add(1), offset_width)?;
        self.spend(value.len() - rest.len())?;
        let values = rest
            .get(..number(offsets, count, offset_width)?)
            .ok_or_else(cut)?;
        let member = |place| {
            let key = if is_object {
                self.metadata.key(number(ids, place, id_width)?)?
            } else {
                ""
            };
            let own = values
                .get(number(offsets, place, offset_width)?..)
                .ok_or_else(cut)?;
            Ok((key, self.json(own, level + 1)?))
        };
        (0..count).map(member).collect()
    }
}

/// The bytes of the primitive or short string that `value` starts with.
fn scalar(value: &[u8]) -> Result<&[u8]> {
    let (header, rest) = value.split_first().ok_or_else(cut)?;
    let length = match header >> 2 {
        length if header & 3 == SHORT_STRING => length.into(),
        0..=2 => 0,
        3 => 1,
        4 => 2,
        5 | DATE | FLOAT => 4,
        6 | DOUBLE | TIMESTAMPTZ | TIMESTAMP | TIME | 18 | 19 => 8,
        // A decimal's scale comes before its digits.
        8 => 5,
        9 => 9,
        10 => 17,
        15 | 16 => number(rest, 0, 4)?.saturating_add(4),
        UUID => 16,
        other => return Err(invalid(&format!("has the unknown type {other}"))),
    };
    value.get(..length.saturating_add(1)).ok_or_else(cut)
}

/// NaN and the infinities are strings, since JSON has no such numbers.
fn scalar_json(scalar: &[u8]) -> Result<String> {
    if let Some(text) = far_time(scalar) {
        return Ok(format!("\"{text}\""));
    }
    let variant = Variant::try_new_with_metadata(EMPTY_VARIANT_METADATA, scalar)?;
    let number = match variant {
        Variant::Float(number) => number.into(),
        Variant::Double(number) => number,
        _ => return variant.to_json_string(),
    };
    match number {
        f64::INFINITY => Ok("\"Infinity\"".to_owned()),
        f64::NEG_INFINITY => Ok("\"-Infinity\"".to_owned()),
        _ if number.is_nan() => Ok("\"NaN\"".to_owned()),
        _ => variant.to_json_string(),
    }
}

/// The text of a date or a time that `parquet_variant` has no room for.
fn far_time(scalar: &[u8]) -> Option<String> {
    const DAY_MICROS: u64 = 86_400_000_000;
    /// About 250,000 years.
    const NEAR_DAYS: u64 = 90_000_000;
    let (header, bytes) = scalar
        .split_first()
        .filter(|(header, _)| *header & 3 == 0)?;
    let (kind, least_far) = match header >> 2 {
        DATE => (ValueKind::Date, NEAR_DAYS),
        TIME => (ValueKind::Time(TimeUnit::Micros), DAY_MICROS),
        id @ (TIMESTAMP | TIMESTAMPTZ) => (
            ValueKind::Timestamp {
                unit: TimeUnit::Micros,
                utc: id == TIMESTAMPTZ,
            },
            NEAR_DAYS * DAY_MICROS,
        ),
        _ => return None,
    };
    let is_far =
        |datum: &Datum| matches!(datum, Datum::Long(count) if count.unsigned_abs() >= least_far);
    Some(
        kind.text(&kind.decode_bound(bytes).filter(is_far)?)
            .replace(' ', "T"),
    )
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::VariantMetadata;

    fn json(value: &[u8]) -> Result<String, String> {
        VariantMetadata::new(&[1, 1, 0, 1, b'a'])
            .and_then(|metadata| metadata.json(value))
            .map_err(|error| error.to_string())
    }

    /// `header` is that of an object or an array, up to its offsets, which have two bytes.
    fn nested(levels: usize, header: &[u8]) -> Vec<u8> {
        (0..levels).fold(vec![0], |inner, _| {
            [header, &(inner.len() as u16).to_le_bytes(), &inner].concat()
        })
    }

    #[test]
    fn a_variant_may_have_a_hundred_levels_and_may_not_share_its_parts() {
        for header in [&[7, 1, 0, 0][..], &[6, 1, 0, 0, 0]] {
            assert!(json(&nested(99, header)).is_ok());
            assert!(
                json(&nested(100, header))
                    .is_err_and(|error| error.contains("limit of 100 levels"))
            );
        }
        assert!(
            json(&nested(60, &[7, 2, 0, 0, 0, 0])).is_err_and(|error| error.contains("overlap"))
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_bytes_give_json_or_an_error(header in 0..90_u8, rest in vec(prop_oneof![0..4_u8, any::<u8>()], 0..24)) {
            if let Ok(text) = json(&[&[header][..], &rest].concat()) {
                prop_assert!(serde_json::from_str::<serde_json::Value>(&text).is_ok(), "{text}");
            }
        }
    }
}
