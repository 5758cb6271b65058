//! The largest partitions, as bars against the median.

use std::sync::Arc;

use icesonde_protocol::report::{RankedPartition, SkewReport, measure_name, measured};
use icesonde_ui_model::captions;
use icesonde_ui_model::route::toggle;
use icesonde_ui_model::units::{bytes, count, counted, percent, shorten};
use leptos::prelude::*;

use super::{Anchor, chart, label, legend, line, linked, rect, text_width};
use crate::state::App;

const ROW: f64 = 20.0;
const FOOT: f64 = 18.0;

/// As many as fit in `height`. A click on a bar selects its partition.
pub fn ranked(report: Arc<SkewReport>, height: f64) -> AnyView {
    let app = App::get();
    let shown = report.ranked.len().min(((height - FOOT) / ROW) as usize);
    let which = if shown as u64 == report.partitions {
        "all".to_owned()
    } else {
        format!("largest {shown} of")
    };
    let text = format!(
        "{} by {}: {which} {}",
        measure_name(report.measure),
        report.fields.join(" / "),
        counted(report.partitions, "partition")
    );
    let key = legend([("swatch sized".to_owned(), text.clone())]);
    let bars = chart(text, height, move |width| {
        let members = &report.ranked[..shown];
        let name = |one: &RankedPartition| {
            let values: Vec<_> = one
                .partition
                .terms
                .iter()
                .map(|(_, term)| term.label())
                .collect();
            shorten(
                &values.join(" / "),
                (width * 0.45 / text_width("0")) as usize,
            )
        };
        let left = (members
            .iter()
            .map(|one| text_width(&name(one)))
            .fold(0.0, f64::max)
            + 8.0)
            .min(width * 0.6);
        let most = members.first().map_or(0, |one| one.value).max(1);
        let scale =
            (width - left - text_width(&measured(report.measure, most)) - 16.0) / most as f64;
        let has_selection = members.iter().any(|one| one.is_selected);

        let bottom = ROW * shown as f64;
        let median = left + report.median * scale;
        let median_text = format!("median {}", captions::median(&report));
        let mut marks = Vec::new();
        for (index, one) in members.iter().enumerate() {
            let (y, length) = (ROW * index as f64, one.value as f64 * scale);
            let shapes = vec![
                rect("target-area", 0.0, y, width, ROW),
                rect(
                    "bar sized",
                    left,
                    y + 3.0,
                    if one.value > 0 { length.max(1.5) } else { 0.0 },
                    ROW - 6.0,
                ),
            ];
            marks.extend([
                label(left - 8.0, y + 14.0, Anchor::End, name(one)),
                label(
                    (left + length).max(median) + 6.0,
                    y + 14.0,
                    Anchor::Start,
                    measured(report.measure, one.value),
                ),
            ]);
            let partition = one.partition.clone();
            let href =
                move || app.href(|route| toggle(&mut route.selection.partition, partition.clone()));
            marks.push(linked(
                href,
                tip(&report, one),
                if has_selection && !one.is_selected {
                    "dimmed"
                } else {
                    ""
                },
                shapes,
            ));
        }
        marks.push(line("threshold", (median, 0.0), (median, bottom + 4.0)));
        marks.push(super::centred_label(
            median,
            bottom + 15.0,
            width,
            median_text,
        ));
        marks.into_any()
    });
    (bars, key).into_any()
}

fn tip(report: &SkewReport, one: &RankedPartition) -> String {
    let totals = &one.totals;
    format!(
        "{}\n{} · {}{} rows\n{} · {}\n{} of this spec's {}",
        one.partition.label(),
        bytes(totals.data_bytes),
        if totals.files_without_record_count > 0 {
            "≥ "
        } else {
            ""
        },
        count(totals.record_count),
        counted(totals.data_files, "data file"),
        counted(totals.delete_files, "delete file"),
        percent(one.value as f64 / report.total.max(1) as f64),
        measure_name(report.measure),
    )
}
