//! Plans the subqueries inside expressions. Each becomes an aggregate that gives one row, or a semi
//! or an anti join.

use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, lit};
use icesonde_functions::{ComparisonOperator, SqlType};
use sqlparser::ast;
use sqlparser::ast::{BinaryOperator, UnaryOperator};

use super::clause_planner::ClausePlanner;
use super::error::Result;
use super::nodes;
use super::outer_references::outer_columns;
use super::scope::Scope;
use super::steps::PlanStep;
use super::symbol::Symbol;
use super::syntax::span_of;
use super::typed::TypedExpr;
use crate::execution::Pick;

/// A subquery's rows, and the value in each.
struct SubqueryValues {
    plan: LogicalPlan,
    value: TypedExpr,
}

/// The left side of `IN` or `ANY`, in the two forms in which it is needed.
struct SubqueryOperand {
    in_clause: TypedExpr,
    /// The same value, with its columns as outer references.
    in_subquery: TypedExpr,
}

impl ClausePlanner<'_> {
    /// Plans a subquery that stands for a value. It gives a null for no rows, and makes the query
    /// fail for more than one.
    pub(super) fn plan_scalar_subquery(
        &mut self,
        query: &ast::Query,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let SubqueryValues { plan, value } = self.plan_subquery_values(query, scope)?;
        if has_one_row(&plan) {
            let symbol = self.planner.new_symbol("subquery", &value.data_type);
            let plan = nodes::project(plan, vec![symbol.defined_as(value.expr)])?;
            self.steps.push(PlanStep::Subquery(plan));
            return Ok(symbol.typed());
        }

        let pick_first = Pick::function(None, value.data_type.clone(), SqlType::Boolean);
        let first_value = TypedExpr {
            expr: pick_first.call(vec![value.expr, lit(true)]),
            ..value
        };
        let value_and_count = self.join_aggregates(plan, [first_value, count_rows()])?;
        TypedExpr::call("$only", value_and_count.into())
    }

    /// Plans `EXISTS` as a boolean that can stand anywhere.
    pub(super) fn plan_exists(&mut self, query: &ast::Query, scope: &Scope) -> Result<TypedExpr> {
        let plan = self
            .planner
            .plan_query(query, &scope.around_subquery())?
            .plan;
        self.has_rows(plan)
    }

    /// Plans the test that a comparison holds for any row of a subquery. If it holds for none, and
    /// is unknown for some, the answer is null.
    pub(super) fn plan_any(
        &mut self,
        left: &ast::Expr,
        comparison: ComparisonOperator,
        query: &ast::Query,
        scope: &Scope,
    ) -> Result<TypedExpr> {
        let SubqueryValues { plan, value } = self.plan_subquery_values(query, scope)?;
        let operand = self.plan_operand(left, &value.data_type, scope)?;
        let test = operand.in_subquery.compare(comparison, value.clone())?;

        // A comparison of nested values can be unknown though neither is null.
        if value.data_type.is_nested() {
            let counts = [count_if(test.clone())?, count_if(test.is_null())?];
            let [true_count, unknown_count] = self.join_aggregates(plan, counts)?;
            return three_valued(is_positive(true_count)?, is_positive(unknown_count)?);
        }

        let left = operand.in_clause;
        let holds = if comparison == ComparisonOperator::Equal {
            self.has_rows(nodes::filter(plan.clone(), vec![test.expr])?)?
        } else {
            self.holds_for_an_extreme(&left, comparison, plan.clone(), &value)?
        };
        let counts = [count_rows(), count_if(value.is_null())?];
        let [row_count, null_count] = self.join_aggregates(plan, counts)?;
        let is_unknown = is_positive(null_count)?.or(left.is_null().and(is_positive(row_count)?));
        three_valued(holds, is_unknown)
    }

    /// Plans the conditions that a row must all meet. Where `EXISTS` or `IN` must hold, it becomes
    /// a join among the steps, and no condition.
    pub(super) fn plan_conjuncts(&mut self, expr: &ast::Expr, scope: &Scope) -> Result<Vec<Expr>> {
        let exists_join_type = |negated: bool| {
            if negated {
                JoinType::LeftAnti
            } else {
                JoinType::LeftSemi
            }
        };
        match expr {
            ast::Expr::Nested(inner) => self.plan_conjuncts(inner, scope),
            ast::Expr::BinaryOp {
                left,
                op: BinaryOperator::And,
                right,
            } => {
                let mut conditions = self.plan_conjuncts(left, scope)?;
                conditions.extend(self.plan_conjuncts(right, scope)?);
                Ok(conditions)
            }
            ast::Expr::UnaryOp {
                op: UnaryOperator::Not,
                expr,
            } if let ast::Expr::Exists { subquery, negated } = &**expr => {
                let plan = self
                    .planner
                    .plan_query(subquery, &scope.around_subquery())?
                    .plan;
                self.filter_by_rows(plan, exists_join_type(!negated))
            }
            ast::Expr::Exists { subquery, negated } => {
                let plan = self
                    .planner
                    .plan_query(subquery, &scope.around_subquery())?
                    .plan;
                self.filter_by_rows(plan, exists_join_type(*negated))
            }
            ast::Expr::InSubquery {
                expr: left,
                subquery,
                negated: false,
            } => {
                let SubqueryValues { plan, value } = self.plan_subquery_values(subquery, scope)?;
                let equality = self
                    .plan_operand(left, &value.data_type, scope)?
                    .in_subquery
                    .compare(ComparisonOperator::Equal, value)
                    .map_err(|error| error.at(span_of(expr)))?;
                let matches = nodes::filter(plan, vec![equality.expr])?;
                self.filter_by_rows(matches, JoinType::LeftSemi)
            }
            _ => Ok(vec![self.plan_condition(expr, scope, self.name)?.expr]),
        }
    }

    /// Keeps the rows for which a subquery has a row, with a semi join, or has none, with an anti
    /// join. It returns the conditions that remain to be met.
    fn filter_by_rows(&mut self, subquery: LogicalPlan, join_type: JoinType) -> Result<Vec<Expr>> {
        // With no key, the join would pair every two rows.
        if outer_columns(&subquery).is_empty() {
            let condition = self
                .has_rows(subquery)?
                .negated_if(join_type == JoinType::LeftAnti);
            return Ok(vec![condition.expr]);
        }
        self.steps.push(PlanStep::Exists(subquery, join_type));
        Ok(Vec::new())
    }

    /// Plans a subquery as one value for each of its rows. Several columns make a row.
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

    /// Plans the left side of `IN` or `ANY`, which is compared with values of `right_type`.
    fn plan_operand(
        &mut self,
        expr: &ast::Expr,
        right_type: &SqlType,
        scope: &Scope,
    ) -> Result<SubqueryOperand> {
        let value = self.plan(expr, scope)?.interpret_beside(right_type)?;
        if value.is_constant() {
            return Ok(SubqueryOperand {
                in_clause: value.clone(),
                in_subquery: value,
            });
        }
        let Some(fields) = value.row_fields() else {
            let symbol = self.column_for(value);
            return Ok(SubqueryOperand {
                in_clause: symbol.typed(),
                in_subquery: symbol.outer(),
            });
        };

        // Each field gets a column, so that its equality can be a key of the join.
        let symbols: Vec<_> = fields
            .into_iter()
            .map(|field| self.column_for(field))
            .collect();
        Ok(SubqueryOperand {
            in_clause: TypedExpr::row(symbols.iter().map(Symbol::typed).collect())?,
            in_subquery: TypedExpr::row(symbols.iter().map(Symbol::outer).collect())?,
        })
    }

    /// Joins each row to these aggregates of the subquery, and returns their columns.
    fn join_aggregates<const COUNT: usize>(
        &mut self,
        subquery: LogicalPlan,
        aggregates: [TypedExpr; COUNT],
    ) -> Result<[TypedExpr; COUNT]> {
        let symbols = aggregates
            .each_ref()
            .map(|aggregate| self.planner.new_symbol("subquery", &aggregate.data_type));
        let definitions = symbols
            .iter()
            .zip(aggregates)
            .map(|(symbol, aggregate)| symbol.defined_as(aggregate.expr))
            .collect();
        let plan = nodes::aggregate(subquery, Vec::new(), definitions)?;
        self.steps.push(PlanStep::Subquery(plan));
        Ok(symbols.map(|symbol| symbol.typed()))
    }

    /// Plans the test that a subquery has a row.
    fn has_rows(&mut self, mut subquery: LogicalPlan) -> Result<TypedExpr> {
        if outer_columns(&subquery).is_empty() {
            subquery = nodes::limit(subquery, 0, Some(1));
        }
        let [row_count] = self.join_aggregates(subquery, [count_rows()])?;
        is_positive(row_count)
    }

    /// An inequality holds for some value only if it does for the least or the greatest.
    fn holds_for_an_extreme(
        &mut self,
        left: &TypedExpr,
        comparison: ComparisonOperator,
        subquery: LogicalPlan,
        value: &TypedExpr,
    ) -> Result<TypedExpr> {
        let extremes = [min_udaf(), max_udaf()].map(|function| TypedExpr {
            expr: function.call(vec![value.expr.clone()]),
            data_type: value.data_type.clone(),
        });
        let [least, greatest] = self.join_aggregates(subquery, extremes)?;
        let holds_for_least = left.clone().compare(comparison, least)?;
        let holds_for_greatest = left.clone().compare(comparison, greatest)?;
        Ok(holds_for_least.or(holds_for_greatest))
    }
}

/// Returns whether the plan's shape alone shows that it gives exactly one row.
fn has_one_row(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(projection) => has_one_row(&projection.input),
        LogicalPlan::Aggregate(aggregate) => aggregate.group_expr.is_empty(),
        LogicalPlan::EmptyRelation(empty) => empty.produce_one_row,
        _ => false,
    }
}

/// Builds the boolean that is true where `holds`, else null where `is_unknown`, and else false.
fn three_valued(holds: TypedExpr, is_unknown: TypedExpr) -> Result<TypedExpr> {
    let results = vec![
        TypedExpr::boolean(lit(true)),
        TypedExpr::null(&SqlType::Boolean)?,
    ];
    let otherwise = TypedExpr::boolean(lit(false));
    TypedExpr::case(vec![holds, is_unknown], results, Some(otherwise), "ANY")
}

fn count(expr: Expr) -> TypedExpr {
    TypedExpr {
        expr: count_udaf().call(vec![expr]),
        data_type: SqlType::Bigint,
    }
}

fn count_rows() -> TypedExpr {
    count(lit(1_i64))
}

fn count_if(condition: TypedExpr) -> Result<TypedExpr> {
    Ok(count(TypedExpr::bigint(1).only_if(condition)?.expr))
}

fn is_positive(count: TypedExpr) -> Result<TypedExpr> {
    count.compare(ComparisonOperator::Greater, TypedExpr::bigint(0))
}
