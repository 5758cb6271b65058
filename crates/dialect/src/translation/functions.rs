//! The functions that give the same in the page and in an engine, for the arguments with which they
//! do.

use icesonde_spec::schema::{PrimitiveType as P, Type};
use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments,
};

use super::error::Translation;
use super::operand::{Operand, TypedSql, UnifiedValues};
use super::scope::TranslationScope;
use super::translator::{SparkSetting, Translator};
use super::types::{
    ExactDigits, MAX_DIGITS, decimal, digits, is_floating, is_integer, is_primitive,
};

/// A call with nothing but a name and arguments.
struct PlainCall<'a> {
    /// The name in lower case, followed by ` *` or ` distinct` for those forms of an aggregate.
    name: String,
    arguments: Vec<&'a Expr>,
}

/// Takes a call apart, also one that has a syntax of its own, such as `EXTRACT`.
fn plain_call(expr: &Expr) -> Option<PlainCall<'_>> {
    let (name, arguments) = match expr {
        Expr::Function(function) => return plain_function_call(function),
        Expr::Extract { field, expr, .. } => (field.to_string().to_lowercase(), vec![&**expr]),
        Expr::Trim {
            trim_where: None,
            trim_what: None,
            expr,
            trim_characters: None,
        } => ("trim".to_owned(), vec![&**expr]),
        Expr::Substring {
            expr,
            substring_from: Some(from),
            substring_for: length,
            ..
        } => {
            let arguments = [&**expr, from].into_iter().chain(length.as_deref());
            ("substr".to_owned(), arguments.collect())
        }
        _ => return None,
    };
    Some(PlainCall { name, arguments })
}

/// Gives `None` if the call has a clause, such as FILTER or OVER.
fn plain_function_call(function: &Function) -> Option<PlainCall<'_>> {
    let name = function.name.to_string().to_lowercase();
    if function.to_string() != format!("{}{}", function.name, function.args) {
        return None;
    }
    let list = match &function.args {
        FunctionArguments::None => {
            return Some(PlainCall {
                name,
                arguments: Vec::new(),
            });
        }
        FunctionArguments::List(list) if list.clauses.is_empty() => list,
        _ => return None,
    };
    let arguments = list.args.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    });
    let (name, arguments) = match (&list.args[..], list.duplicate_treatment) {
        ([FunctionArg::Unnamed(FunctionArgExpr::Wildcard)], None) => {
            (format!("{name} *"), Vec::new())
        }
        (_, Some(DuplicateTreatment::Distinct)) => (
            format!("{name} distinct"),
            arguments.collect::<Option<_>>()?,
        ),
        _ => (name, arguments.collect::<Option<_>>()?),
    };
    Some(PlainCall { name, arguments })
}

fn small_integer(operand: &Operand) -> Option<u8> {
    if let Operand::Number(digits) = operand {
        digits.parse().ok()
    } else {
        None
    }
}

impl Translator<'_> {
    /// Translates a call. It is `None` if `expr` is no call of such a function.
    pub(super) fn call(
        &self,
        scope: &TranslationScope,
        expr: &Expr,
    ) -> Translation<Option<Operand>> {
        let Some(PlainCall { name, arguments }) = plain_call(expr) else {
            return Ok(None);
        };
        let mut arguments = arguments
            .into_iter()
            .map(|argument| self.operand(scope, argument))
            .collect::<Translation<Vec<_>>>()?;
        Ok(match (&*name, arguments.len()) {
            // The statement is for the rows that were counted, whenever it is run.
            ("now" | "current_timestamp", 0) => Some(Operand::Instant(self.now, P::Timestamptz)),
            ("current_date", 0) => Some(Operand::Instant(self.now.date().into(), P::Date)),
            ("count *", _) => Some(Operand::typed("count(*)".to_owned(), P::Long)),
            ("coalesce", 2..) => {
                let UnifiedValues {
                    sql: values,
                    iceberg_type,
                } = self.unify(arguments)?;
                Some(Operand::typed(
                    format!("coalesce({})", values.join(", ")),
                    iceberg_type,
                ))
            }
            (_, 1..) => {
                let first = self.with_natural_type(arguments.remove(0))?;
                let result = match &first.iceberg_type {
                    Type::Primitive(P::String) => {
                        self.string_function(&name, &first.sql, &arguments)
                    }
                    Type::Primitive(P::Date | P::Timestamp | P::Timestamptz)
                        if arguments.is_empty() =>
                    {
                        self.time_function(&name, &first)
                    }
                    _ => self.number_function(&name, &first, &arguments),
                };
                match result {
                    None if arguments.is_empty() => aggregate(&name, &first).map(Operand::Typed),
                    _ => result.map(Operand::Typed),
                }
            }
            _ => None,
        })
    }

    fn string_function(&self, name: &str, text: &str, rest: &[Operand]) -> Option<TypedSql> {
        let string = |text: &String| self.dialect.string_literal(text);
        let sql = match (name, rest) {
            ("length" | "char_length" | "character_length", []) => {
                return Some(TypedSql::new(
                    format!("CAST(length({text}) AS bigint)"),
                    P::Long,
                ));
            }
            ("starts_with", [Operand::Text(start)]) => {
                let sql = format!(
                    "{}({text}, {})",
                    self.spark_or_trino("startswith", name),
                    string(start)
                );
                return Some(TypedSql::new(
                    format!("CASE WHEN {sql} THEN true WHEN {text} IS NOT NULL THEN false END"),
                    P::Boolean,
                ));
            }
            // Spark changes the case of whole words, so ß and a final σ come out otherwise.
            ("lower" | "upper" | "trim", []) if !self.is_spark() => format!("{name}({text})"),
            // Spark's own trim takes away only spaces.
            ("trim", []) => {
                format!(
                    "regexp_replace({text}, {}, '')",
                    self.dialect
                        .string_literal(r"^\p{javaWhitespace}+|\p{javaWhitespace}+\z")
                )
            }
            ("replace", [Operand::Text(old), Operand::Text(new)]) if !old.is_empty() => {
                format!("replace({text}, {}, {})", string(old), string(new))
            }
            ("substr", [from]) => {
                format!(
                    "substr({text}, {})",
                    small_integer(from).filter(|from| *from > 0)?
                )
            }
            ("substr", [from, length]) => {
                format!(
                    "substr({text}, {}, {})",
                    small_integer(from).filter(|from| *from > 0)?,
                    small_integer(length)?
                )
            }
            _ => return None,
        };
        Some(TypedSql::new(sql, P::String))
    }

    fn time_function(&self, name: &str, time: &TypedSql) -> Option<TypedSql> {
        let has_part = ["year", "month", "day"].contains(&name)
            || ["hour", "minute"].contains(&name) && !is_primitive(&time.iceberg_type, P::Date);
        if !has_part {
            return None;
        }
        self.require_utc_for(&time.iceberg_type);
        Some(TypedSql::new(
            format!("CAST({name}({}) AS bigint)", time.sql),
            P::Long,
        ))
    }

    fn number_function(
        &self,
        name: &str,
        TypedSql {
            sql, iceberg_type, ..
        }: &TypedSql,
        rest: &[Operand],
    ) -> Option<TypedSql> {
        let exact = digits(iceberg_type);
        let (sql, iceberg_type) = match (name, rest) {
            ("abs", []) if exact.is_some() || is_floating(iceberg_type) => {
                (format!("abs({sql})"), iceberg_type.clone())
            }
            ("sum", []) if is_integer(iceberg_type) => (format!("sum({sql})"), P::Long.into()),
            ("sum", []) => {
                let ExactDigits { whole, scale } = exact?;
                let whole = (whole + 10).min(MAX_DIGITS - scale);
                (format!("sum({sql})"), decimal(whole, scale)?)
            }
            ("round", [] | [_]) if !is_integer(iceberg_type) => {
                let scale = rest
                    .first()
                    .map_or(Some(0), small_integer)?
                    .min(exact?.scale);
                // The page's result has the same value, with zeros after these digits.
                let iceberg_type = decimal(exact?.whole + 1, scale)?;
                (
                    self.cast(&format!("round({sql}, {scale})"), &iceberg_type)
                        .ok()?,
                    iceberg_type,
                )
            }
            _ => return None,
        };
        self.require(SparkSetting::Ansi);
        Some(TypedSql::new(sql, iceberg_type))
    }
}

/// Translates `count`, `min` and `max`. Engines differ on where a NaN or a uuid comes in an order.
fn aggregate(
    name: &str,
    TypedSql {
        sql, iceberg_type, ..
    }: &TypedSql,
) -> Option<TypedSql> {
    let is_plain = matches!(iceberg_type, Type::Primitive(_)) && !is_floating(iceberg_type);
    match name {
        "count" => Some(TypedSql::new(format!("count({sql})"), P::Long)),
        "count distinct" if is_plain => {
            Some(TypedSql::new(format!("count(DISTINCT {sql})"), P::Long))
        }
        "min" | "max" if is_plain && !is_primitive(iceberg_type, P::Uuid) => Some(TypedSql::new(
            format!("{name}({sql})"),
            iceberg_type.clone(),
        )),
        _ => None,
    }
}
