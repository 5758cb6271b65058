//! What every task offers to its transaction.

use std::rc::Rc;

use async_trait::async_trait;
use icesonde_core::Result;

use crate::data::context::TaskContext;
use crate::raw_object::RawObject;
use crate::snapshot_update::SnapshotUpdate;

/// Writes the files of a change.
#[async_trait(?Send)]
pub trait FileTaskRunner {
    /// About how many rows or manifest entries the task passes over, counting each pass.
    fn estimated_rows(&self) -> u64;

    /// Stores the new files, and gives the update that would add them to the table.
    async fn run(&self, context: &TaskContext<'_>) -> Result<SnapshotUpdate>;
}

/// The work of a plan that needs new files.
pub struct WriteTask {
    /// The task that writes them.
    pub runner: Rc<dyn FileTaskRunner>,
    /// The table that the same commit creates, or `None` if the table exists.
    pub new_table: Option<TableToCreate>,
}

/// A table that is staged before its first files are written.
pub struct TableToCreate {
    /// The table's namespace and its own name.
    pub name: Vec<String>,
    /// The first version of its metadata, which has no snapshot.
    pub metadata: RawObject,
}

/// An update that needs no new file is its own task.
#[async_trait(?Send)]
impl FileTaskRunner for SnapshotUpdate {
    fn estimated_rows(&self) -> u64 {
        0
    }

    async fn run(&self, _: &TaskContext<'_>) -> Result<SnapshotUpdate> {
        Ok(self.clone())
    }
}
