//! The first rows of a table, a partition or a file, under the page's filter. The engine alone reads them.

use icesonde_present::route::View;
use icesonde_present::units::count;
use icesonde_protocol::question::{Describe, PlanScan, Preview};
use icesonde_protocol::scan::{Narrowing, Relation};
use icesonde_storage::{Result, file_name};
use leptos::prelude::*;

use crate::runs::Run;
use crate::state::{App, Querying, Scanning, Stage, relation};
use crate::widgets::{Card, budget_choice, problem, scan_notices, scan_rows, scan_status, tabs};
use crate::workers::ask;

pub fn data_view() -> AnyView {
    let (app, session, scan) = (App::get(), Querying::get().session, Scanning::new());
    let (tab, tab_links) = tabs(&[("1,000", "1000"), ("10,000", "10000"), ("100,000", "100000")]);
    let limit = move || tab.get().parse::<u64>().unwrap_or(0);
    let asked = app.select(|route| {
        (
            route.at.clone(),
            Narrowing::Page {
                filter: route.filter.clone(),
                selection: route.selection.clone(),
                file: route.local.file.clone(),
            },
        )
    });
    let (unapplied, again) = (RwSignal::new(Vec::new()), Trigger::new());
    Effect::new(move || {
        again.track();
        let ((at, narrowing), limit) = (asked.get(), limit());
        let relation = relation(&session.read_value(), at);
        unapplied.set(Vec::new());
        scan.start(|run| async move { Ok(preview(&run, scan, relation, narrowing, limit, unapplied).await?) });
    });

    let file = app.select(|route| route.local.file.clone());
    let title = move || file.get().map_or("Rows".to_owned(), |path| format!("Rows of {}", file_name(&path)));
    let extent = move || {
        (scan.stage.get() == Stage::Done).then(|| match scan.filled.get().rows {
            rows if rows == limit() => format!("the first {}, after deletes · ", count(rows)),
            _ => "all of them, after deletes · ".to_owned(),
        })
    };
    let whole_table =
        move || file.get().map(|_| view! { <a href=move || app.href(|route| route.local.file = None)>"All files"</a> });
    let in_query = move || {
        app.href(|route| {
            route.show(View::Query);
            route.local.sql = Some(format!(
                "SELECT *\nFROM t\nWHERE {}\nLIMIT {}",
                route.filter.as_deref().unwrap_or("true"),
                limit()
            ));
        })
    };
    let loose_filter = move || {
        let parts = Some(unapplied.get()).filter(|parts| !parts.is_empty())?;
        Some(view! {
            <div class="notice warning with-button" role="status">
                <p><strong>"These rows may not match. "</strong>"Only SQL can apply this part of the filter: "<span class="code">{parts.join("; ")}</span></p>
                <a href=in_query>"Open in Query"</a>
            </div>
        })
    };
    let failure = move || {
        let Stage::Failed(error) = scan.stage.get() else { return None };
        Some((
            problem(&error.problem),
            view! { <div class="actions"><button on:click=move |_| again.notify()>"Read again"</button></div> },
        ))
    };
    view! {
        {loose_filter}
        {scan_notices(scan)}
        <Card title=title class="fill" tools=move || (tab_links(), budget_choice(), whole_table) caption=move || (extent, scan_status(scan))>
            {failure}
            {scan_rows(scan, "Reading…", "There are no such rows.")}
        </Card>
    }
    .into_any()
}

async fn preview(
    run: &Run,
    scan: Scanning,
    relation: Relation,
    narrowing: Narrowing,
    limit: u64,
    unapplied: RwSignal<Vec<String>>,
) -> Result<Vec<String>> {
    let described = ask(run.session, Describe { run: run.id, relation }).await?;
    let plan = ask(
        run.session,
        PlanScan { run: run.id, relation: described.relation, columns: None, narrowing, limit: Some(limit) },
    )
    .await?;
    unapplied.set(plan.unapplied);
    scan.approve(plan.reads).await?;
    loop {
        let filled = ask(run.session, Preview { run: run.id, plan: plan.plan }).await?;
        scan.report(filled);
        if filled.is_done {
            run.finish();
            return Ok([described.notes, plan.notes].concat());
        }
    }
}
