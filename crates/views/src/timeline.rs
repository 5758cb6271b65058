//! Gathers the table's commits and refs, for the charts of its history.

use std::collections::HashSet;

use icesonde_core::totals::SummaryTotals;
use icesonde_protocol::report::{CommitPoint, History, RefInfo};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::{RefType, Snapshot};
use icesonde_table::history::{
    current_ancestors, has_expired_parent, main_snapshot_ids, operation, rollbacks, summary_totals,
};

/// Lists the commits, refs and rollbacks. All of it comes from the metadata file alone.
pub(crate) fn history(metadata: &TableMetadata) -> History {
    let main = main_snapshot_ids(metadata);
    let commits = metadata.snapshots().iter().map(|snapshot| CommitPoint {
        snapshot: snapshot.snapshot_id,
        parent: snapshot.parent_snapshot_id,
        time_ms: snapshot.timestamp_ms,
        operation: operation(snapshot),
        on_main: main.contains(&snapshot.snapshot_id),
        stated: summary_totals(snapshot),
    });
    let refs = metadata.refs.iter().map(|(name, reference)| RefInfo {
        name: name.clone(),
        is_branch: reference.ref_type == RefType::Branch,
        snapshot: reference.snapshot_id,
    });
    History {
        commits: commits.collect(),
        main: main_over_time(metadata),
        refs: refs.collect(),
        rollbacks: rollbacks(metadata),
    }
}

/// A time at which `main` moved to a snapshot.
struct MainMove<'a> {
    time_ms: i64,
    /// `None` if the snapshot has expired.
    snapshot: Option<&'a Snapshot>,
}

/// Lists the moves of `main`, oldest first.
///
/// They come from the snapshot log, which also holds the commits that were later rolled back, and
/// from ancestry before the log starts.
fn main_moves(metadata: &TableMetadata) -> Vec<MainMove<'_>> {
    let log = &metadata.snapshot_log;
    let logged: HashSet<_> = log.iter().map(|entry| entry.snapshot_id).collect();
    let log_start_ms = log.first().map_or(i64::MAX, |entry| entry.timestamp_ms);

    let mut moves: Vec<_> = current_ancestors(metadata)
        .filter(|snapshot| {
            snapshot.timestamp_ms < log_start_ms && !logged.contains(&snapshot.snapshot_id)
        })
        .map(|snapshot| MainMove {
            time_ms: snapshot.timestamp_ms,
            snapshot: Some(snapshot),
        })
        .collect();
    moves.reverse();
    moves.extend(log.iter().map(|entry| MainMove {
        time_ms: entry.timestamp_ms,
        snapshot: metadata.snapshot(entry.snapshot_id),
    }));
    moves
}

/// Gives what `main` held from each time on. The totals are blank where snapshots have expired.
fn main_over_time(metadata: &TableMetadata) -> Vec<(i64, SummaryTotals)> {
    let mut steps = Vec::new();
    let mut seen = HashSet::new();
    for MainMove { time_ms, snapshot } in main_moves(metadata) {
        let follows_gap = snapshot.is_some_and(|snapshot| {
            let is_first_visit = seen.insert(snapshot.snapshot_id);
            is_first_visit && has_expired_parent(metadata, snapshot)
        });
        if follows_gap && let Some(&(previous_ms, _)) = steps.last() {
            steps.push((previous_ms, SummaryTotals::default()));
        }
        steps.push((time_ms, snapshot.map(summary_totals).unwrap_or_default()));
    }
    steps
}
