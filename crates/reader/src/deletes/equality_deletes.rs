//! Equality deletes: gathers the keys of many delete files in one hash table, and applies them.

use std::cell::{Cell, RefCell};

use arrow::array::BooleanBufferBuilder;
use hashbrown::HashMap;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::schema::NestedField;

use crate::leaf::{LeafColumn, Scalar};
use crate::read_request::RowChunk;

/// The most memory that all the keys of one scan may take.
const MAX_KEY_BYTES: usize = 768 << 20;
/// What a key takes in a hash table that is as empty as one gets.
const SLOT_BYTES: usize = 56;

/// The keys that some equality delete files delete, each with the highest sequence number that
/// deletes it.
///
/// So a row costs one lookup, however many files apply to it, and the keys of files that do not
/// apply do no harm.
pub struct EqualityDeleteSet {
    /// The `equality_ids` that the delete files share.
    pub(super) field_ids: Vec<i32>,
    /// For each id, the top-level field that holds it, narrowed to it.
    pub(super) columns: Vec<NestedField>,
    keys: RefCell<EqualityKeys>,
}

/// The highest sequence number of each encoded key. Most keys are short, and need no allocation.
#[derive(Default)]
struct EqualityKeys {
    short: HashMap<[u64; 2], i64>,
    long: HashMap<Box<[u8]>, i64>,
}

impl EqualityDeleteSet {
    /// Makes an empty set for the delete files whose `equality_ids` are `field_ids`. For each id,
    /// `columns` has the top-level field that holds it, narrowed to it.
    pub fn new(field_ids: Vec<i32>, columns: Vec<NestedField>) -> Self {
        Self {
            field_ids,
            columns,
            keys: RefCell::default(),
        }
    }

    /// Adds a chunk of a delete file that has this data sequence number. `key_bytes` counts the
    /// memory of all the scan's sets, and it is an error if that passes its limit.
    pub(super) fn add_equality_deletes(
        &self,
        chunk: &RowChunk,
        sequence_number: i64,
        key_bytes: &Cell<usize>,
    ) -> Result<()> {
        let key_columns: Vec<_> = chunk.columns.iter().map(LeafColumn::new).collect();
        let mut keys = self.keys.borrow_mut();
        let mut long_key = Vec::new();
        let new_entry = |allocated_bytes: usize| {
            key_bytes.set(key_bytes.get() + SLOT_BYTES + allocated_bytes);
            sequence_number
        };

        for row in 0..chunk.rows {
            let highest = match encode_key(&key_columns, row, &mut long_key) {
                Some(short_key) => keys.short.entry(short_key).or_insert_with(|| new_entry(0)),
                None => keys
                    .long
                    .entry(long_key[..].into())
                    .or_insert_with(|| new_entry(long_key.len())),
            };
            *highest = sequence_number.max(*highest);
            if key_bytes.get() > MAX_KEY_BYTES {
                return Err(too_many_keys());
            }
        }
        Ok(())
    }

    /// Clears the bit in `live` of each row whose key is deleted with a higher sequence number than
    /// that of its data file.
    pub(super) fn apply_equality_deletes(
        &self,
        key_columns: &[LeafColumn],
        data_sequence_number: i64,
        live: &mut BooleanBufferBuilder,
    ) {
        let keys = self.keys.borrow();
        let mut long_key = Vec::new();
        for row in 0..live.len() {
            if !live.get_bit(row) {
                continue;
            }
            let highest = match encode_key(key_columns, row, &mut long_key) {
                Some(short_key) => keys.short.get(&short_key),
                None => keys.long.get(&long_key[..]),
            };
            if highest.is_some_and(|highest| *highest > data_sequence_number) {
                live.set_bit(row, false);
            }
        }
    }
}

fn too_many_keys() -> Problem {
    let detail = format!(
        "the scan's equality deletes exceed the memory limit of {} MiB",
        MAX_KEY_BYTES >> 20
    );
    Problem::new(Cause::TooLarge, detail)
        .with_remedy("Filter to fewer partitions, or compact the table.")
}

/// Returns a row's key if it fits in 16 bytes, and otherwise leaves it in `long_key`. Null equals
/// only null, and floats compare by their bits.
#[inline]
fn encode_key(key_columns: &[LeafColumn], row: usize, long_key: &mut Vec<u8>) -> Option<[u64; 2]> {
    if let [column] = key_columns
        && let Some(Scalar::Long(number)) = column.get(row)
    {
        return Some([number as u64, u64::MAX]);
    }

    long_key.clear();
    for column in key_columns {
        Scalar::append_to_key(column.get(row), long_key);
    }

    // No key is the start of another, so padding cannot make two alike.
    let mut padded = [0; 16];
    padded.get_mut(..long_key.len())?.copy_from_slice(long_key);
    let short_key = u128::from_le_bytes(padded);
    Some([short_key as u64, (short_key >> 64) as u64])
}
