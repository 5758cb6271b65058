//! A query's number at some of the snapshots in an ancestry.

use std::sync::Arc;

use icesonde_protocol::report::{CommitPoint, History};
use icesonde_ui_model::axis::{Tick, number_ticks};
use icesonde_ui_model::probing::{Ancestry, parse_point};
use icesonde_ui_model::zone::DisplayZone;
use leptos::prelude::*;

use super::commit_pointer::CommitPointer;
use super::frame::{ChartFrame, Legend, LegendEntry};
use super::shapes::{Anchor, circle, horizontal_line, label, max_text_width, path};
use super::time_axis::TimeAxis;
use crate::preferences;

const HEIGHT: f64 = 240.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = HEIGHT - 20.0;

/// A line through a query's values over time, which breaks where a value is not a number.
#[component]
pub fn SeriesChart(
    ancestry: Ancestry,
    /// The query's values by index in `ancestry`, in any order. `None` is a null.
    values: Vec<(usize, Option<String>)>,
    /// The zone that the chart's label names.
    zone: DisplayZone,
) -> impl IntoView {
    let plot = SeriesPlot::new(ancestry, values);
    let entries = vec![
        LegendEntry::new("dot sized", "query result"),
        LegendEntry::new("swatch pin-line", "selected snapshot"),
    ];
    view! {
        <ChartFrame
            label=format!("Query result over time, in {}", zone.name())
            height=HEIGHT
            draw=Callback::new(move |width| plot.draw(width))
        />
        <Legend entries />
    }
}

struct SeriesPoint {
    commit: CommitPoint,
    /// The value as the query gave it, or `None` for a null.
    text: Option<String>,
    /// The value, or `None` if it cannot be plotted.
    number: Option<f64>,
}

struct SeriesPlot {
    /// The points, oldest first.
    points: Arc<[SeriesPoint]>,
    /// Each tick's value and label, in rising order.
    ticks: Vec<Tick<f64>>,
    /// Every commit of the ancestry, which the time axis spans.
    all_commits: History,
    /// The commits that have a point, which are those that can be pointed at.
    queried_commits: Arc<History>,
}

impl SeriesPlot {
    fn new(ancestry: Ancestry, mut values: Vec<(usize, Option<String>)>) -> Self {
        values.sort_unstable();
        let mut points = Vec::new();
        for (index, text) in values {
            if let Some(&commit) = ancestry.commits.get(index) {
                let number = parse_point(text.as_deref()).ok().flatten();
                points.push(SeriesPoint {
                    commit,
                    text,
                    number,
                });
            }
        }
        let ticks = number_ticks(points.iter().filter_map(|point| point.number));

        let main = ancestry
            .commits
            .iter()
            .map(|commit| (commit.time_ms, commit.stated))
            .collect();
        let all_commits = History {
            commits: ancestry.commits,
            main,
            refs: Vec::new(),
            rollbacks: Vec::new(),
        };
        let queried_commits = Arc::new(History {
            commits: points.iter().map(|point| point.commit).collect(),
            ..all_commits.clone()
        });
        Self {
            points: points.into(),
            ticks,
            all_commits,
            queried_commits,
        }
    }

    fn y(&self, value: f64) -> f64 {
        let min = self.ticks.first().map_or(0.0, |tick| tick.value);
        let max = self.ticks.last().map_or(0.0, |tick| tick.value);
        BOTTOM - (BOTTOM - TOP) * (value - min) / (max - min)
    }

    fn draw(&self, width: f64) -> AnyView {
        let left = max_text_width(self.ticks.iter().map(|tick| &tick.text)) + 10.0;
        let axis = TimeAxis::new(&self.all_commits, left + 6.0, width - 6.0);
        let mut marks = axis.draw(BOTTOM, width);
        for Tick { value, text } in &self.ticks {
            let y = self.y(*value);
            marks.push(horizontal_line("rule", y, left, width));
            marks.push(label(left - 6.0, y + 4.0, Anchor::End, text));
        }

        let mut line = String::new();
        let mut dots = Vec::new();
        let mut command = 'M';
        for point in self.points.iter() {
            let Some(value) = point.number else {
                command = 'M';
                continue;
            };
            let x = axis.x(point.commit.time_ms);
            let y = self.y(value);
            line += &format!("{command}{x:.1} {y:.1}");
            dots.push(circle("sized", x, y, 2.6));
            command = 'L';
        }
        marks.push(path("edge", line));
        marks.extend(dots);

        let history = self.queried_commits.clone();
        let points = self.points.clone();
        let tip = Callback::new(move |commit| tip(&points, commit));
        marks.push(view! { <CommitPointer axis history top=TOP bottom=BOTTOM tip /> }.into_any());
        marks.into_any()
    }
}

fn tip(points: &[SeriesPoint], commit: CommitPoint) -> String {
    let point = points.iter().find(|point| point.commit == commit);
    let value = point.and_then(|point| point.text.as_deref());
    format!(
        "{}\n{}\nSnapshot {}",
        value.unwrap_or("null"),
        preferences::zone().time(commit.time_ms),
        commit.snapshot
    )
}
