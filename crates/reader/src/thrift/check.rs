//! Walks a Parquet footer, to prove its lengths true before the `parquet` crate allocates by them.
//!
//! Some writers, such as Dremio, put fields of their own in a footer, under numbers that the format
//! has since taken. Thrift's rule is to skip a field of the wrong type, which the `parquet` crate
//! does not do. So the walk also makes a copy without those fields.

use super::compact::{
    BINARY, BOOLEAN_FALSE, BOOLEAN_TRUE, BYTE, DOUBLE, I16, I32, I64, LIST, LONG_LIST, MAX_DEPTH,
    SET, STOP, STRUCT, read_varint,
};
use super::field_numbers::{COLUMNS, META_DATA, ROW_GROUPS, SCHEMA};

/// `SchemaElement.num_children`.
const NUM_CHILDREN: u16 = 5;
/// `FileMetaData.encryption_algorithm`.
const ENCRYPTION_ALGORITHM: u16 = 8;

/// The depth of the fields of `FileMetaData`, and of those of a struct in one of its lists.
const FILE_DEPTH: usize = 1;
const LIST_ELEMENT_DEPTH: usize = 3;

/// A struct of the footer whose foreign fields are dropped.
struct KnownStruct {
    /// The types of its fields 1 and up.
    field_types: &'static [u8],
    /// The field that holds the next known struct, or a list of them.
    child_field: Option<u16>,
}

/// `FileMetaData`, `RowGroup`, `ColumnChunk` and `ColumnMetaData`, each of which holds the next.
const KNOWN_STRUCTS: [KnownStruct; 4] = [
    KnownStruct {
        field_types: &[I32, LIST, I64, LIST, LIST, BINARY, LIST, STRUCT, BINARY],
        child_field: Some(ROW_GROUPS),
    },
    KnownStruct {
        field_types: &[LIST, I64, I64, LIST, I64, I64, I16],
        child_field: Some(COLUMNS),
    },
    KnownStruct {
        field_types: &[BINARY, I64, STRUCT, I64, I32, I64, I32, STRUCT, BINARY],
        child_field: Some(META_DATA),
    },
    KnownStruct {
        field_types: &[
            I32, LIST, LIST, I32, I64, I64, I64, LIST, I64, I64, I64, STRUCT, LIST, I64, I32,
            STRUCT, STRUCT,
        ],
        child_field: None,
    },
];

impl KnownStruct {
    /// Returns whether the format gives this field number to a field of another type.
    fn is_foreign(&self, number: u16, kind: u8) -> bool {
        let index = usize::from(number).wrapping_sub(1);
        self.field_types
            .get(index)
            .is_some_and(|expected| *expected != kind)
    }
}

/// What a walk through a well-formed footer has found.
pub(crate) struct CheckedFooter {
    /// The footer, less the fields whose types are not those of the format.
    pub without_foreign_fields: Vec<u8>,
    /// Whether it names an encryption algorithm. The `parquet` crate skips that field, unless it
    /// can decrypt.
    pub has_encryption: bool,
    /// The number of children of each element of the schema.
    pub child_counts: Vec<usize>,
}

/// Walks a footer. Returns `None` if it is not in Thrift's compact encoding.
pub(crate) fn check_footer(footer: &[u8]) -> Option<CheckedFooter> {
    let mut copier = FooterCopier {
        rest: footer,
        ..FooterCopier::default()
    };
    copier.copy_value(STRUCT, &KNOWN_STRUCTS, 0)?;
    Some(CheckedFooter {
        without_foreign_fields: copier.out,
        has_encryption: copier.file_fields.contains(&ENCRYPTION_ALGORITHM),
        child_counts: copier.child_counts,
    })
}

/// Moves values from `rest` to `out`. Its methods return `None` where the encoding is broken.
#[derive(Default)]
struct FooterCopier<'a> {
    rest: &'a [u8],
    out: Vec<u8>,
    /// The numbers of the fields of `FileMetaData` that have been met.
    file_fields: Vec<u16>,
    child_counts: Vec<usize>,
}

impl FooterCopier<'_> {
    fn copy_bytes(&mut self, length: usize) -> Option<&[u8]> {
        let bytes = self.rest.split_off(..length)?;
        self.out.extend(bytes);
        Some(bytes)
    }

    fn copy_varint(&mut self) -> Option<u64> {
        let before = self.rest;
        let number = read_varint(&mut self.rest)?;
        self.out.extend(&before[..before.len() - self.rest.len()]);
        Some(number)
    }

    /// `known` starts with the struct that the value is or lists, or is empty if that is not known.
    fn copy_value(&mut self, kind: u8, known: &[KnownStruct], depth: usize) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        match kind {
            BOOLEAN_TRUE | BOOLEAN_FALSE | BYTE => {
                self.copy_bytes(1)?;
            }
            I16 | I32 | I64 => {
                self.copy_varint()?;
            }
            DOUBLE => {
                self.copy_bytes(8)?;
            }
            BINARY => {
                let length = self.copy_varint()?;
                self.copy_bytes(length.try_into().ok()?)?;
            }
            LIST | SET => self.copy_list(known, depth + 1)?,
            STRUCT => self.copy_struct(known, depth + 1)?,
            _ => return None,
        }
        Some(())
    }

    fn copy_list(&mut self, known: &[KnownStruct], depth: usize) -> Option<()> {
        let header = self.copy_bytes(1)?[0];
        let length = match header >> 4 {
            LONG_LIST => self.copy_varint()?,
            short_length => u64::from(short_length),
        };
        (0..length).try_for_each(|_| self.copy_value(header & 15, known, depth))
    }

    fn copy_struct(&mut self, known: &[KnownStruct], depth: usize) -> Option<()> {
        let is_schema_element =
            depth == LIST_ELEMENT_DEPTH && self.file_fields.last() == Some(&SCHEMA);
        if is_schema_element {
            self.child_counts.push(0);
        }

        let mut number = 0_u16;
        loop {
            let field_start = self.out.len();
            let header = self.copy_bytes(1)?[0];
            let kind = header & 15;
            number = match header >> 4 {
                _ if header == STOP => return Some(()),
                0 => u16::try_from(self.copy_varint()? >> 1).ok()?,
                step => number.checked_add(step.into())?,
            };
            if depth == FILE_DEPTH {
                self.file_fields.push(number);
            }
            self.out.truncate(field_start);
            self.write_field_header(number, kind);

            // A boolean field's value is in its header.
            let has_value = kind > BOOLEAN_FALSE;
            if is_schema_element && number == NUM_CHILDREN && kind == I32 {
                *self.child_counts.last_mut()? = (self.copy_varint()? >> 1).try_into().ok()?;
            } else if has_value {
                let known_below = match known {
                    [current, below @ ..] if current.child_field == Some(number) => below,
                    _ => &[],
                };
                self.copy_value(kind, known_below, depth)?;
            }

            if known
                .first()
                .is_some_and(|current| current.is_foreign(number, kind))
            {
                self.out.truncate(field_start);
            }
        }
    }

    /// Writes the field's number in full, as the step from a dropped field would be wrong.
    fn write_field_header(&mut self, number: u16, kind: u8) {
        let zigzag = u32::from(number) << 1;
        self.out.extend([
            kind,
            zigzag as u8 | 0x80,
            (zigzag >> 7) as u8 | 0x80,
            (zigzag >> 14) as u8,
        ]);
    }
}
