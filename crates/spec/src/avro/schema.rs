//! Avro types, and how a value of each is read or skipped.

use super::FieldKey;
use super::cursor::{Cursor, Decoded, Malformed};

/// An Avro type, reduced to how it is encoded.
#[derive(Debug)]
pub(crate) enum AvroType {
    Null,
    Boolean,
    /// An int, a long or an enum, which are all encoded alike.
    Long,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Array(Box<AvroType>),
    Map(Box<AvroType>),
    Union(Vec<AvroType>),
    Record(Vec<AvroField>),
    /// A type with its logical type. Only [`Self::parse_annotated`] makes these.
    Annotated(LogicalType, Box<AvroType>),
}

/// A logical type that changes what the stored value means.
#[derive(Debug)]
pub(crate) enum LogicalType {
    Date,
    Time {
        micros_per_unit: i64,
    },
    Timestamp {
        micros_per_unit: i64,
    },
    TimestampNanos,
    Decimal {
        scale: u8,
    },
    /// An array of key and value records.
    Map,
    Enum,
}

/// A field of an Avro record.
#[derive(Debug)]
pub(crate) struct AvroField {
    pub name: String,
    /// The Iceberg field id, which some writers leave out.
    pub id: Option<i32>,
    pub avro_type: AvroType,
}

impl AvroField {
    /// Whether this field has the key's id or, if it has no id, the key's name.
    pub(crate) fn matches(&self, FieldKey(id, name): FieldKey) -> bool {
        match self.id {
            Some(field_id) => field_id == id,
            // Older writers say added_data_files_count for added_files_count, and so on.
            None => self.name == name || self.name.replace("_data_files_", "_files_") == name,
        }
    }
}

impl AvroType {
    /// Returns the fields of this record, or of the record in this union. Other types have none.
    pub(crate) fn fields(&self) -> &[AvroField] {
        match self {
            Self::Record(fields) => fields,
            Self::Union(branches) => branches
                .iter()
                .map(Self::fields)
                .find(|fields| !fields.is_empty())
                .unwrap_or(&[]),
            _ => &[],
        }
    }

    /// Returns the type of the value at the cursor. For a union, it reads which branch follows.
    #[inline]
    pub(crate) fn resolve(&self, cursor: &mut Cursor) -> Decoded<&Self> {
        match self {
            Self::Union(branches) => branches.get(cursor.length()?).ok_or(Malformed),
            other => Ok(other),
        }
    }

    /// Reads a value of this type, which must be an integer or null.
    #[inline]
    pub(crate) fn long(&self, cursor: &mut Cursor) -> Decoded<Option<i64>> {
        match self.resolve(cursor)? {
            Self::Null => Ok(None),
            Self::Long => cursor.long().map(Some),
            _ => Err(Malformed),
        }
    }

    /// Reads a value of this type, which must be a string, bytes or null.
    #[inline]
    pub(crate) fn text<'a>(&self, cursor: &mut Cursor<'a>) -> Decoded<Option<&'a [u8]>> {
        match self.resolve(cursor)? {
            Self::Null => Ok(None),
            Self::String | Self::Bytes => cursor.bytes().map(Some),
            _ => Err(Malformed),
        }
    }

    /// Moves the cursor past one value of this type.
    pub(crate) fn skip(&self, cursor: &mut Cursor) -> Decoded<()> {
        match self {
            Self::Null => Ok(()),
            Self::Long => cursor.skip_long(),
            Self::Boolean => cursor.take(1).map(drop),
            Self::Float => cursor.take(4).map(drop),
            Self::Double => cursor.take(8).map(drop),
            Self::Fixed(size) => cursor.take(*size).map(drop),
            Self::Bytes | Self::String => cursor.bytes().map(drop),
            Self::Union(_) => self.resolve(cursor)?.skip(cursor),
            Self::Annotated(_, inner) => inner.skip(cursor),
            Self::Record(fields) => fields
                .iter()
                .try_for_each(|field| field.avro_type.skip(cursor)),
            Self::Map(value) => {
                cursor.items(|cursor| cursor.bytes().and_then(|_| value.skip(cursor)))
            }
            // Column metrics are most of a manifest's bytes, so their two shapes have loops of
            // their own.
            Self::Array(item) => match item.as_pair() {
                Some((Self::Long, Self::Long)) => {
                    cursor.blocks(|cursor, count| cursor.skip_longs(count.saturating_mul(2)))
                }
                Some((Self::Long, Self::Bytes)) => cursor
                    .items(|cursor| cursor.skip_long().and_then(|()| cursor.bytes().map(drop))),
                _ => cursor.items(|cursor| item.skip(cursor)),
            },
        }
    }

    /// Returns the types of the key and the value, if this is a record of two fields.
    fn as_pair(&self) -> Option<(&Self, &Self)> {
        let Self::Record(fields) = self else {
            return None;
        };
        let [key, value] = fields.as_slice() else {
            return None;
        };
        Some((&key.avro_type, &value.avro_type))
    }
}
