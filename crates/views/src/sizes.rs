//! Works out how file sizes are spread.

use icesonde_core::Result;
use icesonde_core::amount::{percentile, saturating_sum};
use icesonde_core::coverage::Coverage;
use icesonde_core::selection::{FileKind, FileScope};
use icesonde_protocol::report::{SizeBucket, SizeReport};
use icesonde_table::live_files::{EntryFilter, LiveFiles};
use icesonde_table::properties::target_size;
use icesonde_table::table::Table;

/// A file is small if it is under the target size divided by this, as Amoro defines a fragment.
const SMALL_FRACTION: u64 = 8;
/// Doublings are split only as far as gives at most this many buckets.
const MAX_SPLIT_BUCKETS: u32 = 26;
/// The percentiles that a report gives.
const PERCENTS: [u8; 8] = [0, 10, 25, 50, 75, 90, 99, 100];

/// The file size that a chart compares its files with.
#[derive(Clone, Copy)]
pub(crate) struct ChartTarget {
    pub bytes: u64,
    /// False if it is only Iceberg's default.
    pub is_set: bool,
}

/// Charts the sizes of delete files for `FileKind::Deletes`, and else those of data files.
///
/// A selected range of sizes does not narrow its own chart.
pub(crate) fn size_report(table: &Table, scope: &FileScope, kind: FileKind) -> Result<SizeReport> {
    let kind = match kind {
        FileKind::Deletes => FileKind::Deletes,
        _ => FileKind::Data,
    };
    let live = LiveFiles::in_scope(table, scope)?;
    let filter = EntryFilter {
        size: None,
        ..live.entry_filter(&scope.selection, kind)?
    };

    let mut sizes = Vec::new();
    live.for_each(&filter, |_, manifest, entry| {
        sizes.push(manifest.content_size(entry))
    });
    sizes.sort_unstable();

    let size = target_size(table, kind);
    let target = ChartTarget {
        bytes: size.bytes,
        is_set: size.is_set_by_table,
    };
    Ok(size_distribution(&sizes, &sizes, target, live.coverage))
}

/// Charts `sizes` in buckets that reach from the first to the last of `span`. Both must be sorted.
pub(crate) fn size_distribution(
    sizes: &[u64],
    span: &[u64],
    target: ChartTarget,
    coverage: Coverage,
) -> SizeReport {
    let small_size = target.bytes / SMALL_FRACTION;
    let percentiles = PERCENTS.iter().filter_map(|rank| {
        let size = percentile(sizes, *rank)?;
        Some((*rank, size.round() as u64))
    });
    SizeReport {
        coverage,
        buckets: buckets(sizes, span, target.bytes),
        files: sizes.len() as u64,
        target: target.bytes,
        target_is_set: target.is_set,
        small_size,
        small_files: sizes.partition_point(|size| *size < small_size) as u64,
        percentiles: percentiles.collect(),
    }
}

/// Makes a bucket for each doubling of the size, or up to three where there are few doublings.
fn buckets(sorted: &[u64], span: &[u64], target: u64) -> Vec<SizeBucket> {
    let (Some(least), Some(most)) = (span.first(), span.last()) else {
        return Vec::new();
    };
    let power_of_two = |size: u64| size.max(1).ilog2();
    let first_power = power_of_two(*least).min(power_of_two(target).saturating_sub(4));
    let end_power = power_of_two(*most).max(power_of_two(target)) + 1;
    let parts = if first_power < 4 {
        1
    } else {
        (MAX_SPLIT_BUCKETS / (end_power - first_power)).clamp(1, 3)
    };

    let count_below = |limit: u64| sorted.partition_point(|size| *size < limit);
    let bucket = |step: u32| {
        let sizes = bucket_edge(step, parts)..bucket_edge(step + 1, parts);
        let inside = &sorted[count_below(sizes.start)..count_below(sizes.end)];
        SizeBucket {
            sizes,
            files: inside.len() as u64,
            bytes: saturating_sum(inside.iter().copied()),
        }
    };
    (first_power * parts..end_power * parts)
        .map(bucket)
        .collect()
}

/// Returns 2 to the power of `step / parts`, but 0 for the first step, so that empty files count.
fn bucket_edge(step: u32, parts: u32) -> u64 {
    if step == 0 {
        return 0;
    }
    let doubling = (1_u64 << (step / parts)) as f64;
    let fraction = f64::from(step % parts) / f64::from(parts);
    (doubling * fraction.exp2()).round() as u64
}
