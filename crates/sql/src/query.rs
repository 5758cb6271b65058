//! One query, from its text to the rows that the scanner holds for the page.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullArray, RecordBatch};
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::error::DataFusionError;
use datafusion::execution::SessionState;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::physical_plan::{ExecutionPlan, collect, execute_stream};
use futures::TryStreamExt;
use icesonde_core::sql_text::SqlError;
use icesonde_core::{Cause, Problem};
use icesonde_dialect::query::{ParsedQuery, StatementKind};
use icesonde_functions::{SqlType, decode};
use icesonde_protocol::ipc;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::AppendResultRows;
use icesonde_spec::interval::INTERVAL_KEY;
use sqlparser::ast::Statement;

use crate::context::new_session_state;
use crate::errors::to_problem;
use crate::listings::TextResult;
use crate::open_table::open_table;
use crate::optimizer::{optimize, with_limited_filters};
use crate::planner::{PlannedQuery, QueryPlanner, QueryTable};
use crate::table::QueryRun;
use crate::{listings, page, top_k};

type Result<T> = std::result::Result<T, SqlError>;

fn to_sql_error(error: DataFusionError) -> SqlError {
    to_problem(error).into()
}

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

/// The plan, and the name and the type of each of its columns.
async fn plan_executable(
    query: &ParsedQuery,
    tables: &HashMap<String, QueryTable>,
    state: &SessionState,
) -> Result<(Arc<dyn ExecutionPlan>, Vec<(String, SqlType)>)> {
    let statement = if let Statement::Explain { statement, .. } = &query.statement {
        statement
    } else {
        &query.statement
    };
    let Statement::Query(syntax) = statement else {
        return Err(Problem::new(Cause::BadInput, "only queries run here").into());
    };
    let planned = QueryPlanner::new(state, tables).plan(syntax);
    let PlannedQuery { plan, columns } = planned.map_err(|failure| SqlError {
        problem: *failure.problem,
        place: failure.span.map(|span| query.place(span)),
    })?;
    let optimized = optimize(plan, state).map_err(to_sql_error)?;
    let physical = state
        .query_planner()
        .create_physical_plan(&optimized, state)
        .await
        .map_err(to_sql_error)?;
    let physical = with_limited_filters(physical).map_err(to_sql_error)?;
    top_k::connect_sort_to_scan(&physical);
    Ok((physical, columns))
}

/// The instant that an expression gives, as text in UTC. It is empty for a null.
pub(crate) async fn evaluate_timestamp(expression: &str) -> Result<String> {
    let query = ParsedQuery::parse(&format!(
        "SELECT to_iso8601(CAST(({expression}) AS timestamp(6) with time zone) AT TIME ZONE 'UTC')"
    ))?;
    let state = new_session_state().map_err(to_sql_error)?;
    let (physical, _) = plan_executable(&query, &HashMap::new(), &state).await?;
    let batches = collect(physical, state.task_ctx())
        .await
        .map_err(to_sql_error)?;
    let mut values = batches
        .iter()
        .flat_map(|batch| decode(batch.column(0), &SqlType::Varchar));
    Ok(values
        .next()
        .map(|time| time.text().to_owned())
        .unwrap_or_default())
}

/// The result that the scanner of `session` holds.
struct QueryResultWriter {
    session: SessionId,
    run: QueryRun,
}

impl QueryResultWriter {
    async fn append(
        &self,
        columns: &[(String, SqlType)],
        arrays: &[ArrayRef],
        is_last: bool,
    ) -> Result<()> {
        let shown = |((name, data_type), array): (&(String, SqlType), &ArrayRef)| {
            let array = if *data_type == SqlType::Unknown {
                Arc::new(NullArray::new(array.len()))
            } else {
                array.clone()
            };
            let metadata = data_type
                .is_interval()
                .then(|| (INTERVAL_KEY.to_owned(), String::new()));
            (
                Field::new(name, array.data_type().clone(), true)
                    .with_metadata(metadata.into_iter().collect()),
                array,
            )
        };
        let (fields, arrays): (Vec<_>, _) = columns.iter().zip(arrays).map(shown).unzip();
        let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)
            .map_err(|error| to_sql_error(error.into()))?;
        page::ask(
            self.session,
            AppendResultRows {
                run: self.run.id,
                rows: ipc::encode(&batch)?,
                is_last,
            },
        )
        .await?;
        self.run.totals().result_rows += batch.num_rows() as u64;
        self.run.report_progress();
        Ok(())
    }

    async fn write_text(&self, listing: TextResult) -> Result<()> {
        let columns: Vec<_> = listing
            .titles
            .iter()
            .map(|title| ((*title).to_owned(), SqlType::Varchar))
            .collect();
        let arrays = listing.arrays();
        self.append(
            &columns,
            &Vec::from_iter(arrays.iter().map(|array| array.slice(0, 0))),
            false,
        )
        .await?;
        self.append(&columns, &arrays, true).await
    }
}
