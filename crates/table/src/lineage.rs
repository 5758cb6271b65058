//! How two snapshots are related by their parents, and which part of history is gone.

use std::collections::HashSet;

use icesonde_core::relation::ChangesSince;
use icesonde_core::units::expired_history_clause;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_spec::snapshot::Snapshot;

use crate::history::has_expired_parent;
use crate::pin::pin;
use crate::table::Table;

/// How two snapshots differ in their ancestry.
pub struct SnapshotRelation<'a> {
    /// The commits that only the later side has, newest first.
    pub ahead: Vec<&'a Snapshot>,
    /// The commits that only the earlier side has, newest first.
    pub behind: Vec<&'a Snapshot>,
    /// The nearest ancestor of both, which may have expired, or `None` if none is known.
    pub common: Option<SnapshotId>,
    /// A clause on the missing history, if expiry has cut a line before it met the other, so that
    /// the lists may lack commits.
    pub gap: Option<String>,
}

/// Returns the snapshot from which the changes up to `to` are counted. `None` is the empty table.
/// It fails if a snapshot that it needs has expired.
pub fn start_snapshot(
    table: &Table,
    since: &ChangesSince,
    to: Option<SnapshotId>,
) -> Result<Option<SnapshotId>> {
    let end = to.map(|id| table.snapshot(id)).transpose()?;
    match (since, end) {
        (ChangesSince::At(at), _) => Ok(pin(table, Some(at))?.snapshot),
        (ChangesSince::Parent, Some(end)) => match describe_gap_before(table, end) {
            Some(gap) => Err(Problem::new(Cause::NotFound, gap)
                .with_remedy("Compare with a snapshot that has not expired.")),
            None => Ok(end.parent_snapshot_id),
        },
        (ChangesSince::Parent, None) | (ChangesSince::Start, _) => Ok(None),
    }
}

/// Says in words that the history before `oldest` is gone, or returns `None` if its parent has not
/// expired.
pub fn describe_gap_before(table: &Table, oldest: &Snapshot) -> Option<String> {
    if !has_expired_parent(&table.metadata, oldest) {
        return None;
    }
    let parent = oldest.parent_snapshot_id?;
    Some(expired_history_clause(
        oldest.snapshot_id,
        oldest.timestamp_ms,
        parent,
    ))
}

/// Follows the parents of two snapshots back to where they meet. `from` may be a parent that has
/// expired, and `None` is the empty table.
pub fn relate_snapshots(
    table: &Table,
    from: Option<SnapshotId>,
    to: Option<SnapshotId>,
) -> SnapshotRelation<'_> {
    let ancestry = |id: Option<SnapshotId>| match id {
        Some(id) => table.metadata.ancestry(id).collect(),
        None => Vec::new(),
    };
    let mut behind = ancestry(from);
    let mut ahead = ancestry(to);

    let earlier_ids: HashSet<_> = line_ids(from, &behind).collect();
    let common = line_ids(to, &ahead).find(|id| earlier_ids.contains(id));
    for line in [&mut ahead, &mut behind] {
        let position = line
            .iter()
            .position(|snapshot| Some(snapshot.snapshot_id) == common);
        if let Some(position) = position {
            line.truncate(position);
        }
    }

    let gap = match common {
        Some(_) => None,
        None => [ahead.last(), behind.last()]
            .into_iter()
            .flatten()
            .filter(|oldest| has_expired_parent(&table.metadata, oldest))
            .max_by_key(|oldest| oldest.timestamp_ms)
            .and_then(|oldest| describe_gap_before(table, oldest)),
    };
    SnapshotRelation {
        ahead,
        behind,
        common,
        gap,
    }
}

/// Returns `head` and the parent of each of its `ancestry`, the last of which may have expired.
fn line_ids(head: Option<SnapshotId>, ancestry: &[&Snapshot]) -> impl Iterator<Item = SnapshotId> {
    let parents = ancestry
        .iter()
        .filter_map(|snapshot| snapshot.parent_snapshot_id);
    head.into_iter().chain(parents)
}
