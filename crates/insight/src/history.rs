//! What table metadata alone tells of a table's past.

use std::collections::HashSet;

use icesonde_format::metadata::TableMetadata;
use icesonde_format::snapshot::{RefType, Snapshot};
use icesonde_protocol::SnapshotId;
use icesonde_protocol::report::{CommitPoint, History, Operation, RefInfo, Rollback, Stated};

pub(crate) fn history(metadata: &TableMetadata) -> History {
    let main = main_line(metadata);
    let commits = metadata.snapshots().iter().map(|snapshot| CommitPoint {
        snapshot: snapshot.snapshot_id,
        time_ms: snapshot.timestamp_ms,
        operation: operation(snapshot),
        on_main: main.contains(&snapshot.snapshot_id),
        stated: stated(snapshot),
    });
    let refs = metadata.refs.iter().map(|(name, one)| RefInfo {
        name: name.clone(),
        is_branch: one.ref_type == RefType::Branch,
        snapshot: one.snapshot_id,
    });
    History { commits: commits.collect(), refs: refs.collect(), rollbacks: rollbacks(metadata) }
}

/// The current snapshot and its ancestors.
pub(crate) fn main_line(metadata: &TableMetadata) -> HashSet<SnapshotId> {
    metadata.current_snapshot_id.iter().flat_map(|id| metadata.ancestry(*id)).map(|one| one.snapshot_id).collect()
}

/// Each time that the snapshot log shows `main` going back to an older snapshot.
pub(crate) fn rollbacks(metadata: &TableMetadata) -> Vec<Rollback> {
    let moves = metadata.snapshot_log.iter().zip(metadata.snapshot_log.iter().skip(1));
    let backwards = moves.filter_map(|(before, after)| {
        let (from, to) = (before.snapshot_id, after.snapshot_id);
        let is_child = metadata.snapshot(to)?.parent_snapshot_id == Some(from);
        let is_older = metadata.snapshot_position(to)? < metadata.snapshot_position(from)?;
        (is_older && !is_child).then_some(Rollback { time_ms: after.timestamp_ms, from, to })
    });
    backwards.collect()
}

/// The commits that a rollback took off `main`.
pub(crate) fn rolled_back(metadata: &TableMetadata) -> HashSet<SnapshotId> {
    let main = main_line(metadata);
    let mut undone = HashSet::new();
    for Rollback { from, to, .. } in rollbacks(metadata) {
        let is_undone =
            |id: &SnapshotId| !main.contains(id) && metadata.snapshot_position(*id) > metadata.snapshot_position(to);
        undone.extend(metadata.ancestry(from).map(|one| one.snapshot_id).take_while(is_undone));
    }
    undone
}

pub(crate) fn operation(snapshot: &Snapshot) -> Operation {
    let is_named = |known: &Operation| snapshot.operation().is_some_and(|name| name.eq_ignore_ascii_case(known.name()));
    Operation::ALL.into_iter().find(is_named).unwrap_or(Operation::Unknown)
}

pub(crate) fn stated(snapshot: &Snapshot) -> Stated {
    Stated {
        data_files: snapshot.summary_count("total-data-files"),
        delete_files: snapshot.summary_count("total-delete-files"),
        record_count: snapshot.summary_count("total-records"),
        bytes: snapshot.summary_count("total-files-size"),
    }
}

/// The engine that committed, by its own name or by the keys that it is known to leave.
pub(crate) fn writer(snapshot: &Snapshot) -> Option<String> {
    const MARKS: [(&str, &str); 5] = [
        ("flink.job-id", "Flink"),
        ("spark.app.id", "Spark"),
        ("trino_query_id", "Trino"),
        ("presto_query_id", "Presto"),
        ("kafka.connect.commit-id", "Kafka Connect"),
    ];
    let summary = &snapshot.summary;
    let name = match summary.get("engine-name") {
        Some(own) => MARKS.iter().map(|(_, name)| *name).find(|name| name.eq_ignore_ascii_case(own)).unwrap_or(own),
        None => MARKS.iter().find(|(key, _)| summary.contains_key(*key))?.1,
    };
    Some(summary.get("engine-version").map_or_else(|| name.to_owned(), |version| format!("{name} {version}")))
}
