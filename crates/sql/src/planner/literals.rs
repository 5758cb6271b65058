//! Plans literals, as constants of their Trino types.

use icesonde_functions::{Constant, SqlType};
use sqlparser::ast;
use sqlparser::ast::UnaryOperator;

use super::error::{PlanError, Result};
use super::typed::TypedExpr;

/// Plans a null, a boolean, a number, a text or some bytes.
pub(super) fn literal(value: &ast::Value) -> Result<TypedExpr> {
    match value {
        ast::Value::Null => TypedExpr::null(&SqlType::Unknown),
        ast::Value::Boolean(truth) => TypedExpr::literal(*truth, &SqlType::Boolean),
        ast::Value::Number(digits, is_long) => {
            let number =
                TypedExpr::from_constant(Constant::parse_number(&digits.replace('_', ""))?)?;
            if *is_long {
                number.coerce_to(&SqlType::Bigint, "the suffix L")
            } else {
                Ok(number)
            }
        }
        ast::Value::SingleQuotedString(text)
        | ast::Value::UnicodeStringLiteral(text)
        | ast::Value::EscapedStringLiteral(text)
        | ast::Value::SingleQuotedRawStringLiteral(text) => {
            TypedExpr::literal(&**text, &SqlType::Varchar)
        }
        ast::Value::HexStringLiteral(digits) => {
            let text = TypedExpr::literal(digits.replace(' ', ""), &SqlType::Varchar)?;
            TypedExpr::call("from_hex", vec![text])
        }
        other => Err(PlanError::unsupported(
            &format!("the literal {other}"),
            "Put text in single quotes, and bytes as in X'0a1b'.",
        )),
    }
}

/// Plans an `INTERVAL`, whose length must be a text or a number, with or without a sign.
pub(super) fn interval_literal(interval: &ast::Interval) -> Result<TypedExpr> {
    let (is_negated, unsigned_value) = match &*interval.value {
        ast::Expr::UnaryOp {
            op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus),
            expr,
        } => (*sign == UnaryOperator::Minus, &**expr),
        other => (false, other),
    };
    let ast::Expr::Value(ast::ValueWithSpan {
        value: ast::Value::SingleQuotedString(text) | ast::Value::Number(text, _),
        ..
    }) = unsigned_value
    else {
        return Err(PlanError::mistake(
            "an interval's length must be a literal",
            "Write n * INTERVAL '1' DAY, or date_add('day', n, d).",
        ));
    };

    let first_unit = interval.leading_field.as_ref().map(ToString::to_string);
    let last_unit = interval.last_field.as_ref().map(ToString::to_string);
    let constant = Constant::parse_interval(text, first_unit.as_deref(), last_unit.as_deref())?;
    let length = TypedExpr::from_constant(constant)?;
    if is_negated {
        TypedExpr::call("$negate", vec![length])
    } else {
        Ok(length)
    }
}
