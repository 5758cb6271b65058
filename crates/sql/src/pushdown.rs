//! Writes DataFusion's filters as hints, which are conditions that the scanner can prune by.
//!
//! DataFusion still applies the filters itself.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator};
use icesonde_core::quoting::Engine;
use icesonde_functions::{Function, SqlTimeZone, SqlType};
use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind;
use icesonde_spec::value_kind::ValueKind;

use crate::execution::{FunctionCall, as_function_call};

/// The hint that rules nothing out, even under `NOT`.
const UNKNOWN: &str = "unknown()";

const COMPARISONS: [Operator; 6] = [
    Operator::Eq,
    Operator::NotEq,
    Operator::Lt,
    Operator::LtEq,
    Operator::Gt,
    Operator::GtEq,
];

/// Writes a filter as a hint. A part that the scanner cannot use becomes `unknown()`.
pub(crate) fn to_hint(expr: &Expr) -> String {
    try_to_hint(expr).unwrap_or_else(|| UNKNOWN.to_owned())
}

fn try_to_hint(expr: &Expr) -> Option<String> {
    let not_keyword = |negated: bool| if negated { "NOT " } else { "" };
    Some(match expr {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::And | Operator::Or),
            right,
        }) => format!("({} {op} {})", to_hint(left), to_hint(right)),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => comparison_hint(left, *op, right)?,
        Expr::Not(inner) => format!("NOT ({})", to_hint(inner)),
        Expr::IsNull(inner) => format!("{} IS NULL", column_text(inner)?),
        Expr::IsNotNull(inner) => format!("{} IS NOT NULL", column_text(inner)?),
        Expr::InList(list) => {
            let values: Vec<_> = list.list.iter().map(literal_text).collect::<Option<_>>()?;
            let column = column_text(&list.expr)?;
            format!(
                "{column} {}IN ({})",
                not_keyword(list.negated),
                values.join(", ")
            )
        }
        Expr::Like(Like {
            negated,
            expr,
            pattern,
            escape_char: None,
            case_insensitive: false,
        }) => {
            let column = column_text(expr)?;
            let pattern = literal_text(pattern)?;
            format!(
                "{column} {}LIKE {pattern} ESCAPE '\\'",
                not_keyword(*negated)
            )
        }
        _ if let Some(FunctionCall {
            function,
            arguments: [left, right],
        }) = as_function_call(expr) =>
        {
            match function.name {
                "starts_with" => starts_with_hint(left, right)?,
                Function::FIELD => column_text(expr)?,
                name => {
                    let op = COMPARISONS.into_iter().find(|op| op.to_string() == name)?;
                    comparison_hint(left, op, right)?
                }
            }
        }
        boolean_column => column_text(boolean_column)?,
    })
}

fn starts_with_hint(text: &Expr, prefix: &Expr) -> Option<String> {
    let escaped_prefix = prefix
        .as_literal()?
        .try_as_str()??
        .replace('\\', r"\\")
        .replace('%', r"\%")
        .replace('_', r"\_");
    let pattern = Engine::Trino.string_literal(&format!("{escaped_prefix}%"));
    Some(format!("{} LIKE {pattern} ESCAPE '\\'", column_text(text)?))
}

fn comparison_hint(left: &Expr, op: Operator, right: &Expr) -> Option<String> {
    if left.as_literal().is_some() && right.as_literal().is_none() {
        return comparison_hint(right, op.swap()?, left);
    }
    if let Some(CastCall {
        from: SqlType::Timestamp(_) | SqlType::TimestampTz(_, SqlTimeZone::UTC),
        to: SqlType::Date,
        operand,
    }) = as_cast(left)
        && let Some(ScalarValue::Date32(Some(day))) = right.as_literal()
    {
        return day_range_hint(operand, op, *day);
    }
    if !COMPARISONS.contains(&op) {
        return None;
    }
    Some(format!(
        "{} {op} {}",
        column_text(left)?,
        literal_text(right)?
    ))
}

/// Writes a comparison of a timestamp's date with `day` as a range of the timestamp.
fn day_range_hint(timestamp: &Expr, op: Operator, day: i32) -> Option<String> {
    let column = column_text(timestamp)?;
    let start = ValueKind::Date.text(&Datum::Long(i64::from(day)));
    let end = ValueKind::Date.text(&Datum::Long(i64::from(day) + 1));
    match op {
        Operator::Eq => Some(format!("({column} >= '{start}' AND {column} < '{end}')")),
        Operator::Lt | Operator::GtEq => Some(format!("{column} {op} '{start}'")),
        Operator::LtEq => Some(format!("{column} < '{end}'")),
        Operator::Gt => Some(format!("{column} >= '{end}'")),
        _ => None,
    }
}

/// The parts of a call of our `CAST`.
struct CastCall<'a> {
    from: &'a SqlType,
    to: &'a SqlType,
    operand: &'a Expr,
}

fn as_cast(expr: &Expr) -> Option<CastCall<'_>> {
    let FunctionCall {
        function,
        arguments,
    } = as_function_call(expr)?;
    match arguments {
        [operand] if function.name == Function::CAST => Some(CastCall {
            from: function.parameters.first()?,
            to: &function.result,
            operand,
        }),
        _ => None,
    }
}

/// Writes a column or a field of a struct, which may be under a cast that changes no value.
fn column_text(expr: &Expr) -> Option<String> {
    if let Expr::Column(column) = expr {
        return Some(Engine::Trino.quoted_name(&column.name));
    }
    if let Some(CastCall { from, to, operand }) = as_cast(expr) {
        return if is_lossless(from, to) {
            column_text(operand)
        } else {
            None
        };
    }

    let FunctionCall {
        function,
        arguments,
    } = as_function_call(expr)?;
    if function.name == Function::FIELD
        && let [row, Expr::Literal(ScalarValue::Int32(Some(index)), _)] = arguments
        && let Some(SqlType::Row(fields)) = function.parameters.first()
    {
        let parent = column_text(row)?;
        let field_name = fields.get(*index as usize)?.name.as_ref()?;
        return Some(format!(
            "{parent}.{}",
            Engine::Trino.quoted_name(field_name)
        ));
    }
    None
}

fn is_lossless(from: &SqlType, to: &SqlType) -> bool {
    match (from, to) {
        _ if from == to => true,
        (SqlType::Integer | SqlType::Real, SqlType::Double) => true,
        _ if from.is_datetime() || from.precision_and_scale().is_some() => {
            from.coerces_to(to) && !to.is_floating()
        }
        _ => false,
    }
}

/// Writes a literal that is not null. It is always in quotes, as the scanner reads it in the
/// column's type.
fn literal_text(expr: &Expr) -> Option<String> {
    use value_kind::TimeUnit::{Micros, Nanos};

    let value = expr.as_literal().filter(|value| !value.is_null())?;
    let timestamp_text =
        |unit, count: i64| ValueKind::Timestamp { unit, utc: false }.text(&Datum::Long(count));
    let text = match value {
        ScalarValue::Boolean(Some(flag)) => flag.to_string(),
        ScalarValue::Int8(Some(number)) => number.to_string(),
        ScalarValue::Int16(Some(number)) => number.to_string(),
        ScalarValue::Int32(Some(number)) => number.to_string(),
        ScalarValue::Int64(Some(number)) => number.to_string(),
        ScalarValue::Float32(Some(number)) => f64::from(*number).to_string(),
        ScalarValue::Float64(Some(number)) => number.to_string(),
        ScalarValue::Decimal128(Some(unscaled), _, scale @ 0..) => {
            let scale = *scale as u32;
            ValueKind::Decimal { scale }.text(&Datum::Decimal(*unscaled))
        }
        ScalarValue::Date32(Some(days)) => ValueKind::Date.text(&Datum::Long((*days).into())),
        ScalarValue::Time64Microsecond(Some(micros)) => {
            ValueKind::Time(Micros).text(&Datum::Long(*micros))
        }
        ScalarValue::TimestampMicrosecond(Some(micros), _) => timestamp_text(Micros, *micros),
        ScalarValue::TimestampNanosecond(Some(nanos), _) => timestamp_text(Nanos, *nanos),
        ScalarValue::Binary(Some(bytes)) => ValueKind::Binary.text(&Datum::Bytes(bytes.clone())),
        other => other.try_as_str()??.to_owned(),
    };
    Some(Engine::Trino.string_literal(&text))
}
