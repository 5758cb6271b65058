//! Fills in the metadata columns that depend on a row's position: `_pos` and row lineage.

use std::iter;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use icesonde_spec::reserved::{LAST_UPDATED_SEQUENCE_NUMBER, POS, ROW_ID};
use icesonde_spec::schema::NestedField;

use crate::read_request::RowChunk;

/// Sets `_pos` in a chunk whose columns are `fields`, and lets `_row_id` and
/// `_last_updated_sequence_number` inherit where they are null. Neither inherits anything in a file
/// with no `first_row_id`.
pub(super) fn fill_metadata_columns(
    chunk: &mut RowChunk,
    fields: &[NestedField],
    first_row_id: Option<i64>,
    data_sequence_number: Option<i64>,
) {
    let positions = || {
        let ranges = chunk.positions.iter().cloned();
        ranges.flatten().map(|position| position as i64)
    };
    for (field, column) in fields.iter().zip(&mut chunk.columns) {
        match field.id {
            POS => *column = Arc::new(Int64Array::from_iter_values(positions())),
            ROW_ID => {
                let row_ids = positions().map(|position| first_row_id?.checked_add(position));
                *column = inherit_where_null(column, row_ids);
            }
            LAST_UPDATED_SEQUENCE_NUMBER => {
                let inherited = first_row_id.and(data_sequence_number);
                *column = inherit_where_null(column, iter::repeat(inherited));
            }
            _ => {}
        }
    }
}

fn inherit_where_null(
    stored: &dyn Array,
    inherited: impl Iterator<Item = Option<i64>>,
) -> ArrayRef {
    let values = stored
        .as_primitive::<Int64Type>()
        .iter()
        .zip(inherited)
        .map(|(stored, inherited)| stored.or(inherited));
    Arc::new(values.collect::<Int64Array>())
}
