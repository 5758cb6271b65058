//! File sizes on a log scale, against the target size.

use std::ops::Range;
use std::sync::Arc;

use icesonde_core::units::{bytes, counted, percent};
use icesonde_protocol::report::{SizeBucket, SizeReport};
use icesonde_ui_model::axis::{AxisUnit, label_stride};
use icesonde_ui_model::route::toggle;
use leptos::prelude::*;

use super::frame::{ChartFrame, Legend, LegendEntry};
use super::shapes::{Anchor, centred_label, label, linked, rect, text_width, tick, vertical_line};
use super::value_axis::ValueAxis;
use crate::state::Router;

/// What a click on a histogram's bar does.
#[derive(Clone, Copy, PartialEq)]
pub enum BarAction {
    /// It selects the files of that bar's sizes, or clears that selection.
    Select,
    /// It does nothing.
    None,
}

/// A histogram of files by size, with a line at the table's target size.
#[component]
pub fn SizeHistogram(
    report: Arc<SizeReport>,
    /// Chooses between a count of the files and their bytes.
    unit: AxisUnit,
    height: f64,
    bar_action: BarAction,
    /// The value axis reaches at least this far, so that several charts can share one.
    #[prop(optional, into)]
    axis_reach: Signal<u64>,
) -> impl IntoView {
    let router = Router::get();
    let small_text = format!("under {}", bytes(report.small_size));
    let entries = vec![
        LegendEntry::new("swatch small", small_text),
        LegendEntry::new("swatch under", "under half the target size"),
        LegendEntry::new("swatch sized", "larger"),
    ];
    let plot = HistogramPlot {
        report,
        unit,
        height,
        bar_action,
        axis_reach,
        router,
        selected_sizes: router.select(|route| route.selection.size.clone()),
    };
    view! {
        <ChartFrame
            label=format!("Histogram of {} by file size", plot.unit_name())
            height
            draw=Callback::new(move |width| plot.draw(width))
        />
        <Legend entries />
    }
}

struct HistogramPlot {
    report: Arc<SizeReport>,
    unit: AxisUnit,
    height: f64,
    bar_action: BarAction,
    axis_reach: Signal<u64>,
    router: Router,
    selected_sizes: Memo<Option<Range<u64>>>,
}

impl HistogramPlot {
    fn unit_name(&self) -> &'static str {
        if self.unit == AxisUnit::Bytes {
            "bytes"
        } else {
            "files"
        }
    }

    fn amount(&self, bucket: &SizeBucket) -> u64 {
        if self.unit == AxisUnit::Bytes {
            bucket.bytes
        } else {
            bucket.files
        }
    }

    fn draw(&self, width: f64) -> AnyView {
        let buckets = &self.report.buckets;
        let max_amount = buckets.iter().map(|bucket| self.amount(bucket)).max();
        let reach = max_amount.unwrap_or(0).max(self.axis_reach.get());
        let axis = ValueAxis::new(reach, self.unit, 24.0, self.height - 36.0);
        let left = axis.left();

        let min_size = buckets
            .first()
            .map_or(1, |bucket| bucket.sizes.start.max(1));
        let max_size = buckets.last().map_or(2, |bucket| bucket.sizes.end);
        let doublings = (max_size / min_size).ilog2();
        let doubling_width = (width - left) / f64::from(doublings);

        let mut marks = axis.draw(width);
        marks.push(label(0.0, 11.0, Anchor::Start, self.unit_name()));
        marks.push(label(
            (left + width) / 2.0,
            self.height - 3.0,
            Anchor::Middle,
            "file size, log scale",
        ));
        for power in (0..=doublings).step_by(label_stride(56.0, doubling_width)) {
            let x = left + doubling_width * f64::from(power);
            let size = bytes(min_size << power);
            marks.push(tick(x, axis.bottom));
            marks.push(centred_label(x, axis.bottom + 16.0, width, size));
        }

        let bar_width = (width - left) / buckets.len() as f64;
        let total_amount: f64 = buckets
            .iter()
            .map(|bucket| self.amount(bucket) as f64)
            .sum();
        for (index, bucket) in buckets.iter().enumerate() {
            if bucket.files > 0 {
                let x = left + bar_width * index as f64;
                marks.push(self.bar(bucket, &axis, x, bar_width, total_amount));
            }
        }

        let target_x = left + doubling_width * (self.report.target as f64 / min_size as f64).log2();
        marks.push(vertical_line("threshold", target_x, 2.0, axis.bottom));
        marks.push(self.target_label(target_x, width));
        marks.into_any()
    }

    fn bar(
        &self,
        bucket: &SizeBucket,
        axis: &ValueAxis,
        x: f64,
        width: f64,
        total_amount: f64,
    ) -> AnyView {
        let sizes = bucket.sizes.clone();
        let class = match sizes.end {
            end if end <= self.report.small_size => "bar small",
            end if end <= self.report.target / 2 => "bar under",
            _ => "bar sized",
        };
        let top = axis.y(self.amount(bucket)).min(axis.bottom - 2.0);
        let shapes = vec![
            rect("target-area", x, axis.top, width, axis.bottom - axis.top),
            rect(class, x + 1.0, top, width - 2.0, axis.bottom - top),
        ];
        let tip = format!(
            "{} to {}\n{} · {}\n{} of {}",
            bytes(sizes.start),
            bytes(sizes.end),
            counted(bucket.files, "file"),
            bytes(bucket.bytes),
            percent(self.amount(bucket) as f64 / total_amount.max(1.0)),
            self.unit_name(),
        );
        if self.bar_action == BarAction::None {
            return view! { <g data-tip=tip>{shapes}</g> }.into_any();
        }

        let is_dimmed = self
            .selected_sizes
            .get()
            .is_some_and(|selected| selected.end <= sizes.start || sizes.end <= selected.start);
        let router = self.router;
        let href = move || router.href(|route| toggle(&mut route.selection.size, sizes.clone()));
        linked(href, tip, if is_dimmed { "dimmed" } else { "" }, shapes)
    }

    /// Names the target's line, on its right if there is room.
    fn target_label(&self, x: f64, chart_width: f64) -> AnyView {
        let name = if self.report.target_is_set {
            "target"
        } else {
            "default target"
        };
        let text = format!("{name} {}", bytes(self.report.target));
        if x + 6.0 + text_width(&text) < chart_width {
            label(x + 6.0, 11.0, Anchor::Start, text)
        } else {
            label(x - 6.0, 11.0, Anchor::End, text)
        }
    }
}
