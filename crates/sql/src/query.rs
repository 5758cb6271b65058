//! One query, from its text to the rows that the scanner holds for the page.

use std::collections::{HashMap, HashSet};

use datafusion::arrow::array::RecordBatch;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::physical_plan::execute_stream;
use futures::TryStreamExt;
use icesonde_core::sql_text::SqlError;
use icesonde_dialect::query::{ParsedQuery, StatementKind};
use icesonde_protocol::message::SessionId;
use sqlparser::ast::Statement;

use crate::context::new_session_state;
use crate::errors::to_sql_error;
use crate::executable::plan_executable;
use crate::listings::TextResult;
use crate::open_table::open_table;
use crate::query_run::QueryRun;
use crate::result_writer::QueryResultWriter;
use crate::{listings, page};

type Result<T> = std::result::Result<T, SqlError>;

/// Returns the notes for the user.
pub(crate) async fn run(session: SessionId, run: u32, sql: &str) -> Result<Vec<String>> {
    let result = QueryResultWriter {
        session,
        run: QueryRun::new(run),
    };
    let outcome = fill_result(&result, sql).await;
    let mut seen = HashSet::new();
    let notes = Vec::from_iter(
        result
            .run
            .totals()
            .notes
            .iter()
            .filter(|note| seen.insert(*note))
            .cloned(),
    );
    outcome.map_err(|error| error.with_notes(&notes))?;
    Ok(notes)
}

async fn fill_result(output: &QueryResultWriter, sql: &str) -> Result<()> {
    let query = ParsedQuery::parse(sql)?;
    let state = new_session_state().map_err(to_sql_error)?;
    let mut opened = HashMap::new();
    for used in &query.tables {
        if !opened.contains_key(&used.key) {
            let table = open_table(used, &output.run)
                .await
                .map_err(|error| SqlError {
                    place: Some(used.place),
                    ..error
                })?;
            opened.insert(used.key.clone(), table);
        }
    }
    let handoff = query.handoff(&Vec::from_iter(
        query
            .tables
            .iter()
            .map(|used| opened[&used.key].engine_relation.clone()),
    ));
    if query.request != StatementKind::Rows {
        let listing =
            listings::build_listing(&query, opened.values().next(), &output.run, &state).await?;
        page::begin(Default::default(), handoff).await?;
        return output.write_text(listing).await;
    }
    let tables = opened
        .into_iter()
        .map(|(key, opened)| (key, opened.table))
        .collect();
    let (physical, columns) = plan_executable(&query, &tables, &state).await?;
    if let Statement::Explain { analyze: false, .. } = query.statement {
        page::begin(Default::default(), handoff).await?;
        return output
            .write_text(TextResult::from_lines(
                "Query Plan",
                &DisplayableExecutionPlan::new(&*physical)
                    .indent(false)
                    .to_string(),
            ))
            .await;
    }
    let planned = output.run.totals().planned.iter().copied().sum();
    page::begin(planned, handoff).await?;
    let nothing = RecordBatch::new_empty(physical.schema());
    let mut batches = execute_stream(physical.clone(), state.task_ctx()).map_err(to_sql_error)?;
    if let Statement::Explain { .. } = query.statement {
        while batches.try_next().await.map_err(to_sql_error)?.is_some() {}
        return output
            .write_text(TextResult::from_lines(
                "Query Plan",
                &listings::format_with_row_counts(&*physical, 0),
            ))
            .await;
    }
    output.append(&columns, nothing.columns(), false).await?;
    while let Some(batch) = batches.try_next().await.map_err(to_sql_error)? {
        output.append(&columns, batch.columns(), false).await?;
    }
    output.append(&columns, nothing.columns(), true).await
}
