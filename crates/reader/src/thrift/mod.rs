//! A walk through a Parquet footer's Thrift, which proves its lengths true before the `parquet` crate allocates by them.
//!
//! Some writers, such as Dremio, put fields of their own in a footer, under numbers that the format has since taken.
//! Thrift's rule is to skip a field of the wrong type, which the `parquet` crate does not do.

mod annotations;
mod lenient;
mod tree;

pub(crate) use self::lenient::repair_footer;

const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;
const MAX_DEPTH: usize = 32;

/// From the file down to a column's metadata: the types of fields 1 and up, and the field that leads on.
const LEVELS: [(&[u8], usize); 4] = [
    (
        &[I32, LIST, I64, LIST, LIST, BINARY, LIST, STRUCT, BINARY],
        4,
    ),
    (&[LIST, I64, I64, LIST, I64, I64, I16], 1),
    (
        &[BINARY, I64, STRUCT, I64, I32, I64, I32, STRUCT, BINARY],
        3,
    ),
    (
        &[
            I32, LIST, LIST, I32, I64, I64, I64, LIST, I64, I64, I64, STRUCT, LIST, I64, I32,
            STRUCT, STRUCT,
        ],
        0,
    ),
];

const SCHEMA: u16 = 2;
/// The first field of both a schema element and a chunk's metadata.
const PHYSICAL_TYPE: u16 = 1;
const NUM_CHILDREN: u16 = 5;
const ENCRYPTION_ALGORITHM: u16 = 8;

pub(crate) struct CheckedFooter {
    pub without_foreign_fields: Vec<u8>,
    /// The `parquet` crate skips that field, unless it can decrypt.
    pub has_encryption: bool,
    /// Of each element of the schema.
    pub children: Vec<usize>,
}

/// `None` if the footer is not in Thrift's compact encoding.
pub(crate) fn walk(footer: &[u8]) -> Option<CheckedFooter> {
    let mut copier = FooterCopier {
        rest: footer,
        ..FooterCopier::default()
    };
    copier.value(STRUCT, &LEVELS, 0)?;
    let FooterCopier {
        top_fields,
        children,
        out,
        ..
    } = copier;
    Some(CheckedFooter {
        without_foreign_fields: out,
        has_encryption: top_fields.contains(&ENCRYPTION_ALGORITHM),
        children,
    })
}

#[derive(Default)]
struct FooterCopier<'a> {
    top_fields: Vec<u16>,
    children: Vec<usize>,
    rest: &'a [u8],
    out: Vec<u8>,
}

impl FooterCopier<'_> {
    fn copy(&mut self, length: usize) -> Option<&[u8]> {
        let bytes = self.rest.split_off(..length)?;
        self.out.extend(bytes);
        Some(bytes)
    }

    fn varint(&mut self) -> Option<u64> {
        let length = self.rest.iter().take(10).position(|byte| *byte < 0x80)? + 1;
        Some(
            self.copy(length)?
                .iter()
                .rev()
                .fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)),
        )
    }

    fn value(&mut self, kind: u8, levels: &[(&[u8], usize)], depth: usize) -> Option<()> {
        match kind {
            _ if depth > MAX_DEPTH => None,
            1..=3 => self.copy(1).map(drop),
            I16 | I32 | I64 => self.varint().map(drop),
            7 => self.copy(8).map(drop),
            BINARY => self
                .varint()
                .and_then(|length| self.copy(length.try_into().ok()?).map(drop)),
            LIST | 10 => {
                let header = self.copy(1)?[0];
                let count = if header >> 4 == 15 {
                    self.varint()?
                } else {
                    u64::from(header >> 4)
                };
                (0..count).try_for_each(|_| self.value(header & 15, levels, depth + 1))
            }
            STRUCT => self.fields(levels, depth + 1),
            _ => None,
        }
    }

    /// Each field is written with its number in full, as the step from a dropped one would be wrong.
    fn fields(&mut self, levels: &[(&[u8], usize)], depth: usize) -> Option<()> {
        let (&(types, leads_on), below) = levels.split_first().unwrap_or((&(&[], 0), &[]));
        let (mut number, is_element) =
            (0_u16, depth == 3 && self.top_fields.last() == Some(&SCHEMA));
        self.children.extend(is_element.then_some(0));
        loop {
            let (start, header) = (self.out.len(), self.copy(1)?[0]);
            number = match header {
                0 => return Some(()),
                1..16 => u16::try_from(self.varint()? >> 1).ok()?,
                _ => number.checked_add((header >> 4).into())?,
            };
            let (kind, zigzag) = (header & 15, u32::from(number) << 1);
            self.top_fields.extend((depth == 1).then_some(number));
            self.out.truncate(start);
            self.out.extend([
                kind,
                zigzag as u8 | 0x80,
                (zigzag >> 7) as u8 | 0x80,
                (zigzag >> 14) as u8,
            ]);
            if is_element && number == NUM_CHILDREN && kind == I32 {
                *self.children.last_mut()? = (self.varint()? >> 1).try_into().ok()?;
            } else if kind > 2 {
                // A boolean field's value is in its header.
                self.value(
                    kind,
                    if usize::from(number) == leads_on {
                        below
                    } else {
                        &[]
                    },
                    depth,
                )?;
            }
            if types
                .get(usize::from(number).wrapping_sub(1))
                .is_some_and(|wanted| *wanted != kind)
            {
                self.out.truncate(start);
            }
        }
    }
}
