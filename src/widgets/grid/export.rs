//! Sends a grid's rows to the clipboard or to a file.

use icesonde_core::{Problem, Result};
use icesonde_protocol::grid::{GridQuery, GridSource, TextFormat};
use icesonde_protocol::grid_questions::GridExport;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::scan::Ipc;
use icesonde_protocol::sql::SqlJob;
use leptos::prelude::*;

use crate::state::{AnswerContext, TaskSlot};
use crate::widgets::{copy_text, save_file};
use crate::workers::{ask, run_sql_job};

#[derive(Clone, Copy, PartialEq)]
enum ExportTarget {
    Clipboard,
    Csv,
    JsonLines,
    Parquet,
}

impl ExportTarget {
    const FOR_METADATA: &[Self] = &[Self::Clipboard, Self::Csv];
    const FOR_RESULT: &[Self] = &[Self::Clipboard, Self::Csv, Self::JsonLines, Self::Parquet];

    fn label(self) -> &'static str {
        match self {
            Self::Clipboard => "Copy",
            Self::Csv => "CSV",
            Self::JsonLines => "JSON Lines",
            Self::Parquet => "Parquet",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Clipboard => "Copy every row, for a spreadsheet",
            Self::Csv => "Save every row as CSV",
            Self::JsonLines => "Save every row as JSON Lines",
            Self::Parquet => "Save every row as Parquet",
        }
    }
}

/// The buttons that export every row of a grid in its present order, and their outcome.
#[component]
pub fn ExportButtons(
    query: Memo<Option<GridQuery>>,
    /// What one row is called, from which the file's name is made.
    noun: &'static str,
    /// How the last export or copy went.
    status: RwSignal<String>,
    /// Other tools, which go before the buttons.
    children: Children,
) -> impl IntoView {
    let session = AnswerContext::get().session;
    let task = TaskSlot::new();
    let is_running = RwSignal::new(false);
    let is_result = query
        .get_untracked()
        .is_some_and(|query| matches!(query.source, GridSource::Result { .. }));

    let start = move |target: ExportTarget| {
        let Some(query) = query.get_untracked() else {
            return;
        };
        let file_stem = if is_result {
            "rows".to_owned()
        } else {
            format!("{}-list", noun.replace(' ', "-"))
        };
        status.set("Preparing…".to_owned());
        is_running.set(true);
        task.start(async move {
            let outcome = match export(session, query, target, &file_stem).await {
                Ok(()) if target == ExportTarget::Clipboard => "Copied".to_owned(),
                Ok(()) => String::new(),
                Err(problem) => problem.to_string(),
            };
            status.set(outcome);
            is_running.set(false);
        });
    };
    Effect::new(move || {
        query.track();
        if !is_running.get_untracked() {
            status.set(String::new());
        }
    });
    let cancel = move |_| {
        task.cancel();
        is_running.set(false);
        status.set(String::new());
    };

    let targets = if is_result {
        ExportTarget::FOR_RESULT
    } else {
        ExportTarget::FOR_METADATA
    };
    let buttons = targets.iter().map(|&target| {
        view! {
            <button class="quiet" title=target.description() on:click=move |_| start(target)>
                {target.label()}
            </button>
        }
    });
    view! {
        <span class="status" class:failed=move || status.read().contains(": ") role="status">
            {move || status.get()}
        </span>
        {move || is_running.get().then(|| view! { <button class="quiet" on:click=cancel>"Cancel"</button> })}
        {children()}
        {buttons.collect_view()}
    }
}

async fn export(
    session: SessionId,
    query: GridQuery,
    target: ExportTarget,
    file_stem: &str,
) -> Result<()> {
    match target {
        ExportTarget::Clipboard => {
            let text = export_text(session, query, TextFormat::Tabs).await?;
            copy_text(&text).await
        }
        ExportTarget::Csv => {
            let text = export_text(session, query, TextFormat::Csv).await?;
            save_file(text.as_bytes(), &format!("{file_stem}.csv"))
        }
        ExportTarget::JsonLines => {
            let text = export_text(session, query, TextFormat::JsonLines).await?;
            save_file(text.as_bytes(), &format!("{file_stem}.jsonl"))
        }
        ExportTarget::Parquet => {
            let query = query.into_result_query().ok_or_else(Problem::cancelled)?;
            let file: Ipc = run_sql_job(SqlJob::WriteParquet { session, query }, None)
                .await
                .map_err(|error| error.problem)?;
            save_file(&file, &format!("{file_stem}.parquet"))
        }
    }
}

async fn export_text(session: SessionId, query: GridQuery, format: TextFormat) -> Result<String> {
    ask(session, GridExport { query, format }).await
}
