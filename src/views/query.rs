//! SQL: the editor, and the result.

use icesonde_core::Cause;
use icesonde_core::sql_text::TextSpan;
use icesonde_ui_model::editor::line_and_column;
use icesonde_ui_model::staleness::is_other_query;
use leptos::prelude::*;

use super::query_panel::{side_panel, use_names};
use crate::sources;
use crate::state::{App, QueryState, ScanStage, ScanState, TableState};
use crate::widgets::{
    Card, Editor, RowOptions, budget_choice, checkbox, copy_button, empty, problem, scan_notices,
    scan_rows, scan_status,
};

pub fn query_view() -> AnyView {
    let (app, query_state) = (App::get(), QueryState::get());
    let (scan, editor, (columns, tables)) =
        (query_state.scan, Editor::new(query_state.text), use_names());
    let (wrong, failure) = use_failure(
        scan,
        editor,
        query_state.text,
        Signal::derive(move || query_state.ran.get().0),
    );

    app.writing.preview_problem.set(None);
    let wants_handoff = RwSignal::new(false);
    Effect::new(move || {
        wants_handoff.set(match scan.stage.get() {
            ScanStage::Failed(error) => {
                matches!(
                    error.problem.cause,
                    Cause::TooLarge | Cause::Crashed | Cause::Unsupported
                )
            }
            stage => stage == ScanStage::Asking,
        });
    });
    let pin = app.select(|route| route.at.clone());
    let table = use_context::<TableState>();
    let moved = move || {
        let text = match scan.result()? {
            _ if is_other_query(&query_state.ran.read().0, &query_state.text.read()) => {
                "ran on an earlier text of the query"
            }
            _ if query_state
                .others
                .read()
                .iter()
                .any(|one| sources::is_replaced(one)) =>
            {
                "ran before a file was replaced"
            }
            _ if query_state.is_live.get() => return None,
            _ if query_state.ran.read().1 != pin.get() => "ran on another snapshot",
            _ if scan.is_outdated() && table?.moves() => "ran before the last commit",
            _ => return None,
        };
        Some(text)
    };
    let staleness = Memo::new(move |_| moved());
    let moved = move || {
        staleness
            .get()
            .map(|text| view! { <span class="badge warning" role="status">{text}</span> })
    };
    // A trace searches the open table, which another table's row is not in.
    let rows = RowOptions {
        traceable: Signal::derive(move || query_state.others.read().is_empty()),
        ..RowOptions::default()
    };
    let tools = move || {
        let toggle = move || {
            query_state.handoff.read().is_some().then(|| {
                view! { <button class="quiet" aria-expanded=move || wants_handoff.get().to_string() on:click=move |_| wants_handoff.update(|shown| *shown = !*shown)>"For Spark or Trino"</button> }
            })
        };
        (
            table.map(|_| checkbox("Run again on each commit", query_state.is_live)),
            moved,
            toggle,
        )
    };
    view! {
        <div class="row query-view">
            <div class="stack query">
                <section class="card">
                    {editor.view(wrong, columns.into(), tables, move || query_state.run())}
                    <div class="actions">
                        <button class="primary" on:click=move |_| query_state.run()>"Run"</button>
                        <span class="hint">"Ctrl+Enter runs, and Tab completes. "<span class="code">"t"</span>" is what is open, without the page's filter."</span>
                        <span class="spacer"></span>
                        {budget_choice()}
                    </div>
                </section>
                {failure}
                {move || app.writing.preview_problem.get().as_ref().map(problem)}
                {scan_notices(scan)}
                {move || query_state.handoff.get().filter(|_| wants_handoff.get()).map(|both| view! {
                    <div class="row halves">{handoff("For Spark", both.spark)}{handoff("For Trino", both.trino)}</div>
                })}
                <Card title="Result" class="fill" tools=tools caption=move || scan_status(scan)>
                    {scan_rows(scan, "Run a query to see its rows. The first one downloads the SQL engine.", "The query gave no rows.", rows)}
                </Card>
            </div>
            {side_panel(editor, columns.into())}
        </div>
    }
    .into_any()
}

/// The place in `text` that is wrong, and the message. `ran` is the text that `scan` is of.
pub fn use_failure(
    scan: ScanState,
    editor: Editor,
    text: RwSignal<String>,
    ran: Signal<String>,
) -> (Signal<Option<TextSpan>>, AnyView) {
    let error = Memo::new(move |_| {
        if let ScanStage::Failed(error) = scan.stage.get() {
            Some(error)
        } else {
            None
        }
    });
    let wrong = Signal::derive(move || error.get()?.place.filter(|_| *ran.read() == *text.read()));
    let failure = move || {
        let place = move || {
            let place = wrong.get()?;
            let (line, column) = line_and_column(&text.read(), place);
            Some(
                view! { <button class="quiet" on:click=move |_| editor.select(place)>{format!("Line {line}, column {column}")}</button> },
            )
        };
        let earlier = move || {
            is_other_query(&ran.read(), &text.read())
                .then(|| view! { <span class="badge warning">"of an earlier text"</span> })
        };
        error.get().map(|error| view! { <div class="query-error">{problem(&error.problem)}{place}{earlier}</div> })
    };
    (wrong, failure.into_any())
}

fn handoff(title: &'static str, sql: String) -> AnyView {
    if sql.is_empty() {
        return view! { <Card title=title>{empty("It has no such metadata table.")}</Card> }
            .into_any();
    }
    let shown = sql.clone();
    let copy = move || {
        let sql = sql.clone();
        copy_button(move || sql.clone())
    };
    view! { <Card title=title tools=copy caption=|| "add your catalog; functions may differ"><pre class="code handoff">{shown}</pre></Card> }.into_any()
}
