//! Sort keys, as bytes that compare as their rows do.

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
use super::write_order::{SortKey, WriteOrder, bind};

const SAMPLE_ROWS: u64 = 50_000;
const RANK_BITS: usize = 16;
pub(crate) const MAX_Z_COLUMNS: usize = u128::BITS as usize / RANK_BITS;

type SortValues = Vec<Option<Datum>>;

/// An order, with what a pass over its columns has shown of some files.
pub struct SortKeyEncoder<'a> {
    order: &'a WriteOrder,
    pub live_rows: u64,
    sample: Vec<SortValues>,
    /// The sample's values of each key, sorted.
    ranks: Vec<SortValues>,
    terms: Vec<BoundTerm>,
}

/// Evenly spread, whatever period the rows have.
pub(super) fn scatter(row: u64) -> u32 {
    (row.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

fn each_row(
    terms: &[BoundTerm],
    batch: &RecordBatch,
    wanted: impl Fn(usize) -> bool,
    mut visit: impl FnMut(&SortValues),
) -> Result<()> {
    let (readers, mut values) = (
        Vec::from_iter(terms.iter().map(|term| term.reader(batch.columns()))),
        SortValues::new(),
    );
    for row in (0..batch.num_rows()).filter(|row| wanted(*row)) {
        values.clear();
        readers
            .iter()
            .try_for_each(|reader| reader.get(row).map(|value| values.push(value)))?;
        visit(&values);
    }
    Ok(())
}

impl<'a> SortKeyEncoder<'a> {
    /// For batches of `schema`.
    pub(crate) async fn survey(
        order: &'a WriteOrder,
        schema: &Schema,
        contents: &SnapshotContents,
        files: &[EntryId],
        meter: &ProgressMeter<'_>,
    ) -> Result<Self> {
        let ids = BTreeSet::from_iter(order.keys.iter().flat_map(|key| &key.term.source_ids));
        let columns = Vec::from_iter(ids.into_iter().filter_map(|id| schema.path_to(*id)));
        let batches = contents.scan(
            files,
            columns.clone(),
            Predicate::Unknown,
            DeleteHandling::Applied,
        )?;
        Self::of_rows(
            order,
            schema,
            (&columns, batches),
            contents.rows(files),
            meter,
        )
        .await
    }

    /// For batches of `schema`, from at most `most_rows` rows that have at least the order's columns.
    pub(crate) async fn of_rows(
        order: &'a WriteOrder,
        schema: &Schema,
        (columns, mut batches): (&[NestedField], LocalBoxStream<'_, Result<RecordBatch>>),
        most_rows: u64,
        meter: &ProgressMeter<'_>,
    ) -> Result<Self> {
        let (terms, share) = (
            bind(order, columns)?,
            (SAMPLE_ROWS << 32) / most_rows.max(1),
        );
        let (mut sample, mut live_rows) = (Vec::new(), 0);
        while let Some(batch) = batches.try_next().await? {
            let is_sampled = |row: usize| u64::from(scatter(live_rows + row as u64)) < share;
            each_row(&terms, &batch, is_sampled, |values| {
                sample.push(values.clone())
            })?;
            live_rows += batch.num_rows() as u64;
            meter.advance(batch.num_rows()).await?;
        }
        let ranks = (0..order.keys.len())
            .filter(|_| order.is_interleaved)
            .map(|key| {
                let mut values = Vec::from_iter(sample.iter().map(|values| values[key].clone()));
                values.sort_unstable();
                values
            });
        Ok(Self {
            order,
            live_rows,
            ranks: ranks.collect(),
            sample,
            terms: bind(order, &schema.fields)?,
        })
    }

    pub(super) fn keys(&self, batch: &RecordBatch) -> Result<SortKeys> {
        let mut keys = SortKeys::default();
        each_row(
            &self.terms,
            batch,
            |_| true,
            |values| self.push(values, &mut keys),
        )
        .map(|()| keys)
    }

    pub(super) fn sampled_keys(&self) -> SortKeys {
        let mut keys = SortKeys::default();
        self.sample
            .iter()
            .for_each(|values| self.push(values, &mut keys));
        keys
    }

    /// How much two neighbours have in common. Files are best cut where that is least.
    pub(super) fn likeness(&self, a: &[u8], b: &[u8]) -> usize {
        match a.iter().zip(b).position(|(a, b)| a != b) {
            None => usize::MAX,
            Some(place) if self.order.is_interleaved => {
                8 * place + (a[place] ^ b[place]).leading_zeros() as usize
            }
            Some(_) => 0,
        }
    }

    fn push(&self, values: &SortValues, keys: &mut SortKeys) {
        if self.order.is_interleaved {
            let mut mixed = 0_u128;
            for (place, (value, all)) in values.iter().zip(&self.ranks).enumerate() {
                let middle = (all.partition_point(|one| one < value)
                    + all.partition_point(|one| one <= value)) as u64;
                let rank = (middle << RANK_BITS) / (2 * all.len() as u64 + 1);
                for bit in 0..RANK_BITS {
                    mixed |= u128::from(rank >> bit & 1)
                        << (bit * values.len() + values.len() - 1 - place);
                }
            }
            keys.bytes
                .extend(&mixed.to_be_bytes()[16 - values.len() * RANK_BITS / 8..]);
        } else {
            values
                .iter()
                .zip(&self.order.keys)
                .for_each(|(value, key)| push_value(value.as_ref(), key, &mut keys.bytes));
        }
        keys.ends.push(keys.bytes.len());
    }
}

fn push_value(value: Option<&Datum>, key: &SortKey, out: &mut Vec<u8>) {
    out.push(u8::from(value.is_none() == key.has_nulls_last));
    let start = out.len();
    match value {
        None => {}
        Some(Datum::Boolean(flag)) => out.push(u8::from(*flag)),
        Some(Datum::Long(number)) => out.extend((number ^ i64::MIN).to_be_bytes()),
        Some(Datum::Double(number)) => out.extend((number.rank() ^ i64::MIN).to_be_bytes()),
        Some(Datum::Decimal(number)) => out.extend((number ^ i128::MIN).to_be_bytes()),
        // A zero is followed by 1, so that two of them end the value and sort before all else.
        Some(Datum::Bytes(bytes)) => {
            bytes
                .iter()
                .for_each(|byte| out.extend(&[*byte, 1][..1 + usize::from(*byte == 0)]));
            out.extend([0, 0]);
        }
    }
    out[start..]
        .iter_mut()
        .filter(|_| key.is_descending)
        .for_each(|byte| *byte = !*byte);
}

/// One for each row of a batch.
#[derive(Default)]
pub(super) struct SortKeys {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl SortKeys {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn get(&self, row: usize) -> &[u8] {
        &self.bytes[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    /// With what sorting them takes.
    pub(crate) fn memory_size(&self) -> usize {
        self.bytes.len() + 16 * self.len()
    }
}
