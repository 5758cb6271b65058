//! Each file's range of one column, over how deeply the ranges overlap.

use icesonde_protocol::cell::CellLink;
use icesonde_protocol::diagnosis::ColumnRanges;
use icesonde_ui_model::axis::AxisUnit;
use icesonde_ui_model::units::{count, counted};
use leptos::prelude::*;

use super::{Anchor, ValueAxis, centred_label, chart, label, legend, line, linked, rect};
use crate::state::App;

const TOP: f64 = 20.0;
const DEPTH_HEIGHT: f64 = 110.0;
const FOOT: f64 = 36.0;

/// A click on a range opens its file.
pub fn ranges(all: ColumnRanges) -> AnyView {
    let (app, drawn) = (App::get(), all.spans.len().max(1) as f64);
    let row = (260.0 / drawn).clamp(2.0, 14.0);
    let (middle, files) = (TOP + row * drawn, counted(all.files, "file"));
    let which = if all.spans.len() as u64 == all.files {
        files
    } else {
        format!(
            "{} of {files}, evenly sampled",
            count(all.spans.len() as u64)
        )
    };
    let key = legend(
        [
            ("swatch sized", "a file, from its lower to its upper bound"),
            ("swatch area", "files whose ranges hold that value"),
        ]
        .map(|(class, text)| (class.to_owned(), text.to_owned())),
    );
    let marks = chart(
        format!("Ranges of {} in each file", all.column),
        middle + DEPTH_HEIGHT + FOOT,
        move |width| {
            let axis = ValueAxis::new(
                all.depths.iter().copied().max().unwrap_or(1),
                AxisUnit::Count,
                middle + 34.0,
                middle + DEPTH_HEIGHT,
            );
            let (left, bottom) = (axis.left(), axis.bottom);
            let x = |part: f64| left + (width - left - 2.0) * part;
            let mut marks = axis.draw(width);
            marks.push(label(
                0.0,
                11.0,
                Anchor::Start,
                format!("{which}, by lower bound"),
            ));
            marks.push(label(
                0.0,
                middle + 22.0,
                Anchor::Start,
                "overlap depth, in files",
            ));
            marks.push(label(
                (left + width) / 2.0,
                bottom + FOOT - 3.0,
                Anchor::Middle,
                all.column.clone(),
            ));
            for (part, text) in &all.ticks {
                let at = x((*part).into());
                marks.extend([
                    line("rule", (at, TOP), (at, middle)),
                    line("tick", (at, bottom), (at, bottom + 4.0)),
                    centred_label(at, bottom + 16.0, width, text.clone()),
                ]);
            }
            let steps = all.depths.iter().zip(1..).map(|(depth, end)| {
                format!(
                    "V{:.1}H{:.1}",
                    axis.y(*depth),
                    x(f64::from(end) / all.depths.len() as f64)
                )
            });
            let outline = format!("M{left} {bottom}{}V{bottom}", String::from_iter(steps));
            marks.extend(
                ["area", "edge"]
                    .map(|class| view! { <path class=class d=outline.clone() /> }.into_any()),
            );
            for (span, place) in all.spans.iter().zip(0..) {
                let (from, to, y, path) = (
                    x(span.from.into()),
                    x(span.to.into()),
                    TOP + row * f64::from(place),
                    span.path.clone(),
                );
                let shapes = vec![
                    rect("target-area", left, y, width - left, row),
                    rect(
                        "bar sized",
                        from,
                        y + row * 0.15,
                        (to - from).max(2.0),
                        row * 0.7,
                    ),
                ];
                marks.push(linked(
                    move || app.link_href(CellLink::File(path.clone())),
                    span.tip.clone(),
                    "",
                    shapes,
                ));
            }
            marks.into_any()
        },
    );
    (marks, key).into_any()
}
