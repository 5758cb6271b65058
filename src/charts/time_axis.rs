//! The time axis that the charts of a table's history share.

use icesonde_core::totals::SummaryTotals;
use icesonde_protocol::report::History;
use icesonde_ui_model::axis::{Tick, visible_steps};
use leptos::prelude::*;

use super::shapes::{centred_label, text_width, tick};
use crate::preferences::zone;

/// The room that each tick's label is given.
const TICK_SPACING: f64 = 72.0;

/// A horizontal axis that spans a table's history.
#[derive(Clone, Copy)]
pub struct TimeAxis {
    from_ms: i64,
    to_ms: i64,
    /// The `x` of the first commit.
    pub left: f64,
    /// The `x` at which the axis ends.
    pub right: f64,
}

/// A stretch of time in which a total stayed the same.
struct StepLevel {
    from_x: f64,
    to_x: f64,
    y: f64,
}

impl TimeAxis {
    /// Makes an axis that runs on past the last change, so that the newest level has a length.
    pub fn new(history: &History, left: f64, right: f64) -> Self {
        let commit_times = history.commits.iter().map(|commit| commit.time_ms);
        let times = commit_times.chain(history.main.iter().map(|(time_ms, _)| *time_ms));
        let from_ms = times.clone().min().unwrap_or(0);
        let last_ms = times.max().unwrap_or(0);

        let tail_ms = match last_ms.saturating_sub(from_ms) {
            0 => 60_000,
            span_ms => (span_ms / history.main.len().clamp(1, 25) as i64).max(1),
        };
        Self {
            from_ms,
            to_ms: last_ms.saturating_add(tail_ms),
            left,
            right,
        }
    }

    /// Returns the `x` at which a time lies.
    pub fn x(self, time_ms: i64) -> f64 {
        let span_ms = self.to_ms.abs_diff(self.from_ms).max(1) as f64;
        self.right - (self.right - self.left) * self.to_ms.abs_diff(time_ms) as f64 / span_ms
    }

    /// Draws the ticks and their labels below `y`, and tracks the zone that they are in.
    pub fn draw(self, y: f64, chart_width: f64) -> Vec<AnyView> {
        let max_ticks = (((self.right - self.left) / TICK_SPACING) as usize).max(3);
        let mut ticks = zone().ticks(self.from_ms, self.to_ms, max_ticks);
        // A label that was pushed in from the edge would run into its neighbour.
        if ticks.len() > 3 {
            let middle = chart_width / 2.0;
            ticks.retain(|Tick { value, text }| {
                (self.x(*value) - middle).abs() + text_width(text) / 2.0 <= middle
            });
        }

        let mut marks = Vec::new();
        for Tick { value, text } in ticks {
            let x = self.x(value);
            marks.push(tick(x, y));
            marks.push(centred_label(x, y + 16.0, chart_width, text));
        }
        marks
    }

    /// Draws one total along `main` as a step line, and the area under it.
    ///
    /// Both break where a commit's summary lacks the total.
    pub fn step_area(
        self,
        history: &History,
        total: fn(&SummaryTotals) -> Option<u64>,
        value_y: impl Fn(u64) -> f64,
    ) -> AnyView {
        let later_starts = history.main.iter().skip(1).map(|(time_ms, _)| *time_ms);
        let ends = later_starts.chain([self.to_ms]);
        let mut levels = Vec::new();
        for ((from_ms, totals), to_ms) in history.main.iter().zip(ends) {
            levels.push(total(totals).map(|value| StepLevel {
                from_x: self.x(*from_ms),
                to_x: self.x(to_ms),
                y: value_y(value),
            }));
        }

        let base = value_y(0);
        let mut edge = String::new();
        let mut area = String::new();
        for run in levels.split(Option::is_none) {
            let Some(Some(first)) = run.first() else {
                continue;
            };
            let x = first.from_x;
            let steps: Vec<_> = run
                .iter()
                .flatten()
                .map(|level| (level.to_x.max(x + 2.0), level.y))
                .collect();
            let steps: String = visible_steps(&steps)
                .map(|(to_x, y)| format!("V{y:.1}H{to_x:.1}"))
                .collect();
            edge += &format!("M{x:.1} {:.1}{steps}", first.y);
            area += &format!("M{x:.1} {base}{steps}V{base}Z");
        }
        view! {
            <g>
                <path class="area" d=area />
                <path class="edge" d=edge />
            </g>
        }
        .into_any()
    }
}
