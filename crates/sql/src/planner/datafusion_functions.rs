//! The functions that only DataFusion has. They keep its meaning, and take their arguments by its rules.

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

/// Trino has these too, with a meaning that no test holds DataFusion's to, or they show DataFusion's insides.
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

/// Some of these names are also our own, which then come first.
pub(crate) fn names(state: &SessionState) -> impl Iterator<Item = &str> {
    let all = state
        .scalar_functions()
        .keys()
        .chain(state.aggregate_functions().keys());
    all.map(String::as_str)
        .filter(|name| !EXCLUDED_NAMES.contains(name))
}

/// Arguments in the types that one of DataFusion's functions takes.
pub struct CoercedArguments {
    pub exprs: Vec<Expr>,
    pub fields: Vec<FieldRef>,
}

impl CoercedArguments {
    pub(crate) fn new(
        function: &impl UDFCoercionExt,
        name: &str,
        arguments: &[TypedExpr],
    ) -> Result<Self> {
        let own: Vec<_> = arguments.iter().map(to_arrow_expr).collect::<Result<_>>()?;
        let fields: Vec<_> = own
            .iter()
            .map(|(_, data_type)| Arc::new(Field::new("argument", data_type.clone(), true)))
            .collect();
        let fields = fields_with_udf(&fields, function).map_err(|_| mismatch(name, arguments))?;
        let coerce = |((expr, own_type), field): ((Expr, DataType), &FieldRef)| match expr {
            _ if own_type == *field.data_type() => Ok(expr),
            Expr::Literal(scalar, _) => Ok(lit(scalar
                .cast_to(field.data_type())
                .map_err(|_| mismatch(name, arguments))?)),
            _ => Ok(cast(expr, field.data_type().clone())),
        };
        Ok(Self {
            exprs: own
                .into_iter()
                .zip(&fields)
                .map(coerce)
                .collect::<Result<_>>()?,
            fields,
        })
    }
}

pub(crate) fn mismatch(name: &str, arguments: &[TypedExpr]) -> PlanError {
    let types: Vec<_> = arguments
        .iter()
        .map(|argument| argument.data_type.to_string())
        .collect();
    let remedy = "It is one of DataFusion's functions, whose manual gives its arguments. Cast one that has another type.";
    PlanError::mistake(
        format!("{name} does not take ({})", types.join(", ")),
        remedy,
    )
}

/// Our arrays do not say that they hold intervals or untyped nulls, nor in which zone their times are.
pub(crate) fn to_arrow_expr(argument: &TypedExpr) -> Result<(Expr, DataType)> {
    let count = argument
        .constant()
        .filter(|value| !value.is_null())
        .map(|value| value.integer());
    let scalar = match (&argument.data_type, count) {
        (SqlType::Unknown, _) => ScalarValue::Null,
        (SqlType::Integer, Some(number)) => ScalarValue::Int64(Some(number as i64)),
        (SqlType::IntervalYearToMonth, Some(months)) => {
            ScalarValue::new_interval_mdn(months as i32, 0, 0)
        }
        (SqlType::IntervalDayToSecond, Some(millis))
            if let Ok(days) = i32::try_from(millis / 86_400_000) =>
        {
            ScalarValue::IntervalDayTime(Some(IntervalDayTime::new(
                days,
                (millis % 86_400_000) as i32,
            )))
            .cast_to(&ScalarValue::new_interval_mdn(0, 0, 0).data_type())?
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
            let in_zone = DataType::Timestamp(unit, Some(zone.to_string().into()));
            return Ok((cast(argument.expr.clone(), in_zone.clone()), in_zone));
        }
        (other, _) => return Ok((argument.expr.clone(), other.to_arrow())),
    };
    Ok((lit(scalar.clone()), scalar.data_type()))
}

/// A result of DataFusion's, in the type of ours that holds it. Its unsigned longs are counts and places.
pub(crate) fn from_arrow_expr(expr: Expr, arrow_type: &DataType) -> TypedExpr {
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
    /// `None` if the name is not of a scalar function that only DataFusion has.
    pub(super) fn call_datafusion_function(
        &self,
        name: &str,
        arguments: Vec<TypedExpr>,
    ) -> Result<Option<TypedExpr>> {
        let is_ours = icesonde_functions::names().any(|own| own == name);
        let Some(function) = self.state.scalar_functions().get(name).filter(|_| !is_ours) else {
            return Ok(None);
        };
        let pattern = arguments.get(1).and_then(TypedExpr::constant_text);
        if ["to_char", "to_date", "to_timestamp"].contains(&name)
            && let Some(pattern) = pattern
            && (!pattern.contains('%') || StrftimeItems::new(pattern).parse().is_err())
        {
            let remedy = "Write it as for strftime, such as '%Y-%m-%d %H:%M', or use format_datetime or parse_datetime.";
            return Err(PlanError::mistake(
                "the pattern has no % field, or one that is not known",
                remedy,
            ));
        }
        let CoercedArguments { exprs, fields } =
            CoercedArguments::new(&**function, name, &arguments)?;
        let constants: Vec<_> = exprs.iter().map(Expr::as_literal).collect();
        let result = function.return_field_from_args(ReturnFieldArgs {
            arg_fields: &fields,
            scalar_arguments: &constants,
        });
        let result = result
            .map_err(|_| mismatch(name, &arguments))?
            .data_type()
            .clone();
        // DataFusion leaves these two to its simplifier.
        let expr = match (name, exprs.first().cloned()) {
            ("arrow_cast", Some(value)) => cast(value, result.clone()),
            ("arrow_try_cast", Some(value)) => try_cast(value, result.clone()),
            _ => function.call(exprs),
        };
        let options = self.state.config_options();
        let folded = TypedExpr {
            expr,
            data_type: SqlType::Unknown,
        }
        .fold_constants(options)
        .expr;
        Ok(Some(
            from_arrow_expr(folded, &result).fold_constants(options),
        ))
    }
}
