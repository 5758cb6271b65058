//! What expiring snapshots frees, by reachability.

use icesonde_core::Result;
use icesonde_core::amount::share;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::retention::{Retention, RetentionPolicy, SnapshotRetention};
use icesonde_spec::snapshot::Snapshot;

use super::checkpoints::last_checkpoints;
use super::settings::{policy, usual_settings};
use crate::context::SnapshotContext;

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
