//! `UNION`, `INTERSECT` and `EXCEPT`.

use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, Operator, binary_expr};
use icesonde_functions::SqlType;
use sqlparser::ast::{SetExpr, SetOperator, SetQuantifier};

use super::error::{PlanError, Result};
use super::nodes;
use super::operations::common_type;
use super::order_by::OrderAndLimit;
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField, is_same_name};
use super::symbol::Symbol;
use super::typed::TypedExpr;

impl RelationPlan {
    /// Its rows, with each column under the name and in the type of one of `symbols`.
    pub(crate) fn project_as(self, symbols: &[Symbol]) -> Result<LogicalPlan> {
        let column = |(field, symbol): (&ScopeField, &Symbol)| {
            Ok(symbol.defined_as(field.symbol.typed().cast(&symbol.data_type)?.expr))
        };
        nodes::project(
            self.plan,
            self.fields
                .iter()
                .zip(symbols)
                .map(column)
                .collect::<Result<_>>()?,
        )
    }
}

impl QueryPlanner<'_> {
    pub(super) fn plan_set_operation(
        &self,
        left: &SetExpr,
        operator: SetOperator,
        quantifier: SetQuantifier,
        right: &SetExpr,
        scope: &Scope,
    ) -> Result<RelationPlan> {
        let mut left = self.plan_body(left, &OrderAndLimit::default(), scope)?;
        let mut right = self.plan_body(right, &OrderAndLimit::default(), scope)?;
        if matches!(
            quantifier,
            SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName
        ) {
            let mut names: Vec<_> = left.fields.iter().map(|field| field.name.clone()).collect();
            let more = right
                .fields
                .iter()
                .filter(|field| !names.iter().any(|name| is_same_name(name, &field.name)));
            names.extend(Vec::from_iter(more.map(|field| field.name.clone())));
            left = self.with_columns(left, &names)?;
            right = self.with_columns(right, &names)?;
        }
        if left.fields.len() != right.fields.len() {
            let detail = format!(
                "the sides of {operator} have {} and {} columns",
                left.fields.len(),
                right.fields.len()
            );
            return Err(PlanError::mistake(detail, "Give both the same columns."));
        }
        let mut fields = Vec::new();
        for (own, other) in left.fields.iter().zip(&right.fields) {
            let place = format!("the column {} of {operator}", own.name);
            let common = common_type(
                [&own.symbol.data_type, &other.symbol.data_type].into_iter(),
                &place,
            )?;
            fields.push(ScopeField::new(
                &own.name,
                self.new_symbol("column", &common),
            ));
        }
        let symbols: Vec<_> = fields.iter().map(|field| field.symbol.clone()).collect();
        let keeps_repeats = matches!(quantifier, SetQuantifier::All | SetQuantifier::AllByName);
        let place = operator.to_string();
        let plan = match operator {
            SetOperator::Union if keeps_repeats => nodes::union(vec![
                left.project_as(&symbols)?,
                right.project_as(&symbols)?,
            ])?,
            SetOperator::Union => nodes::distinct(as_keys(
                nodes::union(vec![
                    left.project_as(&symbols)?,
                    right.project_as(&symbols)?,
                ])?,
                &symbols,
                &place,
            )?)?,
            _ => {
                let others: Vec<_> = symbols
                    .iter()
                    .map(|symbol| self.new_symbol("column", &symbol.data_type))
                    .collect();
                let sides = [
                    as_keys(left.project_as(&symbols)?, &symbols, &place)?,
                    as_keys(right.project_as(&others)?, &others, &place)?,
                ];
                let kind = if operator == SetOperator::Intersect {
                    JoinType::LeftSemi
                } else {
                    JoinType::LeftAnti
                };
                self.intersect_or_except(sides, kind, keeps_repeats)?
            }
        };
        Ok(RelationPlan { plan, fields })
    }

    /// The left rows that are, or are not, among the right ones. With repeats, a row's nth copy needs an nth match.
    fn intersect_or_except(
        &self,
        [mut left, mut right]: [LogicalPlan; 2],
        kind: JoinType,
        keeps_repeats: bool,
    ) -> Result<LogicalPlan> {
        let is_same =
            |(own, other): (Expr, Expr)| binary_expr(own, Operator::IsNotDistinctFrom, other);
        let mut conditions: Vec<_> = nodes::columns(&left)
            .into_iter()
            .zip(nodes::columns(&right))
            .map(is_same)
            .collect();
        if keeps_repeats {
            let (numbered_left, own_number) =
                self.add_row_numbers(left.clone(), &left.schema().columns(), Vec::new())?;
            let (numbered_right, other_number) =
                self.add_row_numbers(right.clone(), &right.schema().columns(), Vec::new())?;
            conditions.push(is_same((own_number, other_number)));
            left = numbered_left;
            right = numbered_right;
        } else {
            left = nodes::distinct(left)?;
        }
        nodes::join(left, right, kind, conditions)
    }

    /// A column that it lacks is null.
    fn with_columns(&self, relation: RelationPlan, names: &[String]) -> Result<RelationPlan> {
        let missing = self.new_symbol("missing", &SqlType::Unknown);
        let field = |name: &String| {
            relation
                .fields
                .iter()
                .find(|field| is_same_name(&field.name, name))
                .cloned()
                .unwrap_or(ScopeField::new(name, missing.clone()))
        };
        let fields = names.iter().map(field).collect();
        Ok(RelationPlan {
            plan: nodes::extend(
                relation.plan,
                vec![missing.defined_as(TypedExpr::null(&SqlType::Unknown)?.expr)],
            )?,
            fields,
        })
    }
}

fn as_keys(plan: LogicalPlan, symbols: &[Symbol], place: &str) -> Result<LogicalPlan> {
    let key = |symbol: &Symbol| Ok(symbol.defined_as(symbol.typed().into_key(place)?.expr));
    nodes::project(plan, symbols.iter().map(key).collect::<Result<_>>()?)
}
