use icesonde_core::totals::SummaryTotals;
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::InspectCommit;
use icesonde_ui_model::axis::AxisUnit;
use icesonde_ui_model::captions;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use crate::charts::{strip, trend};
use crate::state::{App, Refresh, TableState, use_answer};
use crate::widgets::{Card, Grid, answered, empty, facts, switch, tabs};

const NO_COMMITS: &str = "Nothing has been committed to this table.";

pub fn history_view() -> AnyView {
    let table = TableState::get();
    let commit = use_answer(Refresh::Never, move || {
        Some(InspectCommit {
            snapshot: table.snapshot()?,
        })
    });
    let (tab, tab_links) = tabs(&[
        ("Commits", "commits"),
        ("Branches and tags", "refs"),
        ("Moves of main", "log"),
    ]);
    let list = switch(tab, |tab| {
        match tab {
        "refs" => view! { <Grid source=Some(GridSource::Table(TableGrid::Refs)) noun="ref" when_empty=NO_COMMITS /> }.into_any(),
        "log" => {
            view! { <Grid source=Some(GridSource::Table(TableGrid::SnapshotLog)) noun="move" when_empty="The snapshot log is empty." /> }
                .into_any()
        }
        _ => view! { <Grid source=Some(GridSource::Table(TableGrid::Commits)) noun="commit" when_empty=NO_COMMITS reveal=pinned_row() /> }
            .into_any(),
    }
    });
    let is_pinned = Memo::new(move |_| table.snapshot().is_some() && table.pin.ok().is_some());
    let detail = move || match is_pinned.get() {
        false => empty("No commit is pinned."),
        true => answered(commit, |commit| {
            let summary = if commit.summary.is_empty() {
                empty("The writer left no summary.")
            } else {
                facts(&commit.summary)
            };
            view! { {pinned_actions()}{facts(&commit.facts)}<h3>"Summary"</h3>{summary} }.into_any()
        }),
    };
    let app = App::get();
    let compare = move || app.href(|route| route.show(View::Diagnosis(Topic::Comparison)));
    let changed = move || {
        is_pinned
            .get()
            .then(|| view! { <a href=compare>"What it changed"</a> })
    };
    view! {
        {strip_card()}
        <div class="row thirds">
            {trend_card("Data files", AxisUnit::Count, |stated| stated.data_files)}
            {trend_card("Bytes, with deletes", AxisUnit::Bytes, |stated| stated.bytes)}
            {trend_card("Rows, before deletes", AxisUnit::Count, |stated| stated.record_count)}
        </div>
        <div class="row wide-left fill">
            <Card title="Log" tools=tab_links>{list}</Card>
            <Card title="Pinned commit" class="scrolls" tools=move || changed>{detail}</Card>
        </div>
    }
    .into_any()
}

fn pinned_actions() -> AnyView {
    let (app, pin) = (App::get(), TableState::get().pin);
    let link = move |action: &str, text: &'static str| {
        let href = app.href(|route| {
            route.show(View::Change);
            route.begin(action);
        });
        view! { <a href=href>{text}</a> }.into_any()
    };
    let links = move || {
        let back = pin
            .ok()
            .filter(|pin| !pin.is_current)
            .map(|_| link("roll-back", "Roll back to it…"));
        (!app.writing.is_site_read_only())
            .then(|| view! { <p class="pinned-actions">{link("create-tag", "Tag it…")}{back}</p> })
    };
    links.into_any()
}

pub fn strip_card() -> AnyView {
    let history = TableState::get().history;
    let caption = move || {
        history
            .ok()
            .and_then(|history| captions::history(&history, crate::preferences::zone()))
    };
    view! {
        <Card title="History" caption=move || caption>
            {answered(history, |history| if history.commits.is_empty() { empty(NO_COMMITS) } else { strip(history) })}
        </Card>
    }
    .into_any()
}

fn trend_card(
    title: &'static str,
    unit: AxisUnit,
    value: fn(&SummaryTotals) -> Option<u64>,
) -> AnyView {
    view! {
        <Card title=title caption=|| "as commits state">
            {answered(TableState::get().history, move |history| trend(history, title, unit, value))}
        </Card>
    }
    .into_any()
}

/// The pinned commit's row in the grid of commits.
pub fn pinned_row() -> Signal<Option<usize>> {
    let table = TableState::get();
    Signal::derive(move || {
        let id = table.snapshot()?;
        table
            .history
            .ok()?
            .commits
            .iter()
            .rev()
            .position(|commit| commit.snapshot == id)
    })
}
