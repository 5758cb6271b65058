//! The work between a preview and its commit: files are written, and the table is not touched.

pub mod add_files;
pub mod rewrite_data_files;
pub mod rewrite_manifests;
pub mod row_delta;

use std::rc::Rc;

use async_trait::async_trait;
use icesonde_core::{Cause, Problem, Result};
use icesonde_scan::contents::SnapshotContents;

use crate::data::context::TaskContext;
use crate::raw_object::RawObject;
use crate::snapshot_update::SnapshotUpdate;
use crate::{metadata_file, snapshot_producer};

#[async_trait(?Send)]
pub trait FileTaskRunner {
    /// About how many rows it passes over, counting each pass.
    fn estimated_rows(&self) -> u64;

    async fn run(&self, context: &TaskContext<'_>) -> Result<SnapshotUpdate>;
}

pub struct WriteTask {
    pub task: Rc<dyn FileTaskRunner>,
    /// The name and the first version of a table that the same commit creates.
    pub new_table: Option<(Vec<String>, RawObject)>,
}

/// An edit that needs no new file.
#[async_trait(?Send)]
impl FileTaskRunner for SnapshotUpdate {
    fn estimated_rows(&self) -> u64 {
        0
    }

    async fn run(&self, _: &TaskContext<'_>) -> Result<SnapshotUpdate> {
        Ok(self.clone())
    }
}

/// The table as `edit` would leave it, read from manifests that are really stored.
async fn dry_run_commit(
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

fn verification_failed(detail: String) -> Problem {
    Problem::new(Cause::Refused, detail)
        .remedy("Nothing was committed. Make this change with an engine.")
}
