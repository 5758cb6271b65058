//! Binds a condition's SQL text to a schema, as a predicate. What is not a test of a bare column
//! against a literal rules nothing out.

use icesonde_core::{Cause, Problem};
use icesonde_spec::datum::Datum;
use icesonde_spec::predicate::{
    BoundFilter, BoundLiteral, Comparison, FieldTest, FilterPurpose, LikePrefix, Op, Predicate,
    bind_literal, split_literal_prefix,
};
use icesonde_spec::schema::{NestedField, Schema, Type};
use icesonde_spec::value_kind::ValueKind;
use sqlparser::ast::{Expr, Ident, UnaryOperator, Value};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use crate::operators::{Connective, comparison_of, written_like_pattern};
use crate::syntax;
use crate::syntax::Quotes;

const MAX_CHARACTERS: usize = 100_000;
/// A chain of operators is a tree as deep as it is long, which this keeps within the stack.
const MAX_OPERATORS: usize = 500;

/// Why a filter cannot be bound to a schema.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FilterError {
    /// The text does not parse, for this reason.
    #[error("the filter is not a SQL condition ({0})")]
    Syntax(String),
    #[error(
        "a filter is limited to {MAX_CHARACTERS} characters, and {MAX_OPERATORS} operators and \
         keywords"
    )]
    /// The text has too many characters or operators.
    TooLong,
    /// No column has this name.
    #[error("there is no column {0}")]
    UnknownColumn(String),
    /// No column has exactly this name, and several have it in another letter case.
    #[error("{0} fits several columns that differ only in letter case")]
    AmbiguousColumn(String),
    /// A column is compared with a literal that is no value of its type.
    #[error("{literal} is not a value of {column}, which is of type {type_name}")]
    WrongType {
        /// The literal, as SQL.
        literal: String,
        /// The column's name, as SQL.
        column: String,
        /// Iceberg's name for the column's type.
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
    let syntax_error = |error| FilterError::Syntax(syntax::reason(error));
    if text.trim().is_empty() {
        return Ok(BoundFilter {
            predicate: Predicate::Unknown,
            unused: Vec::new(),
        });
    }
    let tokens = syntax::tokenize(text.trim_end().trim_end_matches(';'), Quotes::Resolved)
        .map_err(|error| syntax_error(error.into()))?;
    if syntax::count_operators(&tokens, |_| false) > MAX_OPERATORS {
        return Err(FilterError::TooLong);
    }

    let mut parser = syntax::parser(tokens);
    let _has_where = parser.parse_keyword(Keyword::WHERE);
    let condition = parser.parse_expr().map_err(syntax_error)?;
    parser.expect_token(&Token::EOF).map_err(syntax_error)?;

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
    /// The SQL of each part that could not be bound.
    unused: Vec<String>,
}

fn join(connective: Connective, parts: Vec<Predicate>) -> Predicate {
    match connective {
        Connective::And => Predicate::And(parts),
        Connective::Or => Predicate::Or(parts),
    }
}

/// Joins the parts, or gives `None` at the first that could not be bound.
fn join_if_all_bound(
    connective: Connective,
    parts: &mut dyn Iterator<Item = Result<Option<Predicate>>>,
) -> Result<Option<Predicate>> {
    let parts = parts.collect::<Result<Option<Vec<_>>>>()?;
    Ok(parts.map(|parts| join(connective, parts)))
}

fn field_test(field: &NestedField, op: Op) -> Predicate {
    Predicate::Test(FieldTest {
        field_id: field.id,
        kind: field.field_type.value_kind(),
        op,
    })
}

impl<'a> Binder<'a> {
    /// Gives a predicate for the rows on which `expr` has the truth value `wanted`. Null is neither
    /// true nor false.
    fn condition(&mut self, expr: &Expr, wanted: bool) -> Result<Predicate> {
        let bound = match expr {
            Expr::Nested(inner) => Some(self.condition(inner, wanted)?),
            Expr::UnaryOp {
                op: UnaryOperator::Not,
                expr,
            } => Some(self.condition(expr, !wanted)?),
            Expr::BinaryOp { left, op, right }
                if let Some(connective) = Connective::from_operator(op) =>
            {
                let parts = vec![
                    self.condition(left, wanted)?,
                    self.condition(right, wanted)?,
                ];
                Some(join(connective.for_truth(wanted), parts))
            }
            other => self.bind_test(other, wanted)?,
        };
        if bound.is_none() {
            self.unused.push(expr.to_string());
        }
        Ok(bound.unwrap_or(Predicate::Unknown))
    }

    /// Binds a test that has no AND, OR or NOT around it. It is `None` if the test has no
    /// predicate.
    fn bind_test(&self, expr: &Expr, wanted: bool) -> Result<Option<Predicate>> {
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
                Ok(self.column(column)?.map(|field| field_test(field, op)))
            }
            Expr::BinaryOp { left, op, right } => {
                match comparison_of(op).map(|comparison| comparison.negated_unless(wanted)) {
                    Some(comparison) if literal_text(left).is_some() => {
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
                let mut ends = [(Comparison::GtEq, &**low), (Comparison::LtEq, &**high)]
                    .into_iter()
                    .map(|(comparison, end)| {
                        self.compare(expr, comparison.negated_unless(inside), end)
                    });
                join_if_all_bound(Connective::And.for_truth(inside), &mut ends)
            }
            Expr::InList {
                expr,
                list,
                negated,
            } => {
                let inside = *negated != wanted;
                let comparison = Comparison::Eq.negated_unless(inside);
                let mut tests = list
                    .iter()
                    .map(|value| self.compare(expr, comparison, value));
                join_if_all_bound(Connective::Or.for_truth(inside), &mut tests)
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
                let negated = *negated == wanted;
                let ignores_case = matches!(expr, Expr::ILike { .. });
                let op = |pattern: String| match self.purpose {
                    FilterPurpose::Rows => Some(Op::Like {
                        pattern,
                        negated,
                        ignores_case,
                    }),
                    FilterPurpose::Pruning if ignores_case => None,
                    FilterPurpose::Pruning => like_op(&pattern, !negated),
                };
                let pattern = literal_text(pattern)
                    .flatten()
                    .and_then(|text| written_like_pattern(&text, escape_char.as_ref()));
                Ok(column
                    .zip(pattern)
                    .and_then(|(field, text)| Some(field_test(field, op(text)?))))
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
        let field = self.column(column)?;
        // A name on the right is likely a string in the wrong quotes, so it too must be a column.
        self.column(value)?;
        let Some((field, text)) = field.zip(literal_text(value)) else {
            return Ok(None);
        };
        let Some(text) = text else {
            return Ok(Some(Predicate::Never));
        };

        let kind = field.field_type.value_kind();
        // Engines differ on whether the text or the number is converted.
        let is_number_or_typed = match value {
            Expr::Value(literal) => matches!(literal.value, Value::Number(..)),
            Expr::UnaryOp { .. } | Expr::TypedString(_) => true,
            _ => false,
        };
        let bound = if kind == ValueKind::String && is_number_or_typed {
            None
        } else {
            bind_literal(kind, &text)
        };
        let bound = bound.ok_or_else(|| FilterError::WrongType {
            literal: value.to_string(),
            column: column.to_string(),
            type_name: field.field_type.to_string(),
        })?;

        // Engines compare a float column with 0.1 either as doubles or as floats, so pruning keeps
        // both readings.
        let as_float = if kind == ValueKind::Float {
            kind.parse(text.trim())
        } else {
            None
        };
        let keeps_exact_reading = as_float.is_none() || self.purpose == FilterPurpose::Pruning;
        let readings = [
            keeps_exact_reading.then_some(bound),
            as_float.map(BoundLiteral::Exactly),
        ];
        let tests = readings
            .into_iter()
            .flatten()
            .filter_map(|bound| Some(field_test(field, comparison_op(comparison, bound)?)));
        Ok(Some(Predicate::Or(tests.collect())))
    }

    /// Finds the column that `expr` names. It is `None` if that is not a bare name, or names a
    /// column whose statistics cannot be compared.
    fn column(&self, expr: &Expr) -> Result<Option<&'a NestedField>> {
        let names = match expr {
            Expr::Nested(inner) => return self.column(inner),
            Expr::Identifier(name) => std::slice::from_ref(name),
            Expr::CompoundIdentifier(names) => names,
            _ => return Ok(None),
        };
        let mut fields = &self.schema.fields[..];
        let mut found = None;
        for name in names {
            let field = match &fields_named(fields, name)[..] {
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

/// Finds the field of exactly this name or else, for an unquoted one, those that match in any
/// letter case.
fn fields_named<'a>(fields: &'a [NestedField], name: &Ident) -> Vec<&'a NestedField> {
    let fits = |field: &&NestedField| {
        name.quote_style.is_none() && field.name.to_lowercase() == name.value.to_lowercase()
    };
    match fields.iter().find(|field| field.name == name.value) {
        Some(exact) => vec![exact],
        None => fields.iter().filter(fits).collect(),
    }
}

/// Gives a literal's text. It is `Some(None)` for NULL, and `None` for any other expression.
fn literal_text(expr: &Expr) -> Option<Option<String>> {
    match expr {
        Expr::Nested(inner) => literal_text(inner),
        Expr::UnaryOp {
            op: op @ (UnaryOperator::Minus | UnaryOperator::Plus),
            expr,
        } => match &**expr {
            Expr::Value(number) if matches!(number.value, Value::Number(..)) => {
                Some(Some(format!("{op}{}", literal_text(expr)??)))
            }
            _ => None,
        },
        Expr::TypedString(typed) => {
            let type_name = typed.data_type.to_string();
            let text = typed.value.clone().into_string()?;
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

/// Gives a test for the values on which `LIKE pattern` has the truth value `wanted`, if the
/// pattern's start allows one.
fn like_op(pattern: &str, wanted: bool) -> Option<Op> {
    let LikePrefix { prefix, rest } = split_literal_prefix(pattern);
    match (rest, wanted) {
        ("", true) => Some(Op::In(vec![Datum::Bytes(prefix.into())])),
        ("", false) => Some(Op::NotIn(vec![Datum::Bytes(prefix.into())])),
        ("%", false) => Some(Op::NotStartsWith(prefix.into())),
        (_, true) if !prefix.is_empty() => Some(Op::StartsWith(prefix.into())),
        _ => None,
    }
}

/// Gives the test that makes a comparison with a bound literal, or `None` where no value passes.
fn comparison_op(comparison: Comparison, bound: BoundLiteral) -> Option<Op> {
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
                "Put text in single quotes, numbers without commas, and times as '2026-03-01 \
                 14:30'."
            }
        };
        Problem::new(Cause::BadInput, error.to_string())
            .with_remedy(remedy)
            .caused_by(error)
    }
}
