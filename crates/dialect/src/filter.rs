//! From SQL text to a predicate. What cannot be bound to a bare column and a literal rules nothing out.

use icesonde_core::{Cause, Problem};
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::{
    BoundFilter, BoundLiteral, Comparison, FieldTest, FilterPurpose, Op, Predicate, bind,
    like_pattern, literal_start,
};
use icesonde_spec::schema::{NestedField, Schema, Type};
use icesonde_spec::value_kind::ValueKind;
use sqlparser::ast::{BinaryOperator, Expr, Ident, UnaryOperator, Value, ValueWithSpan};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use crate::syntax;
use crate::syntax::Quotes;

const MAX_CHARACTERS: usize = 100_000;
/// A chain of operators is a tree as deep as it is long, which this keeps within the stack.
const MAX_OPERATORS: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FilterError {
    #[error("the filter is not a SQL condition ({0})")]
    Syntax(String),
    #[error(
        "a filter is limited to {MAX_CHARACTERS} characters, and {MAX_OPERATORS} operators and keywords"
    )]
    TooLong,
    #[error("there is no column {0}")]
    UnknownColumn(String),
    #[error("{0} fits several columns that differ only in letter case")]
    AmbiguousColumn(String),
    #[error("{literal} is not a value of {column}, which is of type {type_name}")]
    WrongType {
        literal: String,
        column: String,
        type_name: String,
    },
}

type Result<T> = std::result::Result<T, FilterError>;

/// Binds a condition to a schema, for ruling out files.
pub fn parse_filter(text: &str, schema: &Schema) -> Result<BoundFilter> {
    parse_filter_for(FilterPurpose::Pruning, text, schema)
}

/// Binds a condition to a schema. An empty text matches every row, and a leading WHERE is allowed.
pub fn parse_filter_for(
    purpose: FilterPurpose,
    text: &str,
    schema: &Schema,
) -> Result<BoundFilter> {
    if text.chars().count() > MAX_CHARACTERS {
        return Err(FilterError::TooLong);
    }
    let syntax = |error| FilterError::Syntax(syntax::reason(error));
    if text.trim().is_empty() {
        return Ok(BoundFilter {
            predicate: Predicate::Unknown,
            unused: Vec::new(),
        });
    }
    let tokens = syntax::tokenize(text.trim_end().trim_end_matches(';'), Quotes::Resolved)
        .map_err(|error| syntax(error.into()))?;
    if syntax::count_operators(&tokens, |_| false) > MAX_OPERATORS {
        return Err(FilterError::TooLong);
    }
    let mut parser = syntax::parser(tokens);
    let _has_where = parser.parse_keyword(Keyword::WHERE);
    let condition = parser.parse_expr().map_err(syntax)?;
    parser.expect_token(&Token::EOF).map_err(syntax)?;
    let mut binder = Binder {
        purpose,
        schema,
        unused: Vec::new(),
    };
    Ok(BoundFilter {
        predicate: binder.condition(&condition, true)?,
        unused: binder.unused,
    })
}

struct Binder<'a> {
    purpose: FilterPurpose,
    schema: &'a Schema,
    unused: Vec<String>,
}

/// Parts that must all hold or, with `all` false, of which one must.
fn joined(all: bool, parts: Vec<Predicate>) -> Predicate {
    if all {
        Predicate::And(parts)
    } else {
        Predicate::Or(parts)
    }
}

fn test(field: &NestedField, op: Op) -> Predicate {
    Predicate::Test(FieldTest {
        field_id: field.id,
        kind: field.field_type.value_kind(),
        op,
    })
}

impl<'a> Binder<'a> {
    /// A predicate for the rows on which `expr` is `wanted`. Null is neither true nor false.
    fn condition(&mut self, expr: &Expr, wanted: bool) -> Result<Predicate> {
        let bound = match expr {
            Expr::Nested(inner) => Some(self.condition(inner, wanted)?),
            Expr::UnaryOp {
                op: UnaryOperator::Not,
                expr,
            } => Some(self.condition(expr, !wanted)?),
            Expr::BinaryOp {
                left,
                op: op @ (BinaryOperator::And | BinaryOperator::Or),
                right,
            } => {
                let parts = vec![
                    self.condition(left, wanted)?,
                    self.condition(right, wanted)?,
                ];
                Some(joined((*op == BinaryOperator::And) == wanted, parts))
            }
            other => self.leaf(other, wanted)?,
        };
        Ok(bound.unwrap_or_else(|| {
            self.unused.push(expr.to_string());
            Predicate::Unknown
        }))
    }

    fn leaf(&self, expr: &Expr, wanted: bool) -> Result<Option<Predicate>> {
        let all_of = |column, all, pairs: &mut dyn Iterator<Item = (Comparison, &Expr)>| {
            let parts = pairs.map(|(comparison, value)| self.compare(column, comparison, value));
            Ok(parts
                .collect::<Result<Option<Vec<_>>>>()?
                .map(|parts| joined(all, parts)))
        };
        match expr {
            Expr::Value(value) => Ok(match value.value {
                Value::Boolean(value) if value == wanted => Some(Predicate::Unknown),
                Value::Boolean(_) | Value::Null => Some(Predicate::Never),
                _ => None,
            }),
            Expr::IsNull(column) | Expr::IsNotNull(column) => {
                let op = if matches!(expr, Expr::IsNull(_)) == wanted {
                    Op::IsNull
                } else {
                    Op::NotNull
                };
                Ok(self.column(column)?.map(|field| test(field, op)))
            }
            Expr::BinaryOp { left, op, right } => {
                match comparison_of(op).map(|one| one.negated_unless(wanted)) {
                    Some(comparison) if literal(left).is_some() => {
                        self.compare(right, comparison.mirrored(), left)
                    }
                    Some(comparison) => self.compare(left, comparison, right),
                    None => Ok(None),
                }
            }
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let inside = *negated != wanted;
                let ends = [(Comparison::GtEq, &**low), (Comparison::LtEq, &**high)];
                all_of(
                    expr,
                    inside,
                    &mut ends
                        .into_iter()
                        .map(|(one, end)| (one.negated_unless(inside), end)),
                )
            }
            Expr::InList {
                expr,
                list,
                negated,
            } => {
                let inside = *negated != wanted;
                all_of(
                    expr,
                    !inside,
                    &mut list
                        .iter()
                        .map(|value| (Comparison::Eq.negated_unless(inside), value)),
                )
            }
            Expr::Like {
                negated,
                any: false,
                expr: column,
                pattern,
                escape_char,
            }
            | Expr::ILike {
                negated,
                any: false,
                expr: column,
                pattern,
                escape_char,
            } => {
                let column = self
                    .column(column)?
                    .filter(|field| field.field_type.value_kind() == ValueKind::String);
                let (negated, ignores_case) =
                    (*negated == wanted, matches!(expr, Expr::ILike { .. }));
                let op = |pattern: String| match self.purpose {
                    FilterPurpose::Rows => Some(Op::Like {
                        pattern,
                        negated,
                        ignores_case,
                    }),
                    FilterPurpose::Pruning => like(&pattern, !negated).filter(|_| !ignores_case),
                };
                let pattern = literal(pattern)
                    .flatten()
                    .and_then(|text| written_like_pattern(&text, escape_char.as_ref()));
                Ok(column
                    .zip(pattern)
                    .and_then(|(field, text)| Some(test(field, op(text)?))))
            }
            other => self.compare(other, Comparison::Eq, &Expr::value(Value::Boolean(wanted))),
        }
    }

    fn compare(
        &self,
        column: &Expr,
        comparison: Comparison,
        value: &Expr,
    ) -> Result<Option<Predicate>> {
        // A name on the right is likely a string in the wrong quotes, so it too must be a column.
        let (Some(field), _, Some(text)) =
            (self.column(column)?, self.column(value)?, literal(value))
        else {
            return Ok(None);
        };
        let Some(text) = text else {
            return Ok(Some(Predicate::Never));
        };
        let kind = field.field_type.value_kind();
        // Engines differ on whether the text or the number is converted.
        let is_number = matches!(value, Expr::Value(one) if matches!(one.value, Value::Number(..)))
            || matches!(value, Expr::UnaryOp { .. });
        let bound = bind(kind, &text).filter(|_| {
            !(kind == ValueKind::String && (is_number || matches!(value, Expr::TypedString(_))))
        });
        let bound = bound.ok_or_else(|| FilterError::WrongType {
            literal: value.to_string(),
            column: column.to_string(),
            type_name: field.field_type.to_string(),
        })?;
        // Engines compare a float column with 0.1 either as doubles or as floats, so pruning keeps both readings.
        let as_float = Some(kind)
            .filter(|kind| *kind == ValueKind::Float)
            .and_then(|kind| kind.parse(text.trim()));
        let bound =
            Some(bound).filter(|_| as_float.is_none() || self.purpose == FilterPurpose::Pruning);
        let readings = [bound, as_float.map(BoundLiteral::Exactly)]
            .into_iter()
            .flatten();
        Ok(Some(Predicate::Or(
            readings
                .filter_map(|bound| Some(test(field, against(comparison, bound)?)))
                .collect(),
        )))
    }

    /// `None` if it is not a bare name, or names a column whose statistics cannot be compared.
    fn column(&self, expr: &Expr) -> Result<Option<&'a NestedField>> {
        let names = match expr {
            Expr::Nested(inner) => return self.column(inner),
            Expr::Identifier(name) => std::slice::from_ref(name),
            Expr::CompoundIdentifier(names) => names,
            _ => return Ok(None),
        };
        let (mut fields, mut found) = (&self.schema.fields[..], None);
        for name in names {
            let field = match &named(fields, name)[..] {
                [] => return Err(FilterError::UnknownColumn(expr.to_string())),
                [field] => *field,
                _ => return Err(FilterError::AmbiguousColumn(expr.to_string())),
            };
            fields = if let Type::Struct(inner) = &field.field_type {
                inner
            } else {
                &[]
            };
            found = Some(field);
        }
        Ok(found.filter(|field| {
            !matches!(
                field.field_type.value_kind(),
                ValueKind::Opaque | ValueKind::Point
            )
        }))
    }
}

/// The exact name or else, for an unquoted one, those that match in any letter case.
fn named<'a>(fields: &'a [NestedField], name: &Ident) -> Vec<&'a NestedField> {
    let fits = |field: &&NestedField| {
        name.quote_style.is_none() && field.name.to_lowercase() == name.value.to_lowercase()
    };
    fields
        .iter()
        .find(|field| field.name == name.value)
        .map_or_else(|| fields.iter().filter(fits).collect(), |exact| vec![exact])
}

/// A literal's text, or `Some(None)` for NULL.
fn literal(expr: &Expr) -> Option<Option<String>> {
    match expr {
        Expr::Nested(inner) => literal(inner),
        Expr::UnaryOp {
            op: op @ (UnaryOperator::Minus | UnaryOperator::Plus),
            expr,
        } => match &**expr {
            Expr::Value(number) if matches!(number.value, Value::Number(..)) => {
                Some(Some(format!("{op}{}", literal(expr)??)))
            }
            _ => None,
        },
        Expr::TypedString(typed) => {
            let (type_name, text) = (
                typed.data_type.to_string(),
                typed.value.clone().into_string()?,
            );
            // Any other type, or a precision, may change the value.
            let is_as_written = [
                "TIME",
                "TIMESTAMP",
                "TIMESTAMPTZ",
                "TIMESTAMP WITH TIME ZONE",
                "UUID",
            ]
            .contains(&&*type_name);
            (is_as_written || (type_name == "DATE" && !text.contains(':'))).then_some(Some(text))
        }
        Expr::Value(value) => match &value.value {
            Value::Null => Some(None),
            Value::Number(digits, _) => Some(Some(digits.replace('_', ""))),
            Value::SingleQuotedString(text) => Some(Some(text.clone())),
            Value::Boolean(value) => Some(Some(value.to_string())),
            Value::HexStringLiteral(digits) => Some(Some(format!("0x{digits}"))),
            _ => None,
        },
        _ => None,
    }
}

fn like(pattern: &str, matches: bool) -> Option<Op> {
    let (prefix, rest) = literal_start(pattern);
    match (rest, matches) {
        ("", true) => Some(Op::In(vec![Datum::Bytes(prefix.into())])),
        ("", false) => Some(Op::NotIn(vec![Datum::Bytes(prefix.into())])),
        ("%", false) => Some(Op::NotStartsWith(prefix.into())),
        (_, true) if !prefix.is_empty() => Some(Op::StartsWith(prefix.into())),
        _ => None,
    }
}

/// The same for the `ESCAPE` of a condition's syntax. It is also `None` if that is not one character.
pub(crate) fn written_like_pattern(
    pattern: &str,
    escape: Option<&ValueWithSpan>,
) -> Option<String> {
    match escape {
        Some(escape) => like_pattern(pattern, Some(escape.clone().into_string()?.parse().ok()?)),
        None => like_pattern(pattern, None),
    }
}

/// `None` where no value passes.
fn against(comparison: Comparison, bound: BoundLiteral) -> Option<Op> {
    Some(match (comparison, bound) {
        (Comparison::Lt, BoundLiteral::Exactly(value)) => Op::Lt(value),
        (Comparison::GtEq, BoundLiteral::Exactly(value)) => Op::GtEq(value),
        (Comparison::Eq, BoundLiteral::Exactly(value)) => Op::In(vec![value]),
        (Comparison::NotEq, BoundLiteral::Exactly(value)) => Op::NotIn(vec![value]),
        (
            Comparison::Lt | Comparison::LtEq,
            BoundLiteral::Exactly(value) | BoundLiteral::JustAbove(value),
        ) => Op::LtEq(value),
        (
            Comparison::Gt | Comparison::GtEq,
            BoundLiteral::Exactly(value) | BoundLiteral::JustAbove(value),
        ) => Op::Gt(value),
        (Comparison::NotEq, _)
        | (Comparison::Lt | Comparison::LtEq, BoundLiteral::AboveAll)
        | (Comparison::Gt | Comparison::GtEq, BoundLiteral::BelowAll) => Op::NotNull,
        _ => return None,
    })
}

impl From<FilterError> for Problem {
    fn from(error: FilterError) -> Self {
        let remedy = match error {
            FilterError::Syntax(_) => {
                "Write it as you would after WHERE, such as region = 'eu' AND amount > 100."
            }
            FilterError::TooLong => "Shorten it, for example with IN in place of many ORs.",
            FilterError::UnknownColumn(_) => {
                "See Schema for the names. Text goes in single quotes."
            }
            FilterError::AmbiguousColumn(_) => "Write its name exactly, in double quotes.",
            FilterError::WrongType { .. } => {
                "Put text in single quotes, numbers without commas, and times as '2026-03-01 14:30'."
            }
        };
        Problem::new(Cause::BadInput, error.to_string())
            .remedy(remedy)
            .caused_by(error)
    }
}

/// The comparison that an operator makes, if it is one.
pub(crate) fn comparison_of(operator: &BinaryOperator) -> Option<Comparison> {
    Some(match operator {
        BinaryOperator::Lt => Comparison::Lt,
        BinaryOperator::LtEq => Comparison::LtEq,
        BinaryOperator::Gt => Comparison::Gt,
        BinaryOperator::GtEq => Comparison::GtEq,
        BinaryOperator::Eq => Comparison::Eq,
        BinaryOperator::NotEq => Comparison::NotEq,
        _ => return None,
    })
}
