//! Equality deletes, as one hash table for any number of files.

use std::cell::{Cell, RefCell};

use arrow::array::BooleanBufferBuilder;
use hashbrown::HashMap;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::schema::NestedField;

use crate::formats::RowChunk;
use crate::leaf::{LeafColumn, Scalar};

/// For all the keys of one scan.
const MAX_KEY_BYTES: usize = 768 << 20;
/// What a key takes in a hash table that is as empty as one gets.
const SLOT_BYTES: usize = 56;

/// Each deleted key, with the highest sequence number that deletes it. So a row costs one lookup, however many files
/// apply to it, and the keys of files that do not apply do no harm.
pub struct KeySet {
    pub(crate) field_ids: Vec<i32>,
    /// For each id, its top-level field, narrowed to it.
    pub(crate) columns: Vec<NestedField>,
    keys: RefCell<EqualityKeys>,
}

/// Most keys are short, and then need no allocation.
#[derive(Default)]
struct EqualityKeys {
    short: HashMap<[u64; 2], i64>,
    long: HashMap<Box<[u8]>, i64>,
}

impl KeySet {
    pub fn new(field_ids: Vec<i32>, columns: Vec<NestedField>) -> Self {
        Self {
            field_ids,
            columns,
            keys: RefCell::default(),
        }
    }

    pub(super) fn add(
        &self,
        chunk: &RowChunk,
        sequence_number: i64,
        held: &Cell<usize>,
    ) -> Result<()> {
        let (leaves, mut keys, mut key) = (
            super::leaves(&chunk.columns),
            self.keys.borrow_mut(),
            Vec::new(),
        );
        for row in 0..chunk.rows {
            let make = |extra: usize| {
                held.set(held.get() + SLOT_BYTES + extra);
                sequence_number
            };
            let highest = match encode(&leaves, row, &mut key) {
                Some(short) => keys.short.entry(short).or_insert_with(|| make(0)),
                None => keys
                    .long
                    .entry(key[..].into())
                    .or_insert_with(|| make(key.len())),
            };
            *highest = sequence_number.max(*highest);
            if held.get() > MAX_KEY_BYTES {
                let detail = format!(
                    "the scan's equality deletes pass the memory limit of {} MiB",
                    MAX_KEY_BYTES >> 20
                );
                return Err(Problem::new(Cause::TooLarge, detail)
                    .remedy("Filter to fewer partitions, or compact the table."));
            }
        }
        Ok(())
    }

    /// Clears `live` for each row that a later commit than `sequence_number` deletes.
    pub(crate) fn apply(
        &self,
        leaves: &[LeafColumn],
        sequence_number: i64,
        live: &mut BooleanBufferBuilder,
    ) {
        let (keys, mut key) = (self.keys.borrow(), Vec::new());
        for row in 0..live.len() {
            if !live.get_bit(row) {
                continue;
            }
            let highest = match encode(leaves, row, &mut key) {
                Some(short) => keys.short.get(&short),
                None => keys.long.get(&key[..]),
            };
            if highest.is_some_and(|highest| *highest > sequence_number) {
                live.set_bit(row, false);
            }
        }
    }
}

/// Returns a short key, or else leaves a long one in `key`. Null equals null only, and floats compare by their bits.
#[inline]
fn encode(leaves: &[LeafColumn], row: usize, key: &mut Vec<u8>) -> Option<[u64; 2]> {
    if let [only] = leaves
        && let Some(Scalar::Long(number)) = only.get(row)
    {
        return Some([number as u64, u64::MAX]);
    }
    key.clear();
    leaves
        .iter()
        .for_each(|leaf| Scalar::write(leaf.get(row), key));
    // No key is the start of another, so padding cannot make two alike.
    let mut short = [0; 16];
    short.get_mut(..key.len())?.copy_from_slice(key);
    let short = u128::from_le_bytes(short);
    Some([short as u64, (short >> 64) as u64])
}
