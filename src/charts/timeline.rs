//! What the charts of a table's history share: the time axis, and pointing at a commit.

use std::sync::Arc;

use icesonde_present::axis::time_ticks;
use icesonde_present::units::{bytes, count, time};
use icesonde_protocol::report::{CommitPoint, History, Stated};
use leptos::prelude::*;
use web_sys::{Element, MouseEvent};

use super::{centred_label, line};
use crate::state::{App, Table};

#[derive(Clone, Copy)]
pub struct TimeAxis {
    from_ms: i64,
    to_ms: i64,
    pub left: f64,
    pub right: f64,
}

impl TimeAxis {
    /// It runs on past the last change, so that the newest level has a length.
    pub fn new(history: &History, left: f64, right: f64) -> Self {
        let times = history.commits.iter().map(|one| one.time_ms).chain(history.main.iter().map(|(time, _)| *time));
        let (from_ms, last_ms) = (times.clone().min().unwrap_or(0), times.max().unwrap_or(0));
        let span = last_ms.saturating_sub(from_ms);
        let tail = if span == 0 { 60_000 } else { (span / history.main.len().clamp(1, 25) as i64).max(1) };
        Self { from_ms, to_ms: last_ms.saturating_add(tail), left, right }
    }

    pub fn x(self, time_ms: i64) -> f64 {
        let span = self.to_ms.abs_diff(self.from_ms).max(1) as f64;
        self.right - (self.right - self.left) * self.to_ms.abs_diff(time_ms) as f64 / span
    }

    pub fn draw(self, y: f64, width: f64) -> Vec<AnyView> {
        let ticks = time_ticks(self.from_ms, self.to_ms, ((self.right - self.left) / 72.0) as usize);
        let tick = |(time, text)| {
            [
                line("tick", (self.x(time), y), (self.x(time), y + 4.0)),
                centred_label(self.x(time), y + 16.0, width, text),
            ]
        };
        ticks.into_iter().flat_map(tick).collect()
    }

    /// A step line along `main`, and the area under it. Both break where a summary lacks the value.
    pub fn steps(self, history: &History, value: fn(&Stated) -> Option<u64>, y: impl Fn(u64) -> f64) -> AnyView {
        let ends = history.main.iter().skip(1).map(|(time, _)| *time).chain([self.to_ms]);
        let levels = history
            .main
            .iter()
            .zip(ends)
            .map(|((from, stated), to)| Some((self.x(*from), self.x(to), y(value(stated)?))));
        let (mut edge, mut area, base) = (String::new(), String::new(), y(0));
        for run in levels.collect::<Vec<_>>().split(Option::is_none) {
            let Some(Some((x, _, top))) = run.first() else { continue };
            let rest: String =
                run.iter().flatten().map(|(_, to, y)| format!("V{y:.1}H{:.1}", to.max(x + 2.0))).collect();
            edge += &format!("M{x:.1} {top:.1}{rest}");
            area += &format!("M{x:.1} {base}{rest}V{base}Z");
        }
        view! { <g><path class="area" d=area /><path class="edge" d=edge /></g> }.into_any()
    }

    /// The pinned commit's line, and a pane that shows the commit under the pointer and pins it on a click.
    pub fn pointer(self, history: Arc<History>, top: f64, bottom: f64) -> AnyView {
        let (app, table, hovered) = (App::get(), Table::get(), RwSignal::new(None::<CommitPoint>));
        let (left, width) = (self.left - 6.0, self.right - self.left + 12.0);
        let commits = history.clone();
        let nearest = move |event: &MouseEvent| {
            let x =
                f64::from(event.client_x()) - event_target::<Element>(event).get_bounding_client_rect().left() + left;
            commits
                .commits
                .iter()
                .rev()
                .min_by_key(|commit| ((self.x(commit.time_ms) - x).abs() * 100.0) as u64)
                .copied()
        };
        let pointed = nearest.clone();
        let rule = move |class, commit: &CommitPoint| {
            line(class, (self.x(commit.time_ms), top), (self.x(commit.time_ms), bottom))
        };
        let pinned = move || {
            let id = table.snapshot()?;
            history.commits.iter().find(|commit| commit.snapshot == id).map(|commit| rule("pin", commit))
        };
        view! {
            <g>
                {move || hovered.get().map(|commit| rule("hover", &commit))}
                {pinned}
                <rect
                    class="pane"
                    x=left
                    y=top
                    width=width
                    height=bottom - top
                    data-tip=move || hovered.get().map(|commit| tip(&commit))
                    on:pointermove=move |event| hovered.set(pointed(&event))
                    on:pointerleave=move |_| hovered.set(None)
                    on:click=move |event| {
                        if let Some(commit) = nearest(&event) {
                            app.go(|route| route.at = Some(commit.snapshot.to_string()));
                        }
                    }
                />
            </g>
        }
        .into_any()
    }
}

fn tip(commit: &CommitPoint) -> String {
    let Stated { data_files, delete_files, record_count, bytes: size } = commit.stated;
    let totals = [
        data_files.map(|files| format!("\nData files: {}", count(files))),
        delete_files.filter(|files| *files > 0).map(|files| format!("\nDelete files: {}", count(files))),
        size.map(|size| format!("\nSize: {}", bytes(size))),
        record_count.map(|rows| format!("\nRows before deletes: {}", count(rows))),
    ];
    format!(
        "{} · {} UTC\nSnapshot {}{}{}",
        commit.operation.name(),
        time(commit.time_ms),
        commit.snapshot,
        if commit.on_main { "" } else { ", not on main" },
        totals.into_iter().flatten().collect::<String>(),
    )
}
