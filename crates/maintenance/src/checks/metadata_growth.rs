//! Checks on what piles up when a table is not looked after: manifests, snapshots and orphans.

use std::collections::BTreeMap;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, saturating_sum, share};
use icesonde_spec::manifest_list::ManifestContent;
use icesonde_table::properties::property;

use crate::context::SnapshotContext;
use crate::expire_snapshots::{
    ExpireSnapshots, Expiry, FreedFiles, TRINO_MIN_RETENTION_MS, configured_retention,
    find_freed_files,
};
use crate::storage_breakdown::{ObjectUse, StorageBreakdown};

/// Manifests are too many only if merging them would save at least this many.
pub const MIN_MANIFESTS_SAVED: u64 = 100;

/// Snapshots that could expire are a fault once there are this many, whatever they hold.
pub const MIN_STALE_SNAPSHOTS: u64 = 100;

/// A metadata file is too large from this many bytes.
pub const LARGE_METADATA_BYTES: u64 = 4 << 20;

/// Waste that is a fault in a table of any size. Both figures hold for orphans, and the bytes also
/// for the files that only stale snapshots need.
pub const LARGE_WASTE: Amount = Amount {
    files: 1000,
    bytes: 10 << 30,
};

/// Stale snapshots are a fault if they alone need this share of the stored bytes.
const MIN_REPLACED_SHARE: f64 = 0.2;

/// Orphans are a fault if they are this share of the listed bytes.
const MIN_ORPHAN_SHARE: f64 = 0.05;

/// Iceberg's default for `commit.manifest.target-size-bytes`.
const DEFAULT_MANIFEST_TARGET: u64 = 8 << 20;

/// How many manifests a snapshot has, and how many would do.
pub struct ManifestCount {
    /// The number and the size of the manifests that it has.
    pub current: Amount,
    /// How many manifests of the target size would hold the same entries.
    pub after_merge: u64,
    /// The size of a full manifest, in bytes.
    pub target_size: u64,
    /// The ids of the partition specs whose manifests can be merged.
    pub mergeable_specs: Vec<i32>,
}

impl ManifestCount {
    /// Measures by the manifest list alone. An invalid target size is an error.
    pub fn measure(context: &SnapshotContext) -> Result<Self> {
        let target = property(context.table, "commit.manifest.target-size-bytes")?
            .unwrap_or(DEFAULT_MANIFEST_TARGET)
            .max(1);

        // Only manifests of one spec and one content can be merged.
        let mut groups = BTreeMap::<_, Amount>::new();
        for file in context.manifest_list.iter() {
            let spec_id = file.partition_spec_id.unwrap_or(0);
            let is_data = file.content == ManifestContent::Data;
            let group = groups.entry((spec_id, is_data)).or_default();
            group.add_file(file.manifest_length.unwrap_or(0));
        }

        let merged_count = |group: &Amount| group.bytes.div_ceil(target).clamp(1, group.files);
        let mut specs: Vec<_> = groups
            .iter()
            .filter(|(_, group)| merged_count(group) < group.files)
            .map(|((spec_id, _), _)| *spec_id)
            .collect();
        specs.dedup();

        Ok(Self {
            current: groups.values().copied().sum(),
            after_merge: saturating_sum(groups.values().map(merged_count)),
            target_size: target,
            mergeable_specs: specs,
        })
    }

    /// Tells whether merging would save enough to report: many manifests, and three quarters.
    pub fn is_fault(&self) -> bool {
        self.current.files - self.after_merge >= MIN_MANIFESTS_SAVED.max(self.after_merge * 3)
    }
}

/// Plans an expiry under the table's own settings. Where the table sets no age, it takes one that
/// every engine accepts.
pub fn plan_default_expiry(context: &SnapshotContext) -> Result<Expiry> {
    let max_age_ms = configured_retention(context.table)?.max_age_ms;
    let request = ExpireSnapshots {
        max_age_ms: max_age_ms.or(Some(TRINO_MIN_RETENTION_MS)),
        ..ExpireSnapshots::default()
    };
    Expiry::plan(context, request)
}

/// The snapshots that could expire.
pub struct StaleSnapshots {
    /// The plan of an expiry under the table's own settings.
    pub expiry: Expiry,
    /// What that expiry frees, or `None` until all history has been read.
    pub freed: Option<FreedFiles>,
    /// The size in bytes of all that any snapshot needs, or 0 until all history has been read.
    pub stored_bytes: u64,
}

impl StaleSnapshots {
    /// Measures by what has been read so far.
    pub fn measure(context: &SnapshotContext) -> Result<Self> {
        let expiry = plan_default_expiry(context)?;
        let Some(reachable) = context.collected.complete_history() else {
            return Ok(Self {
                expiry,
                freed: None,
                stored_bytes: 0,
            });
        };
        Ok(Self {
            freed: Some(find_freed_files(reachable, &expiry.retentions)?),
            stored_bytes: saturating_sum(reachable.objects.values().filter_map(|file| file.size)),
            expiry,
        })
    }

    /// Returns the size of the data and delete files that only they need, if that is known.
    pub fn replaced_bytes(&self) -> Option<u64> {
        let unneeded = self.freed.as_ref()?;
        Some(saturating_sum([
            unneeded.data.bytes,
            unneeded.deletes.bytes,
        ]))
    }

    /// Tells whether they are enough to report, or returns `None` if only all of history can tell.
    pub fn is_fault(&self) -> Option<bool> {
        let expired_count = self.expiry.expired_count();
        if expired_count >= MIN_STALE_SNAPSHOTS {
            return Some(true);
        }
        match self.replaced_bytes() {
            Some(bytes) => Some(
                share(bytes, self.stored_bytes) >= MIN_REPLACED_SHARE || bytes >= LARGE_WASTE.bytes,
            ),
            None if expired_count > 0 => None,
            None => Some(false),
        }
    }
}

/// Tells whether there are enough orphan candidates to report.
pub fn has_too_many_orphans(breakdown: &StorageBreakdown) -> bool {
    let orphans = breakdown.amount(ObjectUse::Orphan);
    share(orphans.bytes, breakdown.total().bytes) >= MIN_ORPHAN_SHARE
        || orphans.files >= LARGE_WASTE.files
        || orphans.bytes >= LARGE_WASTE.bytes
}
