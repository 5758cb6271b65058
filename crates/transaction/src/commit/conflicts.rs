//! Validates a snapshot update against the commits that other writers have made since its start.
//!
//! Throughout, `start` is the snapshot that the update has read, and `current` is the one that is
//! to be its parent. An [`EntryId`] holds for only one of the two.

use std::collections::{HashMap, HashSet};

use icesonde_core::{Cause, Problem, Result};
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::manifest::FileContent;
use icesonde_spec::snapshot::Snapshot;
use icesonde_table::live_files::EntryId;

use crate::base::{BaseVersion, field_ids};
use crate::snapshot_update::{
    ConflictCheck, SnapshotOperation, SnapshotUpdate, StartingSnapshot, obsolete_deletes,
};

/// What identifies a file across snapshots. Many deletion vectors share a path.
#[derive(PartialEq, Eq, Hash)]
struct FileKey<'a> {
    path: &'a str,
    offset: Option<u64>,
}

impl SnapshotUpdate {
    /// Checks that the update still holds on `base`, whose current snapshot lists `current`.
    ///
    /// Gives the data and delete files of `current` that the new snapshot leaves out. A conflict is
    /// an error, and no retry can resolve it.
    pub(crate) async fn validate_no_conflicts(
        &self,
        base: &BaseVersion,
        current: &SnapshotContents,
    ) -> Result<HashSet<EntryId>> {
        if base.metadata().format_version != self.format_version {
            return Err(conflict("the table's format version has changed"));
        }
        self.validate_columns_exist(base)?;
        let Some(StartingSnapshot {
            contents: start,
            check,
        }) = &self.start
        else {
            return Ok(HashSet::new());
        };
        let new_snapshots = snapshots_since(base, start, current)?;
        self.validate_manifests_exist(current)?;

        let live_files = self.find_live_data_files(start, current);
        let removed = validate_data_files_exist(&self.removed, start, current, &live_files)?;
        let kept =
            validate_data_files_exist(&self.kept_with_new_deletes, start, current, &live_files)?;
        let changed = HashSet::from_iter(removed.iter().chain(&kept).copied());

        let mut relied_on = Vec::from_iter(changed.iter().copied());
        if let ConflictCheck::Rows(predicate) = check
            && !new_snapshots.is_empty()
        {
            let matching = current.matching_data_files(predicate).await?;
            validate_no_new_rows(start, current, &new_snapshots, &matching)?;
            relied_on.extend(matching);
        }
        let known_deletes = file_keys(start, start.delete_files());
        validate_no_new_deletes(current, &relied_on, &known_deletes, check)?;

        let dangling = self.find_dangling_deletes(start, current);
        let obsolete = obsolete_deletes(current, &changed, &dangling)?
            .into_iter()
            .filter(|delete| known_deletes.contains(&file_key(current, *delete)));
        Ok(removed.into_iter().chain(obsolete).collect())
    }

    fn validate_columns_exist(&self, base: &BaseVersion) -> Result<()> {
        let columns = field_ids(base.schema()?);
        if let Some(dropped) = self.field_ids.iter().find(|id| !columns.contains(id)) {
            let name = base.version.column_name(*dropped);
            return Err(conflict(&format!("the column {name} has been dropped")));
        }
        Ok(())
    }

    fn validate_manifests_exist(&self, current: &SnapshotContents) -> Result<()> {
        let listed: HashSet<_> = current
            .manifests()
            .map(|(listed, _)| (&listed.manifest_path, listed.first_row_id))
            .collect();
        for manifest in &self.old_manifests {
            if !listed.contains(&(&manifest.manifest_path, manifest.first_row_id)) {
                return Err(conflict("another commit has rewritten this manifest")
                    .in_file(&manifest.manifest_path));
            }
        }
        Ok(())
    }

    /// The entries that `current` has for the data files that the update removes or gives deletes.
    fn find_live_data_files<'a>(
        &self,
        start: &SnapshotContents,
        current: &'a SnapshotContents,
    ) -> HashMap<FileKey<'a>, EntryId> {
        let wanted = file_keys(
            start,
            self.removed.iter().chain(&self.kept_with_new_deletes),
        );
        current
            .data_files()
            .iter()
            .map(|file| (file_key(current, *file), *file))
            .filter(|(key, _)| wanted.contains(key))
            .collect()
    }

    /// The entries that `current` has for the update's dangling delete files.
    fn find_dangling_deletes(
        &self,
        start: &SnapshotContents,
        current: &SnapshotContents,
    ) -> Vec<EntryId> {
        let dangling = file_keys(start, &self.dangling_deletes);
        let deletes = current.delete_files().iter().copied();
        deletes
            .filter(|delete| dangling.contains(&file_key(current, *delete)))
            .collect()
    }
}

/// The snapshots that `main` has gained since `start`, which must still be among its ancestors.
fn snapshots_since<'a>(
    base: &'a BaseVersion,
    start: &SnapshotContents,
    current: &SnapshotContents,
) -> Result<Vec<&'a Snapshot>> {
    let mut new_snapshots = Vec::new();
    if let Some(current_id) = current.snapshot {
        for snapshot in base.metadata().ancestry(current_id) {
            if Some(snapshot.snapshot_id) == start.snapshot {
                return Ok(new_snapshots);
            }
            new_snapshots.push(snapshot);
        }
    }

    if start.snapshot.is_some() {
        return Err(conflict(
            "main has been rolled back, or the snapshot that was read has expired",
        ));
    }
    Ok(new_snapshots)
}

/// Gives the entries in `current` of some `files` of `start`. Each must have kept its numbers.
fn validate_data_files_exist(
    files: &[EntryId],
    start: &SnapshotContents,
    current: &SnapshotContents,
    live_files: &HashMap<FileKey<'_>, EntryId>,
) -> Result<Vec<EntryId>> {
    let mut entries = Vec::new();
    for file in files {
        let before = start.file(*file);
        let has_same_numbers = |entry: EntryId| {
            let now = current.file(entry);
            now.sequence_number == before.sequence_number && now.first_row_id == before.first_row_id
        };
        match live_files.get(&file_key(start, *file)) {
            Some(entry) if has_same_numbers(*entry) => entries.push(*entry),
            _ => {
                return Err(conflict(
                    "another commit has removed this file, or changed its sequence number or first \
                     row id",
                )
                .in_file(before.path));
            }
        }
    }
    Ok(entries)
}

/// Fails if one of the `matching` data files of `current` may have rows that `start` did not have.
fn validate_no_new_rows(
    start: &SnapshotContents,
    current: &SnapshotContents,
    new_snapshots: &[&Snapshot],
    matching: &[EntryId],
) -> Result<()> {
    // Rewrites bring new files, but no new rows.
    let are_only_rewrites = new_snapshots
        .iter()
        .all(|snapshot| snapshot.operation() == Some(SnapshotOperation::Replace.name()));
    if are_only_rewrites {
        return Ok(());
    }

    let known_files = file_keys(start, start.data_files());
    for file in matching {
        if !known_files.contains(&file_key(current, *file)) {
            return Err(conflict(
                "another commit has added this data file, whose rows may match this change",
            )
            .in_file(current.file(*file).path));
        }
    }
    Ok(())
}

/// Fails if a delete file that is not known applies to one of the `data_files` of `current`.
fn validate_no_new_deletes(
    current: &SnapshotContents,
    data_files: &[EntryId],
    known_deletes: &HashSet<FileKey<'_>>,
    check: &ConflictCheck,
) -> Result<()> {
    let allows_equality_deletes = matches!(check, ConflictCheck::Files { moves_rows: false });
    let is_harmless = |delete: EntryId| {
        known_deletes.contains(&file_key(current, delete))
            || (allows_equality_deletes
                && current.file(delete).content == FileContent::EqualityDeletes)
    };

    let deletes = current.deletes_for_data_files(data_files)?.into_iter();
    if let Some(first_new) = deletes.filter(|delete| !is_harmless(*delete)).min() {
        let what = "another commit has added this delete file, which may apply to the same rows";
        return Err(conflict(what).in_file(current.file(first_new).path));
    }
    Ok(())
}

fn conflict(what: &str) -> Problem {
    Problem::new(Cause::Conflict, format!("since the preview, {what}"))
        .with_remedy("Nothing was committed. Preview the change again.")
}

fn file_key(contents: &SnapshotContents, entry: EntryId) -> FileKey<'_> {
    let file = contents.file(entry);
    FileKey {
        path: file.path,
        offset: file.content_offset,
    }
}

fn file_keys<'a>(
    contents: &'a SnapshotContents,
    entries: impl IntoIterator<Item = &'a EntryId>,
) -> HashSet<FileKey<'a>> {
    entries
        .into_iter()
        .map(|entry| file_key(contents, *entry))
        .collect()
}
