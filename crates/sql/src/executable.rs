//! Turns a parsed query into a physical plan that is ready to run.

use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion::physical_plan::ExecutionPlan;
use icesonde_core::sql_text::SqlError;
use icesonde_core::{Cause, Problem};
use icesonde_dialect::query::ParsedQuery;
use sqlparser::ast::Statement;

use crate::errors::to_sql_error;
use crate::optimizer::{optimize, with_limited_filters};
use crate::planner::{PlannedQuery, QueryPlanner, QuerySources, ResultColumn};
use crate::remote_scan::share_whole_scans;
use crate::top_k;

/// A query that has been planned and optimized, and whose scans the scanner has planned too.
pub(crate) struct ExecutableQuery {
    /// The operators that give the rows.
    pub plan: Arc<dyn ExecutionPlan>,
    /// The name and the SQL type of each of the plan's columns.
    pub columns: Vec<ResultColumn>,
}

/// Plans a query, or the query inside an `EXPLAIN`.
pub(crate) async fn plan_executable(
    query: &ParsedQuery,
    sources: &QuerySources,
    state: &SessionState,
) -> Result<ExecutableQuery, SqlError> {
    let statement = match &query.statement {
        Statement::Explain { statement, .. } => statement,
        statement => statement,
    };
    let Statement::Query(syntax) = statement else {
        return Err(Problem::new(Cause::BadInput, "only queries run here").into());
    };

    let planned = QueryPlanner::new(state, sources).plan(syntax);
    let PlannedQuery { plan, columns } = planned.map_err(|error| SqlError {
        problem: *error.problem,
        span: error.span.map(|span| query.text_span(span)),
    })?;
    let optimized = optimize(plan, state).map_err(to_sql_error)?;
    top_k::order_scan_for_sort(&optimized);

    let plan = state
        .query_planner()
        .create_physical_plan(&optimized, state)
        .await
        .map_err(to_sql_error)?;
    let plan = with_limited_filters(plan).map_err(to_sql_error)?;
    top_k::connect_sort_to_scan(&plan);
    share_whole_scans(&plan, false);
    Ok(ExecutableQuery { plan, columns })
}
