//! The table's commits and refs, and the commit that is pinned.

use std::sync::Arc;

use icesonde_core::totals::SummaryTotals;
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::grid::{GridSource, TableGrid};
use icesonde_protocol::question::InspectCommit;
use icesonde_protocol::report::{CommitReport, History};
use icesonde_ui_model::axis::AxisUnit;
use icesonde_ui_model::captions;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use crate::charts::{HistoryStrip, TrendChart};
use crate::preferences::zone;
use crate::state::{App, Refresh, Router, TableState, use_answer};
use crate::widgets::{Answered, Card, EmptyState, Facts, Grid, Switch, TabLinks, use_tabs};

const NO_COMMITS: &str = "Nothing has been committed to this table.";

/// The History view: the strip, three totals over time, the log, and the pinned commit.
#[component]
pub fn HistoryView() -> impl IntoView {
    view! {
        <HistoryCard />
        <div class="row thirds">
            <TrendCard title="Data files" unit=AxisUnit::Count total=|totals| totals.data_files />
            <TrendCard
                title="Size, with delete files"
                unit=AxisUnit::Bytes
                total=|totals| totals.bytes
            />
            <TrendCard
                title="Rows, before deletes"
                unit=AxisUnit::Count
                total=|totals| totals.record_count
            />
        </div>
        <div class="row wide-left fill">
            <LogCard />
            <PinnedCommitCard />
        </div>
    }
}

/// The card with the history strip, which several views start with.
#[component]
pub fn HistoryCard() -> impl IntoView {
    let history = TableState::get().history;
    let caption = move || captions::timeline(&*history.ok()?, zone());
    let strip = |history: Arc<History>| {
        if history.commits.is_empty() {
            view! { <EmptyState text=NO_COMMITS /> }.into_any()
        } else {
            view! { <HistoryStrip history zone=zone() /> }.into_any()
        }
    };
    view! {
        <Card title="History" caption=move || caption>
            <Answered answer=history children=strip />
        </Card>
    }
}

/// A card that charts one of the totals in the commits' summaries.
#[component]
fn TrendCard(
    title: &'static str,
    unit: AxisUnit,
    total: fn(&SummaryTotals) -> Option<u64>,
) -> impl IntoView {
    view! {
        <Card title caption=|| "from snapshot summaries">
            <Answered answer=TableState::get().history let:history>
                <TrendChart history name=title unit total zone=zone() />
            </Answered>
        </Card>
    }
}

/// The grid of the commits, of the refs, or of the snapshot log.
#[component]
fn LogCard() -> impl IntoView {
    let tabs = use_tabs(&[
        ("Commits", "commits"),
        ("Branches and tags", "refs"),
        ("Snapshot log", "log"),
    ]);
    let grid = |tab: &str| match tab {
        "refs" => {
            let source = Some(GridSource::Table(TableGrid::Refs));
            view! { <Grid source noun="ref" when_empty=NO_COMMITS /> }.into_any()
        }
        "log" => {
            let source = Some(GridSource::Table(TableGrid::SnapshotLog));
            view! { <Grid source noun="entry" when_empty="The snapshot log is empty." /> }
                .into_any()
        }
        _ => view! { <CommitsGrid when_empty=NO_COMMITS /> }.into_any(),
    };
    view! {
        <Card title="Log" tools=move || view! { <TabLinks tabs /> }>
            <Switch on=tabs.current children=grid />
        </Card>
    }
}

/// The grid of commits, newest first, which keeps the pinned one in sight.
#[component]
pub fn CommitsGrid(when_empty: &'static str) -> impl IntoView {
    let table = TableState::get();
    let pinned_row = Signal::derive(move || {
        let id = table.snapshot()?;
        let history = table.history.ok()?;
        let mut newest_first = history.commits.iter().rev();
        newest_first.position(|commit| commit.snapshot == id)
    });
    let source = Some(GridSource::Table(TableGrid::Commits));
    view! { <Grid source noun="commit" when_empty reveal=pinned_row /> }
}

/// What is recorded about the pinned commit, with a link to what it changed.
#[component]
fn PinnedCommitCard() -> impl IntoView {
    let router = Router::get();
    let table = TableState::get();
    let commit = use_answer(Refresh::Never, move || {
        Some(InspectCommit {
            snapshot: table.snapshot()?,
        })
    });
    let is_pinned = Memo::new(move |_| table.snapshot().is_some() && table.pin.ok().is_some());

    let changes_link = move || {
        let href = move || router.href(|route| route.show(View::Diagnosis(Topic::Comparison)));
        is_pinned
            .get()
            .then(|| view! { <a href=href>"Show changes"</a> })
    };
    let details = move || {
        if !is_pinned.get() {
            return view! { <EmptyState text="No snapshot is selected." /> }.into_any();
        }
        view! {
            <Answered answer=commit let:commit>
                <CommitDetails commit />
            </Answered>
        }
        .into_any()
    };
    view! {
        <Card title="Selected snapshot" class="scrolls" tools=move || changes_link>{details}</Card>
    }
}

/// A commit's facts and its summary, under the actions for it.
#[component]
fn CommitDetails(commit: Arc<CommitReport>) -> impl IntoView {
    let summary = if commit.summary.is_empty() {
        view! { <EmptyState text="This snapshot has no summary." /> }.into_any()
    } else {
        view! { <Facts facts=commit.summary.clone() /> }.into_any()
    };
    view! {
        <PinnedCommitActions />
        <Facts facts=commit.facts.clone() />
        <h3>"Summary"</h3>
        {summary}
    }
}

/// Links to the forms that tag the pinned commit or roll back to it, unless the site is read-only.
#[component]
fn PinnedCommitActions() -> impl IntoView {
    let App {
        router, writing, ..
    } = App::get();
    let pin = TableState::get().pin;
    let form_href = move |action: &str| {
        router.href(|route| {
            route.show(View::Change);
            route.begin_action(action);
        })
    };
    move || {
        let is_past = pin.ok().is_some_and(|pinned| !pinned.is_current);
        let roll_back_link = is_past
            .then(|| view! { <a href=form_href("roll-back")>"Roll back to this snapshot…"</a> });
        (!writing.is_site_read_only()).then(|| {
            view! {
                <p class="pinned-actions">
                    <a href=form_href("create-tag")>"Tag this snapshot…"</a>
                    {roll_back_link}
                </p>
            }
        })
    }
}
