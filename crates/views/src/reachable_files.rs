//! Lists every file that a table's views can ask for, which is what a share bundle must cover.

use std::collections::BTreeMap;

use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_protocol::question::ListReachableFiles;
use icesonde_protocol::report::ReachableFiles;
use icesonde_table::parallel_reads::is_damage;
use icesonde_table::reachability::{Reachability, WalkDepth, WalkOptions};
use icesonde_table::table::Table;

/// Lists the files of one snapshot or, with none given, of all history.
///
/// A path that cannot be resolved is left out, as keys cannot read it either.
pub(crate) async fn list_reachable_files(
    table: &Table,
    question: &ListReachableFiles,
) -> Result<ReachableFiles> {
    let only = question.snapshot;
    let limit = question.limit as usize;
    if let Some(id) = only {
        table.snapshot(id)?;
    }

    // A broken table is worth sharing, but a failure that might pass must not leave a hole.
    let check = |reachable: &Reachability| match reachable.unread.last() {
        Some(unread) if !is_damage(&unread.problem) => Err(unread.problem.clone()),
        _ => check_limit(reachable.objects.len(), limit),
    };
    let depth = if question.with_data {
        WalkDepth::Files
    } else {
        WalkDepth::Manifests
    };
    let options = WalkOptions {
        snapshot: only,
        depth,
        needs_whole_lists: false,
        check: &check,
    };
    let reachable = Reachability::walk(table, &options, &|_| ()).await?;

    let metadata = &table.metadata;
    let mut locations = BTreeMap::new();
    let mut add = |snapshot: Option<SnapshotId>, path: &str| {
        if let Ok(location) = table.resolve(snapshot, path) {
            locations.insert(path.to_owned(), location);
        }
    };
    if only.is_none() {
        for entry in &metadata.metadata_log {
            add(None, &entry.metadata_file);
        }
    }
    if question.with_data {
        for file in metadata
            .statistics
            .iter()
            .chain(&metadata.partition_statistics)
        {
            if only.is_none_or(|id| id == file.snapshot_id) {
                add(None, &file.statistics_path);
            }
        }
    }
    for (path, file) in &reachable.objects {
        if !file.is_statistics() {
            let snapshot = &metadata.snapshots()[file.snapshot as usize];
            add(Some(snapshot.snapshot_id), path);
        }
    }
    check_limit(locations.len(), limit)?;

    let damaged = reachable.unread.into_iter().map(|unread| unread.problem);
    Ok(ReachableFiles {
        files: locations.into_iter().collect(),
        damaged: damaged.collect(),
    })
}

fn check_limit(files: usize, limit: usize) -> Result<()> {
    if files <= limit {
        return Ok(());
    }
    let detail = format!("a bundle can contain at most {limit} files");
    Err(Problem::new(Cause::TooLarge, detail).with_remedy("Choose one snapshot, or metadata only."))
}
