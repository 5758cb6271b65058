//! A value in a statement, and how it is written as one of a given type.

use chrono::NaiveDateTime;
use icesonde_core::quoting::Engine;
use icesonde_core::units::shorten;
use icesonde_spec::datum::Datum;
use icesonde_spec::instant::parse_instant;
use icesonde_spec::literal;
use icesonde_spec::schema::{NestedField, PrimitiveType as P, Type};
use icesonde_spec::value::Value;

use super::error::{Translation, Untranslatable, untranslatable};
use super::translator::{SparkSetting, Translator};
use super::types::{common_type, decimal, digits, is_primitive, is_same, type_name};
use crate::engine_dialect::EngineDialect;

/// A value in an expression. A literal has no SQL until it is known which type it stands for.
#[derive(Clone)]
pub(super) enum Operand {
    /// The literal NULL.
    Null,
    /// A number as it was typed, with its sign.
    Number(String),
    /// The value of a string literal.
    Text(String),
    /// A time in UTC, with the type that it has by itself.
    Instant(NaiveDateTime, P),
    /// Anything that is SQL for the engine already.
    Typed(TypedSql),
}

/// An expression that is written for the engine, with its type.
#[derive(Clone)]
pub(super) struct TypedSql {
    /// The expression, which needs no brackets to be an operand.
    pub sql: String,
    /// The Iceberg type of its values.
    pub iceberg_type: Type,
    /// Whether a test of it needs a guard against nulls.
    pub exposure: Exposure,
}

/// Whether an engine may hand a test of a value to Iceberg, which would take it to hold for a null.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exposure {
    /// No test of the value can take a null for a match.
    None,
    /// It is an optional column by which Iceberg may delete whole files.
    Column,
    /// It is computed from such a column. Engines see through a cast, and through some functions.
    Derived,
}

/// Several values that are written in one type.
pub(super) struct UnifiedValues {
    /// The SQL of each value, in their order.
    pub sql: Vec<String>,
    /// The type that they share.
    pub iceberg_type: Type,
}

impl TypedSql {
    /// Makes an expression that is not exposed.
    pub(crate) fn new(sql: String, iceberg_type: impl Into<Type>) -> Self {
        Self {
            sql,
            iceberg_type: iceberg_type.into(),
            exposure: Exposure::None,
        }
    }
}

impl Operand {
    /// Makes an operand of SQL that is not exposed.
    pub(crate) fn typed(sql: String, iceberg_type: impl Into<Type>) -> Self {
        Self::Typed(TypedSql::new(sql, iceberg_type))
    }

    /// Gives a literal's text. It is `None` for NULL, and for what is SQL already.
    pub(crate) fn text(&self) -> Option<String> {
        match self {
            Self::Number(text) | Self::Text(text) => Some(text.clone()),
            Self::Instant(time, _) => Some(time.to_string()),
            Self::Null | Self::Typed(_) => None,
        }
    }

    /// Gives the type that the operand has by itself. It is `None` for NULL, and for a number of
    /// more than 38 digits.
    pub(crate) fn iceberg_type(&self) -> Option<Type> {
        match self {
            Self::Null => None,
            Self::Number(text) if text.contains(['e', 'E']) => Some(P::Double.into()),
            Self::Number(text) if text.parse::<i32>().is_ok() => Some(P::Int.into()),
            Self::Number(text) if text.parse::<i64>().is_ok() => Some(P::Long.into()),
            Self::Number(text) => {
                let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
                decimal(
                    whole.trim_start_matches(['-', '0']).len().try_into().ok()?,
                    fraction.len().try_into().ok()?,
                )
            }
            Self::Text(_) => Some(P::String.into()),
            Self::Instant(_, primitive) => Some(primitive.clone().into()),
            Self::Typed(typed) => Some(typed.iceberg_type.clone()),
        }
    }
}

impl Translator<'_> {
    /// Writes an operand as a value of the type that it has by itself.
    pub(super) fn with_natural_type(&self, operand: Operand) -> Translation<TypedSql> {
        match (operand.iceberg_type(), operand) {
            (_, Operand::Typed(typed)) => Ok(typed),
            (Some(iceberg_type), literal) => Ok(TypedSql::new(
                self.literal(&literal, &iceberg_type)?,
                iceberg_type,
            )),
            (None, other) => untranslatable(format!(
                "{} has no type here",
                other.text().unwrap_or("NULL".to_owned())
            )),
        }
    }

    /// Writes a literal as a value of a type, and fails unless it is exactly such a value.
    pub(super) fn literal(&self, operand: &Operand, iceberg_type: &Type) -> Translation<String> {
        let Some(text) = operand.text() else {
            return self.cast("NULL", iceberg_type);
        };
        let datum = match (operand, iceberg_type) {
            (Operand::Number(digits), Type::Primitive(P::String))
                if digits.parse::<i64>().is_err() =>
            {
                None
            }
            (Operand::Instant(..), Type::Primitive(P::String)) => None,
            (_, Type::Primitive(primitive)) => {
                literal::parse(primitive, &text).map(|datum| (primitive, datum))
            }
            _ => None,
        };
        match datum {
            Some((primitive, datum)) => self.datum(primitive, &datum),
            None => untranslatable(format!(
                "{} is not exactly a value of the type {iceberg_type}",
                shorten(&text, 60)
            )),
        }
    }

    fn datum(&self, primitive: &P, datum: &Datum) -> Translation<String> {
        let value_kind = primitive.value_kind();
        let dialect = self.dialect;
        let text = value_kind.text(datum);
        let sql = match (primitive, datum) {
            (P::Boolean | P::Int | P::Long, _) => Some(text),
            (P::Decimal { scale: 0, .. }, _) if !self.is_spark() => {
                Some(format!("DECIMAL '{text}'"))
            }
            (P::Decimal { .. }, _) => Some(text),
            (P::Double, Datum::Double(number)) if number.get().is_normal() => {
                Some(format!("{:E}", number.get()))
            }
            (P::Float | P::Double, _) => Some(self.cast(
                &dialect.string_literal(&text.replace("inf", "Infinity")),
                &primitive.clone().into(),
            )?),
            (P::String, _) => Some(dialect.string_literal(&text)),
            (P::Uuid, _) => Some(format!("{}'{text}'", self.spark_or_trino("", "UUID "))),
            (P::Binary | P::Fixed(_), _) => Some(format!("X'{}'", text.trim_start_matches("0x"))),
            (P::Time, _) => (!self.is_spark()).then(|| format!("TIME '{text}'")),
            (P::Date | P::Timestamp | P::Timestamptz, _) => {
                parse_instant(&text).and_then(|time| dialect.time_literal(value_kind, time))
            }
            _ => None,
        };
        sql.ok_or_else(|| self.no_type(&primitive.clone().into()))
    }

    fn no_type(&self, iceberg_type: &Type) -> Untranslatable {
        Untranslatable(format!("it has no such value of the type {iceberg_type}"))
    }

    /// Writes a cast to a type, and fails if the engine has no such type.
    pub(super) fn cast(&self, sql: &str, iceberg_type: &Type) -> Translation<String> {
        Ok(format!(
            "CAST({sql} AS {})",
            self.read_type_name(iceberg_type)?
        ))
    }

    /// Names the type as which the engine reads a column of this one. It fails if there is none.
    pub fn read_type_name(&self, iceberg_type: &Type) -> Translation<String> {
        let read_as = match iceberg_type {
            Type::Primitive(P::Uuid) if self.is_spark() => &P::String.into(),
            Type::Primitive(P::Fixed(_)) => &P::Binary.into(),
            other => other,
        };
        let dialect = if self.is_spark() {
            self.dialect
        } else {
            EngineDialect {
                engine: Engine::Trino,
            }
        };
        type_name(dialect, read_as).ok_or_else(|| self.no_type(iceberg_type))
    }

    /// Writes an operand as a value of a type, if nothing of it can be lost unnoticed. A number
    /// that is too large fails the statement.
    pub(super) fn converted(&self, operand: Operand, iceberg_type: &Type) -> Translation<String> {
        let Operand::Typed(TypedSql {
            sql,
            iceberg_type: source_type,
            ..
        }) = operand
        else {
            return self.literal(&operand, iceberg_type);
        };
        let is_without_zone =
            is_primitive(&source_type, P::Date) || is_primitive(&source_type, P::Timestamp);
        match (digits(&source_type), digits(iceberg_type)) {
            _ if is_same(&source_type, iceberg_type) => Ok(sql),
            (Some(from), Some(to)) if from.scale <= to.scale => {
                if from.whole >= to.whole {
                    self.require(SparkSetting::Ansi);
                }
                self.cast(&sql, iceberg_type)
            }
            (Some(_), Some(_)) => untranslatable(format!(
                "it would round a value of the type {source_type} to fit the type {iceberg_type}"
            )),
            _ if is_primitive(iceberg_type, P::Double)
                && (is_primitive(&source_type, P::Float) || is_primitive(&source_type, P::Int)) =>
            {
                self.cast(&sql, iceberg_type)
            }
            _ if is_primitive(iceberg_type, P::String)
                && (is_primitive(&source_type, P::Int)
                    || is_primitive(&source_type, P::Long)
                    || is_primitive(&source_type, P::Uuid)) =>
            {
                self.cast(&sql, iceberg_type)
            }
            _ if is_primitive(iceberg_type, P::Timestamp)
                && is_primitive(&source_type, P::Date) =>
            {
                self.cast(&sql, iceberg_type)
            }
            _ if is_primitive(iceberg_type, P::Timestamptz)
                && is_without_zone
                && !self.is_spark() =>
            {
                Ok(format!(
                    "with_timezone({}, 'UTC')",
                    self.cast(&sql, &P::Timestamp.into())?
                ))
            }
            _ if is_primitive(iceberg_type, P::Timestamptz) && is_without_zone
                || is_primitive(iceberg_type, P::Timestamp)
                    && is_primitive(&source_type, P::Timestamptz) =>
            {
                self.require(SparkSetting::Utc);
                self.cast(&sql, iceberg_type)
            }
            _ => untranslatable(format!(
                "it has rules of its own for a value of the type {source_type} as one of the \
                 type {iceberg_type}"
            )),
        }
    }

    /// Converts an operand to a field's type. A refusal names the field.
    pub(super) fn assigned(&self, operand: Operand, field: &NestedField) -> Translation<String> {
        self.converted(operand, &field.field_type)
            .map_err(|Untranslatable(reason)| {
                Untranslatable(format!("{reason}, for the column {}", field.name))
            })
    }

    /// Writes a column of a view as the value for a column of the table. It fails if the conversion
    /// could lose something unnoticed.
    pub fn convert_column(&self, source: &NestedField, field: &NestedField) -> Translation<String> {
        self.assigned(
            Operand::typed(
                self.dialect.identifier(&source.name),
                source.field_type.clone(),
            ),
            field,
        )
    }

    /// Writes a column's write default, as engines do not all fill it in by themselves.
    pub fn write_default(&self, field: &NestedField) -> Translation<String> {
        match (Value::write_default(field), &field.field_type) {
            (Ok(Value::Primitive(datum)), Type::Primitive(primitive)) => {
                self.datum(primitive, &datum)
            }
            (Ok(Value::Null), iceberg_type) => self.cast("NULL", iceberg_type),
            _ => untranslatable(format!(
                "it would not fill in the default of the column {}",
                field.name
            )),
        }
    }

    /// Writes each operand as a value of the one type that holds them all, as for the branches of a
    /// CASE.
    pub(super) fn unify(&self, operands: Vec<Operand>) -> Translation<UnifiedValues> {
        let fixes_the_type = |operand: &&Operand| match operand {
            Operand::Typed(typed) => digits(&typed.iceberg_type).is_none(),
            _ => false,
        };
        let mut kinds = operands.iter().filter_map(Operand::iceberg_type);
        let iceberg_type = match operands.iter().find(fixes_the_type) {
            Some(typed) => typed.iceberg_type(),
            None => kinds
                .next()
                .and_then(|first| kinds.try_fold(first, |all, next| common_type(&all, &next))),
        };
        let Some(iceberg_type) = iceberg_type else {
            return untranslatable("some values that must be of one type are not");
        };

        let each = operands
            .into_iter()
            .map(|operand| match operand.iceberg_type() {
                Some(source_type)
                    if matches!(operand, Operand::Typed(_))
                        && common_type(&source_type, &iceberg_type).is_none() =>
                {
                    let types = format!("{source_type} and {iceberg_type}");
                    untranslatable(format!(
                        "it has rules of its own for mixing the types {types}"
                    ))
                }
                _ => self.converted(operand, &iceberg_type),
            });
        let sql = each.collect::<Translation<_>>()?;
        Ok(UnifiedValues { sql, iceberg_type })
    }
}
