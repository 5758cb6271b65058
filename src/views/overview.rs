//! The first view of a table, which has a little of most of the others.

use std::sync::Arc;

use icesonde_core::selection::FileKind;
use icesonde_core::units::relative_time;
use icesonde_protocol::question::GetSnapshotFigures;
use icesonde_protocol::report::SnapshotFigures;
use icesonde_ui_model::axis::AxisUnit;
use icesonde_ui_model::captions;
use icesonde_ui_model::zone::DisplayZone;
use leptos::prelude::*;

use super::diagnosis::TopFindings;
use super::files::{HistogramCard, use_sizes};
use super::history::{CommitsGrid, HistoryCard};
use super::partitions::SkewCard;
use crate::clock::now_ms;
use crate::preferences::zone;
use crate::state::{Refresh, Router, TableState, use_answer};
use crate::widgets::{Answered, Card, Facts, Figure, TileFigure};

const CHART_HEIGHT: f64 = 196.0;

/// The Overview: the history, the headline figures, the worst findings, and the files' layout.
#[component]
pub fn Overview() -> impl IntoView {
    let table = TableState::get();
    let figures = use_answer(Refresh::WhileLoading, move || {
        Some(GetSnapshotFigures {
            scope: table.scope()?,
        })
    });
    let sizes = use_sizes(Signal::stored(FileKind::Data));
    view! {
        <HistoryCard />
        <Answered answer=figures let:figures>
            <HeadlineTiles figures zone=zone() />
        </Answered>
        <TopFindings />
        <div class="row halves">
            <HistogramCard
                title="File sizes"
                sizes
                unit=AxisUnit::Count
                height=CHART_HEIGHT
                caption=captions::sizes
            />
            <SkewCard height=CHART_HEIGHT />
        </div>
        <div class="row wide-left fill">
            <Card title="Commits" caption=|| "newest first">
                <CommitsGrid when_empty="Nothing has been committed." />
            </Card>
            <Card title="Table" class="scrolls">
                {move || view! { <Facts facts=table.metadata.read().info.layout.clone() /> }}
            </Card>
        </div>
    }
}

/// A tile for each of the snapshot's totals, and one for when it was committed.
#[component]
fn HeadlineTiles(figures: Arc<SnapshotFigures>, zone: DisplayZone) -> impl IntoView {
    let route = Router::get().route.get_untracked();
    let total_tiles =
        captions::tiles(&figures, &route.selection).map(|tile| view! { <TileFigure tile /> });

    let shown = TableState::get().shown.get_untracked();
    let label = if shown.is_none_or(|shown| shown.is_current) {
        "Last commit"
    } else {
        "Selected snapshot"
    };
    let (value, note) = match figures.committed_ms {
        Some(committed_ms) => {
            let mut note = zone.time_as(committed_ms, "%-d %b %Y %H:%M");
            if let Some(writer) = &figures.writer {
                note += &format!(" · {writer}");
            }
            (relative_time(committed_ms, now_ms()), note)
        }
        None => ("none".to_owned(), String::new()),
    };
    view! {
        <div class="tiles">
            {total_tiles}
            <dl class="card tile">
                <Figure label value note />
            </dl>
        </div>
    }
}
