//! A grid's rows, to the clipboard or a file.

use icesonde_core::Problem;
use icesonde_protocol::grid::{GridQuery, GridSource, TextFormat};
use icesonde_protocol::question::GridExport;
use icesonde_protocol::scan::Ipc;
use icesonde_protocol::sql::SqlJob;
use leptos::prelude::*;

use super::saving::{copy_text, save};
use crate::state::{AnswerContext, TaskSlot};
use crate::workers::{ask, perform};

#[derive(Clone, Copy, PartialEq)]
enum ExportTarget {
    Copy,
    Csv,
    JsonLines,
    Parquet,
}

/// The last two are only for a table's rows.
const TARGETS: [(ExportTarget, &str, &str); 4] = [
    (
        ExportTarget::Copy,
        "Copy",
        "Copy every row, for a spreadsheet",
    ),
    (ExportTarget::Csv, "CSV", "Save every row as CSV"),
    (
        ExportTarget::JsonLines,
        "JSON Lines",
        "Save every row as JSON Lines",
    ),
    (
        ExportTarget::Parquet,
        "Parquet",
        "Save every row as Parquet",
    ),
];

pub fn exports(query: Memo<Option<GridQuery>>, noun: &'static str) -> AnyView {
    let AnswerContext { session, .. } = expect_context();
    let (task, status) = (TaskSlot::new(), RwSignal::new(String::new()));
    let is_result = query.with_untracked(|query| {
        matches!(
            query,
            Some(GridQuery {
                source: GridSource::Result { .. },
                ..
            })
        )
    });
    let stem = move || {
        if is_result {
            "rows".to_owned()
        } else {
            format!("{}-list", noun.replace(' ', "-"))
        }
    };
    let export = async move |way, query: GridQuery| {
        let text = async |format| {
            ask(
                session,
                GridExport {
                    query: query.clone(),
                    format,
                },
            )
            .await
        };
        match way {
            ExportTarget::Copy => copy_text(&text(TextFormat::Tabs).await?).await,
            ExportTarget::Csv => save(
                text(TextFormat::Csv).await?.as_bytes(),
                &format!("{}.csv", stem()),
            ),
            ExportTarget::JsonLines => save(
                text(TextFormat::JsonLines).await?.as_bytes(),
                &format!("{}.jsonl", stem()),
            ),
            ExportTarget::Parquet => {
                let query = query.of_result().ok_or_else(Problem::cancelled)?;
                let file: Ipc = perform(SqlJob::WriteParquet { session, query }, None)
                    .await
                    .map_err(|error| error.problem)?;
                save(&file, &format!("{}.parquet", stem()))
            }
        }
    };
    let start = move |way| {
        let Some(query) = query.get_untracked() else {
            return;
        };
        status.set("Preparing…".to_owned());
        let done = if way == ExportTarget::Copy {
            "Copied"
        } else {
            ""
        };
        task.start(async move {
            status.set(
                export(way, query)
                    .await
                    .map_or_else(|failure| failure.to_string(), |()| done.to_owned()),
            )
        });
    };
    Effect::new(move || {
        query.track();
        status.set(String::new());
    });
    let ways = TARGETS.into_iter().take(if is_result { 4 } else { 2 });
    let buttons = ways.map(
        |(way, text, title)| view! { <button class="quiet" title=title on:click=move |_| start(way)>{text}</button> },
    );
    view! { <span class="status" class:failed=move || status.read().contains(": ") role="status">{move || status.get()}</span>{buttons.collect_view()} }.into_any()
}
