//! Plans the scalar functions that are more than a function of their arguments' values.

use datafusion::execution::SessionState;
use datafusion::functions::math::random;
use datafusion::functions::string::uuid;
use icesonde_functions::{ArithmeticOperator, ComparisonOperator, SqlTimeZone, SqlType};
use sqlparser::ast::CastKind;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result, wrong_argument_count, wrong_arguments};
use super::expressions::explicit_cast;
use super::steps::PlanStep;
use super::typed::TypedExpr;
use crate::execution::{Closure, Evaluation};

/// The functions that [`ClausePlanner::plan_special_function`] plans.
pub(super) const SPECIAL_NAMES: [&str; 23] = [
    "array",
    "coalesce",
    "current_date",
    "current_timestamp",
    "date",
    "explode",
    "grouping",
    "if",
    "ifnull",
    "localtimestamp",
    "mod",
    "now",
    "nullif",
    "nvl",
    "nvl2",
    "rand",
    "random",
    "row",
    "today",
    "truncate",
    "try",
    "unnest",
    "uuid",
];

impl ClausePlanner<'_> {
    /// Plans a call of one of [`SPECIAL_NAMES`].
    pub(super) fn plan_special_function(
        &mut self,
        name: &str,
        arguments: Vec<TypedExpr>,
    ) -> Result<TypedExpr> {
        let planner = self.planner;
        match (name, &arguments[..]) {
            ("now" | "current_timestamp", []) => query_start_time(planner.state),
            ("localtimestamp", []) => query_start_time(planner.state)?.cast(&SqlType::Timestamp(3)),
            ("current_date" | "today", []) => query_start_time(planner.state)?.cast(&SqlType::Date),
            ("date", [value]) => explicit_cast(value.clone(), &SqlType::Date, &CastKind::Cast),
            ("mod", [dividend, divisor]) => dividend
                .clone()
                .compute(ArithmeticOperator::Modulus, divisor.clone()),
            ("truncate", _) => TypedExpr::call(name, arguments),
            ("array", _) => TypedExpr::call("$array", arguments),
            ("row", [_, ..]) => TypedExpr::row(arguments),
            ("coalesce", [_, ..]) | ("nvl" | "ifnull", [_, _]) => planner.coalesce(arguments),
            ("if", [condition, then, rest @ ..]) if rest.len() < 2 => {
                TypedExpr::if_else(condition.clone(), then.clone(), rest.first().cloned(), name)
            }
            ("nvl2", [value, then, otherwise]) => TypedExpr::if_else(
                value.is_not_null(),
                then.clone(),
                Some(otherwise.clone()),
                name,
            ),
            ("nullif", [value, other]) => planner.with_shared_value(value.clone(), |value| {
                let is_equal = value
                    .clone()
                    .compare(ComparisonOperator::Equal, other.clone())?;
                let null = TypedExpr::null(&value.data_type)?;
                TypedExpr::if_else(is_equal, null, Some(value), name)
            }),
            ("try", [value]) => null_on_failure(value.clone()),
            ("uuid", []) => Ok(TypedExpr {
                expr: uuid().call(Vec::new()),
                data_type: SqlType::Uuid,
            }),
            ("random" | "rand", []) => Ok(random_fraction()),
            ("random" | "rand", [bound])
                if bound.constant().is_some_and(|bound| bound.integer() > 0)
                    && bound.data_type.is_integer() =>
            {
                let scaled =
                    random_fraction().compute(ArithmeticOperator::Multiply, bound.clone())?;
                TypedExpr::call("floor", vec![scaled])?.cast(&bound.data_type)
            }
            ("random" | "rand", _) => Err(wrong_arguments(
                name,
                "random(), or random(100) with a positive constant",
            )),
            ("grouping", [_, ..]) => self.grouping_bits(&arguments),
            ("unnest" | "explode", [array])
                if let SqlType::Array(element_type) = &array.data_type
                    && self.name == "SELECT" =>
            {
                let element = planner.new_symbol("element", element_type);
                self.steps
                    .push(PlanStep::Compute(element.defined_as(array.expr.clone())));
                self.steps.push(PlanStep::Unnest(element.column.clone()));
                Ok(element.typed())
            }
            ("unnest" | "explode", _) => Err(wrong_arguments(
                name,
                "FROM t CROSS JOIN UNNEST(tags) AS u(tag)",
            )),
            _ => Err(wrong_argument_count(name, arguments.len())),
        }
    }

    /// Plans `grouping(a, b)`, which has a bit for each key that a row's set lacks. The highest is
    /// for the first argument.
    fn grouping_bits(&self, arguments: &[TypedExpr]) -> Result<TypedExpr> {
        let not_a_key = || {
            PlanError::mistake(
                "grouping takes keys of GROUP BY",
                "Call it after GROUP BY, with columns that are named there.",
            )
        };
        let grouping = self.grouping.as_ref().ok_or_else(not_a_key)?;
        let keys = grouping.keys();
        let absent_keys = if grouping.sets.len() > 1 {
            grouping.absent_keys.typed()
        } else {
            TypedExpr::bigint(0)
        };

        let mut bits = TypedExpr::bigint(0);
        for argument in arguments {
            let shift = keys
                .iter()
                .rev()
                .position(|key| argument.expr.try_as_col() == Some(key))
                .ok_or_else(not_a_key)?;
            let bit = absent_keys
                .clone()
                .compute(
                    ArithmeticOperator::Divide,
                    TypedExpr::bigint(1 << shift.min(62)),
                )?
                .compute(ArithmeticOperator::Modulus, TypedExpr::bigint(2))?;
            bits = bits
                .compute(ArithmeticOperator::Multiply, TypedExpr::bigint(2))?
                .compute(ArithmeticOperator::Add, bit)?;
        }
        Ok(bits)
    }
}

/// Returns the time at which the query started, as a constant in UTC with whole milliseconds.
fn query_start_time(state: &SessionState) -> Result<TypedExpr> {
    let start = state.execution_props().query_execution_start_time;
    let millis = start.map_or(0, |time| time.timestamp_millis());
    let nanos = i128::from(millis) * 1_000_000;
    TypedExpr::literal(nanos, &SqlType::TimestampTz(3, SqlTimeZone::UTC))
}

/// Plans `try(value)`.
fn null_on_failure(value: TypedExpr) -> Result<TypedExpr> {
    if value.is_constant() {
        return Ok(value);
    }
    let arrow_type = value.data_type.to_arrow();
    let expr = Closure::call(Evaluation::Try, Vec::new(), &[], value.expr, arrow_type)?;
    Ok(TypedExpr { expr, ..value })
}

fn random_fraction() -> TypedExpr {
    TypedExpr {
        expr: random().call(Vec::new()),
        data_type: SqlType::Double,
    }
}
