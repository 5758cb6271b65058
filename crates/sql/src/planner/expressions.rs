//! From an expression's syntax to a [`TypedExpr`] expression.

use datafusion::logical_expr::Expr;
use icesonde_functions::{
    Arithmetic, ComparisonOperator, Constant, Function, RowField, SqlTimeZone, SqlType,
};
use sqlparser::ast;
use sqlparser::ast::{BinaryOperator, CastKind, Spanned, UnaryOperator};

use super::grouping::Grouping;
use super::literals::{interval_literal, literal};
use super::scope::{Scope, Symbol};
use super::steps::PlanStep;
use super::typed::TypedExpr;
use super::{PlanError, QueryPlanner, Result};

/// Plans the expressions of one clause, and collects what they need.
pub struct ClausePlanner<'a> {
    pub planner: &'a QueryPlanner<'a>,
    /// As a message names it.
    pub name: &'static str,
    pub steps: Vec<PlanStep>,
    /// Set where aggregates may stand.
    pub grouping: Option<Grouping>,
    /// Set where window functions may stand, to the windows that have names.
    pub windows: Option<&'a [ast::NamedWindowDefinition]>,
    /// Their aliases are tried for a name that is no column's.
    pub select_items: &'a [ast::SelectItem],
}

impl<'a> ClausePlanner<'a> {
    pub(crate) fn new(planner: &'a QueryPlanner<'a>, name: &'static str) -> Self {
        Self {
            planner,
            name,
            steps: Vec::new(),
            grouping: None,
            windows: None,
            select_items: &[],
        }
    }

    /// A column that holds the value.
    pub(crate) fn column_for(&mut self, value: TypedExpr) -> Symbol {
        if let Expr::Column(column) = value.expr {
            return Symbol {
                column,
                data_type: value.data_type,
            };
        }
        let symbol = self.planner.new_symbol("value", &value.data_type);
        self.steps
            .push(PlanStep::Compute(symbol.defined_as(value.expr)));
        symbol
    }

    pub(crate) fn plan(&mut self, expr: &ast::Expr, scope: &Scope) -> Result<TypedExpr> {
        if let Some(grouping) = &self.grouping
            && let Some(known) = grouping.find_known(
                expr,
                if self.planner.is_aggregate_call(expr) {
                    &grouping.scope
                } else {
                    scope
                },
            )
        {
            return Ok(known);
        }
        let planned = self.plan_by_syntax(expr, scope).map_err(|failure| {
            if failure.span.is_some() {
                failure
            } else {
                failure.at(span_of(expr))
            }
        })?;
        Ok(if self.planner.reads_times_in_utc.get() {
            planned.parsed_in_zone(SqlTimeZone::UTC)
        } else {
            planned
        })
    }

    pub(crate) fn plan_all<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
        scope: &Scope,
    ) -> Result<Vec<TypedExpr>> {
        exprs
            .into_iter()
            .map(|expr| self.plan(expr, scope))
            .collect()
    }

    pub(crate) fn plan_condition(
        &mut self,
        expr: &ast::Expr,
        scope: &Scope,
        place: &str,
    ) -> Result<TypedExpr> {
        self.plan(expr, scope)?
            .coerce_to(&SqlType::Boolean, place)
            .map_err(|failure| failure.at(span_of(expr)))
    }

    pub(crate) fn plan_call<'e>(
        &mut self,
        name: &str,
        arguments: impl IntoIterator<Item = &'e ast::Expr>,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        TypedExpr::call(name, self.plan_all(arguments, scope)?)
    }

    fn plan_by_syntax(&mut self, expr: &ast::Expr, scope: &Scope) -> Result<TypedExpr> {
        use ast::Expr as Syntax;
        match expr {
            Syntax::Nested(inner) => self.plan(inner, scope),
            Syntax::Identifier(name) => self.plan_column(std::slice::from_ref(name), scope),
            Syntax::CompoundIdentifier(parts) => self.plan_column(parts, scope),
            Syntax::CompoundFieldAccess { root, access_chain } => {
                self.plan_access_chain(root, access_chain, scope)
            }
            Syntax::Value(value) => literal(&value.value),
            Syntax::TypedString(typed) => {
                let text = typed
                    .value
                    .clone()
                    .into_string()
                    .ok_or_else(|| unsupported_expression(expr))?;
                TypedExpr::from_constant(Constant::typed(&typed.data_type.to_string(), &text)?)
            }
            Syntax::Interval(interval) => interval_literal(interval),
            Syntax::UnaryOp { op, expr: operand } => self.plan_unary(op, operand, scope),
            Syntax::BinaryOp { left, op, right } => self.plan_binary(left, op, right, scope),
            Syntax::Cast {
                kind,
                expr,
                data_type,
                array: false,
                format: None,
            } => cast(
                self.plan(expr, scope)?,
                &SqlType::parse(&data_type.to_string())?,
                kind,
            ),
            Syntax::Case {
                operand,
                conditions,
                else_result,
                ..
            } => self.plan_case(
                operand.as_deref(),
                conditions,
                else_result.as_deref(),
                scope,
            ),
            Syntax::Function(function) => self.plan_function(function, scope),
            Syntax::Subquery(query) => self.plan_scalar_subquery(query, scope),
            Syntax::Array(array) => self.plan_call("$array", &array.elem, scope),
            Syntax::Tuple(fields) if !fields.is_empty() => {
                TypedExpr::row(self.plan_all(fields, scope)?)
            }
            Syntax::Struct { values, fields } if fields.is_empty() => {
                let field = |(place, value): (usize, &'_ Syntax)| match value {
                    Syntax::Named { expr, name } => (name.value.clone(), (**expr).clone()),
                    Syntax::Identifier(name) => (name.value.clone(), value.clone()),
                    other => (format!("c{place}"), other.clone()),
                };
                self.plan_named_row(values.iter().enumerate().map(field).collect(), scope)
            }
            Syntax::Dictionary(fields) => self.plan_named_row(
                fields
                    .iter()
                    .map(|field| (field.key.value.clone(), (*field.value).clone()))
                    .collect(),
                scope,
            ),
            Syntax::Map(map) => {
                let keys =
                    self.plan_call("$array", map.entries.iter().map(|entry| &*entry.key), scope)?;
                TypedExpr::call(
                    "map",
                    vec![
                        keys,
                        self.plan_call(
                            "$array",
                            map.entries.iter().map(|entry| &*entry.value),
                            scope,
                        )?,
                    ],
                )
            }
            _ => self
                .plan_keyword_function(expr, scope)
                .transpose()
                .unwrap_or_else(|| self.plan_predicate(expr, scope)),
        }
    }

    /// The functions that have a syntax of their own.
    fn plan_keyword_function(
        &mut self,
        expr: &ast::Expr,
        scope: &Scope,
    ) -> Result<Option<TypedExpr>> {
        use ast::Expr as Syntax;
        let whole = ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime);
        let (name, arguments): (_, Vec<&Syntax>) = match expr {
            Syntax::AtTimeZone {
                timestamp,
                time_zone,
            } => ("at_timezone".to_owned(), vec![timestamp, time_zone]),
            Syntax::Extract { field, expr, .. } => (extract_function_name(field)?, vec![expr]),
            Syntax::Ceil { expr, field } if *field == whole => ("ceil".to_owned(), vec![expr]),
            Syntax::Floor { expr, field } if *field == whole => ("floor".to_owned(), vec![expr]),
            Syntax::Position { expr, r#in } => ("strpos".to_owned(), vec![r#in, expr]),
            Syntax::Substring {
                expr,
                substring_from: Some(start),
                substring_for,
                ..
            } => (
                "substr".to_owned(),
                [&**expr, start]
                    .into_iter()
                    .chain(substring_for.as_deref())
                    .collect(),
            ),
            Syntax::Trim {
                trim_where,
                trim_what,
                expr,
                trim_characters,
            } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                (
                    name.to_owned(),
                    [&**expr]
                        .into_iter()
                        .chain(trim_what.as_deref())
                        .chain(trim_characters.iter().flatten())
                        .collect(),
                )
            }
            Syntax::Overlay {
                expr,
                overlay_what,
                overlay_from,
                overlay_for,
            } => {
                let arguments = self.plan_all(
                    [&**expr, overlay_what, overlay_from]
                        .into_iter()
                        .chain(overlay_for.as_deref()),
                    scope,
                )?;
                return self.planner.call_datafusion_function("overlay", arguments);
            }
            _ => return Ok(None),
        };
        self.plan_call(&name, arguments, scope).map(Some)
    }

    fn plan_unary(
        &mut self,
        operator: &UnaryOperator,
        operand: &ast::Expr,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        match (operator, operand) {
            (UnaryOperator::Not, _) => {
                Ok(self.plan_condition(operand, scope, "NOT")?.negated_if(true))
            }
            // The least bigint has no positive twin.
            (UnaryOperator::Minus, ast::Expr::Value(value))
                if let ast::Value::Number(digits, is_long) = &value.value =>
            {
                literal(&ast::Value::Number(format!("-{digits}"), *is_long))
            }
            (UnaryOperator::Minus, _) => self.plan_call("$negate", [operand], scope),
            (UnaryOperator::Plus, _) => {
                let value = self.plan(operand, scope)?;
                TypedExpr::call("$negate", vec![value.clone()]).map(|_| value)
            }
            _ => Err(PlanError::unsupported(
                &format!("the operator {operator}"),
                "Use a function of Trino's in its place.",
            )),
        }
    }

    fn plan_binary(
        &mut self,
        left: &ast::Expr,
        operator: &BinaryOperator,
        right: &ast::Expr,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        if let BinaryOperator::And | BinaryOperator::Or = operator {
            let name = operator.to_string();
            let join = if *operator == BinaryOperator::And {
                TypedExpr::and
            } else {
                TypedExpr::or
            };
            return Ok(join(
                self.plan_condition(left, scope, &name)?,
                self.plan_condition(right, scope, &name)?,
            ));
        }
        let (left, right) = (self.plan(left, scope)?, self.plan(right, scope)?);
        match operator {
            _ if let Some(comparison) = comparison_of(operator) => left.compare(comparison, right),
            BinaryOperator::Plus => left.compute(Arithmetic::Add, right),
            BinaryOperator::Minus => left.compute(Arithmetic::Subtract, right),
            BinaryOperator::Multiply => left.compute(Arithmetic::Multiply, right),
            BinaryOperator::Divide => left.compute(Arithmetic::Divide, right),
            BinaryOperator::Modulo => left.compute(Arithmetic::Modulus, right),
            BinaryOperator::StringConcat => concat(vec![left, right]),
            _ => Err(PlanError::unsupported(
                &format!("the operator {operator}"),
                "Use a function in its place, such as regexp_like, power, bitwise_and, contains or json_extract.",
            )),
        }
    }

    fn plan_case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let tests = self.plan_all(branches.iter().map(|branch| &branch.condition), scope)?;
        let results = self.plan_all(branches.iter().map(|branch| &branch.result), scope)?;
        let otherwise = otherwise
            .map(|result| self.plan(result, scope))
            .transpose()?;
        let choose = |tests: Vec<TypedExpr>| {
            TypedExpr::case(tests.into_iter().zip(results).collect(), otherwise, "CASE")
        };
        let Some(operand) = operand else {
            return choose(tests);
        };
        self.planner
            .with_shared_value(self.plan(operand, scope)?, |operand| {
                choose(
                    tests
                        .into_iter()
                        .map(|test| operand.clone().compare(ComparisonOperator::Equal, test))
                        .collect::<Result<_>>()?,
                )
            })
    }

    fn plan_named_row(
        &mut self,
        fields: Vec<(String, ast::Expr)>,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let values = self.plan_all(fields.iter().map(|(_, value)| value), scope)?;
        let field = |((name, _), value): ((String, _), &TypedExpr)| RowField {
            name: Some(name),
            data_type: value.data_type.clone(),
        };
        TypedExpr::apply(
            Function::row(SqlType::Row(
                fields.into_iter().zip(&values).map(field).collect(),
            )),
            values,
        )
    }
}

/// The parser's span of a call lacks its closing bracket, so its name stands for it.
pub(crate) fn span_of(expr: &ast::Expr) -> sqlparser::tokenizer::Span {
    if let ast::Expr::Function(function) = expr {
        function.name.span()
    } else {
        expr.span()
    }
}

pub(crate) fn unsupported_expression(expr: &ast::Expr) -> PlanError {
    PlanError::unsupported(
        &format!("the expression {:.80}", expr.to_string()),
        "Write it with Trino's functions and operators.",
    )
}

pub(crate) fn comparison_of(operator: &BinaryOperator) -> Option<ComparisonOperator> {
    Some(match operator {
        BinaryOperator::Eq => ComparisonOperator::Equal,
        BinaryOperator::NotEq => ComparisonOperator::NotEqual,
        BinaryOperator::Lt => ComparisonOperator::Less,
        BinaryOperator::LtEq => ComparisonOperator::LessOrEqual,
        BinaryOperator::Gt => ComparisonOperator::Greater,
        BinaryOperator::GtEq => ComparisonOperator::GreaterOrEqual,
        BinaryOperator::Spaceship => ComparisonOperator::NotDistinct,
        _ => return None,
    })
}

/// The function that gives a field of `EXTRACT`.
fn extract_function_name(field: &ast::DateTimeField) -> Result<String> {
    const FIELDS: [&str; 17] = [
        "year",
        "quarter",
        "month",
        "week",
        "day",
        "day_of_month",
        "day_of_week",
        "dow",
        "day_of_year",
        "doy",
        "year_of_week",
        "yow",
        "hour",
        "minute",
        "second",
        "timezone_hour",
        "timezone_minute",
    ];
    let name = field.to_string().to_lowercase();
    if FIELDS.contains(&&*name) {
        return Ok(name);
    }
    Err(PlanError::mistake(
        format!("EXTRACT has no field {field}"),
        format!(
            "Use to_unixtime, millisecond, or one of {}.",
            FIELDS.join(", ")
        ),
    ))
}

pub(crate) fn cast(value: TypedExpr, to: &SqlType, kind: &CastKind) -> Result<TypedExpr> {
    let value = match to {
        SqlType::TimestampTz(..) => value,
        SqlType::Date | SqlType::Time(_) | SqlType::Timestamp(_) => value.into_local_time()?,
        _ => value.with_known_zone()?,
    };
    let function = Function::explicit_cast(&value.to_argument(), to)?;
    if function.result == value.data_type {
        return Ok(value);
    }
    TypedExpr::apply(
        if matches!(kind, CastKind::TryCast | CastKind::SafeCast) {
            function.or_null()
        } else {
            function
        },
        vec![value],
    )
}

/// Beside a text, Spark takes a whole number, a decimal or a date for its text, where Trino asks for a cast.
pub(crate) fn concat(parts: Vec<TypedExpr>) -> Result<TypedExpr> {
    let is_text = parts.iter().any(|part| part.data_type == SqlType::Varchar)
        && !parts.iter().any(|part| part.data_type.is_nested());
    let as_text = |part: TypedExpr| {
        let has_plain_text = part.data_type.decimal_shape().is_some()
            || matches!(part.data_type, SqlType::Date | SqlType::Boolean);
        if is_text && has_plain_text {
            part.cast(&SqlType::Varchar)
        } else {
            Ok(part)
        }
    };
    TypedExpr::call(
        "concat",
        parts.into_iter().map(as_text).collect::<Result<_>>()?,
    )
}
