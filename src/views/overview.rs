use icesonde_core::selection::FileKind;
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::Headline;
use icesonde_protocol::report::SnapshotFigures;
use icesonde_ui_model::axis::AxisUnit;
use icesonde_ui_model::captions;
use icesonde_ui_model::captions::Tile;
use icesonde_ui_model::units::ago;
use leptos::prelude::*;

use super::{diagnosis, files, history, partitions};
use crate::now_ms;
use crate::preferences::zone;
use crate::state::{App, Refresh, TableState, use_answer};
use crate::widgets::{Card, Grid, answered, facts, stat};

const CHART_HEIGHT: f64 = 196.0;

pub fn overview() -> AnyView {
    let table = TableState::get();
    let figures = use_answer(Refresh::WhileLoading, move || {
        Some(Headline {
            scope: table.scope()?,
        })
    });
    let sizes = files::use_sizes(Signal::stored(FileKind::Data));
    let layout = move || facts(&table.metadata.read().info.layout);
    view! {
        {history::strip_card()}
        {answered(figures, |figures| tiles(&figures))}
        {diagnosis::top_findings()}
        <div class="row halves">
            {files::histogram_card("File sizes", sizes, AxisUnit::Count, CHART_HEIGHT, captions::sizes)}
            {partitions::skew_card(CHART_HEIGHT)}
        </div>
        <div class="row wide-left fill">
            <Card title="Commits" caption=|| "newest first">
                <Grid source=Some(GridSource::Table(TableGrid::Commits)) noun="commit" when_empty="Nothing has been committed." reveal=history::pinned_row() />
            </Card>
            <Card title="Table" class="scrolls">{layout}</Card>
        </div>
    }
    .into_any()
}

fn tiles(figures: &SnapshotFigures) -> AnyView {
    let counts = captions::tiles(
        figures,
        App::get()
            .route
            .with_untracked(|route| route.selection.size.is_some()),
    )
    .map(
        |Tile {
             label,
             value,
             note,
             is_unsure,
         }| {
            view! { <dl class="card tile" class:unsure=is_unsure>{stat(label, value, note)}</dl> }
        },
    );
    let is_current = TableState::get()
        .shown
        .get_untracked()
        .is_none_or(|shown| shown.is_current);
    let (when, note) = match figures.committed_ms {
        Some(ms) => {
            let parts = [
                Some(zone().time_as(ms, "%-d %b %Y %H:%M")),
                figures.writer.clone(),
            ];
            (
                ago(ms, now_ms()),
                parts.into_iter().flatten().collect::<Vec<_>>().join(" · "),
            )
        }
        None => ("none".to_owned(), String::new()),
    };
    let commit = stat(
        if is_current {
            "Last commit"
        } else {
            "Pinned commit"
        },
        when,
        note,
    );
    view! { <div class="tiles">{counts}<dl class="card tile">{commit}</dl></div> }.into_any()
}
