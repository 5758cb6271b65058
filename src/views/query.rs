//! The SQL editor, and the result of its query.

use icesonde_core::Cause;
use icesonde_core::quoting::Engine;
use icesonde_ui_model::staleness::is_other_query;
use leptos::prelude::*;

use super::diagnosis::CatalogNameInput;
use super::query_chart::{ChartChoices, QueryChart, chart_kind};
use super::query_error::{QueryErrorNotice, use_query_error};
use super::query_names::{CompletionNames, use_completion_names};
use super::query_panel::InsertPanel;
use super::trino::ConnectedLine;
use crate::sources;
use crate::state::{App, QueryState, Router, ScanStage, TableState};
use crate::widgets::{
    BudgetChoice, Card, Checkbox, CopyButton, EditorHandle, EmptyState, LatestProblem, ScanNotices,
    ScanRows, ScanStatus, SqlEditor, Switch,
};

/// The Query view: the editor and its result, beside the names that a query can use.
#[component]
pub fn QueryView() -> impl IntoView {
    let writing = App::get().writing;
    let query = QueryState::get();
    let scan = query.scan;
    let editor = EditorHandle::new(query.text);
    let CompletionNames { columns, tables } = use_completion_names();
    let last_sql = Signal::derive(move || query.last_inputs.get().sql);
    let error = use_query_error(scan, editor, last_sql);
    writing.preview_problem.set(None);

    let shows_engine_queries = RwSignal::new(false);
    Effect::new(move || {
        let stage = scan.stage.get();
        // After a failure on Trino, the catalog's name and the connection stay at hand.
        let has_failed_on_trino =
            matches!(stage, ScanStage::Failed(_)) && query.trino_status.read_untracked().is_some();
        shows_engine_queries.set(needs_engine(&stage) || has_failed_on_trino);
    });
    let engine_queries = move || {
        let queries = query.engine_queries.get()?;
        shows_engine_queries.get().then(|| {
            view! {
                <div class="row halves">
                    <EngineQueryCard engine=Engine::Spark sql=queries.spark />
                    <EngineQueryCard engine=Engine::Trino sql=queries.trino />
                </div>
            }
        })
    };
    view! {
        <div class="row query-view">
            <div class="stack query">
                <section class="card">
                    <SqlEditor
                        editor
                        error_span=error.span
                        columns
                        tables
                        on_run=Callback::new(move |()| query.run())
                    />
                    <div class="actions">
                        <button class="primary" on:click=move |_| query.run()>"Run"</button>
                        <span class="hint">
                            "Ctrl+Enter runs, and Tab completes. "
                            <span hidden=query.session.read_value().source.is_catalog()>
                                <span class="code">"t"</span>
                            " is the open table or file, without the page's filter."
                            </span>
                        </span>
                        <span class="spacer"></span>
                        <BudgetChoice />
                    </div>
                </section>
                <QueryErrorNotice error />
                <LatestProblem problem=writing.preview_problem />
                <ScanNotices scan />
                {engine_queries}
                <ResultCard shows_engine_queries />
            </div>
            <InsertPanel editor columns />
        </div>
    }
}

/// Whether a query at this stage is, or may be, too much for the page.
fn needs_engine(stage: &ScanStage) -> bool {
    match stage {
        ScanStage::Asking => true,
        ScanStage::Failed(error) => matches!(
            error.problem.cause,
            Cause::TooLarge | Cause::Crashed | Cause::Unsupported
        ),
        _ => false,
    }
}

/// The last query's rows, with the button that shows or hides the query for other engines.
#[component]
fn ResultCard(shows_engine_queries: RwSignal<bool>) -> impl IntoView {
    let query = QueryState::get();
    let scan = query.scan;
    let is_table = use_context::<TableState>().is_some();
    let engine_queries_button = move || {
        let has_queries = query.engine_queries.read().is_some();
        has_queries.then(|| {
            view! {
                <button
                    class="quiet"
                    aria-expanded=move || shows_engine_queries.get().to_string()
                    on:click=move |_| shows_engine_queries.update(|is_shown| *is_shown = !*is_shown)
                >
                    "For Spark or Trino"
                </button>
            }
        })
    };
    let tools = move || {
        let live_checkbox = is_table.then(|| {
            view! { <Checkbox label="Run again on each commit" is_checked=query.is_live /> }
        });
        view! {
            <ChartChoices />
            {live_checkbox}
            <StalenessBadge />
            {engine_queries_button}
        }
    };
    // A trace searches the open table, which another table's row, or Trino's, may not be in.
    let is_traceable = Signal::derive(move || {
        query.other_sources.read().is_empty() && query.trino_status.read().is_none()
    });
    let router = Router::get();
    let chart = Memo::new(move |_| {
        let has_rows = scan.stage.get() == ScanStage::Done && scan.progress.get().rows > 0;
        router.route.with(chart_kind).filter(|_| has_rows)
    });
    view! {
        <Card title="Result" class="fill" tools caption=move || view! { <ScanStatus scan trino_status=query.trino_status /> }>
            <Switch on=chart let:kind>
                {kind.map(|kind| view! { <QueryChart scan kind /> })}
            </Switch>
            <ScanRows
                scan
                when_idle="Run a query to see its rows. The first query downloads the SQL engine."
                when_empty="The query returned no rows."
                is_traceable
            />
        </Card>
    }
}

/// Says why the result on show is not what the query would give now. Otherwise it draws nothing.
#[component]
fn StalenessBadge() -> impl IntoView {
    let query = QueryState::get();
    let table = use_context::<TableState>();
    let pin = Router::get().select(|route| route.at.clone());
    let staleness = Memo::new(move |_| {
        query.scan.result()?;
        let is_any_replaced = || {
            let sources = query.other_sources.read();
            sources.iter().any(|source| sources::is_replaced(source))
        };
        if is_other_query(&query.last_inputs.read().sql, &query.text.read()) {
            Some("ran before the query was edited")
        } else if is_any_replaced() {
            Some("ran before a file was replaced")
        } else if query.is_live.get() {
            None
        } else if query.last_inputs.read().at != pin.get() {
            Some("ran on another snapshot")
        } else if query.scan.is_outdated() && table.is_some_and(TableState::is_pin_moving) {
            Some("ran before the last commit")
        } else {
            None
        }
    });
    move || {
        let text = staleness.get()?;
        Some(view! { <span class="badge warning" role="status">{text}</span> })
    }
}

/// The query as another engine would take it. An empty `sql` means that the engine has no such one.
#[component]
fn EngineQueryCard(engine: Engine, sql: String) -> impl IntoView {
    let title = format!("For {}", engine.name());
    if sql.is_empty() {
        return view! {
            <Card title>
                <EmptyState text="This engine has no such metadata table." />
            </Card>
        }
        .into_any();
    }
    let is_trino = engine == Engine::Trino;
    let shown_sql = sql.clone();
    let text = Callback::new(move |()| sql.clone());
    view! {
        <Card
            title
            tools=move || view! { <CopyButton text /> }
            caption=move || (!is_trino).then_some("add your catalog name; functions may differ")
        >
            <pre class="code handoff" tabindex="0">{shown_sql}</pre>
            {is_trino.then(|| view! { <RunQueryOnTrino /> })}
        </Card>
    }
    .into_any()
}

/// The button that runs the last query on Trino, with the name of the catalog that it runs in.
#[component]
fn RunQueryOnTrino() -> impl IntoView {
    let trino = App::get().trino;
    let query = QueryState::get();
    let run = Callback::new(move |()| {
        if let Some(client) = untrack(|| trino.client()) {
            query.run_on_trino(client);
        }
    });
    view! {
        <div class="handing">
            <CatalogNameInput />
            <button on:click=move |_| trino.when_connected(run)>"Run on Trino"</button>
        </div>
        <ConnectedLine />
    }
}
