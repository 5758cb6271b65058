//! The planner's state.

use std::cell::Cell;
use std::collections::HashMap;

use datafusion::common::Column;
use datafusion::execution::SessionState;
use icesonde_core::Cause;
use icesonde_functions::SqlType;

use super::error::{PlanError, Result};
use super::symbol::Symbol;
use super::tables::QueryTable;

/// A CTE is planned again for each use, so a short text can ask for a plan of any size.
const MAX_RELATIONS: u32 = 5_000;

/// Plans one statement.
pub struct QueryPlanner<'a> {
    pub state: &'a SessionState,
    /// By their keys.
    pub tables: &'a HashMap<String, QueryTable>,
    name_count: Cell<u32>,
    pub relation_count: Cell<u32>,
    /// Whether each time that is read from a text must be in UTC, so that its zone is known wherever it is used.
    pub reads_times_in_utc: Cell<bool>,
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

    /// A name that nothing else in the plan has. `hint` makes a plan easier to read.
    pub(crate) fn unique_name(&self, hint: &str) -> String {
        self.name_count.set(self.name_count.get() + 1);
        format!("{hint}#{}", self.name_count.get())
    }

    pub(crate) fn new_symbol(&self, hint: &str, data_type: &SqlType) -> Symbol {
        Symbol {
            column: Column::new_unqualified(self.unique_name(hint)),
            data_type: data_type.clone(),
        }
    }

    pub(crate) fn count_relation(&self) -> Result<()> {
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
