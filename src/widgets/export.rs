//! A grid's rows, to the clipboard or a file.

use icesonde_core::Problem;
use icesonde_protocol::grid::{GridQuery, Source, TextFormat};
use icesonde_protocol::question::Export;
use icesonde_protocol::scan::Ipc;
use icesonde_protocol::sql::Job;
use leptos::prelude::*;

use super::saving::{copy_text, save};
use crate::state::{Asking, Task};
use crate::workers::{ask, perform};

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Copy,
    Csv,
    JsonLines,
    Parquet,
}

/// The last two are only for a table's rows.
const WAYS: [(Way, &str, &str); 4] = [
    (Way::Copy, "Copy", "Copy every row, for a spreadsheet"),
    (Way::Csv, "CSV", "Save every row as CSV"),
    (Way::JsonLines, "JSON Lines", "Save every row as JSON Lines"),
    (Way::Parquet, "Parquet", "Save every row as Parquet"),
];

pub fn exports(query: Memo<Option<GridQuery>>, noun: &'static str) -> AnyView {
    let Asking { session, .. } = expect_context();
    let (task, status) = (Task::new(), RwSignal::new(String::new()));
    let is_result =
        query.with_untracked(|query| matches!(query, Some(GridQuery { source: Source::Result { .. }, .. })));
    let stem = move || if is_result { "rows".to_owned() } else { format!("{}-list", noun.replace(' ', "-")) };
    let export = async move |way, query: GridQuery| {
        let text = async |format| ask(session, Export { query: query.clone(), format }).await;
        match way {
            Way::Copy => copy_text(&text(TextFormat::Tabs).await?).await,
            Way::Csv => save(text(TextFormat::Csv).await?.as_bytes(), &format!("{}.csv", stem())),
            Way::JsonLines => save(text(TextFormat::JsonLines).await?.as_bytes(), &format!("{}.jsonl", stem())),
            Way::Parquet => {
                let query = query.of_result().ok_or_else(Problem::cancelled)?;
                let file: Ipc =
                    perform(Job::WriteParquet { session, query }, None).await.map_err(|error| error.problem)?;
                save(&file, &format!("{}.parquet", stem()))
            }
        }
    };
    let start = move |way| {
        let Some(query) = query.get_untracked() else { return };
        status.set("Preparing…".to_owned());
        let done = if way == Way::Copy { "Copied" } else { "" };
        task.start(async move {
            status.set(export(way, query).await.map_or_else(|failure| failure.to_string(), |()| done.to_owned()))
        });
    };
    Effect::new(move || {
        query.track();
        status.set(String::new());
    });
    let ways = WAYS.into_iter().take(if is_result { 4 } else { 2 });
    let buttons = ways.map(
        |(way, text, title)| view! { <button class="quiet" title=title on:click=move |_| start(way)>{text}</button> },
    );
    view! { <span class="status" class:failed=move || status.read().contains(": ") role="status">{move || status.get()}</span>{buttons.collect_view()} }.into_any()
}
