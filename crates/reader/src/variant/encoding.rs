//! Decodes the variant binary encoding to JSON.
//!
//! Objects and arrays are walked here, because `parquet_variant` either refuses keys that are out
//! of order, which DuckDB writes and Java reads, or else checks nothing and panics on damage.

use arrow::error::ArrowError;
use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind::{TimeUnit, ValueKind};
use parquet_variant::{EMPTY_VARIANT_METADATA, Variant};
use parquet_variant_json::VariantToJson;

use crate::nesting::MAX_LEVELS;
use crate::text::{write_joined, write_json_string};

/// A result whose error is Arrow's, as a variant is decoded in the course of a cast.
pub(super) type Result<T> = std::result::Result<T, ArrowError>;
/// An object's keys, each with its value's JSON.
pub(super) type VariantMembers<'a> = Vec<(&'a str, String)>;

// The low two bits of a value's header give its basic type.
const PRIMITIVE: u8 = 0;
const SHORT_STRING: u8 = 1;
const OBJECT: u8 = 2;
const ARRAY: u8 = 3;

// The other six bits of a primitive's header give its type.
const NULL: u8 = 0;
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const INT8: u8 = 3;
const INT16: u8 = 4;
const INT32: u8 = 5;
const INT64: u8 = 6;
const DOUBLE: u8 = 7;
const DECIMAL4: u8 = 8;
const DECIMAL8: u8 = 9;
const DECIMAL16: u8 = 10;
pub(super) const DATE: u8 = 11;
pub(super) const TIMESTAMPTZ: u8 = 12;
pub(super) const TIMESTAMP: u8 = 13;
const FLOAT: u8 = 14;
const BINARY: u8 = 15;
const STRING: u8 = 16;
const TIME: u8 = 17;
const TIMESTAMPTZ_NS: u8 = 18;
const TIMESTAMP_NS: u8 = 19;
pub(super) const UUID: u8 = 20;

/// Returns the error for a broken variant. `fault` ends a sentence that begins with "a variant".
pub(super) fn invalid_variant(fault: &str) -> ArrowError {
    ArrowError::CastError(format!("a variant {fault}"))
}

fn truncated() -> ArrowError {
    invalid_variant("points past its own end")
}

/// Reads the number at `index` from a list of unsigned little-endian numbers of `width` bytes.
fn number_at(numbers: &[u8], index: usize, width: usize) -> Result<usize> {
    let bytes = numbers
        .chunks_exact(width)
        .nth(index)
        .ok_or_else(truncated)?;
    Ok(bytes
        .iter()
        .rev()
        .fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

/// Takes the bytes of `count` numbers of `width` bytes off the front.
fn take_numbers<'a>(rest: &mut &'a [u8], count: usize, width: usize) -> Result<&'a [u8]> {
    let length = count.checked_mul(width).ok_or_else(truncated)?;
    rest.split_off(..length).ok_or_else(truncated)
}

fn take_number(rest: &mut &[u8], width: usize) -> Result<usize> {
    number_at(take_numbers(rest, 1, width)?, 0, width)
}

/// A variant's dictionary of keys. Its claim to be sorted is never used.
pub(super) struct VariantMetadata<'a> {
    offsets: &'a [u8],
    offset_width: usize,
    keys: &'a [u8],
}

impl<'a> VariantMetadata<'a> {
    /// Reads the header and finds the offsets. A key is checked only when a value uses it.
    pub(super) fn new(bytes: &'a [u8]) -> Result<Self> {
        let (header, mut rest) = bytes.split_first().ok_or_else(truncated)?;
        let version = header & 15;
        if version != 1 {
            return Err(invalid_variant(&format!(
                "has the unknown version {version}"
            )));
        }

        let offset_width = usize::from(header >> 6) + 1;
        let offsets = match take_number(&mut rest, offset_width)? {
            // Some writers leave out the one offset of an empty dictionary.
            0 => &[],
            key_count => take_numbers(&mut rest, key_count.saturating_add(1), offset_width)?,
        };
        Ok(Self {
            offsets,
            offset_width,
            keys: rest,
        })
    }

    fn key(&self, id: usize) -> Result<&'a str> {
        let start = number_at(self.offsets, id, self.offset_width)?;
        let end = number_at(self.offsets, id + 1, self.offset_width)?;
        let bytes = self.keys.get(start..end).ok_or_else(truncated)?;
        str::from_utf8(bytes).map_err(|_| invalid_variant("has a key that is not UTF-8"))
    }

    /// Returns the JSON of an encoded value whose keys are in this dictionary.
    pub(super) fn value_json(&self, value: &[u8]) -> Result<String> {
        VariantWalk::new(self, value).json(value, 1)
    }

    /// Returns the members of an encoded value. It is an error if that is not an object.
    pub(super) fn object_members(&self, value: &[u8]) -> Result<VariantMembers<'a>> {
        if value.first().is_none_or(|header| header & 3 != OBJECT) {
            return Err(invalid_variant(
                "is shredded as an object, but its value is not one",
            ));
        }
        VariantWalk::new(self, value).members(value, 1)
    }
}

/// Writes an object with its keys in order, so that equal objects have equal text.
pub(super) fn object_json(mut members: VariantMembers) -> String {
    members.sort_by_key(|(key, _)| *key);
    let mut out = String::new();
    write_joined(['{', '}'], members.len(), &mut out, &|index, out| {
        let (key, value) = &members[index];
        write_json_string(key, out);
        out.push(':');
        out.push_str(value);
    });
    out
}

/// A walk through all the parts of one encoded value.
struct VariantWalk<'a, 'm> {
    metadata: &'m VariantMetadata<'a>,
    /// How many of the value's bytes no part has used yet. Parts that shared bytes could unfold
    /// without end.
    unused_bytes: usize,
}

impl<'a, 'm> VariantWalk<'a, 'm> {
    fn new(metadata: &'m VariantMetadata<'a>, value: &[u8]) -> Self {
        Self {
            metadata,
            unused_bytes: value.len(),
        }
    }

    fn use_bytes(&mut self, count: usize) -> Result<()> {
        self.unused_bytes = self
            .unused_bytes
            .checked_sub(count)
            .ok_or_else(|| invalid_variant("has parts that overlap"))?;
        Ok(())
    }

    /// Returns the JSON of the value that `bytes` starts with.
    fn json(&mut self, bytes: &[u8], level: usize) -> Result<String> {
        if level > MAX_LEVELS {
            let fault = format!("is nested past the limit of {MAX_LEVELS} levels");
            return Err(invalid_variant(&fault));
        }
        match bytes.first().ok_or_else(truncated)? & 3 {
            OBJECT => self.members(bytes, level).map(object_json),
            ARRAY => {
                let members = self.members(bytes, level)?;
                let elements: Vec<_> = members.into_iter().map(|(_, json)| json).collect();
                Ok(format!("[{}]", elements.join(",")))
            }
            _ => {
                let scalar = leading_scalar(bytes)?;
                self.use_bytes(scalar.len())?;
                scalar_json(scalar)
            }
        }
    }

    /// Returns the members of the object or array that `bytes` starts with. Those of an array have
    /// empty keys.
    fn members(&mut self, bytes: &[u8], level: usize) -> Result<VariantMembers<'a>> {
        let (header, mut rest) = bytes.split_first().ok_or_else(truncated)?;
        let is_object = header & 3 == OBJECT;
        let offset_width = usize::from(header >> 2 & 3) + 1;
        let id_width = if is_object {
            usize::from(header >> 4 & 3) + 1
        } else {
            0
        };
        let is_large_bit = if is_object { 0x40 } else { 0x10 };
        let count_width = if header & is_large_bit == 0 { 1 } else { 4 };

        let count = take_number(&mut rest, count_width)?;
        let ids = take_numbers(&mut rest, count, id_width)?;
        let offsets = take_numbers(&mut rest, count.saturating_add(1), offset_width)?;
        self.use_bytes(bytes.len() - rest.len())?;
        let values_length = number_at(offsets, count, offset_width)?;
        let values = rest.get(..values_length).ok_or_else(truncated)?;

        let mut members = Vec::new();
        for index in 0..count {
            let key = if is_object {
                self.metadata.key(number_at(ids, index, id_width)?)?
            } else {
                ""
            };
            let offset = number_at(offsets, index, offset_width)?;
            let value = values.get(offset..).ok_or_else(truncated)?;
            members.push((key, self.json(value, level + 1)?));
        }
        Ok(members)
    }
}

/// Returns the bytes of the primitive or short string that `bytes` starts with, header included.
fn leading_scalar(bytes: &[u8]) -> Result<&[u8]> {
    let (header, rest) = bytes.split_first().ok_or_else(truncated)?;
    let length = match header >> 2 {
        length if header & 3 == SHORT_STRING => length.into(),
        NULL | TRUE | FALSE => 0,
        INT8 => 1,
        INT16 => 2,
        INT32 | DATE | FLOAT => 4,
        INT64 | DOUBLE | TIME => 8,
        TIMESTAMP | TIMESTAMPTZ | TIMESTAMP_NS | TIMESTAMPTZ_NS => 8,
        // A decimal's scale takes one byte before its digits.
        DECIMAL4 => 5,
        DECIMAL8 => 9,
        DECIMAL16 => 17,
        BINARY | STRING => number_at(rest, 0, 4)?.saturating_add(4),
        UUID => 16,
        other => return Err(invalid_variant(&format!("has the unknown type {other}"))),
    };
    bytes.get(..length.saturating_add(1)).ok_or_else(truncated)
}

/// NaN and the infinities are strings, since JSON has no such numbers.
fn scalar_json(scalar: &[u8]) -> Result<String> {
    if let Some(text) = out_of_range_time_text(scalar) {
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

/// Returns the text of a date or a time that `parquet_variant` has no room for, or else `None`.
fn out_of_range_time_text(scalar: &[u8]) -> Option<String> {
    const DAY_MICROS: u64 = 86_400_000_000;
    /// This is about 250,000 years.
    const LIMIT_DAYS: u64 = 90_000_000;

    let (header, bytes) = scalar.split_first()?;
    if header & 3 != PRIMITIVE {
        return None;
    }
    let (kind, limit) = match header >> 2 {
        DATE => (ValueKind::Date, LIMIT_DAYS),
        TIME => (ValueKind::Time(TimeUnit::Micros), DAY_MICROS),
        type_id @ (TIMESTAMP | TIMESTAMPTZ) => {
            let unit = TimeUnit::Micros;
            let utc = type_id == TIMESTAMPTZ;
            (ValueKind::Timestamp { unit, utc }, LIMIT_DAYS * DAY_MICROS)
        }
        _ => return None,
    };

    let datum = kind.decode_bound(bytes)?;
    let is_out_of_range = matches!(datum, Datum::Long(count) if count.unsigned_abs() >= limit);
    is_out_of_range.then(|| kind.text(&datum).replace(' ', "T"))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::VariantMetadata;

    fn json(value: &[u8]) -> Result<String, String> {
        VariantMetadata::new(&[1, 1, 0, 1, b'a'])
            .and_then(|metadata| metadata.value_json(value))
            .map_err(|error| error.to_string())
    }

    /// `header` is that of an object or an array, up to its last offset, which has two bytes.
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
        #![proptest_config(ProptestConfig {
            cases: 20_000,
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn any_bytes_give_json_or_an_error(
            header in 0..90_u8,
            rest in vec(prop_oneof![0..4_u8, any::<u8>()], 0..24),
        ) {
            if let Ok(text) = json(&[&[header][..], &rest].concat()) {
                prop_assert!(serde_json::from_str::<serde_json::Value>(&text).is_ok(), "{text}");
            }
        }
    }
}
