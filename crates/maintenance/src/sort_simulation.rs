//! The files that a sort or a z-order would write, foreseen by sorting made-up rows.
//!
//! The rows are drawn evenly from each file's ranges, each column on its own. Real ones are rarely that even.

use std::cmp::Ordering;

use icesonde_core::amount::total;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind::ValueKind;

use crate::bin_pack::BinPackPlanner;
use crate::collect::bounds::{ColumnBounds, ValueRange};
use crate::context::SnapshotContext;
use crate::data_file::LiveDataFile;
use crate::interpolation::{between, sample_by_weight, u64_at};
use crate::overlap::FileRange;

const MAX_ROWS: u64 = 400_000;
const ROWS_PER_FILE: std::ops::RangeInclusive<u64> = 8..=128;

#[derive(Clone, Copy, PartialEq)]
pub enum SortStrategy {
    Sort,
    ZOrder,
}

/// A number from 0 to 1 that depends only on `seed`, by SplitMix64's mixing.
fn pseudo_random(seed: u64) -> f64 {
    let stir = |bits: u64, shift: u32, factor: u64| (bits ^ (bits >> shift)).wrapping_mul(factor);
    let bits = stir(
        stir(
            seed.wrapping_mul(0x9e37_79b9_7f4a_7c15),
            30,
            0xbf58_476d_1ce4_e5b9,
        ),
        27,
        0x94d0_49bb_1331_11eb,
    );
    (bits >> 11) as f64 / (1_u64 << 53) as f64
}

/// As Spark makes it: eight bytes that sort as the value does, with a time in seconds.
fn z_key(kind: ValueKind, value: &Datum) -> u64 {
    let signed = |number: i64| number.cast_unsigned() ^ (1 << 63);
    match (kind, value) {
        (ValueKind::Timestamp { unit, utc: true }, Datum::Long(time)) => {
            signed(time.div_euclid(unit.per_second()))
        }
        (_, Datum::Long(number)) => signed(*number),
        (_, Datum::Double(number)) => signed(number.rank()),
        (_, Datum::Decimal(number)) => signed(*number as i64),
        (_, Datum::Boolean(flag)) => u64::from(*flag) << 63,
        (_, Datum::Bytes(bytes)) => u64_at(bytes, 0),
    }
}

/// As their interleaved bits compare: the column whose highest bit differs decides.
fn z_cmp(columns: &[&ColumnBounds], a: &[Datum], b: &[Datum]) -> Ordering {
    let keys = columns
        .iter()
        .zip(a.iter().zip(b))
        .map(|(column, (a, b))| (z_key(column.kind, a), z_key(column.kind, b)));
    keys.min_by_key(|(a, b)| (a ^ b).leading_zeros())
        .map_or(Ordering::Equal, |(a, b)| a.cmp(&b))
}

fn min_and_max<'a>(values: impl Iterator<Item = &'a Datum> + Clone) -> Option<[Datum; 2]> {
    Some([values.clone().min()?.clone(), values.max()?.clone()])
}

fn range_over<'a>(
    column: &ColumnBounds,
    files: impl Iterator<Item = &'a LiveDataFile>,
) -> Option<[Datum; 2]> {
    let ranges = files.filter_map(|file| {
        if let ValueRange::Between(range) = column.extent(file.place) {
            Some(range)
        } else {
            None
        }
    });
    ranges.reduce(|[least, most], [lower, upper]| [least.min(lower), most.max(upper)])
}

/// A column to order by, with its range over all files.
pub struct SortColumn<'a> {
    column: &'a ColumnBounds<'a>,
    range: [Datum; 2],
}

impl<'a> SortColumn<'a> {
    /// None if no file has bounds for it.
    pub fn of(context: &SnapshotContext, column: &'a ColumnBounds<'a>) -> Option<Self> {
        Some(Self {
            column,
            range: range_over(column, context.files())?,
        })
    }
}

/// For each key, the files after rewriting every partition.
pub fn resorted(
    context: &SnapshotContext,
    keys: &[SortColumn],
    strategy: SortStrategy,
    planner: &BinPackPlanner,
) -> Result<Vec<Vec<FileRange>>> {
    let outputs =
        |files: &[LiveDataFile]| planner.outputs(total(files.iter().map(|file| file.size)));
    let cut = total(
        context
            .partitions()
            .map(|(_, files)| outputs(files))
            .filter(|count| *count > 1),
    );
    let rows_per_file = (MAX_ROWS / cut.max(1)).min(*ROWS_PER_FILE.end());
    if rows_per_file < *ROWS_PER_FILE.start() {
        let detail = format!(
            "an estimate is limited to {} new files",
            MAX_ROWS / ROWS_PER_FILE.start()
        );
        return Err(Problem::new(Cause::TooLarge, detail)
            .remedy("Select a partition, or choose a larger target size."));
    }
    let (columns, whole_ranges): (Vec<&ColumnBounds>, Vec<_>) =
        keys.iter().map(|key| (key.column, &key.range)).unzip();

    let mut pieces = Vec::from_iter(columns.iter().map(|_| Vec::new()));
    for (partition, files) in context.partitions() {
        let count = outputs(files);
        let (size, rows) = (
            total(files.iter().map(|file| file.size)) / count,
            total(files.iter().map(|file| file.rows)) / count,
        );
        let piece = |range: Option<_>| FileRange {
            partition,
            size,
            rows,
            extent: range.map_or(ValueRange::Unknown, ValueRange::Between),
        };
        if count == 1 {
            pieces
                .iter_mut()
                .zip(&columns)
                .for_each(|(own, column)| own.push(piece(range_over(column, files.iter()))));
            continue;
        }
        let mut seed = size;
        let draw = |file: &LiveDataFile| {
            let value = |(column, whole): (&&ColumnBounds, &[Datum; 2])| {
                seed = seed.wrapping_add(1);
                match column.extent(file.place) {
                    ValueRange::Between(range) => between(&range, pseudo_random(seed)),
                    _ => between(whole, pseudo_random(seed)),
                }
            };
            Vec::from_iter(columns.iter().zip(whole_ranges.iter().copied()).map(value))
        };
        let mut drawn: Vec<_> =
            sample_by_weight(files, |file| file.rows.max(1), count * rows_per_file)
                .map(draw)
                .collect();
        drawn.sort_by(|a, b| {
            if strategy == SortStrategy::Sort {
                a.cmp(b)
            } else {
                z_cmp(&columns, a, b)
            }
        });
        for file in drawn.chunks(rows_per_file as usize) {
            pieces.iter_mut().enumerate().for_each(|(place, own)| {
                own.push(piece(min_and_max(file.iter().map(|row| &row[place]))))
            });
        }
    }
    Ok(pieces)
}
