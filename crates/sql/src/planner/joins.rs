//! Plans joins, with `ON`, `USING` or `NATURAL`.

use datafusion::common::NullHandling;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan};
use icesonde_functions::ComparisonOperator;
use sqlparser::ast;
use sqlparser::ast::{Ident, JoinConstraint, JoinOperator, TableFactor};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::from::FromScopes;
use super::nodes;
use super::outer_references::correlated_columns;
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField, Visibility, is_same_name};
use super::steps::PlanStep;
use super::syntax::last_identifier;
use super::typed::TypedExpr;

impl QueryPlanner<'_> {
    /// Plans a table and the joins that follow it, from left to right.
    pub(super) fn plan_joins(
        &self,
        item: &ast::TableWithJoins,
        scopes: &FromScopes,
    ) -> Result<RelationPlan> {
        let mut relation = self.plan_table_factor(&item.relation, scopes)?;
        for join in &item.joins {
            relation = self.plan_join(relation, join, scopes)?;
        }
        Ok(relation)
    }

    /// Pairs each left row with the rows of the right side, which may name the left's columns.
    pub(super) fn cross_join_relations(
        &self,
        left: RelationPlan,
        right: RelationPlan,
    ) -> Result<RelationPlan> {
        Ok(RelationPlan {
            plan: self.cross_join_lateral(left.plan, right.plan)?,
            fields: [left.fields, right.fields].concat(),
        })
    }

    fn plan_join(
        &self,
        left: RelationPlan,
        join: &ast::Join,
        scopes: &FromScopes,
    ) -> Result<RelationPlan> {
        let (join_type, constraint) = match &join.join_operator {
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
        let right_scopes = scopes.after(&left);

        // LEFT JOIN UNNEST(…) ON TRUE is an unnest that keeps the rows with no elements.
        let is_unnest = matches!(
            join.relation,
            TableFactor::UNNEST {
                with_offset: false,
                ..
            }
        );
        if join_type == JoinType::Left && is_unnest && is_on_true(constraint) {
            let empty_arrays = NullHandling::PreserveAndExpandEmpty;
            let right = self.plan_unnest(&join.relation, empty_arrays, &right_scopes)?;
            return self.cross_join_relations(left, right);
        }

        let right = self.plan_table_factor(&join.relation, &right_scopes)?;
        let one_side_fields = match join_type {
            JoinType::LeftSemi | JoinType::LeftAnti => Some(left.fields.clone()),
            JoinType::RightSemi | JoinType::RightAnti => Some(right.fields.clone()),
            _ => None,
        };
        let fields = [&left.fields[..], &right.fields].concat();
        let joined = match constraint {
            JoinConstraint::Using(names) => {
                let names: Vec<_> = names.iter().filter_map(last_identifier).cloned().collect();
                self.join_using(left, right, join_type, &names)?
            }
            JoinConstraint::Natural => {
                let names = shared_names(&left, &right);
                self.join_using(left, right, join_type, &names)?
            }
            JoinConstraint::On(condition) => {
                let scope = scopes.outer.with_fields(fields.clone());
                let plan = self.join_on(left.plan, right.plan, join_type, condition, &scope)?;
                RelationPlan { plan, fields }
            }
            JoinConstraint::None => {
                let plan = self.join_plans(left.plan, right.plan, join_type, Vec::new())?;
                RelationPlan { plan, fields }
            }
        };
        Ok(RelationPlan {
            plan: joined.plan,
            fields: one_side_fields.unwrap_or(joined.fields),
        })
    }

    /// A right join becomes a left one, and so only a full join has two outer sides.
    fn join_plans(
        &self,
        left: LogicalPlan,
        right: LogicalPlan,
        join_type: JoinType,
        conditions: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        match join_type {
            JoinType::Inner => nodes::filter(self.cross_join_lateral(left, right)?, conditions),
            JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti => {
                self.join_lateral(left, right, join_type, conditions)
            }
            _ if !correlated_columns(&left, &right).is_empty() => Err(PlanError::mistake(
                "the right side of a RIGHT or FULL JOIN cannot name the left",
                "Use a LEFT or a CROSS JOIN.",
            )),
            JoinType::Full => nodes::join(left, right, join_type, conditions),
            _ => nodes::join(right, left, join_type.swap(), conditions),
        }
    }

    fn join_on(
        &self,
        mut left: LogicalPlan,
        mut right: LogicalPlan,
        join_type: JoinType,
        condition: &ast::Expr,
        scope: &Scope,
    ) -> Result<LogicalPlan> {
        if join_type == JoinType::Inner {
            let pairs = self.cross_join_lateral(left, right)?;
            return self.plan_filter(pairs, condition, "ON", scope);
        }
        let mut clause = ClausePlanner::new(self, "ON");
        let condition = clause.plan_condition(condition, scope, "ON")?;

        // The subqueries are computed for the rows of one side, before the join.
        let needed: Vec<_> = clause.steps.iter().flat_map(PlanStep::columns).collect();
        let is_needed =
            |side: &LogicalPlan| needed.iter().any(|column| side.schema().has_column(column));
        if !is_needed(&right) {
            left = self.apply_steps(left, clause.steps)?;
        } else if !is_needed(&left) {
            right = self.apply_steps(right, clause.steps)?;
        } else {
            return Err(PlanError::unsupported(
                "a subquery on both sides of an outer join",
                "Compute it in an inner query of each side.",
            ));
        }
        self.join_plans(left, right, join_type, vec![condition.expr])
    }

    /// Each key comes first and once. Its value is that of whichever side has the row.
    fn join_using(
        &self,
        left: RelationPlan,
        right: RelationPlan,
        join_type: JoinType,
        names: &[Ident],
    ) -> Result<RelationPlan> {
        let left_scope = Scope::default().with_fields(left.fields.clone());
        let right_scope = Scope::default().with_fields(right.fields.clone());
        let mut fields = [left.fields, right.fields].concat();
        let mut conditions = Vec::new();
        let mut key_fields = Vec::new();
        let mut clause = ClausePlanner::new(self, "USING");
        for name in names {
            let left_key = find_key(&left_scope, name)?;
            let right_key = find_key(&right_scope, name)?;
            for field in &mut fields {
                let is_field =
                    |key: &ScopeField| key.symbol == field.symbol && key.name == field.name;
                if is_field(left_key) || is_field(right_key) {
                    field.visibility = Visibility::QualifiedOnly;
                }
            }

            let left_value = left_key.symbol.typed();
            let right_value = right_key.symbol.typed();
            let equality = left_value
                .clone()
                .compare(ComparisonOperator::Equal, right_value.clone())
                .map_err(|error| error.at(name.span))?;
            conditions.push(equality.expr);

            let mut values = TypedExpr::unify(vec![left_value, right_value], "USING")?;
            let key = match join_type {
                JoinType::Inner | JoinType::Left => values.swap_remove(0),
                JoinType::Right => values.swap_remove(1),
                JoinType::Full => self.coalesce(values)?,
                // A semi or an anti join gives the fields of one side, and no others.
                _ => continue,
            };
            key_fields.push(ScopeField::new(&left_key.name, clause.column_for(key)));
        }

        let plan = self.join_plans(left.plan, right.plan, join_type, conditions)?;
        Ok(RelationPlan {
            plan: self.apply_steps(plan, clause.steps)?,
            fields: [key_fields, fields].concat(),
        })
    }
}

fn is_on_true(constraint: &JoinConstraint) -> bool {
    let JoinConstraint::On(ast::Expr::Value(literal)) = constraint else {
        return false;
    };
    literal.value == ast::Value::Boolean(true)
}

/// Returns the keys of a natural join: the names that `*` gives on both sides, in the left's order.
fn shared_names(left: &RelationPlan, right: &RelationPlan) -> Vec<Ident> {
    let is_shown = |field: &&ScopeField| field.visibility == Visibility::Shown;
    let is_on_right = |name: &str| {
        right
            .fields
            .iter()
            .filter(is_shown)
            .any(|field| is_same_name(name, &field.name))
    };
    left.fields
        .iter()
        .filter(is_shown)
        .filter(|field| is_on_right(&field.name))
        .map(|field| Ident::new(field.name.clone()))
        .collect()
}

/// Finds a column that `USING` names, in the scope of one side.
fn find_key<'a>(side: &'a Scope, name: &Ident) -> Result<&'a ScopeField> {
    let parts = std::slice::from_ref(name);
    match side.find(parts)? {
        Some(resolved) => Ok(resolved.field),
        None => Err(side.unknown_name_error(parts)),
    }
}
