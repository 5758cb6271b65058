//! Has DataFusion compute the aggregates from which one call's value is made.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::functions_aggregate::array_agg::array_agg_udaf;
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment};
use datafusion::logical_expr::{AggregateUDF, Expr, SortExpr};

use super::clause_planner::ClausePlanner;
use super::datafusion_functions::{CoercedArguments, from_arrow_expr, wrong_types};
use super::error::{PlanError, Result};
use super::typed::TypedExpr;
use super::windows::OverClause;
use crate::execution::FrameAggregate;

/// One call of an aggregate, and what it says besides its arguments. Planning drops the modifiers
/// that cannot change its value, and may add others.
pub(super) struct AggregateCall<'c, 'a> {
    /// The name that the query calls, in lower case.
    pub name: &'c str,
    /// The clause that planned the arguments, and that takes the steps that they need.
    pub clause: &'c mut ClausePlanner<'a>,
    /// Whether equal values count once.
    pub is_distinct: bool,
    /// Whether the call has `IGNORE NULLS`.
    pub ignores_nulls: bool,
    /// The column that says which rows count, or `None` if all do.
    pub filter: Option<TypedExpr>,
    /// The order in which the aggregate is to see the rows.
    pub order: Vec<SortExpr>,
    /// The call's `OVER`, or `None` if it is over groups.
    pub window: Option<OverClause>,
    /// With no window, the aggregates that the group is to compute.
    pub aggregates: Vec<Expr>,
}

impl AggregateCall<'_, '_> {
    /// Has DataFusion compute an aggregate with the call's modifiers, and returns its value.
    pub(super) fn compute(
        &mut self,
        function: Arc<AggregateUDF>,
        arguments: Vec<TypedExpr>,
    ) -> Result<TypedExpr> {
        let arrow_types: Vec<_> = arguments
            .iter()
            .map(|argument| argument.data_type.to_arrow())
            .collect();
        let result_type = function
            .return_type(&arrow_types)
            .map_err(|_| wrong_types(self.name, &arguments))?;

        let mut guarded_arguments = Vec::new();
        for mut argument in arguments {
            // A row that FILTER leaves out must not make an argument fail.
            let is_computed = !argument.is_constant() && argument.expr.try_as_col().is_none();
            if is_computed && let Some(filter) = &self.filter {
                argument = argument.only_if(filter.clone())?;
            }
            guarded_arguments.push(argument);
        }
        let column = self.add_column(function, guarded_arguments, &result_type)?;
        Ok(from_arrow_expr(column, &result_type))
    }

    /// Adds an aggregate to the window's steps or to the group, and returns its column.
    fn add_column(
        &mut self,
        function: Arc<AggregateUDF>,
        arguments: Vec<TypedExpr>,
        result_type: &DataType,
    ) -> Result<Expr> {
        let filter = self.filter.as_ref().map(|filter| filter.expr.clone());
        if let Some(window) = &self.window {
            if !self.order.is_empty() {
                return Err(PlanError::unsupported(
                    "ORDER BY inside an aggregate over a window",
                    "Put it in OVER.",
                ));
            }
            let aggregate = FrameAggregate {
                function,
                is_distinct: self.is_distinct,
            };
            return Ok(self.clause.add_window_aggregate(
                window,
                aggregate,
                arguments,
                filter,
                result_type,
            ));
        }

        let name = self.clause.planner.unique_name(self.name);
        let call = AggregateFunction::new_udf(
            function,
            arguments
                .into_iter()
                .map(|argument| argument.expr)
                .collect(),
            self.is_distinct,
            filter.map(Box::new),
            self.order.clone(),
            self.ignores_nulls.then_some(NullTreatment::IgnoreNulls),
        );
        self.aggregates
            .push(Expr::AggregateFunction(call).alias(&name));
        Ok(Expr::Column(Column::new_unqualified(name)))
    }

    /// Computes DataFusion's aggregate of this name, for which the rows' order does not matter.
    pub(super) fn unordered(&mut self, name: &str, arguments: Vec<TypedExpr>) -> Result<TypedExpr> {
        self.order.clear();
        self.compute(self.datafusion_aggregate(name)?, arguments)
    }

    /// Computes an [unordered](Self::unordered) aggregate for which it does not matter either
    /// whether a value comes twice. Its result has the argument's type.
    pub(super) fn ignoring_duplicates(
        &mut self,
        name: &str,
        value: TypedExpr,
    ) -> Result<TypedExpr> {
        self.is_distinct = false;
        let data_type = value.data_type.clone();
        let expr = self.unordered(name, vec![value])?.expr;
        Ok(TypedExpr { expr, data_type })
    }

    /// Computes the array of the values, with their nulls and in the call's order. It is null for
    /// no rows.
    pub(super) fn collect(&mut self, value: TypedExpr) -> Result<TypedExpr> {
        let is_distinct = std::mem::take(&mut self.is_distinct);
        let data_type = value.data_type.clone().array();
        let expr = self.compute(array_agg_udaf(), vec![value])?.expr;
        let values = TypedExpr { expr, data_type };
        if is_distinct {
            TypedExpr::call("array_distinct", vec![values])
        } else {
            Ok(values)
        }
    }

    /// Computes the array of the values that are not null. It is null if there are none.
    pub(super) fn collect_non_null(&mut self, mut value: TypedExpr) -> Result<TypedExpr> {
        if let Some(filter) = &self.filter {
            value = value.only_if(filter.clone())?;
        }
        let value = self.clause.column_for(value).typed();
        self.filter = Some(self.clause.column_for(value.is_not_null()).typed());
        self.collect(value)
    }

    /// Plans an aggregate that only DataFusion has.
    pub(super) fn plan_datafusion_aggregate(
        &mut self,
        arguments: &[TypedExpr],
    ) -> Result<TypedExpr> {
        if !["string_agg", "bit_xor", "percentile_cont"].contains(&self.name) {
            self.refuse_distinct()?;
        }
        let function = self.datafusion_aggregate(self.name)?;
        let CoercedArguments { exprs, fields } =
            CoercedArguments::new(&*function, self.name, arguments)?;
        let result_field = function
            .return_field(&fields)
            .map_err(|_| wrong_types(self.name, arguments))?;

        let coerced = exprs
            .into_iter()
            .zip(arguments)
            .map(|(expr, argument)| TypedExpr {
                expr,
                data_type: argument.data_type.clone(),
            })
            .collect();
        let column = self.add_column(function, coerced, result_field.data_type())?;
        Ok(from_arrow_expr(column, result_field.data_type()))
    }

    /// Fails if the call has `DISTINCT`.
    pub(super) fn refuse_distinct(&self) -> Result<()> {
        if self.is_distinct {
            return Err(PlanError::unsupported(
                &format!("DISTINCT in {}", self.name),
                "Select the distinct values in an inner query.",
            ));
        }
        Ok(())
    }

    fn datafusion_aggregate(&self, name: &str) -> Result<Arc<AggregateUDF>> {
        let functions = self.clause.planner.state.aggregate_functions();
        functions.get(name).cloned().ok_or_else(|| {
            PlanError::unsupported(&format!("the aggregate {name}"), "Run the query in Trino.")
        })
    }
}
