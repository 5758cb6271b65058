//! The type codes and the integers of Thrift's compact encoding.

pub(super) const BOOLEAN_TRUE: u8 = 1;
pub(super) const BOOLEAN_FALSE: u8 = 2;
pub(super) const BYTE: u8 = 3;
pub(super) const I16: u8 = 4;
pub(super) const I32: u8 = 5;
pub(super) const I64: u8 = 6;
pub(super) const DOUBLE: u8 = 7;
pub(super) const BINARY: u8 = 8;
pub(super) const LIST: u8 = 9;
pub(super) const SET: u8 = 10;
pub(super) const STRUCT: u8 = 12;

/// The header that ends a struct's fields.
pub(super) const STOP: u8 = 0;
/// In the high four bits of a list's header, this says that the length follows as a varint.
pub(super) const LONG_LIST: u8 = 15;
/// The deepest that structs and lists may be nested.
pub(super) const MAX_DEPTH: usize = 32;

/// Takes an unsigned varint off the front. Returns `None` if none ends within ten bytes.
pub(super) fn read_varint(rest: &mut &[u8]) -> Option<u64> {
    let length = rest.iter().take(10).position(|byte| *byte < 0x80)? + 1;
    let bytes = rest.split_off(..length)?;
    Some(
        bytes
            .iter()
            .rev()
            .fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)),
    )
}

/// Takes a signed integer off the front, which is a varint in zigzag form.
pub(super) fn read_integer(rest: &mut &[u8]) -> Option<i64> {
    let zigzag = read_varint(rest)?;
    Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

/// Appends an unsigned varint.
pub(super) fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Appends a signed integer, as a varint in zigzag form.
pub(super) fn write_integer(number: i64, out: &mut Vec<u8>) {
    write_varint((number << 1 ^ number >> 63) as u64, out);
}
