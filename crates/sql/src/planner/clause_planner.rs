//! Holds the state that lasts for the planning of one clause.

use datafusion::logical_expr::Expr;
use sqlparser::ast;

use super::grouping::Grouping;
use super::query_planner::QueryPlanner;
use super::steps::PlanStep;
use super::symbol::Symbol;
use super::typed::TypedExpr;

/// Plans the expressions of one clause, and collects the steps that they need.
pub(super) struct ClausePlanner<'a> {
    /// The planner of the whole statement, which makes names and plans subqueries.
    pub planner: &'a QueryPlanner<'a>,
    /// The clause as an error message names it, such as `WHERE`.
    pub name: &'static str,
    /// What must be added to the clause's input, in order, before its expressions can be computed.
    pub steps: Vec<PlanStep>,
    /// The query's grouping, or `None` where no aggregate may stand.
    pub grouping: Option<Grouping>,
    /// The windows that have names, or `None` where no window function may stand.
    pub windows: Option<&'a [ast::NamedWindowDefinition]>,
    /// The items whose aliases are tried for a name that is no column's.
    pub select_items: &'a [ast::SelectItem],
}

impl<'a> ClausePlanner<'a> {
    /// Makes the planner for a clause that allows no aggregate, window function or alias.
    pub(super) fn new(planner: &'a QueryPlanner<'a>, name: &'static str) -> Self {
        Self {
            planner,
            name,
            steps: Vec::new(),
            grouping: None,
            windows: None,
            select_items: &[],
        }
    }

    /// Returns a column that holds the value, and adds a step to compute it unless it is one.
    pub(super) fn column_for(&mut self, value: TypedExpr) -> Symbol {
        if let Expr::Column(column) = value.expr {
            return Symbol {
                column,
                data_type: value.data_type,
            };
        }
        let symbol = self.planner.new_symbol("value", &value.data_type);
        self.steps
            .push(PlanStep::Compute(symbol.defined_as(value.expr)));
        symbol
    }
}
