//! From an expression's syntax to a [`TypedExpr`] expression.

use icesonde_functions::{
    Arithmetic, ComparisonOperator, Constant, Function, RowField, SqlTimeZone, SqlType,
};
use sqlparser::ast;
use sqlparser::ast::{BinaryOperator, CastKind, UnaryOperator};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result, unsupported_expression};
use super::literals::{interval_literal, literal};
use super::scope::Scope;
use super::syntax::{comparison_of, span_of};
use super::typed::TypedExpr;

impl<'a> ClausePlanner<'a> {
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
