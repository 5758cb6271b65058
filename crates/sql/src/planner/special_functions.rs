//! The functions that are more than a function of their arguments' values.

use datafusion::functions::math::random;
use datafusion::functions::string::uuid;
use icesonde_functions::{Arithmetic, ComparisonOperator, SqlTimeZone, SqlType};
use sqlparser::ast::CastKind;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result, wrong_arguments};
use super::expressions::cast;
use super::steps::PlanStep;
use super::typed::TypedExpr;
use crate::execution::{Closure, Evaluation};

impl ClausePlanner<'_> {
    /// `grouping(a, b)`: a bit for each key that a row's set lacks, the highest for the first.
    pub(crate) fn grouping_bits(&self, arguments: &[TypedExpr]) -> Result<TypedExpr> {
        let misplaced = || {
            PlanError::mistake(
                "grouping takes keys of GROUP BY",
                "Call it after GROUP BY, with columns that are named there.",
            )
        };
        let grouping = self.grouping.as_ref().ok_or_else(misplaced)?;
        let keys = grouping.keys();
        let mut bits = TypedExpr::bigint(0);
        for argument in arguments {
            let place = keys
                .iter()
                .rev()
                .position(|key| argument.expr.try_as_col() == Some(key))
                .ok_or_else(misplaced)?;
            let absent = if grouping.sets.len() > 1 {
                grouping.absent.typed()
            } else {
                TypedExpr::bigint(0)
            };
            let bit = absent
                .compute(Arithmetic::Divide, TypedExpr::bigint(1 << place.min(62)))?
                .compute(Arithmetic::Modulus, TypedExpr::bigint(2))?;
            bits = bits
                .compute(Arithmetic::Multiply, TypedExpr::bigint(2))?
                .compute(Arithmetic::Add, bit)?;
        }
        Ok(bits)
    }
}

/// Those that [`ClausePlanner::plan_special_function`] plans.
pub(crate) const SPECIAL_NAMES: [&str; 23] = [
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
    pub(crate) fn plan_special_function(
        &mut self,
        name: &str,
        arguments: Vec<TypedExpr>,
    ) -> Result<TypedExpr> {
        let planner = self.planner;
        let now = || {
            let started = planner.state.execution_props().query_execution_start_time;
            let millis = started.map_or(0, |time| time.timestamp_millis());
            TypedExpr::literal(
                i128::from(millis) * 1_000_000,
                &SqlType::TimestampTz(3, SqlTimeZone::UTC),
            )
        };
        let is_equal = |one: &TypedExpr, other: &TypedExpr| {
            one.clone()
                .compare(ComparisonOperator::Equal, other.clone())
        };
        match (name, &arguments[..]) {
            ("now" | "current_timestamp", []) => now(),
            ("localtimestamp", []) => now()?.cast(&SqlType::Timestamp(3)),
            ("current_date" | "today", []) => now()?.cast(&SqlType::Date),
            ("date", [value]) => cast(value.clone(), &SqlType::Date, &CastKind::Cast),
            ("mod", [dividend, divisor]) => dividend
                .clone()
                .compute(Arithmetic::Modulus, divisor.clone()),
            ("truncate", _) => TypedExpr::call(name, arguments),
            ("array", _) => TypedExpr::call("$array", arguments),
            ("row", [_, ..]) => TypedExpr::row(arguments),
            ("coalesce", [_, ..]) | ("nvl" | "ifnull", [_, _]) => planner.coalesce(arguments),
            ("if", [condition, then, rest @ ..]) if rest.len() < 2 => TypedExpr::case(
                vec![(condition.clone(), then.clone())],
                rest.first().cloned(),
                name,
            ),
            ("nvl2", [value, then, otherwise]) => TypedExpr::case(
                vec![(value.is_not_null(), then.clone())],
                Some(otherwise.clone()),
                name,
            ),
            ("nullif", [value, other]) => planner.with_shared_value(value.clone(), |value| {
                TypedExpr::case(
                    vec![(is_equal(&value, other)?, TypedExpr::null(&value.data_type)?)],
                    Some(value),
                    name,
                )
            }),
            ("try", [value]) if value.is_constant() => Ok(value.clone()),
            ("try", [TypedExpr { expr, data_type }]) => Ok(TypedExpr {
                expr: Closure::call(
                    Evaluation::Try,
                    Vec::new(),
                    &[],
                    expr.clone(),
                    data_type.to_arrow(),
                )?,
                data_type: data_type.clone(),
            }),
            ("uuid", []) => Ok(TypedExpr {
                expr: uuid().call(Vec::new()),
                data_type: SqlType::Uuid,
            }),
            ("random" | "rand", []) => Ok(TypedExpr {
                expr: random().call(Vec::new()),
                data_type: SqlType::Double,
            }),
            ("random" | "rand", [bound])
                if bound.constant().is_some_and(|bound| bound.integer() > 0)
                    && bound.data_type.is_integer() =>
            {
                let scaled = self
                    .plan_special_function(name, Vec::new())?
                    .compute(Arithmetic::Multiply, bound.clone())?;
                TypedExpr::call("floor", vec![scaled])?.cast(&bound.data_type)
            }
            ("grouping", [_, ..]) => self.grouping_bits(&arguments),
            ("unnest" | "explode", [array])
                if let SqlType::Array(element) = &array.data_type
                    && self.name == "SELECT" =>
            {
                let elements = planner.new_symbol("element", element);
                self.steps.extend([
                    PlanStep::Compute(elements.defined_as(array.expr.clone())),
                    PlanStep::Unnest(elements.column.clone()),
                ]);
                Ok(elements.typed())
            }
            ("unnest" | "explode", _) => Err(wrong_arguments(
                name,
                "FROM t CROSS JOIN UNNEST(tags) AS u(tag)",
            )),
            ("random" | "rand", _) => Err(wrong_arguments(
                name,
                "random(), or random(100) with a positive constant",
            )),
            _ => Err(PlanError::mistake(
                format!("{name} does not take {} arguments", arguments.len()),
                "Check its arguments and brackets.",
            )),
        }
    }
}
