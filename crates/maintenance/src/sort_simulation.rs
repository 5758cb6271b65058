//! The files that a sort or a z-order would write, foreseen by sorting made-up rows.
//!
//! The rows are drawn evenly from each file's ranges, each column on its own. Real ones are rarely
//! that even. They are ordered only within a partition of the default spec, as in a real rewrite.

use std::cmp::Ordering;

use icesonde_core::amount::saturating_sum;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::PartitionSpec;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::value_kind::ValueKind;

use crate::bin_pack::{BinPackPlanner, FileGroup, Forecast, Spread};
use crate::collect::bounds::{ColumnBounds, ValueRange};
use crate::context::SnapshotContext;
use crate::interpolation::{sample_by_weight, u64_at};
use crate::layout::{ColumnValues, ForeseenFile, ForeseenPartition, Layout, Repartitioner};
use crate::sort_forecast::forecast_group;

/// The most rows that are made up for one simulation.
const MAX_ROWS: u64 = 400_000;
/// The rows that stand for each new file number between these two.
const MIN_ROWS_PER_FILE: u64 = 8;
const MAX_ROWS_PER_FILE: u64 = 128;

static UNPARTITIONED: PartitionSpec = PartitionSpec {
    spec_id: 0,
    fields: Vec::new(),
};

/// How a simulated rewrite orders its rows.
#[derive(Clone, Copy, PartialEq)]
pub enum SortStrategy {
    /// The rows are sorted by the first column, then by the second, and so on.
    Sort,
    /// The rows are sorted by the interleaved bits of all the columns.
    ZOrder,
}

/// A rewrite of every selected partition that orders its rows.
pub struct SortRequest<'a> {
    /// The field ids of the columns to order by.
    pub keys: &'a [i32],
    /// How the rows are ordered by them.
    pub strategy: SortStrategy,
    /// The options by which the files are grouped and sized.
    pub planner: &'a BinPackPlanner,
    /// A filter whose reads the outcome's layout is to tell.
    pub filter: &'a Predicate,
}

/// What a sort or a z-order would leave of the selected partitions.
pub struct SortOutcome {
    /// The new files, with the ranges of the keys and of the filter's columns.
    pub layout: Layout,
    /// How many files Spark writes.
    pub new_files: Forecast,
    /// Whether any partition's rows are divided by the key. Keys that are spread unevenly then
    /// change the number of files.
    pub divides_rows: bool,
}

/// One made-up row: a value for each followed column, the keys first. `None` is null.
type Row = Vec<Option<Datum>>;

/// Rows that are made up from one range of each followed column.
struct RowSource {
    rows: u64,
    ranges: Vec<ValueRange>,
}

struct Simulation<'a> {
    /// The followed columns, the keys first.
    columns: Vec<ColumnValues<'a>>,
    keys: usize,
    strategy: SortStrategy,
    rows_per_file: u64,
}

/// Foresees the files after a rewrite, from the bounds of `columns`. Too many new files are an
/// error.
pub fn simulate_sort<'a>(
    context: &'a SnapshotContext<'a>,
    columns: &'a [ColumnBounds<'a>],
    request: &SortRequest,
) -> Result<SortOutcome> {
    let bounds_of = |id: &i32| columns.iter().find(|column| column.field_id == *id);
    let mut followed: Vec<_> = request.keys.iter().filter_map(bounds_of).collect();
    let keys = followed.len();
    let tested = request.filter.field_ids();
    followed.extend(
        tested
            .iter()
            .filter(|id| !request.keys.contains(id))
            .filter_map(bounds_of),
    );
    let values_of = |column: &&'a ColumnBounds<'a>| {
        let tests = request.filter.tests().into_iter();
        let named = tests
            .filter(|test| test.field_id == column.field_id)
            .flat_map(|test| test.op.values());
        ColumnValues::new(context, column, named.collect())
    };

    let plan = request.planner.plan(context, context.partitions())?;
    let simulation = Simulation {
        columns: followed.iter().map(values_of).collect(),
        keys,
        strategy: request.strategy,
        rows_per_file: sample_rows_per_file(plan.groups_to_rewrite())?,
    };
    let spec = context.default_spec().unwrap_or(&UNPARTITIONED);
    let followed_ids = followed.iter().map(|column| column.field_id).collect();
    let repartitioner = Repartitioner::new(context, spec, columns, followed, None);
    let mut outcome = SortOutcome {
        layout: Layout {
            spec: repartitioner.spec.clone(),
            columns: followed_ids,
            partitions: Vec::new(),
            files: Vec::new(),
        },
        new_files: Forecast::default(),
        divides_rows: plan.groups_to_rewrite().any(|group| group.output_files > 1),
    };

    let spread = Spread::new(context);
    for group in plan.groups_to_rewrite() {
        let partitions = repartitioner
            .spread(group.data_files())
            .map_err(|problem| {
                problem.with_remedy(
                    "First rewrite the files that use older partition specs, in Repartitioning.",
                )
            })?;
        let key_values = partitions
            .iter()
            .map(|partition| simulation.key_values(partition));
        let key_values = key_values.fold(1.0, f64::max);
        outcome.new_files = outcome.new_files
            + forecast_group(context, request.planner, &spread, group, key_values)?;
        simulation.add_group(group, partitions, &mut outcome.layout);
    }
    Ok(outcome)
}

/// Shares the limit on made-up rows among the new files of the groups that get several.
fn sample_rows_per_file<'a>(groups: impl Iterator<Item = &'a FileGroup>) -> Result<u64> {
    let file_counts = groups.map(|group| group.output_files);
    let sampled_files = saturating_sum(file_counts.filter(|count| *count > 1));

    let rows_per_file = (MAX_ROWS / sampled_files.max(1)).min(MAX_ROWS_PER_FILE);
    if rows_per_file < MIN_ROWS_PER_FILE {
        let max_files = MAX_ROWS / MIN_ROWS_PER_FILE;
        let detail = format!("an estimate is limited to {max_files} new files");
        return Err(Problem::new(Cause::TooLarge, detail)
            .with_remedy("Select a partition, or choose a larger target size."));
    }
    Ok(rows_per_file)
}

impl Simulation<'_> {
    /// Estimates how many different sort keys a partition has.
    fn key_values(&self, partition: &ForeseenPartition) -> f64 {
        let keys = self.columns.iter().zip(&partition.ranges).take(self.keys);
        let counts = keys.map(|(column, range)| match range {
            ValueRange::Between(range) => column.count_in(range),
            ValueRange::Unknown | ValueRange::Empty => 1.0,
        });
        counts.product()
    }

    /// Adds a group's files. Its rows are cut into equal ranges, and again between partitions.
    fn add_group(
        &self,
        group: &FileGroup,
        partitions: Vec<ForeseenPartition>,
        layout: &mut Layout,
    ) {
        let range_count = group.output_files as f64;
        let total_bytes = partitions
            .iter()
            .map(|partition| partition.bytes)
            .sum::<f64>()
            .max(1.0);
        let mut start = 0.0;
        for partition in partitions {
            // These count ranges from the group's first row.
            let length = range_count * partition.bytes / total_bytes;
            let inside =
                (start as u64 + 1)..((start + length).ceil() as u64).min(group.output_files);
            let cuts: Vec<_> = inside.map(|cut| (cut as f64 - start) / length).collect();
            start += length;

            let index = layout.partitions.len();
            if cuts.is_empty() {
                let count = partition.chance();
                layout.files.push(ForeseenFile {
                    partition: index,
                    count,
                    rows: partition.rows / count,
                    bytes: partition.bytes / count,
                    ranges: partition.ranges,
                });
            } else {
                let sources = self.row_sources(group, &partition);
                let count = (cuts.len() as u64 + 1) * self.rows_per_file;
                let rows = self.ordered_rows(&sources, count, group.amount.bytes);
                layout
                    .files
                    .extend(self.cut(&rows, &cuts, &partition, index));
            }
            layout.partitions.push(partition.values);
        }
    }

    /// Gives a partition's own files or, if its rows come from those of other specs, its ranges.
    fn row_sources(&self, group: &FileGroup, partition: &ForeseenPartition) -> Vec<RowSource> {
        if group.changes_spec {
            return vec![RowSource {
                rows: 1,
                ranges: partition.ranges.clone(),
            }];
        }
        let sources = group.data_files().map(|file| RowSource {
            rows: file.rows.max(1),
            ranges: self
                .columns
                .iter()
                .map(|column| column.bounds.value_range(file.entry_id))
                .collect(),
        });
        sources.collect()
    }

    /// Makes up `count` rows, more of them from a source with more rows, and orders them.
    fn ordered_rows(&self, sources: &[RowSource], count: u64, mut seed: u64) -> Vec<Row> {
        let draw_row = |source: &RowSource| {
            let values = self
                .columns
                .iter()
                .zip(&source.ranges)
                .map(|(column, range)| {
                    seed = seed.wrapping_add(1);
                    let range = match range {
                        ValueRange::Between(range) => range,
                        ValueRange::Unknown => column.range.as_ref()?,
                        ValueRange::Empty => return None,
                    };
                    Some(column.draw(range, pseudo_random(seed)))
                });
            values.collect()
        };
        let mut rows: Vec<Row> = sample_by_weight(sources, |source| source.rows, count)
            .map(draw_row)
            .collect();
        rows.sort_by(|left, right| self.compare(left, right));
        rows
    }

    fn compare(&self, left: &Row, right: &Row) -> Ordering {
        if self.strategy == SortStrategy::Sort {
            return left[..self.keys].cmp(&right[..self.keys]);
        }
        // Of interleaved bits, the column whose highest bit differs decides.
        let pairs = (0..self.keys).map(|index| {
            let kind = self.columns[index].bounds.kind;
            [left, right].map(|row| {
                row[index]
                    .as_ref()
                    .map_or(0, |value| z_order_bits(kind, value))
            })
        });
        match pairs.min_by_key(|[left, right]| (left ^ right).leading_zeros()) {
            Some([left, right]) => left.cmp(&right),
            None => Ordering::Equal,
        }
    }

    /// Cuts ordered rows into files at these fractions, but never between equal keys.
    fn cut(
        &self,
        rows: &[Row],
        cuts: &[f64],
        partition: &ForeseenPartition,
        index: usize,
    ) -> Vec<ForeseenFile> {
        let mut files = Vec::new();
        let mut start = 0;
        for fraction in cuts.iter().chain(&[1.0]) {
            let wanted = ((fraction * rows.len() as f64).round() as usize).min(rows.len());
            if wanted <= start {
                continue;
            }
            let is_equal = |row: &Row| self.compare(row, &rows[wanted - 1]).is_eq();
            let end = wanted + rows[wanted..].partition_point(is_equal);

            let range_of =
                |column: usize| self.range_in(rows, start..end, column, &partition.ranges[column]);
            let share = (end - start) as f64 / rows.len() as f64;
            files.push(ForeseenFile {
                partition: index,
                count: 1.0,
                rows: share * partition.rows,
                bytes: share * partition.bytes,
                ranges: (0..self.columns.len()).map(range_of).collect(),
            });
            start = end;
        }
        files
    }

    /// Gives a column's range in some of a partition's rows. `whole` is its range in them all.
    fn range_in(
        &self,
        rows: &[Row],
        part: std::ops::Range<usize>,
        column: usize,
        whole: &ValueRange,
    ) -> ValueRange {
        let values = &self.columns[column];
        if values.is_truncated() || values.range.is_none() {
            return whole.clone();
        }
        let drawn = rows[part.clone()]
            .iter()
            .filter_map(|row| row[column].as_ref());
        let (Some(mut lower), Some(mut upper)) = (drawn.clone().min(), drawn.max()) else {
            return ValueRange::Empty;
        };

        // The few made-up rows leave gaps in a sorted column, which its real values would fill.
        if column == 0 && self.strategy == SortStrategy::Sort && !values.has_few_values() {
            let is_first = part.start == 0 || rows[part.start - 1][0].is_none();
            let next = rows.get(part.end).and_then(|row| row[0].as_ref());
            if let ValueRange::Between([least, greatest]) = whole {
                lower = if is_first { least } else { lower };
                upper = if next.is_none() { greatest } else { upper };
            }
            let before_next = match next {
                Some(Datum::Long(next)) => Some(Datum::Long(next.saturating_sub(1))),
                next => next.cloned(),
            };
            let upper = before_next.into_iter().fold(upper.clone(), Datum::max);
            return ValueRange::Between([lower.clone(), upper]);
        }
        ValueRange::Between([lower.clone(), upper.clone()])
    }
}

/// Returns a number from 0 to 1 that depends only on `seed`, by SplitMix64's mixing.
fn pseudo_random(seed: u64) -> f64 {
    let mut bits = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits >> 11) as f64 / (1_u64 << 53) as f64
}

/// Returns eight bytes that sort as the value does, with a time in seconds, as Spark makes them.
fn z_order_bits(kind: ValueKind, value: &Datum) -> u64 {
    let flip_sign = |number: i64| number.cast_unsigned() ^ (1 << 63);
    match (kind, value) {
        (ValueKind::Timestamp { unit, utc: true }, Datum::Long(time)) => {
            flip_sign(time.div_euclid(unit.per_second()))
        }
        (_, Datum::Long(number)) => flip_sign(*number),
        (_, Datum::Double(number)) => flip_sign(number.sort_key()),
        (_, Datum::Decimal(number)) => flip_sign(*number as i64),
        (_, Datum::Boolean(flag)) => u64::from(*flag) << 63,
        (_, Datum::Bytes(bytes)) => u64_at(bytes, 0),
    }
}
