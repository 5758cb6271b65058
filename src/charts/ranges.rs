//! Each file's range of one column, over how deeply the ranges overlap.

use icesonde_core::units::{count, counted};
use icesonde_protocol::cell::CellLink;
use icesonde_protocol::diagnosis::ColumnRanges;
use icesonde_ui_model::axis::AxisUnit;
use leptos::prelude::*;

use super::frame::{ChartFrame, Legend, LegendEntry};
use super::shapes::{Anchor, centred_label, label, linked, path, rect, tick, vertical_line};
use super::value_axis::ValueAxis;
use crate::state::Router;

const TOP_MARGIN: f64 = 20.0;
const DEPTH_HEIGHT: f64 = 110.0;
const BOTTOM_MARGIN: f64 = 36.0;

/// A bar for each file's bounds, above a plot of their overlap. A click on a bar opens its file.
#[component]
pub fn RangesChart(ranges: ColumnRanges) -> impl IntoView {
    let router = Router::get();
    let rows = ranges.spans.len().max(1) as f64;
    let row_height = (260.0 / rows).clamp(2.0, 14.0);
    let bars_bottom = TOP_MARGIN + row_height * rows;
    let entries = vec![
        LegendEntry::new("swatch sized", "a file, from its lower to its upper bound"),
        LegendEntry::new("swatch area", "files whose ranges contain that value"),
    ];
    view! {
        <ChartFrame
            label=format!("Ranges of {} in each file", ranges.column)
            height=bars_bottom + DEPTH_HEIGHT + BOTTOM_MARGIN
            draw=Callback::new(move |width| draw(&ranges, row_height, bars_bottom, width, router))
        />
        <Legend entries />
    }
}

/// Says which of the files have a bar.
fn files_drawn(ranges: &ColumnRanges) -> String {
    let drawn = ranges.spans.len() as u64;
    let files = counted(ranges.files, "file");
    if drawn == ranges.files {
        files
    } else {
        format!("{} of {files}, evenly sampled", count(drawn))
    }
}

fn draw(
    ranges: &ColumnRanges,
    row_height: f64,
    bars_bottom: f64,
    width: f64,
    router: Router,
) -> AnyView {
    let max_depth = ranges.depths.iter().copied().max().unwrap_or(1);
    let axis = ValueAxis::new(
        max_depth,
        AxisUnit::Count,
        bars_bottom + 34.0,
        bars_bottom + DEPTH_HEIGHT,
    );
    let left = axis.left();
    let bottom = axis.bottom;
    // A value is given as its fraction of the way from the column's lowest to its highest.
    let fraction_x = |fraction: f64| left + (width - left - 2.0) * fraction;

    let mut marks = axis.draw(width);
    let bars_title = format!("{}, by lower bound", files_drawn(ranges));
    marks.push(label(0.0, 11.0, Anchor::Start, bars_title));
    marks.push(label(
        0.0,
        bars_bottom + 22.0,
        Anchor::Start,
        "overlap depth, in files",
    ));
    marks.push(label(
        (left + width) / 2.0,
        bottom + BOTTOM_MARGIN - 3.0,
        Anchor::Middle,
        &ranges.column,
    ));
    for (fraction, text) in &ranges.ticks {
        let x = fraction_x((*fraction).into());
        marks.push(vertical_line("rule", x, TOP_MARGIN, bars_bottom));
        marks.push(tick(x, bottom));
        marks.push(centred_label(x, bottom + 16.0, width, text.clone()));
    }

    let mut steps = String::new();
    for (depth, step_end) in ranges.depths.iter().zip(1..) {
        let x = fraction_x(f64::from(step_end) / ranges.depths.len() as f64);
        steps += &format!("V{:.1}H{x:.1}", axis.y(*depth));
    }
    let outline = format!("M{left} {bottom}{steps}V{bottom}");
    marks.push(path("area", outline.clone()));
    marks.push(path("edge", outline));

    for (span, row) in ranges.spans.iter().zip(0..) {
        let from_x = fraction_x(span.from.into());
        let length = (fraction_x(span.to.into()) - from_x).max(2.0);
        let y = TOP_MARGIN + row_height * f64::from(row);
        let shapes = vec![
            rect("target-area", left, y, width - left, row_height),
            rect(
                "bar sized",
                from_x,
                y + row_height * 0.15,
                length,
                row_height * 0.7,
            ),
        ];
        let file = span.path.clone();
        let href = move || router.link_href(CellLink::File(file.clone()));
        marks.push(linked(href, span.tooltip.clone(), "", shapes));
    }
    marks.into_any()
}
