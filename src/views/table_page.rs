//! The page for an open table, which chooses the view that the route names.

use std::sync::Arc;

use icesonde_core::Problem;
use icesonde_protocol::diagnosis::Topic;
use icesonde_ui_model::names::display_name;
use icesonde_ui_model::navigation::{TABLE_ACTIONS, TABLE_ENTRIES};
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::bundle_notice::BundleNotice;
use super::change::ChangeView;
use super::columns::ColumnsView;
use super::data::DataView;
use super::diagnosis::{DiagnosisView, RankingCard};
use super::file::{ChosenFile, FileView};
use super::files::FilesView;
use super::filter::FilterNotice;
use super::follow::{FollowNotice, RefreshButton};
use super::history::{HistoryCard, HistoryView};
use super::inventory::InventoryView;
use super::investigation::{BisectView, ChartView, CompareView, RangeCorrection, TraceView};
use super::metadata::MetadataView;
use super::navigation::{Navigation, ViewLink};
use super::notices::TableNotices;
use super::overview::Overview;
use super::partitions::PartitionsView;
use super::query::QueryView;
use super::schema::SchemaView;
use super::share::ShareView;
use super::siblings::ranking_candidates;
use super::sidebar::Sidebar;
use super::status::StatusBar;
use super::top_bar::{TableControls, TopBar};
use crate::session::{OpenMetadata, Session};
use crate::state::{App, FollowState, Probes, QueryState, Router, TableState};
use crate::widgets::{EmptyState, LatestProblem, Note, ProblemNotice, Switch};

/// Provides a table's state, and lays out its bars, its notices and its current view.
#[component]
pub fn TablePage(session: Arc<Session>, metadata: ArcRwSignal<OpenMetadata>) -> impl IntoView {
    TableState::provide(session.clone(), metadata);
    QueryState::provide(session);
    FollowState::provide();
    Probes::provide();

    let table = TableState::get();
    let name = table.metadata.get_untracked().info.name;
    let short_name = name.last().map_or("Table", |name| display_name(name));
    document().set_title(&format!("{short_name} · Icesonde"));

    let app = App::get();
    app.writing_engine
        .set(table.metadata.get_untracked().info.engine);

    let current = Router::get().select(|route| route.view);
    let pin_problem = Memo::new(move |_| table.pin.value.get()?.err());
    // With no snapshot to show, only the views about the whole table remain, and the strip to pick
    // another from.
    let shown = Memo::new(move |_| {
        let view = current.get();
        let is_about_whole_table = matches!(
            view,
            View::History
                | View::Schema
                | View::Metadata
                | View::Change
                | View::Inventory
                | View::Ranking
                | View::Diagnosis(Topic::Activity)
        );
        (pin_problem.read().is_none() || is_about_whole_table).then_some(view)
    });
    let content = |shown| match shown {
        Some(view) => view! { <TableView view /> }.into_any(),
        None => view! {
            <HistoryCard />
            <RangeCorrection />
        }
        .into_any(),
    };
    let refresh_failure = RwSignal::new(None);
    let actions = move || {
        let is_offered = |view: View| view != View::Change || !app.writing.is_site_read_only();
        let links = TABLE_ACTIONS
            .into_iter()
            .filter(|(_, view)| is_offered(*view))
            .map(|(name, view)| {
                let is_current = Signal::derive(move || current.get() == view);
                view! { <ViewLink name view is_current /> }
            });
        links.collect_view()
    };
    view! {
        <TopBar name>
            <TableControls />
        </TopBar>
        <Sidebar />
        <Navigation entries=TABLE_ENTRIES current>
            <RefreshButton failure=refresh_failure />
            {actions}
        </Navigation>
        <main tabindex="0" aria-busy=move || table.is_behind().to_string()>
            {move || pin_problem.get().map(|problem| view! { <PinProblemNotice problem /> })}
            <LatestProblem problem=refresh_failure />
            <BundleNotice />
            <FollowNotice />
            <TableNotices />
            <FilterNotices current />
            <Switch on=shown children=content />
        </main>
        <StatusBar table />
    }
}

/// One of a table's views.
#[component]
fn TableView(view: View) -> impl IntoView {
    match view {
        View::Overview => view! { <Overview /> }.into_any(),
        View::History => view! { <HistoryView /> }.into_any(),
        View::Files => view! { <FilesView /> }.into_any(),
        View::File => view! { <TableFileView /> }.into_any(),
        View::Partitions => view! { <PartitionsView /> }.into_any(),
        View::Schema => view! { <SchemaView /> }.into_any(),
        View::Metadata => view! { <MetadataView /> }.into_any(),
        View::Data => view! { <DataView /> }.into_any(),
        View::Query => view! { <QueryView /> }.into_any(),
        View::Share => view! { <ShareView /> }.into_any(),
        View::Change => view! { <ChangeView /> }.into_any(),
        View::Bisect => view! { <BisectView /> }.into_any(),
        View::Trace => view! { <TraceView /> }.into_any(),
        View::Chart => view! { <ChartView /> }.into_any(),
        View::Ranking | View::Inventory => view! { <AllTablesView view /> }.into_any(),
        View::Diagnosis(Topic::Columns) => view! { <ColumnsView /> }.into_any(),
        View::Diagnosis(Topic::Comparison) => view! { <CompareView /> }.into_any(),
        View::Diagnosis(Topic::Writers) => view! {
            <HistoryCard />
            <DiagnosisView topic=Topic::Writers />
        }
        .into_any(),
        View::Diagnosis(topic) => view! { <DiagnosisView topic /> }.into_any(),
    }
}

/// The [`FileView`] of the table's file that the URL names.
#[component]
fn TableFileView() -> impl IntoView {
    let router = Router::get();
    let table = TableState::get();
    if router.route.read_untracked().parameters.file.is_none() {
        return view! { <EmptyState text="Choose a file in Files." /> }.into_any();
    }
    let path = router.select(|route| route.parameters.file.clone());
    let file = Signal::derive(move || {
        Some(ChosenFile {
            snapshot: table.shown.get()?.snapshot,
            path: path.get()?,
        })
    });
    view! { <FileView file /> }.into_any()
}

/// The ranking of the tables that the open one is among, after their inventory if that is the
/// `view`, or why there are none.
#[component]
fn AllTablesView(view: View) -> impl IntoView {
    let Some(candidates) = ranking_candidates(App::get()) else {
        let text =
            "This table was opened by itself. Open its catalog or warehouse to see all tables.";
        return view! { <EmptyState text /> }.into_any();
    };
    let inventory = (view == View::Inventory)
        .then(|| view! { <InventoryView candidates=candidates.clone() /> });
    view! {
        {inventory}
        <RankingCard candidates />
    }
    .into_any()
}

/// Says why the pin names no snapshot, with a link that clears it.
#[component]
fn PinProblemNotice(problem: Problem) -> impl IntoView {
    let router = Router::get();
    let unpin_link = move || {
        let has_pin = router.route.read().at.is_some();
        let href = move || router.href(|route| route.at = None);
        has_pin.then(|| {
            view! {
                <p>
                    <a href=href>"Go to the current snapshot"</a>
                </p>
            }
        })
    };
    view! {
        <ProblemNotice problem />
        {unpin_link}
    }
}

/// Says what the filter does to the `current` view, where that is not plain.
#[component]
fn FilterNotices(current: Memo<View>) -> impl IntoView {
    let router = Router::get();
    let table = TableState::get();
    let charts_files = router.select(|route| route.view.charts_files());
    let ignores_filter = router.select(|route| route.ignores_filter());

    let filter_notice = move || {
        let pinned = table.shown.get()?;
        let is_relevant =
            charts_files.get() || (pinned.filter_problem.is_some() && current.get() != View::Data);
        is_relevant.then(|| view! { <FilterNotice pinned /> })
    };
    let ignored_note = move || {
        ignores_filter.get().then(|| {
            view! {
                <Note
                    title="The filter does not apply here."
                    text="This view covers every file and row of the table."
                />
            }
        })
    };
    view! {
        {filter_notice}
        {ignored_note}
    }
}
