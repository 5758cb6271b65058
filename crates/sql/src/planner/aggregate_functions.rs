//! Trino's aggregates.

use std::cmp::Ordering;

use datafusion::functions_aggregate::average::avg_udaf;
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::lit;
use icesonde_functions::{ComparisonOperator, SqlType};

use super::aggregate_call::AggregateCall;
use super::error::{PlanError, Result, wrong_arguments};
use super::typed::TypedExpr;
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

impl AggregateCall<'_, '_> {
    pub(crate) fn plan_trino_aggregate(&mut self, arguments: Vec<TypedExpr>) -> Result<TypedExpr> {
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
