//! `changes(table, from, to)` and `appends(table, from, to)`.

use icesonde_protocol::scan::Since;
use sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, UnaryOperator, Value};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Between {
    pub is_appends: bool,
    pub from: Since,
    /// An id, a ref or a time.
    pub to: String,
    /// The columns by which updates are paired.
    pub key: Vec<String>,
}

pub(crate) const HOW_TO_CALL: &str = "Write it as changes(t, 123, 'main'). Each end is a snapshot id, or in single quotes a \
    branch, a tag or a time; the first may be NULL for the empty table. Only changes takes more: a key's columns, in single quotes.";

/// `None` for another function, and an inner `None` for wrong arguments. The names are the table's.
pub(crate) fn parse(function: &[String], arguments: &[FunctionArg]) -> Option<Option<(Vec<String>, Between)>> {
    let is_appends = match &*function.join(".").to_lowercase() {
        "changes" => false,
        "appends" => true,
        _ => return None,
    };
    let plain = |one| if let &FunctionArg::Unnamed(FunctionArgExpr::Expr(ref own)) = one { Some(own) } else { None };
    let call = || {
        let arguments: Vec<_> = arguments.iter().map(plain).collect::<Option<_>>()?;
        let [table, from, to, key @ ..] = &arguments[..] else { return None };
        let name = match table {
            Expr::CompoundIdentifier(parts) => parts.iter().map(|part| part.value.clone()).collect(),
            other => match text(other)? {
                location if location.contains("://") || matches!(other, Expr::Identifier(_)) => vec![location],
                dotted => dotted.split('.').map(str::to_owned).collect(),
            },
        };
        let from = match from {
            Expr::Value(value) if value.value == Value::Null => Since::Start,
            other => Since::At(text(other)?),
        };
        let key: Vec<_> = key.iter().map(|column| text(column)).collect::<Option<_>>()?;
        (key.is_empty() || !is_appends).then_some((name, Between { is_appends, from, to: text(to)?, key }))
    };
    Some(call())
}

fn text(expr: &Expr) -> Option<String> {
    let text = match expr {
        Expr::Identifier(name) => Some(name.value.clone()),
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => Some(format!("-{}", text(expr)?)),
        Expr::Value(value) if matches!(value.value, Value::Number(..)) => Some(value.to_string()),
        other => crate::time_travel::string(other),
    };
    text.filter(|text| !text.trim().is_empty())
}
