//! Applies a data file's deletes to a chunk of its rows.

use std::rc::Rc;

use arrow::array::BooleanBufferBuilder;
use icesonde_spec::schema::NestedField;

use super::equality_deletes::EqualityDeleteSet;
use super::group::DeleteRun;
use super::position_deletes::DeletedPositions;
use crate::leaf::LeafColumn;
use crate::read_request::{RowChunk, find_or_add_column};

/// Clears the bit in `live` of each row of `chunk` that a position delete, a deletion vector or an
/// equality delete removes. The delete files must have been loaded.
pub(crate) fn apply_deletes(
    chunk: &RowChunk,
    deleted_positions: &DeletedPositions,
    equality_deletes: &EqualityDeletes,
    live: &mut BooleanBufferBuilder,
) {
    deleted_positions.apply_position_deletes(&chunk.positions, live);

    let data_sequence_number = equality_deletes.data_sequence_number.unwrap_or(0);
    for set in &equality_deletes.sets {
        let key_columns: Vec<_> = set
            .column_indexes
            .iter()
            .map(|index| LeafColumn::new(&chunk.columns[*index]))
            .collect();
        set.keys
            .apply_equality_deletes(&key_columns, data_sequence_number, live);
    }
}

/// The equality deletes that apply to one data file in one snapshot.
pub(crate) struct EqualityDeletes {
    sets: Vec<BoundKeySet>,
    /// Only a delete with a higher sequence number than this removes rows of the data file.
    data_sequence_number: Option<i64>,
}

/// A set of deleted keys, bound to the columns that are read from one data file.
struct BoundKeySet {
    keys: Rc<EqualityDeleteSet>,
    /// The index in a chunk of each of the set's key columns.
    column_indexes: Vec<usize>,
}

impl EqualityDeletes {
    /// Takes each key set of `deletes`, and adds its key columns to `read_columns`.
    pub(crate) fn bind(
        deletes: &[DeleteRun],
        data_sequence_number: Option<i64>,
        read_columns: &mut Vec<NestedField>,
    ) -> Self {
        let mut sets = Vec::new();
        for keys in deletes.iter().flat_map(DeleteRun::key_sets) {
            let column_indexes = keys
                .columns
                .iter()
                .map(|column| find_or_add_column(read_columns, column.clone()))
                .collect();
            sets.push(BoundKeySet {
                keys,
                column_indexes,
            });
        }
        Self {
            sets,
            data_sequence_number,
        }
    }

    /// Returns whether the column at this index of a chunk holds keys.
    pub(crate) fn tests_column(&self, index: usize) -> bool {
        let mut sets = self.sets.iter();
        sets.any(|set| set.column_indexes.contains(&index))
    }

    /// Returns whether no equality delete file applies to the data file.
    pub(crate) fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }
}
