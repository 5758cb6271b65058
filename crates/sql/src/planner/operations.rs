//! Builds typed expressions from others, with calls, casts and arithmetic.
//!
//! A parameter `context` names the clause or the function that an error message is to blame.

use icesonde_functions::{
    ArithmeticOperator, Constant, Function, INTERVAL_AS_NUMBER_REMEDY, SqlType,
};

use super::error::{PlanError, Result};
use super::typed::TypedExpr;
use super::zones;
use crate::execution::call;

impl TypedExpr {
    /// Casts the arguments to the function's parameters, and calls it. A call of constants is
    /// computed now, unless it fails.
    pub(super) fn apply(function: Function, arguments: Vec<Self>) -> Result<Self> {
        let arguments: Vec<_> = arguments
            .into_iter()
            .zip(&function.parameters)
            .map(|(argument, parameter)| argument.cast(parameter))
            .collect::<Result<_>>()?;
        let data_type = function.result.without_lengths();

        let constants: Option<Vec<_>> = arguments.iter().map(Self::constant).collect();
        if let Some(values) = constants
            && let Ok(result) = function.call(&Vec::from_iter(&values))
            && let Ok(folded) = Self::literal(result, &data_type)
        {
            return Ok(folded);
        }

        let exprs = arguments
            .into_iter()
            .map(|argument| argument.expr)
            .collect();
        Ok(Self {
            expr: call(function, exprs),
            data_type,
        })
    }

    /// Calls one of our scalar functions by name. Where it takes no text, a text constant may stand
    /// for a date or a timestamp.
    pub(super) fn call(name: &str, arguments: Vec<Self>) -> Result<Self> {
        let mut arguments = zones::prepare_arguments(name, arguments)?;
        let resolve = |arguments: &[Self]| {
            Function::resolve(
                name,
                &Vec::from_iter(arguments.iter().map(Self::to_argument)),
            )
        };
        let first_problem = match resolve(&arguments) {
            Ok(function) => return Self::apply(function, arguments),
            Err(problem) => problem,
        };

        for argument in &mut arguments {
            if let Some(Ok(time)) = argument
                .constant_text()
                .map(Constant::parse_date_or_timestamp)
            {
                *argument = Self::from_constant(time)?;
            }
        }
        let function = resolve(&arguments).map_err(|_| first_problem)?;
        Self::apply(function, arguments)
    }

    /// Casts it, unless it already has that type. It fails if there is no such cast.
    pub(super) fn cast(self, to: &SqlType) -> Result<Self> {
        if self.data_type == *to {
            return Ok(self);
        }
        Self::apply(Function::cast(&self.data_type, to)?, vec![self])
    }

    /// Converts it to the type that a clause such as `WHERE` needs, and fails if Trino would ask
    /// for a cast.
    pub(super) fn coerce_to(self, wanted: &SqlType, context: &str) -> Result<Self> {
        if self.data_type.coerces_to(wanted) {
            return self.cast(wanted);
        }
        let remedy = match wanted {
            SqlType::Boolean => "Compare it with something.",
            _ if wanted.is_numeric() && self.data_type.is_interval() => INTERVAL_AS_NUMBER_REMEDY,
            _ => "Cast it.",
        };
        let detail = format!(
            "{context} needs {}, and not {}",
            wanted.with_article(),
            self.data_type.with_article()
        );
        Err(PlanError::mistake(detail, remedy))
    }

    /// Reads a text constant as it is meant beside a value of another type. Anything else stays as
    /// it is.
    pub(super) fn interpret_beside(self, other: &SqlType) -> Result<Self> {
        if let Some(text) = self.constant_text()
            && let Some(constant) = Constant::parse_for_comparison(text, other)
        {
            return Self::from_constant(constant?);
        }
        Ok(self)
    }

    /// Casts the values to their common type, and fails if they have none.
    pub(super) fn unify(mut values: Vec<Self>, context: &str) -> Result<Vec<Self>> {
        let first_written_as_text = values
            .iter()
            .map(|value| &value.data_type)
            .find(|data_type| is_written_as_text(data_type))
            .cloned();
        if let Some(other) = first_written_as_text {
            values = values
                .into_iter()
                .map(|value| value.clone().interpret_beside(&other).unwrap_or(value))
                .collect();
        }

        let common = common_type(values.iter().map(|value| &value.data_type), context)?;
        values
            .into_iter()
            .map(|value| value.cast(&common))
            .collect()
    }

    /// Applies an arithmetic operator, with this as its left operand.
    pub(super) fn compute(self, operator: ArithmeticOperator, mut right: Self) -> Result<Self> {
        let mut left = self;
        let adds_months = left.data_type == SqlType::IntervalYearToMonth
            || right.data_type == SqlType::IntervalYearToMonth;
        if adds_months {
            left = left.with_known_zone()?;
            right = right.with_known_zone()?;
        }
        let function = operator.function(&left.data_type, &right.data_type)?;
        Self::apply(function, vec![left, right])
    }

    /// Returns the field of a row at this index, counted from 0.
    pub(super) fn field(self, index: usize) -> Result<Self> {
        let field_type = match &self.data_type {
            SqlType::Row(fields) if let Some(field) = fields.get(index) => field.data_type.clone(),
            other => {
                return Err(PlanError::mistake(
                    format!("{other} has no field {}", index + 1),
                    "Count its fields from 1.",
                ));
            }
        };
        let function = Function::field(self.data_type.clone(), field_type);
        Self::apply(
            function,
            vec![self, Self::literal(index, &SqlType::Integer)?],
        )
    }

    /// Makes a row whose fields have no names.
    pub(super) fn row(fields: Vec<Self>) -> Result<Self> {
        let row_type = SqlType::row(fields.iter().map(|field| field.data_type.clone()));
        Self::apply(Function::row(row_type), fields)
    }

    /// Makes it a key of a group or a partition, in which -0 and 0 are one value. A type with a map
    /// in it is refused.
    pub(super) fn into_key(self, context: &str) -> Result<Self> {
        if self
            .data_type
            .contains(&|part| matches!(part, SqlType::Map(..)))
        {
            return Err(PlanError::unsupported(
                &format!("{context} on a map"),
                "Use json_format(CAST(m AS JSON)) in its place.",
            ));
        }
        if self.data_type.is_floating() {
            Self::call("$without_negative_zero", vec![self])
        } else {
            Ok(self)
        }
    }

    /// Returns it unchanged, and fails unless its values have an order.
    pub(super) fn require_order(self, context: &str) -> Result<Self> {
        if self.data_type.is_orderable() {
            return Ok(self);
        }
        let detail = format!(
            "{context} needs values with an order, and {} has none",
            self.data_type.with_article()
        );
        Err(PlanError::mistake(detail, "Use a part of it, or its text."))
    }
}

/// Returns whether a text constant beside a value of this type stands for such a value.
fn is_written_as_text(data_type: &SqlType) -> bool {
    data_type.is_datetime()
        || matches!(
            data_type,
            SqlType::Time(_) | SqlType::Uuid | SqlType::StoredInterval
        )
}

/// Returns the type to which all the types convert, and fails if there is none.
pub(super) fn common_type<'a>(
    mut types: impl Iterator<Item = &'a SqlType>,
    context: &str,
) -> Result<SqlType> {
    types.try_fold(SqlType::Unknown, |common, next| {
        common.common_supertype(next).ok_or_else(|| {
            PlanError::mistake(
                format!("{context} mixes {common} with {next}"),
                "Cast one of them to the other's type.",
            )
        })
    })
}
