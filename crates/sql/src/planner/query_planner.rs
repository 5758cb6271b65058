//! Holds the state that lasts for the planning of one statement.

use std::cell::Cell;

use datafusion::common::Column;
use datafusion::execution::SessionState;
use icesonde_core::Cause;
use icesonde_functions::SqlType;

use super::error::{PlanError, Result};
use super::symbol::Symbol;
use super::tables::QuerySources;

/// The most tables and subqueries that a plan may have. A CTE is planned again for each use, so a
/// short text can ask for a plan of any size.
const MAX_RELATIONS: u32 = 5_000;

/// Plans the relations of one statement, and gives each column a name of its own.
pub(crate) struct QueryPlanner<'a> {
    /// DataFusion's functions and options, and the time at which the query started.
    pub(super) state: &'a SessionState,
    /// The tables and views that the statement names.
    pub(super) sources: &'a QuerySources,
    name_count: Cell<u32>,
    /// The number of tables and subqueries planned so far.
    pub(super) relation_count: Cell<u32>,
    /// Whether each time that is read from a text must be in UTC, so that its zone is known
    /// wherever it is used.
    pub(super) reads_times_in_utc: Cell<bool>,
}

impl<'a> QueryPlanner<'a> {
    /// Makes the planner for one statement, whose tables have all been opened.
    pub(crate) fn new(state: &'a SessionState, sources: &'a QuerySources) -> Self {
        Self {
            state,
            sources,
            name_count: Cell::new(0),
            relation_count: Cell::new(0),
            reads_times_in_utc: Cell::new(false),
        }
    }

    /// Returns a name that nothing else in the plan has. `hint` makes the plan easier to read.
    /// Names are numbered in the order of these calls, which `EXPLAIN` shows.
    pub(super) fn unique_name(&self, hint: &str) -> String {
        let number = self.name_count.get() + 1;
        self.name_count.set(number);
        format!("{hint}#{number}")
    }

    /// Names a new column, which the caller then defines.
    pub(super) fn new_symbol(&self, hint: &str, data_type: &SqlType) -> Symbol {
        Symbol {
            column: Column::new_unqualified(self.unique_name(hint)),
            data_type: data_type.clone(),
        }
    }

    /// Counts one more table or subquery, and fails if the plan then has too many.
    pub(super) fn count_relation(&self) -> Result<()> {
        let count = self.relation_count.get() + 1;
        self.relation_count.set(count);
        if count <= MAX_RELATIONS {
            return Ok(());
        }
        let detail = format!(
            "with each CTE written out, the query has more than {MAX_RELATIONS} tables and \
             subqueries"
        );
        Err(PlanError::new(
            Cause::TooLarge,
            detail,
            "Name each CTE fewer times.",
        ))
    }
}
