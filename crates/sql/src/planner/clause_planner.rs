//! The state of planning one clause.

use datafusion::logical_expr::Expr;
use sqlparser::ast;

use super::grouping::Grouping;
use super::query_planner::QueryPlanner;
use super::steps::PlanStep;
use super::symbol::Symbol;
use super::typed::TypedExpr;

/// Plans the expressions of one clause, and collects what they need.
pub struct ClausePlanner<'a> {
    pub planner: &'a QueryPlanner<'a>,
    /// As a message names it.
    pub name: &'static str,
    pub steps: Vec<PlanStep>,
    /// Set where aggregates may stand.
    pub grouping: Option<Grouping>,
    /// Set where window functions may stand, to the windows that have names.
    pub windows: Option<&'a [ast::NamedWindowDefinition]>,
    /// Their aliases are tried for a name that is no column's.
    pub select_items: &'a [ast::SelectItem],
}

impl<'a> ClausePlanner<'a> {
    pub(crate) fn new(planner: &'a QueryPlanner<'a>, name: &'static str) -> Self {
        Self {
            planner,
            name,
            steps: Vec::new(),
            grouping: None,
            windows: None,
            select_items: &[],
        }
    }

    /// A column that holds the value.
    pub(crate) fn column_for(&mut self, value: TypedExpr) -> Symbol {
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
