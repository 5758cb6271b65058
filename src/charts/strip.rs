//! The history strip: every commit on a time line, under the count of live files.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use icesonde_core::commits::Operation;
use icesonde_protocol::report::History;
use icesonde_ui_model::units::{count, shorten};
use leptos::prelude::*;

use super::timeline::TimeAxis;
use super::{Anchor, StripMarks, chart, label, legend, line, text_width};

const AREA_TOP: f64 = 20.0;
const AREA_BOTTOM: f64 = 62.0;
const MAIN_ROW: f64 = 72.0;
/// Commits closer than this share a dot, which shows the rarest operation among them.
const DOT_SPACING: f64 = 6.0;

pub fn strip(history: Arc<History>) -> AnyView {
    let has_side = history.commits.iter().any(|commit| !commit.on_main);
    let (side_row, axis_y) = (
        MAIN_ROW + 12.0,
        MAIN_ROW + if has_side { 19.0 } else { 8.0 },
    );
    let most = history
        .main
        .iter()
        .filter_map(|(_, stated)| stated.data_files)
        .max();

    let used = Operation::ALL.into_iter().filter(|kind| {
        history
            .commits
            .iter()
            .any(|commit| commit.operation == *kind)
    });
    let area_text = match most {
        Some(most) => (
            "swatch area",
            format!("data files on main, 0 to {}, as commits state", count(most)),
        ),
        None => ("", "The commits state no file counts.".to_owned()),
    };
    let entries = [(area_text.0.to_owned(), area_text.1)]
        .into_iter()
        .chain(used.map(|kind| (format!("dot op-{}", kind.name()), kind.name().to_owned())))
        .chain(has_side.then(|| ("dot off-main".to_owned(), "not on main".to_owned())))
        .chain(
            (!history.rollbacks.is_empty()).then(|| ("rollback".to_owned(), "rollback".to_owned())),
        );
    let (entries, marked) = (Vec::from_iter(entries), StripMarks::of_view());
    let key = move || {
        let names = BTreeSet::from_iter(marked.get().points.into_iter().map(|(_, name)| name));
        legend(
            entries.iter().cloned().chain(
                names
                    .into_iter()
                    .map(|name| (format!("swatch {name}"), name.to_owned())),
            ),
        )
    };

    let drawing = chart(
        format!(
            "Commits over time, in {}",
            crate::preferences::zone().name()
        ),
        axis_y + 20.0,
        move |width| {
            let axis = TimeAxis::new(&history, 6.0, width - 8.0);
            let y = |files: u64| {
                AREA_BOTTOM
                    - (AREA_BOTTOM - AREA_TOP) * files as f64 / most.unwrap_or(1).max(1) as f64
            };
            let mut marks = axis.draw(axis_y, width);
            marks.push(axis.steps(&history, |stated| stated.data_files, y));
            marks.extend(refs(&history, axis, side_row));

            let mut dots = BTreeMap::new();
            for commit in &history.commits {
                let rarity = if commit.operation == Operation::Unknown {
                    0
                } else {
                    commit.operation as u8 + 1
                };
                let dot = dots
                    .entry((
                        commit.on_main,
                        (axis.x(commit.time_ms) / DOT_SPACING) as i32,
                    ))
                    .or_insert((rarity, commit));
                *dot = if rarity >= dot.0 {
                    (rarity, commit)
                } else {
                    *dot
                };
            }
            let mut dots: Vec<_> = dots.into_values().collect();
            dots.sort_by_key(|(rarity, _)| *rarity);
            marks.extend(dots.into_iter().map(|(_, commit)| {
                let class = format!(
                    "op-{}{}",
                    commit.operation.name(),
                    if commit.on_main { "" } else { " off-main" }
                );
                let (x, y) = (
                    axis.x(commit.time_ms),
                    if commit.on_main { MAIN_ROW } else { side_row },
                );
                let outline = |d: String| view! { <path class=class.clone() d=d /> }.into_any();
                match commit.operation {
                    Operation::Overwrite => outline(format!("M{x:.1} {y}m-3 -3h6v6h-6z")),
                    Operation::Delete => outline(format!("M{x:.1} {y}m0 -4l4 4l-4 4l-4 -4z")),
                    other => {
                        let radius = if other == Operation::Replace {
                            4.5
                        } else {
                            2.6
                        };
                        view! { <circle class=class cx=x cy=y r=radius /> }.into_any()
                    }
                }
            }));
            let arrows = history.rollbacks.iter().map(|one| {
                format!(
                    "M{:.1} {}l7 -4v8z",
                    axis.x(one.time_ms) - 3.0,
                    AREA_BOTTOM - 6.0
                )
            });
            marks.push(view! { <path class="rollback" d=String::from_iter(arrows) /> }.into_any());
            let own = history.clone();
            marks.push(
                view! { <g>{move || marked.read().draw(&own, axis, AREA_TOP - 4.0, axis_y)}</g> }
                    .into_any(),
            );
            marks.push(axis.pointer(history.clone(), AREA_TOP - 4.0, axis_y));
            marks.into_any()
        },
    );
    (drawing, key).into_any()
}

/// A line per commit that has refs, named where there is room. `main` has the first claim, then branches.
fn refs(history: &History, axis: TimeAxis, side_row: f64) -> Vec<AnyView> {
    let mut refs: Vec<_> = history.refs.iter().collect();
    refs.sort_by_key(|one| (one.name != "main", !one.is_branch));
    let (mut marks, mut taken, mut drawn) = (Vec::new(), Vec::<Range<f64>>::new(), BTreeSet::new());
    for one in refs
        .into_iter()
        .filter(|one| drawn.insert(one.snapshot))
        .take(100)
    {
        let Some(commit) = history
            .commits
            .iter()
            .find(|commit| commit.snapshot == one.snapshot)
        else {
            continue;
        };
        let kind = match (one.name.as_str(), one.is_branch) {
            ("main", _) => "",
            (_, true) => "branch ",
            (_, false) => "tag ",
        };
        let more = match history
            .refs
            .iter()
            .filter(|other| other.snapshot == one.snapshot)
            .count()
            - 1
        {
            0 => String::new(),
            others => format!(" and {others} more"),
        };
        let (x, text) = (
            axis.x(commit.time_ms),
            format!("{kind}{}{more}", shorten(&one.name, 24)),
        );
        let length = text_width(&text) + 5.0;
        let is_apart = |a: &Range<f64>, b: &Range<f64>| a.end <= b.start || b.end <= a.start;
        let is_free = |span: &Range<f64>| {
            span.start >= 0.0
                && span.end <= axis.right
                && taken.iter().all(|other| is_apart(span, other))
        };
        let sides = [
            (x..x + length, x + 5.0, Anchor::Start),
            (x - length..x, x - 5.0, Anchor::End),
        ];
        let side = sides.into_iter().find(|(span, ..)| is_free(span));
        let top = if side.is_some() { 2.0 } else { AREA_TOP };
        marks.push(line(
            "ref",
            (x, top),
            (x, if commit.on_main { MAIN_ROW } else { side_row }),
        ));
        if let Some((span, x, anchor)) = side {
            marks.push(label(x, 11.0, anchor, text));
            taken.push(span);
        }
    }
    marks
}
