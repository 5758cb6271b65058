//! Function calls: which function a name means, and those that are more than a function of their arguments' values.

use std::collections::BTreeMap;

use datafusion::execution::SessionState;
use datafusion::functions::math::random;
use datafusion::functions::string::uuid;
use icesonde_functions::{Arithmetic, ComparisonOperator, SqlTimeZone, SqlType};
use sqlparser::ast;
use sqlparser::ast::{CastKind, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::expressions::{ClausePlanner, cast, concat};
use super::scope::Scope;
use super::steps::PlanStep;
use super::typed::TypedExpr;
use super::{PlanError, Result, aggregates, datafusion_functions, lambdas, windows};
use crate::execution::{Closure, Evaluation};

/// Those that [`ClausePlanner::plan_special_function`] plans.
const SPECIAL_NAMES: [&str; 23] = [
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
/// They are called without brackets.
const NAMES_WITHOUT_BRACKETS: [&str; 3] = ["current_date", "current_timestamp", "localtimestamp"];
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
        .chain(aggregates::NAMES)
        .chain(windows::NAMES);
    let borrowed = datafusion_functions::names(state).map(|name| (name.to_owned(), true));
    borrowed
        .chain(own.map(|name| (name.to_owned(), false)))
        .collect()
}

/// The last part of a function's name, in lower case.
pub(crate) fn function_name(function: &ast::Function) -> String {
    function
        .name
        .0
        .last()
        .and_then(|part| part.as_ident())
        .map(|name| name.value.to_lowercase())
        .unwrap_or_default()
}

/// `count(*)` has none.
pub(crate) fn arguments_of(function: &ast::Function) -> Result<Vec<&ast::Expr>> {
    let odd = || {
        PlanError::mistake(
            format!("{} cannot take these arguments", function.name),
            "List them by position, and put a subquery in brackets of its own.",
        )
    };
    let list = match &function.args {
        FunctionArguments::None => return Ok(Vec::new()),
        FunctionArguments::List(list) if function.parameters == FunctionArguments::None => {
            &list.args
        }
        _ => return Err(odd()),
    };
    if matches!(list[..], [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)])
        && function_name(function) == "count"
    {
        return Ok(Vec::new());
    }
    list.iter()
        .map(|argument| {
            if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument {
                Ok(expr)
            } else {
                Err(odd())
            }
        })
        .collect()
}

pub(crate) fn wrong_arguments(name: &str, example: &str) -> PlanError {
    PlanError::mistake(
        format!("{name} does not take these arguments"),
        format!("Write it as {example}."),
    )
}

impl ClausePlanner<'_> {
    pub(crate) fn plan_function(
        &mut self,
        function: &ast::Function,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let name = function_name(function);
        let parts: Vec<_> = function
            .name
            .0
            .iter()
            .filter_map(|part| part.as_ident().cloned())
            .collect();
        // The parser takes some words, such as `user`, for calls.
        if function.args == FunctionArguments::None
            && !NAMES_WITHOUT_BRACKETS.contains(&&*name)
            && (name == "user" || scope.find(&parts)?.is_some())
        {
            return self.plan_column(&parts, scope);
        }
        let is_of_iceberg = matches!(&parts[..], [.., schema, _] if schema.value.eq_ignore_ascii_case("system"))
            && ["bucket", "truncate"].contains(&&*name);
        if parts.len() > 1 && !is_of_iceberg {
            return Err(PlanError::mistake(
                format!("there is no function {}", function.name),
                "Leave out what stands before the dot.",
            ));
        }
        if function.over.is_some() && windows::NAMES.contains(&&*name) {
            return self.plan_window_function(&name, function, scope);
        }
        if self.planner.is_aggregate(&name) {
            return self.plan_aggregate(&name, function, scope);
        }
        if windows::NAMES.contains(&&*name) {
            return Err(PlanError::mistake(
                format!("{name} needs a window"),
                "Add OVER (ORDER BY …).",
            ));
        }
        if !self.planner.is_scalar(&name) {
            return Err(unknown_function(&name, self.planner.state));
        }
        let has_modifier = matches!(&function.args, FunctionArguments::List(list) if list.duplicate_treatment.is_some() || !list.clauses.is_empty());
        if has_modifier
            || function.over.is_some()
            || function.filter.is_some()
            || function.null_treatment.is_some()
            || !function.within_group.is_empty()
        {
            return Err(PlanError::mistake(
                format!("{name} is not an aggregate"),
                "Leave out DISTINCT, ORDER BY, FILTER and OVER.",
            ));
        }
        let arguments = arguments_of(function)?;
        if name == "datediff" && arguments.len() == 3 {
            return Err(wrong_arguments(&name, "date_diff('day', start, d)"));
        }
        if name == "unix_timestamp" && arguments.len() != 1 {
            return Err(wrong_arguments(
                &name,
                "to_unixtime(now()), or to_unixtime(parse_datetime(text, 'yyyy-MM-dd'))",
            ));
        }
        if lambdas::NAMES.contains(&&*name) {
            return self.plan_higher_order_call(&name, &arguments, scope);
        }
        let arguments = self.plan_all(arguments, scope)?;
        match &*name {
            "bucket" => iceberg_transform("bucket", arguments, parts.len()),
            "truncate" if is_of_iceberg || is_partition_transform(&arguments) => {
                iceberg_transform("$truncate", arguments, parts.len())
            }
            "concat" => concat(arguments),
            _ if SPECIAL_NAMES.contains(&&*name) => self.plan_special_function(&name, arguments),
            _ => self
                .planner
                .call_datafusion_function(&name, arguments.clone())?
                .map_or_else(|| TypedExpr::call(&name, arguments), Ok),
        }
    }

    fn plan_special_function(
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

impl super::QueryPlanner<'_> {
    fn is_scalar(&self, name: &str) -> bool {
        SPECIAL_NAMES.contains(&name)
            || lambdas::NAMES.contains(&name)
            || icesonde_functions::names().any(|own| own == name)
            || datafusion_functions::names(self.state).any(|own| own == name)
    }
}

fn is_width(argument: &TypedExpr) -> bool {
    argument.is_constant() && argument.data_type.is_integer()
}

/// Trino's own `truncate` takes a number and then a count of digits, and has no use for a constant before a column.
fn is_partition_transform(arguments: &[TypedExpr]) -> bool {
    let [first, second] = arguments else {
        return false;
    };
    let is_of_text = [first, second]
        .iter()
        .any(|argument| matches!(argument.data_type, SqlType::Varchar | SqlType::Varbinary));
    is_of_text
        || (is_width(first) && matches!(second.data_type, SqlType::Decimal { .. }))
        || (is_width(first) && !second.is_constant())
}

/// Spark writes the width first and Trino last. Of two whole constants, the first is the width.
fn iceberg_transform(
    name: &str,
    mut arguments: Vec<TypedExpr>,
    name_parts: usize,
) -> Result<TypedExpr> {
    let shown = name.trim_start_matches('$');
    match &arguments[..] {
        [first, second] if is_width(first) && is_width(second) && name_parts > 2 => {
            let detail =
                format!("Spark and Trino would take different numbers for the width of {shown}");
            return Err(PlanError::mistake(
                detail,
                format!("Write system.{shown}(width, value)."),
            ));
        }
        [first, _] if is_width(first) => {}
        [_, second] if is_width(second) => arguments.reverse(),
        _ => return Err(wrong_arguments(shown, &format!("{shown}(16, id)"))),
    }
    arguments[0] = arguments[0].clone().cast(&SqlType::Integer)?;
    TypedExpr::call(name, arguments)
}

fn unknown_function(name: &str, state: &SessionState) -> PlanError {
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
