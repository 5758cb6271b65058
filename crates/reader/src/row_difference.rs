//! The difference of two bags of rows. A row is known by a 128-bit hash of its values, so that only one side is held.

use std::cell::RefCell;
use std::rc::Rc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use hashbrown::HashMap;
use icesonde_core::{Cause, Problem, Result};
use xxhash_rust::xxh3::xxh3_128;

use crate::arrays::undecodable_column;
use crate::leaf::{LeafColumn, Scalar};
use crate::text::write_json;

/// A hash table of this many takes 784 MiB.
const MAX_ROWS: usize = 14_000_000;
/// Past this, the rows that are gone are read a second time in place of being kept.
const HELD_BYTES: usize = 128 << 20;

type RowBatches = LocalBoxStream<'static, Result<RecordBatch>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DifferenceSide {
    Gone,
    Come,
}

/// Equal for rows with equal values. Null equals null, and NaN equals NaN.
pub fn fingerprints(columns: &[ArrayRef], rows: usize) -> Vec<u128> {
    let leaves = Vec::from_iter(
        columns
            .iter()
            .map(|one| (!one.data_type().is_nested()).then(|| LeafColumn::of(one))),
    );
    let (mut key, mut json) = (Vec::new(), String::new());
    let fingerprint = |row| {
        key.clear();
        for (column, leaf) in columns.iter().zip(&leaves) {
            json.clear();
            let value = match leaf.as_ref().map(|leaf| leaf.get(row)) {
                Some(Some(Scalar::Double(number))) if number.is_nan() => {
                    Some(Scalar::Double(f64::NAN))
                }
                Some(value) => value,
                None => {
                    write_json(column, row, &mut json);
                    Some(Scalar::Bytes(json.as_bytes()))
                }
            };
            Scalar::write(value, &mut key);
        }
        xxh3_128(&key)
    };
    (0..rows).map(fingerprint).collect()
}

#[derive(Default)]
struct RowCounts {
    counts: HashMap<u128, u64>,
    /// Empty once `bytes` has passed its limit.
    held: Vec<RecordBatch>,
    bytes: usize,
}

impl RowCounts {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        for row in fingerprints(batch.columns(), batch.num_rows()) {
            *self.counts.entry(row).or_default() += 1;
        }
        self.bytes = self.bytes.saturating_add(batch.get_array_memory_size());
        if self.bytes > HELD_BYTES {
            self.held.clear()
        } else {
            self.held.push(batch.clone())
        }
        let too_many = || {
            let detail = format!(
                "more than {} million rows were deleted or rewritten",
                MAX_ROWS / 1_000_000
            );
            Problem::new(Cause::TooLarge, detail)
                .remedy("Filter by a partition column, or compare closer snapshots.")
        };
        if self.counts.len() > MAX_ROWS {
            Err(too_many())
        } else {
            Ok(())
        }
    }

    /// Takes each row out of the bag, and keeps those that were in it, or else those that were not.
    fn take(&mut self, batch: &RecordBatch, keeps_found: bool) -> Result<RecordBatch> {
        let keeps = fingerprints(batch.columns(), batch.num_rows())
            .into_iter()
            .map(|row| {
                let count = self.counts.remove(&row);
                self.counts.extend(
                    count
                        .filter(|count| *count > 1)
                        .map(|count| (row, count - 1)),
                );
                count.is_some() == keeps_found
            });
        filter_record_batch(batch, &BooleanArray::from(Vec::from_iter(keeps)))
            .map_err(undecodable_column)
    }
}

/// The rows of each side that no row of the other cancels. Each item is a small step of work, and may have no rows.
pub fn net(
    gone: impl Fn() -> RowBatches + 'static,
    come: RowBatches,
) -> LocalBoxStream<'static, Result<(DifferenceSide, RecordBatch)>> {
    let bag = Rc::new(RefCell::new(RowCounts::default()));
    let (filling, cancelling) = (bag.clone(), bag.clone());
    let fill = gone().map(move |batch| {
        let batch = batch?;
        filling
            .borrow_mut()
            .add(&batch)
            .map(|()| (DifferenceSide::Gone, batch.slice(0, 0)))
    });
    let inserts = come.map(move |batch| {
        Ok((
            DifferenceSide::Come,
            cancelling.borrow_mut().take(&batch?, false)?,
        ))
    });
    let deletes =
        stream::once(async move {
            let held = std::mem::take(&mut bag.borrow_mut().held);
            let is_needed = !bag.borrow().counts.is_empty();
            let again = if is_needed && held.is_empty() {
                gone()
            } else {
                stream::iter(held).map(Ok).boxed_local()
            };
            Result::Ok(again.map(move |batch| {
                Ok((DifferenceSide::Gone, bag.borrow_mut().take(&batch?, true)?))
            }))
        });
    fill.chain(inserts)
        .chain(deletes.try_flatten())
        .boxed_local()
}
