//! Runs one query, from its text to the rows that the scanner holds for the page.

use datafusion::arrow::array::RecordBatch;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::physical_plan::execute_stream;
use futures::TryStreamExt;
use icesonde_core::Cause;
use icesonde_core::sql_text::SqlError;
use icesonde_dialect::query::{ParsedQuery, StatementKind};
use icesonde_protocol::message::SessionId;
use sqlparser::ast::Statement;

use crate::context::new_session_state;
use crate::errors::to_sql_error;
use crate::executable::{ExecutableQuery, plan_executable};
use crate::listings::TextResult;
use crate::open_table::not_a_table;
use crate::open_view::OpenedSources;
use crate::query_run::QueryRun;
use crate::result_writer::{MoreRows, QueryResultWriter};
use crate::{listings, page};

type Result<T> = std::result::Result<T, SqlError>;

/// Trino's title for the one column of `EXPLAIN`.
const PLAN_TITLE: &str = "Query Plan";

/// Runs a statement into the result `run_id` of `session`, and returns the notes for the user,
/// each once. An error carries the notes too.
pub(crate) async fn run(session: SessionId, run_id: u32, sql: &str) -> Result<Vec<String>> {
    let writer = QueryResultWriter {
        session,
        run: QueryRun::new(run_id),
    };
    let outcome = fill_result(&writer, sql).await;

    let notes = writer.run.distinct_notes();
    outcome.map_err(|error| error.with_notes(&notes))?;
    Ok(notes)
}

async fn fill_result(writer: &QueryResultWriter, sql: &str) -> Result<()> {
    let query = ParsedQuery::parse(sql)?;
    let state = new_session_state().map_err(to_sql_error)?;
    let sources = OpenedSources::open(&query, &writer.run).await?;
    let engine_relations: Vec<_> = query
        .tables
        .iter()
        .map(|table_use| sources.engine_relation(&table_use.key))
        .collect();
    let handoff = query.engine_queries(&engine_relations);

    if query.kind != StatementKind::Rows {
        let named = query.tables.first();
        let table = named
            .map(|named| {
                sources
                    .table(&named.key)
                    .ok_or_else(|| not_a_table(&named.name))
            })
            .transpose()?;
        let listing = listings::build_listing(&query, table, &writer.run, &state).await?;
        page::begin(Default::default(), handoff).await?;
        return writer.write_text(listing).await;
    }

    let sources = sources.for_planner();
    let ExecutableQuery { plan, columns } = match plan_executable(&query, &sources, &state).await {
        Ok(executable) => executable,
        Err(error) => {
            // What the tab cannot even plan, another engine may well run.
            if matches!(error.problem.cause, Cause::TooLarge | Cause::Unsupported) {
                page::begin(Default::default(), handoff).await?;
            }
            return Err(error);
        }
    };
    if let Statement::Explain { analyze: false, .. } = query.statement {
        page::begin(Default::default(), handoff).await?;
        let text = DisplayableExecutionPlan::new(&*plan)
            .indent(false)
            .to_string();
        return writer
            .write_text(TextResult::from_lines(PLAN_TITLE, &text))
            .await;
    }

    let planned_reads = writer.run.totals().planned.iter().copied().sum();
    page::begin(planned_reads, handoff).await?;
    let no_rows = RecordBatch::new_empty(plan.schema());
    let mut batches = execute_stream(plan.clone(), state.task_ctx()).map_err(to_sql_error)?;
    if let Statement::Explain { .. } = query.statement {
        while batches.try_next().await.map_err(to_sql_error)?.is_some() {}
        let text = listings::format_with_row_counts(&*plan, 0);
        return writer
            .write_text(TextResult::from_lines(PLAN_TITLE, &text))
            .await;
    }

    writer
        .append(&columns, no_rows.columns(), MoreRows::MayFollow)
        .await?;
    while let Some(batch) = batches.try_next().await.map_err(to_sql_error)? {
        writer
            .append(&columns, batch.columns(), MoreRows::MayFollow)
            .await?;
    }
    writer
        .append(&columns, no_rows.columns(), MoreRows::None)
        .await
}
