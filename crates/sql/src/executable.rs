//! From a parsed query to a physical plan.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion::physical_plan::ExecutionPlan;
use icesonde_core::sql_text::SqlError;
use icesonde_core::{Cause, Problem};
use icesonde_dialect::query::ParsedQuery;
use icesonde_functions::SqlType;
use sqlparser::ast::Statement;

use crate::errors::to_sql_error;
use crate::optimizer::{optimize, with_limited_filters};
use crate::planner::{PlannedQuery, QueryPlanner, QueryTable};
use crate::top_k;

type Result<T> = std::result::Result<T, SqlError>;

/// The plan, and the name and the type of each of its columns.
pub(crate) async fn plan_executable(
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
