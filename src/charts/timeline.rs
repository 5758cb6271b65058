//! What the charts of a table's history share: the time axis, and pointing at a commit.

use std::sync::Arc;

use icesonde_core::totals::SummaryTotals;
use icesonde_protocol::report::{CommitPoint, History};
use icesonde_ui_model::axis::visible_steps;
use icesonde_ui_model::units::{bytes, count};
use leptos::prelude::*;
use web_sys::{Element, MouseEvent, PointerEvent};

use super::strip_marks::band;
use super::{centred_label, line, text_width};
use crate::preferences::zone;
use crate::state::{App, TableState};

/// In pixels. Less is a click.
const MIN_DRAG: i32 = 4;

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
        let times = history
            .commits
            .iter()
            .map(|one| one.time_ms)
            .chain(history.main.iter().map(|(time, _)| *time));
        let (from_ms, last_ms) = (times.clone().min().unwrap_or(0), times.max().unwrap_or(0));
        let span = last_ms.saturating_sub(from_ms);
        let tail = if span == 0 {
            60_000
        } else {
            (span / history.main.len().clamp(1, 25) as i64).max(1)
        };
        Self {
            from_ms,
            to_ms: last_ms.saturating_add(tail),
            left,
            right,
        }
    }

    pub fn x(self, time_ms: i64) -> f64 {
        let span = self.to_ms.abs_diff(self.from_ms).max(1) as f64;
        self.right - (self.right - self.left) * self.to_ms.abs_diff(time_ms) as f64 / span
    }

    pub fn draw(self, y: f64, width: f64) -> Vec<AnyView> {
        let mut ticks = zone().ticks(
            self.from_ms,
            self.to_ms,
            ((self.right - self.left) / 72.0) as usize,
        );
        // A label that was pushed in from the edge would run into its neighbour.
        if ticks.len() > 3 {
            ticks.retain(|(time, text)| {
                (self.x(*time) - width / 2.0).abs() + text_width(text) / 2.0 <= width / 2.0
            });
        }
        let tick = |(time, text)| {
            [
                line("tick", (self.x(time), y), (self.x(time), y + 4.0)),
                centred_label(self.x(time), y + 16.0, width, text),
            ]
        };
        ticks.into_iter().flat_map(tick).collect()
    }

    /// A step line along `main`, and the area under it. Both break where a summary lacks the value.
    pub fn steps(
        self,
        history: &History,
        value: fn(&SummaryTotals) -> Option<u64>,
        y: impl Fn(u64) -> f64,
    ) -> AnyView {
        let ends = history
            .main
            .iter()
            .skip(1)
            .map(|(time, _)| *time)
            .chain([self.to_ms]);
        let levels = history
            .main
            .iter()
            .zip(ends)
            .map(|((from, stated), to)| Some((self.x(*from), self.x(to), y(value(stated)?))));
        let (mut edge, mut area, base) = (String::new(), String::new(), y(0));
        for run in levels.collect::<Vec<_>>().split(Option::is_none) {
            let Some(Some((x, _, top))) = run.first() else {
                continue;
            };
            let steps: Vec<_> = run
                .iter()
                .flatten()
                .map(|(_, to, y)| (to.max(x + 2.0), *y))
                .collect();
            let rest: String = visible_steps(&steps)
                .map(|(to, y)| format!("V{y:.1}H{to:.1}"))
                .collect();
            edge += &format!("M{x:.1} {top:.1}{rest}");
            area += &format!("M{x:.1} {base}{rest}V{base}Z");
        }
        view! { <g><path class="area" d=area /><path class="edge" d=edge /></g> }.into_any()
    }

    pub fn pointer(self, history: Arc<History>, top: f64, bottom: f64) -> AnyView {
        self.pointer_with(history.clone(), top, bottom, move |commit| {
            tip(commit, &history)
        })
    }

    /// The pinned commit's line, and a pane that shows the commit under the pointer. A click pins it, and a drag
    /// chooses a range.
    pub fn pointer_with(
        self,
        history: Arc<History>,
        top: f64,
        bottom: f64,
        tip: impl Fn(&CommitPoint) -> String + Send + 'static,
    ) -> AnyView {
        let (app, table, hovered) = (
            App::get(),
            TableState::get(),
            RwSignal::new(None::<CommitPoint>),
        );
        let (left, width) = (self.left - 6.0, self.right - self.left + 12.0);
        let (commits, pressed) = (history.clone(), RwSignal::new(None::<(CommitPoint, i32)>));
        let nearest = move |event: &MouseEvent| {
            let x = f64::from(event.client_x())
                - event_target::<Element>(event)
                    .get_bounding_client_rect()
                    .left()
                + left;
            commits
                .commits
                .iter()
                .rev()
                .min_by_key(|commit| ((self.x(commit.time_ms) - x).abs() * 100.0) as u64)
                .copied()
        };
        let (pointed, first) = (nearest.clone(), nearest.clone());
        let press = move |event: PointerEvent| {
            event_target::<Element>(&event)
                .set_pointer_capture(event.pointer_id())
                .unwrap_or_default();
            pressed.set(
                first(&event)
                    .filter(|_| event.button() == 0)
                    .zip(Some(event.client_x())),
            );
        };
        let release = move |event: PointerEvent| {
            let Some(((start, x), end)) = pressed.write().take().zip(nearest(&event)) else {
                return;
            };
            app.go(|route| match event.client_x() - x {
                moved if moved.abs() < MIN_DRAG || start == end => {
                    route.at = Some(end.snapshot.to_string())
                }
                ..0 => route.span(end.snapshot, start.snapshot),
                _ => route.span(start.snapshot, end.snapshot),
            });
        };
        let dragged = move || {
            Some(band(
                self.x(pressed.get()?.0.time_ms),
                self.x(hovered.get()?.time_ms),
                top,
                bottom,
            ))
        };
        let rule = move |class, commit: &CommitPoint| {
            line(
                class,
                (self.x(commit.time_ms), top),
                (self.x(commit.time_ms), bottom),
            )
        };
        let pinned = move || {
            let id = table.snapshot()?;
            history
                .commits
                .iter()
                .find(|commit| commit.snapshot == id)
                .map(|commit| rule("pin", commit))
        };
        view! {
            <g>
                {move || hovered.get().map(|commit| rule("hover", &commit))}
                {dragged}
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
                    on:pointerdown=press
                    on:pointerup=release
                    on:pointercancel=move |_| pressed.set(None)
                />
            </g>
        }
        .into_any()
    }
}

fn tip(commit: &CommitPoint, history: &History) -> String {
    let refs = history
        .refs
        .iter()
        .filter(|one| one.snapshot == commit.snapshot)
        .take(5);
    let refs = refs.map(|one| {
        format!(
            "\n{}: {}",
            if one.is_branch { "Branch" } else { "Tag" },
            one.name
        )
    });
    let SummaryTotals {
        data_files,
        delete_files,
        record_count,
        bytes: size,
    } = commit.stated;
    let totals = [
        data_files.map(|files| format!("\nData files: {}", count(files))),
        delete_files
            .filter(|files| *files > 0)
            .map(|files| format!("\nDelete files: {}", count(files))),
        size.map(|size| format!("\nSize: {}", bytes(size))),
        record_count.map(|rows| format!("\nRows before deletes: {}", count(rows))),
    ];
    format!(
        "{} · {}\nSnapshot {}{}{}",
        commit.operation.name(),
        zone().time(commit.time_ms),
        commit.snapshot,
        if commit.on_main { "" } else { ", not on main" },
        refs.chain(totals.into_iter().flatten()).collect::<String>(),
    )
}
