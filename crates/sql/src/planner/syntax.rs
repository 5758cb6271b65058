//! Small questions about sqlparser's syntax tree.

use icesonde_functions::ComparisonOperator;
use sqlparser::ast;
use sqlparser::ast::{BinaryOperator, FunctionArg, FunctionArgExpr, FunctionArguments, Spanned};

use super::error::{PlanError, Result};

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

/// The parser's span of a call lacks its closing bracket, so its name stands for it.
pub(crate) fn span_of(expr: &ast::Expr) -> sqlparser::tokenizer::Span {
    if let ast::Expr::Function(function) = expr {
        function.name.span()
    } else {
        expr.span()
    }
}

pub(crate) fn comparison_of(operator: &BinaryOperator) -> Option<ComparisonOperator> {
    Some(match operator {
        BinaryOperator::Eq => ComparisonOperator::Equal,
        BinaryOperator::NotEq => ComparisonOperator::NotEqual,
        BinaryOperator::Lt => ComparisonOperator::Less,
        BinaryOperator::LtEq => ComparisonOperator::LessOrEqual,
        BinaryOperator::Gt => ComparisonOperator::Greater,
        BinaryOperator::GtEq => ComparisonOperator::GreaterOrEqual,
        BinaryOperator::Spaceship => ComparisonOperator::NotDistinct,
        _ => return None,
    })
}
