//! The history strip: every commit on a time line, under the count of live files.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use icesonde_core::commits::Operation;
use icesonde_core::units::{count, shorten};
use icesonde_protocol::report::{CommitPoint, History, RefInfo};
use icesonde_ui_model::zone::DisplayZone;
use leptos::prelude::*;

use super::commit_pointer::CommitPointer;
use super::frame::{ChartFrame, Legend, LegendEntry};
use super::rollbacks::rollback_arrows;
use super::shapes::{Anchor, circle, label, path, text_width, vertical_line};
use super::time_axis::TimeAxis;
use super::{ProbeMark, StripMarks};

const AREA_TOP: f64 = 20.0;
const AREA_BOTTOM: f64 = 62.0;
/// The `y` of the dots of commits that are on `main`.
const MAIN_ROW: f64 = 72.0;
/// The `y` of the dots of all other commits.
const SIDE_ROW: f64 = MAIN_ROW + 12.0;
/// Commits closer than this share a dot, which shows the rarest operation among them.
const DOT_SPACING: f64 = 6.0;
const MAX_REF_LINES: usize = 100;

/// A table's commits and refs over time, with the [`StripMarks`] of the view in scope.
#[component]
pub fn HistoryStrip(
    history: Arc<History>,
    /// The zone that the chart's label names.
    zone: DisplayZone,
) -> impl IntoView {
    let has_side_row = history.commits.iter().any(|commit| !commit.on_main);
    let axis_y = MAIN_ROW + if has_side_row { 19.0 } else { 8.0 };
    let max_files = history
        .main
        .iter()
        .filter_map(|(_, totals)| totals.data_files)
        .max();
    let view_marks = StripMarks::get();

    let history_entries = legend_entries(&history, max_files);
    let legend = move || {
        let points = view_marks.get().points;
        let mut entries = history_entries.clone();
        for mark in ProbeMark::ALL {
            if points.iter().any(|(_, used)| *used == mark) {
                let name = mark.name();
                entries.push(LegendEntry::new(format!("swatch {name}"), name));
            }
        }
        view! { <Legend entries /> }
    };

    let draw = Callback::new(move |width: f64| {
        let axis = TimeAxis::new(&history, 6.0, width - 8.0);
        let files_y = |files: u64| {
            AREA_BOTTOM
                - (AREA_BOTTOM - AREA_TOP) * files as f64 / max_files.unwrap_or(1).max(1) as f64
        };
        let mut marks = axis.draw(axis_y, width);
        marks.push(axis.step_area(&history, |totals| totals.data_files, files_y));
        marks.extend(ref_lines(&history, axis));
        marks.extend(commit_dots(&history, axis));

        let top = AREA_TOP - 4.0;
        let marked_history = history.clone();
        view! {
            {marks}
            <g>{move || view_marks.read().draw(&marked_history, axis, top, axis_y)}</g>
            <CommitPointer axis history=history.clone() top bottom=axis_y />
            {rollback_arrows(&history, axis, AREA_BOTTOM - 6.0)}
        }
        .into_any()
    });
    let label = format!("Commits over time, in {}", zone.name());
    view! {
        <ChartFrame label height=axis_y + 20.0 draw />
        {legend}
    }
}

/// Explains those kinds of mark that this history has.
fn legend_entries(history: &History, max_files: Option<u64>) -> Vec<LegendEntry> {
    let area_entry = match max_files {
        Some(max_files) => {
            let max_files = count(max_files);
            let text = format!("data files on main, 0 to {max_files}, from snapshot summaries");
            LegendEntry::new("swatch area", text)
        }
        None => LegendEntry::new("", "The snapshot summaries have no file counts."),
    };

    let mut entries = vec![area_entry];
    for operation in Operation::ALL {
        if history
            .commits
            .iter()
            .any(|commit| commit.operation == operation)
        {
            let name = operation.name();
            entries.push(LegendEntry::new(format!("dot op-{name}"), name));
        }
    }
    if history.commits.iter().any(|commit| !commit.on_main) {
        entries.push(LegendEntry::new("dot off-main", "not on main"));
    }
    if !history.rollbacks.is_empty() {
        entries.push(LegendEntry::new("rollback", "rollback"));
    }
    entries
}

fn row_y(commit: &CommitPoint) -> f64 {
    if commit.on_main { MAIN_ROW } else { SIDE_ROW }
}

/// Ranks a commit's operation, so that a rarer one has the higher number.
fn rarity(commit: &CommitPoint) -> u8 {
    match commit.operation {
        Operation::Unknown => 0,
        operation => operation as u8 + 1,
    }
}

/// Draws a dot for each group of close commits, with the rarer operations on top.
fn commit_dots(history: &History, axis: TimeAxis) -> Vec<AnyView> {
    let mut by_slot = BTreeMap::new();
    for commit in &history.commits {
        let slot = (axis.x(commit.time_ms) / DOT_SPACING) as i32;
        let shown = by_slot.entry((commit.on_main, slot)).or_insert(commit);
        if rarity(commit) >= rarity(shown) {
            *shown = commit;
        }
    }

    let mut commits: Vec<_> = by_slot.into_values().collect();
    commits.sort_by_key(|commit| rarity(commit));
    commits
        .into_iter()
        .map(|commit| commit_dot(commit, axis))
        .collect()
}

/// An overwrite is a square, a delete a diamond, and anything else a circle.
fn commit_dot(commit: &CommitPoint, axis: TimeAxis) -> AnyView {
    let off_main = if commit.on_main { "" } else { " off-main" };
    let class = format!("op-{}{off_main}", commit.operation.name());
    let x = axis.x(commit.time_ms);
    let y = row_y(commit);
    match commit.operation {
        Operation::Overwrite => path(class, format!("M{x:.1} {y}m-3 -3h6v6h-6z")),
        Operation::Delete => path(class, format!("M{x:.1} {y}m0 -4l4 4l-4 4l-4 -4z")),
        Operation::Replace => circle(class, x, y, 4.5),
        _ => circle(class, x, y, 2.6),
    }
}

/// Draws a line for each commit that has refs, and names it where there is room.
///
/// `main` has the first claim to the room, and then the other branches.
fn ref_lines(history: &History, axis: TimeAxis) -> Vec<AnyView> {
    let mut refs: Vec<_> = history.refs.iter().collect();
    refs.sort_by_key(|reference| (reference.name != "main", !reference.is_branch));
    let mut seen_snapshots = BTreeSet::new();
    refs.retain(|reference| seen_snapshots.insert(reference.snapshot));
    refs.truncate(MAX_REF_LINES);

    let mut marks = Vec::new();
    let mut labelled_spans: Vec<Range<f64>> = Vec::new();
    for reference in refs {
        let Some(commit) = history
            .commits
            .iter()
            .find(|commit| commit.snapshot == reference.snapshot)
        else {
            continue;
        };
        let x = axis.x(commit.time_ms);
        let text = ref_label(history, reference);
        let length = text_width(&text) + 5.0;

        let is_free = |span: &Range<f64>| {
            let is_apart = |other: &Range<f64>| span.end <= other.start || other.end <= span.start;
            span.start >= 0.0 && span.end <= axis.right && labelled_spans.iter().all(is_apart)
        };
        let right_span = x..x + length;
        let left_span = x - length..x;
        if is_free(&right_span) {
            marks.push(vertical_line("ref", x, 2.0, row_y(commit)));
            marks.push(label(x + 5.0, 11.0, Anchor::Start, text));
            labelled_spans.push(right_span);
        } else if is_free(&left_span) {
            marks.push(vertical_line("ref", x, 2.0, row_y(commit)));
            marks.push(label(x - 5.0, 11.0, Anchor::End, text));
            labelled_spans.push(left_span);
        } else {
            marks.push(vertical_line("ref", x, AREA_TOP, row_y(commit)));
        }
    }
    marks
}

/// Names a ref, and counts the others that point at the same snapshot.
fn ref_label(history: &History, reference: &RefInfo) -> String {
    let kind = match (reference.name.as_str(), reference.is_branch) {
        ("main", _) => "",
        (_, true) => "branch ",
        (_, false) => "tag ",
    };
    let at_snapshot = history
        .refs
        .iter()
        .filter(|other| other.snapshot == reference.snapshot);
    let more = match at_snapshot.count() - 1 {
        0 => String::new(),
        others => format!(" and {others} more"),
    };
    format!("{kind}{}{more}", shorten(&reference.name, 24))
}
