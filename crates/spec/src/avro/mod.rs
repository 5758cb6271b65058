//! Just enough Avro for Iceberg: walk a record by the file's own schema, skipping quickly.

mod allowance;
mod container;
mod cursor;
mod schema;
mod value;
mod write;

pub(crate) use self::allowance::Allowance;
pub(crate) use self::container::{Block, Container};
pub(crate) use self::cursor::{Cursor, Decoded, Malformed};
pub(crate) use self::schema::{Annotation, Field, Node};
pub(crate) use self::value::Value;
pub(crate) use self::write::{ContainerWriter, Encoder, optional, required};

/// How a field is found: by its Iceberg field id, or by name in a file that has no ids.
#[derive(Clone, Copy)]
pub(crate) struct Key(pub i32, pub &'static str);
