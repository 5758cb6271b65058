//! Statements for other engines, and the names that they use.

use icesonde_client::{dotted_name, parse_table_name};
use icesonde_core::quoting::Engine;
use icesonde_protocol::diagnosis::Statements;
use icesonde_ui_model::names::DEFAULT_CATALOG;
use icesonde_ui_model::route::{Route, View};
use icesonde_ui_model::trino::change::TrinoChange;
use leptos::prelude::*;

use crate::state::{App, QueryState, Router, default_statement_name};
use crate::widgets::{Choices, CopyButton, Paragraph, ProblemNotice, RouteInput};

/// Returns the engine that statements are written for: the one that the user chose, or else the
/// one that writes the table.
pub fn use_engine() -> Memo<Engine> {
    let app = App::get();
    Memo::new(move |_| {
        let chosen = app.router.route.read().statement_target.engine;
        chosen.or(app.writing_engine.get()).unwrap_or_default()
    })
}

/// The links that choose the engine that statements are written for.
#[component]
pub fn EngineChoices(current: Memo<Engine>) -> impl IntoView {
    let options = Engine::ALL.map(|engine| (engine.name(), engine)).to_vec();
    let choose = |route: &mut Route, engine: Engine| route.statement_target.engine = Some(engine);
    view! { <Choices label="Engine" options current choose /> }
}

/// The statements for the chosen engine, with a link to the form that does the same from the page.
#[component]
pub fn EngineStatements(
    statements: Statements,
    /// Whether the boxes for the catalog's and the table's names can be unfolded beside them.
    has_names: bool,
) -> impl IntoView {
    let App {
        router,
        trino,
        trino_change,
        writing,
        shows_statement_names,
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
            {has_sql.then(|| view! { <pre class="code" tabindex="0">{statement.text()}</pre> })}
            {has_note.then(|| view! { <Paragraph class="hint" text=statement.note /> })}
        }
    };
    let names_button = has_names.then(|| {
        view! {
            <button
                class="quiet"
                aria-expanded=move || shows_statement_names.get().to_string()
                on:click=move |_| shows_statement_names.set(!shows_statement_names.get_untracked())
            >
                "Catalog and table name"
            </button>
        }
    });
    view! {
        <div class="snippet statements">
            <div>
                <EngineChoices current=engine />
                {names_button}
                <span class="spacer"></span>
                {form_link}
                {run_button}
                {copy_button}
            </div>
            {move || (has_names && shows_statement_names.get()).then(|| view! { <StatementNamesBar /> })}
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
pub fn StatementNamesBar() -> impl IntoView {
    let session = QueryState::get().session.get_value();
    let default_name = dotted_name(&default_statement_name(&session));
    let is_opened_by_path = session.source.catalog.is_none();
    let typed_name = Router::get().select(|route| route.statement_target.table.clone());

    let guess_hint = move || {
        let is_guess = is_opened_by_path && typed_name.read().is_none();
        is_guess.then(|| view! { <Paragraph class="hint" text="guessed from the table's path" /> })
    };
    let problem_notice = move || {
        let problem = typed_name
            .get()
            .and_then(|text| parse_table_name(&text).err())?;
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
        </div>
        {problem_notice}
    }
}
