//! What a task has made, and whether it still holds on a later version of the table.

use std::collections::HashSet;

use icesonde_core::Result;
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::manifest_list::ManifestFile;
use icesonde_spec::predicate::Predicate;
use icesonde_spec::writing::ContentFile;
use icesonde_table::live_files::EntryId;

use crate::base::BaseVersion;
use crate::task_report::TaskReport;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum SnapshotOperation {
    #[default]
    Append,
    Overwrite,
    Delete,
    Replace,
}

impl SnapshotOperation {
    pub(crate) fn name(self) -> &'static str {
        ["append", "overwrite", "delete", "replace"][self as usize]
    }
}

/// What other commits must have left alone, besides the files that go or are masked.
#[derive(Clone)]
pub enum ConflictCheck {
    /// The rows that pass this.
    Rows(Predicate),
    /// The new files take the sequence number of the start, so later equality deletes reach them, unless their rows
    /// have moved to other partitions.
    Files { moves_rows: bool },
}

#[derive(Clone, Default)]
pub struct SnapshotUpdate {
    pub operation: SnapshotOperation,
    pub format_version: u32,
    /// The columns that its rows were chosen by or given values in. A rewrite has none, as it changes no row.
    pub field_ids: Vec<i32>,
    /// The snapshot that was read, whose places the others are. An append reads none.
    pub start: Option<(SnapshotContents, ConflictCheck)>,
    pub added: Vec<ContentFile>,
    /// Data files.
    pub removed: Vec<EntryId>,
    /// Data files whose deletes have all been taken into the added ones.
    pub masked: Vec<EntryId>,
    pub dangling: Vec<EntryId>,
    /// These two list the same files.
    pub old_manifests: Vec<ManifestFile>,
    pub new_manifests: Vec<ManifestFile>,
    /// What to tell once it has landed.
    pub report: Option<TaskReport>,
}

/// Those that `dangling` has or that apply to a `settled` data file, and that no other data file needs.
pub(crate) fn obsolete_deletes(
    contents: &SnapshotContents,
    settled: &HashSet<EntryId>,
    dangling: &[EntryId],
) -> Result<HashSet<EntryId>> {
    let needed = contents.deletes_of(
        contents
            .data()
            .iter()
            .filter(|place| !settled.contains(place)),
    )?;
    Ok(contents
        .deletes_of(settled)?
        .into_iter()
        .chain(dangling.iter().copied())
        .filter(|place| !needed.contains(place))
        .collect())
}

impl SnapshotUpdate {
    pub(crate) fn new(base: &BaseVersion) -> Self {
        Self {
            format_version: base.metadata().format_version,
            ..Self::default()
        }
    }

    /// That of its new data files, if they do not inherit their commit's.
    pub(crate) fn data_sequence_number(&self, base: &BaseVersion) -> Option<i64> {
        let Some((start, ConflictCheck::Files { .. })) = &self.start else {
            return None;
        };
        Some(base.metadata().snapshot(start.snapshot?)?.sequence_number)
    }
}
