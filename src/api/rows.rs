//! The methods of a script's table that read rows: `sql` and `changes`.

use std::cell::Cell;
use std::sync::Arc;

use futures::future::LocalBoxFuture;
use icesonde_core::relation::{ChangesSince, ReadTotals, Relation, TableVersionRef, UpdateKey};
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::question::ResultJson;
use icesonde_protocol::scan::{DEFAULT_BUDGET_BYTES, ResultProgress};
use icesonde_ui_model::captions;
use icesonde_ui_model::editor::{LineAndColumn, line_and_column};
use js_sys::{JSON, Object, Reflect};
use wasm_bindgen::prelude::*;

use super::js::{bad_input, number, object, snapshot_option, strings};
use crate::runs::{PreviewRequest, RunHandle, RunObserver, run_preview, run_query};
use crate::session::Session;
use crate::workers::ask;

/// Watches a script's run. With no user to ask, it refuses a scan that is past the budget.
struct ScriptObserver {
    budget_bytes: u64,
    progress: Cell<ResultProgress>,
}

impl ScriptObserver {
    fn new(options: &JsValue) -> Self {
        let budget = Reflect::get(options, &"budgetBytes".into())
            .ok()
            .and_then(|bytes| bytes.as_f64());
        Self {
            budget_bytes: budget.map_or(DEFAULT_BUDGET_BYTES, |bytes| bytes as u64),
            progress: Cell::default(),
        }
    }
}

impl RunObserver for ScriptObserver {
    fn begin(&self, planned: ReadTotals, _: EngineQueries) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            if planned.bytes <= self.budget_bytes {
                return Ok(());
            }
            let detail = captions::over_budget(planned, self.budget_bytes);
            Err(Problem::new(Cause::TooLarge, detail)
                .with_remedy("Add a filter, or pass a larger { budgetBytes }."))
        })
    }

    fn report(&self, progress: ResultProgress) {
        self.progress.set(progress);
    }
}

/// Runs a query. `session` is an error if the table was closed before the call.
pub async fn sql(
    session: Result<Arc<Session>>,
    text: JsValue,
    options: JsValue,
) -> Result<JsValue> {
    let session = session?;
    let text = text
        .as_string()
        .ok_or_else(|| bad_input("the query is not a string"))?;

    let observer = ScriptObserver::new(&options);
    let run = RunHandle::new(session.id);
    let version = TableVersionRef::Pinned(snapshot_option(&options)?);
    let notes = run_query(&session, &run, version, text.clone(), &observer)
        .await
        .map_err(|error| with_line_and_column(error, &text))?;
    result_array(&run, &observer, &notes).await
}

/// Puts the error's place into its text, as a script has no editor to mark it.
fn with_line_and_column(error: SqlError, sql: &str) -> Problem {
    let mut problem = error.problem;
    if let Some(span) = error.span {
        let LineAndColumn { line, column } = line_and_column(sql, span);
        problem.detail += &format!(", at line {line}, column {column}");
    }
    problem
}

/// Reads the rows that differ between two snapshots. A null `from` means the table's start.
///
/// `session` is an error if the table was closed before the call.
pub async fn changes(
    session: Result<Arc<Session>>,
    [from, to, options]: [JsValue; 3],
) -> Result<JsValue> {
    let from = if from.is_null() {
        ChangesSince::Start
    } else {
        ChangesSince::At(snapshot_argument(&from)?)
    };
    let relation = Relation::Changes {
        from,
        to: TableVersionRef::Pinned(Some(snapshot_argument(&to)?)),
        update_key: UpdateKey::None,
    };

    let session = session?;
    let observer = ScriptObserver::new(&options);
    let run = RunHandle::new(session.id);
    let result = run_preview(&run, PreviewRequest::all_rows(relation, None), &observer).await?;
    result_array(&run, &observer, &result.notes).await
}

fn snapshot_argument(value: &JsValue) -> Result<String> {
    value
        .as_string()
        .filter(|text| !text.trim().is_empty())
        .ok_or_else(|| {
            bad_input("a snapshot is not given as a string")
                .with_remedy("Pass each id as a string, because a JavaScript number loses digits.")
        })
}

/// Returns the run's rows, with its notes and what it read as further members.
async fn result_array(
    run: &RunHandle,
    observer: &ScriptObserver,
    notes: &[String],
) -> Result<JsValue> {
    let json = ask(run.session, ResultJson { run: run.id }).await?;
    let rows = JSON::parse(&json).map_err(|_| {
        Problem::new(
            Cause::TooLarge,
            "the result exceeds the browser's maximum string length",
        )
        .with_remedy("Add a LIMIT.")
    })?;

    let ReadTotals { files, bytes } = observer.progress.get().reads;
    let members = object([
        ("notes", strings(notes)),
        ("filesRead", number(files)),
        ("bytesRead", number(bytes)),
    ]);
    Ok(Object::assign(rows.unchecked_ref::<Object>(), members.unchecked_ref()).into())
}
