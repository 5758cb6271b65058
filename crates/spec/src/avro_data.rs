//! Reads an Avro data or delete file as rows.

use std::ops::Range;

use crate::avro::{
    AvroBlock, AvroContainer, AvroField, AvroType, Cursor, Decoded, LogicalType, Malformed,
    ValueBudget,
};
use crate::datum::Datum;
use crate::schema::{NestedField, PrimitiveType, Type};
use crate::value::Value;
use crate::{Error, Result};

/// The id that stands for a field to which the file gives none.
pub const NO_FIELD_ID: i32 = i32::MIN;

/// An Avro data or delete file, which is read one record at a time.
pub struct AvroDataReader<File> {
    file: File,
    codec: String,
    sync: [u8; 16],
    schema: Vec<AvroField>,
    /// The offset in the file at which the next block starts.
    next_block: usize,
    /// The current block's records, unpacked.
    block: Vec<u8>,
    /// The part of `block` that has not been decoded yet.
    unread: Range<usize>,
    /// The number of records in that part.
    records_left: usize,
    bytes_read: u64,
}

impl<File: AsRef<[u8]>> AvroDataReader<File> {
    /// Reads the file's header. It fails if the file's rows are not records.
    pub fn open(file: File) -> Result<Self> {
        let container = AvroContainer::open_annotated(file.as_ref())?;
        let codec = container.codec();
        let sync = container.sync;
        let next_block = file.as_ref().len() - container.blocks.len();
        let AvroType::Record(schema) = container.schema else {
            return Err(Error::corrupt("the file's rows are not records"));
        };
        Ok(Self {
            file,
            codec,
            sync,
            schema,
            next_block,
            block: Vec::new(),
            unread: 0..0,
            records_left: 0,
            bytes_read: 0,
        })
    }

    /// Returns the file's fields, typed as they are stored: an int is a long, and a variant is a
    /// struct.
    pub fn fields(&self) -> Vec<NestedField> {
        nested_fields(&self.schema)
    }

    /// Returns the size in bytes, once unpacked, of the records that have been read so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// Returns the next record with only the fields that `wanted` marks, or `None` at the file's
    /// end. `wanted` has a flag for each of [`Self::fields`].
    pub fn next_record(&mut self, wanted: &[bool]) -> Result<Option<Vec<Value>>> {
        while self.records_left == 0 {
            if !self.unread.is_empty() {
                return Err(AvroBlock::wrong_count());
            }
            if self.next_block == self.file.as_ref().len() {
                return Ok(None);
            }
            self.read_next_block()?;
        }

        let mut cursor = Cursor {
            rest: &self.block[self.unread.clone()],
        };
        let mut values = Vec::new();
        ValueBudget::for_record(|budget| {
            for (field, is_wanted) in self.schema.iter().zip(wanted) {
                if *is_wanted {
                    values.push(read_value(&field.avro_type, &mut cursor, budget)?);
                } else {
                    field.avro_type.skip(&mut cursor)?;
                }
            }
            Ok(())
        })?;

        self.bytes_read += (self.unread.len() - cursor.rest.len()) as u64;
        self.unread.start = self.unread.end - cursor.rest.len();
        self.records_left -= 1;
        Ok(Some(values))
    }

    fn read_next_block(&mut self) -> Result<()> {
        let file = self.file.as_ref();
        let mut cursor = Cursor {
            rest: &file[self.next_block..],
        };
        let mut buffer = Vec::new();
        let block = AvroBlock::read(&mut cursor, &self.codec, self.sync, &mut buffer)?;
        self.block = block.records.to_vec();
        self.records_left = block.count;
        self.unread = 0..self.block.len();
        self.next_block = file.len() - cursor.rest.len();
        Ok(())
    }
}

fn nested_fields(stored: &[AvroField]) -> Vec<NestedField> {
    stored
        .iter()
        .map(|field| {
            NestedField::optional(
                field.id.unwrap_or(NO_FIELD_ID),
                &field.name,
                iceberg_type(&field.avro_type),
            )
        })
        .collect()
}

fn iceberg_type(avro_type: &AvroType) -> Type {
    let child = |name, field_type: Type| NestedField::optional(NO_FIELD_ID, name, field_type);
    let unreadable = |name: &str| PrimitiveType::Other(format!("Avro {name}"));
    Type::Primitive(match avro_type {
        AvroType::Null => PrimitiveType::Unknown,
        AvroType::Boolean => PrimitiveType::Boolean,
        AvroType::Long => PrimitiveType::Long,
        AvroType::Float => PrimitiveType::Float,
        AvroType::Double => PrimitiveType::Double,
        AvroType::Bytes | AvroType::Fixed(_) => PrimitiveType::Binary,
        AvroType::String => PrimitiveType::String,
        AvroType::Record(stored) => return Type::Struct(nested_fields(stored)),
        AvroType::Array(item) => return Type::List(Box::new(child("element", iceberg_type(item)))),
        AvroType::Map(item) => {
            return Type::Map(Box::new([
                child("key", PrimitiveType::String.into()),
                child("value", iceberg_type(item)),
            ]));
        }
        AvroType::Union(branches) => {
            let not_null: Vec<_> = branches
                .iter()
                .filter(|branch| !matches!(branch, AvroType::Null))
                .collect();
            match not_null[..] {
                [only] => return iceberg_type(only),
                _ => unreadable("union"),
            }
        }
        AvroType::Annotated(annotation, inner) => match annotation {
            LogicalType::Date => PrimitiveType::Date,
            LogicalType::Time { .. } => PrimitiveType::Time,
            LogicalType::Timestamp { .. } => PrimitiveType::Timestamp,
            LogicalType::TimestampNanos => PrimitiveType::TimestampNs,
            LogicalType::Decimal { scale } => PrimitiveType::Decimal {
                precision: 38,
                scale: *scale,
            },
            LogicalType::Enum => unreadable("enum"),
            LogicalType::Map => match iceberg_type(inner).children() {
                [element] => match <[_; 2]>::try_from(element.field_type.children().to_vec()) {
                    Ok(pair) => return Type::Map(Box::new(pair)),
                    Err(_) => unreadable("map"),
                },
                _ => unreadable("map"),
            },
        },
    })
}

fn read_value(
    avro_type: &AvroType,
    cursor: &mut Cursor,
    budget: &mut ValueBudget,
) -> Decoded<Value> {
    budget.spend()?;
    Ok(match avro_type.resolve(cursor)? {
        AvroType::Null => Value::Null,
        AvroType::Boolean => (cursor.array()? != [0]).into(),
        AvroType::Long => cursor.long()?.into(),
        AvroType::Float => Datum::double(f32::from_le_bytes(cursor.array()?).into()).into(),
        AvroType::Double => Datum::double(f64::from_le_bytes(cursor.array()?)).into(),
        AvroType::Bytes | AvroType::String => cursor.bytes()?.into(),
        AvroType::Fixed(size) => cursor.take(*size)?.into(),
        AvroType::Union(_) => return Err(Malformed),
        AvroType::Record(fields) => {
            let values = fields
                .iter()
                .map(|field| read_value(&field.avro_type, cursor, budget));
            Value::Struct(values.collect::<Decoded<_>>()?)
        }
        AvroType::Array(item) => {
            let mut elements = Vec::new();
            cursor.items(|cursor| {
                elements.push(read_value(item, cursor, budget)?);
                Ok(())
            })?;
            Value::List(elements)
        }
        AvroType::Map(item) => {
            let mut entries = Vec::new();
            cursor.items(|cursor| {
                let key = cursor.bytes()?.into();
                let value = read_value(item, cursor, budget)?;
                entries.push(Value::Struct(vec![key, value]));
                Ok(())
            })?;
            Value::List(entries)
        }
        AvroType::Annotated(logical_type, inner) => {
            apply_logical_type(logical_type, read_value(inner, cursor, budget)?)?
        }
    })
}

/// Turns a stored value into Iceberg's form: a time into microseconds, and bytes into a decimal.
fn apply_logical_type(logical_type: &LogicalType, stored: Value) -> Decoded<Value> {
    Ok(match (logical_type, stored) {
        (
            LogicalType::Time { micros_per_unit } | LogicalType::Timestamp { micros_per_unit },
            Value::Primitive(Datum::Long(count)),
        ) => count.checked_mul(*micros_per_unit).ok_or(Malformed)?.into(),
        (LogicalType::Decimal { .. }, Value::Primitive(Datum::Bytes(bytes))) => {
            Datum::from_decimal_bytes(&bytes).ok_or(Malformed)?.into()
        }
        (_, stored) => stored,
    })
}
