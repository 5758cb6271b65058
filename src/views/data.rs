//! The first rows of a table, a partition or a file, under the page's filter.
//!
//! The scanner alone reads them.

use icesonde_core::file_name;
use icesonde_core::relation::ScanFilter;
use icesonde_core::units::count;
use icesonde_ui_model::route::{Route, View};
use leptos::prelude::*;

use crate::runs::PreviewRequest;
use crate::session::Session;
use crate::state::{
    FilterState, FinishedPreview, PreviewState, QueryState, Router, ScanStage, TableState,
};
use crate::widgets::{
    BudgetChoice, Card, PreviewFailure, PreviewNotices, ScanRows, ScanStatus, TabLinks, use_tabs,
};
use icesonde_core::selection::TypedFilter;

const LIMITS: &[(&str, &str)] = &[
    ("1,000", "1000"),
    ("10,000", "10000"),
    ("100,000", "100000"),
];

/// The Data view: a grid of the first rows that the pin, the filter and the selection leave.
#[component]
pub fn DataView() -> impl IntoView {
    let router = Router::get();
    let session = QueryState::get().session;
    let filter = FilterState::get();
    let table = use_context::<TableState>();
    let tabs = use_tabs(LIMITS);
    let limit = move || tabs.current.get().parse::<u64>().unwrap_or(0);

    // The grid sorts the rows if they are all there. Otherwise the first in that order must be
    // found by a new scan.
    let sort = RwSignal::new(None);
    let complete_request = RwSignal::new(None);
    let preview = PreviewState::new(move || {
        let unsorted = first_rows(
            &session.read_value(),
            &router.route.read(),
            filter.typed.get(),
            limit(),
        );
        let has_all_rows = complete_request.read().as_ref() == Some(&unsorted);
        let sort = sort.get();
        Some(if has_all_rows {
            unsorted
        } else {
            PreviewRequest { sort, ..unsorted }
        })
    });
    Effect::new(move || {
        if let Some(FinishedPreview { request, rows }) = preview.finished.get()
            && request.sort.is_none()
        {
            let has_all_rows = request.limit.is_some_and(|limit| rows < limit);
            complete_request.set(has_all_rows.then_some(request));
        }
    });
    let scan = preview.scan;
    let is_limited = Signal::derive(move || scan.progress.get().rows == limit());

    let file = router.select(|route| route.parameters.file.clone());
    let title = move || match file.get() {
        Some(path) => format!("Rows of {}", file_name(&path)),
        None => "Rows".to_owned(),
    };
    let all_files_link = move || {
        let href = move || router.href(|route| route.parameters.file = None);
        file.get().map(|_| view! { <a href=href>"All files"</a> })
    };
    let clear_sort_button = move || {
        sort.get().map(|_| {
            view! {
                <button class="quiet" on:click=move |_| sort.set(None)>"Clear the sort"</button>
            }
        })
    };
    let tools = move || {
        view! {
            <TabLinks tabs />
            <BudgetChoice />
            {all_files_link}
            {clear_sort_button}
        }
    };

    let query_href = move || {
        let condition = table.and_then(TableState::filter_condition);
        router.href(|route| open_in_query(route, condition.as_deref(), limit()))
    };

    let extent = move || {
        if scan.stage.get() != ScanStage::Done {
            return None;
        }
        let rows = scan.progress.get().rows;
        Some(if rows != limit() {
            "all rows, after deletes · ".to_owned()
        } else if sort.get().is_some() {
            format!(
                "the first {} after sorting all rows, after deletes · ",
                count(rows)
            )
        } else {
            format!("the first {} rows, after deletes · ", count(rows))
        })
    };
    let caption = move || {
        view! {
            {extent}
            <ScanStatus scan />
        }
    };
    view! {
        <PreviewNotices preview>
            <a href=query_href>"Open in Query"</a>
        </PreviewNotices>
        <Card title class="fill" tools caption>
            <PreviewFailure preview />
            <ScanRows
                scan
                when_idle="Reading…"
                when_empty="No rows match."
                is_traceable=true
                sort
                is_limited
            />
        </Card>
    }
}

fn first_rows(
    session: &Session,
    route: &Route,
    filter: Option<TypedFilter>,
    limit: u64,
) -> PreviewRequest {
    PreviewRequest {
        relation: session.relation(route.at.clone()),
        filter: ScanFilter::Page {
            filter,
            selection: route.selection.clone(),
            file: route.parameters.file.clone(),
        },
        limit: Some(limit),
        sort: None,
        leading_column: None,
    }
}

/// Goes to the Query view, with a query for the rows that meet `condition`, or else the route's
/// filter.
fn open_in_query(route: &mut Route, condition: Option<&str>, limit: u64) {
    let is_narrowed = route.parameters.file.is_some() || !route.selection.is_empty();
    let caveat = if is_narrowed {
        "-- This reads all files, not only the selected ones.\n"
    } else {
        ""
    };
    route.show(View::Query);
    let condition = condition.or(route.filter.as_deref()).unwrap_or("true");
    route.parameters.sql = Some(format!(
        "{caveat}SELECT *\nFROM t\nWHERE {condition}\nLIMIT {limit}"
    ));
}
