//! Builds typed expressions from others.

use icesonde_functions::{Arithmetic, Constant, Function, INTERVAL_AS_NUMBER, SqlType};

use super::error::{PlanError, Result};
use super::typed::TypedExpr;
use super::zones;
use crate::execution::call;

impl TypedExpr {
    /// Casts the arguments to the function's parameters, and calls it.
    pub(crate) fn apply(function: Function, arguments: Vec<Self>) -> Result<Self> {
        let arguments = arguments
            .into_iter()
            .zip(&function.parameters)
            .map(|(argument, wanted)| argument.cast(wanted));
        let arguments: Vec<_> = arguments.collect::<Result<_>>()?;
        let data_type = function.result.unbounded();
        let constants: Option<Vec<_>> = arguments.iter().map(Self::constant).collect();
        let folded = constants.and_then(|values| {
            Self::literal(function.call(&Vec::from_iter(&values)).ok()?, &data_type).ok()
        });
        Ok(folded.unwrap_or_else(|| Self {
            expr: call(
                function,
                arguments
                    .into_iter()
                    .map(|argument| argument.expr)
                    .collect(),
            ),
            data_type,
        }))
    }

    /// Calls one of our scalar functions. Where it takes no text, a text constant may stand for a date or a timestamp.
    pub(crate) fn call(name: &str, arguments: Vec<Self>) -> Result<Self> {
        let mut arguments = zones::prepare_arguments(name, arguments)?;
        let resolve = |arguments: &[Self]| {
            Function::resolve(
                name,
                &Vec::from_iter(arguments.iter().map(Self::to_argument)),
            )
        };
        let problem = match resolve(&arguments) {
            Ok(function) => return Self::apply(function, arguments),
            Err(problem) => problem,
        };
        for argument in &mut arguments {
            if let Some(Ok(time)) = argument.constant_text().map(Constant::date_or_timestamp) {
                *argument = Self::from_constant(time)?;
            }
        }
        Self::apply(resolve(&arguments).map_err(|_| problem)?, arguments)
    }

    pub(crate) fn cast(self, to: &SqlType) -> Result<Self> {
        if self.data_type == *to {
            return Ok(self);
        }
        Self::apply(Function::cast(&self.data_type, to)?, vec![self])
    }

    /// As a value of the type that a clause such as `WHERE` needs.
    pub(crate) fn coerce_to(self, wanted: &SqlType, place: &str) -> Result<Self> {
        if !self.data_type.coerces_to(wanted) {
            let remedy = match wanted {
                SqlType::Boolean => "Compare it with something.",
                _ if wanted.is_numeric() && self.data_type.is_interval() => INTERVAL_AS_NUMBER,
                _ => "Cast it.",
            };
            let detail = format!(
                "{place} needs {}, and not {}",
                wanted.with_article(),
                self.data_type.with_article()
            );
            return Err(PlanError::mistake(detail, remedy));
        }
        self.cast(wanted)
    }

    /// A text constant as it is meant beside a value of another type. Anything else stays as it is.
    pub(crate) fn interpret_beside(self, other: &SqlType) -> Result<Self> {
        match self
            .constant_text()
            .and_then(|text| Constant::beside(text, other))
        {
            Some(constant) => Self::from_constant(constant?),
            None => Ok(self),
        }
    }

    /// Brings the values to their common type.
    pub(crate) fn unify(mut values: Vec<Self>, place: &str) -> Result<Vec<Self>> {
        let is_timelike = |data_type: &&SqlType| {
            data_type.is_datetime()
                || matches!(
                    data_type,
                    SqlType::Time(_) | SqlType::Uuid | SqlType::StoredInterval
                )
        };
        if let Some(other) = values
            .iter()
            .map(|value| &value.data_type)
            .find(is_timelike)
            .cloned()
        {
            values = values
                .into_iter()
                .map(|value| value.clone().interpret_beside(&other).unwrap_or(value))
                .collect();
        }
        let common = common_type(values.iter().map(|value| &value.data_type), place)?;
        values
            .into_iter()
            .map(|value| value.cast(&common))
            .collect()
    }

    pub(crate) fn compute(self, operator: Arithmetic, right: Self) -> Result<Self> {
        let adds_months = [&self, &right]
            .iter()
            .any(|operand| operand.data_type == SqlType::IntervalYearToMonth);
        let (left, right) = if adds_months {
            (self.with_known_zone()?, right.with_known_zone()?)
        } else {
            (self, right)
        };
        Self::apply(
            operator.function(&left.data_type, &right.data_type)?,
            vec![left, right],
        )
    }

    /// The field of a row at this place, from 0.
    pub(crate) fn field(self, place: usize) -> Result<Self> {
        let field = if let SqlType::Row(fields) = &self.data_type {
            fields.get(place)
        } else {
            None
        };
        let missing = || {
            PlanError::mistake(
                format!("{} has no field {}", self.data_type, place + 1),
                "Count its fields from 1.",
            )
        };
        let function = Function::field(
            self.data_type.clone(),
            field.ok_or_else(missing)?.data_type.clone(),
        );
        Self::apply(
            function,
            vec![self, Self::literal(place, &SqlType::Integer)?],
        )
    }

    pub(crate) fn row(fields: Vec<Self>) -> Result<Self> {
        Self::apply(
            Function::row(SqlType::row(
                fields.iter().map(|field| field.data_type.clone()),
            )),
            fields,
        )
    }

    /// As a key of a group or a partition, in which -0 and 0 are one value.
    pub(crate) fn into_key(self, place: &str) -> Result<Self> {
        if self
            .data_type
            .contains(&|part| matches!(part, SqlType::Map(..)))
        {
            return Err(PlanError::unsupported(
                &format!("{place} on a map"),
                "Use json_format(CAST(m AS JSON)) in its place.",
            ));
        }
        if self.data_type.is_floating() {
            Self::call("$without_negative_zero", vec![self])
        } else {
            Ok(self)
        }
    }

    /// Fails unless its values have an order.
    pub(crate) fn require_order(self, place: &str) -> Result<Self> {
        if self.data_type.is_orderable() {
            return Ok(self);
        }
        Err(PlanError::mistake(
            format!(
                "{place} needs values with an order, and {} has none",
                self.data_type.with_article()
            ),
            "Use a part of it, or its text.",
        ))
    }
}

/// The type to which all of them convert.
pub(crate) fn common_type<'a>(
    mut types: impl Iterator<Item = &'a SqlType>,
    place: &str,
) -> Result<SqlType> {
    types.try_fold(SqlType::Unknown, |common, next| {
        common.common(next).ok_or_else(|| {
            PlanError::mistake(
                format!("{place} mixes {common} with {next}"),
                "Cast one of them to the other's type.",
            )
        })
    })
}
