//! Chooses which manifests of a snapshot to read, where it has more than a browser tab can hold.

use icesonde_core::coverage::{LoadExtent, ManifestTotals};
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::manifest_list::ManifestFile;

use crate::pruning::Pruner;

/// The most that is loaded at once. A file takes about 200 bytes of a worker's 4 GiB, and a sort or
/// a second snapshot needs room too.
const LIMIT: ManifestTotals = ManifestTotals {
    files: 5_000_000,
    bytes: 4 << 30,
};
/// A sample is at most the limit divided by this, or else one manifest.
const SAMPLE_DIVISOR: u64 = 5;

/// What to read of a snapshot that is past the limit even under the row filter.
#[derive(Clone, Copy)]
pub enum SamplePolicy {
    /// A sample of its manifests is read.
    Allowed,
    /// Nothing is read.
    Forbidden,
}

/// The manifests of a list that are to be read.
pub(crate) struct ManifestChoice<'a> {
    /// Which part of the snapshot they are.
    pub extent: LoadExtent,
    /// Their rows, in the list's order.
    pub files: Vec<&'a ManifestFile>,
}

/// Adds up entries and bytes as the manifest list states them, so before a manifest is fetched.
fn listed_totals<'a>(files: impl IntoIterator<Item = &'a ManifestFile>) -> ManifestTotals {
    let mut totals = ManifestTotals::default();
    for file in files {
        let counts = [
            file.added_files_count,
            file.existing_files_count,
            file.deleted_files_count,
        ];
        for count in counts.into_iter().flatten() {
            totals.files = totals.files.saturating_add(count);
        }
        totals.bytes = totals
            .bytes
            .saturating_add(file.manifest_length.unwrap_or(0));
    }
    totals
}

fn fits_limit(totals: ManifestTotals) -> bool {
    totals.files <= LIMIT.files && totals.bytes <= LIMIT.bytes
}

fn fits_sample(totals: ManifestTotals) -> bool {
    totals.files <= LIMIT.files / SAMPLE_DIVISOR && totals.bytes <= LIMIT.bytes / SAMPLE_DIVISOR
}

/// Whether all these manifests may be loaded at once. A count that is unknown counts as 0.
pub fn is_within_limit(list: &[ManifestFile]) -> bool {
    fits_limit(listed_totals(list))
}

/// Fails if `needed` is past the limit, for work that cannot do with a part of it.
pub(crate) fn check(needed: &[ManifestFile]) -> Result<()> {
    if is_within_limit(needed) {
        return Ok(());
    }
    let detail = format!(
        "the snapshot's manifests list {}",
        listed_totals(needed).describe_excess(LIMIT)
    );
    Err(Problem::new(Cause::TooLarge, detail)
        .with_remedy("Filter by a partition column, so that fewer manifests can match."))
}

/// Chooses the first of these that is within the limit: the whole list, the manifests that `pruner`
/// keeps, a sample of those if that is allowed, or nothing.
pub(crate) fn choose<'a>(
    list: &'a [ManifestFile],
    pruner: Option<&Pruner>,
    policy: SamplePolicy,
) -> ManifestChoice<'a> {
    if is_within_limit(list) {
        return ManifestChoice {
            extent: LoadExtent::Whole,
            files: list.iter().collect(),
        };
    }

    let matching: Vec<_> = list
        .iter()
        .filter(|file| pruner.is_none_or(|pruner| pruner.keeps_manifest(file)))
        .collect();
    let needed = listed_totals(matching.iter().copied());
    if fits_limit(needed) {
        let listed = list.len() as u32;
        return ManifestChoice {
            extent: LoadExtent::Filtered { listed },
            files: matching,
        };
    }

    let sample = sample(&matching);
    let manifests = sample.len() as u32;
    match policy {
        SamplePolicy::Allowed if !sample.is_empty() => ManifestChoice {
            extent: LoadExtent::Sample { manifests },
            files: sample,
        },
        _ => ManifestChoice {
            extent: LoadExtent::Refused {
                needed,
                limit: LIMIT,
                sample: manifests,
            },
            files: Vec::new(),
        },
    }
}

/// Picks manifests evenly through the list, which is roughly in order of age.
fn sample<'a>(files: &[&'a ManifestFile]) -> Vec<&'a ManifestFile> {
    let loadable: Vec<_> = files
        .iter()
        .copied()
        .filter(|file| fits_limit(listed_totals([*file])))
        .collect();
    let spaced = |stride: usize| loadable.iter().copied().skip(stride / 2).step_by(stride);

    let mut stride = 1;
    while stride < loadable.len() && !fits_sample(listed_totals(spaced(stride))) {
        stride += stride.div_ceil(8);
    }
    spaced(stride).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(weights: impl IntoIterator<Item = (u64, u64)>) -> Vec<ManifestFile> {
        let file = |(files, bytes)| ManifestFile {
            existing_files_count: Some(files),
            manifest_length: Some(bytes),
            ..ManifestFile::default()
        };
        weights.into_iter().map(file).collect()
    }

    fn sampled(list: &[ManifestFile]) -> Vec<u64> {
        choose(list, None, SamplePolicy::Allowed)
            .files
            .iter()
            .filter_map(|file| file.existing_files_count)
            .collect()
    }

    #[test]
    fn bytes_count_as_well_as_files() {
        assert_eq!(
            choose(&list([(1, 1 << 29); 8]), None, SamplePolicy::Forbidden).extent,
            LoadExtent::Whole
        );
        let needed = ManifestTotals {
            files: 9,
            bytes: 9 << 29,
        };
        let refused = LoadExtent::Refused {
            needed,
            limit: LIMIT,
            sample: 1,
        };
        let too_large = list([(1, 1 << 29); 9]);
        let choice = choose(&too_large, None, SamplePolicy::Forbidden);
        assert_eq!((choice.extent, choice.files), (refused, Vec::new()));
    }

    #[test]
    fn a_sample_is_evenly_spaced_and_never_past_the_limit() {
        assert_eq!(
            sampled(&list((0..21).map(|index| (300_000 + index, 1)))),
            [300_003, 300_009, 300_015]
        );
        assert_eq!(
            sampled(&list([(3_000_000, 1), (u64::MAX, 1), (4_000_000, 1)])),
            [4_000_000]
        );
        assert!(matches!(
            choose(
                &list([(u64::MAX, u64::MAX); 2]),
                None,
                SamplePolicy::Allowed
            )
            .extent,
            LoadExtent::Refused { sample: 0, .. }
        ));
    }
}
