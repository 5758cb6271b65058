//! The names of all functions.

use std::collections::BTreeMap;

use datafusion::execution::SessionState;

use super::error::PlanError;
use super::query_planner::QueryPlanner;
use super::special_functions::SPECIAL_NAMES;
use super::{aggregate_functions, datafusion_functions, lambdas, window_functions};

/// What to type for a function that people expect, where the nearest name is not it.
const REPLACEMENTS: [(&str, &str); 27] = [
    ("current_time", "CAST(now() AS time)"),
    ("localtime", "CAST(now() AS time)"),
    ("dateadd", "date_add('day', 1, d)"),
    ("timestampadd", "date_add('hour', 1, ts)"),
    ("timestampdiff", "date_diff('hour', start, ts)"),
    ("getdate", "now()"),
    ("strftime", "date_format(ts, '%Y-%m-%d')"),
    ("months_between", "date_diff('month', start, d)"),
    ("from_utc_timestamp", "ts AT TIME ZONE 'Europe/Paris'"),
    ("first", "arbitrary(x), or min_by(x, key)"),
    ("last", "max_by(x, key)"),
    ("percentile", "approx_percentile(x, 0.5)"),
    ("percentile_approx", "approx_percentile(x, 0.5)"),
    (
        "approx_most_frequent",
        "histogram(x), or GROUP BY x ORDER BY count(*) DESC LIMIT 10",
    ),
    ("format_number", "format('%,.2f', CAST(x AS double))"),
    ("shiftleft", "bitwise_left_shift(x, 1)"),
    ("shiftright", "bitwise_right_shift_arithmetic(x, 1)"),
    ("sort_array", "array_sort(x)"),
    ("to_json", "json_format(CAST(x AS json))"),
    ("typeof", "DESCRIBE t for the types of a table's columns"),
    ("len", "length(x)"),
    (
        "checksum",
        "count(*) with sum(from_big_endian_64(xxhash64(to_utf8(CAST(x AS varchar)))))",
    ),
    ("json_value", "json_extract_scalar(x, '$.name')"),
    ("json_query", "json_extract(x, '$.name')"),
    ("json_array_get", "json_extract(x, '$[0]')"),
    ("variant_get", "json_extract_scalar(v, '$.name')"),
    ("group_concat", "listagg(x, ',') WITHIN GROUP (ORDER BY x)"),
];

/// Each function's name, with whether it is DataFusion's own.
pub fn function_names(state: &SessionState) -> BTreeMap<String, bool> {
    let own = icesonde_functions::names()
        .chain(SPECIAL_NAMES)
        .chain(lambdas::NAMES)
        .chain(aggregate_functions::NAMES)
        .chain(window_functions::NAMES);
    let borrowed = datafusion_functions::names(state).map(|name| (name.to_owned(), true));
    borrowed
        .chain(own.map(|name| (name.to_owned(), false)))
        .collect()
}

impl QueryPlanner<'_> {
    pub(crate) fn is_scalar(&self, name: &str) -> bool {
        SPECIAL_NAMES.contains(&name)
            || lambdas::NAMES.contains(&name)
            || icesonde_functions::names().any(|own| own == name)
            || datafusion_functions::names(self.state).any(|own| own == name)
    }
}

pub(crate) fn unknown_function(name: &str, state: &SessionState) -> PlanError {
    let names = function_names(state);
    // Of two names that are as near, Trino's comes first.
    let nearness = |(known, is_borrowed): &(&String, &bool)| {
        (strsim::damerau_levenshtein(name, known), **is_borrowed)
    };
    let remedy = match (
        REPLACEMENTS.iter().find(|(missing, _)| *missing == name),
        names.iter().min_by_key(nearness),
    ) {
        (Some((_, form)), _) => format!("Write {form}."),
        (_, Some(nearest)) if nearness(&nearest).0 > name.len() / 2 => {
            "SHOW FUNCTIONS lists them all.".to_owned()
        }
        (_, Some((nearest, _))) => {
            format!("Did you mean {nearest}? SHOW FUNCTIONS lists them all.")
        }
        _ => "SHOW FUNCTIONS lists them all.".to_owned(),
    };
    PlanError::mistake(format!("there is no function {name} here"), remedy)
}

impl QueryPlanner<'_> {
    pub(super) fn is_aggregate(&self, name: &str) -> bool {
        aggregate_functions::NAMES.contains(&name)
            || (name != "grouping" && self.state.aggregate_functions().contains_key(name))
    }
}
