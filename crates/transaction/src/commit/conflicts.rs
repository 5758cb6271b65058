//! Checks a snapshot update against the commits that other writers have made since.

use std::collections::{HashMap, HashSet};

use icesonde_core::{Cause, Problem, Result};
use icesonde_scan::contents::SnapshotContents;
use icesonde_spec::manifest::FileContent;
use icesonde_table::live_files::EntryId;

use crate::base::BaseVersion;
use crate::snapshot_update::{ConflictCheck, SnapshotOperation, SnapshotUpdate, obsolete_deletes};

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

impl SnapshotUpdate {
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
