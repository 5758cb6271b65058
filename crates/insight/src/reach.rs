//! Every file that a table's views can ask for, which is what a share bundle must cover.

use std::collections::{BTreeMap, HashSet};

use futures::{StreamExt, stream};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::SnapshotId;
use icesonde_protocol::report::Reached;
use icesonde_spec::manifest::Status;

use crate::table::{MANIFESTS_IN_FLIGHT, Table};

struct Walk<'a> {
    table: &'a Table,
    limit: usize,
    files: BTreeMap<String, String>,
    damaged: Vec<Problem>,
}

impl Walk<'_> {
    /// A path that cannot be placed is left out: it cannot be read with keys either.
    fn add(&mut self, snapshot: Option<SnapshotId>, recorded: &str) -> Result<()> {
        if let Ok(location) = self.table.resolve(snapshot, recorded) {
            self.files.insert(recorded.to_owned(), location);
        }
        if self.files.len() > self.limit {
            return Err(Problem::new(Cause::TooLarge, format!("a bundle holds at most {} files", self.limit))
                .remedy("Choose one snapshot, or metadata only."));
        }
        Ok(())
    }

    /// A broken table is worth sharing, but a failure that might pass must not leave a hole.
    fn tolerate<T>(&mut self, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(problem) if matches!(problem.cause, Cause::NotFound | Cause::Cut | Cause::Corrupt) => {
                self.damaged.push(problem);
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

/// With no snapshot given, all history.
pub(crate) async fn reach(table: &Table, only: Option<SnapshotId>, with_data: bool, limit: usize) -> Result<Reached> {
    let metadata = &table.metadata;
    let mut walk = Walk { table, limit, files: BTreeMap::new(), damaged: Vec::new() };
    let snapshots = match only {
        Some(id) => std::slice::from_ref(table.snapshot(id)?),
        None => metadata.snapshots(),
    };
    for entry in metadata.metadata_log.iter().filter(|_| only.is_none()) {
        walk.add(None, &entry.metadata_file)?;
    }
    for file in metadata.statistics.iter().chain(&metadata.partition_statistics) {
        if with_data && only.is_none_or(|id| id == file.snapshot_id) {
            walk.add(None, &file.statistics_path)?;
        }
    }

    let mut seen = HashSet::new();
    let lists = stream::iter(snapshots).map(async |one| (one, table.manifest_list(one.snapshot_id).await));
    let mut lists = lists.buffered(MANIFESTS_IN_FLIGHT);
    let mut manifests = Vec::new();
    while let Some((snapshot, list)) = lists.next().await {
        let id = snapshot.snapshot_id;
        snapshot.manifest_list.iter().try_for_each(|path| walk.add(Some(id), path))?;
        for file in walk.tolerate(list)?.iter().flat_map(|list| list.iter()) {
            if seen.insert(file.manifest_path.clone()) {
                walk.add(Some(id), &file.manifest_path)?;
                manifests.extend(with_data.then(|| (id, file.clone())));
            }
        }
    }

    let reads = stream::iter(&manifests).map(async |(id, file)| match table.store.ready(file, &[]) {
        Some(kept) => (*id, Ok(kept)),
        None => (*id, table.unkept_manifest(*id, file, &[]).await.map(std::sync::Arc::new)),
    });
    let mut reads = reads.buffer_unordered(MANIFESTS_IN_FLIGHT);
    while let Some((id, manifest)) = reads.next().await {
        let Some(manifest) = walk.tolerate(manifest)? else { continue };
        for entry in (0..manifest.len()).filter(|entry| manifest.status[*entry] != Status::Deleted) {
            walk.add(Some(id), manifest.file_path(entry))?;
        }
    }
    Ok(Reached { files: walk.files.into_iter().collect(), damaged: walk.damaged })
}
