//! What a task writes with.

use uuid::Uuid;

use super::location::data_file_location;
use super::progress::ProgressMeter;
use crate::base::BaseVersion;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

/// The table that a task writes files for, and where it records them and its progress.
pub struct TaskContext<'a> {
    /// The store that the files go to.
    pub env: &'a WriteEnv,
    /// The version that the files are for.
    pub base: &'a BaseVersion,
    /// The files that the commit will name.
    pub written: &'a UncommittedFiles,
    /// The files that no commit will name, which are deleted when the task ends.
    pub scratch: &'a UncommittedFiles,
    /// The meter that counts the rows which the task passes over.
    pub meter: ProgressMeter<'a>,
}

impl TaskContext<'_> {
    /// The location for a new file, which `name` names from a random UUID.
    ///
    /// It lies under `partition_folders` if the table's layout has those.
    pub(crate) fn new_location(
        &self,
        partition_folders: &str,
        name: impl FnOnce(Uuid) -> String,
    ) -> String {
        let uuid = Uuid::new_v4();
        let (random, ..) = uuid.as_fields();
        data_file_location(self.base.metadata(), partition_folders, &name(uuid), random)
    }
}
