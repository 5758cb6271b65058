//! Compares two snapshots: the files that differ, or the rows.

use icesonde_core::SnapshotId;
use icesonde_core::relation::{CHANGE_TYPE, ChangesSince, Relation, TableVersionRef, UpdateKey};
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::grid::GridSource;
use icesonde_protocol::question::ChangeCounts;
use icesonde_protocol::report::CommitPoint;
use icesonde_ui_model::captions;
use icesonde_ui_model::route::{Route, View};
use leptos::prelude::*;

use super::range::{RangeInputs, use_range_start};
use crate::charts::{SnapshotSpan, StripMarks};
use crate::runs::PreviewRequest;
use crate::state::{
    FilterState, PreviewState, Refresh, Router, ScanStage, TableState, use_analysis_request,
    use_answer,
};
use crate::views::diagnosis::{DiagnosisSections, StatementNamesBar};
use crate::views::history::HistoryCard;
use crate::widgets::{
    BudgetChoice, Card, PreviewFailure, PreviewNotices, RouteInput, ScanRows, ScanStatus, Switch,
    TabLinks, use_tabs,
};
use icesonde_core::selection::TypedFilter;

/// The Compare view: the pinned snapshot against the one that From names, or else its parent.
#[component]
pub fn CompareView() -> impl IntoView {
    let router = Router::get();
    let table = TableState::get();
    let start = use_range_start();
    let span = Memo::new(move |_| {
        let to = table.snapshot()?;
        let from = if router.route.read().option("from").is_some() {
            start.get()?
        } else {
            find_commit(table, to)?.parent?
        };
        Some(SnapshotSpan { from, to })
    });
    StripMarks::provide(move || StripMarks {
        span: span.get(),
        ..StripMarks::default()
    });

    let swap_link = move || {
        let SnapshotSpan { from, to } = span.get()?;
        let href = router.href(|route| route.select_range(to, from));
        Some(view! { <a class="button" href=href>"Swap"</a> })
    };
    let tabs = use_tabs(&[("Files", "files"), ("Rows", "rows")]);
    let content = |tab: &str| match tab {
        "rows" => view! { <RowChanges /> }.into_any(),
        _ => view! {
            <DiagnosisSections request=use_analysis_request(Topic::Comparison) />
            <StatementNamesBar />
        }
        .into_any(),
    };
    view! {
        <HistoryCard />
        <div class="handing range">
            <TabLinks tabs />
            <RangeInputs default_from="the parent snapshot" />
            {swap_link}
            <span class="hint">"Enter an id, branch, tag or time, or drag on the timeline."</span>
        </div>
        <Switch on=tabs.current children=content />
    }
}

fn find_commit(table: TableState, snapshot: SnapshotId) -> Option<CommitPoint> {
    let history = table.history.ok()?;
    history
        .commits
        .iter()
        .find(|commit| commit.snapshot == snapshot)
        .copied()
}

fn row_changes_request(route: &Route, filter: Option<TypedFilter>) -> PreviewRequest {
    let relation = Relation::Changes {
        from: ChangesSince::from_input(route.option("from").as_deref()),
        to: TableVersionRef::Pinned(route.at.clone()),
        update_key: UpdateKey::from_input(route.option("key").as_deref()),
    };
    PreviewRequest {
        leading_column: Some(CHANGE_TYPE),
        ..PreviewRequest::all_rows(relation, filter)
    }
}

/// The rows that differ between the two snapshots, with a count of each kind of change.
#[component]
fn RowChanges() -> impl IntoView {
    let router = Router::get();
    let filter = FilterState::get();
    let preview = PreviewState::new(move || {
        Some(row_changes_request(
            &router.route.read(),
            filter.typed.get(),
        ))
    });
    let scan = preview.scan;
    let finished_run = Memo::new(move |_| match (scan.stage.get(), scan.result()) {
        (ScanStage::Done, Some(GridSource::Result { run })) => Some(run),
        _ => None,
    });
    let counts = use_answer(Refresh::Never, move || {
        Some(ChangeCounts {
            run: finished_run.get()?,
        })
    });

    let counts_text = move || {
        let has_filter = router.route.read().filter.is_some();
        let qualifier = if has_filter {
            ", matching the filter"
        } else {
            ""
        };
        let counts = finished_run.get().and(counts.ok())?;
        Some(format!(
            "{}{qualifier} · ",
            captions::describe_changes(&counts)
        ))
    };
    let caption = move || {
        view! {
            {counts_text}
            <ScanStatus scan />
        }
    };
    let tools = move || {
        view! {
            <RouteInput
                label="Key columns"
                placeholder="identifier fields"
                get=|route| route.option("key")
                set=|route, text| route.set_option("key", text)
            />
            <BudgetChoice />
            <ChangesQueryLink preview />
        }
    };
    view! {
        <PreviewNotices preview>
            <ChangesQueryLink preview />
        </PreviewNotices>
        <Card title="Row changes" class="fill rows" tools caption>
            <PreviewFailure preview />
            <ScanRows scan when_idle="Reading…" when_empty="No rows differ." is_traceable=true />
        </Card>
    }
}

/// A link to a query for the same row changes. It draws nothing until their key is known.
#[component]
fn ChangesQueryLink(preview: PreviewState) -> impl IntoView {
    let router = Router::get();
    let table = TableState::get();
    move || {
        let to = table.snapshot()?;
        let parent = find_commit(table, to)?.parent;
        let key = match UpdateKey::from_input(router.route.read().option("key").as_deref()) {
            UpdateKey::Named(columns) => columns,
            _ => preview.key.get()?,
        };
        let condition = table.filter_condition();
        let href = router.href(|route| {
            let from = route.option("from").or(parent.map(|id| id.to_string()));
            let sql = captions::changes_query(from, to, &key, condition.as_deref());
            route.show(View::Query);
            route.parameters.sql = Some(sql);
        });
        Some(view! { <a href=href>"Open in Query"</a> })
    }
}
