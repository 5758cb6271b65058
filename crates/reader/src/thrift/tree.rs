//! Thrift's compact encoding as a tree that can be edited.

use std::collections::BTreeMap;

use super::{BINARY, I16, I32, I64, LIST, MAX_DEPTH, STRUCT};

const SET: u8 = 10;

/// By field number.
pub(super) type ThriftFields = BTreeMap<u16, ThriftValue>;

pub(super) enum ThriftValue {
    /// With its type, which gives its width.
    Integer(u8, i64),
    Binary(Vec<u8>),
    /// With its elements' type.
    List(u8, Vec<ThriftValue>),
    Struct(ThriftFields),
    /// A boolean, a byte, a double, or any value that is encoded already: its type, and its bytes.
    Other(u8, Vec<u8>),
}

impl ThriftValue {
    /// Takes one of type `kind` off the front.
    pub(crate) fn decode(rest: &mut &[u8], kind: u8, depth: usize) -> Option<Self> {
        Some(match kind {
            _ if depth > MAX_DEPTH => return None,
            I16 | I32 | I64 => Self::Integer(kind, integer(rest)?),
            BINARY => {
                let length = varint(rest)?.try_into().ok()?;
                Self::Binary(rest.split_off(..length)?.to_vec())
            }
            LIST | SET => {
                Self::decode_list(rest, |rest, kind| Self::decode(rest, kind, depth + 1))?
            }
            STRUCT => Self::Struct(decode_fields(rest, |rest, _, kind| {
                Self::decode(rest, kind, depth + 1)
            })?),
            _ => Self::Other(
                kind,
                rest.split_off(..if kind == 7 { 8 } else { 1 })?.to_vec(),
            ),
        })
    }

    /// Takes a list off the front. `element` takes each element, given its type.
    pub(crate) fn decode_list(
        rest: &mut &[u8],
        mut element: impl FnMut(&mut &[u8], u8) -> Option<Self>,
    ) -> Option<Self> {
        let header = *rest.split_off_first()?;
        let count = if header >> 4 == 15 {
            varint(rest)?
        } else {
            (header >> 4).into()
        };
        let elements = (0..count).map(|_| element(rest, header & 15));
        Some(Self::List(header & 15, elements.collect::<Option<_>>()?))
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Integer(_, number) => write_integer(*number, out),
            Self::Binary(bytes) => {
                write_varint(bytes.len() as u64, out);
                out.extend(bytes);
            }
            Self::List(kind, elements) => {
                out.push(0xf0 | kind);
                write_varint(elements.len() as u64, out);
                elements.iter().for_each(|element| element.encode(out));
            }
            Self::Struct(fields) => {
                for (number, value) in fields {
                    out.push(value.kind());
                    write_integer((*number).into(), out);
                    value.encode(out);
                }
                out.push(0);
            }
            Self::Other(_, bytes) => out.extend(bytes),
        }
    }

    fn kind(&self) -> u8 {
        match self {
            Self::Integer(kind, _) | Self::Other(kind, _) => *kind,
            Self::Binary(_) => BINARY,
            Self::List(..) => LIST,
            Self::Struct(_) => STRUCT,
        }
    }

    pub(crate) fn integer(&self) -> Option<i64> {
        if let Self::Integer(_, number) = self {
            Some(*number)
        } else {
            None
        }
    }

    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        if let Self::Binary(bytes) = self {
            Some(bytes)
        } else {
            None
        }
    }

    pub(crate) fn fields(&mut self) -> Option<&mut ThriftFields> {
        if let Self::Struct(fields) = self {
            Some(fields)
        } else {
            None
        }
    }
}

/// Takes a struct off the front. `field` takes each value but a boolean, given its field's number and its type.
pub(super) fn decode_fields(
    rest: &mut &[u8],
    mut field: impl FnMut(&mut &[u8], u16, u8) -> Option<ThriftValue>,
) -> Option<ThriftFields> {
    let mut fields = ThriftFields::new();
    let mut number = 0_u16;
    loop {
        let header = *rest.split_off_first()?;
        number = match header {
            0 => return Some(fields),
            1..16 => integer(rest)?.try_into().ok()?,
            _ => number.checked_add((header >> 4).into())?,
        };
        let value = match header & 15 {
            // A boolean field's value is its type.
            flag @ (1 | 2) => ThriftValue::Other(flag, Vec::new()),
            kind => field(rest, number, kind)?,
        };
        fields.insert(number, value);
    }
}

pub(super) fn integer_field(fields: &ThriftFields, number: u16) -> Option<i64> {
    fields.get(&number)?.integer()
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let length = rest.iter().take(10).position(|byte| *byte < 0x80)? + 1;
    Some(
        rest.split_off(..length)?
            .iter()
            .rev()
            .fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)),
    )
}

fn integer(rest: &mut &[u8]) -> Option<i64> {
    varint(rest).map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn write_integer(number: i64, out: &mut Vec<u8>) {
    write_varint((number << 1 ^ number >> 63) as u64, out);
}
