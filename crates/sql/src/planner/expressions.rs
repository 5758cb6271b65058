//! Turns an expression's syntax into a [`TypedExpr`].

use icesonde_functions::{
    ArithmeticOperator, ComparisonOperator, Constant, Function, RowField, SqlTimeZone, SqlType,
};
use sqlparser::ast;
use sqlparser::ast::{BinaryOperator, CastKind, UnaryOperator};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result, unsupported_expression};
use super::literals::{interval_literal, literal};
use super::scope::Scope;
use super::syntax::{comparison_of, span_of};
use super::typed::TypedExpr;

/// A field of a row that is written with its names.
struct NamedExpr<'a> {
    name: String,
    expr: &'a ast::Expr,
}

impl ClausePlanner<'_> {
    /// Plans any expression. One that repeats a key or an aggregate becomes that column. An error
    /// points at the smallest expression that has it.
    pub(super) fn plan(&mut self, expr: &ast::Expr, scope: &Scope) -> Result<TypedExpr> {
        if let Some(grouping) = &self.grouping {
            // An aggregate's arguments see the rows before they are grouped.
            let scope = if self.planner.is_aggregate_call(expr) {
                &grouping.scope
            } else {
                scope
            };
            if let Some(known) = grouping.find_known(expr, scope) {
                return Ok(known);
            }
        }

        match self.plan_by_syntax(expr, scope) {
            Ok(value) if self.planner.reads_times_in_utc.get() => {
                Ok(value.parsed_in_zone(SqlTimeZone::UTC))
            }
            Err(error) if error.span.is_none() => Err(error.at(span_of(expr))),
            planned => planned,
        }
    }

    /// Plans the expressions in order, and stops at the first error.
    pub(super) fn plan_all<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
        scope: &Scope,
    ) -> Result<Vec<TypedExpr>> {
        exprs
            .into_iter()
            .map(|expr| self.plan(expr, scope))
            .collect()
    }

    /// Plans an expression that must give a boolean. `context` names what needs it, for the error.
    pub(super) fn plan_condition(
        &mut self,
        expr: &ast::Expr,
        scope: &Scope,
        context: &str,
    ) -> Result<TypedExpr> {
        self.plan(expr, scope)?
            .coerce_to(&SqlType::Boolean, context)
            .map_err(|error| error.at(span_of(expr)))
    }

    /// Plans the arguments, and calls one of our scalar functions with them.
    pub(super) fn plan_call<'e>(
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
                let Some(text) = typed.value.clone().into_string() else {
                    return Err(unsupported_expression(expr));
                };
                TypedExpr::from_constant(Constant::parse_typed(
                    &typed.data_type.to_string(),
                    &text,
                )?)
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
            } => {
                let value = self.plan(expr, scope)?;
                explicit_cast(value, &SqlType::parse(&data_type.to_string())?, kind)
            }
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
                self.plan_named_row(struct_fields(values), scope)
            }
            Syntax::Dictionary(entries) => {
                let fields = entries.iter().map(|entry| NamedExpr {
                    name: entry.key.value.clone(),
                    expr: &entry.value,
                });
                self.plan_named_row(fields.collect(), scope)
            }
            Syntax::Map(map) => self.plan_map(&map.entries, scope),
            _ => match self.plan_keyword_function(expr, scope)? {
                Some(value) => Ok(value),
                None => self.plan_predicate(expr, scope),
            },
        }
    }

    fn plan_unary(
        &mut self,
        operator: &UnaryOperator,
        operand: &ast::Expr,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        match (operator, operand) {
            (UnaryOperator::Not, _) => Ok(self.plan_condition(operand, scope, "NOT")?.negated()),
            // The sign is part of a literal, as the least bigint has no positive counterpart.
            (UnaryOperator::Minus, ast::Expr::Value(value))
                if let ast::Value::Number(digits, is_long) = &value.value =>
            {
                literal(&ast::Value::Number(format!("-{digits}"), *is_long))
            }
            (UnaryOperator::Minus, _) => self.plan_call("$negate", [operand], scope),
            (UnaryOperator::Plus, _) => {
                let value = self.plan(operand, scope)?;
                // A plus changes nothing, but takes only the types that a minus takes.
                TypedExpr::call("$negate", vec![value.clone()])?;
                Ok(value)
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
            let context = operator.to_string();
            let left = self.plan_condition(left, scope, &context)?;
            let right = self.plan_condition(right, scope, &context)?;
            return Ok(match operator {
                BinaryOperator::And => left.and(right),
                _ => left.or(right),
            });
        }

        let left = self.plan(left, scope)?;
        let right = self.plan(right, scope)?;
        match operator {
            _ if let Some(comparison) = comparison_of(operator) => left.compare(comparison, right),
            BinaryOperator::Plus => left.compute(ArithmeticOperator::Add, right),
            BinaryOperator::Minus => left.compute(ArithmeticOperator::Subtract, right),
            BinaryOperator::Multiply => left.compute(ArithmeticOperator::Multiply, right),
            BinaryOperator::Divide => left.compute(ArithmeticOperator::Divide, right),
            BinaryOperator::Modulo => left.compute(ArithmeticOperator::Modulus, right),
            BinaryOperator::StringConcat => concat(vec![left, right]),
            _ => Err(PlanError::unsupported(
                &format!("the operator {operator}"),
                "Use a function in its place, such as regexp_like, power, bitwise_and, contains or \
                 json_extract.",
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
        let when_values = self.plan_all(branches.iter().map(|branch| &branch.condition), scope)?;
        let results = self.plan_all(branches.iter().map(|branch| &branch.result), scope)?;
        let otherwise = otherwise
            .map(|result| self.plan(result, scope))
            .transpose()?;
        let Some(operand) = operand else {
            return TypedExpr::case(when_values, results, otherwise, "CASE");
        };

        let operand = self.plan(operand, scope)?;
        self.planner.with_shared_value(operand, |operand| {
            let conditions = when_values
                .into_iter()
                .map(|value| operand.clone().compare(ComparisonOperator::Equal, value))
                .collect::<Result<_>>()?;
            TypedExpr::case(conditions, results, otherwise, "CASE")
        })
    }

    fn plan_named_row(&mut self, fields: Vec<NamedExpr>, scope: &Scope) -> Result<TypedExpr> {
        let values = self.plan_all(fields.iter().map(|field| field.expr), scope)?;
        let row_fields = fields
            .into_iter()
            .zip(&values)
            .map(|(field, value)| RowField {
                name: Some(field.name),
                data_type: value.data_type.clone(),
            })
            .collect();
        TypedExpr::apply(Function::row(SqlType::Row(row_fields)), values)
    }

    fn plan_map(&mut self, entries: &[ast::MapEntry], scope: &Scope) -> Result<TypedExpr> {
        let keys = self.plan_call("$array", entries.iter().map(|entry| &*entry.key), scope)?;
        let values = self.plan_call("$array", entries.iter().map(|entry| &*entry.value), scope)?;
        TypedExpr::call("map", vec![keys, values])
    }
}

/// Names each value of `STRUCT(…)` after its alias, its column, or else its index.
fn struct_fields(values: &[ast::Expr]) -> Vec<NamedExpr<'_>> {
    let mut fields = Vec::new();
    for (index, value) in values.iter().enumerate() {
        fields.push(match value {
            ast::Expr::Named { expr, name } => NamedExpr {
                name: name.value.clone(),
                expr,
            },
            ast::Expr::Identifier(name) => NamedExpr {
                name: name.value.clone(),
                expr: value,
            },
            _ => NamedExpr {
                name: format!("c{index}"),
                expr: value,
            },
        });
    }
    fields
}

/// Plans a `CAST` or a `TRY_CAST` that the query writes.
pub(super) fn explicit_cast(value: TypedExpr, to: &SqlType, kind: &CastKind) -> Result<TypedExpr> {
    let value = match to {
        SqlType::TimestampTz(..) => value,
        SqlType::Date | SqlType::Time(_) | SqlType::Timestamp(_) => value.into_local_time()?,
        _ => value.with_known_zone()?,
    };
    let mut function = Function::explicit_cast(&value.to_argument(), to)?;
    if function.result == value.data_type {
        return Ok(value);
    }
    if matches!(kind, CastKind::TryCast | CastKind::SafeCast) {
        function = function.into_try_cast();
    }
    TypedExpr::apply(function, vec![value])
}

/// Plans `||` or `concat`. Beside a text, a whole number, a decimal, a date or a boolean stands for
/// its text, as in Spark, where Trino asks for a cast.
pub(super) fn concat(parts: Vec<TypedExpr>) -> Result<TypedExpr> {
    let gives_text = parts.iter().any(|part| part.data_type == SqlType::Varchar)
        && !parts.iter().any(|part| part.data_type.is_nested());
    let as_text = |part: TypedExpr| {
        let has_plain_text = part.data_type.precision_and_scale().is_some()
            || matches!(part.data_type, SqlType::Date | SqlType::Boolean);
        if gives_text && has_plain_text {
            part.cast(&SqlType::Varchar)
        } else {
            Ok(part)
        }
    };
    let parts = parts.into_iter().map(as_text).collect::<Result<_>>()?;
    TypedExpr::call("concat", parts)
}
