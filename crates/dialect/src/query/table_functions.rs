//! Reads calls of `changes(table, from, to)`, `appends(table, from, to)` and
//! `read_csv(file, name => value, …)`.

use icesonde_core::quoting::quoted;
use icesonde_core::relation::ChangesSince;
use sqlparser::ast::{BinaryOperator, Expr, FunctionArg, FunctionArgExpr, UnaryOperator, Value};

use super::time_travel::string_literal;

/// The arguments of `changes` or `appends` that follow the table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SnapshotRangeArguments {
    /// Whether the function is `appends`, and not `changes`.
    pub is_appends: bool,
    /// The state after which the range begins.
    pub from: ChangesSince,
    /// The end of the range, as a snapshot's id, a ref or a time.
    pub to: String,
    /// The columns by which updates are paired.
    pub key_columns: Vec<String>,
}

/// A table function's arguments.
pub struct TableFunctionCall {
    /// The parts of the table's name, or the file's location.
    pub name: Vec<String>,
    /// The range of snapshots, in a call of `changes` or `appends`.
    pub between: Option<SnapshotRangeArguments>,
    /// The settings by their names in lower case, in a call of `read_csv`.
    pub csv: Option<Vec<(String, String)>>,
}

const HOW_TO_COMPARE: &str = "Write it as changes(t, 123, 'main'). Each end is a snapshot id, or \
    in single quotes a branch, a tag or a time; the first may be NULL for the empty table. Only \
    changes takes more: a key's columns, in single quotes.";
const HOW_TO_READ_CSV: &str = "Write it as read_csv('s3://bucket/a.csv', header => false, \
    delimiter => ';', types => 'id bigint, zip varchar'). Only the file is needed.";

/// Reads a call, or gives `None` if the function is none of these. The error says how to call it.
pub(crate) fn parse(
    function: &[String],
    arguments: &[FunctionArg],
) -> Option<Result<TableFunctionCall, &'static str>> {
    let function = function.join(".").to_lowercase();
    Some(match &*function {
        "changes" | "appends" => snapshot_range(&function, arguments).ok_or(HOW_TO_COMPARE),
        "read_csv" => read_csv(arguments).ok_or(HOW_TO_READ_CSV),
        _ => return None,
    })
}

fn snapshot_range(function: &str, arguments: &[FunctionArg]) -> Option<TableFunctionCall> {
    let arguments: Vec<_> = arguments.iter().map(unnamed).collect::<Option<_>>()?;
    let [table, from, to, key @ ..] = &arguments[..] else {
        return None;
    };
    let name = match table {
        Expr::CompoundIdentifier(parts) => parts.iter().map(|part| part.value.clone()).collect(),
        other => match argument_text(other)? {
            location if location.contains("://") || matches!(other, Expr::Identifier(_)) => {
                vec![location]
            }
            dotted => dotted.split('.').map(str::to_owned).collect(),
        },
    };
    let from = match from {
        Expr::Value(value) if value.value == Value::Null => ChangesSince::Start,
        other => ChangesSince::At(argument_text(other)?),
    };
    let key: Vec<_> = key
        .iter()
        .map(|column| argument_text(column))
        .collect::<Option<_>>()?;
    let is_appends = function == "appends";
    if is_appends && !key.is_empty() {
        return None;
    }
    let between = SnapshotRangeArguments {
        is_appends,
        from,
        to: argument_text(to)?,
        key_columns: key,
    };
    Some(TableFunctionCall {
        name,
        between: Some(between),
        csv: None,
    })
}

fn read_csv(arguments: &[FunctionArg]) -> Option<TableFunctionCall> {
    let (file, settings) = arguments.split_first()?;
    let name = match unnamed(file)? {
        Expr::CompoundIdentifier(parts) => parts.iter().map(|part| part.value.clone()).collect(),
        other => vec![argument_text(other)?],
    };
    Some(TableFunctionCall {
        name,
        between: None,
        csv: Some(settings.iter().map(setting).collect::<Option<_>>()?),
    })
}

/// Reads a setting's name and value. DuckDB's forms are taken too: `header = false`, and
/// `types = {'id': 'bigint'}`.
fn setting(argument: &FunctionArg) -> Option<(String, String)> {
    let (name, value) = match argument {
        FunctionArg::Named {
            name,
            arg: FunctionArgExpr::Expr(value),
            ..
        } => (name.value.clone(), value),
        FunctionArg::ExprNamed {
            name,
            arg: FunctionArgExpr::Expr(value),
            ..
        } => (argument_text(name)?, value),
        other => match unnamed(other)? {
            Expr::BinaryOp {
                left,
                op: BinaryOperator::Eq,
                right,
            } => (argument_text(left)?, &**right),
            _ => return None,
        },
    };
    let value = match value {
        Expr::Value(flag) if matches!(flag.value, Value::Boolean(_)) => flag.to_string(),
        Expr::Dictionary(columns) => {
            let typed = columns.iter().map(|column| {
                Some(format!(
                    "{} {}",
                    quoted("\"", &column.key.value),
                    argument_text(&column.value)?
                ))
            });
            typed.collect::<Option<Vec<_>>>()?.join(", ")
        }
        other => string_literal(other).or_else(|| argument_text(other))?,
    };
    Some((name.to_lowercase(), value))
}

fn unnamed(argument: &FunctionArg) -> Option<&Expr> {
    if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument {
        Some(expr)
    } else {
        None
    }
}

fn argument_text(expr: &Expr) -> Option<String> {
    let text = match expr {
        Expr::Identifier(name) => Some(name.value.clone()),
        Expr::UnaryOp {
            op: UnaryOperator::Minus,
            expr,
        } => Some(format!("-{}", argument_text(expr)?)),
        Expr::Value(value) if matches!(value.value, Value::Number(..)) => Some(value.to_string()),
        other => string_literal(other),
    };
    text.filter(|text| !text.trim().is_empty())
}
