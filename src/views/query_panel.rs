//! Beside the editor: what a query can name, and the queries that have run.

use icesonde_core::relation::MetadataTable;
use icesonde_core::{Result, file_name, parent};
use icesonde_protocol::question::Describe;
use icesonde_protocol::scan::ColumnName;
use icesonde_ui_model::editor::quoted;
use icesonde_ui_model::names;
use icesonde_ui_model::names::{KnownSource, OPEN};
use leptos::prelude::*;

use super::diagnosis::file_button;
use super::sidebar::sibling_locations;
use crate::runs::RunHandle;
use crate::session::Session;
use crate::sources;
use crate::state::{App, QueryState, TableState, TaskSlot, relation};
use crate::widgets::{Card, Editor, empty, problem, switch, tabs};
use crate::workers::ask;

const TABLES_LISTED: usize = 500;
const COLUMNS_LISTED: usize = 300;

/// The other tables and files that a bare name reaches, with their locations.
fn neighbours(app: App, query_state: QueryState) -> Vec<(String, String)> {
    let open = query_state
        .session
        .with_value(|session| (*session.source).clone());
    let known = sources::others(&open)
        .into_iter()
        .map(|source| source.known);
    let siblings = sibling_locations(app)
        .into_iter()
        .flat_map(|(_, all)| all)
        .filter(|one| open.is_table && *one != open.known.location)
        .map(|one| {
            KnownSource::table(
                &[
                    file_name(parent(&one)).to_owned(),
                    file_name(&one).to_owned(),
                ],
                &one,
            )
        });
    app.tree.listed.track();
    let listed = open
        .catalog
        .iter()
        .flat_map(|catalog| catalog.known_tables())
        .map(KnownSource::of_entry);
    let listed = listed
        .filter(|table| table.name != open.known.name)
        .take(TABLES_LISTED);
    names::listed(
        &open.known,
        &Vec::from_iter(known.chain(listed).chain(siblings)),
    )
}

fn metadata_tables(query_state: QueryState) -> Vec<String> {
    let is_table = query_state
        .session
        .with_value(|session| session.source.is_table);
    MetadataTable::ALL
        .iter()
        .filter(|_| is_table)
        .map(|(name, _)| format!("{OPEN}.{name}"))
        .collect()
}

async fn columns_of(session: &Session, at: Option<String>) -> Result<Vec<ColumnName>> {
    let run = RunHandle::new(session.id);
    Ok(ask(
        session.id,
        Describe {
            run: run.id,
            relation: relation(session, at),
        },
    )
    .await?
    .columns)
}

/// For completion: the columns of what is open and then of each dropped file, and the names of tables.
pub fn use_names() -> (RwSignal<Vec<ColumnName>>, Signal<Vec<String>>) {
    let (app, query_state, columns, task) = (
        App::get(),
        QueryState::get(),
        RwSignal::new(Vec::new()),
        TaskSlot::new(),
    );
    let at = app.select(|route| route.at.clone());
    let table = use_context::<TableState>();
    let schema = Memo::new(move |_| Some(table?.pin.ok()?.schema_id));
    Effect::new(move || {
        schema.with(|_| ());
        let (session, at) = (query_state.session.get_value(), at.get());
        let dropped = sources::others(&session.source)
            .into_iter()
            .filter(|source| !source.is_table && source.known.location.starts_with("local:"));
        task.start(async move {
            // What cannot be described says why when a query names it.
            columns.set(columns_of(&session, at).await.unwrap_or_default());
            for source in dropped {
                let more = async { columns_of(&Session::of_source(&source).await?, None).await }
                    .await
                    .unwrap_or_default();
                columns.update(|all| {
                    more.into_iter()
                        .for_each(|one| all.extend((!all.contains(&one)).then_some(one)))
                });
            }
        });
    });
    let tables = move || {
        std::iter::once(OPEN.to_owned())
            .chain(
                neighbours(app, query_state)
                    .into_iter()
                    .map(|(name, _)| name),
            )
            .chain(metadata_tables(query_state))
            .collect()
    };
    (columns, Signal::derive(tables))
}

pub fn side_panel(editor: Editor, columns: Signal<Vec<ColumnName>>) -> AnyView {
    let (tab, tab_links) = tabs(&[
        ("Tables", "tables"),
        ("Columns", "columns"),
        ("History", "history"),
    ]);
    let content = switch(tab, move |tab| match tab {
        "columns" => column_list(editor, columns),
        "history" => history_list(editor),
        _ => table_list(editor),
    });
    view! { <Card title="Insert" tools=tab_links class="names"><div class="scrolls">{content}</div></Card> }.into_any()
}

fn item(editor: Editor, text: String, what: String, title: String) -> AnyView {
    let shown = text.clone();
    view! { <li><button title=title on:click=move |_| editor.insert(&text)><span class="code">{shown}</span><small>{what}</small></button></li> }.into_any()
}

fn table_list(editor: Editor) -> AnyView {
    let (app, query_state) = (App::get(), QueryState::get());
    let open = query_state
        .session
        .with_value(|session| session.source.known.clone());
    let others = move || {
        let items = neighbours(app, query_state)
            .into_iter()
            .map(|(name, location)| {
                let what = Some(file_name(&location))
                    .filter(|own| !name.ends_with(own))
                    .unwrap_or_default()
                    .to_owned();
                item(editor, name, what, location)
            });
        items.collect_view()
    };
    let parts = Some(metadata_tables(query_state)).filter(|all| !all.is_empty()).map(|all| {
        view! { <h3>"Metadata"</h3><ul>{all.into_iter().map(|name| item(editor, name, String::new(), String::new())).collect_view()}</ul> }
    });
    view! {
        <ul>{item(editor, OPEN.to_owned(), open.name.join("."), open.location)}{others}</ul>
        <p class="hint">"Drop CSV, JSON Lines or Parquet files here, or write a location: "<span class="code">"FROM 's3://bucket/path'"</span></p>
        <div class="actions">{file_button("Add files", true)}</div>
        {move || app.attach_problem.get().map(|failure| problem(&failure))}
        {parts}
    }
    .into_any()
}

fn column_list(editor: Editor, columns: Signal<Vec<ColumnName>>) -> AnyView {
    let items = move || {
        let all = columns.get();
        let more = match all.len() {
            0 => Some(empty(
                "No columns are known yet. If that stays so, a query says why.",
            )),
            count => (count > COLUMNS_LISTED).then(|| {
                empty(format!(
                    "and {} more, which the editor completes",
                    count - COLUMNS_LISTED
                ))
            }),
        };
        let items = all.into_iter().take(COLUMNS_LISTED).map(|column| {
            let name = column
                .path
                .iter()
                .map(|part| quoted(part))
                .collect::<Vec<_>>()
                .join(".");
            item(editor, name.clone(), column.type_name, name)
        });
        view! { <ul>{items.collect_view()}</ul>{more} }
    };
    items.into_any()
}

fn history_list(editor: Editor) -> AnyView {
    let history = QueryState::get().history;
    let items = move || {
        let queries = history.get().into_iter().map(|sql| {
            let shown = sql.clone();
            view! { <li><button class="code past" on:click=move |_| editor.replace_all(&sql)><span>{shown}</span></button></li> }
        });
        view! { <ul>{queries.collect_view()}</ul>{history.read().is_empty().then(|| empty("The queries that you run are kept here, in this browser."))} }
    };
    items.into_any()
}
