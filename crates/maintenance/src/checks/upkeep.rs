//! Checks on what piles up when a table is not looked after.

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

pub const LEAST_MANIFESTS_SAVED: u64 = 100;

pub const LEAST_STALE: u64 = 100;

pub const LEAST_METADATA_BYTES: u64 = 4 << 20;

pub const ALWAYS_ENOUGH: Amount = Amount {
    files: 1000,
    bytes: 10 << 30,
};

/// How many manifests a snapshot has, and how many would do.
pub struct ManifestCount {
    /// The manifests that it has.
    pub all: Amount,
    /// How many would hold the same entries.
    pub after: u64,
    /// The size of a full manifest.
    pub target: u64,
    /// The partition specs whose manifests can be merged.
    pub specs: Vec<i32>,
}

impl ManifestCount {
    /// Measures them by the manifest list alone.
    pub fn measure(context: &SnapshotContext) -> Result<Self> {
        let target = property(context.table, "commit.manifest.target-size-bytes")?
            .unwrap_or(8_u64 << 20)
            .max(1);
        let mut kinds = BTreeMap::<_, Amount>::new();
        for file in context.list.iter() {
            kinds
                .entry((
                    file.partition_spec_id.unwrap_or(0),
                    file.content == ManifestContent::Data,
                ))
                .or_default()
                .add(file.manifest_length.unwrap_or(0));
        }
        let needed = |amount: &Amount| amount.bytes.div_ceil(target).clamp(1, amount.files);
        let (all, after) = (
            kinds.values().copied().sum::<Amount>(),
            total(kinds.values().map(needed)),
        );
        let mut specs: Vec<_> = kinds
            .iter()
            .filter(|(_, amount)| needed(amount) < amount.files)
            .map(|((spec, _), _)| *spec)
            .collect();
        specs.dedup();
        Ok(Self {
            all,
            after,
            target,
            specs,
        })
    }

    /// Whether merging would save enough to report.
    pub fn is_fault(&self) -> bool {
        self.all.files - self.after >= LEAST_MANIFESTS_SAVED.max(self.after * 3)
    }
}

/// Plans an expiry under the table's own settings. Where it sets no age, it takes one that every engine accepts.
pub fn usual_expiry(context: &SnapshotContext) -> Result<Expiry> {
    let (age_ms, _) = own_settings(context.table)?;
    Expiry::plan(
        context,
        ExpireSnapshots {
            max_age_ms: age_ms.or(Some(TRINO_LEAST_AGE_MS)),
            ..ExpireSnapshots::default()
        },
    )
}

/// The snapshots that could expire.
pub struct StaleSnapshots {
    /// The plan of [`usual_expiry`].
    pub expiry: Expiry,
    /// What it frees, once all history has been read.
    pub freed: Option<FreedStorage>,
    /// The size of all that any snapshot needs, once all history has been read.
    pub stored_bytes: u64,
}

impl StaleSnapshots {
    /// Measures them by what has been read so far.
    pub fn measure(context: &SnapshotContext) -> Result<Self> {
        let expiry = usual_expiry(context)?;
        let reachable = context.surveys.whole_history();
        let freed = reachable
            .map(|reachable| freed(reachable, &expiry.fates))
            .transpose()?;
        let objects = reachable
            .iter()
            .flat_map(|reachable| reachable.objects.values());
        Ok(Self {
            expiry,
            freed,
            stored_bytes: total(objects.filter_map(|object| object.size)),
        })
    }

    /// The size of the data and delete files that only they need, if that is known.
    pub fn replaced_bytes(&self) -> Option<u64> {
        self.freed
            .as_ref()
            .map(|freed| total([freed.data.bytes, freed.deletes.bytes]))
    }

    /// Whether they are enough to report, or `None` if only all of history can tell.
    pub fn is_fault(&self) -> Option<bool> {
        let expired = self.expiry.expired();
        match self.replaced_bytes() {
            _ if expired >= LEAST_STALE => Some(true),
            Some(replaced) => {
                Some(share(replaced, self.stored_bytes) >= 0.2 || replaced >= ALWAYS_ENOUGH.bytes)
            }
            None if expired > 0 => None,
            None => Some(false),
        }
    }
}

/// Whether there are enough orphan candidates to report.
pub fn has_too_many_orphans(account: &StorageBreakdown) -> bool {
    let orphans = account.amount(ObjectUse::Orphan);
    share(orphans.bytes, account.all().bytes) >= 0.05
        || orphans.files >= ALWAYS_ENOUGH.files
        || orphans.bytes >= ALWAYS_ENOUGH.bytes
}
