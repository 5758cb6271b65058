//! The functions that take a lambda. Each maps the lambda over an array, and makes its result from that.

use icesonde_functions::Type;
use sqlparser::ast;

use super::calls::wrong_arguments;
use super::expressions::Clause;
use super::scope::{Field, Scope, Symbol};
use super::typed::{Typed, common_type};
use super::{Failure, Result};
use crate::execution::{Closure, Evaluation};

pub const NAMES: [&str; 10] = [
    "all_match",
    "any_match",
    "filter",
    "map_filter",
    "none_match",
    "reduce",
    "transform",
    "transform_keys",
    "transform_values",
    "zip_with",
];

/// A lambda's planned body, and the columns by which it knows its parameters.
struct Lambda {
    parameters: Vec<Symbol>,
    body: Typed,
}

impl Lambda {
    fn call(self, evaluation: Evaluation, operands: Vec<Typed>, result: Type) -> Result<Typed> {
        let operands = operands.into_iter().map(|operand| operand.expr).collect();
        let parameters: Vec<_> = self.parameters.into_iter().map(|parameter| parameter.column).collect();
        Ok(Typed {
            expr: Closure::call(evaluation, operands, &parameters, self.body.expr, result.to_arrow())?,
            data_type: result,
        })
    }
}

impl Clause<'_> {
    pub fn with_lambda(&mut self, name: &str, arguments: &[&ast::Expr], scope: &Scope) -> Result<Typed> {
        let planner = self.planner;
        let call = |name: &str, argument: &Typed| Typed::call(name, vec![argument.clone()]);
        let (first, rest) = arguments.split_first().ok_or_else(|| misused(name))?;
        planner.reusing(self.plan(first, scope)?, |first| match (name, &first.data_type, rest) {
            ("transform", Type::Array(_), [lambda]) => self.each(first, 1, lambda, scope),
            ("filter", Type::Array(_), [lambda]) => {
                Typed::call("$keep", vec![first.clone(), self.test_each(first, 1, lambda, scope)?])
            }
            ("all_match", Type::Array(_), [lambda]) => call("$all", &self.test_each(first, 1, lambda, scope)?),
            ("any_match" | "none_match", Type::Array(_), [lambda]) => {
                Ok(call("$any", &self.test_each(first, 1, lambda, scope)?)?.negated_if(name == "none_match"))
            }
            ("zip_with", Type::Array(_), [second, lambda]) => {
                let pairs = Typed::call("zip", vec![first, self.plan(second, scope)?])?;
                self.each(pairs, 2, lambda, scope)
            }
            ("map_filter", Type::Map(..), [lambda]) => {
                let entries = call("map_entries", &first)?;
                call(
                    "map_from_entries",
                    &Typed::call("$keep", vec![entries.clone(), self.test_each(entries, 2, lambda, scope)?])?,
                )
            }
            ("transform_keys", Type::Map(..), [lambda]) => Typed::call(
                "map",
                vec![self.each(call("map_entries", &first)?, 2, lambda, scope)?, call("map_values", &first)?],
            ),
            ("transform_values", Type::Map(..), [lambda]) => Typed::call(
                "map",
                vec![call("map_keys", &first)?, self.each(call("map_entries", &first)?, 2, lambda, scope)?],
            ),
            ("reduce", Type::Array(_), [start, step, finish]) => self.reduce(first, [start, step, finish], scope),
            _ => Err(misused(name)),
        })
    }

    fn lambda(&mut self, lambda: &ast::Expr, types: &[Type], scope: &Scope) -> Result<Lambda> {
        let wrong = || {
            Failure::mistake(
                format!("a lambda with {} parameters is needed here", types.len()),
                "Write it as x -> x + 1, or as (k, v) -> v.",
            )
        };
        let ast::Expr::Lambda(lambda) = lambda else { return Err(wrong()) };
        if lambda.params.len() != types.len() {
            return Err(wrong());
        }
        let parameters: Vec<_> = types.iter().map(|data_type| self.planner.symbol("parameter", data_type)).collect();
        let fields =
            lambda.params.iter().zip(&parameters).map(|(name, symbol)| Field::new(&name.name.value, symbol.clone()));
        let steps = self.steps.len();
        let body = self.plan(&lambda.body, &scope.with_fields(fields.collect()))?;
        if self.steps.len() > steps {
            return Err(Failure::unsupported(
                "a subquery or a window inside a lambda",
                "Compute it in an inner query first.",
            ));
        }
        Ok(Lambda { parameters, body })
    }

    /// With two parameters, the elements are rows of two fields.
    fn each(&mut self, array: Typed, parameters: usize, lambda: &ast::Expr, scope: &Scope) -> Result<Typed> {
        let types = match element_type(&array) {
            Type::Row(fields) if parameters > 1 => fields.into_iter().map(|field| field.data_type).collect(),
            element => vec![element],
        };
        let lambda = self.lambda(lambda, &types, scope)?;
        let result = lambda.body.data_type.clone().array();
        lambda.call(Evaluation::Each, vec![array], result)
    }

    fn test_each(&mut self, array: Typed, parameters: usize, lambda: &ast::Expr, scope: &Scope) -> Result<Typed> {
        let truths = self.each(array, parameters, lambda, scope)?;
        if element_type(&truths).coerces_to(&Type::Boolean) {
            return truths.cast(&Type::Boolean.array());
        }
        Err(Failure::mistake(
            format!("the lambda must give a boolean, and not {}", element_type(&truths).with_article()),
            "Compare it with something.",
        ))
    }

    fn reduce(&mut self, array: Typed, [start, step, finish]: [&ast::Expr; 3], scope: &Scope) -> Result<Typed> {
        let start = self.plan(start, scope)?;
        // The state must hold what a step gives, as when bigints are added to the integer 0.
        let first_step = self.lambda(step, &[start.data_type.clone(), element_type(&array)], scope)?;
        let state_type = common_type([&start.data_type, &first_step.body.data_type].into_iter(), "reduce")?;
        let mut step = self.lambda(step, &[state_type.clone(), element_type(&array)], scope)?;
        if step.body.data_type.scale() > state_type.scale() || step.body.data_type.common(&state_type).is_none() {
            return Err(Failure::mistake(
                "each step of reduce changes the type of its state",
                "Cast the step's result to the type of the first state.",
            ));
        }
        step.body = step.body.cast(&state_type)?;
        let state = step.call(Evaluation::Reduce, vec![array.clone(), start.cast(&state_type)?], state_type.clone())?;
        let finish = self.lambda(finish, &[state_type], scope)?;
        let result = finish.body.data_type.clone();
        finish.call(Evaluation::Let, vec![state], result)?.only_if(array.is_not_null())
    }
}

fn element_type(array: &Typed) -> Type {
    if let Type::Array(element) = &array.data_type { (**element).clone() } else { Type::Unknown }
}

fn misused(name: &str) -> Failure {
    let arguments = match name {
        "reduce" => "array, 0, (sum, x) -> sum + x, sum -> sum",
        "zip_with" => "array, array, (x, y) -> x + y",
        "map_filter" | "transform_keys" | "transform_values" => "map, (k, v) -> …",
        _ => "array, x -> …",
    };
    wrong_arguments(name, &format!("{name}({arguments})"))
}
