//! Spreads the rows of files over the partitions of a spec.
//!
//! A sampled file's rows go where they were found to. Any other file's are taken to be spread
//! evenly between its bounds, in each column independently of the others.

use std::cell::Cell;

use icesonde_core::units::count;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::{PartitionSpec, Transform};
use indexmap::IndexMap;

use super::shares::{MAX_PARTITIONS, NewField, Shares, too_many_partitions};
use super::values::ColumnValues;
use crate::collect::bounds::{ColumnBounds, ValueRange};
use crate::collect::collected::RowSample;
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;

/// The most pairs of a file and a partition that its rows go to.
const MAX_PAIRS: u64 = 20_000_000;

/// A partition that some files' rows would go to.
pub struct ForeseenPartition {
    /// Its values, in the order of the spec's fields. `None` is null.
    pub values: Vec<Option<Datum>>,
    /// The rows that it is expected to get.
    pub rows: f64,
    /// Its share of those files' bytes.
    pub bytes: f64,
    /// The chance that it gets no row.
    chance_of_empty: f64,
    /// The values that each followed column has in it.
    pub ranges: Vec<ValueRange>,
}

impl ForeseenPartition {
    /// Returns the chance that it gets a row, from 0 to 1.
    pub fn chance(&self) -> f64 {
        (1.0 - self.chance_of_empty).max(f64::MIN_POSITIVE)
    }
}

/// Spreads files over the partitions of one spec.
pub struct Repartitioner<'a> {
    /// The spec, without its void fields.
    pub spec: PartitionSpec,
    fields: Vec<NewField<'a>>,
    /// The columns whose ranges are followed into the new partitions.
    followed: Vec<&'a ColumnBounds<'a>>,
    context: &'a SnapshotContext<'a>,
    sample: Option<&'a RowSample>,
    pairs: Cell<u64>,
}

impl<'a> Repartitioner<'a> {
    /// Prepares to spread rows over `spec`, by the bounds of `columns` and by a sample for that
    /// spec. The ranges of the `followed` columns are foreseen too.
    pub fn new(
        context: &'a SnapshotContext<'a>,
        spec: &'a PartitionSpec,
        columns: &'a [ColumnBounds<'a>],
        followed: Vec<&'a ColumnBounds<'a>>,
        sample: Option<&'a RowSample>,
    ) -> Self {
        let live_fields = spec
            .fields
            .iter()
            .filter(|field| field.term.transform != Transform::Void);
        let mut fields = Vec::new();
        for field in live_fields.clone() {
            let bounds = columns
                .iter()
                .find(|column| field.term.source_ids == [column.field_id]);
            let values = bounds.map(|bounds| ColumnValues::new(context, bounds, Vec::new()));
            fields.push(NewField::new(context, &field.term, values));
        }
        for (values, rows) in sample
            .iter()
            .flat_map(|sample| sample.files.values())
            .flatten()
        {
            for (field, value) in fields.iter_mut().zip(values) {
                *field.sampled_rows.entry(value.clone()).or_default() += rows;
            }
        }

        Self {
            spec: PartitionSpec {
                spec_id: spec.spec_id,
                fields: live_fields.cloned().collect(),
            },
            fields,
            followed,
            context,
            sample,
            pairs: Cell::new(0),
        }
    }

    /// Whether some of the rows so far were placed by an assumption.
    pub fn is_estimated(&self) -> bool {
        self.fields.iter().any(|field| field.is_estimated.get())
    }

    /// Whether a field may have texts that no bound shows, and so more partitions.
    pub fn may_lack_values(&self) -> bool {
        self.fields.iter().any(|field| field.may_lack_values.get())
    }

    /// Gives the partitions that the rows of these files go to, in the order of their values.
    pub fn spread<'f>(
        &self,
        files: impl Iterator<Item = &'f LiveDataFile>,
    ) -> Result<Vec<ForeseenPartition>> {
        let mut partitions = IndexMap::<Vec<Option<Datum>>, ForeseenPartition>::new();
        for file in files {
            let ranges: Vec<_> = self
                .followed
                .iter()
                .map(|column| column.value_range(file.entry_id))
                .collect();
            let rows = file.rows.max(1) as f64;
            let mut add = |values: &[Option<Datum>], share: f64, chance_of_empty: f64| {
                let index = partitions.get_index_of(values).unwrap_or_else(|| {
                    let empty = ForeseenPartition {
                        values: Vec::new(),
                        rows: 0.0,
                        bytes: 0.0,
                        chance_of_empty: 1.0,
                        ranges: vec![ValueRange::Empty; ranges.len()],
                    };
                    partitions.insert_full(values.to_vec(), empty).0
                });
                let partition = &mut partitions[index];
                partition.rows += share * file.rows as f64;
                partition.bytes += share * file.size as f64;
                partition.chance_of_empty *= chance_of_empty;
                for (range, more) in partition.ranges.iter_mut().zip(&ranges) {
                    range.widen(more);
                }
            };

            let path = self.context.live.path(file.entry_id);
            if let Some(counts) = self.sample.and_then(|sample| sample.files.get(path)) {
                for (values, count) in counts {
                    add(values, *count as f64 / rows, 0.0);
                }
            } else {
                for_each_combination(
                    &self.shares(file)?,
                    &mut Vec::new(),
                    1.0,
                    &mut |values, share| {
                        add(values, share, (1.0 - share).max(0.0).powf(rows));
                    },
                );
            }
            if partitions.len() > MAX_PARTITIONS {
                return Err(too_many_partitions());
            }
        }

        partitions.sort_unstable_keys();
        let finish = |(values, partition)| {
            self.narrowed(ForeseenPartition {
                values,
                ..partition
            })
        };
        Ok(partitions.into_iter().map(finish).collect())
    }

    /// Divides a file's rows by each field, within the limits on the work.
    fn shares(&self, file: &LiveDataFile) -> Result<Vec<Shares>> {
        let shares = self.fields.iter().map(|field| field.shares(file));
        let shares = shares.collect::<Result<Vec<_>>>()?;
        let pairs = shares.iter().fold(1_u64, |pairs, field| {
            pairs.saturating_mul(field.len() as u64)
        });
        if pairs > MAX_PARTITIONS as u64 {
            return Err(too_many_partitions());
        }
        self.pairs.set(self.pairs.get() + pairs);
        if self.pairs.get() > MAX_PAIRS {
            let detail = format!(
                "an estimate is limited to {} combinations of data file and new partition",
                count(MAX_PAIRS)
            );
            return Err(Problem::new(Cause::TooLarge, detail)
                .with_remedy("Use fewer buckets, or a coarser transform."));
        }
        Ok(shares)
    }

    /// Narrows the range of each followed column that the spec partitions by.
    fn narrowed(&self, mut partition: ForeseenPartition) -> ForeseenPartition {
        for (field, value) in self.fields.iter().zip(&partition.values) {
            for (column, range) in self.followed.iter().zip(&mut partition.ranges) {
                if field.term.source_ids == [column.field_id] {
                    field.narrow(range, value.as_ref());
                }
            }
        }
        partition
    }
}

/// Visits each way to follow `chosen` with one value of every field, and gives its share of rows.
fn for_each_combination(
    fields: &[Shares],
    chosen: &mut Vec<Option<Datum>>,
    share: f64,
    visit: &mut dyn FnMut(&[Option<Datum>], f64),
) {
    let Some((first, rest)) = fields.split_first() else {
        return visit(chosen, share);
    };
    for (value, value_share) in first {
        chosen.push(value.clone());
        for_each_combination(rest, chosen, share * value_share, visit);
        chosen.pop();
    }
}
