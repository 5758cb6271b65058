//! Aggregate functions, over groups and over windows. Each is made from one of DataFusion's, or from [`Pick`].

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::functions_aggregate::array_agg::array_agg_udaf;
use datafusion::functions_aggregate::average::avg_udaf;
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::{AggregateUDF, Expr, SortExpr, lit};
use icesonde_functions::{ComparisonOperator, SqlType};
use sqlparser::ast;
use sqlparser::ast::{
    DuplicateTreatment, FunctionArgumentClause, FunctionArguments, NullTreatment,
};

use super::calls::{arguments_of, wrong_arguments};
use super::datafusion_functions::{CoercedArguments, from_arrow_expr, mismatch};
use super::expressions::ClausePlanner;
use super::scope::Scope;
use super::typed::TypedExpr;
use super::windows::OverClause;
use super::{PlanError, QueryPlanner, Result};
use crate::execution::Pick;

pub(crate) const NAMES: [&str; 43] = [
    "any_value",
    "approx_count_distinct",
    "approx_distinct",
    "approx_percentile",
    "arbitrary",
    "array_agg",
    "avg",
    "bitwise_and_agg",
    "bitwise_or_agg",
    "bool_and",
    "bool_or",
    "collect_list",
    "collect_set",
    "corr",
    "count",
    "count_if",
    "covar_pop",
    "covar_samp",
    "every",
    "geometric_mean",
    "histogram",
    "listagg",
    "map_agg",
    "map_union",
    "max",
    "max_by",
    "mean",
    "median",
    "min",
    "min_by",
    "multimap_agg",
    "regr_intercept",
    "regr_slope",
    "stddev",
    "stddev_pop",
    "stddev_samp",
    "sum",
    "var",
    "var_pop",
    "var_population",
    "var_samp",
    "var_sample",
    "variance",
];
/// A sum of decimals with more digits than this may not fit 128 bits.
const MAX_SAFE_SUM_DIGITS: u8 = 28;

impl QueryPlanner<'_> {
    pub(super) fn is_aggregate(&self, name: &str) -> bool {
        NAMES.contains(&name)
            || (name != "grouping" && self.state.aggregate_functions().contains_key(name))
    }

    fn datafusion_aggregate(&self, name: &str) -> Result<Arc<AggregateUDF>> {
        let function = self.state.aggregate_functions().get(name).cloned();
        function.ok_or_else(|| {
            PlanError::unsupported(&format!("the aggregate {name}"), "Run the query in Trino.")
        })
    }
}

/// One call, and what it says besides its arguments.
struct AggregateCall<'c, 'a> {
    name: &'c str,
    /// It plans the arguments, and takes the steps that they need.
    clause: &'c mut ClausePlanner<'a>,
    is_distinct: bool,
    ignores_nulls: bool,
    filter: Option<TypedExpr>,
    order: Vec<SortExpr>,
    window: Option<OverClause>,
    /// With no window, the aggregates that the group is to compute.
    aggregates: Vec<Expr>,
}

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
        if let (false, [key]) = (NAMES.contains(&name), &function.within_group[..]) {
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
        let result = if NAMES.contains(&name) {
            call.plan_trino_aggregate(arguments)?
        } else {
            call.plan_datafusion_aggregate(&arguments)?
        };
        Ok((result, call.aggregates))
    }
}

impl AggregateCall<'_, '_> {
    /// Has DataFusion compute an aggregate, and gives its column.
    fn compute(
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
    fn unordered(&mut self, name: &str, arguments: Vec<TypedExpr>) -> Result<TypedExpr> {
        self.order.clear();
        self.compute(self.clause.planner.datafusion_aggregate(name)?, arguments)
    }

    /// One for which it does not matter either whether a value comes twice. Its result has the argument's type.
    fn ignoring_duplicates(&mut self, name: &str, value: TypedExpr) -> Result<TypedExpr> {
        self.is_distinct = false;
        let data_type = value.data_type.clone();
        Ok(TypedExpr {
            data_type,
            ..self.unordered(name, vec![value])?
        })
    }

    fn plan_trino_aggregate(&mut self, arguments: Vec<TypedExpr>) -> Result<TypedExpr> {
        let name = self.name;
        let double = |value: &TypedExpr| value.clone().coerce_to(&SqlType::Double, name);
        let key = |call: &Self, value: &TypedExpr| {
            if call.is_distinct {
                value.clone().into_key("DISTINCT")
            } else {
                Ok(value.clone())
            }
        };
        match (name, &arguments[..]) {
            ("count", []) if !self.is_distinct => {
                self.unordered("count", vec![TypedExpr::bigint(1)])
            }
            ("count", [value]) => self.unordered("count", vec![key(self, value)?]),
            ("count_if", [condition]) => self.unordered(
                "count",
                vec![TypedExpr::bigint(1).only_if(condition.clone())?],
            ),
            ("approx_distinct" | "approx_count_distinct", [value] | [value, _]) => {
                self.is_distinct = true;
                self.unordered("count", vec![key(self, value)?])
            }
            ("sum", [value]) => self.sum(key(self, value)?),
            ("avg" | "mean", [value]) => self.average(key(self, value)?),
            ("min" | "max", [value])
                if value.data_type.is_nested() || value.data_type.is_floating() =>
            {
                self.pick(value.clone(), value.clone())
            }
            ("min" | "max", [value]) => {
                self.ignoring_duplicates(name, value.clone().require_order(name)?)
            }
            ("min_by" | "max_by", [value, key]) => self.pick(value.clone(), key.clone()),
            ("arbitrary" | "any_value", [value]) => self.pick(
                value.clone(),
                TypedExpr::boolean(lit(true)).only_if(value.is_not_null())?,
            ),
            ("bool_and" | "every", [truth]) => self.ignoring_duplicates(
                "bool_and",
                truth.clone().coerce_to(&SqlType::Boolean, name)?,
            ),
            ("bool_or", [truth]) => {
                self.ignoring_duplicates(name, truth.clone().coerce_to(&SqlType::Boolean, name)?)
            }
            ("bitwise_and_agg", [bits]) => {
                self.ignoring_duplicates("bit_and", bits.clone().coerce_to(&SqlType::Bigint, name)?)
            }
            ("bitwise_or_agg", [bits]) => {
                self.ignoring_duplicates("bit_or", bits.clone().coerce_to(&SqlType::Bigint, name)?)
            }
            ("geometric_mean", [value]) => {
                let logarithm = TypedExpr::call("ln", vec![double(value)?])?;
                TypedExpr::call("exp", vec![self.unordered("avg", vec![logarithm])?])
            }
            ("stddev" | "stddev_samp", [value]) => self.statistic("stddev", vec![double(value)?]),
            ("variance" | "var_samp" | "var" | "var_sample", [value]) => {
                self.statistic("var", vec![double(value)?])
            }
            ("stddev_pop" | "var_pop" | "var_population", [value]) => {
                self.statistic(name, vec![double(value)?])
            }
            ("corr" | "covar_pop" | "covar_samp" | "regr_slope" | "regr_intercept", [y, x]) => {
                let result = self.statistic(name, vec![double(y)?, double(x)?])?;
                let is_known = if name.starts_with("covar") {
                    result.is_not_null()
                } else {
                    TypedExpr::call("is_finite", vec![result.clone()])?
                };
                result.only_if(is_known)
            }
            ("median", [value]) => self.unordered(
                "median",
                vec![if let SqlType::Decimal { .. } = value.data_type {
                    value.clone()
                } else {
                    double(value)?
                }],
            ),
            _ => self.plan_over_collected(&arguments),
        }
    }

    /// The aggregates that are functions of the array of all values.
    fn plan_over_collected(&mut self, arguments: &[TypedExpr]) -> Result<TypedExpr> {
        let name = self.name;
        match (name, arguments) {
            ("array_agg", [value]) => self.collect(value.clone()),
            ("collect_list" | "collect_set", [value]) => {
                self.is_distinct |= name == "collect_set";
                let values = self.collect_non_null(value.clone())?;
                self.clause
                    .planner
                    .coalesce(vec![values, TypedExpr::call("$array", Vec::new())?])
            }
            ("listagg", [text, separator @ ..])
                if separator.len() < 2 && separator.iter().all(TypedExpr::is_constant) =>
            {
                let separator = separator
                    .first()
                    .cloned()
                    .map_or_else(|| TypedExpr::literal("", &SqlType::Varchar), Ok)?;
                TypedExpr::call(
                    "array_join",
                    vec![
                        self.collect_non_null(text.clone().coerce_to(&SqlType::Varchar, name)?)?,
                        separator,
                    ],
                )
            }
            ("histogram", [value]) => TypedExpr::call(
                "array_histogram",
                vec![self.collect_non_null(value.clone())?],
            ),
            ("map_agg", [key, value]) => TypedExpr::call(
                "$first_entries",
                vec![self.collect(TypedExpr::row(vec![key.clone(), value.clone()])?)?],
            ),
            ("map_union", [map]) if matches!(map.data_type, SqlType::Map(..)) => {
                TypedExpr::call("$union", vec![self.collect_non_null(map.clone())?])
            }
            ("multimap_agg", [key, value]) => TypedExpr::call(
                "$grouped_entries",
                vec![self.collect(TypedExpr::row(vec![key.clone(), value.clone()])?)?],
            ),
            ("min_by" | "max_by", [value, key, count])
                if count.constant().is_some_and(|count| count.integer() > 0) =>
            {
                let entry = TypedExpr::row(vec![key.clone().require_order(name)?, value.clone()])?
                    .only_if(key.is_not_null())?;
                let sorted =
                    TypedExpr::call("$values_by_key", vec![self.collect_non_null(entry)?])?;
                let sorted = if name == "max_by" {
                    TypedExpr::call("reverse", vec![sorted])?
                } else {
                    sorted
                };
                TypedExpr::call("slice", vec![sorted, TypedExpr::bigint(1), count.clone()])
            }
            ("min" | "max", [value, count])
                if count.constant().is_some_and(|count| count.integer() > 0) =>
            {
                let sorted = TypedExpr::call(
                    "array_sort",
                    vec![self.collect_non_null(value.clone().require_order(name)?)?],
                )?;
                let sorted = if name == "max" {
                    TypedExpr::call("reverse", vec![sorted])?
                } else {
                    sorted
                };
                TypedExpr::call("slice", vec![sorted, TypedExpr::bigint(1), count.clone()])
            }
            ("approx_percentile", [value, share]) if share.is_constant() => {
                let values =
                    self.collect_non_null(value.clone().coerce_to(&SqlType::Double, name)?)?;
                let result = TypedExpr::call("$percentile", vec![values, share.clone()])?;
                let own_type = match &value.data_type {
                    whole if whole.is_integer() => SqlType::Bigint,
                    SqlType::Real => SqlType::Real,
                    _ => SqlType::Double,
                };
                let result_type = result.data_type.map_leaves(&|_| own_type.clone());
                result.cast(&result_type)
            }
            _ => Err(wrong_arguments(name, &example(name))),
        }
    }

    /// With its nulls, and in the call's order. It is null for no rows.
    fn collect(&mut self, value: TypedExpr) -> Result<TypedExpr> {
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

    fn collect_non_null(&mut self, value: TypedExpr) -> Result<TypedExpr> {
        let value = match self.filter.clone() {
            Some(filter) => value.only_if(filter)?,
            None => value,
        };
        let value = self.clause.column_for(value).typed();
        self.filter = Some(self.clause.column_for(value.is_not_null()).typed());
        self.collect(value)
    }

    /// A sum of bigints has 38 digits, and so no number of rows overflows it.
    fn sum(&mut self, value: TypedExpr) -> Result<TypedExpr> {
        self.order.clear();
        let own_type = value.data_type.clone();
        let operand_type = match &own_type {
            SqlType::Bigint | SqlType::WideBigint => SqlType::WideBigint,
            SqlType::Decimal { .. } => sum_operand_type(&own_type),
            SqlType::Real | SqlType::Double => SqlType::Double,
            SqlType::IntervalDayToSecond => own_type.clone(),
            narrow if narrow.coerces_to(&SqlType::Bigint) => SqlType::Bigint,
            _ => return Err(not_a_number(self.name, &own_type)),
        };
        let sum = self.compute(sum_udaf(), vec![value.cast(&operand_type)?])?;
        match own_type {
            SqlType::Decimal { .. } => Ok(sum),
            SqlType::Real => sum.cast(&own_type),
            _ => Ok(TypedExpr {
                data_type: operand_type,
                ..sum
            }),
        }
    }

    /// An average of decimals is cut off at four more digits.
    fn average(&mut self, value: TypedExpr) -> Result<TypedExpr> {
        let own_type = value.data_type.clone();
        if own_type == SqlType::IntervalDayToSecond {
            let millis = self
                .average(TypedExpr::call("to_milliseconds", vec![value])?)?
                .cast(&SqlType::Bigint)?;
            return Ok(TypedExpr {
                data_type: own_type,
                ..millis
            });
        }
        let operand_type = match &own_type {
            SqlType::Decimal { .. } => sum_operand_type(&own_type),
            other if other.coerces_to(&SqlType::Double) => SqlType::Double,
            _ => return Err(not_a_number(self.name, &own_type)),
        };
        self.order.clear();
        let average = self.compute(avg_udaf(), vec![value.cast(&operand_type)?])?;
        if own_type == SqlType::Real {
            average.cast(&own_type)
        } else {
            Ok(average)
        }
    }

    fn statistic(&mut self, name: &str, arguments: Vec<TypedExpr>) -> Result<TypedExpr> {
        if self.is_distinct {
            return Err(PlanError::unsupported(
                &format!("DISTINCT in {}", self.name),
                "Select the distinct values in an inner query.",
            ));
        }
        self.unordered(name, arguments)
    }

    fn pick(&mut self, value: TypedExpr, key: TypedExpr) -> Result<TypedExpr> {
        let wanted = match self.name {
            "min" | "min_by" => Some(Ordering::Less),
            "max" | "max_by" => Some(Ordering::Greater),
            _ => None,
        };
        if !self.order.is_empty() {
            return Err(PlanError::unsupported(
                &format!("ORDER BY in {}", self.name),
                "Write min_by(x, key) or max_by(x, key).",
            ));
        }
        self.is_distinct = false;
        // A key with a null inside it has no place in the order, and so fails this comparison.
        let key = key.require_order(self.name)?;
        let key = if key.data_type.is_nested() {
            key.clone()
                .only_if(key.clone().compare(ComparisonOperator::LessOrEqual, key)?)?
        } else {
            key
        };
        let data_type = value.data_type.clone();
        let function = Pick::function(wanted, data_type.clone(), key.data_type.clone());
        Ok(TypedExpr {
            data_type,
            ..self.compute(function, vec![value, key])?
        })
    }

    /// An aggregate that only DataFusion has.
    fn plan_datafusion_aggregate(&mut self, arguments: &[TypedExpr]) -> Result<TypedExpr> {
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
}

/// The decimal type in which DataFusion adds these up without overflow.
fn sum_operand_type(decimal: &SqlType) -> SqlType {
    match *decimal {
        SqlType::Decimal { precision, scale } if precision > MAX_SAFE_SUM_DIGITS => {
            SqlType::Decimal {
                precision: precision.max(39),
                scale,
            }
        }
        _ => decimal.clone(),
    }
}

fn not_a_number(name: &str, data_type: &SqlType) -> PlanError {
    let remedy = match data_type {
        SqlType::Boolean => "Use count_if, or cast it to integer.",
        SqlType::StoredInterval => "Cast it to interval day to second.",
        _ => "Cast it to a number.",
    };
    PlanError::mistake(
        format!(
            "{name} needs a number, and not {}",
            data_type.with_article()
        ),
        remedy,
    )
}

fn example(name: &str) -> String {
    let arguments = match name {
        "count" => "*), count(x) or count(DISTINCT (a, b)",
        "approx_percentile" => "x, 0.5",
        "listagg" => "x, ',') WITHIN GROUP (ORDER BY x",
        "min_by" | "max_by" | "map_agg" | "multimap_agg" | "corr" | "covar_pop" | "covar_samp"
        | "regr_slope" | "regr_intercept" => "x, y",
        _ => "x",
    };
    format!("{name}({arguments})")
}
