//! Commits an expiry, which `icesonde_maintenance::expire_snapshots` plans.

use std::collections::BTreeSet;

use icesonde_core::amount::Amount;
use icesonde_core::{Result, SnapshotId};
use icesonde_maintenance::expire_snapshots::{ExpireSnapshots, Expiry};
use icesonde_maintenance::{expire_snapshots, safeguards};

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::metadata_update::MetadataUpdate;
use crate::planned::{DeletionReason, FilesToDelete, NotCompared, Planned, UnneededFile};

/// The plan of an [`ExpireSnapshots`].
#[derive(PartialEq)]
pub struct ExpiryPlan {
    /// The fate of every snapshot, of which the rest is the summary.
    pub expiry: NotCompared<Expiry>,
    /// The cut-off, which a streaming job's checkpoint may move.
    pub older_than_ms: i64,
    /// The job whose last checkpoint keeps snapshots.
    pub held_by: Option<String>,
    /// How many snapshots stay on each branch.
    pub retain_last: u64,
    /// The snapshots that expire, oldest first.
    pub snapshots: Vec<SnapshotId>,
    /// The refs that expire.
    pub refs: Vec<String>,
    /// The files that are freed. It is an error if a snapshot that stays cannot be read.
    pub freed: Result<FreedFiles>,
}

/// The files that only the expiring snapshots need.
#[derive(PartialEq)]
pub struct FreedFiles {
    /// How many they are, and their recorded size.
    pub amount: Amount,
    /// Whether every snapshot that goes could be read. If not, more is freed.
    pub is_whole: bool,
    locations: BTreeSet<String>,
}

pub(crate) async fn plan(
    action: ExpireSnapshots,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<ExpiryPlan>> {
    let version = &base.version;
    let subject = &context.target.subject;
    let expiry = Expiry::plan(&version.context(subject)?, action)?;
    let snapshots: Vec<_> = expiry
        .expired_snapshots(base.metadata())
        .map(|snapshot| snapshot.snapshot_id)
        .collect();
    let mut files = Ok(Vec::new());
    let mut is_whole = true;
    if !snapshots.is_empty() {
        let reachable = version
            .collector()
            .history(version.table(), context.progress)
            .await?;
        let file = |object: u32| {
            let (path, object) = reachable.object(object);
            UnneededFile {
                location: path.to_owned(),
                kind: object.kind.name(),
                size: object.size,
            }
        };
        files = expire_snapshots::freed(&reachable, &expiry.fates)
            .map(|freed| freed.objects.into_iter().map(file).collect());
        is_whole = reachable.unread.is_empty();
        // These two show whether the current snapshot is broken, and so whether the earlier ones are still needed.
        version
            .table()
            .load(
                base.metadata().current_snapshot_id,
                None,
                false,
                context.progress,
            )
            .await;
        version
            .collector()
            .listing(version.table(), context.progress)
            .await?;
    }
    if let Some(refusal) = safeguards::against_expiry(&version.context(subject)?) {
        return Err(refusal);
    }
    let freed = files
        .as_ref()
        .map_err(Clone::clone)
        .map(|files| FreedFiles {
            amount: files.iter().map(|file| file.size.unwrap_or(0)).collect(),
            is_whole,
            locations: files.iter().map(|file| file.location.clone()).collect(),
        });
    let mut updates: Vec<_> = expiry
        .expired_refs
        .iter()
        .cloned()
        .map(MetadataUpdate::RemoveRef)
        .collect();
    if !snapshots.is_empty() {
        updates.push(MetadataUpdate::RemoveSnapshots(snapshots.clone()));
    }
    let effect = ExpiryPlan {
        older_than_ms: expiry.policy.older_than_ms,
        held_by: expiry.held_by.clone(),
        retain_last: expiry.policy.retain_last,
        snapshots: snapshots.clone(),
        refs: expiry.expired_refs.clone(),
        freed,
        expiry: NotCompared(expiry),
    };
    if updates.is_empty() {
        return Ok(Planned::nothing(effect));
    }
    let leftovers = FilesToDelete {
        files: files.unwrap_or_default(),
        origin: DeletionReason::Expiry(snapshots),
        refusal: None,
    };
    Ok(Planned {
        leftovers: Some(leftovers),
        ..Planned::updating(effect, updates)
    })
}
