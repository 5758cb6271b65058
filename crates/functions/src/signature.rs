//! Signatures such as `element_at(array(T), bigint) -> T`, and the types that they take from a call.
//!
//! A capital letter is any one type, and `...` repeats the last parameter. `any`, `integral`, `floating`, `decimal`,
//! `datetime`, `temporal` and `timestamptz` are families, in which an argument keeps its own type. The result `$1` is
//! the type of the first parameter.

use std::collections::HashMap;

use crate::temporal::SqlTimeZone;
use crate::type_names::TypeNameParts;
use crate::types::SqlType;

pub(crate) struct Signature {
    pub name: &'static str,
    parameters: Vec<&'static str>,
    result: &'static str,
}

/// The types of the capital letters.
type Variables = HashMap<&'static str, SqlType>;

impl Signature {
    pub(crate) fn parse(text: &'static str) -> Self {
        let (call, result) = text.split_once(" -> ").unwrap_or((text, ""));
        let parts = TypeNameParts::of(call);
        Self {
            name: parts.name,
            parameters: parts.arguments,
            result,
        }
    }

    /// The types of the parameters and of the result, if it takes such arguments.
    pub(crate) fn bind(&self, arguments: &[&SqlType]) -> Option<(Vec<SqlType>, SqlType)> {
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
            learn(pattern, argument, &mut variables)?;
        }
        let parameter = |(pattern, argument): (&&'static str, &&SqlType)| {
            member(pattern, argument).or_else(|| {
                instance(pattern, &variables).filter(|wanted| argument.coerces_to(wanted))
            })
        };
        let parameters: Vec<_> = patterns
            .iter()
            .zip(arguments)
            .map(parameter)
            .collect::<Option<_>>()?;
        let result = match self.result.strip_prefix('$') {
            Some(place) => parameters.get(place.parse::<usize>().ok()? - 1)?.clone(),
            None => instance(self.result, &variables)?,
        };
        Some((parameters, result))
    }
}

fn is_variable(pattern: &str) -> bool {
    pattern.len() == 1
}

/// Widens each variable in `pattern` to take what `argument` has in its place.
fn learn(pattern: &'static str, argument: &SqlType, variables: &mut Variables) -> Option<()> {
    if is_variable(pattern) {
        let common = variables
            .get(pattern)
            .unwrap_or(&SqlType::Unknown)
            .common(argument)?;
        variables.insert(pattern, common);
        return Some(());
    }
    let inner_types = match argument {
        SqlType::Array(element) => vec![&**element],
        SqlType::Map(key, value) => vec![&**key, &**value],
        SqlType::Row(fields) => fields.iter().map(|field| &field.data_type).collect(),
        _ => Vec::new(),
    };
    let inner_patterns = TypeNameParts::of(pattern).arguments;
    inner_patterns
        .into_iter()
        .zip(inner_types)
        .try_for_each(|(pattern, inner)| learn(pattern, inner, variables))
}

/// The type in which a family takes an argument.
fn member(family: &str, argument: &SqlType) -> Option<SqlType> {
    let (is_member, usual) = match family {
        "any" => return Some(argument.clone()),
        "integral" => (argument.is_integer(), SqlType::Bigint),
        "floating" => (argument.is_floating(), SqlType::Double),
        "decimal" => {
            let (precision, scale) = argument
                .decimal_shape()
                .or((*argument == SqlType::Unknown).then_some((1, 0)))?;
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
        argument.coerces_to(&usual).then_some(usual)
    }
}

/// The pattern with its variables filled in. It is `None` for a family.
fn instance(pattern: &'static str, variables: &Variables) -> Option<SqlType> {
    let parts = TypeNameParts::of(pattern);
    let inner = |pattern: &&'static str| instance(pattern, variables);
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
