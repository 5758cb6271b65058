//! The syntax of tests other than comparisons: `IS`, `BETWEEN`, `IN`, `LIKE`, `EXISTS`, `ANY` and `ALL`.

use datafusion::logical_expr::Expr;
use icesonde_functions::ComparisonOperator;
use sqlparser::ast;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result, unsupported_expression};
use super::lambdas;
use super::literals::literal;
use super::scope::Scope;
use super::syntax::comparison_of;
use super::typed::TypedExpr;

impl ClausePlanner<'_> {
    pub(crate) fn plan_predicate(&mut self, expr: &ast::Expr, scope: &Scope) -> Result<TypedExpr> {
        use ast::Expr as Syntax;
        let mut truth = |operand: &Syntax, test: fn(Expr) -> Expr| {
            Ok(TypedExpr::boolean(test(
                self.plan_condition(operand, scope, "IS")?.expr,
            )))
        };
        match expr {
            Syntax::IsTrue(operand) => truth(operand, Expr::is_true),
            Syntax::IsNotTrue(operand) => truth(operand, Expr::is_not_true),
            Syntax::IsFalse(operand) => truth(operand, Expr::is_false),
            Syntax::IsNotFalse(operand) => truth(operand, Expr::is_not_false),
            Syntax::IsNull(operand) | Syntax::IsUnknown(operand) => {
                Ok(self.plan(operand, scope)?.is_null())
            }
            Syntax::IsNotNull(operand) | Syntax::IsNotUnknown(operand) => {
                Ok(self.plan(operand, scope)?.is_not_null())
            }
            Syntax::IsDistinctFrom(left, right) => self
                .plan(left, scope)?
                .compare(ComparisonOperator::Distinct, self.plan(right, scope)?),
            Syntax::IsNotDistinctFrom(left, right) => self
                .plan(left, scope)?
                .compare(ComparisonOperator::NotDistinct, self.plan(right, scope)?),
            Syntax::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let (value, low, high) = (
                    self.plan(expr, scope)?,
                    self.plan(low, scope)?,
                    self.plan(high, scope)?,
                );
                let within = |value: TypedExpr| {
                    Ok(value
                        .clone()
                        .compare(ComparisonOperator::GreaterOrEqual, low)?
                        .and(value.compare(ComparisonOperator::LessOrEqual, high)?))
                };
                Ok(self
                    .planner
                    .with_shared_value(value, within)?
                    .negated_if(*negated))
            }
            Syntax::InList {
                expr,
                list,
                negated,
            } => Ok(self
                .planner
                .in_list(self.plan(expr, scope)?, self.plan_all(list, scope)?)?
                .negated_if(*negated)),
            Syntax::Like {
                negated,
                any: false,
                expr: text,
                pattern,
                escape_char,
            }
            | Syntax::ILike {
                negated,
                any: false,
                expr: text,
                pattern,
                escape_char,
            } => {
                let escape = escape_char
                    .as_ref()
                    .map(|escape| literal(&escape.value))
                    .transpose()?;
                let ignores_case = matches!(expr, Syntax::ILike { .. });
                Ok(self
                    .plan(text, scope)?
                    .like(self.plan(pattern, scope)?, escape, ignores_case)?
                    .negated_if(*negated))
            }
            Syntax::RLike { pattern, .. } if pattern.to_string().contains('\\') => {
                Err(PlanError::unsupported(
                    "RLIKE with a backslash, which Spark's texts double and Trino's do not,",
                    r"Write regexp_like(x, '\d'), with single backslashes.",
                ))
            }
            Syntax::RLike {
                negated,
                expr,
                pattern,
                ..
            } => Ok(self
                .plan_call("regexp_like", [&**expr, pattern], scope)?
                .negated_if(*negated)),
            Syntax::Exists { subquery, negated } => {
                Ok(self.plan_exists(subquery, scope)?.negated_if(*negated))
            }
            Syntax::InSubquery {
                expr,
                subquery,
                negated,
            } => Ok(self
                .plan_any(expr, ComparisonOperator::Equal, subquery, scope)?
                .negated_if(*negated)),
            Syntax::AnyOp {
                left,
                compare_op,
                right,
                ..
            }
            | Syntax::AllOp {
                left,
                compare_op,
                right,
            } => {
                let (Some(comparison), Syntax::Subquery(subquery)) =
                    (comparison_of(compare_op), &**right)
                else {
                    return Err(PlanError::unsupported(
                        "ANY or ALL without a subquery",
                        "Use contains, any_match or all_match.",
                    ));
                };
                // All rows pass if none fails.
                let is_all = matches!(expr, Syntax::AllOp { .. });
                Ok(self
                    .plan_any(
                        left,
                        if is_all {
                            comparison.opposite()
                        } else {
                            comparison
                        },
                        subquery,
                        scope,
                    )?
                    .negated_if(is_all))
            }
            Syntax::Lambda(_) => Err(PlanError::mistake(
                "a lambda does not run in this place",
                format!(
                    "These take one: {}. For a part of a JSON document, write json_extract_scalar(x, '$.name').",
                    lambdas::NAMES.join(", ")
                ),
            )),
            _ => Err(unsupported_expression(expr)),
        }
    }
}
