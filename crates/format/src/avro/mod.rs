//! Just enough Avro for Iceberg: walk a record by the file's own schema, skipping quickly.

mod container;
mod cursor;
mod schema;
mod value;

pub(crate) use container::{Block, Container};
pub(crate) use cursor::{Cursor, Decoded, Malformed};
pub(crate) use schema::{Annotation, Field, Node};
pub(crate) use value::Value;

/// How a field is found: by its Iceberg field id, or by name in a file that has no ids.
#[derive(Clone, Copy)]
pub(crate) struct Key(pub i32, pub &'static str);
