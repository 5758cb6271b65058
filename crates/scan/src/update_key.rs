//! The key by which a delete and an insert are one update.

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use icesonde_core::relation::UpdateKey;
use icesonde_core::{Cause, Problem, Result};
use icesonde_reader::row_difference::row_fingerprints;
use icesonde_spec::schema::{NestedField, Schema};

/// The table's own columns, in a relation that adds others.
pub(crate) struct KeyedColumns {
    /// The top-level fields of the table's schema.
    pub fields: Vec<NestedField>,
    /// Each column of the key, as a top-level field that is narrowed to it. There may be none.
    pub key: Vec<NestedField>,
}

impl KeyedColumns {
    /// Finds the key's columns in the schema. A name that is none of its columns is an error.
    pub(crate) fn new(schema: &Schema, update_key: &UpdateKey) -> Result<Self> {
        let key = match update_key {
            UpdateKey::None => Vec::new(),
            UpdateKey::Identifiers => {
                let field_ids = schema.identifier_field_ids.iter();
                field_ids
                    .filter_map(|id| schema.narrowed_column(*id))
                    .collect()
            }
            UpdateKey::Named(names) => names
                .iter()
                .map(|name| named_column(schema, name))
                .collect::<Result<_>>()?,
        };
        Ok(Self {
            fields: schema.fields.clone(),
            key,
        })
    }
}

/// Finds a column by its dotted path. Case matters only if several columns differ in nothing else.
fn named_column(schema: &Schema, name: &str) -> Result<NestedField> {
    let mut candidates = schema.flatten();
    candidates.retain(|column| column.path.to_lowercase() == name.to_lowercase());
    let found = candidates
        .iter()
        .find(|column| column.path == name || candidates.len() == 1);

    found
        .and_then(|column| schema.narrowed_column(column.field.id))
        .ok_or_else(|| {
            let detail =
                format!("the key names \"{name}\", which is not a column of this snapshot");
            Problem::new(Cause::BadInput, detail).with_remedy("See Schema for the column names.")
        })
}

/// Returns a hash for each row, which is equal for rows with the same key.
pub(crate) fn key_hashes(batch: &RecordBatch, key: &[NestedField]) -> Vec<u128> {
    let columns: Vec<_> = key
        .iter()
        .filter_map(|field| narrow(batch.column_by_name(&field.name)?, field))
        .collect();
    row_fingerprints(&columns, batch.num_rows())
}

/// Descends into a struct column to the one leaf that `field` is narrowed to.
fn narrow(column: &ArrayRef, field: &NestedField) -> Option<ArrayRef> {
    match (column.data_type(), field.field_type.children()) {
        (DataType::Struct(_), [child]) => {
            narrow(column.as_struct().column_by_name(&child.name)?, child)
        }
        _ => Some(column.clone()),
    }
}
