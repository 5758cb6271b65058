//! An Avro data or delete file, as rows.

use std::ops::Range;

use crate::avro::{
    AvroBlock, AvroContainer, AvroField, AvroType, Cursor, Decoded, LogicalType, Malformed,
    ValueBudget,
};
use crate::datum::Datum;
use crate::schema::{NestedField, PrimitiveType, Type};
use crate::value::Value;
use crate::{Error, Result};

/// Stands for the id of a field that the file gives none.
pub const NO_ID: i32 = i32::MIN;

pub struct AvroData<File> {
    file: File,
    codec: String,
    sync: [u8; 16],
    schema: Vec<AvroField>,
    /// Where in the file the next block starts.
    next_block: usize,
    block: Vec<u8>,
    unread: Range<usize>,
    records_left: usize,
    bytes_read: u64,
}

impl<File: AsRef<[u8]>> AvroData<File> {
    pub fn open(file: File) -> Result<Self> {
        let container = AvroContainer::open_annotated(file.as_ref())?;
        let (codec, sync, next_block) = (
            container.codec(),
            container.sync,
            file.as_ref().len() - container.blocks.len(),
        );
        let AvroType::Record(schema) = container.schema else {
            return Err(Error::corrupt("its rows are not records"));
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

    /// As stored: an int is a long, and a variant is a struct.
    pub fn fields(&self) -> Vec<NestedField> {
        nested_fields(&self.schema)
    }

    /// Unpacked, of the records so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// The next record, with only the fields that `wanted` marks.
    pub fn next_record(&mut self, wanted: &[bool]) -> Result<Option<Vec<Value>>> {
        while self.records_left == 0 {
            let file = self.file.as_ref();
            let mut rest = Cursor {
                rest: &file[self.next_block..],
            };
            if !self.unread.is_empty() {
                return Err(AvroBlock::wrong_count());
            } else if rest.rest.is_empty() {
                return Ok(None);
            }
            let mut buffer = Vec::new();
            let block = AvroBlock::read(&mut rest, &self.codec, self.sync, &mut buffer)?;
            (self.block, self.records_left) = (block.records.to_vec(), block.count);
            (self.unread, self.next_block) = (0..self.block.len(), file.len() - rest.rest.len());
        }
        let mut cursor = Cursor {
            rest: &self.block[self.unread.clone()],
        };
        let mut values = Vec::new();
        ValueBudget::for_record(|budget| {
            self.schema
                .iter()
                .zip(wanted)
                .try_for_each(|(field, is_wanted)| match is_wanted {
                    true => read_value(&field.avro_type, &mut cursor, budget)
                        .map(|one| values.push(one)),
                    false => field.avro_type.skip(&mut cursor),
                })
        })?;
        self.bytes_read += (self.unread.len() - cursor.rest.len()) as u64;
        self.unread.start = self.unread.end - cursor.rest.len();
        self.records_left -= 1;
        Ok(Some(values))
    }
}

fn nested_fields(stored: &[AvroField]) -> Vec<NestedField> {
    stored
        .iter()
        .map(|field| {
            NestedField::optional(
                field.id.unwrap_or(NO_ID),
                &field.name,
                iceberg_type(&field.avro_type),
            )
        })
        .collect()
}

fn iceberg_type(avro_type: &AvroType) -> Type {
    let child = |name, field_type: Type| NestedField::optional(NO_ID, name, field_type);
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
            match &branches
                .iter()
                .filter(|one| !matches!(one, AvroType::Null))
                .collect::<Vec<_>>()[..]
            {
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
    let mut items = Vec::new();
    Ok(match avro_type.resolve(cursor)? {
        AvroType::Null => Value::Null,
        AvroType::Boolean => (cursor.array()? != [0]).into(),
        AvroType::Long => cursor.long()?.into(),
        AvroType::Float => Datum::double(f32::from_le_bytes(cursor.array()?).into()).into(),
        AvroType::Double => Datum::double(f64::from_le_bytes(cursor.array()?)).into(),
        AvroType::Bytes | AvroType::String => cursor.bytes()?.into(),
        AvroType::Fixed(size) => cursor.take(*size)?.into(),
        AvroType::Union(_) => return Err(Malformed),
        AvroType::Record(fields) => Value::Struct(
            fields
                .iter()
                .map(|one| read_value(&one.avro_type, cursor, budget))
                .collect::<Decoded<_>>()?,
        ),
        AvroType::Array(item) => {
            cursor.items(|cursor| read_value(item, cursor, budget).map(|one| items.push(one)))?;
            Value::List(items)
        }
        AvroType::Map(item) => {
            cursor.items(|cursor| {
                items.push(Value::Struct(vec![
                    cursor.bytes()?.into(),
                    read_value(item, cursor, budget)?,
                ]));
                Ok(())
            })?;
            Value::List(items)
        }
        AvroType::Annotated(annotation, inner) => {
            match (annotation, read_value(inner, cursor, budget)?) {
                (
                    LogicalType::Time { micros_per_unit }
                    | LogicalType::Timestamp { micros_per_unit },
                    Value::Primitive(Datum::Long(count)),
                ) => count.checked_mul(*micros_per_unit).ok_or(Malformed)?.into(),
                (LogicalType::Decimal { .. }, Value::Primitive(Datum::Bytes(bytes))) => {
                    Datum::decimal(&bytes).ok_or(Malformed)?.into()
                }
                (_, plain) => plain,
            }
        }
    })
}
