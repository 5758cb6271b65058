//! The table's commits and refs, for the charts of its history.

use std::collections::HashSet;

use icesonde_core::totals::SummaryTotals;
use icesonde_protocol::report::{CommitPoint, History, RefInfo};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::snapshot::RefType;
use icesonde_table::history::{
    ancestors, has_expired_parent, main_line, operation, rollbacks, stated,
};

pub(crate) fn history(metadata: &TableMetadata) -> History {
    let main = main_line(metadata);
    let commits = metadata.snapshots().iter().map(|snapshot| CommitPoint {
        snapshot: snapshot.snapshot_id,
        parent: snapshot.parent_snapshot_id,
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
    History {
        commits: commits.collect(),
        main: main_over_time(metadata),
        refs: refs.collect(),
        rollbacks: rollbacks(metadata),
    }
}

/// By the snapshot log, which also holds the commits that were later rolled back; before the log starts, by ancestry.
fn main_over_time(metadata: &TableMetadata) -> Vec<(i64, SummaryTotals)> {
    let logged: HashSet<_> = metadata
        .snapshot_log
        .iter()
        .map(|entry| entry.snapshot_id)
        .collect();
    let start = metadata
        .snapshot_log
        .first()
        .map_or(i64::MAX, |entry| entry.timestamp_ms);
    let unlogged = ancestors(metadata)
        .filter(|one| one.timestamp_ms < start && !logged.contains(&one.snapshot_id));
    let mut moves: Vec<_> = unlogged.map(|one| (one.timestamp_ms, Some(one))).collect();
    moves.reverse();
    moves.extend(
        metadata
            .snapshot_log
            .iter()
            .map(|entry| (entry.timestamp_ms, metadata.snapshot(entry.snapshot_id))),
    );

    let (mut steps, mut seen) = (Vec::<(i64, SummaryTotals)>::new(), HashSet::new());
    for (time_ms, snapshot) in moves {
        let follows_gap = snapshot
            .is_some_and(|one| seen.insert(one.snapshot_id) && has_expired_parent(metadata, one));
        steps.extend(
            steps
                .last()
                .filter(|_| follows_gap)
                .map(|(before, _)| (*before, SummaryTotals::default())),
        );
        steps.push((time_ms, snapshot.map(stated).unwrap_or_default()));
    }
    steps
}
