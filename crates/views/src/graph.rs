//! Lays commits out in lanes, as `git log --graph` does.

use icesonde_core::SnapshotId;
use icesonde_protocol::cell::GraphRow;
use icesonde_spec::metadata::TableMetadata;
use icesonde_table::history::main_line;

/// With more lines open at once, the rest are drawn as lone dots in the next lane.
const LANES: usize = 7;

/// One row per snapshot, newest first. Lane 0 is `main`'s.
pub(crate) fn graph_rows(metadata: &TableMetadata) -> Vec<GraphRow> {
    let main = main_line(metadata);
    // The commit that each lane is waiting for.
    let mut lanes = [None::<SnapshotId>; LANES];
    let rows = metadata
        .snapshots()
        .iter()
        .enumerate()
        .rev()
        .map(|(position, snapshot)| {
            let id = snapshot.snapshot_id;
            let mask = |wanted: &dyn Fn(SnapshotId) -> bool| {
                lanes
                    .iter()
                    .enumerate()
                    .filter(|(_, next)| next.is_some_and(wanted))
                    .map(|(lane, _)| 1 << lane)
                    .sum::<u16>()
            };
            let (children, passing) = (mask(&|next| next == id), mask(&|next| next != id));
            let side_lane = || {
                (1..LANES)
                    .find(|lane| lanes[*lane] == Some(id))
                    .or((1..LANES).find(|lane| lanes[*lane].is_none()))
            };
            let lane = if main.contains(&id) {
                0
            } else {
                side_lane().unwrap_or(LANES)
            };

            let is_below = |parent: &SnapshotId| {
                metadata
                    .snapshot_position(*parent)
                    .is_some_and(|other| other < position)
            };
            let parent = snapshot
                .parent_snapshot_id
                .filter(|parent| lane < LANES && is_below(parent));
            lanes
                .iter_mut()
                .filter(|next| **next == Some(id))
                .for_each(|next| *next = None);
            if let Some(own) = lanes.get_mut(lane) {
                *own = parent;
            }
            GraphRow {
                lane: lane as u8,
                children,
                passing,
                has_parent: parent.is_some(),
            }
        });
    rows.collect()
}
