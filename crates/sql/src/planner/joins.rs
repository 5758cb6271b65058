//! Joins, with `ON`, `USING` or `NATURAL`.

use datafusion::logical_expr::{Expr, JoinType, LogicalPlan};
use icesonde_functions::ComparisonOperator;
use sqlparser::ast;
use sqlparser::ast::{Ident, JoinConstraint, JoinOperator, TableFactor};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::from::FromScopes;
use super::nodes;
use super::outer_references::outer_columns;
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField, Visibility, is_same_name};
use super::steps::PlanStep;
use super::symbol::Symbol;
use super::typed::TypedExpr;

impl QueryPlanner<'_> {
    pub(super) fn plan_joins(
        &self,
        item: &ast::TableWithJoins,
        around: &FromScopes,
    ) -> Result<RelationPlan> {
        item.joins.iter().try_fold(
            self.plan_table_factor(&item.relation, around)?,
            |left, join| self.plan_join(left, join, around),
        )
    }

    fn plan_join(
        &self,
        left: RelationPlan,
        join: &ast::Join,
        around: &FromScopes,
    ) -> Result<RelationPlan> {
        let (kind, constraint) = match &join.join_operator {
            JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => {
                (JoinType::Inner, on)
            }
            JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinType::Left, on),
            JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinType::Right, on),
            JoinOperator::FullOuter(on) => (JoinType::Full, on),
            JoinOperator::Semi(on) | JoinOperator::LeftSemi(on) => (JoinType::LeftSemi, on),
            JoinOperator::Anti(on) | JoinOperator::LeftAnti(on) => (JoinType::LeftAnti, on),
            JoinOperator::RightSemi(on) => (JoinType::RightSemi, on),
            JoinOperator::RightAnti(on) => (JoinType::RightAnti, on),
            _ => {
                return Err(PlanError::unsupported(
                    "this kind of join",
                    "Use an INNER, LEFT, RIGHT, FULL or CROSS JOIN.",
                ));
            }
        };
        let is_always = matches!(constraint, JoinConstraint::On(ast::Expr::Value(value)) if value.value == ast::Value::Boolean(true));
        if kind == JoinType::Left
            && is_always
            && matches!(
                join.relation,
                TableFactor::UNNEST {
                    with_offset: false,
                    ..
                }
            )
        {
            let right = self.plan_unnest(&join.relation, true, &around.after(&left))?;
            return Ok(RelationPlan {
                plan: self.cross_join_lateral(left.plan, right.plan)?,
                fields: [left.fields, right.fields].concat(),
            });
        }
        let right = self.plan_table_factor(&join.relation, &around.after(&left))?;
        let kept = match kind {
            JoinType::LeftSemi | JoinType::LeftAnti => Some(left.fields.clone()),
            JoinType::RightSemi | JoinType::RightAnti => Some(right.fields.clone()),
            _ => None,
        };
        let fields = [&left.fields[..], &right.fields].concat();
        let joined = match constraint {
            JoinConstraint::Using(names) => {
                let names = names
                    .iter()
                    .filter_map(|name| name.0.last()?.as_ident().cloned())
                    .collect();
                self.join_using(left, right, kind, names)?
            }
            JoinConstraint::Natural => {
                let shown = |side: &RelationPlan| {
                    Vec::from_iter(
                        side.fields
                            .iter()
                            .filter(|field| field.visibility == Visibility::Shown)
                            .map(|field| field.name.clone()),
                    )
                };
                let others = shown(&right);
                let shared = shown(&left)
                    .into_iter()
                    .filter(|name| others.iter().any(|other| is_same_name(name, other)));
                self.join_using(left, right, kind, shared.map(Ident::new).collect())?
            }
            JoinConstraint::On(condition) => {
                let scope = around.outer.with_fields(fields.clone());
                RelationPlan {
                    plan: self.join_on(left.plan, right.plan, kind, condition, &scope)?,
                    fields,
                }
            }
            JoinConstraint::None => RelationPlan {
                plan: self.join_plans(left.plan, right.plan, kind, Vec::new())?,
                fields,
            },
        };
        Ok(RelationPlan {
            plan: joined.plan,
            fields: kept.unwrap_or(joined.fields),
        })
    }

    /// A right join becomes a left one, and so only a full join has two outer sides.
    fn join_plans(
        &self,
        left: LogicalPlan,
        right: LogicalPlan,
        kind: JoinType,
        conditions: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        match kind {
            JoinType::Inner => nodes::filter(self.cross_join_lateral(left, right)?, conditions),
            JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti => {
                self.join_lateral(left, right, kind, conditions)
            }
            _ if outer_columns(&right)
                .iter()
                .any(|column| left.schema().has_column(column)) =>
            {
                Err(PlanError::mistake(
                    "the right side of a RIGHT or FULL JOIN cannot name the left",
                    "Use a LEFT or a CROSS JOIN.",
                ))
            }
            JoinType::Full => nodes::join(left, right, kind, conditions),
            _ => nodes::join(right, left, kind.swap(), conditions),
        }
    }

    fn join_on(
        &self,
        mut left: LogicalPlan,
        mut right: LogicalPlan,
        kind: JoinType,
        condition: &ast::Expr,
        scope: &Scope,
    ) -> Result<LogicalPlan> {
        if kind == JoinType::Inner {
            return self.plan_filter(
                self.cross_join_lateral(left, right)?,
                Some(condition),
                "ON",
                scope,
            );
        }
        let mut clause = ClausePlanner::new(self, "ON");
        let condition = clause.plan_condition(condition, scope, "ON")?;
        // The subqueries are computed for the rows of one side, before the join.
        let needed: Vec<_> = clause.steps.iter().flat_map(PlanStep::columns).collect();
        match [&left, &right]
            .map(|side| needed.iter().any(|column| side.schema().has_column(column)))
        {
            [_, false] => left = self.apply_steps(left, clause.steps)?,
            [false, _] => right = self.apply_steps(right, clause.steps)?,
            _ => {
                return Err(PlanError::unsupported(
                    "a subquery on both sides of an outer join",
                    "Compute it in an inner query of each side.",
                ));
            }
        }
        self.join_plans(left, right, kind, vec![condition.expr])
    }

    /// Each key comes first and once. Its value is that of whichever side has the row.
    fn join_using(
        &self,
        left: RelationPlan,
        right: RelationPlan,
        kind: JoinType,
        names: Vec<Ident>,
    ) -> Result<RelationPlan> {
        let scopes = [&left, &right].map(|side| Scope::default().with_fields(side.fields.clone()));
        let mut fields = [left.fields, right.fields].concat();
        let mut conditions = Vec::new();
        let mut keys = Vec::new();
        let mut clause = ClausePlanner::new(self, "USING");
        for name in names.iter().map(std::slice::from_ref) {
            let side = |scope: &Scope| {
                Result::Ok(
                    scope
                        .find(name)?
                        .ok_or_else(|| scope.unknown_name_error(name))?
                        .field
                        .clone(),
                )
            };
            let (own, other) = (side(&scopes[0])?, side(&scopes[1])?);
            let is_key = |symbol: &Symbol, name: &str| {
                [&own, &other]
                    .iter()
                    .any(|key| key.symbol == *symbol && key.name == name)
            };
            for field in fields
                .iter_mut()
                .filter(|field| is_key(&field.symbol, &field.name))
            {
                field.visibility = Visibility::QualifiedOnly;
            }
            conditions.push(
                own.symbol
                    .typed()
                    .compare(ComparisonOperator::Equal, other.symbol.typed())
                    .map_err(|failure| failure.at(name[0].span))?
                    .expr,
            );
            let mut sides =
                TypedExpr::unify(vec![own.symbol.typed(), other.symbol.typed()], "USING")?;
            let key = match kind {
                JoinType::Inner | JoinType::Left => sides.swap_remove(0),
                JoinType::Right => sides.swap_remove(1),
                JoinType::Full => self.coalesce(sides)?,
                _ => continue,
            };
            keys.push(ScopeField::new(own.name, clause.column_for(key)));
        }
        let plan = self.apply_steps(
            self.join_plans(left.plan, right.plan, kind, conditions)?,
            clause.steps,
        )?;
        Ok(RelationPlan {
            plan,
            fields: [keys, fields].concat(),
        })
    }
}
