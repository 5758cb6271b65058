//! File sizes on a log scale, against the target size.

use std::sync::Arc;

use icesonde_protocol::report::{SizeBucket, SizeReport};
use icesonde_ui_model::axis::{AxisUnit, label_stride};
use icesonde_ui_model::route::toggle;
use icesonde_ui_model::units::{bytes, counted, percent};
use leptos::prelude::*;

use super::{
    Anchor, ValueAxis, centred_label, chart, label, legend, line, linked, rect, text_width,
};
use crate::state::App;

#[derive(Clone, Copy, PartialEq)]
pub enum Bars {
    /// A click selects a bar's sizes.
    Selecting,
    Plain,
}

/// `unit` chooses between a count of files and their bytes.
pub fn histogram(report: Arc<SizeReport>, unit: AxisUnit, height: f64, kind: Bars) -> AnyView {
    let app = App::get();
    let selected = app.select(|route| route.selection.size.clone());
    let what = if unit == AxisUnit::Bytes {
        "bytes"
    } else {
        "files"
    };
    let key = legend([
        (
            "swatch small".to_owned(),
            format!("under {}", bytes(report.small_size)),
        ),
        (
            "swatch under".to_owned(),
            "under half the target".to_owned(),
        ),
        ("swatch sized".to_owned(), "larger".to_owned()),
    ]);
    let bars = chart(
        format!("Histogram of {what} by file size"),
        height,
        move |width| {
            let amount = |bucket: &SizeBucket| {
                if unit == AxisUnit::Bytes {
                    bucket.bytes
                } else {
                    bucket.files
                }
            };
            let axis = ValueAxis::new(
                report.buckets.iter().map(amount).max().unwrap_or(0),
                unit,
                24.0,
                height - 36.0,
            );
            let (left, bottom) = (axis.left(), axis.bottom);
            let step = (width - left) / report.buckets.len() as f64;
            let first = report
                .buckets
                .first()
                .map_or(1, |bucket| bucket.sizes.start.max(1));
            let doublings =
                (report.buckets.last().map_or(2, |bucket| bucket.sizes.end) / first).ilog2();
            let doubling = (width - left) / f64::from(doublings);
            let all: f64 = report
                .buckets
                .iter()
                .map(|bucket| amount(bucket) as f64)
                .sum();

            let mut marks = axis.draw(width);
            marks.push(label(0.0, 11.0, Anchor::Start, what));
            marks.push(label(
                (left + width) / 2.0,
                height - 3.0,
                Anchor::Middle,
                "file size, log scale",
            ));
            for power in (0..=doublings).step_by(label_stride(56.0, doubling)) {
                let x = left + doubling * f64::from(power);
                marks.push(line("tick", (x, bottom), (x, bottom + 4.0)));
                marks.push(centred_label(
                    x,
                    bottom + 16.0,
                    width,
                    bytes(first << power),
                ));
            }
            for (index, bucket) in report.buckets.iter().enumerate() {
                let (x, sizes) = (left + step * index as f64, bucket.sizes.clone());
                if bucket.files == 0 {
                    continue;
                }
                let class = match sizes.end {
                    end if end <= report.small_size => "bar small",
                    end if end <= report.target / 2 => "bar under",
                    _ => "bar sized",
                };
                let top = axis.y(amount(bucket)).min(bottom - 2.0);
                let shapes = vec![
                    rect("target-area", x, axis.top, step, bottom - axis.top),
                    rect(class, x + 1.0, top, step - 2.0, bottom - top),
                ];
                let tip = format!(
                    "{} to {}\n{} · {}\n{} of {what}",
                    bytes(sizes.start),
                    bytes(sizes.end),
                    counted(bucket.files, "file"),
                    bytes(bucket.bytes),
                    percent(amount(bucket) as f64 / all.max(1.0)),
                );
                if kind == Bars::Plain {
                    marks.push(view! { <g data-tip=tip>{shapes}</g> }.into_any());
                    continue;
                }
                let is_dimmed = selected
                    .get()
                    .is_some_and(|chosen| chosen.end <= sizes.start || sizes.end <= chosen.start);
                let href =
                    move || app.href(|route| toggle(&mut route.selection.size, sizes.clone()));
                marks.push(linked(
                    href,
                    tip,
                    if is_dimmed { "dimmed" } else { "" },
                    shapes,
                ));
            }

            let x = left + doubling * (report.target as f64 / first as f64).log2();
            let text = format!(
                "{} {}",
                if report.target_is_set {
                    "target"
                } else {
                    "default target"
                },
                bytes(report.target)
            );
            let fits_right = x + 6.0 + text_width(&text) < width;
            marks.push(line("threshold", (x, 2.0), (x, bottom)));
            marks.push(if fits_right {
                label(x + 6.0, 11.0, Anchor::Start, text)
            } else {
                label(x - 6.0, 11.0, Anchor::End, text)
            });
            marks.into_any()
        },
    );
    (bars, key).into_any()
}
