//! Just enough Avro for Iceberg: it walks a record by the file's own schema, and skips quickly.

mod container;
mod cursor;
mod field_key;
mod schema;
mod schema_parser;
mod value;
mod value_budget;
#[cfg(feature = "writing")]
mod write;

pub(crate) use self::container::{AvroBlock, AvroContainer};
pub(crate) use self::cursor::{Cursor, Decoded, Malformed};
pub(crate) use self::field_key::FieldKey;
pub(crate) use self::schema::{AvroField, AvroType, LogicalType};
pub(crate) use self::value::AvroValue;
pub(crate) use self::value_budget::ValueBudget;
#[cfg(feature = "writing")]
pub(crate) use self::write::{ContainerWriter, DatumWriter, optional, required};
