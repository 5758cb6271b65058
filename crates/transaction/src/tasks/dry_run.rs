//! Shows the table as a commit would leave it, so that a task can verify its files first.

use icesonde_core::Result;
use icesonde_scan::contents::SnapshotContents;

use crate::data::context::TaskContext;
use crate::metadata_file;
use crate::snapshot_producer::produce_snapshot;
use crate::snapshot_update::SnapshotUpdate;

/// The table's files after `update`, read from scratch manifests that are really stored.
pub(super) async fn contents_after(
    context: &TaskContext<'_>,
    update: &SnapshotUpdate,
) -> Result<SnapshotContents> {
    let TaskContext { env, base, .. } = context;
    let updates = produce_snapshot(env, base, update, context.scratch).await?;
    let document = metadata_file::apply_updates(base, &updates, base.next_timestamp_ms(env))?;
    let next = base.staged_next(env, &document)?;
    next.version.read_contents(&|_| ()).await
}
