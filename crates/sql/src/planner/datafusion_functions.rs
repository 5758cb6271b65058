//! Calls the functions that only DataFusion has. They keep its meaning, and take their arguments by
//! its rules.

use std::sync::Arc;

use chrono::format::StrftimeItems;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, IntervalDayTime, TimeUnit};
use datafusion::common::ScalarValue;
use datafusion::execution::SessionState;
use datafusion::logical_expr::type_coercion::functions::{UDFCoercionExt, fields_with_udf};
use datafusion::logical_expr::{Expr, ReturnFieldArgs, cast, lit, try_cast};
use icesonde_functions::{SqlTimeZone, SqlType};

use super::error::{PlanError, Result};
use super::query_planner::QueryPlanner;
use super::typed::TypedExpr;

/// DataFusion's functions that are not offered. Either Trino has them too, with a meaning that no
/// test holds DataFusion's to, or they show DataFusion's insides.
const EXCLUDED_NAMES: [&str; 9] = [
    "arrow_field",
    "arrow_metadata",
    "cast_to_type",
    "current_time",
    "try_cast_to_type",
    "union_extract",
    "union_tag",
    "version",
    "with_metadata",
];

const MILLIS_PER_DAY: i128 = 86_400_000;

/// Returns the names of DataFusion's scalar functions and aggregates. Some are also the names of
/// our own, which then come first.
pub(super) fn names(state: &SessionState) -> impl Iterator<Item = &str> {
    state
        .scalar_functions()
        .keys()
        .chain(state.aggregate_functions().keys())
        .map(String::as_str)
        .filter(|name| !EXCLUDED_NAMES.contains(name))
}

/// An expression whose Arrow type says all that DataFusion needs to know of it.
pub(super) struct ArrowExpr {
    /// The expression, with any cast that it needs to have that type.
    pub expr: Expr,
    /// The type of the arrays that it gives.
    pub arrow_type: DataType,
}

/// Arguments in the types that one of DataFusion's functions takes.
pub(super) struct CoercedArguments {
    /// The arguments, with their casts.
    pub exprs: Vec<Expr>,
    /// The Arrow type of each argument, in the form in which DataFusion asks for it.
    pub fields: Vec<FieldRef>,
}

impl CoercedArguments {
    /// Casts the arguments by DataFusion's rules, and fails if the function does not take them.
    pub(super) fn new(
        function: &impl UDFCoercionExt,
        name: &str,
        arguments: &[TypedExpr],
    ) -> Result<Self> {
        let given: Vec<_> = arguments.iter().map(to_arrow_expr).collect::<Result<_>>()?;
        let given_fields: Vec<_> = given
            .iter()
            .map(|argument| Arc::new(Field::new("argument", argument.arrow_type.clone(), true)))
            .collect();
        let fields =
            fields_with_udf(&given_fields, function).map_err(|_| wrong_types(name, arguments))?;

        let mut exprs = Vec::new();
        for (ArrowExpr { expr, arrow_type }, field) in given.into_iter().zip(&fields) {
            let wanted = field.data_type();
            exprs.push(if arrow_type == *wanted {
                expr
            } else if let Some(scalar) = expr.as_literal() {
                lit(scalar
                    .cast_to(wanted)
                    .map_err(|_| wrong_types(name, arguments))?)
            } else {
                cast(expr, wanted.clone())
            });
        }
        Ok(Self { exprs, fields })
    }
}

/// Makes the error for one of DataFusion's functions that does not take these types.
pub(super) fn wrong_types(name: &str, arguments: &[TypedExpr]) -> PlanError {
    let types: Vec<_> = arguments
        .iter()
        .map(|argument| argument.data_type.to_string())
        .collect();
    PlanError::mistake(
        format!("{name} does not take ({})", types.join(", ")),
        "It is one of DataFusion's functions, whose manual gives its arguments. Cast one that has \
         another type.",
    )
}

/// Converts a value for DataFusion. Our arrays do not say that they hold intervals or untyped
/// nulls, nor in which zone their times are. It fails for an interval that is not a constant, and
/// for times whose zones may differ.
pub(super) fn to_arrow_expr(value: &TypedExpr) -> Result<ArrowExpr> {
    let constant_number = value
        .constant()
        .filter(|constant| !constant.is_null())
        .map(|constant| constant.integer());
    let scalar = match (&value.data_type, constant_number) {
        (SqlType::Unknown, _) => ScalarValue::Null,
        (SqlType::Integer, Some(number)) => ScalarValue::Int64(Some(number as i64)),
        (SqlType::IntervalYearToMonth, Some(months)) => {
            ScalarValue::new_interval_mdn(months as i32, 0, 0)
        }
        (SqlType::IntervalDayToSecond, Some(millis))
            if let Ok(days) = i32::try_from(millis / MILLIS_PER_DAY) =>
        {
            let day_time = IntervalDayTime::new(days, (millis % MILLIS_PER_DAY) as i32);
            let month_day_nano = ScalarValue::new_interval_mdn(0, 0, 0).data_type();
            ScalarValue::IntervalDayTime(Some(day_time)).cast_to(&month_day_nano)?
        }
        (other, _) if other.is_interval() || other.zone() == SqlTimeZone::Mixed => {
            return Err(PlanError::unsupported(
                &format!("one of DataFusion's functions with this {other}"),
                "Use a function of Trino's.",
            ));
        }
        (SqlType::TimestampTz(digits, zone), _) if *zone != SqlTimeZone::UTC => {
            let unit = if *digits > 6 {
                TimeUnit::Nanosecond
            } else {
                TimeUnit::Microsecond
            };
            let arrow_type = DataType::Timestamp(unit, Some(zone.to_string().into()));
            let expr = cast(value.expr.clone(), arrow_type.clone());
            return Ok(ArrowExpr { expr, arrow_type });
        }
        (other, _) => {
            return Ok(ArrowExpr {
                expr: value.expr.clone(),
                arrow_type: other.to_arrow(),
            });
        }
    };
    Ok(ArrowExpr {
        arrow_type: scalar.data_type(),
        expr: lit(scalar),
    })
}

/// Converts a result of DataFusion's to the type of ours that holds it. Its unsigned longs are
/// counts and positions, and so become bigints.
pub(super) fn from_arrow_expr(expr: Expr, arrow_type: &DataType) -> TypedExpr {
    let data_type = if *arrow_type == DataType::UInt64 {
        SqlType::Bigint
    } else {
        SqlType::from_arrow(arrow_type)
    };
    let expr = if data_type.to_arrow() == *arrow_type {
        expr
    } else {
        cast(expr, data_type.to_arrow())
    };
    TypedExpr { expr, data_type }
}

impl QueryPlanner<'_> {
    /// Calls a scalar function that only DataFusion has, or returns `None` if `name` is not one.
    pub(super) fn call_datafusion_function(
        &self,
        name: &str,
        arguments: &[TypedExpr],
    ) -> Result<Option<TypedExpr>> {
        if icesonde_functions::function_names().any(|known| known == name) {
            return Ok(None);
        }
        let Some(function) = self.state.scalar_functions().get(name) else {
            return Ok(None);
        };
        check_strftime_pattern(name, arguments)?;

        let CoercedArguments { exprs, fields } =
            CoercedArguments::new(&**function, name, arguments)?;
        let constants: Vec<_> = exprs.iter().map(Expr::as_literal).collect();
        let result_field = function
            .return_field_from_args(ReturnFieldArgs {
                arg_fields: &fields,
                scalar_arguments: &constants,
            })
            .map_err(|_| wrong_types(name, arguments))?;
        let result_type = result_field.data_type();

        // DataFusion leaves these two to its simplifier.
        let expr = match (name, exprs.first()) {
            ("arrow_cast", Some(value)) => cast(value.clone(), result_type.clone()),
            ("arrow_try_cast", Some(value)) => try_cast(value.clone(), result_type.clone()),
            _ => function.call(exprs),
        };

        // Folding takes one node at a time: first the call, and then the cast to our type.
        let options = self.state.config_options();
        let untyped = TypedExpr {
            expr,
            data_type: SqlType::Unknown,
        };
        let result = from_arrow_expr(untyped.fold_constants(options).expr, result_type);
        Ok(Some(result.fold_constants(options)))
    }
}

/// Fails if a function that takes a pattern of `strftime` has a constant that is not one.
fn check_strftime_pattern(name: &str, arguments: &[TypedExpr]) -> Result<()> {
    if ["to_char", "to_date", "to_timestamp"].contains(&name)
        && let Some(pattern) = arguments.get(1).and_then(TypedExpr::constant_text)
        && (!pattern.contains('%') || StrftimeItems::new(pattern).parse().is_err())
    {
        return Err(PlanError::mistake(
            "the pattern has no % field, or one that is not known",
            "Write it as for strftime, such as '%Y-%m-%d %H:%M', or use format_datetime or \
             parse_datetime.",
        ));
    }
    Ok(())
}
