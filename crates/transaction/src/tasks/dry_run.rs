//! Shows the table as a commit would leave it.

use icesonde_core::Result;
use icesonde_scan::contents::SnapshotContents;

use crate::data::context::TaskContext;
use crate::snapshot_update::SnapshotUpdate;
use crate::{metadata_file, snapshot_producer};

/// The table as `edit` would leave it, read from manifests that are really stored.
pub(crate) async fn dry_run_commit(
    context: &TaskContext<'_>,
    update: &SnapshotUpdate,
) -> Result<SnapshotContents> {
    let TaskContext { env, base, .. } = context;
    let updates = snapshot_producer::produce_snapshot(env, base, update, context.scratch).await?;
    let next = base.staged_next(
        env,
        &metadata_file::next(base, &updates, base.next_timestamp_ms(env))?,
    )?;
    next.version.contents(&|_| ()).await
}
