//! DataFusion's filters as conditions that the scanner can prune by. DataFusion still applies them itself.

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Like, Operator};
use icesonde_format::datum::Datum;
use icesonde_format::value_kind::{self, ValueKind};

/// Rules nothing out, even under NOT.
const UNKNOWN: &str = "unknown()";

pub fn condition(expr: &Expr, schema: &DFSchema) -> String {
    known(expr, schema).unwrap_or_else(|| UNKNOWN.to_owned())
}

fn known(expr: &Expr, schema: &DFSchema) -> Option<String> {
    let not = |negated: bool| if negated { "NOT " } else { "" };
    Some(match expr {
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
            format!("({} {op} {})", condition(left, schema), condition(right, schema))
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if matches!(**left, Expr::Literal(..)) => {
            comparison(right, op.swap()?, left, schema)?
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => comparison(left, *op, right, schema)?,
        Expr::Not(inner) => format!("NOT ({})", condition(inner, schema)),
        Expr::IsNull(inner) => format!("{} IS NULL", column(inner, schema)?),
        Expr::IsNotNull(inner) => format!("{} IS NOT NULL", column(inner, schema)?),
        Expr::InList(list) => {
            let values: Vec<_> = list.list.iter().map(literal).collect::<Option<_>>()?;
            format!("{} {}IN ({})", column(&list.expr, schema)?, not(list.negated), values.join(", "))
        }
        Expr::Like(Like { negated, expr, pattern, escape_char: None | Some('\\'), case_insensitive: false }) => {
            format!("{} {}LIKE {}", column(expr, schema)?, not(*negated), literal(pattern)?)
        }
        flag => column(flag, schema)?,
    })
}

fn comparison(left: &Expr, op: Operator, right: &Expr, schema: &DFSchema) -> Option<String> {
    use Operator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
    // The day of a timestamp is a range of it.
    if let (Expr::Cast(cast), Expr::Literal(ScalarValue::Date32(Some(day)), _)) = (left, right)
        && let Ok(DataType::Timestamp(..)) = cast.expr.get_type(schema)
    {
        let (column, [start, end]) = (
            column(&cast.expr, schema)?,
            [0, 1].map(|after| ValueKind::Date.text(&Datum::Long(i64::from(*day) + after))),
        );
        return match op {
            Eq => Some(format!("({column} >= '{start}' AND {column} < '{end}')")),
            Lt | GtEq => Some(format!("{column} {op} '{start}'")),
            LtEq => Some(format!("{column} < '{end}'")),
            Gt => Some(format!("{column} >= '{end}'")),
            _ => None,
        };
    }
    matches!(op, Eq | NotEq | Lt | LtEq | Gt | GtEq).then_some(format!(
        "{} {op} {}",
        column(left, schema)?,
        literal(right)?
    ))
}

/// A column or a field of a struct, perhaps under a cast that changes no value.
fn column(expr: &Expr, schema: &DFSchema) -> Option<String> {
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    match expr {
        Expr::Column(column) => Some(quoted(&column.name)),
        Expr::Cast(cast) if is_lossless(&cast.expr.get_type(schema).ok()?, cast.field.data_type()) => {
            column(&cast.expr, schema)
        }
        Expr::ScalarFunction(call) if call.name() == "get_field" => {
            let (parent, names) = call.args.split_first()?;
            names.iter().try_fold(column(parent, schema)?, |path, name| {
                Some(format!("{path}.{}", quoted(name.as_literal()?.try_as_str()??)))
            })
        }
        _ => None,
    }
}

fn is_lossless(from: &DataType, to: &DataType) -> bool {
    use DataType::{Date32, Decimal128, Float32, Float64, Int32, Int64, Timestamp, Utf8, Utf8View};
    let is_utc = |zone: &Option<std::sync::Arc<str>>| matches!(zone.as_deref(), None | Some("+00:00" | "UTC"));
    match (from, to) {
        (Int32, Int64 | Float64) | (Int32 | Int64, Decimal128(_, 0..)) | (Float32, Float64) | (Utf8, Utf8View) => true,
        (Decimal128(_, own), Decimal128(_, scale)) => scale >= own,
        (Date32, Timestamp(_, zone)) => is_utc(zone),
        (Timestamp(own, _), Timestamp(unit, zone)) => unit >= own && is_utc(zone),
        _ => false,
    }
}

/// Always in quotes, as the scanner reads it in the column's type.
fn literal(expr: &Expr) -> Option<String> {
    use value_kind::TimeUnit::{Micros, Nanos};
    let value = expr.as_literal().filter(|value| !value.is_null())?;
    let instant = |unit: TimeUnit, count: i64| {
        let unit = if unit == TimeUnit::Nanosecond { Nanos } else { Micros };
        ValueKind::Timestamp { unit, utc: false }.text(&Datum::Long(count))
    };
    let text = match value {
        ScalarValue::Boolean(Some(flag)) => flag.to_string(),
        ScalarValue::Int32(Some(number)) => number.to_string(),
        ScalarValue::Int64(Some(number)) => number.to_string(),
        ScalarValue::Float32(Some(number)) => f64::from(*number).to_string(),
        ScalarValue::Float64(Some(number)) => number.to_string(),
        ScalarValue::Decimal128(Some(unscaled), _, scale @ 0..) => {
            ValueKind::Decimal { scale: *scale as u32 }.text(&Datum::Decimal(*unscaled))
        }
        ScalarValue::Date32(Some(days)) => ValueKind::Date.text(&Datum::Long((*days).into())),
        ScalarValue::Time64Microsecond(Some(count)) => ValueKind::Time(Micros).text(&Datum::Long(*count)),
        ScalarValue::TimestampMicrosecond(Some(count), _) => instant(TimeUnit::Microsecond, *count),
        ScalarValue::TimestampNanosecond(Some(count), _) => instant(TimeUnit::Nanosecond, *count),
        ScalarValue::Binary(Some(bytes)) => ValueKind::Binary.text(&Datum::Bytes(bytes.clone())),
        other => other.try_as_str()??.to_owned(),
    };
    Some(format!("'{}'", text.replace('\'', "''")))
}
