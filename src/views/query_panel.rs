//! The panel beside the editor: what a query can name, and the queries that have run.

use icesonde_core::file_name;
use icesonde_protocol::scan::ColumnDescription;
use icesonde_ui_model::editor::quoted_if_needed;
use icesonde_ui_model::names::{FromClauseName, OPEN_TABLE_ALIAS, display_name};
use leptos::prelude::*;

use super::query_names::{metadata_tables, other_tables};
use super::saved_queries::SavedQueries;
use crate::state::{App, QueryState};
use crate::widgets::{
    AttachButton, Card, EditorHandle, EmptyState, LatestProblem, Switch, TabLinks, use_tabs,
};

const COLUMNS_LISTED: usize = 300;

/// Lists tables, columns or earlier queries. A click on one types it into the editor.
#[component]
pub fn InsertPanel(editor: EditorHandle, columns: Signal<Vec<ColumnDescription>>) -> impl IntoView {
    let tabs = use_tabs(&[
        ("Tables", "tables"),
        ("Columns", "columns"),
        ("History", "history"),
        ("Saved", "saved"),
    ]);
    let list = move |tab: &str| match tab {
        "columns" => view! { <ColumnList editor columns /> }.into_any(),
        "history" => view! { <QueryHistoryList editor /> }.into_any(),
        "saved" => view! { <SavedQueries editor /> }.into_any(),
        _ => view! { <TableList editor /> }.into_any(),
    };
    view! {
        <Card title="Tables and columns" tools=move || view! { <TabLinks tabs /> } class="names">
            <div class="scrolls">
                <Switch on=tabs.current children=list />
            </div>
        </Card>
    }
}

/// A button that types a name into the editor.
#[component]
fn NameItem(
    editor: EditorHandle,
    name: String,
    /// Says what the name is, in small print.
    #[prop(optional)]
    note: String,
    #[prop(optional)] tooltip: String,
) -> impl IntoView {
    let shown_name = name.clone();
    view! {
        <li>
            <button title=tooltip on:click=move |_| editor.insert_name(&name)>
                <span class="code">{shown_name}</span>
                <small>{note}</small>
            </button>
        </li>
    }
}

/// What is open, the other tables and files in reach, and the metadata tables.
#[component]
fn TableList(editor: EditorHandle) -> impl IntoView {
    let app = App::get();
    let query = QueryState::get();
    let open = query.session.read_value().source.known.clone();

    let other_items = move || {
        let items =
            other_tables(app, query)
                .into_iter()
                .map(|FromClauseName { name, location }| {
                    let file = display_name(file_name(&location));
                    let note = if name.ends_with(file) { "" } else { file }.to_owned();
                    view! { <NameItem editor name note tooltip=location /> }
                });
        items.collect_view()
    };
    let open_item = (!query.session.read_value().source.is_catalog()).then(|| {
        let note = open.name.join(".");
        view! { <NameItem editor name=OPEN_TABLE_ALIAS.to_owned() note tooltip=open.location /> }
    });
    let metadata_names = metadata_tables(query);
    let metadata_list = (!metadata_names.is_empty()).then(|| {
        let items = metadata_names
            .into_iter()
            .map(|name| view! { <NameItem editor name /> });
        view! {
            <h3>"Metadata tables"</h3>
            <ul>{items.collect_view()}</ul>
        }
    });
    view! {
        <ul>
            {open_item}
            {other_items}
        </ul>
        <p class="hint">
            "Drop CSV, JSON Lines or Parquet files here, or write a location: "
            <span class="code">"FROM 's3://bucket/path'"</span>
        </p>
        <div class="actions">
            <AttachButton label="Add files" multiple=true />
        </div>
        <LatestProblem problem=app.attach_problem />
        {metadata_list}
    }
}

/// The first columns, each as a query must write it and with its type.
#[component]
fn ColumnList(editor: EditorHandle, columns: Signal<Vec<ColumnDescription>>) -> impl IntoView {
    move || {
        let columns = columns.get();
        let unlisted = columns.len().saturating_sub(COLUMNS_LISTED);
        let remark = if columns.is_empty() {
            Some(
                "No columns are known yet. If none appear, run a query to see the error."
                    .to_owned(),
            )
        } else if unlisted > 0 {
            Some(format!(
                "and {unlisted} more, available through autocomplete"
            ))
        } else {
            None
        };

        let items = columns.into_iter().take(COLUMNS_LISTED).map(|column| {
            let name =
                Vec::from_iter(column.path.iter().map(|part| quoted_if_needed(part))).join(".");
            view! { <NameItem editor name=name.clone() note=column.type_name tooltip=name /> }
        });
        view! {
            <ul>{items.collect_view()}</ul>
            {remark.map(|text| view! { <EmptyState text /> })}
        }
    }
}

/// The queries that have run in this browser. A click on one replaces the editor's text.
#[component]
fn QueryHistoryList(editor: EditorHandle) -> impl IntoView {
    let history = QueryState::get().history;
    move || {
        let queries = history.get();
        let empty_state = queries.is_empty().then(|| {
            view! { <EmptyState text="Queries that you run are saved in this browser and listed \
            here." /> }
        });
        let items = queries.into_iter().map(|sql| {
            let shown_sql = sql.clone();
            view! {
                <li>
                    <button class="code past" on:click=move |_| editor.replace_all(&sql)>
                        <span>{shown_sql}</span>
                    </button>
                </li>
            }
        });
        view! {
            <ul>{items.collect_view()}</ul>
            {empty_state}
        }
    }
}
