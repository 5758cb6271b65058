use icesonde_core::coverage::Coverage;
use icesonde_core::selection::FileKind;
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::Sizes;
use icesonde_protocol::report::SizeReport;
use icesonde_ui_model::axis::AxisUnit;
use icesonde_ui_model::captions;
use icesonde_ui_model::route::View;
use icesonde_ui_model::units::{bytes, counted};
use leptos::prelude::*;

use crate::charts::{Bars, histogram};
use crate::state::{Answer, App, Refresh, TableState, use_answer};
use crate::widgets::{Card, Grid, answered, choices, empty, partial_badge, stat};

const CHART_HEIGHT: f64 = 180.0;

pub fn files_view() -> AnyView {
    let (app, table) = (App::get(), TableState::get());
    let kind = app.select(|route| route.local.kind);
    let sizes = use_sizes(kind.into());
    let title = move |by| {
        move || {
            format!(
                "{} files by {by}",
                if kind.get() == FileKind::Deletes {
                    "Delete"
                } else {
                    "Data"
                }
            )
        }
    };
    let kinds = move || {
        let options = [
            ("All", FileKind::All),
            ("Data", FileKind::Data),
            ("Deletes", FileKind::Deletes),
        ];
        let rows =
            view! { <a href=move || app.href(|route| route.show(View::Data))>"See their rows"</a> };
        (
            choices("Kind of file", &options, kind, |route, kind| {
                route.local.kind = kind
            }),
            rows,
        )
    };
    let source = Signal::derive(move || {
        Some(GridSource::Table(TableGrid::Files {
            scope: table.scope()?,
            kind: kind.get(),
        }))
    });
    let total = |report: &SizeReport| {
        let size = report
            .buckets
            .iter()
            .fold(0, |sum, bucket| bucket.bytes.saturating_add(sum));
        if report.files == 0 {
            String::new()
        } else {
            format!("{} in {}", bytes(size), counted(report.files, "file"))
        }
    };
    view! {
        <div class="row halves">
            {histogram_card(title("count"), sizes, AxisUnit::Count, CHART_HEIGHT, captions::sizes)}
            {histogram_card(title("bytes"), sizes, AxisUnit::Bytes, CHART_HEIGHT, total)}
        </div>
        {move || sizes.ok().filter(|report| report.files > 0).map(|report| percentiles(&report))}
        <Card title="Live files" tools=kinds class="fill" caption=|| "click a file for its footer">
            <Grid source=source noun="file" remembers=true when_empty="There are no files to list." />
        </Card>
    }
    .into_any()
}

pub fn use_sizes(kind: Signal<FileKind>) -> Answer<SizeReport> {
    let table = TableState::get();
    use_answer(Refresh::WhileLoading, move || {
        Some(Sizes {
            scope: table.scope()?,
            kind: kind.get(),
        })
    })
}

pub fn histogram_card(
    title: impl Into<TextProp>,
    sizes: Answer<SizeReport>,
    unit: AxisUnit,
    height: f64,
    caption: fn(&SizeReport) -> String,
) -> AnyView {
    let caption = move || {
        move || {
            sizes
                .ok()
                .map(|report| (partial_badge(report.coverage), caption(&report)))
        }
    };
    let chart = answered(sizes, move |report| {
        if report.files == 0 {
            no_files(report.coverage)
        } else {
            histogram(report, unit, height, Bars::Selecting)
        }
    });
    view! { <Card title=title.into() caption=caption class="plot">{chart}</Card> }.into_any()
}

pub fn no_files(coverage: Coverage) -> AnyView {
    empty(if coverage.is_whole() {
        "There are no files to chart."
    } else {
        "No files have been read."
    })
}

fn percentiles(report: &SizeReport) -> AnyView {
    let stats = report.percentiles.iter().map(|(percent, size)| {
        let label = match percent {
            0 => "Smallest".to_owned(),
            50 => "Median".to_owned(),
            100 => "Largest".to_owned(),
            _ => format!("{percent}th percentile"),
        };
        stat(label, bytes(*size), String::new())
    });
    view! { <dl class="card stats" class:unsure=!report.coverage.is_whole() aria-label="File size percentiles">{stats.collect_view()}</dl> }.into_any()
}
