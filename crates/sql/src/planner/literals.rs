//! Literals, as constants of their Trino types.

use icesonde_functions::{Constant, Type};
use sqlparser::ast;
use sqlparser::ast::UnaryOperator;

use super::typed::Typed;
use super::{Failure, Result};

pub fn literal(value: &ast::Value) -> Result<Typed> {
    use ast::Value as Syntax;
    match value {
        Syntax::Null => Typed::null(&Type::Unknown),
        Syntax::Boolean(truth) => Typed::literal(*truth, &Type::Boolean),
        Syntax::Number(digits, is_long) => {
            let number = Typed::of_constant(Constant::number(&digits.replace('_', ""))?)?;
            if *is_long { number.expect(&Type::Bigint, "the suffix L") } else { Ok(number) }
        }
        Syntax::SingleQuotedString(text)
        | Syntax::UnicodeStringLiteral(text)
        | Syntax::EscapedStringLiteral(text)
        | Syntax::SingleQuotedRawStringLiteral(text) => Typed::literal(&**text, &Type::Varchar),
        Syntax::HexStringLiteral(digits) => {
            Typed::call("from_hex", vec![Typed::literal(digits.replace(' ', ""), &Type::Varchar)?])
        }
        other => Err(Failure::unsupported(
            &format!("the literal {other}"),
            "Put text in single quotes, and bytes as in X'0a1b'.",
        )),
    }
}

pub fn interval_literal(interval: &ast::Interval) -> Result<Typed> {
    let (is_negated, value) = match &*interval.value {
        ast::Expr::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
            (*sign == UnaryOperator::Minus, &**expr)
        }
        other => (false, other),
    };
    let ast::Expr::Value(ast::ValueWithSpan {
        value: ast::Value::SingleQuotedString(text) | ast::Value::Number(text, _),
        ..
    }) = value
    else {
        return Err(Failure::mistake(
            "an interval's length must be a literal",
            "Write n * INTERVAL '1' DAY, or date_add('day', n, d).",
        ));
    };
    let [first, last] =
        [&interval.leading_field, &interval.last_field].map(|field| field.as_ref().map(ToString::to_string));
    let length = Typed::of_constant(Constant::interval(text, first.as_deref(), last.as_deref())?)?;
    if is_negated { Typed::call("$negate", vec![length]) } else { Ok(length) }
}
