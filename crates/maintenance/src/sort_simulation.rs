//! The files that a sort or a z-order would write, foreseen by sorting made-up rows.
//!
//! The rows are drawn evenly from each file's ranges, each column on its own. Real ones are rarely
//! that even.

use std::cmp::Ordering;

use icesonde_core::amount::saturating_sum;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind::ValueKind;

use crate::bin_pack::BinPackPlanner;
use crate::collect::bounds::{ColumnBounds, ValueRange};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::interpolation::{interpolate, sample_by_weight, u64_at};
use crate::overlap::FileRange;

/// The most rows that are made up for one simulation.
const MAX_ROWS: u64 = 400_000;
/// The rows that stand for each new file number between these two.
const MIN_ROWS_PER_FILE: u64 = 8;
const MAX_ROWS_PER_FILE: u64 = 128;

/// How a simulated rewrite orders its rows.
#[derive(Clone, Copy, PartialEq)]
pub enum SortStrategy {
    /// The rows are sorted by the first column, then by the second, and so on.
    Sort,
    /// The rows are sorted by the interleaved bits of all the columns.
    ZOrder,
}

/// A column to order by, with its range over all files.
pub struct SortColumn<'a> {
    column: &'a ColumnBounds<'a>,
    range: [Datum; 2],
}

impl<'a> SortColumn<'a> {
    /// Finds the column's range over the selected files, or returns `None` if none has bounds.
    pub fn new(context: &SnapshotContext, column: &'a ColumnBounds<'a>) -> Option<Self> {
        Some(Self {
            column,
            range: range_over(column, context.data_files())?,
        })
    }

    /// Makes up a value in the file's range or, if it has none, in that of all files.
    fn draw(&self, file: &LiveDataFile, seed: u64) -> Datum {
        let fraction = pseudo_random(seed);
        match self.column.value_range(file.entry_id) {
            ValueRange::Between(range) => interpolate(&range, fraction),
            _ => interpolate(&self.range, fraction),
        }
    }
}

/// Foresees the files after a rewrite of every selected partition. For each of `keys`, it returns
/// all those files with their ranges of that column. Too many new files are an error.
pub fn simulate_sort(
    context: &SnapshotContext,
    keys: &[SortColumn],
    strategy: SortStrategy,
    planner: &BinPackPlanner,
) -> Result<Vec<Vec<FileRange>>> {
    let rows_per_file = sample_rows_per_file(context, planner)?;

    let mut files_by_key: Vec<_> = keys.iter().map(|_| Vec::new()).collect();
    for (partition, files) in context.partitions() {
        let file_count = planner.output_file_count(total_size(files));
        let size = total_size(files) / file_count;
        let rows = saturating_sum(files.iter().map(|file| file.rows)) / file_count;
        let new_file = |range: Option<[Datum; 2]>| FileRange {
            partition,
            size,
            rows,
            values: range.map_or(ValueRange::Unknown, ValueRange::Between),
        };

        // A partition that becomes one file keeps its ranges, whatever the order.
        if file_count == 1 {
            for (new_files, key) in files_by_key.iter_mut().zip(keys) {
                new_files.push(new_file(range_over(key.column, files.iter())));
            }
            continue;
        }

        let mut sample = draw_rows(keys, files, file_count * rows_per_file, size);
        sample.sort_by(|left, right| match strategy {
            SortStrategy::Sort => left.cmp(right),
            SortStrategy::ZOrder => compare_in_z_order(keys, left, right),
        });
        for file_rows in sample.chunks(rows_per_file as usize) {
            for (index, new_files) in files_by_key.iter_mut().enumerate() {
                let values = file_rows.iter().map(|row| &row[index]);
                new_files.push(new_file(min_and_max(values)));
            }
        }
    }
    Ok(files_by_key)
}

/// Shares the limit on made-up rows among the new files of the partitions that get several.
fn sample_rows_per_file(context: &SnapshotContext, planner: &BinPackPlanner) -> Result<u64> {
    let file_counts = context
        .partitions()
        .map(|(_, files)| planner.output_file_count(total_size(files)));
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

/// Makes up `count` rows of the key columns, more of them from a file with more rows.
fn draw_rows(
    keys: &[SortColumn],
    files: &[LiveDataFile],
    count: u64,
    mut seed: u64,
) -> Vec<Vec<Datum>> {
    let draw_row = |file: &LiveDataFile| {
        let values = keys.iter().map(|key| {
            seed = seed.wrapping_add(1);
            key.draw(file, seed)
        });
        values.collect()
    };
    sample_by_weight(files, |file| file.rows.max(1), count)
        .map(draw_row)
        .collect()
}

/// Returns a number from 0 to 1 that depends only on `seed`, by SplitMix64's mixing.
fn pseudo_random(seed: u64) -> f64 {
    let mut bits = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits >> 11) as f64 / (1_u64 << 53) as f64
}

/// Compares two rows as their interleaved bits would: the column whose highest bit differs decides.
fn compare_in_z_order(keys: &[SortColumn], left: &[Datum], right: &[Datum]) -> Ordering {
    let pairs = keys
        .iter()
        .zip(left.iter().zip(right))
        .map(|(key, (left, right))| {
            let kind = key.column.kind;
            (z_order_bits(kind, left), z_order_bits(kind, right))
        });
    match pairs.min_by_key(|(left, right)| (left ^ right).leading_zeros()) {
        Some((left, right)) => left.cmp(&right),
        None => Ordering::Equal,
    }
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

fn total_size(files: &[LiveDataFile]) -> u64 {
    saturating_sum(files.iter().map(|file| file.size))
}

fn min_and_max<'a>(values: impl Iterator<Item = &'a Datum> + Clone) -> Option<[Datum; 2]> {
    Some([values.clone().min()?.clone(), values.max()?.clone()])
}

/// Returns the column's range over those of the files that have bounds for it.
fn range_over<'a>(
    column: &ColumnBounds,
    files: impl Iterator<Item = &'a LiveDataFile>,
) -> Option<[Datum; 2]> {
    files
        .filter_map(|file| match column.value_range(file.entry_id) {
            ValueRange::Between(range) => Some(range),
            _ => None,
        })
        .reduce(|[min, max], [lower, upper]| [min.min(lower), max.max(upper)])
}
