//! How file sizes are spread.

use icesonde_core::Result;
use icesonde_core::amount::{add_to, percentile};
use icesonde_core::coverage::Coverage;
use icesonde_core::selection::{FileKind, FileScope};
use icesonde_protocol::report::{SizeBucket, SizeReport};
use icesonde_table::live_files::{EntryFilter, LiveFiles};
use icesonde_table::properties::target_size;
use icesonde_table::table::Table;

/// As Amoro defines a fragment.
const SMALL_FRACTION: u64 = 8;
const MAX_SPLIT_BUCKETS: u32 = 26;
const PERCENTS: [u8; 8] = [0, 10, 25, 50, 75, 90, 99, 100];

/// Of delete files for `FileKind::Deletes`, and else of data files. Selected sizes do not narrow their own chart.
pub(crate) fn size_report(table: &Table, scope: &FileScope, kind: FileKind) -> Result<SizeReport> {
    let kind = if kind == FileKind::Deletes {
        kind
    } else {
        FileKind::Data
    };
    let live = LiveFiles::in_scope(table, scope)?;
    let mut sizes = Vec::new();
    let filter = EntryFilter {
        size: None,
        ..live.filter(&scope.selection, kind)?
    };
    live.for_each(&filter, |_, manifest, entry| {
        sizes.push(manifest.content_size(entry))
    });
    sizes.sort_unstable();
    Ok(size_distribution(
        &sizes,
        &sizes,
        target_size(table, kind),
        live.coverage,
    ))
}

/// Both are sorted. The buckets span the first and the last of `span`.
pub(crate) fn size_distribution(
    sizes: &[u64],
    span: &[u64],
    (target, target_is_set): (u64, bool),
    coverage: Coverage,
) -> SizeReport {
    let small_size = target / SMALL_FRACTION;
    SizeReport {
        coverage,
        buckets: buckets(sizes, span, target),
        files: sizes.len() as u64,
        target,
        target_is_set,
        small_size,
        small_files: sizes.partition_point(|size| *size < small_size) as u64,
        percentiles: PERCENTS
            .iter()
            .filter_map(|p| Some((*p, percentile(sizes, *p)?.round() as u64)))
            .collect(),
    }
}

/// Doublings, each split further where there are few of them.
fn buckets(sorted: &[u64], span: &[u64], target: u64) -> Vec<SizeBucket> {
    let (Some(least), Some(most)) = (span.first(), span.last()) else {
        return Vec::new();
    };
    let power = |size: u64| size.max(1).ilog2();
    let (first, end) = (
        power(*least).min(power(target).saturating_sub(4)),
        power(*most).max(power(target)) + 1,
    );
    let parts = if first < 4 {
        1
    } else {
        (MAX_SPLIT_BUCKETS / (end - first)).clamp(1, 3)
    };
    let edge = |step: u32| match (step / parts, step % parts) {
        (0, 0) => 0,
        (power, part) => {
            ((1_u64 << power) as f64 * (f64::from(part) / f64::from(parts)).exp2()).round() as u64
        }
    };
    let below = |size: u64| sorted.partition_point(|other| *other < size);
    let bucket = |step: u32| {
        let sizes = edge(step)..edge(step + 1);
        let inside = &sorted[below(sizes.start)..below(sizes.end)];
        let mut bytes = 0;
        inside.iter().for_each(|size| add_to(&mut bytes, *size));
        SizeBucket {
            sizes,
            files: inside.len() as u64,
            bytes,
        }
    };
    (first * parts..end * parts).map(bucket).collect()
}
