//! Just enough Avro for Iceberg: walk a record by the file's own schema, skipping quickly.

mod container;
mod cursor;
mod schema;
mod value;
mod value_budget;
#[cfg(feature = "writing")]
mod write;

pub(crate) use self::container::{AvroBlock, AvroContainer};
pub(crate) use self::cursor::{Cursor, Decoded, Malformed};
pub(crate) use self::schema::{AvroField, AvroType, LogicalType};
pub(crate) use self::value::AvroValue;
pub(crate) use self::value_budget::ValueBudget;
#[cfg(feature = "writing")]
pub(crate) use self::write::{ContainerWriter, DatumWriter, optional, required};

/// How a field is found: by its Iceberg field id, or by name in a file that has no ids.
#[derive(Clone, Copy)]
pub(crate) struct FieldKey(pub i32, pub &'static str);
