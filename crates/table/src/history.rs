//! What table metadata alone tells of a table's past.

use std::collections::HashSet;

use icesonde_core::SnapshotId;
use icesonde_core::commits::{Operation, Rollback};
use icesonde_core::totals::SummaryTotals;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::Snapshot;

/// Returns the current snapshot and then its ancestors, as far as they have not expired.
pub fn current_ancestors(metadata: &TableMetadata) -> impl Iterator<Item = &Snapshot> {
    metadata
        .current_snapshot_id
        .iter()
        .flat_map(|id| metadata.ancestry(*id))
}

/// Returns the ids of the current snapshot and its ancestors. Past a parent that has expired, the
/// snapshot log tells which they are.
pub fn main_snapshot_ids(metadata: &TableMetadata) -> HashSet<SnapshotId> {
    let mut snapshot_ids = ancestor_ids(metadata);
    // The log counts only for the snapshots before this position, which parents do not reach.
    let gap_end = match current_ancestors(metadata).last() {
        Some(oldest) if oldest.parent_snapshot_id.is_none() => 0,
        Some(oldest) => metadata.snapshot_position(oldest.snapshot_id).unwrap_or(0),
        None => metadata.snapshots().len(),
    };

    let rolled_back_ids = rolled_back_snapshot_ids(metadata);
    for entry in &metadata.snapshot_log {
        let position = metadata.snapshot_position(entry.snapshot_id);
        let is_before_gap = position.is_some_and(|position| position < gap_end);
        if is_before_gap && !rolled_back_ids.contains(&entry.snapshot_id) {
            snapshot_ids.insert(entry.snapshot_id);
        }
    }
    snapshot_ids
}

fn ancestor_ids(metadata: &TableMetadata) -> HashSet<SnapshotId> {
    current_ancestors(metadata)
        .map(|snapshot| snapshot.snapshot_id)
        .collect()
}

/// Whether the snapshot names a parent that the table no longer has.
pub fn has_expired_parent(metadata: &TableMetadata, snapshot: &Snapshot) -> bool {
    snapshot
        .parent_snapshot_id
        .is_some_and(|parent| metadata.snapshot(parent).is_none())
}

/// Returns each time that the snapshot log shows `main` going back to an older snapshot.
pub fn rollbacks(metadata: &TableMetadata) -> Vec<Rollback> {
    let moves = metadata
        .snapshot_log
        .iter()
        .zip(metadata.snapshot_log.iter().skip(1));
    let backwards = moves.filter_map(|(before, after)| {
        let from = before.snapshot_id;
        let to = after.snapshot_id;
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

/// Returns the commits that a rollback took off `main`, and that are not on it again.
pub fn rolled_back_snapshot_ids(metadata: &TableMetadata) -> HashSet<SnapshotId> {
    let on_main = ancestor_ids(metadata);
    let mut rolled_back_ids = HashSet::new();
    for Rollback { from, to, .. } in rollbacks(metadata) {
        let is_undone = |id: &SnapshotId| {
            !on_main.contains(id)
                && metadata.snapshot_position(*id) > metadata.snapshot_position(to)
        };
        let ancestry = metadata.ancestry(from).map(|snapshot| snapshot.snapshot_id);
        rolled_back_ids.extend(ancestry.take_while(is_undone));
    }
    rolled_back_ids
}

/// Returns the operation that the snapshot's summary names, in any case, or else
/// [`Operation::Unknown`].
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

/// Returns the table's totals as the snapshot's summary states them, which may be missing or wrong.
pub fn summary_totals(snapshot: &Snapshot) -> SummaryTotals {
    SummaryTotals {
        data_files: snapshot.summary_count("total-data-files"),
        delete_files: snapshot.summary_count("total-delete-files"),
        record_count: snapshot.summary_count("total-records"),
        bytes: snapshot.summary_count("total-files-size"),
    }
}

/// Returns the engine that committed, by its own name or by the keys that it is known to leave,
/// with its version if that is recorded.
pub fn engine_name(snapshot: &Snapshot) -> Option<String> {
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
            let (_, name) = ENGINE_KEYS
                .iter()
                .find(|(key, _)| summary.get(key).is_some())?;
            name
        }
    };
    Some(match summary.get("engine-version") {
        Some(version) => format!("{name} {version}"),
        None => name.to_owned(),
    })
}
