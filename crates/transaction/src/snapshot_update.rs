//! The files that a new snapshot adds and removes, and what other writers must have left alone.

use std::collections::HashSet;

use icesonde_core::Result;
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::writing::ContentFile;
use icesonde_table::live_files::EntryId;

use crate::base::BaseVersion;
use crate::task_report::TaskReport;

/// The `operation` in a snapshot's summary.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum SnapshotOperation {
    /// Data files are added, and none is removed.
    #[default]
    Append,
    /// Files are added and removed in a way that other writers must treat as changing rows.
    Overwrite,
    /// Rows are removed, and no data file is added.
    Delete,
    /// Files or manifests are replaced, and the table's rows stay the same.
    Replace,
}

impl SnapshotOperation {
    /// The word that a snapshot's summary records.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Append => "append",
            Self::Overwrite => "overwrite",
            Self::Delete => "delete",
            Self::Replace => "replace",
        }
    }
}

/// What other commits must have left alone, besides the files that are removed or get new deletes.
#[derive(Clone)]
pub enum ConflictCheck {
    /// They may not have added or deleted rows that could pass this predicate.
    Rows(Predicate),
    /// They may have changed any other file. The new data files take the sequence number of the
    /// starting snapshot, so later equality deletes still reach them.
    Files {
        /// Whether rows have moved to other partitions, where those deletes would miss them.
        moves_rows: bool,
    },
}

/// The snapshot that an update has read, and what it relies on of it.
#[derive(Clone)]
pub struct StartingSnapshot {
    /// The snapshot's files, which the update's [`EntryId`]s refer to.
    pub contents: SnapshotContents,
    /// What later commits must have left alone.
    pub check: ConflictCheck,
}

/// What a task has made. It can be committed on any later version that has no conflict with it.
#[derive(Clone, Default)]
pub struct SnapshotUpdate {
    /// The operation that the new snapshot records.
    pub operation: SnapshotOperation,
    /// The format version that its files were written for, which the table must still have.
    pub format_version: u32,
    /// The columns that its rows were chosen by or given values in, which must still exist. A
    /// rewrite has none, as it changes no row.
    pub field_ids: Vec<i32>,
    /// The snapshot that was read. It is `None` for an append, which reads none.
    pub start: Option<StartingSnapshot>,
    /// The new data and delete files, which are stored already.
    pub added: Vec<ContentFile>,
    /// The data files that the new snapshot leaves out.
    pub removed: Vec<EntryId>,
    /// The data files that stay, and whose deletes have all been taken into the added delete files.
    pub kept_with_new_deletes: Vec<EntryId>,
    /// The delete files that are left out because they apply to no data file.
    pub dangling_deletes: Vec<EntryId>,
    /// The manifests that `new_manifests` replace.
    pub old_manifests: Vec<ManifestFile>,
    /// Manifests that are stored already, and list the same files as `old_manifests`.
    pub new_manifests: Vec<ManifestFile>,
    /// What to tell the user once the update has been committed.
    pub report: Option<TaskReport>,
}

impl SnapshotUpdate {
    /// An append of no files, for a table of the format version that `base` has.
    pub(crate) fn new(base: &BaseVersion) -> Self {
        Self {
            format_version: base.metadata().format_version,
            ..Self::default()
        }
    }

    /// The sequence number of its new data files, or `None` if they inherit that of their commit.
    pub(crate) fn data_sequence_number(&self, base: &BaseVersion) -> Option<i64> {
        let start = self.start.as_ref()?;
        if !matches!(start.check, ConflictCheck::Files { .. }) {
            return None;
        }
        let snapshot = base.metadata().snapshot(start.contents.snapshot?)?;
        Some(snapshot.sequence_number)
    }
}

/// The delete files that no data file needs once the `changed` ones are removed or get new deletes.
///
/// Only those are considered that apply to a changed data file, or are among the `dangling` ones.
pub(crate) fn obsolete_deletes(
    contents: &SnapshotContents,
    changed: &HashSet<EntryId>,
    dangling: &[EntryId],
) -> Result<HashSet<EntryId>> {
    let unchanged = contents
        .data_files()
        .iter()
        .filter(|file| !changed.contains(file));
    let still_needed = contents.deletes_for_data_files(unchanged)?;
    Ok(contents
        .deletes_for_data_files(changed)?
        .into_iter()
        .chain(dangling.iter().copied())
        .filter(|delete| !still_needed.contains(delete))
        .collect())
}

/// The bytes that a file counts for in a total. For a deletion vector, they are those of its blob.
pub(crate) fn content_size(file: &ContentFile) -> u64 {
    file.details
        .content_size_in_bytes
        .unwrap_or(file.file_size_in_bytes)
}
