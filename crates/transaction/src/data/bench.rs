//! What a task writes with.

use uuid::Uuid;

use super::location;
use super::meter::Meter;
use crate::base::Base;
use crate::lake::{Lake, Written};

/// What a task writes with.
pub struct Bench<'a> {
    pub lake: &'a Lake,
    /// The version that the files are for.
    pub base: &'a Base,
    pub written: &'a Written,
    /// Files that no commit will name.
    pub scratch: &'a Written,
    pub meter: Meter<'a>,
}

impl Bench<'_> {
    /// For a new file, under the partition's `folders` if the table's layout has those.
    pub fn new_location(&self, folders: &str, name: impl FnOnce(Uuid) -> String) -> String {
        let uuid = Uuid::new_v4();
        location::of_data_file(self.base.metadata(), folders, &name(uuid), uuid.as_fields().0)
    }
}
