//! Translates literals, arithmetic, casts and CASE.

use chrono::{Months, NaiveDateTime, TimeDelta, Timelike};
use icesonde_spec::instant::{has_nonzero_offset, parse_instant};
use icesonde_spec::predicate::Comparison;
use icesonde_spec::schema::{PrimitiveType as P, Type};
use sqlparser::ast::{
    BinaryOperator, CaseWhen, CastKind, DataType, Expr, Interval, TimezoneInfo, UnaryOperator,
    Value,
};

use super::conditions::is_condition;
use super::error::Translation;
use super::operand::{Exposure, Operand, TypedSql, UnifiedValues};
use super::scope::TranslationScope;
use super::translator::{SparkSetting, Translator};
use super::types::{decimal, digits, is_integer, is_primitive};
use crate::ddl;

impl Translator<'_> {
    /// Translates any expression. A literal stays one until the type that it stands for is known.
    pub(super) fn operand(&self, scope: &TranslationScope, expr: &Expr) -> Translation<Operand> {
        self.count_step()?;
        let exposed_before = self.exposed_columns.get();
        let operand = |expr| self.operand(scope, expr);
        let known = match expr {
            Expr::Nested(inner) => Some(operand(inner)?),
            Expr::Identifier(name) => Some(Operand::Typed(
                self.column(scope, std::slice::from_ref(name))?,
            )),
            Expr::CompoundIdentifier(names) => Some(Operand::Typed(self.column(scope, names)?)),
            Expr::Value(value) => literal(&value.value),
            Expr::TypedString(typed) => typed
                .value
                .clone()
                .into_string()
                .and_then(|text| typed_literal(&typed.data_type, text)),
            Expr::UnaryOp {
                op: UnaryOperator::Plus,
                expr,
            } => Some(operand(expr)?),
            Expr::UnaryOp {
                op: UnaryOperator::Minus,
                expr,
            } => match operand(expr)? {
                Operand::Number(text) if !text.starts_with('-') => {
                    Some(Operand::Number(format!("-{text}")))
                }
                other => self.arithmetic(
                    Operand::Number("-1".to_owned()),
                    &BinaryOperator::Multiply,
                    other,
                )?,
            },
            _ if is_condition(expr) => {
                let [yes, no] = [true, false].map(|wanted| self.condition(scope, expr, wanted));
                let sql = format!(
                    "CASE WHEN {} THEN true WHEN {} THEN false END",
                    yes?.sql(),
                    no?.sql()
                );
                Some(Operand::typed(sql, P::Boolean))
            }
            Expr::BinaryOp { left, op, right } => match (operand(left)?, &**right) {
                (Operand::Instant(time, iceberg_type), Expr::Interval(interval)) => {
                    shift_by_interval(time, iceberg_type, op, interval)
                }
                (left, right) => self.arithmetic(left, op, operand(right)?)?,
            },
            Expr::Cast {
                kind: CastKind::Cast | CastKind::DoubleColon,
                expr,
                data_type,
                array: false,
                format: None,
            } => self.translate_cast(operand(expr)?, data_type)?,
            Expr::Case {
                operand,
                conditions,
                else_result,
                ..
            } => Some(self.case(
                scope,
                operand.as_deref(),
                conditions,
                else_result.as_deref(),
            )?),
            Expr::Subquery(query) => Some(Operand::Typed(self.single_column_query(scope, query)?)),
            other => self.call(scope, other)?,
        };
        match known {
            Some(Operand::Typed(typed))
                if typed.exposure == Exposure::None
                    && self.exposed_columns.get() > exposed_before =>
            {
                Ok(Operand::Typed(TypedSql {
                    exposure: Exposure::Derived,
                    ..typed
                }))
            }
            Some(operand) => Ok(operand),
            None => self.unknown_form(expr),
        }
    }

    /// Gives `None` if the operator is not known to mean the same for these operands.
    fn arithmetic(
        &self,
        left: Operand,
        operator: &BinaryOperator,
        right: Operand,
    ) -> Translation<Option<Operand>> {
        use BinaryOperator::{Divide, Minus, Modulo, Multiply, Plus, StringConcat};
        let Some((left_type, right_type)) = left.iceberg_type().zip(right.iceberg_type()) else {
            return Ok(None);
        };
        // Engines differ on a division by zero.
        let is_divisor = match &right {
            Operand::Number(text) => text.parse::<f64>().is_ok_and(f64::is_normal),
            _ => false,
        };
        let is_always_defined = matches!(operator, Plus | Minus | Multiply);
        let is_double = |operand: &Operand, iceberg_type| {
            is_primitive(iceberg_type, P::Double)
                || is_primitive(iceberg_type, P::Int)
                || matches!(operand, Operand::Number(_))
        };
        let both_as = |iceberg_type: Type, sign: &str| {
            let [left, right] =
                [&left, &right].map(|side| self.converted(side.clone(), &iceberg_type));
            Ok(Some(Operand::typed(
                format!("({} {sign} {})", left?, right?),
                iceberg_type,
            )))
        };
        let sign = operator.to_string();

        if *operator == StringConcat
            && is_primitive(&left_type, P::String)
            && is_primitive(&right_type, P::String)
        {
            both_as(left_type, &sign)
        } else if is_integer(&left_type)
            && is_integer(&right_type)
            && (is_always_defined || is_divisor && matches!(operator, Divide | Modulo))
        {
            self.require(SparkSetting::Ansi);
            let is_narrow = is_primitive(&left_type, P::Int) && is_primitive(&right_type, P::Int);
            let sign = if *operator == Divide {
                self.spark_or_trino("div", "/")
            } else {
                &sign
            };
            // Spark's div always gives a long, so all is computed in longs and then narrowed.
            match both_as(P::Long.into(), sign)? {
                Some(Operand::Typed(long)) if is_narrow => {
                    let sql = self.cast(&long.sql, &P::Int.into())?;
                    Ok(Some(Operand::typed(sql, P::Int)))
                }
                long => Ok(long),
            }
        } else if (is_primitive(&left_type, P::Double) || is_primitive(&right_type, P::Double))
            && is_double(&left, &left_type)
            && is_double(&right, &right_type)
        {
            if is_always_defined || is_divisor && *operator == Divide {
                both_as(P::Double.into(), &sign)
            } else {
                Ok(None)
            }
        } else if is_always_defined
            && let Some(left_digits) = digits(&left_type)
            && let Some(right_digits) = digits(&right_type)
        {
            let combine: fn(u8, u8) -> u8 = if *operator == Multiply {
                |left, right| left + right
            } else {
                u8::max
            };
            let whole = combine(left_digits.whole, right_digits.whole);
            let scale = combine(left_digits.scale, right_digits.scale);
            let sql = format!(
                "({} {sign} {})",
                self.with_natural_type(left)?.sql,
                self.with_natural_type(right)?.sql
            );
            // Spark counts 20 digits for a long, and one more for each result.
            Ok(decimal(whole + 2, scale).map(|iceberg_type| Operand::typed(sql, iceberg_type)))
        } else {
            Ok(None)
        }
    }

    fn translate_cast(
        &self,
        operand: Operand,
        data_type: &DataType,
    ) -> Translation<Option<Operand>> {
        let iceberg_type = match data_type {
            DataType::Timestamp(Some(6), TimezoneInfo::None) => P::Timestamp.into(),
            // With no precision, the page rounds to milliseconds.
            DataType::Timestamp(None, TimezoneInfo::None) if has_whole_milliseconds(&operand) => {
                P::Timestamp.into()
            }
            DataType::Timestamp(Some(6), _) => P::Timestamptz.into(),
            DataType::Timestamp(None, TimezoneInfo::WithTimeZone)
                if has_whole_milliseconds(&operand) =>
            {
                P::Timestamptz.into()
            }
            DataType::Timestamp(None, TimezoneInfo::Tz) => P::Timestamptz.into(),
            DataType::Timestamp(..) | DataType::Time(..) => return Ok(None),
            // Iceberg has neither a length nor a narrow integer.
            DataType::Varchar(Some(_)) | DataType::SmallInt(_) | DataType::TinyInt(_) => {
                return Ok(None);
            }
            other => {
                match ddl::parse_column("cast", &other.to_string()).map(|field| field.field_type) {
                    Ok(iceberg_type @ Type::Primitive(_))
                        if ddl::check_format_version(&iceberg_type, 2).is_ok() =>
                    {
                        iceberg_type
                    }
                    _ => return Ok(None),
                }
            }
        };
        Ok(Some(match operand {
            Operand::Instant(time, _) if is_primitive(&iceberg_type, P::Date) => {
                Operand::Instant(time.date().into(), P::Date)
            }
            Operand::Typed(time)
                if is_primitive(&iceberg_type, P::Date)
                    && (is_primitive(&time.iceberg_type, P::Timestamp)
                        || is_primitive(&time.iceberg_type, P::Timestamptz)) =>
            {
                self.require_utc_for(&time.iceberg_type);
                Operand::typed(self.cast(&time.sql, &iceberg_type)?, iceberg_type)
            }
            typed @ Operand::Typed(_) => {
                Operand::typed(self.converted(typed, &iceberg_type)?, iceberg_type)
            }
            literal => Operand::typed(
                self.cast(&self.literal(&literal, &iceberg_type)?, &iceberg_type)?,
                iceberg_type,
            ),
        }))
    }

    /// Has Spark work in UTC, before a part of a time of this type is taken. Trino gives an Iceberg
    /// table's times in UTC by itself.
    pub(super) fn require_utc_for(&self, iceberg_type: &Type) {
        if is_primitive(iceberg_type, P::Timestamptz) {
            self.require(SparkSetting::Utc);
        }
    }

    fn case(
        &self,
        scope: &TranslationScope,
        value: Option<&Expr>,
        branches: &[CaseWhen],
        other: Option<&Expr>,
    ) -> Translation<Operand> {
        let results = branches
            .iter()
            .map(|branch| &branch.result)
            .chain(other)
            .map(|result| self.operand(scope, result));
        let UnifiedValues {
            sql: results,
            iceberg_type,
        } = self.unify(results.collect::<Translation<_>>()?)?;
        let mut sql = "CASE".to_owned();
        for (CaseWhen { condition, .. }, result) in branches.iter().zip(&results) {
            let test = match value {
                Some(value) => self.compare(
                    self.operand(scope, value)?,
                    Comparison::Eq,
                    self.operand(scope, condition)?,
                )?,
                None => self.condition(scope, condition, true)?,
            };
            sql += &format!(" WHEN {} THEN {result}", test.sql());
        }
        if let Some(otherwise) = results.get(branches.len()) {
            sql += &format!(" ELSE {otherwise}");
        }
        Ok(Operand::typed(format!("{sql} END"), iceberg_type))
    }
}

fn has_whole_milliseconds(operand: &Operand) -> bool {
    let time = operand.text().and_then(|text| parse_instant(&text));
    time.is_some_and(|time| time.nanosecond() % 1_000_000 == 0)
        || operand
            .iceberg_type()
            .is_some_and(|iceberg_type| is_primitive(&iceberg_type, P::Date))
}

fn literal(value: &Value) -> Option<Operand> {
    Some(match value {
        Value::Null => Operand::Null,
        Value::Number(digits, false) => Operand::Number(digits.replace('_', "")),
        Value::SingleQuotedString(text) => Operand::Text(text.clone()),
        Value::Boolean(flag) => Operand::typed(flag.to_string(), P::Boolean),
        Value::HexStringLiteral(digits)
            if digits.len() % 2 == 0 && digits.chars().all(|digit| digit.is_ascii_hexdigit()) =>
        {
            Operand::typed(format!("X'{digits}'"), P::Binary)
        }
        _ => return None,
    })
}

fn typed_literal(data_type: &DataType, text: String) -> Option<Operand> {
    let iceberg_type = match data_type {
        // Its hours and days are those of its own zone, so it can only be compared or stored.
        DataType::Timestamp(None, _) if has_nonzero_offset(&text) => {
            return Some(Operand::Text(text));
        }
        DataType::Date if !text.contains(':') => P::Date,
        DataType::Timestamp(None, TimezoneInfo::None) => P::Timestamp,
        DataType::Timestamp(None, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone) => P::Timestamptz,
        DataType::Time(None, TimezoneInfo::None) | DataType::Uuid => {
            return Some(Operand::Text(text));
        }
        _ => return None,
    };
    Some(Operand::Instant(parse_instant(&text)?, iceberg_type))
}

/// Computes a time plus or minus an interval of one unit. That is done here because each engine
/// writes intervals in its own way.
fn shift_by_interval(
    time: NaiveDateTime,
    iceberg_type: P,
    operator: &BinaryOperator,
    interval: &Interval,
) -> Option<Operand> {
    let Expr::Value(value) = &*interval.value else {
        return None;
    };
    let unit = interval
        .leading_field
        .as_ref()
        .map(ToString::to_string)
        .unwrap_or_default();
    let text = format!("{} {unit}", literal(&value.value)?.text()?).to_lowercase();
    let [amount, unit] = Vec::from_iter(text.split_whitespace())[..] else {
        return None;
    };
    if interval.last_field.is_some() {
        return None;
    }

    let amount = amount.parse::<u32>().ok()?;
    let (months, seconds) = match unit.trim_end_matches('s') {
        "year" => (amount.checked_mul(12)?, 0),
        "month" => (amount, 0),
        "week" => (0, 7 * 86_400),
        "day" => (0, 86_400),
        "hour" if iceberg_type != P::Date => (0, 3600),
        "minute" if iceberg_type != P::Date => (0, 60),
        "second" if iceberg_type != P::Date => (0, 1),
        _ => return None,
    };
    let months = Months::new(months);
    let length = TimeDelta::try_seconds(seconds * i64::from(amount))?;
    let time = match operator {
        BinaryOperator::Plus => time
            .checked_add_months(months)?
            .checked_add_signed(length)?,
        BinaryOperator::Minus => time
            .checked_sub_months(months)?
            .checked_sub_signed(length)?,
        _ => return None,
    };
    Some(Operand::Instant(time, iceberg_type))
}
