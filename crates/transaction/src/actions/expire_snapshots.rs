//! Plans the commit of an expiry, whose snapshots `icesonde_maintenance` chooses.

use std::collections::BTreeSet;

use icesonde_core::amount::Amount;
use icesonde_core::{Problem, Result, SnapshotId};
use icesonde_maintenance::expire_snapshots::{ExpireSnapshots, Expiry};
use icesonde_maintenance::{expire_snapshots, safeguards};
use icesonde_table::load_limits::SamplePolicy;
use icesonde_table::reachability::Reachability;

use crate::base::BaseVersion;
use crate::context::ActionContext;
use crate::metadata_update::MetadataUpdate;
use crate::planned::{DeletionReason, FilesToDelete, NotCompared, Planned, UnneededFile};
use crate::table_version::TableVersion;

/// The plan of an [`ExpireSnapshots`].
#[derive(PartialEq)]
pub struct ExpireSnapshotsPlan {
    /// What happens to each snapshot, of which the other fields are the summary.
    pub expiry: NotCompared<Expiry>,
    /// The cut-off in milliseconds since 1970, which a streaming job's checkpoint may move.
    pub older_than_ms: i64,
    /// The job whose last checkpoint keeps snapshots, if there is one.
    pub checkpoint_job: Option<String>,
    /// How many snapshots stay on each branch.
    pub retain_last: u64,
    /// The snapshots that expire, oldest first.
    pub snapshots: Vec<SnapshotId>,
    /// The names of the branches and tags that expire.
    pub refs: Vec<String>,
    /// The files that are freed, or `None` if a snapshot that stays cannot be read.
    pub freed: Option<FreedFilesSummary>,
    /// Why `freed` is `None`.
    pub unreadable: NotCompared<Option<Problem>>,
}

/// The files that only the expiring snapshots need.
#[derive(PartialEq)]
pub struct FreedFilesSummary {
    /// How many files there are, and their recorded size.
    pub amount: Amount,
    /// Whether every snapshot that goes could be read. If not, more is freed.
    pub is_complete: bool,
    /// Where the files are, so that two plans are equal only for the same files.
    locations: BTreeSet<String>,
}

/// Plans an [`ExpireSnapshots`]. If any snapshot expires, it reads the table's whole history.
pub(crate) async fn plan(
    action: ExpireSnapshots,
    context: ActionContext<'_>,
    base: &BaseVersion,
) -> Result<Planned<ExpireSnapshotsPlan>> {
    let version = &base.version;
    let identity = &context.target.identity;
    let expiry = Expiry::plan(&version.snapshot_context(identity)?, action)?;
    let snapshots: Vec<_> = expiry
        .expired_snapshots(base.metadata())
        .map(|snapshot| snapshot.snapshot_id)
        .collect();

    let mut files = Ok(Vec::new());
    let mut is_whole = true;
    if !snapshots.is_empty() {
        let history = version
            .collector()
            .read_history(version.table(), context.progress);
        let reachable = history.await?;
        files = freed_files(&reachable, &expiry);
        is_whole = reachable.unread.is_empty();
        read_for_safeguards(context, version).await?;
    }
    if let Some(refusal) = safeguards::expiry_refusal(&version.snapshot_context(identity)?) {
        return Err(refusal);
    }

    let freed = files.as_ref().ok().map(|files| FreedFilesSummary {
        amount: files.iter().map(|file| file.size.unwrap_or(0)).collect(),
        is_complete: is_whole,
        locations: files.iter().map(|file| file.location.clone()).collect(),
    });
    let expired_refs = expiry.expired_refs.iter().cloned();
    let mut updates: Vec<_> = expired_refs.map(MetadataUpdate::RemoveRef).collect();
    if !snapshots.is_empty() {
        updates.push(MetadataUpdate::RemoveSnapshots(snapshots.clone()));
    }
    let effect = ExpireSnapshotsPlan {
        older_than_ms: expiry.policy.older_than_ms,
        checkpoint_job: expiry.retaining_job.clone(),
        retain_last: expiry.policy.retain_last,
        snapshots: snapshots.clone(),
        refs: expiry.expired_refs.clone(),
        freed,
        unreadable: NotCompared(files.as_ref().err().cloned()),
        expiry: NotCompared(expiry),
    };
    if updates.is_empty() {
        return Ok(Planned::nothing(effect));
    }

    Ok(Planned {
        files_to_delete: Some(FilesToDelete {
            files: files.unwrap_or_default(),
            reason: DeletionReason::Expiry(snapshots),
            refusal: None,
        }),
        ..Planned::updating(effect, updates)
    })
}

fn freed_files(reachable: &Reachability, expiry: &Expiry) -> Result<Vec<UnneededFile>> {
    let freed = expire_snapshots::find_freed_files(reachable, &expiry.retentions)?;
    let files = freed.file_indices.into_iter().map(|index| {
        let path = reachable.path(index);
        let object = reachable.file(index);
        UnneededFile {
            location: path.to_owned(),
            kind: object.kind.name(),
            size: object.size,
        }
    });
    Ok(files.collect())
}

/// Reads the current snapshot's manifests and lists the table's files, for the version to keep.
///
/// They show whether that snapshot is broken, and so whether the earlier ones are still needed.
async fn read_for_safeguards(context: ActionContext<'_>, version: &TableVersion) -> Result<()> {
    let table = version.table();
    let current_id = version.metadata().current_snapshot_id;
    let loaded = table
        .load(current_id, None, SamplePolicy::Forbidden, context.progress)
        .await;
    if let Some(problem) = loaded.stopped_by {
        return Err(problem);
    }
    version
        .collector()
        .read_listing(table, context.progress)
        .await?;
    Ok(())
}
