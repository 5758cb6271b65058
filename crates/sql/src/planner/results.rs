//! A statement's plan and its result's columns.

use datafusion::logical_expr::LogicalPlan;
use icesonde_functions::{SqlTimeZone, SqlType};
use sqlparser::ast;

use super::datafusion_functions::to_arrow_expr;
use super::error::Result;
use super::nodes;
use super::query_planner::QueryPlanner;
use super::scope::Scope;
use super::typed::TypedExpr;

/// A plan, and the name and the SQL type of each column that it gives. An interval is given as its text.
pub struct PlannedQuery {
    pub plan: LogicalPlan,
    pub columns: Vec<(String, SqlType)>,
}

impl<'a> QueryPlanner<'a> {
    pub(crate) fn plan(&self, query: &ast::Query) -> Result<PlannedQuery> {
        let relation = match self.plan_query(query, &Scope::default()) {
            Err(failure) if *failure.problem == SqlTimeZone::mixed() => {
                self.reads_times_in_utc.set(true);
                self.relation_count.set(0);
                self.plan_query(query, &Scope::default())?
            }
            relation => relation?,
        };
        let mut exprs = Vec::new();
        let mut columns = Vec::new();
        for field in relation.fields {
            let shown = to_displayable(field.symbol.typed())?;
            exprs.push(
                self.new_symbol("result", &shown.data_type)
                    .defined_as(shown.expr),
            );
            columns.push((field.name, field.symbol.data_type));
        }
        Ok(PlannedQuery {
            plan: nodes::project(relation.plan, exprs)?,
            columns,
        })
    }
}

/// Intervals become text, which the grid and every export can hold. So do nested times in a zone other than UTC.
fn to_displayable(value: TypedExpr) -> Result<TypedExpr> {
    let has_zone =
        |data_type: &SqlType| ![SqlTimeZone::UTC, SqlTimeZone::Mixed].contains(&data_type.zone());
    if has_zone(&value.data_type) {
        let (expr, _) = to_arrow_expr(&value)?;
        return Ok(TypedExpr { expr, ..value });
    }
    let as_text = |leaf: &SqlType| {
        if leaf.is_interval() || has_zone(leaf) {
            SqlType::Varchar
        } else {
            leaf.clone()
        }
    };
    let shown_type = value.data_type.map_leaves(&as_text);
    value.cast(&shown_type)
}
