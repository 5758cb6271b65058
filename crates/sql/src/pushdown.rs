//! DataFusion's filters as conditions that the scanner can prune by. DataFusion still applies them itself.

use datafusion::arrow::datatypes::TimeUnit;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator};
use icesonde_core::quoting::Engine;
use icesonde_functions::{Function, SqlTimeZone, SqlType};
use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind;
use icesonde_spec::value_kind::ValueKind;

use crate::execution::as_function_call;

/// Rules nothing out, even under NOT.
const UNKNOWN: &str = "unknown()";

pub(crate) fn to_hint(expr: &Expr) -> String {
    try_to_hint(expr).unwrap_or_else(|| UNKNOWN.to_owned())
}

fn try_to_hint(expr: &Expr) -> Option<String> {
    let not = |negated: bool| if negated { "NOT " } else { "" };
    Some(match expr {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::And | Operator::Or),
            right,
        }) => {
            format!("({} {op} {})", to_hint(left), to_hint(right))
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => comparison_hint(left, *op, right)?,
        Expr::Not(inner) => format!("NOT ({})", to_hint(inner)),
        Expr::IsNull(inner) => format!("{} IS NULL", column_text(inner)?),
        Expr::IsNotNull(inner) => format!("{} IS NOT NULL", column_text(inner)?),
        Expr::InList(list) => {
            let values: Vec<_> = list.list.iter().map(literal_text).collect::<Option<_>>()?;
            format!(
                "{} {}IN ({})",
                column_text(&list.expr)?,
                not(list.negated),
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
            format!(
                "{} {}LIKE {} ESCAPE '\\'",
                column_text(expr)?,
                not(*negated),
                literal_text(pattern)?
            )
        }
        _ if let Some((function, [left, right])) = as_function_call(expr) => match function.name {
            "starts_with" => {
                let prefix = right
                    .as_literal()?
                    .try_as_str()??
                    .replace('\\', r"\\")
                    .replace('%', r"\%")
                    .replace('_', r"\_");
                format!(
                    "{} LIKE {} ESCAPE '\\'",
                    column_text(left)?,
                    Engine::Trino.string(&format!("{prefix}%"))
                )
            }
            Function::FIELD => column_text(expr)?,
            name => comparison_hint(
                left,
                COMPARISONS
                    .into_iter()
                    .find(|operator| operator.to_string() == name)?,
                right,
            )?,
        },
        flag => column_text(flag)?,
    })
}

const COMPARISONS: [Operator; 6] = [
    Operator::Eq,
    Operator::NotEq,
    Operator::Lt,
    Operator::LtEq,
    Operator::Gt,
    Operator::GtEq,
];

fn comparison_hint(left: &Expr, op: Operator, right: &Expr) -> Option<String> {
    use Operator::{Eq, Gt, GtEq, Lt, LtEq};
    if let (Expr::Literal(..), None) = (left, right.as_literal()) {
        return comparison_hint(right, op.swap()?, left);
    }
    // The day of a timestamp is a range of it.
    if let (Some((from, SqlType::Date, time)), Some(ScalarValue::Date32(Some(day)))) =
        (as_cast(left), right.as_literal())
        && matches!(
            from,
            SqlType::Timestamp(_) | SqlType::TimestampTz(_, SqlTimeZone::UTC)
        )
    {
        let column = column_text(time)?;
        let [start, end] =
            [0, 1].map(|after| ValueKind::Date.text(&Datum::Long(i64::from(*day) + after)));
        return match op {
            Eq => Some(format!("({column} >= '{start}' AND {column} < '{end}')")),
            Lt | GtEq => Some(format!("{column} {op} '{start}'")),
            LtEq => Some(format!("{column} < '{end}'")),
            Gt => Some(format!("{column} >= '{end}'")),
            _ => None,
        };
    }
    COMPARISONS.contains(&op).then_some(format!(
        "{} {op} {}",
        column_text(left)?,
        literal_text(right)?
    ))
}

/// The types from and to which an expression casts, and its operand.
fn as_cast(expr: &Expr) -> Option<(&SqlType, &SqlType, &Expr)> {
    match as_function_call(expr)? {
        (function, [operand]) if function.name == Function::CAST => {
            Some((function.parameters.first()?, &function.result, operand))
        }
        _ => None,
    }
}

/// A column or a field of a struct, perhaps under a cast that changes no value.
fn column_text(expr: &Expr) -> Option<String> {
    let quoted = |name: &str| Engine::Trino.quoted_name(name);
    if let Some((from, to, operand)) = as_cast(expr) {
        return column_text(operand).filter(|_| is_lossless(from, to));
    }
    match (expr, as_function_call(expr)) {
        (Expr::Column(column), _) => Some(quoted(&column.name)),
        (_, Some((function, [row, Expr::Literal(ScalarValue::Int32(Some(place)), _)])))
            if function.name == Function::FIELD =>
        {
            let SqlType::Row(fields) = function.parameters.first()? else {
                return None;
            };
            Some(format!(
                "{}.{}",
                column_text(row)?,
                quoted(fields.get(*place as usize)?.name.as_ref()?)
            ))
        }
        _ => None,
    }
}

fn is_lossless(from: &SqlType, to: &SqlType) -> bool {
    match (from, to) {
        _ if from == to => true,
        (SqlType::Integer | SqlType::Real, SqlType::Double) => true,
        _ if from.is_datetime() || from.decimal_shape().is_some() => {
            from.coerces_to(to) && !to.is_floating()
        }
        _ => false,
    }
}

/// Always in quotes, as the scanner reads it in the column's type.
fn literal_text(expr: &Expr) -> Option<String> {
    use value_kind::TimeUnit::{Micros, Nanos};
    let value = expr.as_literal().filter(|value| !value.is_null())?;
    let instant = |unit: TimeUnit, count: i64| {
        let unit = if unit == TimeUnit::Nanosecond {
            Nanos
        } else {
            Micros
        };
        ValueKind::Timestamp { unit, utc: false }.text(&Datum::Long(count))
    };
    let text = match value {
        ScalarValue::Boolean(Some(flag)) => flag.to_string(),
        ScalarValue::Int8(Some(number)) => number.to_string(),
        ScalarValue::Int16(Some(number)) => number.to_string(),
        ScalarValue::Int32(Some(number)) => number.to_string(),
        ScalarValue::Int64(Some(number)) => number.to_string(),
        ScalarValue::Float32(Some(number)) => f64::from(*number).to_string(),
        ScalarValue::Float64(Some(number)) => number.to_string(),
        ScalarValue::Decimal128(Some(unscaled), _, scale @ 0..) => ValueKind::Decimal {
            scale: *scale as u32,
        }
        .text(&Datum::Decimal(*unscaled)),
        ScalarValue::Date32(Some(days)) => ValueKind::Date.text(&Datum::Long((*days).into())),
        ScalarValue::Time64Microsecond(Some(count)) => {
            ValueKind::Time(Micros).text(&Datum::Long(*count))
        }
        ScalarValue::TimestampMicrosecond(Some(count), _) => instant(TimeUnit::Microsecond, *count),
        ScalarValue::TimestampNanosecond(Some(count), _) => instant(TimeUnit::Nanosecond, *count),
        ScalarValue::Binary(Some(bytes)) => ValueKind::Binary.text(&Datum::Bytes(bytes.clone())),
        other => other.try_as_str()??.to_owned(),
    };
    Some(Engine::Trino.string(&text))
}
