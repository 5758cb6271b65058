//! Aggregate functions, over groups and over windows. Each is made from one of DataFusion's, or from [`Pick`].

use datafusion::logical_expr::Expr;
use sqlparser::ast;
use sqlparser::ast::{
    DuplicateTreatment, FunctionArgumentClause, FunctionArguments, NullTreatment,
};

use super::aggregate_call::AggregateCall;
use super::aggregate_functions;
use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::scope::Scope;
use super::syntax::arguments_of;
use super::typed::TypedExpr;
use super::windows::OverClause;

impl ClausePlanner<'_> {
    pub(crate) fn plan_aggregate(
        &mut self,
        name: &str,
        function: &ast::Function,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        if let Some(over) = &function.over {
            let window = self.plan_over_clause(over, scope)?;
            return self.without_windows(|clause| {
                clause
                    .plan_aggregate_call(name, function, Some(window), scope)
                    .map(|(result, _)| result)
            });
        }
        let Some(grouping) = &mut self.grouping else {
            let remedy = "Aggregate in an inner query, or test an aggregate in HAVING.";
            return Err(PlanError::mistake(
                format!("the aggregate {name} cannot stand in {}", self.name),
                remedy,
            ));
        };
        let mut inner = ClausePlanner::new(self.planner, "another aggregate");
        let (result, aggregates) =
            inner.plan_aggregate_call(name, function, None, &grouping.scope)?;
        if aggregates
            .iter()
            .any(|aggregate| aggregate.contains_outer() && !aggregate.any_column_refs())
        {
            return Err(PlanError::unsupported(
                "an aggregate of only an outer query's columns",
                "Compute it in that query.",
            ));
        }
        grouping.steps.extend(inner.steps);
        grouping.aggregates.extend(aggregates);
        grouping.remember(&ast::Expr::Function(function.clone()), &result);
        Ok(result)
    }

    fn plan_aggregate_call(
        &mut self,
        name: &str,
        function: &ast::Function,
        window: Option<OverClause>,
        scope: &Scope,
    ) -> Result<(TypedExpr, Vec<Expr>)> {
        let mut arguments = self.plan_all(arguments_of(function)?, scope)?;
        let mut order = &function.within_group[..];
        let mut nulls = function.null_treatment;
        let mut is_distinct = false;
        if let FunctionArguments::List(list) = &function.args {
            is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
            for clause in &list.clauses {
                match clause {
                    FunctionArgumentClause::OrderBy(keys) => order = keys,
                    FunctionArgumentClause::IgnoreOrRespectNulls(treatment) => {
                        nulls = Some(*treatment)
                    }
                    other => {
                        return Err(PlanError::unsupported(
                            &format!("{other} in an aggregate"),
                            "Leave it out.",
                        ));
                    }
                }
            }
        }
        // As in percentile_cont(0.5) WITHIN GROUP (ORDER BY x), where x is the first argument.
        if let (false, [key]) = (
            aggregate_functions::NAMES.contains(&name),
            &function.within_group[..],
        ) {
            arguments.insert(0, self.plan(&key.expr, scope)?);
        }
        let order = self.plan_sort_keys(order, scope)?;
        let filter = function
            .filter
            .as_ref()
            .map(|filter| self.plan_condition(filter, scope, "FILTER"))
            .transpose()?;
        let filter = filter.map(|filter| self.column_for(filter).typed());
        let ignores_nulls = nulls == Some(NullTreatment::IgnoreNulls);
        let mut call = AggregateCall {
            name,
            clause: self,
            is_distinct,
            ignores_nulls,
            filter,
            order,
            window,
            aggregates: Vec::new(),
        };
        let result = if aggregate_functions::NAMES.contains(&name) {
            call.plan_trino_aggregate(arguments)?
        } else {
            call.plan_datafusion_aggregate(&arguments)?
        };
        Ok((result, call.aggregates))
    }
}
