//! What a decoder works out about a manifest's entries, so that no view has to pass over them.

use icesonde_core::selection::FileKind;
use icesonde_core::totals::SnapshotTotals;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// With fewer entries for each partition, the totals would take more memory than they save time.
const MIN_ENTRIES_PER_PARTITION: usize = 4;

/// The summary of one manifest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ManifestSummary {
    /// The totals of each partition's live entries, or `None` if they are not kept.
    pub partition_totals: Option<Vec<(u32, SnapshotTotals)>>,
    /// For each entry, a hash of what identifies its file.
    pub file_hashes: Vec<u32>,
}

/// Adds up the totals of live entries, each of which comes with its partition's number. It gives
/// `None` if that would not pay for a manifest of this many entries and partitions.
pub(crate) fn sum_by_partition(
    entry_count: usize,
    partition_count: usize,
    live_entries: impl Iterator<Item = (u32, SnapshotTotals)>,
) -> Option<Vec<(u32, SnapshotTotals)>> {
    if entry_count < partition_count.saturating_mul(MIN_ENTRIES_PER_PARTITION) {
        return None;
    }
    let mut sums: Vec<_> = (0..partition_count as u32)
        .map(|partition| (partition, SnapshotTotals::default()))
        .collect();
    for (partition, totals) in live_entries {
        let (_, sum) = &mut sums[partition as usize];
        sum.add(&totals, FileKind::All);
    }
    Some(sums)
}

/// Hashes a file's path and, as the vectors of one Puffin file share its path, a vector's offset.
pub(crate) fn file_hash(path: &str, content_offset: Option<u64>) -> u32 {
    xxh3_64_with_seed(path.as_bytes(), content_offset.unwrap_or(0)) as u32
}
