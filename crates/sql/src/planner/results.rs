//! Plans a whole statement, and gives its result the form in which the page shows it.

use datafusion::logical_expr::LogicalPlan;
use icesonde_functions::{SqlTimeZone, SqlType};
use sqlparser::ast;

use super::datafusion_functions::to_arrow_expr;
use super::error::Result;
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::Scope;
use super::typed::TypedExpr;

/// The logical plan of a statement.
pub(crate) struct PlannedQuery {
    /// The plan, not yet optimized. It gives an interval as its text.
    pub plan: LogicalPlan,
    /// The name and the SQL type of each of the plan's columns.
    pub columns: Vec<ResultColumn>,
}

/// A column of a query's result.
pub(crate) struct ResultColumn {
    /// The name that the user sees, which another column may have too.
    pub name: String,
    /// The type in SQL, before intervals become text.
    pub data_type: SqlType,
}

impl QueryPlanner<'_> {
    /// Plans the outermost query. If it needs the zone of a time that may be in any, it is planned
    /// again with every time that is parsed from a text held to UTC.
    pub(crate) fn plan(&self, query: &ast::Query) -> Result<PlannedQuery> {
        let relation = match self.plan_query(query, &Scope::default()) {
            Err(error) if *error.problem == SqlTimeZone::mixed_zones_problem() => {
                self.reads_times_in_utc.set(true);
                self.relation_count.set(0);
                self.plan_query(query, &Scope::default())?
            }
            relation => relation?,
        };

        let mut exprs = Vec::new();
        let mut columns = Vec::new();
        for field in relation.fields {
            let value = to_displayable(field.symbol.typed())?;
            let symbol = self.new_symbol("result", &value.data_type);
            exprs.push(symbol.defined_as(value.expr));
            columns.push(ResultColumn {
                name: field.name,
                data_type: field.symbol.data_type,
            });
        }
        Ok(PlannedQuery {
            plan: nodes::project(relation.plan, exprs)?,
            columns,
        })
    }
}

/// Converts a value to what the grid and every export can hold. Intervals become text, and so do
/// nested times in a zone other than UTC.
fn to_displayable(value: TypedExpr) -> Result<TypedExpr> {
    let has_zone =
        |data_type: &SqlType| ![SqlTimeZone::UTC, SqlTimeZone::Mixed].contains(&data_type.zone());
    if has_zone(&value.data_type) {
        let expr = to_arrow_expr(&value)?.expr;
        return Ok(TypedExpr { expr, ..value });
    }

    let displayed_type = value.data_type.map_leaves(&|leaf| {
        if leaf.is_interval() || has_zone(leaf) {
            SqlType::Varchar
        } else {
            leaf.clone()
        }
    });
    value.cast(&displayed_type)
}
