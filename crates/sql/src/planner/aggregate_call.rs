//! One call of an aggregate.

use std::sync::Arc;

use datafusion::functions_aggregate::array_agg::array_agg_udaf;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{AggregateUDF, Expr, SortExpr};

use super::clause_planner::ClausePlanner;
use super::datafusion_functions::{CoercedArguments, from_arrow_expr, mismatch};
use super::error::{PlanError, Result};
use super::query_planner::QueryPlanner;
use super::typed::TypedExpr;
use super::windows::OverClause;

/// One call, and what it says besides its arguments.
pub(crate) struct AggregateCall<'c, 'a> {
    pub name: &'c str,
    /// It plans the arguments, and takes the steps that they need.
    pub clause: &'c mut ClausePlanner<'a>,
    pub is_distinct: bool,
    pub ignores_nulls: bool,
    pub filter: Option<TypedExpr>,
    pub order: Vec<SortExpr>,
    pub window: Option<OverClause>,
    /// With no window, the aggregates that the group is to compute.
    pub aggregates: Vec<Expr>,
}

impl AggregateCall<'_, '_> {
    /// Has DataFusion compute an aggregate, and gives its column.
    pub(crate) fn compute(
        &mut self,
        function: Arc<AggregateUDF>,
        arguments: Vec<TypedExpr>,
    ) -> Result<TypedExpr> {
        let arrow_types: Vec<_> = arguments
            .iter()
            .map(|argument| argument.data_type.to_arrow())
            .collect();
        let result = function
            .return_type(&arrow_types)
            .map_err(|_| mismatch(self.name, &arguments))?;
        let mut exprs = Vec::new();
        for argument in arguments {
            // A row that FILTER leaves out must not make an argument fail.
            let guard = self
                .filter
                .clone()
                .filter(|_| !argument.is_constant() && argument.expr.try_as_col().is_none());
            exprs.push(match guard {
                Some(filter) => argument.only_if(filter)?,
                None => argument,
            });
        }
        let column = self.add_column(function, exprs, &result)?;
        Ok(from_arrow_expr(column, &result))
    }

    fn add_column(
        &mut self,
        function: Arc<AggregateUDF>,
        arguments: Vec<TypedExpr>,
        result: &datafusion::arrow::datatypes::DataType,
    ) -> Result<Expr> {
        if let Some(window) = &self.window {
            if !self.order.is_empty() {
                return Err(PlanError::unsupported(
                    "ORDER BY inside an aggregate over a window",
                    "Put it in OVER.",
                ));
            }
            return self.clause.aggregate_over(
                window,
                function,
                arguments,
                self.is_distinct,
                self.filter.clone(),
                result,
            );
        }
        let name = self.clause.planner.unique_name(self.name);
        let filter = self
            .filter
            .as_ref()
            .map(|filter| filter.expr.clone().into());
        let nulls = self
            .ignores_nulls
            .then_some(datafusion::logical_expr::expr::NullTreatment::IgnoreNulls);
        let exprs = arguments
            .into_iter()
            .map(|argument| argument.expr)
            .collect();
        let call = AggregateFunction::new_udf(
            function,
            exprs,
            self.is_distinct,
            filter,
            self.order.clone(),
            nulls,
        );
        self.aggregates
            .push(Expr::AggregateFunction(call).alias(&name));
        Ok(Expr::Column(datafusion::common::Column::new_unqualified(
            name,
        )))
    }

    /// One of DataFusion's aggregates, for which the order of the rows does not matter.
    pub(crate) fn unordered(&mut self, name: &str, arguments: Vec<TypedExpr>) -> Result<TypedExpr> {
        self.order.clear();
        self.compute(self.clause.planner.datafusion_aggregate(name)?, arguments)
    }

    /// One for which it does not matter either whether a value comes twice. Its result has the argument's type.
    pub(crate) fn ignoring_duplicates(
        &mut self,
        name: &str,
        value: TypedExpr,
    ) -> Result<TypedExpr> {
        self.is_distinct = false;
        let data_type = value.data_type.clone();
        Ok(TypedExpr {
            data_type,
            ..self.unordered(name, vec![value])?
        })
    }

    /// An aggregate that only DataFusion has.
    pub(crate) fn plan_datafusion_aggregate(
        &mut self,
        arguments: &[TypedExpr],
    ) -> Result<TypedExpr> {
        if self.is_distinct && !["string_agg", "bit_xor", "percentile_cont"].contains(&self.name) {
            return Err(PlanError::unsupported(
                &format!("DISTINCT in {}", self.name),
                "Select the distinct values in an inner query.",
            ));
        }
        let function = self.clause.planner.datafusion_aggregate(self.name)?;
        let CoercedArguments { exprs, fields } =
            CoercedArguments::new(&*function, self.name, arguments)?;
        let result = function
            .return_field(&fields)
            .map_err(|_| mismatch(self.name, arguments))?
            .data_type()
            .clone();
        let coerced = exprs
            .into_iter()
            .zip(arguments)
            .map(|(expr, own)| TypedExpr {
                expr,
                data_type: own.data_type.clone(),
            });
        Ok(from_arrow_expr(
            self.add_column(function, coerced.collect(), &result)?,
            &result,
        ))
    }

    /// With its nulls, and in the call's order. It is null for no rows.
    pub(crate) fn collect(&mut self, value: TypedExpr) -> Result<TypedExpr> {
        let is_distinct = std::mem::take(&mut self.is_distinct);
        let data_type = value.data_type.clone().array();
        let values = TypedExpr {
            data_type,
            ..self.compute(array_agg_udaf(), vec![value])?
        };
        if is_distinct {
            TypedExpr::call("array_distinct", vec![values])
        } else {
            Ok(values)
        }
    }

    pub(crate) fn collect_non_null(&mut self, value: TypedExpr) -> Result<TypedExpr> {
        let value = match self.filter.clone() {
            Some(filter) => value.only_if(filter)?,
            None => value,
        };
        let value = self.clause.column_for(value).typed();
        self.filter = Some(self.clause.column_for(value.is_not_null()).typed());
        self.collect(value)
    }
}

impl QueryPlanner<'_> {
    fn datafusion_aggregate(&self, name: &str) -> Result<Arc<AggregateUDF>> {
        let function = self.state.aggregate_functions().get(name).cloned();
        function.ok_or_else(|| {
            PlanError::unsupported(&format!("the aggregate {name}"), "Run the query in Trino.")
        })
    }
}
