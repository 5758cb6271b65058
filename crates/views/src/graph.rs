//! Lays commits out in lanes, as `git log --graph` does.

use icesonde_core::SnapshotId;
use icesonde_protocol::cell::GraphRow;
use icesonde_spec::metadata::TableMetadata;
use icesonde_table::history::main_snapshot_ids;

/// With more lines open at once, the rest are drawn as lone dots in the next lane.
const LANES: usize = 7;

/// The commit that each lane is waiting for, or `None` where the lane is free.
type Lanes = [Option<SnapshotId>; LANES];

/// Draws one row for each snapshot, newest first. Lane 0 belongs to `main`.
pub(crate) fn graph_rows(metadata: &TableMetadata) -> Vec<GraphRow> {
    let main = main_snapshot_ids(metadata);
    let mut lanes: Lanes = [None; LANES];
    let mut rows = Vec::with_capacity(metadata.snapshots().len());
    for (position, snapshot) in metadata.snapshots().iter().enumerate().rev() {
        let id = snapshot.snapshot_id;
        let lane = if main.contains(&id) {
            0
        } else {
            side_lane(&lanes, id)
        };

        // The lanes that were waiting for this commit end here, and the others pass it by.
        let mut children = 0;
        let mut passing = 0;
        for (index, awaited) in lanes.iter_mut().enumerate() {
            if *awaited == Some(id) {
                children |= 1 << index;
                *awaited = None;
            } else if awaited.is_some() {
                passing |= 1 << index;
            }
        }

        let is_drawn_below = |parent: &SnapshotId| {
            metadata
                .snapshot_position(*parent)
                .is_some_and(|other| other < position)
        };
        let mut has_parent = false;
        if let Some(awaited) = lanes.get_mut(lane) {
            *awaited = snapshot.parent_snapshot_id.filter(is_drawn_below);
            has_parent = awaited.is_some();
        }
        rows.push(GraphRow {
            lane: lane as u8,
            children,
            passing,
            has_parent,
        });
    }
    rows
}

/// Chooses the lane that waits for a commit off `main`, or else a free one, or else [`LANES`].
fn side_lane(lanes: &Lanes, id: SnapshotId) -> usize {
    let waiting = (1..LANES).find(|lane| lanes[*lane] == Some(id));
    let free = (1..LANES).find(|lane| lanes[*lane].is_none());
    waiting.or(free).unwrap_or(LANES)
}
