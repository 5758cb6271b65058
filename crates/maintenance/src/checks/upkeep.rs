//! Checks on what piles up when a table is not looked after: manifests, snapshots and orphans.

use std::collections::BTreeMap;

use icesonde_core::Result;
use icesonde_core::amount::{Amount, share, total};
use icesonde_spec::manifest_list::ManifestContent;
use icesonde_table::properties::property;

use crate::context::SnapshotContext;
use crate::expire_snapshots::{
    ExpireSnapshots, Expiry, FreedStorage, TRINO_LEAST_AGE_MS, freed, own_settings,
};
use crate::storage_breakdown::{ObjectUse, StorageBreakdown};

/// Manifests are too many only if merging them would save at least this many.
pub const LEAST_MANIFESTS_SAVED: u64 = 100;

/// Snapshots that could expire are a fault once there are this many, whatever they hold.
pub const LEAST_STALE: u64 = 100;

/// A metadata file is too large from this many bytes.
pub const LEAST_METADATA_BYTES: u64 = 4 << 20;

/// Waste that is a fault in a table of any size. Both figures hold for orphans, and the bytes also
/// for the files that only stale snapshots need.
pub const ALWAYS_ENOUGH: Amount = Amount {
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
    pub all: Amount,
    /// How many manifests of the target size would hold the same entries.
    pub after: u64,
    /// The size of a full manifest, in bytes.
    pub target: u64,
    /// The ids of the partition specs whose manifests can be merged.
    pub specs: Vec<i32>,
}

impl ManifestCount {
    /// Measures by the manifest list alone. An invalid target size is an error.
    pub fn measure(context: &SnapshotContext) -> Result<Self> {
        let target = property(context.table, "commit.manifest.target-size-bytes")?
            .unwrap_or(DEFAULT_MANIFEST_TARGET)
            .max(1);

        // Only manifests of one spec and one content can be merged.
        let mut groups = BTreeMap::<_, Amount>::new();
        for file in context.list.iter() {
            let spec_id = file.partition_spec_id.unwrap_or(0);
            let is_data = file.content == ManifestContent::Data;
            let group = groups.entry((spec_id, is_data)).or_default();
            group.add(file.manifest_length.unwrap_or(0));
        }

        let merged_count = |group: &Amount| group.bytes.div_ceil(target).clamp(1, group.files);
        let mut specs: Vec<_> = groups
            .iter()
            .filter(|(_, group)| merged_count(group) < group.files)
            .map(|((spec_id, _), _)| *spec_id)
            .collect();
        specs.dedup();

        Ok(Self {
            all: groups.values().copied().sum(),
            after: total(groups.values().map(merged_count)),
            target,
            specs,
        })
    }

    /// Tells whether merging would save enough to report: many manifests, and three quarters.
    pub fn is_fault(&self) -> bool {
        self.all.files - self.after >= LEAST_MANIFESTS_SAVED.max(self.after * 3)
    }
}

/// Plans an expiry under the table's own settings. Where the table sets no age, it takes one that
/// every engine accepts.
pub fn usual_expiry(context: &SnapshotContext) -> Result<Expiry> {
    let (max_age_ms, _) = own_settings(context.table)?;
    let request = ExpireSnapshots {
        max_age_ms: max_age_ms.or(Some(TRINO_LEAST_AGE_MS)),
        ..ExpireSnapshots::default()
    };
    Expiry::plan(context, request)
}

/// The snapshots that could expire.
pub struct StaleSnapshots {
    /// The plan of an expiry under the table's own settings.
    pub expiry: Expiry,
    /// What that expiry frees, or `None` until all history has been read.
    pub freed: Option<FreedStorage>,
    /// The size in bytes of all that any snapshot needs, or 0 until all history has been read.
    pub stored_bytes: u64,
}

impl StaleSnapshots {
    /// Measures by what has been read so far.
    pub fn measure(context: &SnapshotContext) -> Result<Self> {
        let expiry = usual_expiry(context)?;
        let Some(reachable) = context.surveys.whole_history() else {
            return Ok(Self {
                expiry,
                freed: None,
                stored_bytes: 0,
            });
        };
        Ok(Self {
            freed: Some(freed(reachable, &expiry.fates)?),
            stored_bytes: total(reachable.objects.values().filter_map(|file| file.size)),
            expiry,
        })
    }

    /// Returns the size of the data and delete files that only they need, if that is known.
    pub fn replaced_bytes(&self) -> Option<u64> {
        let unneeded = self.freed.as_ref()?;
        Some(total([unneeded.data.bytes, unneeded.deletes.bytes]))
    }

    /// Tells whether they are enough to report, or returns `None` if only all of history can tell.
    pub fn is_fault(&self) -> Option<bool> {
        let expired_count = self.expiry.expired();
        if expired_count >= LEAST_STALE {
            return Some(true);
        }
        match self.replaced_bytes() {
            Some(bytes) => Some(
                share(bytes, self.stored_bytes) >= MIN_REPLACED_SHARE
                    || bytes >= ALWAYS_ENOUGH.bytes,
            ),
            None if expired_count > 0 => None,
            None => Some(false),
        }
    }
}

/// Tells whether there are enough orphan candidates to report.
pub fn has_too_many_orphans(breakdown: &StorageBreakdown) -> bool {
    let orphans = breakdown.amount(ObjectUse::Orphan);
    share(orphans.bytes, breakdown.all().bytes) >= MIN_ORPHAN_SHARE
        || orphans.files >= ALWAYS_ENOUGH.files
        || orphans.bytes >= ALWAYS_ENOUGH.bytes
}
