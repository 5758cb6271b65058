//! Plans the functions that take a lambda. Each maps the lambda over an array, and makes its result
//! from that.

use icesonde_functions::SqlType;
use sqlparser::ast;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result, wrong_arguments};
use super::operations::common_type;
use super::scope::{Scope, ScopeField};
use super::symbol::Symbol;
use super::typed::TypedExpr;
use crate::execution::{Closure, Evaluation};

/// The names of the functions that take a lambda.
pub(super) const NAMES: [&str; 10] = [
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

/// What a lambda is given of each element of an array.
#[derive(Clone, Copy)]
enum LambdaInput {
    /// Its one parameter is the element.
    Element,
    /// The element is a row of two fields, which are its two parameters.
    Pair,
}

/// A lambda's planned body, and the columns by which it knows its parameters.
struct PlannedLambda {
    parameters: Vec<Symbol>,
    body: TypedExpr,
}

impl PlannedLambda {
    fn call(
        self,
        evaluation: Evaluation,
        operands: Vec<TypedExpr>,
        result_type: SqlType,
    ) -> Result<TypedExpr> {
        let operands = operands.into_iter().map(|operand| operand.expr).collect();
        let parameters: Vec<_> = self
            .parameters
            .into_iter()
            .map(|parameter| parameter.column)
            .collect();
        let arrow_type = result_type.to_arrow();
        Ok(TypedExpr {
            expr: Closure::call(
                evaluation,
                operands,
                &parameters,
                self.body.expr,
                arrow_type,
            )?,
            data_type: result_type,
        })
    }
}

impl ClausePlanner<'_> {
    /// Plans a call of one of [`NAMES`], whose first argument is an array or a map.
    pub(super) fn plan_higher_order_call(
        &mut self,
        name: &str,
        arguments: &[&ast::Expr],
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let Some((first, rest)) = arguments.split_first() else {
            return Err(wrong_lambda_arguments(name));
        };
        let collection = self.plan(first, scope)?;
        self.planner.with_shared_value(collection, |collection| {
            match (&collection.data_type, rest) {
                (SqlType::Array(_), _) => self.plan_over_array(name, collection, rest, scope),
                (SqlType::Map(..), [lambda]) => self.plan_over_map(name, collection, lambda, scope),
                _ => Err(wrong_lambda_arguments(name)),
            }
        })
    }

    fn plan_over_array(
        &mut self,
        name: &str,
        array: TypedExpr,
        other_arguments: &[&ast::Expr],
        scope: &Scope,
    ) -> Result<TypedExpr> {
        use LambdaInput::{Element, Pair};

        match (name, other_arguments) {
            ("transform", [lambda]) => self.map_elements(array, Element, lambda, scope),
            ("filter", [lambda]) => {
                let truths = self.test_elements(array.clone(), Element, lambda, scope)?;
                TypedExpr::call("$keep", vec![array, truths])
            }
            ("all_match", [lambda]) => {
                let truths = self.test_elements(array, Element, lambda, scope)?;
                TypedExpr::call("$all", vec![truths])
            }
            ("any_match" | "none_match", [lambda]) => {
                let truths = self.test_elements(array, Element, lambda, scope)?;
                Ok(TypedExpr::call("$any", vec![truths])?.negated_if(name == "none_match"))
            }
            ("zip_with", [second, lambda]) => {
                let pairs = TypedExpr::call("zip", vec![array, self.plan(second, scope)?])?;
                self.map_elements(pairs, Pair, lambda, scope)
            }
            ("reduce", [start, step, finish]) => {
                self.plan_reduce(array, start, step, finish, scope)
            }
            _ => Err(wrong_lambda_arguments(name)),
        }
    }

    fn plan_over_map(
        &mut self,
        name: &str,
        map: TypedExpr,
        lambda: &ast::Expr,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        use LambdaInput::Pair;

        let call_on_map = |function: &str| TypedExpr::call(function, vec![map.clone()]);
        match name {
            "map_filter" => {
                let entries = call_on_map("map_entries")?;
                let truths = self.test_elements(entries.clone(), Pair, lambda, scope)?;
                let kept_entries = TypedExpr::call("$keep", vec![entries, truths])?;
                TypedExpr::call("map_from_entries", vec![kept_entries])
            }
            "transform_keys" => {
                let keys = self.map_elements(call_on_map("map_entries")?, Pair, lambda, scope)?;
                let values = call_on_map("map_values")?;
                TypedExpr::call("map", vec![keys, values])
            }
            "transform_values" => {
                let keys = call_on_map("map_keys")?;
                let values = self.map_elements(call_on_map("map_entries")?, Pair, lambda, scope)?;
                TypedExpr::call("map", vec![keys, values])
            }
            _ => Err(wrong_lambda_arguments(name)),
        }
    }

    /// Plans a lambda's body, with a parameter for each of `types`.
    fn plan_lambda(
        &mut self,
        lambda: &ast::Expr,
        types: &[SqlType],
        scope: &Scope,
    ) -> Result<PlannedLambda> {
        let lambda = match lambda {
            ast::Expr::Lambda(lambda) if lambda.params.len() == types.len() => lambda,
            _ => {
                return Err(PlanError::mistake(
                    format!("a lambda with {} parameters is needed here", types.len()),
                    "Write it as x -> x + 1, or as (k, v) -> v.",
                ));
            }
        };
        let parameters: Vec<_> = types
            .iter()
            .map(|data_type| self.planner.new_symbol("parameter", data_type))
            .collect();
        let fields = lambda
            .params
            .iter()
            .zip(&parameters)
            .map(|(parameter, symbol)| ScopeField::new(&parameter.name.value, symbol.clone()))
            .collect();

        let steps_before = self.steps.len();
        let body = self.plan(&lambda.body, &scope.with_fields(fields))?;
        if self.steps.len() > steps_before {
            return Err(PlanError::unsupported(
                "a subquery or a window inside a lambda",
                "Compute it in an inner query first.",
            ));
        }
        Ok(PlannedLambda { parameters, body })
    }

    /// Plans the array of the lambda's results for the elements.
    fn map_elements(
        &mut self,
        array: TypedExpr,
        input: LambdaInput,
        lambda: &ast::Expr,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let parameter_types = match (input, array.element_type()) {
            (LambdaInput::Pair, SqlType::Row(fields)) => {
                fields.into_iter().map(|field| field.data_type).collect()
            }
            (_, element_type) => vec![element_type],
        };
        let lambda = self.plan_lambda(lambda, &parameter_types, scope)?;
        let result_type = lambda.body.data_type.clone().array();
        lambda.call(Evaluation::Each, vec![array], result_type)
    }

    /// Plans the array of the lambda's results for the elements, which must be booleans.
    fn test_elements(
        &mut self,
        array: TypedExpr,
        input: LambdaInput,
        lambda: &ast::Expr,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let truths = self.map_elements(array, input, lambda, scope)?;
        let body_type = truths.element_type();
        if body_type.coerces_to(&SqlType::Boolean) {
            return truths.cast(&SqlType::Boolean.array());
        }
        Err(PlanError::mistake(
            format!(
                "the lambda must give a boolean, and not {}",
                body_type.with_article()
            ),
            "Compare it with something.",
        ))
    }

    fn plan_reduce(
        &mut self,
        array: TypedExpr,
        start: &ast::Expr,
        step: &ast::Expr,
        finish: &ast::Expr,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let start = self.plan(start, scope)?;

        // The state must hold what a step gives, as when bigints are added to the integer 0.
        let first_types = [start.data_type.clone(), array.element_type()];
        let first_step = self.plan_lambda(step, &first_types, scope)?;
        let state_types = [&start.data_type, &first_step.body.data_type];
        let state_type = common_type(state_types.into_iter(), "reduce")?;

        let mut step =
            self.plan_lambda(step, &[state_type.clone(), array.element_type()], scope)?;
        if step.body.data_type.scale() > state_type.scale()
            || step.body.data_type.common_supertype(&state_type).is_none()
        {
            return Err(PlanError::mistake(
                "each step of reduce changes the type of its state",
                "Cast the step's result to the type of the first state.",
            ));
        }
        step.body = step.body.cast(&state_type)?;
        let operands = vec![array.clone(), start.cast(&state_type)?];
        let last_state = step.call(Evaluation::Reduce, operands, state_type.clone())?;

        let finish = self.plan_lambda(finish, &[state_type], scope)?;
        let result_type = finish.body.data_type.clone();
        let result = finish.call(Evaluation::Let, vec![last_state], result_type)?;
        result.only_if(array.is_not_null())
    }
}

fn wrong_lambda_arguments(name: &str) -> PlanError {
    let arguments = match name {
        "reduce" => "array, 0, (sum, x) -> sum + x, sum -> sum",
        "zip_with" => "array, array, (x, y) -> x + y",
        "map_filter" | "transform_keys" | "transform_values" => "map, (k, v) -> …",
        _ => "array, x -> …",
    };
    wrong_arguments(name, &format!("{name}({arguments})"))
}
