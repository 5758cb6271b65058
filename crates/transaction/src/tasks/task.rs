//! What every task offers.

use std::rc::Rc;

use async_trait::async_trait;
use icesonde_core::Result;

use crate::data::context::TaskContext;
use crate::raw_object::RawObject;
use crate::snapshot_update::SnapshotUpdate;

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
