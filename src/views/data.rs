//! The first rows of a table, a partition or a file, under the page's filter. The scanner alone reads them.

use icesonde_core::file_name;
use icesonde_core::relation::ScanFilter;
use icesonde_ui_model::route::View;
use icesonde_ui_model::units::count;
use leptos::prelude::*;

use crate::runs::PreviewRequest;
use crate::state::{App, PreviewState, QueryState, ScanStage, relation};
use crate::widgets::{
    Card, RowOptions, budget_choice, preview_failure, preview_notices, scan_rows, scan_status, tabs,
};

pub fn data_view() -> AnyView {
    let (app, session) = (App::get(), QueryState::get().session);
    let (tab, tab_links) = tabs(&[
        ("1,000", "1000"),
        ("10,000", "10000"),
        ("100,000", "100000"),
    ]);
    let limit = move || tab.get().parse::<u64>().unwrap_or(0);
    let first_rows = move || {
        let route = app.route.read();
        let (filter, selection, file) = (
            route.filter.clone(),
            route.selection.clone(),
            route.local.file.clone(),
        );
        PreviewRequest {
            relation: relation(&session.read_value(), route.at.clone()),
            narrowing: ScanFilter::Page {
                filter,
                selection,
                file,
            },
            limit: Some(limit()),
            sort: None,
            leading: None,
        }
    };
    // The grid sorts the rows if they are all there. Otherwise the first in that order must be found by a new scan.
    let sort = RwSignal::new(None);
    let whole = RwSignal::new(None);
    let preview = PreviewState::new(move || {
        let unsorted = first_rows();
        let is_whole = whole.read().as_ref() == Some(&unsorted);
        Some(PreviewRequest {
            sort: sort.get().filter(|_| !is_whole),
            ..unsorted
        })
    });
    Effect::new(move || {
        if let Some((wanted, rows)) = preview
            .finished
            .get()
            .filter(|(wanted, _)| wanted.sort.is_none())
        {
            whole.set((Some(rows) < wanted.limit).then_some(wanted));
        }
    });
    let scan = preview.scan;
    let is_limited = Signal::derive(move || scan.filled.get().rows == limit());
    let rows = RowOptions {
        traceable: true.into(),
        sort: Some(sort),
        is_limited,
    };
    let unsort = move || {
        sort.get().map(|_| view! { <button class="quiet" on:click=move |_| sort.set(None)>"Clear the sort"</button> })
    };

    let file = app.select(|route| route.local.file.clone());
    let title = move || {
        file.get().map_or("Rows".to_owned(), |path| {
            format!("Rows of {}", file_name(&path))
        })
    };
    let extent = move || {
        (scan.stage.get() == ScanStage::Done).then(|| match scan.filled.get().rows {
            rows if rows == limit() && sort.get().is_some() => {
                format!(
                    "the first {} of all rows in this order, after deletes · ",
                    count(rows)
                )
            }
            rows if rows == limit() => format!("the first {}, after deletes · ", count(rows)),
            _ => "all of them, after deletes · ".to_owned(),
        })
    };
    let whole_table = move || {
        file.get().map(
            |_| view! { <a href=move || app.href(|route| route.local.file = None)>"All files"</a> },
        )
    };
    let in_query = move || {
        app.href(|route| {
            let is_narrowed = route.local.file.is_some() || !route.selection.is_empty();
            let caveat = if is_narrowed {
                "-- This reads all files, not only the selected ones.\n"
            } else {
                ""
            };
            route.show(View::Query);
            route.local.sql = Some(format!(
                "{caveat}SELECT *\nFROM t\nWHERE {}\nLIMIT {}",
                route.filter.as_deref().unwrap_or("true"),
                limit()
            ));
        })
    };
    view! {
        {preview_notices(preview, move || view! { <a href=in_query>"Open in Query"</a> }.into_any())}
        <Card title=title class="fill" tools=move || (tab_links(), budget_choice(), whole_table, unsort) caption=move || (extent, scan_status(scan))>
            {preview_failure(preview)}
            {scan_rows(scan, "Reading…", "There are no such rows.", rows)}
        </Card>
    }
    .into_any()
}
