//! Every scalar function by its name, and the choice of the signature that fits a call.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use icesonde_core::{Cause, Problem, Result};

use super::definition::Definition;
use super::{
    arrays, binary, datetimes, format, iceberg, json, like, maps, math, regexp, spark, strings,
    urls,
};
use crate::function::{Argument, Function};
use crate::signature::{BoundSignature, Signature};
use crate::types::SqlType;

/// Other names for a function, each with the name that defines it.
const SYNONYMS: [(&str, &str); 14] = [
    ("ceiling", "ceil"),
    ("day_of_month", "day"),
    ("dayofmonth", "day"),
    ("dayofyear", "day_of_year"),
    ("dow", "day_of_week"),
    ("doy", "day_of_year"),
    ("last_day", "last_day_of_month"),
    ("lcase", "lower"),
    ("pow", "power"),
    ("substring", "substr"),
    ("ucase", "upper"),
    ("week_of_year", "week"),
    ("weekofyear", "week"),
    ("yow", "year_of_week"),
];

/// One of the signatures that share a name.
struct Overload {
    signature: Signature,
    definition: &'static Definition,
}

/// The overloads of each name, in the order in which they are tried.
static BY_NAME: LazyLock<BTreeMap<&str, Vec<Overload>>> = LazyLock::new(|| {
    let families = [
        arrays::ALL,
        binary::ALL,
        datetimes::ALL,
        format::ALL,
        json::ALL,
        like::ALL,
        maps::ALL,
        math::ALL,
        regexp::ALL,
        strings::ALL,
        urls::ALL,
        arrays::SHARED_NAMES,
        iceberg::ALL,
        spark::ALL,
    ];
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for definition in families.into_iter().flatten() {
        let signature = Signature::parse(definition.signature);
        by_name.entry(signature.name).or_default().push(Overload {
            signature,
            definition,
        });
    }
    by_name
});

/// Gives the name under which a function is defined, given that name or a synonym.
pub fn canonical_name(name: &str) -> &str {
    SYNONYMS
        .iter()
        .find(|(synonym, _)| *synonym == name)
        .map_or(name, |(_, defined)| defined)
}

fn definitions(name: &str) -> &'static [Overload] {
    BY_NAME.get(canonical_name(name)).map_or(&[], Vec::as_slice)
}

/// Lists the names that a query may call, synonyms included.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    BY_NAME
        .keys()
        .copied()
        .filter(|name| !name.starts_with('$'))
        .chain(SYNONYMS.map(|(synonym, _)| synonym))
}

/// Gives each list of parameters that a function takes, as a message shows it. An unknown name has
/// none.
pub fn parameter_lists(name: &str) -> Vec<String> {
    const FAMILIES: [(&str, &str); 5] = [
        ("integral", "bigint"),
        ("floating", "double"),
        ("datetime", "date or timestamp"),
        ("temporal", "date, time or timestamp"),
        ("timestamptz", "timestamp with time zone"),
    ];
    let parameters = |Overload {
                          signature,
                          definition,
                      }: &Overload| {
        let call = definition
            .signature
            .split(" -> ")
            .next()
            .unwrap_or_default();
        let mut text = call[signature.name.len()..].to_owned();
        for (family, words) in FAMILIES {
            text = text.replace(family, words);
        }
        text
    };
    definitions(name).iter().map(parameters).collect()
}

impl Function {
    /// Finds the first function of this lower-case name that takes such arguments. If there is
    /// none, the error lists what the function takes.
    pub fn resolve(name: &str, arguments: &[Argument]) -> Result<Self> {
        let types: Vec<_> = arguments
            .iter()
            .map(|argument| &argument.data_type)
            .collect();
        for Overload {
            signature,
            definition,
        } in definitions(name)
        {
            let Some(BoundSignature { parameters, result }) = signature.bind(&types) else {
                continue;
            };
            let mut function = Self::new(signature.name, parameters, result, definition.body);
            function.takes_nulls = definition.takes_nulls;
            if let Some(typing) = definition.typing {
                function.result = typing(&function, arguments)?;
            }
            return Ok(function);
        }
        Err(no_matching_signature(name, &types))
    }
}

/// Makes the error for a call whose arguments fit none of the function's signatures.
fn no_matching_signature(name: &str, types: &[&SqlType]) -> Problem {
    let given: Vec<_> = types.iter().map(ToString::to_string).collect();
    let detail = format!(
        "{} does not take ({})",
        name.trim_start_matches('$'),
        given.join(", ")
    );
    let reads_a_time = [
        "date_parse",
        "parse_datetime",
        "from_iso8601_date",
        "from_iso8601_timestamp",
    ]
    .contains(&name);
    let remedy = if reads_a_time && types.first().is_some_and(|first| first.is_datetime()) {
        "It reads text, and this is a date or a timestamp already. Leave the call out.".to_owned()
    } else {
        format!(
            "It takes {}. Cast an argument that has another type.",
            parameter_lists(name).join(" or ")
        )
    };
    Problem::new(Cause::BadInput, detail).with_remedy(remedy)
}
