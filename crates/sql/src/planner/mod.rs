//! From a query's syntax to a DataFusion plan that gives Trino's answer.
//!
//! DataFusion's own planner follows PostgreSQL in its names, types and subqueries. This one resolves names as Trino
//! does, gives each expression Trino's type, and leaves DataFusion only joins, groups, windows and sorts over columns
//! with names of their own. What it does not know, it refuses. Start at `queries.rs`.

mod aggregates;
mod calls;
mod columns;
mod conditions;
mod datafusion_functions;
mod error;
mod expressions;
mod from;
mod grouping;
mod joins;
mod lambdas;
mod lateral;
mod literals;
mod nodes;
mod predicates;
mod queries;
mod scope;
mod select;
mod select_items;
mod set_operations;
mod steps;
mod subqueries;
mod typed;
mod windows;
mod zones;

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::Column;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use icesonde_core::Cause;
use icesonde_functions::{SqlTimeZone, SqlType};
use sqlparser::ast;

pub use self::calls::function_names;
pub use self::error::PlanError;
use self::scope::{Scope, Symbol};
use self::typed::TypedExpr;
use crate::table::ScannedTable;

type Result<T> = std::result::Result<T, PlanError>;

/// A CTE is planned again for each use, so a short text can ask for a plan of any size.
const MAX_RELATIONS: u32 = 5_000;

/// A table or some files that a query names.
pub struct QueryTable {
    /// As the query writes it.
    pub name: Vec<String>,
    pub columns: Vec<TableColumn>,
    pub scanned: Arc<ScannedTable>,
}

/// A name for a column of [`QueryTable::scanned`].
pub struct TableColumn {
    pub name: String,
    /// Its place in the scanned schema.
    pub place: usize,
    pub data_type: SqlType,
    /// `*` leaves it out.
    pub is_hidden: bool,
}

impl TableColumn {
    /// The type that the scan gives, in which an interval is still its text.
    pub(crate) fn scanned_type(&self) -> SqlType {
        self.data_type.map_leaves(&|leaf| {
            if *leaf == SqlType::StoredInterval {
                SqlType::Varchar
            } else {
                leaf.clone()
            }
        })
    }
}

/// A plan, and the name and the SQL type of each column that it gives. An interval is given as its text.
pub struct PlannedQuery {
    pub plan: LogicalPlan,
    pub columns: Vec<(String, SqlType)>,
}

/// Plans one statement.
pub struct QueryPlanner<'a> {
    state: &'a SessionState,
    /// By their keys.
    tables: &'a HashMap<String, QueryTable>,
    name_count: Cell<u32>,
    relation_count: Cell<u32>,
    /// Whether each time that is read from a text must be in UTC, so that its zone is known wherever it is used.
    reads_times_in_utc: Cell<bool>,
}

impl<'a> QueryPlanner<'a> {
    pub(crate) fn new(state: &'a SessionState, tables: &'a HashMap<String, QueryTable>) -> Self {
        Self {
            state,
            tables,
            name_count: Cell::new(0),
            relation_count: Cell::new(0),
            reads_times_in_utc: Cell::new(false),
        }
    }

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

    /// A name that nothing else in the plan has. `hint` makes a plan easier to read.
    fn unique_name(&self, hint: &str) -> String {
        self.name_count.set(self.name_count.get() + 1);
        format!("{hint}#{}", self.name_count.get())
    }

    fn new_symbol(&self, hint: &str, data_type: &SqlType) -> Symbol {
        Symbol {
            column: Column::new_unqualified(self.unique_name(hint)),
            data_type: data_type.clone(),
        }
    }

    fn count_relation(&self) -> Result<()> {
        if self.relation_count.replace(self.relation_count.get() + 1) < MAX_RELATIONS {
            return Ok(());
        }
        let detail = format!(
            "with each CTE written out, the query has more than {MAX_RELATIONS} tables and subqueries"
        );
        Err(PlanError::new(
            Cause::TooLarge,
            detail,
            "Name each CTE fewer times.",
        ))
    }
}

/// Intervals become text, which the grid and every export can hold. So do nested times in a zone other than UTC.
fn to_displayable(value: TypedExpr) -> Result<TypedExpr> {
    let has_zone =
        |data_type: &SqlType| ![SqlTimeZone::UTC, SqlTimeZone::Mixed].contains(&data_type.zone());
    if has_zone(&value.data_type) {
        let (expr, _) = datafusion_functions::to_arrow_expr(&value)?;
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
