//! Translates conditions. Each NOT is pushed down into the tests, so that a test that is null
//! counts as one that is false.
//!
//! Engines hand simple tests to Iceberg, which deletes whole files by them. To Iceberg a null is
//! below every value and unequal to each, -0 is below 0, and a NaN is within no bounds. The tests
//! are written so that none of this shows.

use icesonde_spec::literal;
use icesonde_spec::predicate::Comparison;
use icesonde_spec::schema::{PrimitiveType as P, Type};
use sqlparser::ast::{Expr, Query, UnaryOperator};

use super::error::{Translation, untranslatable};
use super::operand::{Exposure, Operand, TypedSql};
use super::scope::TranslationScope;
use super::translator::Translator;
use super::types::{common_type, digits, is_floating, is_primitive};
use crate::operators::{Connective, comparison_of, written_like_pattern};

/// A condition that is written for the engine, and that has no NOT above its tests.
#[derive(Clone)]
pub(super) enum TranslatedCondition {
    /// One test, which needs no brackets beside an AND or an OR.
    Test(String),
    /// Parts that must all hold.
    All(Vec<TranslatedCondition>),
    /// Parts of which at least one must hold.
    Any(Vec<TranslatedCondition>),
}

impl TranslatedCondition {
    fn join(connective: Connective, parts: Vec<Self>) -> Self {
        match connective {
            Connective::And => Self::All(parts),
            Connective::Or => Self::Any(parts),
        }
    }

    /// Writes the condition, with brackets wherever AND and OR meet.
    pub(crate) fn sql(&self) -> String {
        let within_all = |part: &Self| {
            if let Self::Any(_) = part {
                format!("({})", part.sql())
            } else {
                part.sql()
            }
        };
        let within_any = |part: &Self| {
            if let Self::All(_) = part {
                format!("({})", part.sql())
            } else {
                part.sql()
            }
        };
        match self {
            Self::Test(sql) => sql.clone(),
            Self::All(parts) => Vec::from_iter(parts.iter().map(within_all)).join(" AND "),
            Self::Any(parts) => Vec::from_iter(parts.iter().map(within_any)).join(" OR "),
        }
    }
}

fn not_unless(wanted: bool) -> &'static str {
    if wanted { "" } else { "NOT " }
}

/// Whether [`Translator::condition`] has a form for it, other than that of any boolean value.
pub(super) fn is_condition(expr: &Expr) -> bool {
    use Expr::*;
    match expr {
        BinaryOp { op, .. } => {
            comparison_of(op).is_some() || Connective::from_operator(op).is_some()
        }
        UnaryOp { op, .. } => *op == UnaryOperator::Not,
        IsNull(_) | IsNotNull(_) | IsTrue(_) | IsFalse(_) | IsNotTrue(_) | IsNotFalse(_) => true,
        Between { .. } | InList { .. } | InSubquery { .. } | Exists { .. } => true,
        IsDistinctFrom(..) | IsNotDistinctFrom(..) | Like { any: false, .. } => true,
        _ => false,
    }
}

impl Translator<'_> {
    /// Translates the condition of a WHERE, an ON or a WHEN.
    pub(super) fn filter(&self, scope: &TranslationScope, expr: &Expr) -> Translation<String> {
        Ok(self.condition(scope, expr, true)?.sql())
    }

    /// Gives a condition that is true for the rows on which `expr` has the truth value `wanted`.
    pub(super) fn condition(
        &self,
        scope: &TranslationScope,
        expr: &Expr,
        wanted: bool,
    ) -> Translation<TranslatedCondition> {
        self.count_step()?;
        let operand = |expr| self.operand(scope, expr);
        Ok(match expr {
            Expr::Nested(inner) => self.condition(scope, inner, wanted)?,
            Expr::UnaryOp {
                op: UnaryOperator::Not,
                expr,
            } => self.condition(scope, expr, !wanted)?,
            Expr::BinaryOp { left, op, right }
                if let Some(connective) = Connective::from_operator(op) =>
            {
                let parts = vec![
                    self.condition(scope, left, wanted)?,
                    self.condition(scope, right, wanted)?,
                ];
                TranslatedCondition::join(connective.for_truth(wanted), parts)
            }
            Expr::BinaryOp { left, op, right } if let Some(comparison) = comparison_of(op) => self
                .compare(
                    operand(left)?,
                    comparison.negated_unless(wanted),
                    operand(right)?,
                )?,
            Expr::IsNull(inner) | Expr::IsNotNull(inner) => {
                let not = not_unless(matches!(expr, Expr::IsNull(_)) == wanted);
                TranslatedCondition::Test(format!(
                    "{} IS {not}NULL",
                    self.with_natural_type(operand(inner)?)?.sql
                ))
            }
            Expr::IsTrue(inner)
            | Expr::IsFalse(inner)
            | Expr::IsNotTrue(inner)
            | Expr::IsNotFalse(inner) => {
                let test = self.condition(
                    scope,
                    inner,
                    matches!(expr, Expr::IsTrue(_) | Expr::IsNotTrue(_)),
                )?;
                if matches!(expr, Expr::IsTrue(_) | Expr::IsFalse(_)) == wanted {
                    test
                } else {
                    is_not_true(&test)
                }
            }
            Expr::IsDistinctFrom(left, right) | Expr::IsNotDistinctFrom(left, right) => {
                let same = self.not_distinct(operand(left)?, operand(right)?)?;
                if matches!(expr, Expr::IsNotDistinctFrom(..)) == wanted {
                    same
                } else {
                    is_not_true(&same)
                }
            }
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let value = operand(expr)?;
                let inside = *negated != wanted;
                let end = |comparison: Comparison, end| {
                    self.compare(
                        value.clone(),
                        comparison.negated_unless(inside),
                        operand(end)?,
                    )
                };
                TranslatedCondition::join(
                    Connective::And.for_truth(inside),
                    vec![end(Comparison::GtEq, low)?, end(Comparison::LtEq, high)?],
                )
            }
            Expr::InList {
                expr,
                list,
                negated,
            } => self.in_list(
                operand(expr)?,
                list.iter().map(operand).collect::<Translation<_>>()?,
                *negated != wanted,
            )?,
            Expr::InSubquery {
                expr,
                subquery,
                negated,
            } => self.in_subquery(
                scope,
                self.with_natural_type(operand(expr)?)?,
                subquery,
                *negated != wanted,
            )?,
            Expr::Exists { subquery, negated } => {
                let rows = self.query(scope, subquery, None)?;
                TranslatedCondition::Test(format!(
                    "{}EXISTS ({})",
                    not_unless(*negated != wanted),
                    rows.sql
                ))
            }
            Expr::Like {
                negated,
                any: false,
                expr: text,
                pattern,
                escape_char,
            } => match (self.with_natural_type(operand(text)?)?, operand(pattern)?) {
                (text, Operand::Text(written))
                    if is_primitive(&text.iceberg_type, P::String)
                        && let Some(pattern) =
                            written_like_pattern(&written, escape_char.as_ref()) =>
                {
                    self.like(&text, &pattern, *negated != wanted)
                }
                _ => return self.unknown_form(expr),
            },
            other => match operand(other)? {
                Operand::Null => TranslatedCondition::Test("false".to_owned()),
                Operand::Typed(flag) if is_primitive(&flag.iceberg_type, P::Boolean) => {
                    let test = format!("{}{}", not_unless(wanted), flag.sql);
                    if wanted {
                        TranslatedCondition::Test(test)
                    } else {
                        self.guarded_against_null(&flag, test)
                    }
                }
                _ => return self.unknown_form(other),
            },
        })
    }

    /// Translates `IS NOT DISTINCT FROM`, as an equality or two nulls.
    fn not_distinct(&self, left: Operand, right: Operand) -> Translation<TranslatedCondition> {
        let is_null = |side: &Operand| {
            TranslatedCondition::Test(match side {
                Operand::Typed(typed) => format!("{} IS NULL", typed.sql),
                literal => matches!(literal, Operand::Null).to_string(),
            })
        };
        let both_null = TranslatedCondition::All(vec![is_null(&left), is_null(&right)]);
        let equal = self.compare(left, Comparison::Eq, right)?;
        Ok(TranslatedCondition::Any(vec![equal, both_null]))
    }

    /// Adds a guard to a test that Iceberg takes to hold for a null, if the value is exposed.
    fn guarded_against_null(&self, value: &TypedSql, test: String) -> TranslatedCondition {
        let guard = match value.exposure {
            Exposure::None => return TranslatedCondition::Test(test),

            Exposure::Column if self.is_spark() => format!("{} IS NOT NULL", value.sql),
            // Trino would drop IS NOT NULL as implied. The test itself stays, so that files are
            // still pruned.
            _ => format!("coalesce({test}, false)"),
        };
        TranslatedCondition::All(vec![
            TranslatedCondition::Test(test),
            TranslatedCondition::Test(guard),
        ])
    }

    /// Translates a comparison. The side that is exposed, or that is no literal, is put on the
    /// left.
    pub(super) fn compare(
        &self,
        left: Operand,
        comparison: Comparison,
        right: Operand,
    ) -> Translation<TranslatedCondition> {
        let (left, right) = match (left, right) {
            (Operand::Null, _) | (_, Operand::Null) => {
                return Ok(TranslatedCondition::Test("false".to_owned()));
            }
            (Operand::Typed(left), Operand::Typed(right))
                if left.exposure == Exposure::None && right.exposure != Exposure::None =>
            {
                return self.compare(
                    Operand::Typed(right),
                    comparison.mirrored(),
                    Operand::Typed(left),
                );
            }
            (Operand::Typed(left), right) => (left, right),
            (left, right @ Operand::Typed(_)) => {
                return self.compare(right, comparison.mirrored(), left);
            }
            (left, right) => (
                self.with_natural_type(left)?,
                Operand::Typed(self.with_natural_type(right)?),
            ),
        };
        if is_primitive(&left.iceberg_type, P::Uuid)
            && !matches!(comparison, Comparison::Eq | Comparison::NotEq)
        {
            return untranslatable("engines put uuids in different orders");
        }

        let other = self.comparand(&left.iceberg_type, &right)?;
        let is_zero = is_floating(&left.iceberg_type)
            && right.text().is_some_and(|text| text.parse() == Ok(0.0));
        let left_sql = if is_zero {
            format!("{} + 0E0", left.sql)
        } else {
            left.sql.clone()
        };
        let test = format!("{left_sql} {} {other}", comparison.operator());

        let is_above = matches!(comparison, Comparison::Gt | Comparison::GtEq);
        if is_above && is_floating(&left.iceberg_type) {
            let is_nan = format!("{}({})", self.spark_or_trino("isnan", "is_nan"), left.sql);
            return Ok(TranslatedCondition::Any(vec![
                TranslatedCondition::Test(test),
                TranslatedCondition::Test(is_nan),
            ]));
        }
        // An engine turns `= false` into a NOT, and works out an operand that has no column in it.
        let is_safe = (is_above || comparison == Comparison::Eq)
            && !is_primitive(&left.iceberg_type, P::Boolean);
        if is_safe {
            Ok(TranslatedCondition::Test(test))
        } else {
            Ok(self.guarded_against_null(&left, test))
        }
    }

    /// Writes what a value of this type is compared with. It fails if the engine might read that
    /// differently.
    fn comparand(&self, iceberg_type: &Type, other: &Operand) -> Translation<String> {
        let refuse = |other_type: &Type| {
            untranslatable(format!(
                "it has rules of its own for comparing the types {iceberg_type} and {other_type}"
            ))
        };
        let Type::Primitive(primitive) = iceberg_type else {
            return refuse(iceberg_type);
        };
        let Some(other_type) = other.iceberg_type() else {
            return refuse(iceberg_type);
        };

        let text = other.text().unwrap_or_default();
        let is_read_alike = match (other, primitive) {
            (Operand::Typed(typed), _)
                if !is_floating(iceberg_type)
                    && common_type(iceberg_type, &other_type).is_some() =>
            {
                return Ok(typed.sql.clone());
            }
            (Operand::Typed(_), _) | (Operand::Number(_), P::String) => false,
            (Operand::Number(_), _)
                if digits(iceberg_type).is_some()
                    && common_type(iceberg_type, &other_type).is_some() =>
            {
                return self.literal(other, &other_type);
            }
            (_, P::Float | P::Double) if !text.trim().parse().is_ok_and(f64::is_finite) => false,
            _ if self.binds_literals.get() => true,
            (Operand::Number(_), P::Float) => text.parse::<f32>().map(f64::from) == text.parse(),
            (Operand::Number(_), P::Double) | (Operand::Text(_), P::String | P::Time) => true,
            (Operand::Text(_) | Operand::Instant(..), P::Date | P::Timestamp | P::Timestamptz) => {
                true
            }
            (Operand::Text(_), P::Uuid) => literal::parse(primitive, &text)
                .is_some_and(|uuid| iceberg_type.value_kind().text(&uuid) == text),
            _ => false,
        };
        if is_read_alike {
            self.literal(other, iceberg_type)
        } else {
            refuse(&other_type)
        }
    }

    /// Gives a condition for the rows on which `value IN (list)` has the truth value `wanted`.
    fn in_list(
        &self,
        value: Operand,
        list: Vec<Operand>,
        wanted: bool,
    ) -> Translation<TranslatedCondition> {
        match &value {
            Operand::Typed(typed)
                if !is_floating(&typed.iceberg_type)
                    && list.iter().all(|item| item.text().is_some()) =>
            {
                let items = list
                    .iter()
                    .map(|item| self.comparand(&typed.iceberg_type, item))
                    .collect::<Translation<Vec<_>>>()?;
                let test = format!(
                    "{} {}IN ({})",
                    typed.sql,
                    not_unless(wanted),
                    items.join(", ")
                );
                if wanted {
                    Ok(TranslatedCondition::Test(test))
                } else {
                    Ok(self.guarded_against_null(typed, test))
                }
            }
            _ => {
                let test =
                    |item| self.compare(value.clone(), Comparison::Eq.negated_unless(wanted), item);
                Ok(TranslatedCondition::join(
                    Connective::Or.for_truth(wanted),
                    list.into_iter().map(test).collect::<Translation<_>>()?,
                ))
            }
        }
    }

    /// Gives a test for the rows on which `value IN (subquery)` has the truth value `wanted`.
    fn in_subquery(
        &self,
        scope: &TranslationScope,
        value: TypedSql,
        subquery: &Query,
        wanted: bool,
    ) -> Translation<TranslatedCondition> {
        let column = self.single_column_query(scope, subquery)?;
        let rows = self.comparand(&value.iceberg_type, &Operand::Typed(column))?;
        Ok(TranslatedCondition::Test(format!(
            "{} {}IN {rows}",
            value.sql,
            not_unless(wanted)
        )))
    }

    /// Gives a test for the rows on which the `LIKE` has the truth value `wanted`. The pattern has
    /// a backslash for its escape. Spark takes that for granted, and Trino must be told.
    fn like(&self, text: &TypedSql, pattern: &str, wanted: bool) -> TranslatedCondition {
        let escape = if pattern.contains('\\') {
            self.spark_or_trino("", " ESCAPE '\\'")
        } else {
            ""
        };
        let test = format!(
            "{} {}LIKE {}{escape}",
            text.sql,
            not_unless(wanted),
            self.dialect.string_literal(pattern)
        );
        // Iceberg fails on a NOT LIKE of a null partition.
        let is_hidden = !wanted && text.exposure != Exposure::None;
        TranslatedCondition::Test(if is_hidden {
            format!("coalesce({test}, false)")
        } else {
            test
        })
    }
}

/// Gives a test that is true where `condition` is false or null.
fn is_not_true(condition: &TranslatedCondition) -> TranslatedCondition {
    TranslatedCondition::Test(format!("NOT coalesce({}, false)", condition.sql()))
}
