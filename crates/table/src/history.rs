//! What table metadata alone tells of a table's past.

use std::collections::HashSet;

use icesonde_core::SnapshotId;
use icesonde_core::commits::{Operation, Rollback};
use icesonde_core::totals::SummaryTotals;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::Snapshot;

pub fn ancestors(metadata: &TableMetadata) -> impl Iterator<Item = &Snapshot> {
    metadata
        .current_snapshot_id
        .iter()
        .flat_map(|id| metadata.ancestry(*id))
}

/// The current snapshot and its ancestors. Past a parent that has expired, the snapshot log tells which they are.
pub fn main_line(metadata: &TableMetadata) -> HashSet<SnapshotId> {
    let mut snapshot_ids: HashSet<_> = ancestors(metadata)
        .map(|snapshot| snapshot.snapshot_id)
        .collect();
    let gap = match ancestors(metadata).last() {
        Some(oldest) => oldest
            .parent_snapshot_id
            .and(metadata.snapshot_position(oldest.snapshot_id))
            .unwrap_or(0),
        None => metadata.snapshots().len(),
    };
    let rolled_back_ids = rolled_back(metadata);
    let logged = metadata.snapshot_log.iter().map(|entry| entry.snapshot_id);
    snapshot_ids.extend(logged.filter(|id| {
        !rolled_back_ids.contains(id)
            && metadata
                .snapshot_position(*id)
                .is_some_and(|position| position < gap)
    }));
    snapshot_ids
}

pub fn has_expired_parent(metadata: &TableMetadata, snapshot: &Snapshot) -> bool {
    snapshot
        .parent_snapshot_id
        .is_some_and(|parent| metadata.snapshot(parent).is_none())
}

/// Each time that the snapshot log shows `main` going back to an older snapshot.
pub fn rollbacks(metadata: &TableMetadata) -> Vec<Rollback> {
    let moves = metadata
        .snapshot_log
        .iter()
        .zip(metadata.snapshot_log.iter().skip(1));
    let backwards = moves.filter_map(|(before, after)| {
        let (from, to) = (before.snapshot_id, after.snapshot_id);
        let is_child = metadata.snapshot(to)?.parent_snapshot_id == Some(from);
        let is_older = metadata.snapshot_position(to)? < metadata.snapshot_position(from)?;
        (is_older && !is_child).then_some(Rollback {
            time_ms: after.timestamp_ms,
            from,
            to,
        })
    });
    backwards.collect()
}

/// The commits that a rollback took off `main`.
pub fn rolled_back(metadata: &TableMetadata) -> HashSet<SnapshotId> {
    let main: HashSet<_> = ancestors(metadata)
        .map(|snapshot| snapshot.snapshot_id)
        .collect();
    let mut rolled_back_ids = HashSet::new();
    for Rollback { from, to, .. } in rollbacks(metadata) {
        let is_undone = |id: &SnapshotId| {
            !main.contains(id) && metadata.snapshot_position(*id) > metadata.snapshot_position(to)
        };
        rolled_back_ids.extend(
            metadata
                .ancestry(from)
                .map(|snapshot| snapshot.snapshot_id)
                .take_while(is_undone),
        );
    }
    rolled_back_ids
}

pub fn operation(snapshot: &Snapshot) -> Operation {
    let is_named = |known: &Operation| {
        snapshot
            .operation()
            .is_some_and(|name| name.eq_ignore_ascii_case(known.name()))
    };
    Operation::ALL
        .into_iter()
        .find(is_named)
        .unwrap_or(Operation::Unknown)
}

pub fn stated(snapshot: &Snapshot) -> SummaryTotals {
    SummaryTotals {
        data_files: snapshot.summary_count("total-data-files"),
        delete_files: snapshot.summary_count("total-delete-files"),
        record_count: snapshot.summary_count("total-records"),
        bytes: snapshot.summary_count("total-files-size"),
    }
}

/// The engine that committed, by its own name or by the keys that it is known to leave.
pub fn writer(snapshot: &Snapshot) -> Option<String> {
    const ENGINE_KEYS: [(&str, &str); 5] = [
        ("flink.job-id", "Flink"),
        ("spark.app.id", "Spark"),
        ("trino_query_id", "Trino"),
        ("presto_query_id", "Presto"),
        ("kafka.connect.commit-id", "Kafka Connect"),
    ];
    let summary = &snapshot.summary;
    let name = match summary.get("engine-name") {
        Some(engine) => ENGINE_KEYS
            .iter()
            .map(|(_, name)| *name)
            .find(|name| name.eq_ignore_ascii_case(engine))
            .unwrap_or(engine),
        None => {
            ENGINE_KEYS
                .iter()
                .find(|(key, _)| summary.get(key).is_some())?
                .1
        }
    };
    Some(
        summary
            .get("engine-version")
            .map_or_else(|| name.to_owned(), |version| format!("{name} {version}")),
    )
}
