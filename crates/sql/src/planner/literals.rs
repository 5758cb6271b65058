//! Literals, as constants of their Trino types.

use icesonde_functions::{Constant, SqlType};
use sqlparser::ast;
use sqlparser::ast::UnaryOperator;

use super::error::{PlanError, Result};
use super::typed::TypedExpr;

pub(crate) fn literal(value: &ast::Value) -> Result<TypedExpr> {
    use ast::Value as Syntax;
    match value {
        Syntax::Null => TypedExpr::null(&SqlType::Unknown),
        Syntax::Boolean(truth) => TypedExpr::literal(*truth, &SqlType::Boolean),
        Syntax::Number(digits, is_long) => {
            let number = TypedExpr::from_constant(Constant::number(&digits.replace('_', ""))?)?;
            if *is_long {
                number.coerce_to(&SqlType::Bigint, "the suffix L")
            } else {
                Ok(number)
            }
        }
        Syntax::SingleQuotedString(text)
        | Syntax::UnicodeStringLiteral(text)
        | Syntax::EscapedStringLiteral(text)
        | Syntax::SingleQuotedRawStringLiteral(text) => {
            TypedExpr::literal(&**text, &SqlType::Varchar)
        }
        Syntax::HexStringLiteral(digits) => TypedExpr::call(
            "from_hex",
            vec![TypedExpr::literal(
                digits.replace(' ', ""),
                &SqlType::Varchar,
            )?],
        ),
        other => Err(PlanError::unsupported(
            &format!("the literal {other}"),
            "Put text in single quotes, and bytes as in X'0a1b'.",
        )),
    }
}

pub(crate) fn interval_literal(interval: &ast::Interval) -> Result<TypedExpr> {
    let (is_negated, value) = match &*interval.value {
        ast::Expr::UnaryOp {
            op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus),
            expr,
        } => (*sign == UnaryOperator::Minus, &**expr),
        other => (false, other),
    };
    let ast::Expr::Value(ast::ValueWithSpan {
        value: ast::Value::SingleQuotedString(text) | ast::Value::Number(text, _),
        ..
    }) = value
    else {
        return Err(PlanError::mistake(
            "an interval's length must be a literal",
            "Write n * INTERVAL '1' DAY, or date_add('day', n, d).",
        ));
    };
    let [first, last] = [&interval.leading_field, &interval.last_field]
        .map(|field| field.as_ref().map(ToString::to_string));
    let length =
        TypedExpr::from_constant(Constant::interval(text, first.as_deref(), last.as_deref())?)?;
    if is_negated {
        TypedExpr::call("$negate", vec![length])
    } else {
        Ok(length)
    }
}
