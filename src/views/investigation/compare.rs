//! Two snapshots: the files that differ, or the rows.

use icesonde_core::relation::{CHANGE_TYPE, ChangesSince, Relation, TableVersionRef, UpdateKey};
use icesonde_protocol::diagnosis::Topic;
use icesonde_protocol::grid::GridSource;
use icesonde_protocol::question::ChangeCounts;
use icesonde_ui_model::captions;
use icesonde_ui_model::route::View;
use leptos::prelude::*;

use super::{field, range_fields, use_start};
use crate::charts::StripMarks;
use crate::runs::PreviewRequest;
use crate::state::{
    App, PreviewState, Refresh, ScanStage, TableState, use_analysis_request, use_answer,
};
use crate::views::diagnosis::{handing_bar, sections};
use crate::views::history::strip_card;
use crate::widgets::{
    Card, RowOptions, budget_choice, preview_failure, preview_notices, scan_rows, scan_status,
    switch, tabs,
};

pub fn compare_view() -> AnyView {
    let (app, table, start) = (App::get(), TableState::get(), use_start());
    let ends = Memo::new(move |_| {
        let to = table.snapshot()?;
        let parent = || {
            table
                .history
                .ok()?
                .commits
                .iter()
                .find(|commit| commit.snapshot == to)?
                .parent
        };
        Some((
            if app.route.read().option("from").is_some() {
                start.get()
            } else {
                parent()
            }?,
            to,
        ))
    });
    StripMarks::provide(move || StripMarks {
        span: ends.get(),
        ..StripMarks::default()
    });
    let swap = move || {
        let (from, to) = ends.get()?;
        let href = app.href(|route| route.span(to, from));
        Some(view! { <a class="button" href=href>"Swap"</a> })
    };
    let (tab, tab_links) = tabs(&[("Files", "files"), ("Rows", "rows")]);
    let content = switch(tab, |tab| match tab {
        "rows" => rows(),
        _ => {
            let inquiry = use_analysis_request(Topic::Comparison);
            (sections(inquiry), handing_bar(Topic::Comparison, inquiry)).into_any()
        }
    });
    view! {
        {strip_card()}
        <div class="handing range">
            {tab_links()}{range_fields("its parent")}{swap}
            <span class="hint">"An id, a ref or a time. Or drag across the strip."</span>
        </div>
        {content}
    }
    .into_any()
}

fn rows() -> AnyView {
    let app = App::get();
    let preview = PreviewState::new(move || {
        let route = app.route.read();
        let relation = Relation::Changes {
            from: ChangesSince::typed(route.option("from").as_deref()),
            to: TableVersionRef::Pinned(route.at.clone()),
            pairing: UpdateKey::typed(route.option("key").as_deref()),
        };
        Some(PreviewRequest {
            leading: Some(CHANGE_TYPE),
            ..PreviewRequest::all_of(relation, route.filter.clone())
        })
    });
    let scan = preview.scan;
    let whole = Memo::new(move |_| match (scan.stage.get(), scan.result()) {
        (ScanStage::Done, Some(GridSource::Result { run })) => Some(run),
        _ => None,
    });
    let counts = use_answer(Refresh::Never, move || {
        Some(ChangeCounts { run: whole.get()? })
    });
    let tally = move || {
        let under = if app.route.read().filter.is_some() {
            ", under the filter"
        } else {
            ""
        };
        whole
            .get()
            .and(counts.ok())
            .map(|all| format!("{}{under} · ", captions::changes(&all)))
    };
    let key = || {
        field(
            "Pair by",
            "identifier fields",
            |route| route.option("key"),
            |route, text| route.set_option("key", text),
        )
    };
    let table = TableState::get();
    let in_query = move || {
        let (history, to) = (table.history.ok()?, table.snapshot()?);
        let parent = history
            .commits
            .iter()
            .find(|commit| commit.snapshot == to)?
            .parent;
        let key = match UpdateKey::typed(app.route.read().option("key").as_deref()) {
            UpdateKey::Named(columns) => columns,
            _ => preview.key.get()?,
        };
        let href = app.href(|route| {
            let sql = captions::changes_query(
                route.option("from").or(parent.map(|id| id.to_string())),
                to,
                &key,
                route.filter.as_deref(),
            );
            route.show(View::Query);
            route.local.sql = Some(sql);
        });
        Some(view! { <a href=href>"Open in Query"</a> })
    };
    view! {
        {preview_notices(preview, move || in_query.into_any())}
        <Card title="Row changes" class="fill rows" tools=move || (key(), budget_choice(), in_query) caption=move || (tally, scan_status(scan))>
            {preview_failure(preview)}
            {scan_rows(scan, "Reading…", "No row differs.", RowOptions { traceable: true.into(), ..RowOptions::default() })}
        </Card>
    }
    .into_any()
}
