//! Plans calls of DataFusion's table functions, `generate_series` and `range`.

use datafusion::catalog::TableFunctionArgs;
use datafusion::logical_expr::Expr;
use icesonde_functions::SqlType;
use sqlparser::ast::{FunctionArg, FunctionArgExpr};

use super::clause_planner::ClausePlanner;
use super::datafusion_functions::{from_arrow_expr, to_arrow_expr};
use super::error::{PlanError, Result};
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField};

const CLAUSE_NAME: &str = "a table function";

impl QueryPlanner<'_> {
    /// Plans a scan of the function's rows. Its arguments cannot name any column.
    pub(super) fn plan_table_function(
        &self,
        name: &str,
        arguments: &[FunctionArg],
    ) -> Result<RelationPlan> {
        let Some(function) = self.state.table_functions().get(&name.to_lowercase()) else {
            return Err(PlanError::mistake(
                format!("there is no table function {name}"),
                "Use changes, appends, read_csv, generate_series or UNNEST.",
            ));
        };
        let constants: Vec<_> = arguments
            .iter()
            .map(|argument| self.plan_table_function_argument(name, argument))
            .collect::<Result<_>>()?;
        let provider = function
            .create_table_provider_with_args(TableFunctionArgs::new(&constants, self.state))
            .map_err(|_| needs_constants(name))?;
        let plan = self.scan(name, provider)?;

        let mut clause = ClausePlanner::new(self, CLAUSE_NAME);
        let mut fields = Vec::new();
        for (column, field) in plan
            .schema()
            .columns()
            .into_iter()
            .zip(plan.schema().fields())
        {
            let value = from_arrow_expr(Expr::Column(column), field.data_type());
            fields.push(ScopeField {
                qualifier: vec![name.to_owned()],
                ..ScopeField::new(field.name(), clause.column_for(value))
            });
        }
        Ok(RelationPlan {
            plan: self.apply_steps(plan, clause.steps)?,
            fields,
        })
    }

    fn plan_table_function_argument(&self, name: &str, argument: &FunctionArg) -> Result<Expr> {
        let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument else {
            return Err(needs_constants(name));
        };
        let value = ClausePlanner::new(self, CLAUSE_NAME).plan(expr, &Scope::default())?;
        // DataFusion's series take their timestamps in nanoseconds.
        let value = match value.data_type {
            SqlType::Timestamp(_) => value.cast(&SqlType::Timestamp(9))?,
            SqlType::TimestampTz(_, zone) => value.cast(&SqlType::TimestampTz(9, zone))?,
            _ => value,
        };
        Ok(to_arrow_expr(&value)?.expr)
    }
}

fn needs_constants(name: &str) -> PlanError {
    PlanError::mistake(
        format!("{name} does not take these arguments"),
        format!("Give it constants, as in {name}(1, 100)."),
    )
}
