//! Which manifests of a snapshot are read, where it has more than a tab can hold.

use icesonde_core::coverage::{LoadExtent, ManifestTotals};
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::manifest_list::ManifestFile;

use crate::pruning::Pruner;

/// A file takes about 200 bytes of a worker's 4 GiB, and a sort or a second snapshot needs room too.
const LIMIT: ManifestTotals = ManifestTotals {
    files: 5_000_000,
    bytes: 4 << 30,
};
/// A sample is at most the limit divided by this, or else one manifest.
const SAMPLE_DIVISOR: u64 = 5;

/// As the manifest list states it, so that it is known before a manifest is fetched.
fn listed_totals<'a>(files: impl IntoIterator<Item = &'a ManifestFile>) -> ManifestTotals {
    files
        .into_iter()
        .fold(ManifestTotals::default(), |sum, file| {
            let counts = [
                file.added_files_count,
                file.existing_files_count,
                file.deleted_files_count,
            ];
            ManifestTotals {
                files: counts
                    .into_iter()
                    .flatten()
                    .fold(sum.files, u64::saturating_add),
                bytes: sum.bytes.saturating_add(file.manifest_length.unwrap_or(0)),
            }
        })
}

fn fits(weight: ManifestTotals, divisor: u64) -> bool {
    weight.files <= LIMIT.files / divisor && weight.bytes <= LIMIT.bytes / divisor
}

pub fn is_within_limit(list: &[ManifestFile]) -> bool {
    fits(listed_totals(list), 1)
}

/// For work that cannot do with a part.
pub(crate) fn check(needed: &[ManifestFile]) -> Result<()> {
    if is_within_limit(needed) {
        return Ok(());
    }
    let detail = format!(
        "its manifests list {}",
        listed_totals(needed).against(LIMIT)
    );
    Err(Problem::new(Cause::TooLarge, detail)
        .remedy("Filter by a partition column, so that fewer manifests can match."))
}

pub(crate) fn choose<'a>(
    list: &'a [ManifestFile],
    pruner: Option<&Pruner>,
    allows_sample: bool,
) -> (LoadExtent, Vec<&'a ManifestFile>) {
    if is_within_limit(list) {
        return (LoadExtent::Whole, list.iter().collect());
    }
    let matching: Vec<_> = list
        .iter()
        .filter(|file| pruner.is_none_or(|pruner| pruner.keeps_manifest(file)))
        .collect();
    let needed = listed_totals(matching.iter().copied());
    if fits(needed, 1) {
        return (
            LoadExtent::Filtered {
                listed: list.len() as u32,
            },
            matching,
        );
    }
    let sample = sample(&matching);
    match allows_sample && !sample.is_empty() {
        true => (
            LoadExtent::Sample {
                manifests: sample.len() as u32,
            },
            sample,
        ),
        false => (
            LoadExtent::Refused {
                needed,
                limit: LIMIT,
                sample: sample.len() as u32,
            },
            Vec::new(),
        ),
    }
}

/// Evenly spaced through the list, which is roughly in order of age.
fn sample<'a>(all: &[&'a ManifestFile]) -> Vec<&'a ManifestFile> {
    let all: Vec<_> = all
        .iter()
        .copied()
        .filter(|file| fits(listed_totals([*file]), 1))
        .collect();
    let (mut stride, spaced) = (1, |stride: usize| {
        all.iter().copied().skip(stride / 2).step_by(stride)
    });
    while stride < all.len() && !fits(listed_totals(spaced(stride)), SAMPLE_DIVISOR) {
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
        choose(list, None, true)
            .1
            .iter()
            .filter_map(|file| file.existing_files_count)
            .collect()
    }

    #[test]
    fn bytes_count_as_well_as_files() {
        assert_eq!(
            choose(&list([(1, 1 << 29); 8]), None, false).0,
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
        assert_eq!(
            choose(&list([(1, 1 << 29); 9]), None, false),
            (refused, Vec::new())
        );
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
            choose(&list([(u64::MAX, u64::MAX); 2]), None, true).0,
            LoadExtent::Refused { sample: 0, .. }
        ));
    }
}
