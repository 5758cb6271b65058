//! Plans `UNION`, `INTERSECT` and `EXCEPT`.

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

/// What a set operation does with equal rows.
#[derive(Clone, Copy)]
enum Duplicates {
    Kept,
    Removed,
}

impl RelationPlan {
    /// Returns its rows, with each column under the name and in the type of one of `symbols`.
    pub(super) fn project_as(self, symbols: &[Symbol]) -> Result<LogicalPlan> {
        let mut exprs = Vec::new();
        for (field, symbol) in self.fields.iter().zip(symbols) {
            let value = field.symbol.typed().cast(&symbol.data_type)?;
            exprs.push(symbol.defined_as(value.expr));
        }
        nodes::project(self.plan, exprs)
    }
}

impl QueryPlanner<'_> {
    /// Plans a set operation, whose columns have the left side's names and the sides' common types.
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
            let names = names_of_either(&left.fields, &right.fields);
            left = self.with_columns(left, &names)?;
            right = self.with_columns(right, &names)?;
        }
        let fields = self.common_fields(&left.fields, operator, &right.fields)?;
        let symbols: Vec<_> = fields.iter().map(|field| field.symbol.clone()).collect();

        let duplicates = match quantifier {
            SetQuantifier::All | SetQuantifier::AllByName => Duplicates::Kept,
            _ => Duplicates::Removed,
        };
        let context = operator.to_string();
        let plan = if operator == SetOperator::Union {
            let all_rows = nodes::union(vec![
                left.project_as(&symbols)?,
                right.project_as(&symbols)?,
            ])?;
            match duplicates {
                Duplicates::Kept => all_rows,
                Duplicates::Removed => nodes::distinct(as_keys(all_rows, &symbols, &context)?)?,
            }
        } else {
            let right_symbols: Vec<_> = symbols
                .iter()
                .map(|symbol| self.new_symbol("column", &symbol.data_type))
                .collect();
            let left = as_keys(left.project_as(&symbols)?, &symbols, &context)?;
            let right = as_keys(right.project_as(&right_symbols)?, &right_symbols, &context)?;
            self.intersect_or_except(left, operator, duplicates, right)?
        };
        Ok(RelationPlan { plan, fields })
    }

    /// Names a new column for each pair of fields, and fails unless all pairs have a common type.
    fn common_fields(
        &self,
        left: &[ScopeField],
        operator: SetOperator,
        right: &[ScopeField],
    ) -> Result<Vec<ScopeField>> {
        if left.len() != right.len() {
            let detail = format!(
                "the sides of {operator} have {} and {} columns",
                left.len(),
                right.len()
            );
            return Err(PlanError::mistake(detail, "Give both the same columns."));
        }

        let mut fields = Vec::new();
        for (left, right) in left.iter().zip(right) {
            let context = format!("the column {} of {operator}", left.name);
            let types = [&left.symbol.data_type, &right.symbol.data_type];
            let common = common_type(types.into_iter(), &context)?;
            fields.push(ScopeField::new(
                &left.name,
                self.new_symbol("column", &common),
            ));
        }
        Ok(fields)
    }

    /// Keeps the left rows that are, or are not, among the right ones. Where duplicates are kept, a
    /// row's nth copy needs an nth match.
    fn intersect_or_except(
        &self,
        left: LogicalPlan,
        operator: SetOperator,
        duplicates: Duplicates,
        right: LogicalPlan,
    ) -> Result<LogicalPlan> {
        let join_type = if operator == SetOperator::Intersect {
            JoinType::LeftSemi
        } else {
            JoinType::LeftAnti
        };
        let mut conditions: Vec<_> = nodes::columns(&left)
            .into_iter()
            .zip(nodes::columns(&right))
            .map(|(left, right)| is_not_distinct(left, right))
            .collect();

        match duplicates {
            Duplicates::Kept => {
                let number_copies = |side: LogicalPlan| {
                    let all_columns = side.schema().columns();
                    self.add_row_numbers(side, &all_columns, Vec::new())
                };
                let left = number_copies(left)?;
                let right = number_copies(right)?;
                conditions.push(is_not_distinct(left.row_number, right.row_number));
                nodes::join(left.plan, right.plan, join_type, conditions)
            }
            Duplicates::Removed => {
                nodes::join(nodes::distinct(left)?, right, join_type, conditions)
            }
        }
    }

    /// Gives the relation these fields, in this order. One that it lacks is null.
    fn with_columns(&self, relation: RelationPlan, names: &[String]) -> Result<RelationPlan> {
        let missing = self.new_symbol("missing", &SqlType::Unknown);
        let field_named = |name: &String| match relation
            .fields
            .iter()
            .find(|field| is_same_name(&field.name, name))
        {
            Some(field) => field.clone(),
            None => ScopeField::new(name, missing.clone()),
        };
        let fields = names.iter().map(field_named).collect();

        let null = TypedExpr::null(&SqlType::Unknown)?;
        let plan = nodes::extend(relation.plan, vec![missing.defined_as(null.expr)])?;
        Ok(RelationPlan { plan, fields })
    }
}

/// Returns the names of the left fields, and then those of the right that the left lacks.
fn names_of_either(left: &[ScopeField], right: &[ScopeField]) -> Vec<String> {
    let is_on_left = |name: &str| left.iter().any(|field| is_same_name(&field.name, name));
    let only_on_right = right.iter().filter(|field| !is_on_left(&field.name));
    left.iter()
        .chain(only_on_right)
        .map(|field| field.name.clone())
        .collect()
}

fn is_not_distinct(left: Expr, right: Expr) -> Expr {
    binary_expr(left, Operator::IsNotDistinctFrom, right)
}

/// Makes each column a [key](TypedExpr::into_key), under the same name.
fn as_keys(plan: LogicalPlan, symbols: &[Symbol], context: &str) -> Result<LogicalPlan> {
    let to_key = |symbol: &Symbol| Ok(symbol.defined_as(symbol.typed().into_key(context)?.expr));
    nodes::project(plan, symbols.iter().map(to_key).collect::<Result<_>>()?)
}
