//! Encodes sort keys as bytes that compare as their rows do.

use std::collections::BTreeSet;

use arrow::array::RecordBatch;
use futures::TryStreamExt;
use futures::stream::LocalBoxStream;
use icesonde_core::Result;
use icesonde_scan::contents::{DeleteHandling, SnapshotContents};
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::schema::{NestedField, Schema};
use icesonde_table::live_files::EntryId;

use super::progress::ProgressMeter;
use super::terms::BoundTerm;
use super::write_order::{SortKey, WriteOrder};

const SAMPLE_ROWS: u64 = 50_000;
const RANK_BITS: usize = 16;
/// The most columns of a z-order, whose ranks must fit in one `u128`.
pub(crate) const MAX_Z_COLUMNS: usize = u128::BITS as usize / RANK_BITS;

type SortValues = Vec<Option<Datum>>;

/// An order, with what a first pass has shown of the rows that are to be sorted.
pub(crate) struct SortKeyEncoder<'a> {
    pub order: &'a WriteOrder,
    /// How many rows the first pass has counted.
    pub live_rows: u64,
    /// The values of the keys, for each sampled row.
    sample: Vec<SortValues>,
    /// For each key of a z-order, its sampled values in ascending order.
    ranked_values: Vec<SortValues>,
    terms: Vec<BoundTerm>,
}

/// Hashes a row's number, so that a choice by it is evenly spread whatever period the rows have.
pub(super) fn hash_row_number(row: u64) -> u32 {
    (row.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// Calls `visit` with the values of the terms, for each row that `is_wanted`.
fn visit_rows(
    terms: &[BoundTerm],
    batch: &RecordBatch,
    is_wanted: impl Fn(usize) -> bool,
    mut visit: impl FnMut(&SortValues),
) -> Result<()> {
    let readers = Vec::from_iter(terms.iter().map(|term| term.reader(batch.columns())));
    let mut values = SortValues::new();
    for row in (0..batch.num_rows()).filter(|row| is_wanted(*row)) {
        values.clear();
        for reader in &readers {
            values.push(reader.get(row)?);
        }
        visit(&values);
    }
    Ok(())
}

impl<'a> SortKeyEncoder<'a> {
    /// Makes an encoder for batches of `schema`, by scanning the order's columns in some files.
    pub(crate) async fn sample_files(
        order: &'a WriteOrder,
        schema: &Schema,
        contents: &SnapshotContents,
        files: &[EntryId],
        meter: &ProgressMeter<'_>,
    ) -> Result<Self> {
        let ids = BTreeSet::from_iter(order.keys.iter().flat_map(|key| &key.term.source_ids));
        let columns = Vec::from_iter(ids.into_iter().filter_map(|id| schema.narrowed_column(*id)));
        let batches = contents.scan(
            files,
            columns.clone(),
            Predicate::Unknown,
            DeleteHandling::Applied,
        )?;
        let max_rows = contents.record_count(files);
        Self::sample_rows(order, schema, &columns, batches, max_rows, meter).await
    }

    /// Makes an encoder for batches of `schema`, by reading at most `max_rows` rows in `batches`.
    ///
    /// `columns` are those of `batches`, and include at least the order's.
    pub(crate) async fn sample_rows(
        order: &'a WriteOrder,
        schema: &Schema,
        columns: &[NestedField],
        mut batches: LocalBoxStream<'_, Result<RecordBatch>>,
        max_rows: u64,
        meter: &ProgressMeter<'_>,
    ) -> Result<Self> {
        let terms = order.bind(columns)?;
        let hash_limit = (SAMPLE_ROWS << 32) / max_rows.max(1);
        let mut sample = Vec::new();
        let mut live_rows = 0;
        while let Some(batch) = batches.try_next().await? {
            let is_sampled =
                |row: usize| u64::from(hash_row_number(live_rows + row as u64)) < hash_limit;
            visit_rows(&terms, &batch, is_sampled, |values| {
                sample.push(values.clone());
            })?;
            live_rows += batch.num_rows() as u64;
            meter.advance(batch.num_rows()).await?;
        }

        let mut ranked_values = Vec::new();
        if order.is_z_order {
            for key in 0..order.keys.len() {
                let mut values = Vec::from_iter(sample.iter().map(|row| row[key].clone()));
                values.sort_unstable();
                ranked_values.push(values);
            }
        }

        Ok(Self {
            order,
            live_rows,
            sample,
            ranked_values,
            terms: order.bind(&schema.fields)?,
        })
    }

    /// Encodes the key of each row of a batch.
    pub(super) fn encode(&self, batch: &RecordBatch) -> Result<SortKeys> {
        let mut keys = SortKeys::default();
        let push_key = |values: &SortValues| self.push_key(values, &mut keys);
        visit_rows(&self.terms, batch, |_| true, push_key)?;
        Ok(keys)
    }

    /// Encodes the key of each sampled row.
    pub(super) fn encode_sample(&self) -> SortKeys {
        let mut keys = SortKeys::default();
        for values in &self.sample {
            self.push_key(values, &mut keys);
        }
        keys
    }

    /// How much two neighbouring keys have in common. Files are best cut where that is least.
    pub(super) fn similarity(&self, left: &[u8], right: &[u8]) -> usize {
        let first_difference = left
            .iter()
            .zip(right)
            .position(|(left, right)| left != right);
        match first_difference {
            None => usize::MAX,
            Some(index) if self.order.is_z_order => {
                8 * index + (left[index] ^ right[index]).leading_zeros() as usize
            }
            Some(_) => 0,
        }
    }

    fn push_key(&self, values: &SortValues, keys: &mut SortKeys) {
        if self.order.is_z_order {
            self.push_interleaved_ranks(values, &mut keys.bytes);
        } else {
            for (value, key) in values.iter().zip(&self.order.keys) {
                push_value(value.as_ref(), key, &mut keys.bytes);
            }
        }
        keys.ends.push(keys.bytes.len());
    }

    fn push_interleaved_ranks(&self, values: &SortValues, bytes: &mut Vec<u8>) {
        let width = values.len();
        let mut interleaved = 0_u128;
        for (column, (value, ranked)) in values.iter().zip(&self.ranked_values).enumerate() {
            // A value ranks in the middle of the sampled values that equal it.
            let below = ranked.partition_point(|sampled| sampled < value);
            let up_to = ranked.partition_point(|sampled| sampled <= value);
            let rank = (((below + up_to) as u64) << RANK_BITS) / (2 * ranked.len() as u64 + 1);
            for bit in 0..RANK_BITS {
                interleaved |= u128::from((rank >> bit) & 1) << (bit * width + width - 1 - column);
            }
        }

        let unused_bytes = size_of::<u128>() - width * RANK_BITS / 8;
        bytes.extend(&interleaved.to_be_bytes()[unused_bytes..]);
    }
}

fn push_value(value: Option<&Datum>, key: &SortKey, bytes: &mut Vec<u8>) {
    let sorts_last = value.is_none() == key.has_nulls_last;
    bytes.push(u8::from(sorts_last));

    // With its sign bit flipped, a big-endian number compares as its bytes do.
    let start = bytes.len();
    match value {
        None => {}
        Some(Datum::Boolean(flag)) => bytes.push(u8::from(*flag)),
        Some(Datum::Long(number)) => bytes.extend((number ^ i64::MIN).to_be_bytes()),
        Some(Datum::Double(number)) => bytes.extend((number.sort_key() ^ i64::MIN).to_be_bytes()),
        Some(Datum::Decimal(number)) => bytes.extend((number ^ i128::MIN).to_be_bytes()),
        // A zero is followed by 1, so that two zeros end the value and sort before all else.
        Some(Datum::Bytes(content)) => {
            for byte in content.iter() {
                bytes.push(*byte);
                if *byte == 0 {
                    bytes.push(1);
                }
            }
            bytes.extend([0, 0]);
        }
    }

    if key.is_descending {
        for byte in &mut bytes[start..] {
            *byte = !*byte;
        }
    }
}

/// The encoded key of each row of a batch.
#[derive(Default)]
pub(super) struct SortKeys {
    bytes: Vec<u8>,
    /// Where each row's key ends in `bytes`.
    ends: Vec<usize>,
}

impl SortKeys {
    /// How many rows have a key here.
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    /// The key of the row at this index.
    pub(super) fn get(&self, row: usize) -> &[u8] {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.bytes[start..self.ends[row]]
    }

    /// The bytes that the keys take, with about what sorting them adds.
    pub(super) fn memory_size(&self) -> usize {
        self.bytes.len() + 16 * self.len()
    }
}
