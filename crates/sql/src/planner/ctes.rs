//! The CTEs that `WITH` defines.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field as ArrowField, Schema};
use datafusion::catalog::cte_worktable::CteWorkTable;
use datafusion::logical_expr::LogicalPlanBuilder;
use icesonde_functions::SqlType;
use sqlparser::ast;
use sqlparser::ast::{SetExpr, SetOperator, SetQuantifier};

use super::error::{PlanError, Result};
use super::from::aliased;
use super::operations::common_type;
use super::order_by::OrderAndLimit;
use super::query_planner::QueryPlanner;
use super::scope::{Cte, RelationPlan, Scope, ScopeField};
use super::symbol::Symbol;

impl QueryPlanner<'_> {
    pub(super) fn plan_cte(&self, cte: &Cte) -> Result<RelationPlan> {
        match cte {
            Cte::LastStep { is_used, .. } if is_used.replace(true) => Err(PlanError::mistake(
                "a recursive CTE names itself twice",
                "Name it once.",
            )),
            Cte::LastStep { rows, .. } => Ok(RelationPlan {
                plan: rows.plan.clone(),
                fields: rows.fields.clone(),
            }),
            Cte::Query {
                definition,
                is_recursive,
                scope,
            } => {
                if *is_recursive
                    && let Some(relation) = self.plan_recursive_cte(definition, scope)?
                {
                    return Ok(relation);
                }
                aliased(
                    self.plan_query(&definition.query, scope)?,
                    Some(&definition.alias),
                )
            }
        }
    }

    /// `None` if the CTE is no union whose second part names it.
    fn plan_recursive_cte(
        &self,
        definition: &ast::Cte,
        scope: &Scope,
    ) -> Result<Option<RelationPlan>> {
        let SetExpr::SetOperation {
            left,
            op: SetOperator::Union,
            set_quantifier,
            right,
        } = &*definition.query.body
        else {
            return Ok(None);
        };
        let first = aliased(
            self.plan_body(left, &OrderAndLimit::default(), scope)?,
            Some(&definition.alias),
        )?;
        let name = self.unique_name(&definition.alias.name.value);
        let step_over = |types: &[SqlType]| {
            let schema =
                Schema::new(Vec::from_iter(types.iter().map(|own| {
                    ArrowField::new(self.unique_name("column"), own.to_arrow(), true)
                })));
            let plan = self.scan(&name, Arc::new(CteWorkTable::new(&name, schema.into())))?;
            let columns = plan
                .schema()
                .columns()
                .into_iter()
                .zip(types.iter().cloned());
            let fields = first
                .fields
                .iter()
                .zip(columns)
                .map(|(field, (column, data_type))| ScopeField {
                    symbol: Symbol { column, data_type },
                    ..field.clone()
                });
            let last_step = Rc::new(Cte::LastStep {
                rows: RelationPlan {
                    fields: fields.collect(),
                    plan,
                },
                is_used: Cell::new(false),
            });
            let step = self.plan_body(
                right,
                &OrderAndLimit::default(),
                &scope.with_cte(&definition.alias.name.value, last_step.clone()),
            )?;
            Result::Ok(
                matches!(&*last_step, Cte::LastStep { is_used, .. } if is_used.get())
                    .then_some(step),
            )
        };
        let first_types: Vec<_> = first
            .fields
            .iter()
            .map(|field| field.symbol.data_type.clone())
            .collect();
        let Some(step) = step_over(&first_types)? else {
            return Ok(None);
        };
        let query = &definition.query;
        if step.fields.len() != first_types.len()
            || query.with.is_some()
            || query.order_by.is_some()
            || query.limit_clause.is_some()
            || query.fetch.is_some()
        {
            return Err(PlanError::mistake(
                "a recursive CTE is a plain union of two parts with the same columns",
                "Sort and limit it where it is used.",
            ));
        }
        let widened = |(own, field): (&SqlType, &ScopeField)| {
            common_type(
                [own, &field.symbol.data_type].into_iter(),
                "a recursive CTE",
            )
        };
        let types: Vec<_> = first_types
            .iter()
            .zip(&step.fields)
            .map(widened)
            .collect::<Result<_>>()?;
        let step = step_over(&types)?.unwrap_or(step);
        if step
            .fields
            .iter()
            .zip(&types)
            .any(|(field, own)| field.symbol.data_type.scale() > own.scale())
        {
            return Err(PlanError::mistake(
                "each step of the recursive CTE adds digits to a column",
                "Cast that column to one type in both parts.",
            ));
        }
        let symbols: Vec<_> = types
            .iter()
            .map(|own| self.new_symbol("column", own))
            .collect();
        let fields = first
            .fields
            .iter()
            .zip(&symbols)
            .map(|(field, symbol)| ScopeField {
                symbol: symbol.clone(),
                ..field.clone()
            })
            .collect();
        let is_distinct = *set_quantifier != SetQuantifier::All;
        let plan = LogicalPlanBuilder::new(first.project_as(&symbols)?).to_recursive_query(
            name,
            step.project_as(&symbols)?,
            is_distinct,
        )?;
        Ok(Some(RelationPlan {
            plan: plan.build()?,
            fields,
        }))
    }
}
