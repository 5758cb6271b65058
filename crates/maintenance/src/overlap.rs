//! How files' ranges of one column overlap, and what a lookup opens because of it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use icesonde_core::amount::{share, total};
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::Transform;

use crate::collect::bounds::{ColumnBounds, ValueRange};
use crate::interpolation::sample_by_weight;
pub use crate::interpolation::{between, part_of};

const PROBES: u64 = 512;
/// Its multiples spread evenly over 0 to 1.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

/// A file, real or foreseen.
pub struct FileRange {
    pub partition: u32,
    pub size: u64,
    pub rows: u64,
    pub extent: ValueRange,
}

/// What looking up one value opens, as a mean over values that are spread evenly through each file's range.
#[derive(Clone, Copy, Default)]
pub struct LookupCost {
    pub files: f64,
    pub file_share: f64,
    pub byte_share: f64,
}

impl FileRange {
    pub fn range(&self) -> Option<&[Datum; 2]> {
        if let ValueRange::Between(range) = &self.extent {
            Some(range)
        } else {
            None
        }
    }
}

/// A lookup opens every file with no bounds, and in a table that is bucketed by the column, only one bucket.
pub fn lookup(column: &ColumnBounds, pieces: &[FileRange]) -> LookupCost {
    let drawn = sample_by_weight(
        pieces,
        |piece| piece.range().map_or(0, |_| piece.rows.max(1)),
        PROBES,
    )
    .filter_map(FileRange::range);
    let mut probes: Vec<_> = drawn
        .zip(1..)
        .map(|(range, step)| between(range, (f64::from(step) * GOLDEN_RATIO).fract()))
        .collect();
    probes.sort_unstable();
    let count = probes.len().max(1);

    // For each bucket, how many of the probes before each one fall into it.
    let (mut buckets, mut opened) = (HashMap::new(), [0.0, 0.0]);
    for alike in pieces.chunk_by(|a, b| a.partition == b.partition) {
        let bucket = column.partition_value(alike[0].partition, |one| {
            matches!(one, Transform::Bucket(_))
        });
        let before = buckets.entry(bucket).or_insert_with(|| {
            let falls_in = |probe: &Datum| {
                bucket.is_none_or(|(transform, own)| {
                    transform
                        .apply(column.kind, probe)
                        .is_none_or(|its| Some(&its) == own)
                })
            };
            let mut before = vec![0_u32];
            (0..count).for_each(|place| {
                before.push(before[place] + u32::from(probes.get(place).is_none_or(falls_in)))
            });
            before
        });
        for piece in alike {
            let (first, end) = match &piece.extent {
                ValueRange::Between([lower, upper]) => (
                    probes.partition_point(|probe| probe < lower),
                    probes.partition_point(|probe| probe <= upper),
                ),
                ValueRange::Unknown => (0, count),
                ValueRange::Empty => continue,
            };
            let chance = f64::from(before[end] - before[first]) / count as f64;
            opened = [opened[0] + chance, opened[1] + chance * piece.size as f64];
        }
    }
    let bytes = total(pieces.iter().map(|piece| piece.size));
    LookupCost {
        files: opened[0],
        file_share: opened[0] * share(1, pieces.len() as u64),
        byte_share: opened[1] * share(1, bytes),
    }
}

/// For each range, by lower bound, how many reach that bound, its own too. `ends_before` takes an upper and a lower.
pub fn depths<'a>(
    ranges: impl Iterator<Item = &'a [Datum; 2]>,
    ends_before: impl Fn(&Datum, &Datum) -> bool,
) -> Vec<(&'a [Datum; 2], u64)> {
    let (mut ranges, mut open) = (Vec::from_iter(ranges), BinaryHeap::<Reverse<&Datum>>::new());
    ranges.sort_unstable();
    let depth = |range: &'a [Datum; 2]| {
        while open
            .peek()
            .is_some_and(|Reverse(upper)| ends_before(upper, &range[0]))
        {
            open.pop();
        }
        open.push(Reverse(&range[1]));
        (range, open.len() as u64)
    };
    ranges.into_iter().map(depth).collect()
}
