//! How two snapshots are related by their parents, and which part of history is gone.

use std::collections::HashSet;

use icesonde_core::relation::ChangesSince;
use icesonde_core::units::history_gone;
use icesonde_core::{Cause, Problem, Result, SnapshotId};
use icesonde_spec::snapshot::Snapshot;

use crate::history::has_expired_parent;
use crate::pin::pin;
use crate::table::Table;

/// Each list is newest first.
pub struct SnapshotRelation<'a> {
    /// The commits that only the later side has, and those that only the earlier has.
    pub ahead: Vec<&'a Snapshot>,
    pub behind: Vec<&'a Snapshot>,
    pub common: Option<SnapshotId>,
    /// Set if expiry has cut a line before it met the other, so that the lists may lack commits.
    pub gap: Option<String>,
}

/// `None` is the empty table.
pub fn start(
    table: &Table,
    since: &ChangesSince,
    to: Option<SnapshotId>,
) -> Result<Option<SnapshotId>> {
    match (since, to.map(|id| table.snapshot(id)).transpose()?) {
        (ChangesSince::At(at), _) => Ok(pin(table, Some(at))?.snapshot),
        (ChangesSince::Parent, Some(snapshot)) => match gap_before(table, snapshot) {
            Some(gap) => Err(Problem::new(Cause::NotFound, gap)
                .remedy("Compare it with a snapshot that is still kept.")),
            None => Ok(snapshot.parent_snapshot_id),
        },
        _ => Ok(None),
    }
}

pub fn gap_before(table: &Table, oldest: &Snapshot) -> Option<String> {
    let parent = oldest
        .parent_snapshot_id
        .filter(|_| has_expired_parent(&table.metadata, oldest))?;
    Some(history_gone(
        oldest.snapshot_id,
        oldest.timestamp_ms,
        parent,
    ))
}

/// `from` may be a parent that has expired.
pub fn kinship(
    table: &Table,
    from: Option<SnapshotId>,
    to: Option<SnapshotId>,
) -> SnapshotRelation<'_> {
    let line = |id: Option<SnapshotId>| {
        Vec::from_iter(id.into_iter().flat_map(|id| table.metadata.ancestry(id)))
    };
    let (mut behind, mut ahead) = (line(from), line(to));
    let earlier: HashSet<_> = from
        .into_iter()
        .chain(
            behind
                .iter()
                .filter_map(|snapshot| snapshot.parent_snapshot_id),
        )
        .collect();
    let mut later = to.into_iter().chain(
        ahead
            .iter()
            .filter_map(|snapshot| snapshot.parent_snapshot_id),
    );
    let common = later.find(|id| earlier.contains(id));
    for line in [&mut ahead, &mut behind] {
        line.truncate(
            line.iter()
                .position(|snapshot| Some(snapshot.snapshot_id) == common)
                .unwrap_or(line.len()),
        );
    }
    let ends = [ahead.last(), behind.last()]
        .into_iter()
        .flatten()
        .filter(|_| common.is_none());
    let gap = ends
        .filter(|oldest| has_expired_parent(&table.metadata, oldest))
        .max_by_key(|oldest| oldest.timestamp_ms);
    SnapshotRelation {
        gap: gap.and_then(|oldest| gap_before(table, oldest)),
        ahead,
        behind,
        common,
    }
}
