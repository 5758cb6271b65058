//! The largest partitions, as bars against the median.

use std::sync::Arc;

use icesonde_core::units::{bytes, count, counted, percent, shorten};
use icesonde_protocol::report::{RankedPartition, SkewReport, format_measure, measure_name};
use icesonde_ui_model::captions;
use icesonde_ui_model::route::toggle;
use leptos::prelude::*;

use super::frame::{ChartFrame, Legend, LegendEntry};
use super::shapes::{
    Anchor, centred_label, label, linked, max_text_width, rect, text_width, vertical_line,
};
use crate::state::Router;

const ROW_HEIGHT: f64 = 20.0;
const BOTTOM_MARGIN: f64 = 18.0;

/// A bar for as many partitions as fit in `height`. A click on a bar selects its partition.
#[component]
pub fn RankedBars(report: Arc<SkewReport>, height: f64) -> impl IntoView {
    let router = Router::get();
    let rows_that_fit = ((height - BOTTOM_MARGIN) / ROW_HEIGHT) as usize;
    let shown = report.ranked.len().min(rows_that_fit);
    let which = if shown as u64 == report.partitions {
        "all".to_owned()
    } else {
        format!("largest {shown} of")
    };
    let label = format!(
        "{} by {}: {which} {}",
        measure_name(report.measure),
        report.fields.join(" / "),
        counted(report.partitions, "partition")
    );

    let entries = vec![LegendEntry::new("swatch sized", label.clone())];
    let draw = Callback::new(move |width| draw(&report, shown, width, router));
    view! {
        <ChartFrame label height draw />
        <Legend entries />
    }
}

fn draw(report: &SkewReport, shown: usize, width: f64, router: Router) -> AnyView {
    let partitions = &report.ranked[..shown];
    let max_characters = (width * 0.45 / text_width("0")) as usize;
    let names = Vec::from_iter(
        partitions
            .iter()
            .map(|ranked| shorten(&partition_values(ranked), max_characters)),
    );
    let left = (max_text_width(&names) + 8.0).min(width * 0.6);

    let max_value = partitions.first().map_or(0, |ranked| ranked.value).max(1);
    let value_label_width = text_width(&format_measure(report.measure, max_value));
    let scale = (width - left - value_label_width - 16.0) / max_value as f64;
    let median_x = left + report.median * scale;
    let has_selection = partitions.iter().any(|ranked| ranked.is_selected);

    let mut marks = Vec::new();
    for (index, (ranked, name)) in partitions.iter().zip(names).enumerate() {
        let y = ROW_HEIGHT * index as f64;
        let length = ranked.value as f64 * scale;
        let value_x = (left + length).max(median_x) + 6.0;
        let value = format_measure(report.measure, ranked.value);
        marks.push(label(left - 8.0, y + 14.0, Anchor::End, name));
        marks.push(label(value_x, y + 14.0, Anchor::Start, value));

        let visible_length = if ranked.value > 0 {
            length.max(1.5)
        } else {
            0.0
        };
        let shapes = vec![
            rect("target-area", 0.0, y, width, ROW_HEIGHT),
            rect("bar sized", left, y + 3.0, visible_length, ROW_HEIGHT - 6.0),
        ];
        let partition = ranked.partition.clone();
        let href =
            move || router.href(|route| toggle(&mut route.selection.partition, partition.clone()));
        let is_dimmed = has_selection && !ranked.is_selected;
        let class = if is_dimmed { "dimmed" } else { "" };
        marks.push(linked(href, tip(report, ranked), class, shapes));
    }

    let bottom = ROW_HEIGHT * shown as f64;
    let median = format!("median {}", captions::median(report));
    marks.push(vertical_line("threshold", median_x, 0.0, bottom + 4.0));
    marks.push(centred_label(median_x, bottom + 15.0, width, median));
    marks.into_any()
}

/// Lists a partition's values, without the names of their fields.
fn partition_values(ranked: &RankedPartition) -> String {
    let terms = ranked.partition.terms.iter();
    Vec::from_iter(terms.map(|(_, condition)| condition.label())).join(" / ")
}

fn tip(report: &SkewReport, ranked: &RankedPartition) -> String {
    let totals = &ranked.totals;
    let at_least = if totals.files_without_record_count > 0 {
        "≥ "
    } else {
        ""
    };
    format!(
        "{}\n{} · {at_least}{} rows\n{} · {}\n{} of this spec's {}",
        ranked.partition.label(),
        bytes(totals.data_bytes),
        count(totals.record_count),
        counted(totals.data_files, "data file"),
        counted(totals.delete_files, "delete file"),
        percent(ranked.value as f64 / report.total.max(1) as f64),
        measure_name(report.measure),
    )
}
