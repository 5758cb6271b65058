//! DataFusion's table functions.

use datafusion::catalog::TableFunctionArgs;
use datafusion::logical_expr::Expr;
use icesonde_functions::SqlType;
use sqlparser::ast::{FunctionArg, FunctionArgExpr};

use super::clause_planner::ClausePlanner;
use super::datafusion_functions::{from_arrow_expr, to_arrow_expr};
use super::error::{PlanError, Result};
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField};

impl QueryPlanner<'_> {
    /// DataFusion's `generate_series` and `range`.
    pub(crate) fn plan_table_function(
        &self,
        name: &str,
        arguments: &[FunctionArg],
    ) -> Result<RelationPlan> {
        let function = self
            .state
            .table_functions()
            .get(&name.to_lowercase())
            .ok_or_else(|| {
                PlanError::mistake(
                    format!("there is no table function {name}"),
                    "Use changes, appends, read_csv, generate_series or UNNEST.",
                )
            })?;
        let wrong = || {
            PlanError::mistake(
                format!("{name} does not take these arguments"),
                format!("Give it constants, as in {name}(1, 100)."),
            )
        };
        let constant = |argument: &FunctionArg| {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument else {
                return Err(wrong());
            };
            let value =
                ClausePlanner::new(self, "a table function").plan(expr, &Scope::default())?;
            let value = match value.data_type {
                SqlType::Timestamp(_) => value.cast(&SqlType::Timestamp(9))?,
                SqlType::TimestampTz(_, zone) => value.cast(&SqlType::TimestampTz(9, zone))?,
                _ => value,
            };
            Ok(to_arrow_expr(&value)?.0)
        };
        let constants: Vec<_> = arguments.iter().map(constant).collect::<Result<_>>()?;
        let provider = function
            .create_table_provider_with_args(TableFunctionArgs::new(&constants, self.state))
            .map_err(|_| wrong())?;
        let plan = self.scan(name, provider)?;
        let mut clause = ClausePlanner::new(self, "a table function");
        let field = |(column, field): (_, &datafusion::arrow::datatypes::FieldRef)| ScopeField {
            qualifier: vec![name.to_owned()],
            ..ScopeField::new(
                field.name(),
                clause.column_for(from_arrow_expr(Expr::Column(column), field.data_type())),
            )
        };
        let fields = plan
            .schema()
            .columns()
            .into_iter()
            .zip(plan.schema().fields())
            .map(field)
            .collect();
        Ok(RelationPlan {
            plan: self.apply_steps(plan, clause.steps)?,
            fields,
        })
    }
}
