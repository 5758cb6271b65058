//! What a task writes with.

use uuid::Uuid;

use super::location;
use super::progress::ProgressMeter;
use crate::base::BaseVersion;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

/// What a task writes with.
pub struct TaskContext<'a> {
    pub env: &'a WriteEnv,
    /// The version that the files are for.
    pub base: &'a BaseVersion,
    pub written: &'a UncommittedFiles,
    /// Files that no commit will name.
    pub scratch: &'a UncommittedFiles,
    pub meter: ProgressMeter<'a>,
}

impl TaskContext<'_> {
    /// For a new file, under the partition's `folders` if the table's layout has those.
    pub(crate) fn new_location(&self, folders: &str, name: impl FnOnce(Uuid) -> String) -> String {
        let uuid = Uuid::new_v4();
        location::of_data_file(
            self.base.metadata(),
            folders,
            &name(uuid),
            uuid.as_fields().0,
        )
    }
}
