//! The key by which a delete and an insert are one update.

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::DataType;
use icesonde_core::relation::UpdateKey;
use icesonde_core::{Cause, Problem, Result};
use icesonde_reader::row_difference::fingerprints;
use icesonde_spec::schema::{NestedField, Schema};

/// The table's own columns, in a relation that adds others.
#[derive(Clone)]
pub struct StoredColumns {
    pub fields: Vec<NestedField>,
    pub key: Vec<NestedField>,
}

/// Each column of the key, as a top-level field that is narrowed to it.
pub(crate) fn key(schema: &Schema, pairing: &UpdateKey) -> Result<Vec<NestedField>> {
    let named = |name: &String| {
        let all = schema.flatten();
        let fitting = Vec::from_iter(
            all.iter()
                .filter(|one| one.path.to_lowercase() == name.to_lowercase()),
        );
        let found = fitting
            .iter()
            .find(|one| one.path == *name || fitting.len() == 1);
        found
            .and_then(|one| schema.path_to(one.field.id))
            .ok_or_else(|| {
                Problem::new(
                    Cause::BadInput,
                    format!("the key names \"{name}\", which is no column of this snapshot"),
                )
                .remedy("See Schema for the names.")
            })
    };
    match pairing {
        UpdateKey::None => Ok(Vec::new()),
        UpdateKey::Identifiers => Ok(schema
            .identifier_field_ids
            .iter()
            .filter_map(|id| schema.path_to(*id))
            .collect()),
        UpdateKey::Named(names) => names.iter().map(named).collect(),
    }
}

/// Equal for rows with the same key.
pub(crate) fn key_hashes(batch: &RecordBatch, key: &[NestedField]) -> Vec<u128> {
    fn narrowed(column: &ArrayRef, field: &NestedField) -> Option<ArrayRef> {
        match (column.data_type(), field.field_type.children()) {
            (DataType::Struct(_), [only]) => {
                narrowed(column.as_struct().column_by_name(&only.name)?, only)
            }
            _ => Some(column.clone()),
        }
    }
    let columns = key
        .iter()
        .filter_map(|field| narrowed(batch.column_by_name(&field.name)?, field));
    fingerprints(&Vec::from_iter(columns), batch.num_rows())
}
