//! Signatures such as `element_at(array(T), bigint) -> T`, and the types that they take from a
//! call.
//!
//! A capital letter is any one type, and `...` repeats the last parameter. `any`, `integral`,
//! `floating`, `decimal`, `datetime`, `temporal` and `timestamptz` are families, in which an
//! argument keeps its own type. The result `$1` is the type of the first parameter.

use std::collections::HashMap;

use crate::temporal::SqlTimeZone;
use crate::type_names::TypeNameParts;
use crate::types::{DecimalShape, SqlType};

/// A function's name, with the patterns of its parameters and of its result.
pub(crate) struct Signature {
    /// The name under which the function is defined.
    pub name: &'static str,
    parameters: Vec<&'static str>,
    result: &'static str,
}

/// The types that a [`Signature`] has in one call.
pub(crate) struct BoundSignature {
    /// The type to which each argument is cast.
    pub parameters: Vec<SqlType>,
    /// The type of the call's result.
    pub result: SqlType,
}

/// The type for which each capital letter stands in one call.
type Variables = HashMap<&'static str, SqlType>;

impl Signature {
    /// Takes apart a signature of the form `name(parameters) -> result`.
    pub(crate) fn parse(text: &'static str) -> Self {
        let (call, result) = text.split_once(" -> ").unwrap_or((text, ""));
        let parts = TypeNameParts::split(call);
        Self {
            name: parts.name,
            parameters: parts.arguments,
            result,
        }
    }

    /// Settles the types of the parameters and of the result. It gives `None` if the signature does
    /// not take such arguments.
    pub(crate) fn bind(&self, arguments: &[&SqlType]) -> Option<BoundSignature> {
        let mut patterns = self.parameters.clone();
        if let [.., repeated, "..."] = self.parameters[..] {
            patterns.pop();
            patterns.resize(arguments.len().max(patterns.len()), repeated);
        }
        if patterns.len() != arguments.len() {
            return None;
        }

        let mut variables = Variables::new();
        for (pattern, argument) in patterns.iter().zip(arguments) {
            widen_variables(pattern, argument, &mut variables)?;
        }

        let parameter = |(pattern, argument): (&&'static str, &&SqlType)| {
            type_in_family(pattern, argument).or_else(|| {
                instantiate(pattern, &variables).filter(|wanted| argument.coerces_to(wanted))
            })
        };
        let parameters: Vec<_> = patterns
            .iter()
            .zip(arguments)
            .map(parameter)
            .collect::<Option<_>>()?;
        let result = match self.result.strip_prefix('$') {
            Some(index) => parameters.get(index.parse::<usize>().ok()? - 1)?.clone(),
            None => instantiate(self.result, &variables)?,
        };
        Some(BoundSignature { parameters, result })
    }
}

fn is_variable(pattern: &str) -> bool {
    pattern.len() == 1
}

/// Widens each variable in `pattern` to take what `argument` has in its place. It gives `None` if
/// no type takes both.
fn widen_variables(
    pattern: &'static str,
    argument: &SqlType,
    variables: &mut Variables,
) -> Option<()> {
    if is_variable(pattern) {
        let common = variables
            .get(pattern)
            .unwrap_or(&SqlType::Unknown)
            .common_supertype(argument)?;
        variables.insert(pattern, common);
        return Some(());
    }
    let inner_types = match argument {
        SqlType::Array(element) => vec![&**element],
        SqlType::Map(key, value) => vec![&**key, &**value],
        SqlType::Row(fields) => fields.iter().map(|field| &field.data_type).collect(),
        _ => Vec::new(),
    };
    let inner_patterns = TypeNameParts::split(pattern).arguments;
    for (pattern, inner) in inner_patterns.into_iter().zip(inner_types) {
        widen_variables(pattern, inner, variables)?;
    }
    Some(())
}

/// Gives the type in which a family takes an argument, or `None` if it does not take it or is no
/// family.
fn type_in_family(family: &str, argument: &SqlType) -> Option<SqlType> {
    let (is_member, default_type) = match family {
        "any" => return Some(argument.clone()),
        "integral" => (argument.is_integer(), SqlType::Bigint),
        "floating" => (argument.is_floating(), SqlType::Double),
        "decimal" => {
            let DecimalShape { precision, scale } = match argument {
                SqlType::Unknown => DecimalShape {
                    precision: 1,
                    scale: 0,
                },
                _ => argument.precision_and_scale()?,
            };
            return Some(SqlType::Decimal { precision, scale });
        }
        "datetime" => (argument.is_datetime(), SqlType::Date),
        "temporal" => (
            argument.is_datetime() || matches!(argument, SqlType::Time(_)),
            SqlType::Date,
        ),
        "timestamptz" => (
            matches!(argument, SqlType::TimestampTz(..)),
            SqlType::TimestampTz(argument.scale(), SqlTimeZone::UTC),
        ),
        _ => return None,
    };
    if is_member {
        Some(argument.clone())
    } else {
        argument.coerces_to(&default_type).then_some(default_type)
    }
}

/// Gives the pattern's type with its variables filled in. It is `None` for a family.
fn instantiate(pattern: &'static str, variables: &Variables) -> Option<SqlType> {
    let parts = TypeNameParts::split(pattern);
    let inner = |pattern: &&'static str| instantiate(pattern, variables);
    match (parts.name, &parts.arguments[..]) {
        _ if is_variable(pattern) => {
            Some(variables.get(pattern).cloned().unwrap_or(SqlType::Unknown))
        }
        ("array", [element]) => Some(inner(element)?.array()),
        ("map", [key, value]) => Some(SqlType::Map(inner(key)?.into(), inner(value)?.into())),
        ("row", fields) => Some(SqlType::row(
            fields.iter().map(inner).collect::<Option<Vec<_>>>()?,
        )),
        ("decimal" | "timestamptz", []) => None,
        _ => SqlType::parse(pattern).ok(),
    }
}
