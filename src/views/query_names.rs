//! The tables and columns that a query can name.

use icesonde_core::relation::MetadataTable;
use icesonde_core::{Result, file_name, parent};
use icesonde_protocol::question::Describe;
use icesonde_protocol::scan::ColumnDescription;
use icesonde_ui_model::names::{self, FromClauseName, KnownSource, OPEN_TABLE_ALIAS};
use icesonde_ui_model::sources::QuerySource;
use leptos::prelude::*;

use super::siblings::sibling_tables;
use crate::runs::RunHandle;
use crate::session::Session;
use crate::sources;
use crate::state::{App, QueryState, TableState, TaskSlot};
use crate::workers::ask;

const CATALOG_TABLES_LISTED: usize = 500;

/// Lists the other tables and files that a bare name reaches: each name, with its location.
///
/// A reactive closure that calls this tracks the tab's sources and what the catalog has listed.
pub fn other_tables(app: App, query: QueryState) -> Vec<FromClauseName> {
    let open = query
        .session
        .with_value(|session| (*session.source).clone());
    let mut known = Vec::from_iter(
        sources::others(&open)
            .into_iter()
            .map(|source| source.known),
    );

    app.tree.listed.track();
    if let Some(catalog) = &open.catalog {
        let tables = catalog
            .known_tables()
            .into_iter()
            .map(KnownSource::from_entry)
            .filter(|table| table.name != open.known.name);
        known.extend(tables.take(CATALOG_TABLES_LISTED));
    }

    if open.is_table
        && let Some(siblings) = sibling_tables(app)
    {
        for location in &siblings.locations {
            if *location != open.known.location {
                let name = [file_name(parent(location)), file_name(location)].map(str::to_owned);
                known.push(KnownSource::table(&name, location));
            }
        }
    }
    names::from_clause_names(&open.known, &known)
}

/// Lists the names of the open table's metadata tables, or none if plain files are open.
pub fn metadata_tables(query: QueryState) -> Vec<String> {
    if !query.session.read_value().source.is_table {
        return Vec::new();
    }
    MetadataTable::ALL
        .iter()
        .map(|(name, _)| format!("{OPEN_TABLE_ALIAS}.{name}"))
        .collect()
}

/// The names that an editor completes.
pub struct CompletionNames {
    /// The columns of what is open, and then those of each dropped file, as they are read.
    pub columns: Signal<Vec<ColumnDescription>>,
    /// The open table's name, then the other tables', and then its metadata tables'.
    pub tables: Signal<Vec<String>>,
}

/// Keeps the names for completion in step with the pin and with the tab's sources.
pub fn use_completion_names() -> CompletionNames {
    let app = App::get();
    let query = QueryState::get();
    let table = use_context::<TableState>();
    let task = TaskSlot::new();
    let columns = RwSignal::new(Vec::new());

    let pin = app.router.select(|route| route.at.clone());
    let schema_id = Memo::new(move |_| Some(table?.pin.ok()?.schema_id));
    Effect::new(move || {
        schema_id.with(|_| ());
        let session = query.session.get_value();
        let at = pin.get();
        let mut dropped_files = sources::others(&session.source);
        dropped_files
            .retain(|source| !source.is_table && source.known.location.starts_with("local:"));
        task.start(async move {
            // What cannot be described says why when a query names it.
            columns.set(read_columns(&session, at).await.unwrap_or_default());
            for source in dropped_files {
                let more = read_source_columns(&source).await.unwrap_or_default();
                columns.update(|columns| add_new_columns(columns, more));
            }
        });
    });

    let tables = Signal::derive(move || {
        let mut names = vec![OPEN_TABLE_ALIAS.to_owned()];
        names.extend(other_tables(app, query).into_iter().map(|table| table.name));
        names.extend(metadata_tables(query));
        names
    });
    CompletionNames {
        columns: columns.into(),
        tables,
    }
}

async fn read_columns(session: &Session, at: Option<String>) -> Result<Vec<ColumnDescription>> {
    if session.source.is_catalog() {
        return Ok(Vec::new());
    }
    let run = RunHandle::new(session.id);
    let question = Describe {
        run: run.id,
        relation: session.relation(at),
    };
    Ok(ask(session.id, question).await?.columns)
}

async fn read_source_columns(source: &QuerySource) -> Result<Vec<ColumnDescription>> {
    let session = Session::for_source(source).await?;
    read_columns(&session, None).await
}

fn add_new_columns(columns: &mut Vec<ColumnDescription>, more: Vec<ColumnDescription>) {
    for column in more {
        if !columns.contains(&column) {
            columns.push(column);
        }
    }
}
