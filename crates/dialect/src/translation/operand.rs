//! A value in a statement, and how it is written as one of a given type.

use chrono::NaiveDateTime;
use icesonde_core::quoting::Engine;
use icesonde_core::units::shorten;
use icesonde_spec::datum::Datum;
use icesonde_spec::instant::parse_instant;
use icesonde_spec::literal;
use icesonde_spec::schema::{NestedField, PrimitiveType as P, Type};
use icesonde_spec::value::Value;

use super::error::{Translation, Untranslatable, because};
use super::translator::{SparkSetting, Translator};
use super::types::{decimal, digits, is, is_same, type_name, wider};
use crate::engine_dialect::EngineDialect;

/// A literal has no SQL until it is known which type it stands for.
#[derive(Clone)]
pub(super) enum Operand {
    Null,
    /// As it was typed, with its sign.
    Number(String),
    Text(String),
    /// In UTC, with the type that it has by itself.
    Instant(NaiveDateTime, P),
    Typed(TypedSql),
}

#[derive(Clone)]
pub(super) struct TypedSql {
    /// It needs no brackets to be an operand.
    pub sql: String,
    pub kind: Type,
    pub exposure: Exposure,
}

/// Whether an engine may hand a test of a value to Iceberg, which would take it to hold for a null.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exposure {
    None,
    Column,
    /// Engines see through a cast, and through some functions.
    Derived,
}

impl TypedSql {
    pub(crate) fn new(sql: String, kind: impl Into<Type>) -> Self {
        Self {
            sql,
            kind: kind.into(),
            exposure: Exposure::None,
        }
    }
}

impl Operand {
    pub(crate) fn typed(sql: String, kind: impl Into<Type>) -> Self {
        Self::Typed(TypedSql::new(sql, kind))
    }

    /// Of a literal.
    pub(crate) fn text(&self) -> Option<String> {
        match self {
            Self::Number(text) | Self::Text(text) => Some(text.clone()),
            Self::Instant(time, _) => Some(time.to_string()),
            Self::Null | Self::Typed(_) => None,
        }
    }

    /// The type that it has by itself.
    pub(crate) fn kind(&self) -> Option<Type> {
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
            Self::Typed(typed) => Some(typed.kind.clone()),
        }
    }
}

impl Translator<'_> {
    /// As of the type that it has by itself.
    pub(super) fn natural(&self, operand: Operand) -> Translation<TypedSql> {
        match (operand.kind(), operand) {
            (_, Operand::Typed(typed)) => Ok(typed),
            (Some(kind), literal) => Ok(TypedSql::new(self.literal(&literal, &kind)?, kind)),
            (None, other) => because(format!(
                "{} has no type here",
                other.text().unwrap_or("NULL".to_owned())
            )),
        }
    }

    /// Only if it is exactly a value of that type.
    pub(super) fn literal(&self, operand: &Operand, kind: &Type) -> Translation<String> {
        let Some(text) = operand.text() else {
            return self.cast("NULL", kind);
        };
        let datum = match (operand, kind) {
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
            None => because(format!(
                "{} is not exactly a value of the type {kind}",
                shorten(&text, 60)
            )),
        }
    }

    fn datum(&self, primitive: &P, datum: &Datum) -> Translation<String> {
        let (kind, dialect) = (primitive.value_kind(), self.dialect);
        let text = kind.text(datum);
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
                &dialect.string(&text.replace("inf", "Infinity")),
                &primitive.clone().into(),
            )?),
            (P::String, _) => Some(dialect.string(&text)),
            (P::Uuid, _) => Some(format!("{}'{text}'", self.either("", "UUID "))),
            (P::Binary | P::Fixed(_), _) => Some(format!("X'{}'", text.trim_start_matches("0x"))),
            (P::Time, _) => (!self.is_spark()).then(|| format!("TIME '{text}'")),
            (P::Date | P::Timestamp | P::Timestamptz, _) => {
                parse_instant(&text).and_then(|time| dialect.time(kind, time))
            }
            _ => None,
        };
        sql.ok_or_else(|| self.no_type(&primitive.clone().into()))
    }

    fn no_type(&self, kind: &Type) -> Untranslatable {
        Untranslatable(format!("it has no such value of the type {kind}"))
    }

    pub(super) fn cast(&self, sql: &str, kind: &Type) -> Translation<String> {
        Ok(format!("CAST({sql} AS {})", self.value_type(kind)?))
    }

    /// The type as which the engine reads a column of this one.
    pub fn value_type(&self, kind: &Type) -> Translation<String> {
        let read_as = match kind {
            Type::Primitive(P::Uuid) if self.is_spark() => &P::String.into(),
            Type::Primitive(P::Fixed(_)) => &P::Binary.into(),
            other => other,
        };
        let dialect = if self.is_spark() {
            self.dialect
        } else {
            EngineDialect(Engine::Trino)
        };
        type_name(dialect, read_as).ok_or_else(|| self.no_type(kind))
    }

    /// As a value of `kind`, if nothing of it can be lost unnoticed. A number that is too large fails the statement.
    pub(super) fn converted(&self, operand: Operand, kind: &Type) -> Translation<String> {
        let Operand::Typed(TypedSql { sql, kind: own, .. }) = operand else {
            return self.literal(&operand, kind);
        };
        let is_without_zone = is(&own, P::Date) || is(&own, P::Timestamp);
        match (digits(&own), digits(kind)) {
            _ if is_same(&own, kind) => Ok(sql),
            (Some(from), Some(to)) if from.1 <= to.1 => {
                if from.0 >= to.0 {
                    self.require(SparkSetting::Ansi);
                }
                self.cast(&sql, kind)
            }
            (Some(_), Some(_)) => because(format!(
                "it would round a value of the type {own} to fit the type {kind}"
            )),
            _ if is(kind, P::Double) && (is(&own, P::Float) || is(&own, P::Int)) => {
                self.cast(&sql, kind)
            }
            _ if is(kind, P::String)
                && (is(&own, P::Int) || is(&own, P::Long) || is(&own, P::Uuid)) =>
            {
                self.cast(&sql, kind)
            }
            _ if is(kind, P::Timestamp) && is(&own, P::Date) => self.cast(&sql, kind),
            _ if is(kind, P::Timestamptz) && is_without_zone && !self.is_spark() => Ok(format!(
                "with_timezone({}, 'UTC')",
                self.cast(&sql, &P::Timestamp.into())?
            )),
            _ if is(kind, P::Timestamptz) && is_without_zone
                || is(kind, P::Timestamp) && is(&own, P::Timestamptz) =>
            {
                self.require(SparkSetting::Utc);
                self.cast(&sql, kind)
            }
            _ => because(format!(
                "it has rules of its own for a value of the type {own} as one of the type {kind}"
            )),
        }
    }

    pub(super) fn assigned(&self, operand: Operand, field: &NestedField) -> Translation<String> {
        self.converted(operand, &field.field_type)
            .map_err(|Untranslatable(reason)| {
                Untranslatable(format!("{reason}, for the column {}", field.name))
            })
    }

    /// A column of a view, as the value for a column of the table.
    pub fn column_for(&self, own: &NestedField, field: &NestedField) -> Translation<String> {
        self.assigned(
            Operand::typed(self.dialect.name(&own.name), own.field_type.clone()),
            field,
        )
    }

    /// Engines do not all fill in a column's write default by themselves.
    pub fn default_of(&self, field: &NestedField) -> Translation<String> {
        match (Value::write_default(field), &field.field_type) {
            (Ok(Value::Primitive(datum)), Type::Primitive(primitive)) => {
                self.datum(primitive, &datum)
            }
            (Ok(Value::Null), kind) => self.cast("NULL", kind),
            _ => because(format!(
                "it would not fill in the default of the column {}",
                field.name
            )),
        }
    }

    /// Each as a value of the one type that holds them all, as for the branches of a CASE.
    pub(super) fn alike(&self, operands: Vec<Operand>) -> Translation<(Vec<String>, Type)> {
        let has_own_type = |operand: &&Operand| matches!(operand, Operand::Typed(typed) if digits(&typed.kind).is_none());
        let mut kinds = operands.iter().filter_map(Operand::kind);
        let kind = match operands.iter().find(has_own_type) {
            Some(typed) => typed.kind(),
            None => kinds
                .next()
                .and_then(|first| kinds.try_fold(first, |all, next| wider(&all, &next))),
        };
        let Some(kind) = kind else {
            return because("some values that must be of one type are not");
        };
        let each = operands.into_iter().map(|operand| match operand.kind() {
            Some(own) if matches!(operand, Operand::Typed(_)) && wider(&own, &kind).is_none() => {
                because(format!(
                    "it has rules of its own for mixing the types {own} and {kind}"
                ))
            }
            _ => self.converted(operand, &kind),
        });
        Ok((each.collect::<Translation<_>>()?, kind))
    }
}
