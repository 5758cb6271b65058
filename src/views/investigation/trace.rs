//! Where rows came from, and what became of their earlier versions.

use icesonde_core::relation::{Relation, TableVersionRef, UpdateKey};
use leptos::prelude::*;

use super::field;
use crate::runs::PreviewRequest;
use crate::state::{App, PreviewState};
use crate::widgets::{
    Card, RowOptions, budget_choice, preview_failure, scan_notices, scan_rows, scan_status, tabs,
};

pub fn trace_view() -> AnyView {
    let app = App::get();
    let (tab, tab_links) = tabs(&[
        ("200 commits", "200"),
        ("2,000", "2000"),
        ("Pinned snapshot only", "1"),
    ]);
    let preview = PreviewState::new(move || {
        let route = app.route.read();
        let relation = Relation::Trace {
            version: TableVersionRef::Pinned(route.at.clone()),
            commits: tab.get().parse().ok()?,
            pairing: UpdateKey::typed(route.option("key").as_deref()),
        };
        Some(PreviewRequest::all_of(
            relation,
            Some(route.option("where")?),
        ))
    });
    let scan = preview.scan;
    view! {
        <div class="handing condition">
            {field("Rows where", "id = 42", |route| route.option("where"), |route, text| route.set_option("where", text))}
            {field("Key columns", "identifier fields", |route| route.option("key"), |route, text| route.set_option("key", text))}
            {tab_links()}
        </div>
        {scan_notices(scan)}
        <Card title="Versions" class="fill" tools=budget_choice caption=move || scan_status(scan)>
            {preview_failure(preview)}
            {scan_rows(scan, "Give a key, or point at a row in Data, Query or Compare and press Trace.", "No such row was live in these commits.", RowOptions::default())}
            <p class="hint">"Oldest first, up to the pinned snapshot. A version is one row of one file, so a compaction ends it as “rewritten”. The key tells “updated” from “deleted”. A new version is listed only if it meets the condition."</p>
        </Card>
    }
    .into_any()
}
