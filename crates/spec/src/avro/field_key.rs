//! The identity of a field in Iceberg's Avro files.

/// How a field is found: by its Iceberg field id, or by name in a file that has no ids.
#[derive(Clone, Copy)]
pub(crate) struct FieldKey(pub i32, pub &'static str);
