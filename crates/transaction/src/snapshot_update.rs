//! What a task has made, and whether it still holds on a later version of the table.

use std::collections::{HashMap, HashSet};

use icesonde_core::{Cause, Problem, Result};
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::manifest::FileContent;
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

fn conflict(what: &str) -> Problem {
    Problem::new(Cause::Conflict, format!("since the preview, {what}"))
        .remedy("Nothing was committed. Preview the change again.")
}

/// Many vectors share a path.
fn keys<'a>(
    contents: &'a SnapshotContents,
    places: impl IntoIterator<Item = &'a EntryId>,
) -> HashSet<(&'a str, Option<u64>)> {
    places
        .into_iter()
        .map(|place| key(contents, *place))
        .collect()
}

fn key(contents: &SnapshotContents, place: EntryId) -> (&str, Option<u64>) {
    (contents.file(place).path, contents.file(place).offset)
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

    /// The data and delete files of `head`, the contents of `base`, that go. An error if the edit no longer holds.
    pub(crate) async fn validate_no_conflicts(
        &self,
        base: &BaseVersion,
        head: &SnapshotContents,
    ) -> Result<HashSet<EntryId>> {
        if base.metadata().format_version != self.format_version {
            return Err(conflict("the table's format version has changed"));
        }
        let columns =
            HashSet::<_>::from_iter(base.schema()?.flatten().into_iter().map(|one| one.field.id));
        if let Some(dropped) = self.field_ids.iter().find(|id| !columns.contains(id)) {
            return Err(conflict(&format!(
                "the column {} has been dropped",
                base.version.column_name(*dropped)
            )));
        }
        let Some((start, guard)) = &self.start else {
            return Ok(HashSet::new());
        };
        let line = Vec::from_iter(
            head.snapshot
                .iter()
                .flat_map(|id| base.metadata().ancestry(*id)),
        );
        let since = line
            .iter()
            .position(|one| Some(one.snapshot_id) == start.snapshot)
            .or(start.snapshot.is_none().then_some(line.len()));
        let since = &line[..since.ok_or_else(|| {
            conflict("main has been rolled back, or the snapshot that was read has expired")
        })?];
        let listed = HashSet::<_>::from_iter(
            head.manifests()
                .map(|(one, _)| (&one.manifest_path, one.first_row_id)),
        );
        if let Some(gone) = self
            .old_manifests
            .iter()
            .find(|one| !listed.contains(&(&one.manifest_path, one.first_row_id)))
        {
            return Err(
                conflict("another commit has rewritten this manifest").in_file(&gone.manifest_path)
            );
        }

        let [removed, masked] = self.still_live(start, head)?;
        let settled = HashSet::from_iter(removed.iter().chain(&masked).copied());
        let mut watched = Vec::from_iter(settled.iter().copied());
        if let (ConflictCheck::Rows(predicate), false) = (guard, since.is_empty()) {
            let (matching, known) = (head.matching(predicate).await?, keys(start, start.data()));
            // Rewrites bring new files, but no new rows.
            let has_new_rows = since
                .iter()
                .any(|one| one.operation() != Some(SnapshotOperation::Replace.name()));
            if let Some(new) = matching
                .iter()
                .find(|place| has_new_rows && !known.contains(&key(head, **place)))
            {
                return Err(
                    conflict("another commit has added this file, whose rows may match")
                        .in_file(head.file(*new).path),
                );
            }
            watched.extend(matching);
        }
        let known = keys(start, start.deletes());
        let allows_equalities = matches!(guard, ConflictCheck::Files { moves_rows: false });
        let is_harmless = |place: &EntryId| {
            known.contains(&key(head, *place))
                || allows_equalities && head.file(*place).content == FileContent::EqualityDeletes
        };
        if let Some(new) = head
            .deletes_of(&watched)?
            .into_iter()
            .filter(|place| !is_harmless(place))
            .min()
        {
            return Err(conflict(
                "another commit has added these deletes, which may reach the same rows",
            )
            .in_file(head.file(new).path));
        }

        let dangling = keys(start, &self.dangling);
        let dangling = Vec::from_iter(
            head.deletes()
                .iter()
                .copied()
                .filter(|place| dangling.contains(&key(head, *place))),
        );
        let spent = obsolete_deletes(head, &settled, &dangling)?
            .into_iter()
            .filter(|place| known.contains(&key(head, *place)));
        Ok(removed.into_iter().chain(spent).collect())
    }

    /// The places in `head` of the files that are removed, and of those that are masked.
    fn still_live(
        &self,
        start: &SnapshotContents,
        head: &SnapshotContents,
    ) -> Result<[Vec<EntryId>; 2]> {
        let wanted = keys(start, self.removed.iter().chain(&self.masked));
        let found = head
            .data()
            .iter()
            .map(|place| (key(head, *place), *place))
            .filter(|(key, _)| wanted.contains(key));
        let found = HashMap::<_, _>::from_iter(found);
        let now = |place: &EntryId| {
            let then = start.file(*place);
            let is_same = |now: &EntryId| {
                (
                    head.file(*now).sequence_number,
                    head.file(*now).first_row_id,
                ) == (then.sequence_number, then.first_row_id)
            };
            let now = found.get(&key(start, *place)).copied().filter(is_same);
            now.ok_or_else(|| {
                conflict("another commit has removed or renumbered this file").in_file(then.path)
            })
        };
        Ok([
            self.removed.iter().map(now).collect::<Result<_>>()?,
            self.masked.iter().map(now).collect::<Result<_>>()?,
        ])
    }
}
