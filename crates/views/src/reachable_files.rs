//! Every file that a table's views can ask for, which is what a share bundle must cover.

use std::collections::BTreeMap;

use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_protocol::report::ReachableFiles;
use icesonde_table::parallel_reads::is_damage;
use icesonde_table::reachability::{Reachability, WalkDepth, WalkOptions};
use icesonde_table::table::Table;

/// With no snapshot given, it covers all history. A path that cannot be placed is left out, as keys cannot read it either.
pub(crate) async fn list_reachable_files(
    table: &Table,
    only: Option<SnapshotId>,
    with_data: bool,
    limit: usize,
) -> Result<ReachableFiles> {
    let metadata = &table.metadata;
    if let Some(id) = only {
        table.snapshot(id)?;
    }
    let check_count = |files: usize| {
        if files <= limit {
            return Ok(());
        }
        Err(Problem::new(
            Cause::TooLarge,
            format!("a bundle holds at most {limit} files"),
        )
        .remedy("Choose one snapshot, or metadata only."))
    };
    // A broken table is worth sharing, but a failure that might pass must not leave a hole.
    let check = |reachable: &Reachability| match reachable.unread.last() {
        Some((_, problem)) if !is_damage(problem) => Err(problem.clone()),
        _ => check_count(reachable.objects.len()),
    };
    let depth = if with_data {
        WalkDepth::Files
    } else {
        WalkDepth::Manifests
    };
    let walk = WalkOptions {
        snapshot: only,
        depth,
        needs_whole_lists: false,
        check: &check,
    };
    let reachable = Reachability::walk(table, &walk, &|_| ()).await?;

    let logged = metadata
        .metadata_log
        .iter()
        .filter(|_| only.is_none())
        .map(|entry| &entry.metadata_file);
    let statistics = metadata
        .statistics
        .iter()
        .chain(&metadata.partition_statistics)
        .filter(|file| with_data && only.is_none_or(|id| id == file.snapshot_id))
        .map(|file| &file.statistics_path);
    let of_table = logged.chain(statistics).map(|path| (path.as_str(), None));
    let of_snapshots = reachable
        .objects
        .iter()
        .filter(|(_, object)| !object.is_statistics())
        .map(|(path, object)| {
            (
                &**path,
                Some(metadata.snapshots()[object.snapshot as usize].snapshot_id),
            )
        });
    let files: BTreeMap<_, _> = of_table
        .chain(of_snapshots)
        .filter_map(|(path, snapshot)| Some((path.to_owned(), table.resolve(snapshot, path).ok()?)))
        .collect();
    check_count(files.len())?;
    Ok(ReachableFiles {
        files: files.into_iter().collect(),
        damaged: reachable
            .unread
            .into_iter()
            .map(|(_, problem)| problem)
            .collect(),
    })
}
