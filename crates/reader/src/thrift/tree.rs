//! Decodes Thrift's compact encoding to a tree that can be edited, and encodes it again.

use std::collections::BTreeMap;

use super::compact::{
    BINARY, BOOLEAN_FALSE, BOOLEAN_TRUE, DOUBLE, I16, I32, I64, LIST, LONG_LIST, MAX_DEPTH, SET,
    STOP, STRUCT, read_integer, read_varint, write_integer, write_varint,
};

/// The fields of a struct, by field number.
pub(super) type ThriftFields = BTreeMap<u16, ThriftValue>;

/// A decoded value. Each `kind` is a type code of the compact encoding.
pub(super) enum ThriftValue {
    Integer {
        kind: u8,
        value: i64,
    },
    Binary(Vec<u8>),
    List {
        element_kind: u8,
        elements: Vec<ThriftValue>,
    },
    Struct(ThriftFields),
    /// A boolean, a byte, a double, or any other value that is kept in its encoded form.
    Encoded {
        kind: u8,
        bytes: Vec<u8>,
    },
}

impl ThriftValue {
    /// Takes a value of type `kind` off the front. Returns `None` if it is broken or too deep.
    pub(super) fn decode(rest: &mut &[u8], kind: u8, depth: usize) -> Option<Self> {
        if depth > MAX_DEPTH {
            return None;
        }
        match kind {
            I16 | I32 | I64 => {
                let value = read_integer(rest)?;
                Some(Self::Integer { kind, value })
            }
            BINARY => {
                let length = read_varint(rest)?.try_into().ok()?;
                Some(Self::Binary(rest.split_off(..length)?.to_vec()))
            }
            LIST | SET => Self::decode_list(rest, |rest, kind| Self::decode(rest, kind, depth + 1)),
            STRUCT => {
                let fields =
                    decode_fields(rest, |rest, _, kind| Self::decode(rest, kind, depth + 1))?;
                Some(Self::Struct(fields))
            }
            _ => {
                let length = if kind == DOUBLE { 8 } else { 1 };
                let bytes = rest.split_off(..length)?.to_vec();
                Some(Self::Encoded { kind, bytes })
            }
        }
    }

    /// Takes a list off the front. `decode_element` takes each element, given its type.
    pub(super) fn decode_list(
        rest: &mut &[u8],
        mut decode_element: impl FnMut(&mut &[u8], u8) -> Option<Self>,
    ) -> Option<Self> {
        let header = *rest.split_off_first()?;
        let element_kind = header & 15;
        let length = match header >> 4 {
            LONG_LIST => read_varint(rest)?,
            short_length => short_length.into(),
        };
        let elements = (0..length)
            .map(|_| decode_element(rest, element_kind))
            .collect::<Option<_>>()?;
        Some(Self::List {
            element_kind,
            elements,
        })
    }

    /// Appends the value to `out`, with every list's length and field's number in the long form.
    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Integer { value, .. } => write_integer(*value, out),
            Self::Binary(bytes) => {
                write_varint(bytes.len() as u64, out);
                out.extend(bytes);
            }
            Self::List {
                element_kind,
                elements,
            } => {
                out.push(LONG_LIST << 4 | element_kind);
                write_varint(elements.len() as u64, out);
                for element in elements {
                    element.encode(out);
                }
            }
            Self::Struct(fields) => {
                for (number, value) in fields {
                    out.push(value.kind());
                    write_integer((*number).into(), out);
                    value.encode(out);
                }
                out.push(STOP);
            }
            Self::Encoded { bytes, .. } => out.extend(bytes),
        }
    }

    fn kind(&self) -> u8 {
        match self {
            Self::Integer { kind, .. } | Self::Encoded { kind, .. } => *kind,
            Self::Binary(_) => BINARY,
            Self::List { .. } => LIST,
            Self::Struct(_) => STRUCT,
        }
    }

    /// Returns the value of an integer of 16, 32 or 64 bits, or `None` for any other type.
    pub(super) fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Integer { value, .. } => Some(*value),
            _ => None,
        }
    }

    /// Returns the bytes of a binary value or a string, or `None` for any other type.
    pub(super) fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Binary(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Returns the fields of a struct or a union, or `None` for any other type.
    pub(super) fn as_struct_mut(&mut self) -> Option<&mut ThriftFields> {
        match self {
            Self::Struct(fields) => Some(fields),
            _ => None,
        }
    }
}

/// Takes a struct off the front. `decode_field` takes each value but a boolean, given its field's
/// number and its type.
pub(super) fn decode_fields(
    rest: &mut &[u8],
    mut decode_field: impl FnMut(&mut &[u8], u16, u8) -> Option<ThriftValue>,
) -> Option<ThriftFields> {
    let mut fields = ThriftFields::new();
    let mut number = 0_u16;
    loop {
        let header = *rest.split_off_first()?;
        if header == STOP {
            return Some(fields);
        }
        number = match header >> 4 {
            0 => read_integer(rest)?.try_into().ok()?,
            step => number.checked_add(step.into())?,
        };
        let value = match header & 15 {
            // A boolean field's value is its type.
            kind @ (BOOLEAN_TRUE | BOOLEAN_FALSE) => ThriftValue::Encoded {
                kind,
                bytes: Vec::new(),
            },
            kind => decode_field(rest, number, kind)?,
        };
        fields.insert(number, value);
    }
}

/// Returns the field with this number, or `None` if it is absent or not an integer.
pub(super) fn integer_field(fields: &ThriftFields, number: u16) -> Option<i64> {
    fields.get(&number)?.as_integer()
}
