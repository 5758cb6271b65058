//! SQL: the editor, and the result.

use icesonde_present::editor::line_and_column;
use icesonde_protocol::sql::SqlError;
use icesonde_storage::Cause;
use leptos::prelude::*;

use super::query_side::{side_panel, use_names};
use crate::state::{App, Querying, Stage};
use crate::widgets::{Card, Editor, budget_choice, copy_text, problem, scan_notices, scan_rows, scan_status};

pub fn query_view() -> AnyView {
    let (app, querying) = (App::get(), Querying::get());
    let (scan, editor, (columns, tables)) = (querying.scan, Editor::new(querying.text), use_names());
    let error = Memo::new(move |_| if let Stage::Failed(error) = scan.stage.get() { Some(error) } else { None });
    let is_unedited = move || querying.ran.read().0 == *querying.text.read();
    let wrong = Signal::derive(move || error.get()?.place.filter(|_| is_unedited()));

    let wants_handoff = RwSignal::new(false);
    Effect::new(move || {
        let is_too_much =
            |error: SqlError| matches!(error.problem.cause, Cause::TooLarge | Cause::Crashed | Cause::Unsupported);
        wants_handoff.set(error.get().is_some_and(is_too_much) || scan.stage.get() == Stage::Asking);
    });
    let failure = move || {
        let place = move || {
            let place = wrong.get()?;
            let (line, column) = line_and_column(&querying.text.read(), place);
            Some(
                view! { <button class="quiet" on:click=move |_| editor.select(place)>{format!("Line {line}, column {column}")}</button> },
            )
        };
        error.get().map(|error| view! { <div class="query-error">{problem(&error.problem)}{place}</div> })
    };
    let pin = app.select(|route| route.at.clone());
    let moved = move || {
        let is_stale = scan.result().is_some() && querying.ran.read().1 != pin.get();
        is_stale.then(|| view! { <span class="badge warning">"ran on another snapshot"</span> })
    };
    let tools = move || {
        let toggle = move || {
            querying.handoff.read().is_some().then(|| {
                view! { <button class="quiet" aria-expanded=move || wants_handoff.get().to_string() on:click=move |_| wants_handoff.update(|shown| *shown = !*shown)>"For Spark or Trino"</button> }
            })
        };
        (moved, toggle)
    };
    view! {
        <div class="row query-view">
            <div class="stack query">
                <section class="card">
                    {editor.view(wrong, columns.into(), tables, move || querying.run())}
                    <div class="actions">
                        <button class="primary" on:click=move |_| querying.run()>"Run"</button>
                        <span class="hint">"Ctrl+Enter runs, and Tab completes. "<span class="code">"t"</span>" is what is open, without the page's filter."</span>
                        <span class="spacer"></span>
                        {budget_choice()}
                    </div>
                </section>
                {failure}
                {scan_notices(scan)}
                {move || querying.handoff.get().filter(|_| wants_handoff.get()).map(|both| view! {
                    <div class="row halves">{handoff("For Spark", both.spark)}{handoff("For Trino", both.trino)}</div>
                })}
                <Card title="Result" class="fill" tools=tools caption=move || scan_status(scan)>
                    {scan_rows(scan, "Run a query to see its rows. The first one downloads the SQL engine.", "The query gave no rows.")}
                </Card>
            </div>
            {side_panel(editor, columns.into())}
        </div>
    }
    .into_any()
}

fn handoff(title: &'static str, sql: String) -> AnyView {
    let (shown, status) = (sql.clone(), RwSignal::new("Copy"));
    let copy = move || {
        let sql = sql.clone();
        let copy = move |_| {
            let sql = sql.clone();
            wasm_bindgen_futures::spawn_local(async move {
                status.try_set(if copy_text(&sql).await.is_ok() { "Copied" } else { "Select it to copy" });
            });
        };
        view! { <button class="quiet" on:click=copy>{status}</button> }
    };
    view! { <Card title=title tools=copy caption=|| "add your catalog; functions may differ"><pre class="code handoff">{shown}</pre></Card> }.into_any()
}
