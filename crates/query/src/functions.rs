//! Everyday functions of Spark and Trino that DataFusion knows by other names.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Value, visit_expressions_mut};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;

/// By name and number of arguments.
const SYNONYMS: [(&str, usize, &str); 13] = [
    ("year", 1, "date_part('year', $1)"),
    ("quarter", 1, "date_part('quarter', $1)"),
    ("month", 1, "date_part('month', $1)"),
    ("day", 1, "date_part('day', $1)"),
    ("hour", 1, "date_part('hour', $1)"),
    ("minute", 1, "date_part('minute', $1)"),
    ("date", 1, "CAST($1 AS DATE)"),
    ("datediff", 2, "(CAST(CAST($1 AS DATE) AS INT) - CAST(CAST($2 AS DATE) AS INT))"),
    ("if", 2, "CASE WHEN $1 THEN $2 END"),
    ("if", 3, "CASE WHEN $1 THEN $2 ELSE $3 END"),
    ("count_if", 1, "count(CASE WHEN $1 THEN 1 END)"),
    ("max_by", 2, "first_value($1 ORDER BY $2 DESC NULLS LAST)"),
    ("min_by", 2, "first_value($1 ORDER BY $2 ASC NULLS LAST)"),
];

/// The lower-case name and the arguments of a call that has nothing else, such as DISTINCT or OVER.
pub(crate) fn call(expr: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::Function(function) = expr else { return None };
    let FunctionArguments::List(list) = &function.args else { return None };
    let is_plain = function.over.is_none()
        && function.filter.is_none()
        && list.duplicate_treatment.is_none()
        && list.clauses.is_empty();
    let arguments = list
        .args
        .iter()
        .map(|one| if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = one { Some(expr) } else { None });
    Some((function.name.to_string().to_lowercase(), arguments.collect::<Option<_>>().filter(|_| is_plain)?))
}

pub(crate) fn synonym(expr: &Expr) -> Option<Expr> {
    let (name, arguments) = call(expr)?;
    let (.., template) = SYNONYMS.iter().find(|(known, count, _)| (*known, *count) == (&*name, arguments.len()))?;
    let mut filled = Parser::new(&GenericDialect).try_with_sql(template).ok()?.parse_expr().ok()?;
    let _: ControlFlow<()> = visit_expressions_mut(&mut filled, |part| {
        if let Expr::Value(value) = part
            && let Value::Placeholder(place) = &value.value
            && let Some(argument) = ["$1", "$2", "$3"].iter().zip(&arguments).find(|(name, _)| *name == place)
        {
            *part = (*argument.1).clone();
        }
        ControlFlow::Continue(())
    });
    Some(filled)
}
