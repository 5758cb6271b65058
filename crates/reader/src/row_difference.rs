//! Finds the difference of two multisets of rows.
//!
//! A row is known by a 128-bit hash of its values, so that only one side is held in memory.

use std::cell::RefCell;
use std::rc::Rc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use futures::stream::LocalBoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use hashbrown::HashMap;
use icesonde_core::{Cause, Problem, Result};
use xxhash_rust::xxh3::xxh3_128;

use crate::errors::undecodable_column;
use crate::leaf::{LeafColumn, Scalar};
use crate::text::write_json;

/// A hash table of this many distinct rows takes 784 MiB.
const MAX_ROWS: usize = 14_000_000;
/// Past this size, the deleted rows are read a second time in place of being kept.
const MAX_CACHED_BYTES: usize = 128 << 20;

type RowBatches = LocalBoxStream<'static, Result<RecordBatch>>;

/// The side of a difference that a row is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DifferenceSide {
    /// The row was there before, and has been deleted.
    Deleted,
    /// The row was not there before, and has been inserted.
    Inserted,
}

/// Returns a hash for each row, which is equal for rows with equal values. Null equals null, and
/// NaN equals NaN.
pub fn row_fingerprints(columns: &[ArrayRef], rows: usize) -> Vec<u128> {
    // A nested column has no leaf, and is hashed as its JSON.
    let leaves: Vec<_> = columns
        .iter()
        .map(|column| (!column.data_type().is_nested()).then(|| LeafColumn::new(column)))
        .collect();
    let mut key = Vec::new();
    let mut json = String::new();

    let fingerprint = |row| {
        key.clear();
        for (column, leaf) in columns.iter().zip(&leaves) {
            let value = match leaf {
                Some(leaf) => leaf.get(row).map(with_canonical_nan),
                None => {
                    json.clear();
                    write_json(column, row, &mut json);
                    Some(Scalar::Bytes(json.as_bytes()))
                }
            };
            Scalar::append_to_key(value, &mut key);
        }
        xxh3_128(&key)
    };
    (0..rows).map(fingerprint).collect()
}

fn with_canonical_nan(value: Scalar<'_>) -> Scalar<'_> {
    match value {
        Scalar::Double(number) if number.is_nan() => Scalar::Double(f64::NAN),
        other => other,
    }
}

/// The multiset of deleted rows that no inserted row has cancelled yet.
#[derive(Default)]
struct RowCounts {
    count_by_fingerprint: HashMap<u128, u64>,
    /// Every batch that was added, or none once `added_bytes` has passed its limit.
    cached_batches: Vec<RecordBatch>,
    added_bytes: usize,
}

impl RowCounts {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        for fingerprint in row_fingerprints(batch.columns(), batch.num_rows()) {
            *self.count_by_fingerprint.entry(fingerprint).or_default() += 1;
        }

        self.added_bytes = self
            .added_bytes
            .saturating_add(batch.get_array_memory_size());
        if self.added_bytes > MAX_CACHED_BYTES {
            self.cached_batches.clear();
        } else {
            self.cached_batches.push(batch.clone());
        }

        if self.count_by_fingerprint.len() > MAX_ROWS {
            let detail = format!(
                "more than {} million rows were deleted or rewritten",
                MAX_ROWS / 1_000_000
            );
            return Err(Problem::new(Cause::TooLarge, detail)
                .with_remedy("Filter by a partition column, or compare closer snapshots."));
        }
        Ok(())
    }

    /// Takes one copy of a row out of the multiset, and returns whether there was one.
    fn remove_one(&mut self, fingerprint: u128) -> bool {
        let Some(count) = self.count_by_fingerprint.remove(&fingerprint) else {
            return false;
        };
        if count > 1 {
            self.count_by_fingerprint.insert(fingerprint, count - 1);
        }
        true
    }

    /// Takes a batch of one side out of the multiset, and returns its rows that are not cancelled.
    /// Those are the inserted rows that were not in it, or the deleted rows that still were.
    fn take_uncancelled(
        &mut self,
        batch: &RecordBatch,
        side: DifferenceSide,
    ) -> Result<RecordBatch> {
        let keeps_found = side == DifferenceSide::Deleted;
        let is_kept: Vec<_> = row_fingerprints(batch.columns(), batch.num_rows())
            .into_iter()
            .map(|fingerprint| self.remove_one(fingerprint) == keeps_found)
            .collect();
        filter_record_batch(batch, &BooleanArray::from(is_kept)).map_err(undecodable_column)
    }
}

/// Rows that only one side of a difference has.
pub struct ChangedBatch {
    /// Whether the rows were deleted or inserted.
    pub side: DifferenceSide,
    /// The rows, of which there may be none.
    pub batch: RecordBatch,
}

/// Returns the rows of each side that no equal row of the other side cancels, the inserted first.
///
/// `read_deleted` is called a second time if its rows are too large to keep. Each item is a small
/// step of work, and may have no rows.
pub fn net_changes(
    read_deleted: impl Fn() -> RowBatches + 'static,
    inserted: RowBatches,
) -> LocalBoxStream<'static, Result<ChangedBatch>> {
    let counts = Rc::new(RefCell::new(RowCounts::default()));

    let counting_steps = read_deleted().map({
        let counts = counts.clone();
        move |batch| {
            let batch = batch?;
            counts.borrow_mut().add(&batch)?;
            Ok(ChangedBatch {
                side: DifferenceSide::Deleted,
                batch: batch.slice(0, 0),
            })
        }
    });

    let inserts = inserted.map({
        let counts = counts.clone();
        move |batch| {
            let side = DifferenceSide::Inserted;
            let batch = counts.borrow_mut().take_uncancelled(&batch?, side)?;
            Ok(ChangedBatch { side, batch })
        }
    });

    let deletes = stream::once(async move {
        let cached = std::mem::take(&mut counts.borrow_mut().cached_batches);
        let has_uncancelled = !counts.borrow().count_by_fingerprint.is_empty();
        let deleted = if has_uncancelled && cached.is_empty() {
            read_deleted()
        } else {
            stream::iter(cached).map(Ok).boxed_local()
        };
        Result::Ok(deleted.map(move |batch| {
            let side = DifferenceSide::Deleted;
            let batch = counts.borrow_mut().take_uncancelled(&batch?, side)?;
            Ok(ChangedBatch { side, batch })
        }))
    });

    counting_steps
        .chain(inserts)
        .chain(deletes.try_flatten())
        .boxed_local()
}
