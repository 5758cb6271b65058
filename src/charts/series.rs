//! A query's number at some of a line's snapshots.

use std::sync::Arc;

use icesonde_protocol::report::History;
use icesonde_ui_model::axis::number_ticks;
use icesonde_ui_model::probing::{Ancestry, number};
use leptos::prelude::*;

use super::timeline::TimeAxis;
use super::{Anchor, chart, label, legend, line, text_width};
use crate::preferences::zone;

const HEIGHT: f64 = 240.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = HEIGHT - 20.0;

/// `values` are by place in `all`.
pub fn series(all: Ancestry, mut values: Vec<(usize, Option<String>)>) -> AnyView {
    values.sort_unstable();
    let points = Vec::from_iter(
        values
            .into_iter()
            .filter_map(|(place, text)| Some((*all.commits.get(place)?, text))),
    );
    let numbers = Vec::from_iter(
        points
            .iter()
            .map(|(commit, text)| (commit.time_ms, number(text.as_deref()).ok().flatten())),
    );
    let ticks = number_ticks(numbers.iter().filter_map(|(_, value)| *value));
    let main = Vec::from_iter(
        all.commits
            .iter()
            .map(|commit| (commit.time_ms, commit.stated)),
    );
    let whole = History {
        commits: all.commits,
        main,
        refs: Vec::new(),
        rollbacks: Vec::new(),
    };
    let read = Arc::new(History {
        commits: points.iter().map(|(commit, _)| *commit).collect(),
        ..whole.clone()
    });
    let points = Arc::new(points);
    let drawing =
        chart(
            format!("The query's value over time, in {}", zone().name()),
            HEIGHT,
            move |width| {
                let left = ticks
                    .iter()
                    .map(|(_, text)| text_width(text))
                    .fold(0.0, f64::max)
                    + 10.0;
                let [least, most] =
                    [ticks.first(), ticks.last()].map(|tick| tick.map_or(0.0, |(value, _)| *value));
                let y = |value: f64| BOTTOM - (BOTTOM - TOP) * (value - least) / (most - least);
                let times = TimeAxis::new(&whole, left + 6.0, width - 6.0);
                let mut marks = times.draw(BOTTOM, width);
                for (value, text) in &ticks {
                    marks.extend([
                        line("rule", (left, y(*value)), (width, y(*value))),
                        label(left - 6.0, y(*value) + 4.0, Anchor::End, text),
                    ]);
                }
                let places = Vec::from_iter(
                    numbers
                        .iter()
                        .map(|(time, value)| Some((times.x(*time), y((*value)?)))),
                );
                let runs = places
                    .split(Option::is_none)
                    .flat_map(|run| run.iter().flatten().enumerate());
                let path = String::from_iter(runs.map(|(index, (x, y))| {
                    format!("{}{x:.1} {y:.1}", if index == 0 { 'M' } else { 'L' })
                }));
                marks.push(view! { <path class="edge" d=path /> }.into_any());
                marks.extend(places.iter().flatten().map(|(x, y)| {
                    view! { <circle class="sized" cx=*x cy=*y r="2.6" /> }.into_any()
                }));
                let points = points.clone();
                marks.push(
                    times.pointer_with(read.clone(), TOP, BOTTOM, move |commit| {
                        let text = points
                            .iter()
                            .find(|(own, _)| own == commit)
                            .and_then(|(_, text)| text.as_deref());
                        format!(
                            "{}\n{}\nSnapshot {}",
                            text.unwrap_or("null"),
                            zone().time(commit.time_ms),
                            commit.snapshot
                        )
                    }),
                );
                marks.into_any()
            },
        );
    let key = [
        ("dot sized", "the query's value"),
        ("swatch pin-line", "the pinned snapshot"),
    ];
    (
        drawing,
        legend(key.map(|(class, text)| (class.to_owned(), text.to_owned()))),
    )
        .into_any()
}
