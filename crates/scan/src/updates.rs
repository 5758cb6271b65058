//! Pairs a delete and an insert of one key as an update, and names the columns that it changed.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use icesonde_core::Result;
use icesonde_reader::arrays::arrow_schema;
use icesonde_reader::row_difference::{ChangedBatch, DifferenceSide};
use icesonde_spec::schema::NestedField;
use indexmap::IndexMap;

use crate::change_columns::{change_type, changed_columns};
use crate::row_buffer::{OUTPUT_BATCH_ROWS, RowBuffer};
use crate::update_key::key_hashes;

const UPDATE_BEFORE: &str = "UPDATE_BEFORE";
const UPDATE_AFTER: &str = "UPDATE_AFTER";

/// All the changed rows so far, grouped by key.
#[derive(Default)]
struct UpdatePairs {
    rows: RowBuffer,
    /// The rows of each key's hash, with the keys in the order in which they first came.
    by_key: IndexMap<u128, Vec<ChangedRow>, hashbrown::DefaultHashBuilder>,
}

#[derive(Clone, Copy)]
struct ChangedRow {
    side: DifferenceSide,
    /// The row's index in the buffer.
    index: u32,
}

/// Gives the columns of `fields`, then `_change_type` and `_changed_columns`, with each update's
/// two rows together. All rows are held until the last has come, and until then the items are
/// empty.
pub(crate) fn pair_updates(
    rows: LocalBoxStream<'static, Result<ChangedBatch>>,
    fields: Vec<NestedField>,
    key: Vec<NestedField>,
) -> LocalBoxStream<'static, Result<Vec<ArrayRef>>> {
    let pairs = Rc::new(RefCell::new(UpdatePairs::default()));

    let pairs_to_fill = pairs.clone();
    let no_rows = RecordBatch::new_empty(arrow_schema(&fields));
    let fill = rows.map(move |item| {
        let ChangedBatch { side, batch } = item?;
        pairs_to_fill.borrow_mut().add(side, batch, &key)?;
        Ok(with_change_columns(&no_rows, &[]))
    });

    let emit = stream::once(async move {
        let UpdatePairs { rows, by_key } = pairs.take();
        let groups: Vec<_> = by_key.into_values().collect();
        let chunks = stream::iter(groups).chunks(OUTPUT_BATCH_ROWS);
        Result::Ok(chunks.map(move |groups| output_columns(&rows, &groups)))
    });
    fill.chain(emit.try_flatten()).boxed_local()
}

impl UpdatePairs {
    fn add(&mut self, side: DifferenceSide, batch: RecordBatch, key: &[NestedField]) -> Result<()> {
        let first_index = self.rows.row_count() as u32;
        for (hash, index) in key_hashes(&batch, key).into_iter().zip(first_index..) {
            self.by_key
                .entry(hash)
                .or_default()
                .push(ChangedRow { side, index });
        }
        self.rows.append(batch)
    }
}

/// Makes the result's columns for the rows of some keys.
fn output_columns(rows: &RowBuffer, groups: &[Vec<ChangedRow>]) -> Result<Vec<ArrayRef>> {
    use DifferenceSide::{Deleted, Inserted};

    let mut indices = Vec::new();
    let mut change_types = Vec::new();
    for group in groups {
        match group[..] {
            [old, new] | [new, old] if old.side == Deleted && new.side == Inserted => {
                indices.extend([old.index, new.index]);
                change_types.extend([UPDATE_BEFORE, UPDATE_AFTER]);
            }
            // A key with several rows on one side is no key, so those stay as they are.
            _ => {
                for row in group {
                    indices.push(row.index);
                    change_types.push(change_type(row.side));
                }
            }
        }
    }
    Ok(with_change_columns(&rows.gather(&indices)?, &change_types))
}

/// Returns the batch's columns, and then `_change_type` and `_changed_columns`.
fn with_change_columns(batch: &RecordBatch, change_types: &[&str]) -> Vec<ArrayRef> {
    let partners: Vec<_> = change_types
        .iter()
        .enumerate()
        .map(|(row, row_type)| match *row_type {
            UPDATE_BEFORE => Some(row + 1),
            UPDATE_AFTER => Some(row - 1),
            _ => None,
        })
        .collect();
    let added: [ArrayRef; 2] = [
        Arc::new(StringArray::from(change_types.to_vec())),
        changed_columns(batch, &partners),
    ];
    [batch.columns(), &added].concat()
}
