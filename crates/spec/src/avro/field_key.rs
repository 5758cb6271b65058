//! The identity of a field in Iceberg's Avro files.

/// The Iceberg field id by which a field is found, and its name for a file that has no ids.
#[derive(Clone, Copy)]
pub(crate) struct FieldKey(pub i32, pub &'static str);
