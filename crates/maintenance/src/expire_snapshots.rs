//! What expiring snapshots frees, by reachability.

use icesonde_core::amount::{Amount, share};
use icesonde_core::units::DAY_MS;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::retention::{Retention, RetentionPolicy, SnapshotRetention};
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::properties::{property, unfit_property};
use icesonde_table::reachability::{Reachability, ReachableKind};
use icesonde_table::table::Table;

use crate::checkpoints::last_checkpoints;
use crate::context::SnapshotContext;

const DEFAULT_MAX_AGE_MS: i64 = 5 * DAY_MS;
pub(crate) const MAX_AGE_PROPERTY: &str = "history.expire.max-snapshot-age-ms";
pub(crate) const MIN_COUNT_PROPERTY: &str = "history.expire.min-snapshots-to-keep";

#[derive(Default)]
pub struct FreedStorage {
    pub objects: Vec<u32>,
    pub data: Amount,
    pub deletes: Amount,
    pub metadata: Amount,
}

impl FreedStorage {
    pub fn all(&self) -> Amount {
        [self.data, self.deletes, self.metadata].into_iter().sum()
    }
}

pub fn check_gc(table: &Table) -> Result<()> {
    if property(table, "gc.enabled")? != Some(false) {
        return Ok(());
    }
    Err(Problem::new(
        Cause::Unsupported,
        "the table sets gc.enabled=false, so engines refuse to delete any of its files",
    )
    .in_file(&table.location)
    .remedy("Its files may belong to another table. Change the property only if they do not."))
}

/// The age and the count that the table itself sets.
pub fn own_settings(table: &Table) -> Result<(Option<i64>, u64)> {
    match (
        property(table, MAX_AGE_PROPERTY)?,
        property(table, MIN_COUNT_PROPERTY)?.unwrap_or(1),
    ) {
        (Some(..0), _) => Err(unfit_property(table, MAX_AGE_PROPERTY)),
        (_, 0) => Err(unfit_property(table, MIN_COUNT_PROPERTY)),
        settings => Ok(settings),
    }
}

/// As [`own_settings`], with Iceberg's default age.
pub fn usual_settings(table: &Table) -> Result<(i64, u64)> {
    own_settings(table).map(|(age, count)| (age.unwrap_or(DEFAULT_MAX_AGE_MS), count))
}

/// Which snapshots to expire. What is left out is as the table's properties say, or else as Iceberg's defaults do.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ExpireSnapshots {
    /// Snapshots younger than this stay.
    pub max_age_ms: Option<i64>,
    /// At least this many stay on each branch.
    pub retain_last: Option<u64>,
    /// What becomes of the snapshots that streaming jobs need.
    pub checkpoints: CheckpointPolicy,
}

/// What becomes of the snapshots that a streaming job needs when it restarts.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum CheckpointPolicy {
    /// They stay, whatever their age.
    #[default]
    Keep,
    /// They expire like any others.
    Expire,
}

pub fn policy(
    table: &Table,
    now_ms: i64,
    older_than_ms: i64,
    retain_last: u64,
) -> Result<RetentionPolicy> {
    check_gc(table)?;
    Ok(RetentionPolicy {
        now_ms,
        older_than_ms,
        retain_last,
        max_ref_age_ms: property(table, "history.expire.max-ref-age-ms")?,
    })
}

/// What an age and a count leave of a table's history.
pub struct Expiry {
    pub age_ms: i64,
    pub count: u64,
    pub checkpoints: CheckpointPolicy,
    /// Its cut-off is earlier than the age says if a checkpoint needs that.
    pub policy: RetentionPolicy,
    pub fates: Vec<SnapshotRetention>,
    pub expired_refs: Vec<String>,
    /// The job whose last checkpoint keeps the most snapshots that would otherwise expire.
    pub held_by: Option<String>,
    /// Whether an engine keeps the same snapshots under `policy`. A branch's own age beats its cut-off.
    pub follows_policy: bool,
}

impl Expiry {
    /// Plans an expiry. It reads no file.
    pub fn plan(context: &SnapshotContext, request: ExpireSnapshots) -> Result<Self> {
        let (usual_age_ms, usual_count) = usual_settings(context.table)?;
        let age_ms = request.max_age_ms.unwrap_or(usual_age_ms);
        let count = request.retain_last.unwrap_or(usual_count);
        let metadata = &context.table.metadata;
        let policy = policy(
            context.table,
            context.now_ms(),
            context.now_ms().saturating_sub(age_ms),
            count,
        )?;
        let Retention {
            fates,
            expired_refs,
        } = policy.apply(metadata, 0);
        let mut expiry = Self {
            age_ms,
            count,
            checkpoints: request.checkpoints,
            policy,
            fates,
            expired_refs,
            held_by: None,
            follows_policy: true,
        };
        if request.checkpoints == CheckpointPolicy::Expire {
            return Ok(expiry);
        }
        let mut needed = Vec::new();
        let mut checkpoints = last_checkpoints(metadata);
        checkpoints.sort_by(|a, b| (a.snapshots.len(), &a.job).cmp(&(b.snapshots.len(), &b.job)));
        for checkpoint in checkpoints {
            let places = checkpoint
                .snapshots
                .iter()
                .filter_map(|one| metadata.snapshot_position(one.snapshot_id));
            let places = Vec::from_iter(places);
            // The first is the branch's head, which goes only with a branch that is past its own age.
            let is_retained = |place: &usize| expiry.fates[*place].is_retained();
            if places.first().is_some_and(is_retained) && !places.iter().all(is_retained) {
                expiry.held_by = Some(checkpoint.job);
                needed.extend(places.into_iter().filter(|place| !is_retained(place)));
            }
        }
        if let Some(oldest_ms) = needed
            .iter()
            .map(|place| metadata.snapshots()[*place].timestamp_ms)
            .min()
        {
            expiry.policy.older_than_ms = oldest_ms.min(policy.older_than_ms);
            expiry.fates = expiry.policy.apply(metadata, 0).fates;
            expiry.follows_policy = needed
                .iter()
                .all(|place| expiry.fates[*place].is_retained());
            for place in needed {
                expiry.fates[place] = SnapshotRetention {
                    by_checkpoint: true,
                    ..SnapshotRetention::default()
                };
            }
        }
        Ok(expiry)
    }

    pub fn expired(&self) -> u64 {
        self.fates.iter().filter(|fate| !fate.is_retained()).count() as u64
    }

    /// The snapshots that expire, oldest first.
    pub fn expired_snapshots<'a>(
        &'a self,
        metadata: &'a TableMetadata,
    ) -> impl Iterator<Item = &'a Snapshot> {
        metadata
            .snapshots()
            .iter()
            .zip(&self.fates)
            .filter(|(_, fate)| !fate.is_retained())
            .map(|(snapshot, _)| snapshot)
    }

    /// How many bytes the metadata file would lose, if all of it were snapshots.
    pub fn most_saved(&self, context: &SnapshotContext) -> u64 {
        (context.table.file.len() as f64 * share(self.expired(), self.fates.len() as u64)) as u64
    }
}

/// If an expired list or manifest is unread, this is only the least that is freed. If a retained one is, nothing is known.
pub fn freed(reachable: &Reachability, fates: &[SnapshotRetention]) -> Result<FreedStorage> {
    let holders = reachable.holders(fates.iter().map(SnapshotRetention::is_retained));
    if let Some((_, problem)) = reachable
        .unread
        .iter()
        .find(|(object, _)| holders[*object as usize].is_some())
    {
        return Err(problem
            .clone()
            .remedy("A snapshot that stays needs it, so no file can be shown to be unneeded."));
    }
    let mut freed = FreedStorage::default();
    for ((object, id), _) in reachable
        .objects
        .values()
        .zip(0..)
        .zip(holders)
        .filter(|(_, holder)| holder.is_none())
    {
        let amount = match object.kind {
            ReachableKind::Data => &mut freed.data,
            ReachableKind::Deletes => &mut freed.deletes,
            _ => &mut freed.metadata,
        };
        amount.add(object.size.unwrap_or(0));
        freed.objects.push(id);
    }
    Ok(freed)
}

/// Trino refuses less unless its catalog is set up to allow it.
pub const TRINO_LEAST_AGE_MS: i64 = 7 * DAY_MS;
