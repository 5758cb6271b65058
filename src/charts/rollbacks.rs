//! Marks each rollback on the history strip, and words rollbacks for tooltips.

use std::collections::HashMap;

use icesonde_core::SnapshotId;
use icesonde_core::commits::Rollback;
use icesonde_protocol::report::{CommitPoint, History};
use leptos::prelude::*;

use super::shapes::{linked, path, rect};
use super::time_axis::TimeAxis;
use crate::preferences::zone;
use crate::state::Router;

/// Only this many of the latest rollbacks have a tooltip and a link.
const MAX_LINKED: usize = 100;
const HALF_TARGET: f64 = 6.0;

/// Draws an arrow for each rollback, centred on `y`. It links to the snapshot that became current.
///
/// The arrows go above the pane of commits, which would name whichever commit is nearest in time.
pub(super) fn rollback_arrows(history: &History, axis: TimeAxis, y: f64) -> Vec<AnyView> {
    let router = Router::get();
    let outline =
        |rollback: &Rollback| format!("M{:.1} {y}l7 -4v8z", axis.x(rollback.time_ms) - 3.5);
    let unlinked_count = history.rollbacks.len().saturating_sub(MAX_LINKED);
    let (unlinked, latest) = history.rollbacks.split_at(unlinked_count);

    let mut arrows = Vec::from_iter(
        unlinked
            .iter()
            .map(|rollback| path("rollback", outline(rollback))),
    );
    for rollback in latest {
        let Rollback { time_ms, from, to } = *rollback;
        let tip = format!(
            "Rolled back · {}\nFrom snapshot {from}\nTo snapshot {to}",
            zone().time(time_ms)
        );
        let left = axis.x(time_ms) - HALF_TARGET;
        let side = 2.0 * HALF_TARGET;
        let marks = vec![
            path("rollback", outline(rollback)),
            rect("target-area", left, y - HALF_TARGET, side, side),
        ];
        let href = move || router.href(|route| route.at = Some(to.to_string()));
        arrows.push(linked(href, tip, "rollback-link", marks));
    }
    arrows
}

/// Says when a commit was last rolled back or rolled back to, as a line of its tooltip.
pub(super) fn rollback_line(commit: &CommitPoint, history: &History) -> Option<String> {
    if history.rollbacks.is_empty() {
        return None;
    }
    let positions: HashMap<SnapshotId, usize> = history
        .commits
        .iter()
        .map(|commit| commit.snapshot)
        .zip(0..)
        .collect();
    let undoes = |rollback: &Rollback| {
        let mut position = positions.get(&rollback.from);
        // Each step goes to an older commit, so a cycle of parents ends too.
        while let Some(at) = position.filter(|at| Some(*at) > positions.get(&rollback.to)) {
            let undone = &history.commits[*at];
            if undone.snapshot == commit.snapshot {
                return true;
            }
            position = undone
                .parent
                .and_then(|id| positions.get(&id))
                .filter(|parent| *parent < at);
        }
        false
    };

    history.rollbacks.iter().rev().find_map(|rollback| {
        let time = zone().time(rollback.time_ms);
        if rollback.to == commit.snapshot {
            Some(format!("main was rolled back to this snapshot on {time}"))
        } else {
            (!commit.on_main && undoes(rollback)).then(|| format!("Rolled back on {time}"))
        }
    })
}
