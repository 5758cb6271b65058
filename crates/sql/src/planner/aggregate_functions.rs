//! Defines Trino's aggregates, and a few of Spark's. Each is made from one of DataFusion's, or from
//! [`Pick`].

use std::cmp::Ordering;

use datafusion::functions_aggregate::average::avg_udaf;
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::lit;
use icesonde_functions::{ComparisonOperator, SqlType};

use super::aggregate_call::AggregateCall;
use super::error::{PlanError, Result, wrong_arguments};
use super::typed::TypedExpr;
use crate::execution::Pick;

/// The aggregates that are defined here. They replace DataFusion's of the same names.
pub(super) const NAMES: [&str; 43] = [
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
    /// Plans a call of one of [`NAMES`].
    pub(super) fn plan_trino_aggregate(&mut self, arguments: Vec<TypedExpr>) -> Result<TypedExpr> {
        let name = self.name;
        let to_double = |value: &TypedExpr| value.clone().coerce_to(&SqlType::Double, name);
        let to_boolean = |value: &TypedExpr| value.clone().coerce_to(&SqlType::Boolean, name);
        let to_bigint = |value: &TypedExpr| value.clone().coerce_to(&SqlType::Bigint, name);
        match (name, &arguments[..]) {
            ("count", []) if !self.is_distinct => {
                self.unordered("count", vec![TypedExpr::bigint(1)])
            }
            ("count", [value]) => self.unordered("count", vec![self.key_if_distinct(value)?]),
            ("count_if", [condition]) => {
                let one_if_true = TypedExpr::bigint(1).only_if(condition.clone())?;
                self.unordered("count", vec![one_if_true])
            }
            ("approx_distinct" | "approx_count_distinct", [value] | [value, _]) => {
                self.is_distinct = true;
                self.unordered("count", vec![self.key_if_distinct(value)?])
            }
            ("sum", [value]) => self.sum(self.key_if_distinct(value)?),
            ("avg" | "mean", [value]) => self.average(self.key_if_distinct(value)?),
            ("min" | "max", [value])
                if value.data_type.is_nested() || value.data_type.is_floating() =>
            {
                self.pick(value.clone(), value.clone())
            }
            ("min" | "max", [value]) => {
                self.ignoring_duplicates(name, value.clone().require_order(name)?)
            }
            ("min_by" | "max_by", [value, key]) => self.pick(value.clone(), key.clone()),
            ("arbitrary" | "any_value", [value]) => {
                let key = TypedExpr::boolean(lit(true)).only_if(value.is_not_null())?;
                self.pick(value.clone(), key)
            }
            ("bool_and" | "every", [truth]) => {
                self.ignoring_duplicates("bool_and", to_boolean(truth)?)
            }
            ("bool_or", [truth]) => self.ignoring_duplicates(name, to_boolean(truth)?),
            ("bitwise_and_agg", [bits]) => self.ignoring_duplicates("bit_and", to_bigint(bits)?),
            ("bitwise_or_agg", [bits]) => self.ignoring_duplicates("bit_or", to_bigint(bits)?),
            ("geometric_mean", [value]) => {
                let logarithm = TypedExpr::call("ln", vec![to_double(value)?])?;
                TypedExpr::call("exp", vec![self.unordered("avg", vec![logarithm])?])
            }
            ("stddev" | "stddev_samp", [value]) => {
                self.statistic("stddev", vec![to_double(value)?])
            }
            ("variance" | "var_samp" | "var" | "var_sample", [value]) => {
                self.statistic("var", vec![to_double(value)?])
            }
            ("stddev_pop" | "var_pop" | "var_population", [value]) => {
                self.statistic(name, vec![to_double(value)?])
            }
            ("corr" | "covar_pop" | "covar_samp" | "regr_slope" | "regr_intercept", [y, x]) => {
                let result = self.statistic(name, vec![to_double(y)?, to_double(x)?])?;
                let is_defined = if name.starts_with("covar") {
                    result.is_not_null()
                } else {
                    TypedExpr::call("is_finite", vec![result.clone()])?
                };
                result.only_if(is_defined)
            }
            ("median", [value]) => {
                let value = match value.data_type {
                    SqlType::Decimal { .. } => value.clone(),
                    _ => to_double(value)?,
                };
                self.unordered("median", vec![value])
            }
            _ => self.plan_over_collected(&arguments),
        }
    }

    /// Plans the aggregates that are functions of the array of all values.
    fn plan_over_collected(&mut self, arguments: &[TypedExpr]) -> Result<TypedExpr> {
        let name = self.name;
        let is_positive_constant =
            |count: &TypedExpr| count.constant().is_some_and(|count| count.integer() > 0);
        match (name, arguments) {
            ("array_agg", [value]) => self.collect(value.clone()),
            ("collect_list" | "collect_set", [value]) => {
                self.is_distinct |= name == "collect_set";
                let values = self.collect_non_null(value.clone())?;
                let empty_array = TypedExpr::call("$array", Vec::new())?;
                self.clause.planner.coalesce(vec![values, empty_array])
            }
            ("listagg", [text, separator @ ..])
                if separator.len() < 2 && separator.iter().all(TypedExpr::is_constant) =>
            {
                let separator = match separator.first() {
                    Some(separator) => separator.clone(),
                    None => TypedExpr::literal("", &SqlType::Varchar)?,
                };
                let texts =
                    self.collect_non_null(text.clone().coerce_to(&SqlType::Varchar, name)?)?;
                TypedExpr::call("array_join", vec![texts, separator])
            }
            ("histogram", [value]) => {
                let values = self.collect_non_null(value.clone())?;
                TypedExpr::call("array_histogram", vec![values])
            }
            ("map_agg", [key, value]) => {
                let entries = self.collect(TypedExpr::row(vec![key.clone(), value.clone()])?)?;
                TypedExpr::call("$first_entries", vec![entries])
            }
            ("map_union", [map]) if matches!(map.data_type, SqlType::Map(..)) => {
                TypedExpr::call("$union", vec![self.collect_non_null(map.clone())?])
            }
            ("multimap_agg", [key, value]) => {
                let entries = self.collect(TypedExpr::row(vec![key.clone(), value.clone()])?)?;
                TypedExpr::call("$grouped_entries", vec![entries])
            }
            ("min_by" | "max_by", [value, key, count]) if is_positive_constant(count) => {
                let entry = TypedExpr::row(vec![key.clone().require_order(name)?, value.clone()])?;
                let entries = self.collect_non_null(entry.only_if(key.is_not_null())?)?;
                self.extremes(TypedExpr::call("$values_by_key", vec![entries])?, count)
            }
            ("min" | "max", [value, count]) if is_positive_constant(count) => {
                let values = self.collect_non_null(value.clone().require_order(name)?)?;
                self.extremes(TypedExpr::call("array_sort", vec![values])?, count)
            }
            ("approx_percentile", [value, fraction]) if fraction.is_constant() => {
                self.percentile(value, fraction)
            }
            _ => Err(wrong_arguments(name, &example_call(name))),
        }
    }

    /// Makes the value a key if the call has `DISTINCT`, so that -0 and 0 count once.
    fn key_if_distinct(&self, value: &TypedExpr) -> Result<TypedExpr> {
        if self.is_distinct {
            value.clone().into_key("DISTINCT")
        } else {
            Ok(value.clone())
        }
    }

    /// Takes `count` elements of an ascending array: from its end for a `max`, and else its start.
    fn extremes(&self, mut sorted: TypedExpr, count: &TypedExpr) -> Result<TypedExpr> {
        if matches!(self.name, "max" | "max_by") {
            sorted = TypedExpr::call("reverse", vec![sorted])?;
        }
        TypedExpr::call("slice", vec![sorted, TypedExpr::bigint(1), count.clone()])
    }

    /// The percentiles of whole numbers are bigints, those of reals are reals, and others doubles.
    fn percentile(&mut self, value: &TypedExpr, fraction: &TypedExpr) -> Result<TypedExpr> {
        let values =
            self.collect_non_null(value.clone().coerce_to(&SqlType::Double, self.name)?)?;
        let result = TypedExpr::call("$percentile", vec![values, fraction.clone()])?;
        let number_type = match &value.data_type {
            integer if integer.is_integer() => SqlType::Bigint,
            SqlType::Real => SqlType::Real,
            _ => SqlType::Double,
        };
        let result_type = result.data_type.map_leaves(&|_| number_type.clone());
        result.cast(&result_type)
    }

    /// A sum of bigints has 38 digits, and so no number of rows overflows it.
    fn sum(&mut self, value: TypedExpr) -> Result<TypedExpr> {
        self.order.clear();
        let value_type = value.data_type.clone();
        let operand_type = match &value_type {
            SqlType::Bigint | SqlType::WideBigint => SqlType::WideBigint,
            SqlType::Decimal { .. } => sum_operand_type(&value_type),
            SqlType::Real | SqlType::Double => SqlType::Double,
            SqlType::IntervalDayToSecond => value_type.clone(),
            narrow if narrow.coerces_to(&SqlType::Bigint) => SqlType::Bigint,
            _ => return Err(not_a_number(self.name, &value_type)),
        };

        let sum = self.compute(sum_udaf(), vec![value.cast(&operand_type)?])?;
        match value_type {
            SqlType::Decimal { .. } => Ok(sum),
            SqlType::Real => sum.cast(&value_type),
            _ => Ok(TypedExpr {
                data_type: operand_type,
                ..sum
            }),
        }
    }

    /// An average of decimals is cut off at four more digits.
    fn average(&mut self, value: TypedExpr) -> Result<TypedExpr> {
        let value_type = value.data_type.clone();
        if value_type == SqlType::IntervalDayToSecond {
            let millis = TypedExpr::call("to_milliseconds", vec![value])?;
            return Ok(TypedExpr {
                expr: self.average(millis)?.cast(&SqlType::Bigint)?.expr,
                data_type: value_type,
            });
        }

        let operand_type = match &value_type {
            SqlType::Decimal { .. } => sum_operand_type(&value_type),
            other if other.coerces_to(&SqlType::Double) => SqlType::Double,
            _ => return Err(not_a_number(self.name, &value_type)),
        };
        self.order.clear();
        let average = self.compute(avg_udaf(), vec![value.cast(&operand_type)?])?;
        if value_type == SqlType::Real {
            average.cast(&value_type)
        } else {
            Ok(average)
        }
    }

    /// Computes one of DataFusion's statistical aggregates, for which `DISTINCT` is refused.
    fn statistic(&mut self, name: &str, arguments: Vec<TypedExpr>) -> Result<TypedExpr> {
        self.refuse_distinct()?;
        self.unordered(name, arguments)
    }

    /// Picks the value of the row with the least, the greatest or any key, as the call's name says.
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

        let mut key = key.require_order(self.name)?;
        if key.data_type.is_nested() {
            // A key with a null inside it has no place in the order, and so fails this comparison.
            let is_in_order = key
                .clone()
                .compare(ComparisonOperator::LessOrEqual, key.clone())?;
            key = key.only_if(is_in_order)?;
        }

        let data_type = value.data_type.clone();
        let function = Pick::function(wanted, data_type.clone(), key.data_type.clone());
        let expr = self.compute(function, vec![value, key])?.expr;
        Ok(TypedExpr { expr, data_type })
    }
}

/// Returns the decimal type in which DataFusion adds these decimals up without overflow.
fn sum_operand_type(decimal: &SqlType) -> SqlType {
    match *decimal {
        SqlType::Decimal { precision, scale } if precision > MAX_SAFE_SUM_DIGITS => {
            let precision = precision.max(39);
            SqlType::Decimal { precision, scale }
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

/// Writes a right call of the aggregate. Some lists close the first bracket and open another.
fn example_call(name: &str) -> String {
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
