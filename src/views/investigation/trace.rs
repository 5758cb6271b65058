//! Where rows came from, and what became of their earlier versions.

use icesonde_core::relation::{Relation, TableVersionRef, UpdateKey};
use leptos::prelude::*;

use crate::runs::PreviewRequest;
use crate::state::{PreviewState, Router};
use crate::widgets::{
    BudgetChoice, Card, PreviewFailure, RouteInput, ScanNotices, ScanRows, ScanStatus, TabLinks,
    use_tabs,
};

/// Each tab's text, and how many commits it looks through.
const DEPTHS: &[(&str, &str)] = &[
    ("200 commits", "200"),
    ("2,000", "2000"),
    ("Selected snapshot only", "1"),
];

/// The Trace view: every version of the rows that meet a condition.
#[component]
pub fn TraceView() -> impl IntoView {
    let router = Router::get();
    let tabs = use_tabs(DEPTHS);
    let preview = PreviewState::new(move || {
        let route = router.route.read();
        let relation = Relation::Trace {
            version: TableVersionRef::Pinned(route.at.clone()),
            commits: tabs.current.get().parse().ok()?,
            update_key: UpdateKey::from_input(route.option("key").as_deref()),
        };
        let condition = route.option("where")?;
        Some(PreviewRequest::all_rows(
            relation,
            Some(condition.as_str().into()),
        ))
    });
    let scan = preview.scan;
    view! {
        <div class="handing condition">
            <RouteInput
                label="Rows where"
                placeholder="id = 42"
                get=|route| route.option("where")
                set=|route, text| route.set_option("where", text)
            />
            <RouteInput
                label="Key columns"
                placeholder="identifier fields"
                get=|route| route.option("key")
                set=|route, text| route.set_option("key", text)
            />
            <TabLinks tabs />
        </div>
        <ScanNotices scan />
        <Card
            title="Row versions"
            class="fill"
            tools=|| view! { <BudgetChoice /> }
            caption=move || view! { <ScanStatus scan /> }
        >
            <PreviewFailure preview />
            <ScanRows
                scan
                when_idle="Enter a condition, or hover over a row in Preview, SQL or Compare and \
                           press Trace."
                when_empty="No matching row existed in these commits."
            />
            <p class="hint">
                "Oldest first, up to the selected snapshot. A version is one row in one data file, \
                 so compaction ends a version as “rewritten”. The key columns distinguish \
                 “updated” from “deleted”. A new version is listed only if it matches the \
                 condition."
            </p>
        </Card>
    }
}
