//! Plans a call of an aggregate, over groups or over a window, from its syntax.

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

/// A call of an aggregate that has been planned.
struct PlannedAggregate {
    /// The call's value, as an expression over the columns of DataFusion's aggregates.
    value: TypedExpr,
    /// Those aggregates, for the group to compute. Over a window they are steps, and not here.
    aggregates: Vec<Expr>,
}

/// What a call says besides its arguments and its `FILTER`.
struct AggregateModifiers<'a> {
    is_distinct: bool,
    order_by: &'a [ast::OrderByExpr],
    null_treatment: Option<NullTreatment>,
}

impl<'a> AggregateModifiers<'a> {
    /// What stands inside the call's brackets replaces what follows them.
    fn read(function: &'a ast::Function) -> Result<Self> {
        let mut modifiers = Self {
            is_distinct: false,
            order_by: &function.within_group,
            null_treatment: function.null_treatment,
        };
        let FunctionArguments::List(list) = &function.args else {
            return Ok(modifiers);
        };

        modifiers.is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        for clause in &list.clauses {
            match clause {
                FunctionArgumentClause::OrderBy(keys) => modifiers.order_by = keys,
                FunctionArgumentClause::IgnoreOrRespectNulls(treatment) => {
                    modifiers.null_treatment = Some(*treatment)
                }
                other => {
                    return Err(PlanError::unsupported(
                        &format!("{other} in an aggregate"),
                        "Leave it out.",
                    ));
                }
            }
        }
        Ok(modifiers)
    }
}

impl ClausePlanner<'_> {
    /// Plans a call of an aggregate. Without `OVER` it is added to the clause's grouping, and fails
    /// in a clause that has none.
    pub(super) fn plan_aggregate(
        &mut self,
        name: &str,
        function: &ast::Function,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        if let Some(over) = &function.over {
            let window = self.plan_over_clause(over, scope)?;
            let planned = self.without_windows(|clause| {
                clause.plan_aggregate_call(name, function, Some(window), scope)
            })?;
            return Ok(planned.value);
        }
        let Some(grouping) = &mut self.grouping else {
            return Err(PlanError::mistake(
                format!("the aggregate {name} is not allowed in {}", self.name),
                "Aggregate in an inner query, or test an aggregate in HAVING.",
            ));
        };

        let mut argument_clause = ClausePlanner::new(self.planner, "another aggregate");
        let PlannedAggregate { value, aggregates } =
            argument_clause.plan_aggregate_call(name, function, None, &grouping.scope)?;
        let has_only_outer_columns =
            |aggregate: &Expr| aggregate.contains_outer() && !aggregate.any_column_refs();
        if aggregates.iter().any(has_only_outer_columns) {
            return Err(PlanError::unsupported(
                "an aggregate of only an outer query's columns",
                "Compute it in that query.",
            ));
        }

        grouping.steps.extend(argument_clause.steps);
        grouping.aggregates.extend(aggregates);
        grouping.remember(&ast::Expr::Function(function.clone()), &value);
        Ok(value)
    }

    fn plan_aggregate_call(
        &mut self,
        name: &str,
        function: &ast::Function,
        window: Option<OverClause>,
        scope: &Scope,
    ) -> Result<PlannedAggregate> {
        let is_ours = aggregate_functions::NAMES.contains(&name);
        let mut arguments = self.plan_all(arguments_of(function)?, scope)?;
        let modifiers = AggregateModifiers::read(function)?;
        // In percentile_cont(0.5) WITHIN GROUP (ORDER BY x), DataFusion's first argument is x.
        if !is_ours && let [key] = &function.within_group[..] {
            arguments.insert(0, self.plan(&key.expr, scope)?);
        }
        let order = self.plan_sort_keys(modifiers.order_by, scope)?;
        let filter = match &function.filter {
            Some(condition) => {
                let condition = self.plan_condition(condition, scope, "FILTER")?;
                Some(self.column_for(condition).typed())
            }
            None => None,
        };

        let mut call = AggregateCall {
            name,
            clause: self,
            is_distinct: modifiers.is_distinct,
            ignores_nulls: modifiers.null_treatment == Some(NullTreatment::IgnoreNulls),
            filter,
            order,
            window,
            aggregates: Vec::new(),
        };
        let value = if is_ours {
            call.plan_trino_aggregate(arguments)?
        } else {
            call.plan_datafusion_aggregate(&arguments)?
        };
        Ok(PlannedAggregate {
            value,
            aggregates: call.aggregates,
        })
    }
}
