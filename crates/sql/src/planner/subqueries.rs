//! Subqueries inside expressions. Each becomes an aggregate that gives one row, or a semi or an anti join.

use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, lit};
use icesonde_functions::{ComparisonOperator, SqlType};
use sqlparser::ast;
use sqlparser::ast::{BinaryOperator, UnaryOperator};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::nodes;
use super::outer_references::outer_columns;
use super::scope::Scope;
use super::steps::PlanStep;
use super::syntax::span_of;
use super::typed::TypedExpr;
use crate::execution::Pick;

/// A subquery's rows, and the value in each.
struct SubqueryValues {
    plan: LogicalPlan,
    value: TypedExpr,
}

impl ClausePlanner<'_> {
    /// Several columns make a row.
    fn plan_subquery_values(&self, query: &ast::Query, scope: &Scope) -> Result<SubqueryValues> {
        let relation = self.planner.plan_query(query, &scope.around_subquery())?;
        let value = match &relation.fields[..] {
            [only] => only.symbol.typed(),
            several => TypedExpr::row(several.iter().map(|field| field.symbol.typed()).collect())?,
        };
        Ok(SubqueryValues {
            plan: relation.plan,
            value,
        })
    }

    /// Joins each row to these aggregates of the subquery.
    fn join_aggregates<const COUNT: usize>(
        &mut self,
        plan: LogicalPlan,
        aggregates: [TypedExpr; COUNT],
    ) -> Result<[TypedExpr; COUNT]> {
        let symbols = aggregates
            .each_ref()
            .map(|aggregate| self.planner.new_symbol("subquery", &aggregate.data_type));
        let named = symbols
            .iter()
            .zip(aggregates)
            .map(|(symbol, aggregate)| symbol.defined_as(aggregate.expr));
        self.steps.push(PlanStep::Subquery(nodes::aggregate(
            plan,
            Vec::new(),
            named.collect(),
        )?));
        Ok(symbols.map(|symbol| symbol.typed()))
    }

    pub(crate) fn plan_scalar_subquery(
        &mut self,
        query: &ast::Query,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let SubqueryValues { plan, value } = self.plan_subquery_values(query, scope)?;
        if has_one_row(&plan) {
            let symbol = self.planner.new_symbol("subquery", &value.data_type);
            self.steps.push(PlanStep::Subquery(nodes::project(
                plan,
                vec![symbol.defined_as(value.expr)],
            )?));
            return Ok(symbol.typed());
        }
        let any = Pick::function(None, value.data_type.clone(), SqlType::Boolean)
            .call(vec![value.expr, lit(true)]);
        let summary =
            self.join_aggregates(plan, [TypedExpr { expr: any, ..value }, count(lit(1_i64))])?;
        TypedExpr::call("$only", summary.into())
    }

    pub(crate) fn plan_exists(&mut self, query: &ast::Query, scope: &Scope) -> Result<TypedExpr> {
        let plan = self
            .planner
            .plan_query(query, &scope.around_subquery())?
            .plan;
        self.has_rows(plan)
    }

    fn has_rows(&mut self, plan: LogicalPlan) -> Result<TypedExpr> {
        let plan = if outer_columns(&plan).is_empty() {
            nodes::limit(plan, 0, Some(1))
        } else {
            plan
        };
        let [rows] = self.join_aggregates(plan, [count(lit(1_i64))])?;
        is_positive(rows)
    }

    /// The left side of `IN` or `ANY`: as this clause names it, and as the subquery does.
    fn plan_operand(
        &mut self,
        expr: &ast::Expr,
        other: &SqlType,
        scope: &Scope,
    ) -> Result<(TypedExpr, TypedExpr)> {
        let value = self.plan(expr, scope)?.interpret_beside(other)?;
        let parts = value.row_fields();
        if value.is_constant() {
            return Ok((value.clone(), value));
        }
        let is_row = parts.is_some();
        let symbols: Vec<_> = parts
            .unwrap_or(vec![value])
            .into_iter()
            .map(|part| self.column_for(part))
            .collect();
        match &symbols[..] {
            [only] if !is_row => Ok((only.typed(), only.outer())),
            _ => Ok((
                TypedExpr::row(symbols.iter().map(|one| one.typed()).collect())?,
                TypedExpr::row(symbols.iter().map(|one| one.outer()).collect())?,
            )),
        }
    }

    /// Whether the comparison holds for any row. If it holds for none, and is unknown for some, the answer is null.
    pub(crate) fn plan_any(
        &mut self,
        left: &ast::Expr,
        comparison: ComparisonOperator,
        query: &ast::Query,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let SubqueryValues { plan, value } = self.plan_subquery_values(query, scope)?;
        let (left, outer_left) = self.plan_operand(left, &value.data_type, scope)?;
        let test = outer_left.compare(comparison, value.clone())?;
        let (holds, is_unknown) = if value.data_type.is_nested() {
            let [holding, unknown] =
                self.join_aggregates(plan, [count_if(test.clone())?, count_if(test.is_null())?])?;
            (is_positive(holding)?, is_positive(unknown)?)
        } else {
            let holds = match comparison {
                ComparisonOperator::Equal => {
                    self.has_rows(nodes::filter(plan.clone(), vec![test.expr])?)?
                }
                _ => self.holds_for_an_extreme(&left, comparison, plan.clone(), &value)?,
            };
            let [rows, nulls] =
                self.join_aggregates(plan, [count(lit(1_i64)), count_if(value.is_null())?])?;
            (
                holds,
                is_positive(nulls)?.or(left.is_null().and(is_positive(rows)?)),
            )
        };
        let truth = |value: bool| TypedExpr::boolean(lit(value));
        TypedExpr::case(
            vec![
                (holds, truth(true)),
                (is_unknown, TypedExpr::null(&SqlType::Boolean)?),
            ],
            Some(truth(false)),
            "ANY",
        )
    }

    /// An inequality holds for some value only if it does for the least or the greatest.
    fn holds_for_an_extreme(
        &mut self,
        left: &TypedExpr,
        comparison: ComparisonOperator,
        plan: LogicalPlan,
        value: &TypedExpr,
    ) -> Result<TypedExpr> {
        let extremes = [min_udaf(), max_udaf()].map(|function| TypedExpr {
            expr: function.call(vec![value.expr.clone()]),
            ..value.clone()
        });
        let [least, greatest] = self.join_aggregates(plan, extremes)?;
        Ok(left
            .clone()
            .compare(comparison, least)?
            .or(left.clone().compare(comparison, greatest)?))
    }

    /// The conditions that a row must meet. Where `EXISTS` or `IN` must hold, it becomes a join and no condition.
    pub(crate) fn plan_conjuncts(&mut self, expr: &ast::Expr, scope: &Scope) -> Result<Vec<Expr>> {
        let (plan, kind) = match expr {
            ast::Expr::Nested(inner) => return self.plan_conjuncts(inner, scope),
            ast::Expr::BinaryOp {
                left,
                op: BinaryOperator::And,
                right,
            } => {
                return Ok([
                    self.plan_conjuncts(left, scope)?,
                    self.plan_conjuncts(right, scope)?,
                ]
                .concat());
            }
            ast::Expr::UnaryOp {
                op: UnaryOperator::Not,
                expr,
            } if let ast::Expr::Exists { subquery, negated } = &**expr => {
                return self.plan_conjuncts(
                    &ast::Expr::Exists {
                        subquery: subquery.clone(),
                        negated: !negated,
                    },
                    scope,
                );
            }
            ast::Expr::Exists { subquery, negated } => {
                let plan = self
                    .planner
                    .plan_query(subquery, &scope.around_subquery())?
                    .plan;
                (
                    plan,
                    if *negated {
                        JoinType::LeftAnti
                    } else {
                        JoinType::LeftSemi
                    },
                )
            }
            ast::Expr::InSubquery {
                expr: left,
                subquery,
                negated: false,
            } => {
                let SubqueryValues { plan, value } = self.plan_subquery_values(subquery, scope)?;
                let (_, left) = self.plan_operand(left, &value.data_type, scope)?;
                let test = left
                    .compare(ComparisonOperator::Equal, value)
                    .map_err(|failure: PlanError| failure.at(span_of(expr)))?;
                (nodes::filter(plan, vec![test.expr])?, JoinType::LeftSemi)
            }
            _ => return Ok(vec![self.plan_condition(expr, scope, self.name)?.expr]),
        };
        // With no key, the join would pair every two rows.
        if outer_columns(&plan).is_empty() {
            return Ok(vec![
                self.has_rows(plan)?
                    .negated_if(kind == JoinType::LeftAnti)
                    .expr,
            ]);
        }
        self.steps.push(PlanStep::Exists(plan, kind));
        Ok(Vec::new())
    }
}

fn has_one_row(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => has_one_row(&projection.input),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty(),
        LogicalPlan::EmptyRelation(empty) => empty.produce_one_row,
        _ => false,
    }
}

fn count(expr: Expr) -> TypedExpr {
    TypedExpr {
        expr: count_udaf().call(vec![expr]),
        data_type: SqlType::Bigint,
    }
}

fn count_if(condition: TypedExpr) -> Result<TypedExpr> {
    Ok(count(TypedExpr::bigint(1).only_if(condition)?.expr))
}

fn is_positive(count: TypedExpr) -> Result<TypedExpr> {
    count.compare(ComparisonOperator::Greater, TypedExpr::bigint(0))
}
