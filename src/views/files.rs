//! The pinned snapshot's live files, and their sizes.

use std::sync::Arc;

use icesonde_core::coverage::Coverage;
use icesonde_core::selection::FileKind;
use icesonde_core::units::{bytes, counted};
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::GetSizeReport;
use icesonde_protocol::report::SizeReport;
use icesonde_ui_model::axis::AxisUnit;
use icesonde_ui_model::captions;
use icesonde_ui_model::route::{Route, View};
use leptos::prelude::*;

use crate::charts::{BarAction, SizeHistogram};
use crate::state::{Answer, Refresh, Router, TableState, use_answer};
use crate::widgets::{Answered, Card, Choices, EmptyState, Figure, Grid, PartialBadge};

const CHART_HEIGHT: f64 = 180.0;

const FILE_KINDS: [(&str, FileKind); 3] = [
    ("All", FileKind::All),
    ("Data", FileKind::Data),
    ("Deletes", FileKind::Deletes),
];

/// The Files view: two histograms of file sizes, their percentiles, and a grid of the files.
#[component]
pub fn FilesView() -> impl IntoView {
    let router = Router::get();
    let table = TableState::get();
    let kind = router.select(|route| route.parameters.kind);
    let sizes = use_sizes(kind.into());

    let title = move |measure: &str| {
        let files = if kind.get() == FileKind::Deletes {
            "Delete"
        } else {
            "Data"
        };
        format!("{files} files by {measure}")
    };
    let percentiles = move || {
        let report = sizes.ok().filter(|report| report.files > 0)?;
        Some(view! { <SizePercentiles report /> })
    };
    let tools = move || {
        let choose = |route: &mut Route, kind: FileKind| route.parameters.kind = kind;
        view! {
            <Choices label="File type" options=FILE_KINDS.to_vec() current=kind choose />
            <a href=move || router.href(|route| route.show(View::Data))>"Preview rows"</a>
        }
    };
    let source = Signal::derive(move || {
        Some(GridSource::Table(TableGrid::Files {
            scope: table.scope()?,
            kind: kind.get(),
        }))
    });
    view! {
        <div class="row halves">
            <HistogramCard
                title=move || title("count")
                sizes
                unit=AxisUnit::Count
                height=CHART_HEIGHT
                caption=captions::sizes
            />
            <HistogramCard
                title=move || title("bytes")
                sizes
                unit=AxisUnit::Bytes
                height=CHART_HEIGHT
                caption=total_size_caption
            />
        </div>
        {percentiles}
        <Card title="Live files" tools class="fill" caption=|| "click a file for its footer">
            <Grid source noun="file" remembers=true when_empty="There are no files to list." />
        </Card>
    }
}

fn total_size_caption(report: &SizeReport) -> String {
    if report.files == 0 {
        return String::new();
    }
    let sizes = report.buckets.iter().map(|bucket| bucket.bytes);
    let total = sizes.fold(0, u64::saturating_add);
    format!("{} in {}", bytes(total), counted(report.files, "file"))
}

/// Keeps asking for the sizes of the files of one kind that are in scope.
pub fn use_sizes(kind: Signal<FileKind>) -> Answer<SizeReport> {
    let table = TableState::get();
    use_answer(Refresh::WhileLoading, move || {
        Some(GetSizeReport {
            scope: table.scope()?,
            kind: kind.get(),
        })
    })
}

/// A card with a histogram of file sizes, whose bars select files.
#[component]
pub fn HistogramCard(
    #[prop(into)] title: TextProp,
    sizes: Answer<SizeReport>,
    /// Chooses between a count of the files and their bytes.
    unit: AxisUnit,
    /// The chart's height in pixels.
    height: f64,
    /// Sums up the sizes for the card's caption.
    caption: fn(&SizeReport) -> String,
) -> impl IntoView {
    let caption = move || {
        let report = sizes.ok()?;
        Some(view! {
            <PartialBadge coverage=report.coverage />
            {caption(&report)}
        })
    };
    let chart = move |report: Arc<SizeReport>| {
        if report.files == 0 {
            view! { <EmptyState text=no_files_text(report.coverage) /> }.into_any()
        } else {
            view! { <SizeHistogram report unit height bar_action=BarAction::Select /> }.into_any()
        }
    };
    view! {
        <Card title caption=move || caption class="plot">
            <Answered answer=sizes children=chart />
        </Card>
    }
}

/// Says why a chart has no files: there are none, or none in the manifests that have been read.
pub fn no_files_text(coverage: Coverage) -> &'static str {
    if coverage.is_complete() {
        "There are no files to chart."
    } else {
        "No files have been read."
    }
}

/// The file sizes at a few percentiles.
#[component]
fn SizePercentiles(report: Arc<SizeReport>) -> impl IntoView {
    let figures = report.percentiles.iter().map(|(percent, size)| {
        let label = match percent {
            0 => "Smallest".to_owned(),
            50 => "Median".to_owned(),
            100 => "Largest".to_owned(),
            _ => format!("{percent}th percentile"),
        };
        view! { <Figure label value=bytes(*size) /> }
    });
    view! {
        <dl
            class="card stats"
            class:unsure=!report.coverage.is_complete()
            aria-label="File size percentiles"
        >
            {figures.collect_view()}
        </dl>
    }
}
