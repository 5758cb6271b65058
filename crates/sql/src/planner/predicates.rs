//! Plans the tests other than comparisons: `IS`, `BETWEEN`, `IN`, `LIKE`, `EXISTS`, `ANY` and
//! `ALL`.

use datafusion::logical_expr::Expr;
use icesonde_functions::ComparisonOperator;
use sqlparser::ast;

use super::clause_planner::ClausePlanner;
use super::conditions::LetterCase;
use super::error::{PlanError, Result, unsupported_expression};
use super::lambdas;
use super::literals::literal;
use super::scope::Scope;
use super::syntax::comparison_of;
use super::typed::TypedExpr;

impl ClausePlanner<'_> {
    /// Plans such a test. Every other form has been tried before, so anything else is refused.
    pub(super) fn plan_predicate(&mut self, expr: &ast::Expr, scope: &Scope) -> Result<TypedExpr> {
        use ast::Expr as Syntax;

        let mut truth_test = |operand: &Syntax, test: fn(Expr) -> Expr| {
            let condition = self.plan_condition(operand, scope, "IS")?;
            Ok(TypedExpr::boolean(test(condition.expr)))
        };
        match expr {
            Syntax::IsTrue(operand) => truth_test(operand, Expr::is_true),
            Syntax::IsNotTrue(operand) => truth_test(operand, Expr::is_not_true),
            Syntax::IsFalse(operand) => truth_test(operand, Expr::is_false),
            Syntax::IsNotFalse(operand) => truth_test(operand, Expr::is_not_false),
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
            } => Ok(self
                .plan_between(expr, low, high, scope)?
                .negated_if(*negated)),
            Syntax::InList {
                expr,
                list,
                negated,
            } => {
                let value = self.plan(expr, scope)?;
                let items = self.plan_all(list, scope)?;
                Ok(self.planner.in_list(value, items)?.negated_if(*negated))
            }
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
                let letter_case = match expr {
                    Syntax::ILike { .. } => LetterCase::Ignored,
                    _ => LetterCase::Matters,
                };
                let escape = escape_char
                    .as_ref()
                    .map(|escape| literal(&escape.value))
                    .transpose()?;
                let text = self.plan(text, scope)?;
                let pattern = self.plan(pattern, scope)?;
                Ok(text
                    .like(pattern, escape, letter_case)?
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
            } => {
                let test = self.plan_call("regexp_like", [&**expr, pattern], scope)?;
                Ok(test.negated_if(*negated))
            }
            Syntax::Exists { subquery, negated } => {
                Ok(self.plan_exists(subquery, scope)?.negated_if(*negated))
            }
            Syntax::InSubquery {
                expr,
                subquery,
                negated,
            } => {
                let test = self.plan_any(expr, ComparisonOperator::Equal, subquery, scope)?;
                Ok(test.negated_if(*negated))
            }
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
                let comparison = comparison_of(compare_op).ok_or_else(needs_subquery)?;
                let Syntax::Subquery(subquery) = &**right else {
                    return Err(needs_subquery());
                };
                if let Syntax::AllOp { .. } = expr {
                    // All rows pass if none fails.
                    let any_fails = self.plan_any(left, comparison.negated(), subquery, scope)?;
                    Ok(any_fails.negated())
                } else {
                    self.plan_any(left, comparison, subquery, scope)
                }
            }
            Syntax::Lambda(_) => Err(misplaced_lambda()),
            _ => Err(unsupported_expression(expr)),
        }
    }

    fn plan_between(
        &mut self,
        value: &ast::Expr,
        low: &ast::Expr,
        high: &ast::Expr,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let value = self.plan(value, scope)?;
        let low = self.plan(low, scope)?;
        let high = self.plan(high, scope)?;
        self.planner.with_shared_value(value, |value| {
            let at_least_low = value
                .clone()
                .compare(ComparisonOperator::GreaterOrEqual, low)?;
            let at_most_high = value.compare(ComparisonOperator::LessOrEqual, high)?;
            Ok(at_least_low.and(at_most_high))
        })
    }
}

fn needs_subquery() -> PlanError {
    PlanError::unsupported(
        "ANY or ALL without a subquery",
        "Use contains, any_match or all_match.",
    )
}

fn misplaced_lambda() -> PlanError {
    let functions = lambdas::NAMES.join(", ");
    let remedy = format!(
        "These take one: {functions}. For a part of a JSON document, write \
         json_extract_scalar(x, '$.name')."
    );
    PlanError::mistake("a lambda does not run in this place", remedy)
}
