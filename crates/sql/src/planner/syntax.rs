//! Reads the parts of sqlparser's syntax tree that several clauses need.

use icesonde_functions::ComparisonOperator;
use sqlparser::ast;
use sqlparser::ast::{
    BinaryOperator, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, Spanned,
};
use sqlparser::tokenizer::Span;

use super::error::{PlanError, Result};

/// Returns the last part of a function's name, in lower case.
pub(super) fn function_name(function: &ast::Function) -> String {
    last_identifier(&function.name)
        .map(|name| name.value.to_lowercase())
        .unwrap_or_default()
}

/// Returns the parts of a name with dots that are plain identifiers.
pub(super) fn identifiers(name: &ast::ObjectName) -> Vec<Ident> {
    name.0
        .iter()
        .filter_map(|part| part.as_ident().cloned())
        .collect()
}

/// Returns the last part of a name with dots, if it is a plain identifier.
pub(super) fn last_identifier(name: &ast::ObjectName) -> Option<&Ident> {
    name.0.last()?.as_ident()
}

/// Returns the parts of an expression that is only a name. Any other expression has none.
pub(super) fn name_parts(expr: &ast::Expr) -> &[Ident] {
    match expr {
        ast::Expr::Identifier(name) => std::slice::from_ref(name),
        ast::Expr::CompoundIdentifier(parts) => parts,
        _ => &[],
    }
}

/// Returns the literal that stands for `index`, counted from 0, where SQL counts from 1.
pub(super) fn position_literal(index: usize) -> ast::Expr {
    ast::Expr::value(ast::Value::Number((index + 1).to_string(), false))
}

/// Returns a call's arguments, and fails unless they are expressions listed by position.
/// `count(*)` has none.
pub(super) fn arguments_of(function: &ast::Function) -> Result<Vec<&ast::Expr>> {
    let not_positional = || {
        PlanError::mistake(
            format!("{} cannot take these arguments", function.name),
            "List them by position, and put a subquery in brackets of its own.",
        )
    };
    let arguments = match &function.args {
        FunctionArguments::None => return Ok(Vec::new()),
        FunctionArguments::List(list) if function.parameters == FunctionArguments::None => {
            &list.args
        }
        _ => return Err(not_positional()),
    };

    let is_star = matches!(
        arguments[..],
        [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]
    );
    if is_star && function_name(function) == "count" {
        return Ok(Vec::new());
    }
    arguments
        .iter()
        .map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
            _ => Err(not_positional()),
        })
        .collect()
}

/// Returns the text at which an error in the expression points. The parser's span of a call lacks
/// its closing bracket, so the function's name stands for it.
pub(super) fn span_of(expr: &ast::Expr) -> Span {
    match expr {
        ast::Expr::Function(function) => function.name.span(),
        _ => expr.span(),
    }
}

/// Returns the comparison that an operator means, or `None` if it is not one.
pub(super) fn comparison_of(operator: &BinaryOperator) -> Option<ComparisonOperator> {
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
