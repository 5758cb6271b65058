//! What leaves the page: statements for other engines, and the health report.

use icesonde_client::{dotted_name, parse_table_name};
use icesonde_core::Problem;
use icesonde_core::quoting::Engine;
use icesonde_protocol::diagnosis::{AnalysisRequest, ReportFormat, Statements};
use icesonde_protocol::question::ExportHealthReport;
use icesonde_ui_model::names::DEFAULT_CATALOG;
use icesonde_ui_model::route::{Route, View};
use icesonde_ui_model::trino::change::TrinoChange;
use leptos::prelude::*;

use crate::state::{AnswerContext, App, QueryState, Router, TaskSlot, default_statement_name};
use crate::widgets::{
    Checkbox, Choices, CopyButton, Paragraph, ProblemNotice, RouteInput, save_file,
};
use crate::workers::ask;

/// Returns the engine that statements are written for.
pub fn use_engine() -> Memo<Engine> {
    Router::get().select(|route| route.statement_target.engine)
}

/// The links that choose the engine that statements are written for.
#[component]
pub fn EngineChoices(current: Memo<Engine>) -> impl IntoView {
    let options = Engine::ALL.map(|engine| (engine.name(), engine)).to_vec();
    let choose = |route: &mut Route, engine: Engine| route.statement_target.engine = engine;
    view! { <Choices label="Engine" options current choose /> }
}

/// The statements for the chosen engine, with a link to the form that does the same from the page.
#[component]
pub fn EngineStatements(statements: Statements) -> impl IntoView {
    let App {
        router,
        trino,
        trino_change,
        writing,
        ..
    } = App::get();
    let engine = use_engine();
    let statements = StoredValue::new(statements);
    let statement = move || statements.read_value().for_engine(engine.get()).clone();

    let form_link = move || {
        let draft = statements.read_value().draft.clone()?;
        if writing.is_site_read_only() {
            return None;
        }
        let href = router.href(|route| {
            route.show(View::Change);
            route.fill_form(&draft);
        });
        Some(view! { <a href=href>"Run in Icesonde…"</a> })
    };
    // Until the page has an address, only Trino's own tab offers to ask for one.
    let run_button = move || {
        let is_offered = engine.get() == Engine::Trino || trino.has_address();
        let change = TrinoChange::new(&statements.read_value())?;
        let show = move |_| trino_change.show(change.clone());
        (is_offered && !writing.is_site_read_only())
            .then(|| view! { <button class="quiet" on:click=show>"Run on Trino…"</button> })
    };
    let copy_button = move || {
        (!statement().sql.is_empty()).then(|| {
            view! { <CopyButton text=Callback::new(move |()| untrack(statement).text()) /> }
        })
    };
    let body = move || {
        let statement = statement();
        let has_sql = !statement.sql.is_empty();
        let has_note = !statement.note.is_empty();
        view! {
            {has_sql.then(|| view! { <pre class="code">{statement.text()}</pre> })}
            {has_note.then(|| view! { <Paragraph class="hint" text=statement.note /> })}
        }
    };
    view! {
        <div class="snippet statements">
            <div>
                <EngineChoices current=engine />
                <span class="spacer"></span>
                {form_link}
                {run_button}
                {copy_button}
            </div>
            {body}
        </div>
    }
}

fn non_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

/// The box for what statements call the catalog.
#[component]
pub fn CatalogNameInput() -> impl IntoView {
    view! {
        <RouteInput
            label="Catalog name"
            placeholder=DEFAULT_CATALOG
            get=|route| route.statement_target.catalog.clone()
            set=|route, text| route.statement_target.catalog = non_empty(text)
        />
    }
}

/// The boxes for what statements call the open table and its catalog.
#[component]
pub fn StatementNamesBar(
    /// If set, the bar also has the buttons that save this request's health report.
    #[prop(optional)]
    health_request: Option<Memo<Option<AnalysisRequest>>>,
) -> impl IntoView {
    let session = QueryState::get().session.get_value();
    let default_name = dotted_name(&default_statement_name(&session));
    let is_opened_by_path = session.source.catalog.is_none();
    let typed_name = Router::get().select(|route| route.statement_target.table.clone());
    let export_failure = RwSignal::new(None);

    let guess_hint = move || {
        let is_guess = is_opened_by_path && typed_name.read().is_none();
        is_guess.then(|| view! { <Paragraph class="hint" text="guessed from the table's path" /> })
    };
    let report_buttons =
        health_request.map(|request| view! { <ReportButtons request failure=export_failure /> });
    let problem_notice = move || {
        let name_problem = typed_name
            .get()
            .and_then(|text| parse_table_name(&text).err());
        let problem = name_problem.or(export_failure.get())?;
        Some(view! { <ProblemNotice problem /> })
    };
    view! {
        <div class="handing">
            <CatalogNameInput />
            <RouteInput
                label="Table"
                placeholder=default_name
                get=|route| route.statement_target.table.clone()
                set=|route, text| route.statement_target.table = non_empty(text)
            />
            {guess_hint}
            {report_buttons}
        </div>
        {problem_notice}
    }
}

/// The buttons that save the health report. `failure` is set to why the last could not.
#[component]
fn ReportButtons(
    request: Memo<Option<AnalysisRequest>>,
    failure: RwSignal<Option<Problem>>,
) -> impl IntoView {
    let session = AnswerContext::get().session;
    let task = TaskSlot::new();
    let is_redacted = RwSignal::new(false);
    let export = move |format: ReportFormat, file_name: &'static str| {
        let Some(request) = request.get_untracked() else {
            return;
        };
        task.start(async move {
            let question = ExportHealthReport {
                request,
                format,
                is_redacted: is_redacted.get_untracked(),
            };
            let report = ask(session, question).await;
            let saved = report.and_then(|report| save_file(report.as_bytes(), file_name));
            failure.set(saved.err());
        });
    };
    view! {
        <span class="spacer"></span>
        <Checkbox label="Redact paths and values" is_checked=is_redacted />
        <button
            on:click=move |_| export(ReportFormat::Html, "health.html")
            disabled=move || request.read().is_none()
        >
            "HTML report"
        </button>
        <button
            on:click=move |_| export(ReportFormat::Json, "health.json")
            disabled=move || request.read().is_none()
        >
            "JSON"
        </button>
    }
}
