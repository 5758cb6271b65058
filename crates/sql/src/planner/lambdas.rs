//! The functions that take a lambda. Each maps the lambda over an array, and makes its result from that.

use icesonde_functions::SqlType;
use sqlparser::ast;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result, wrong_arguments};
use super::operations::common_type;
use super::scope::{Scope, ScopeField};
use super::symbol::Symbol;
use super::typed::TypedExpr;
use crate::execution::{Closure, Evaluation};

pub(crate) const NAMES: [&str; 10] = [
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
struct PlannedLambda {
    parameters: Vec<Symbol>,
    body: TypedExpr,
}

impl PlannedLambda {
    fn call(
        self,
        evaluation: Evaluation,
        operands: Vec<TypedExpr>,
        result: SqlType,
    ) -> Result<TypedExpr> {
        let operands = operands.into_iter().map(|operand| operand.expr).collect();
        let parameters: Vec<_> = self
            .parameters
            .into_iter()
            .map(|parameter| parameter.column)
            .collect();
        Ok(TypedExpr {
            expr: Closure::call(
                evaluation,
                operands,
                &parameters,
                self.body.expr,
                result.to_arrow(),
            )?,
            data_type: result,
        })
    }
}

impl ClausePlanner<'_> {
    pub(crate) fn plan_higher_order_call(
        &mut self,
        name: &str,
        arguments: &[&ast::Expr],
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let planner = self.planner;
        let call = |name: &str, argument: &TypedExpr| TypedExpr::call(name, vec![argument.clone()]);
        let (first, rest) = arguments
            .split_first()
            .ok_or_else(|| wrong_lambda_arguments(name))?;
        planner.with_shared_value(self.plan(first, scope)?, |first| {
            match (name, &first.data_type, rest) {
                ("transform", SqlType::Array(_), [lambda]) => {
                    self.map_elements(first, 1, lambda, scope)
                }
                ("filter", SqlType::Array(_), [lambda]) => TypedExpr::call(
                    "$keep",
                    vec![first.clone(), self.test_elements(first, 1, lambda, scope)?],
                ),
                ("all_match", SqlType::Array(_), [lambda]) => {
                    call("$all", &self.test_elements(first, 1, lambda, scope)?)
                }
                ("any_match" | "none_match", SqlType::Array(_), [lambda]) => {
                    Ok(call("$any", &self.test_elements(first, 1, lambda, scope)?)?
                        .negated_if(name == "none_match"))
                }
                ("zip_with", SqlType::Array(_), [second, lambda]) => {
                    let pairs = TypedExpr::call("zip", vec![first, self.plan(second, scope)?])?;
                    self.map_elements(pairs, 2, lambda, scope)
                }
                ("map_filter", SqlType::Map(..), [lambda]) => {
                    let entries = call("map_entries", &first)?;
                    call(
                        "map_from_entries",
                        &TypedExpr::call(
                            "$keep",
                            vec![
                                entries.clone(),
                                self.test_elements(entries, 2, lambda, scope)?,
                            ],
                        )?,
                    )
                }
                ("transform_keys", SqlType::Map(..), [lambda]) => TypedExpr::call(
                    "map",
                    vec![
                        self.map_elements(call("map_entries", &first)?, 2, lambda, scope)?,
                        call("map_values", &first)?,
                    ],
                ),
                ("transform_values", SqlType::Map(..), [lambda]) => TypedExpr::call(
                    "map",
                    vec![
                        call("map_keys", &first)?,
                        self.map_elements(call("map_entries", &first)?, 2, lambda, scope)?,
                    ],
                ),
                ("reduce", SqlType::Array(_), [start, step, finish]) => {
                    self.plan_reduce(first, [start, step, finish], scope)
                }
                _ => Err(wrong_lambda_arguments(name)),
            }
        })
    }

    fn plan_lambda(
        &mut self,
        lambda: &ast::Expr,
        types: &[SqlType],
        scope: &Scope,
    ) -> Result<PlannedLambda> {
        let wrong = || {
            PlanError::mistake(
                format!("a lambda with {} parameters is needed here", types.len()),
                "Write it as x -> x + 1, or as (k, v) -> v.",
            )
        };
        let ast::Expr::Lambda(lambda) = lambda else {
            return Err(wrong());
        };
        if lambda.params.len() != types.len() {
            return Err(wrong());
        }
        let parameters: Vec<_> = types
            .iter()
            .map(|data_type| self.planner.new_symbol("parameter", data_type))
            .collect();
        let fields = lambda
            .params
            .iter()
            .zip(&parameters)
            .map(|(name, symbol)| ScopeField::new(&name.name.value, symbol.clone()));
        let steps = self.steps.len();
        let body = self.plan(&lambda.body, &scope.with_fields(fields.collect()))?;
        if self.steps.len() > steps {
            return Err(PlanError::unsupported(
                "a subquery or a window inside a lambda",
                "Compute it in an inner query first.",
            ));
        }
        Ok(PlannedLambda { parameters, body })
    }

    /// With two parameters, the elements are rows of two fields.
    fn map_elements(
        &mut self,
        array: TypedExpr,
        parameters: usize,
        lambda: &ast::Expr,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let types = match element_type(&array) {
            SqlType::Row(fields) if parameters > 1 => {
                fields.into_iter().map(|field| field.data_type).collect()
            }
            element => vec![element],
        };
        let lambda = self.plan_lambda(lambda, &types, scope)?;
        let result = lambda.body.data_type.clone().array();
        lambda.call(Evaluation::Each, vec![array], result)
    }

    fn test_elements(
        &mut self,
        array: TypedExpr,
        parameters: usize,
        lambda: &ast::Expr,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let truths = self.map_elements(array, parameters, lambda, scope)?;
        if element_type(&truths).coerces_to(&SqlType::Boolean) {
            return truths.cast(&SqlType::Boolean.array());
        }
        Err(PlanError::mistake(
            format!(
                "the lambda must give a boolean, and not {}",
                element_type(&truths).with_article()
            ),
            "Compare it with something.",
        ))
    }

    fn plan_reduce(
        &mut self,
        array: TypedExpr,
        [start, step, finish]: [&ast::Expr; 3],
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let start = self.plan(start, scope)?;
        // The state must hold what a step gives, as when bigints are added to the integer 0.
        let first_step = self.plan_lambda(
            step,
            &[start.data_type.clone(), element_type(&array)],
            scope,
        )?;
        let state_type = common_type(
            [&start.data_type, &first_step.body.data_type].into_iter(),
            "reduce",
        )?;
        let mut step =
            self.plan_lambda(step, &[state_type.clone(), element_type(&array)], scope)?;
        if step.body.data_type.scale() > state_type.scale()
            || step.body.data_type.common(&state_type).is_none()
        {
            return Err(PlanError::mistake(
                "each step of reduce changes the type of its state",
                "Cast the step's result to the type of the first state.",
            ));
        }
        step.body = step.body.cast(&state_type)?;
        let state = step.call(
            Evaluation::Reduce,
            vec![array.clone(), start.cast(&state_type)?],
            state_type.clone(),
        )?;
        let finish = self.plan_lambda(finish, &[state_type], scope)?;
        let result = finish.body.data_type.clone();
        finish
            .call(Evaluation::Let, vec![state], result)?
            .only_if(array.is_not_null())
    }
}

fn element_type(array: &TypedExpr) -> SqlType {
    if let SqlType::Array(element) = &array.data_type {
        (**element).clone()
    } else {
        SqlType::Unknown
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
