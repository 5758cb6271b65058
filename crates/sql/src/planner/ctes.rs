//! Plans the uses of the CTEs that `WITH` defines, recursive ones included.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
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

/// What each planning of a recursive CTE's second part needs.
struct RecursiveTerm<'a> {
    /// The part after `UNION`.
    body: &'a SetExpr,
    scope: &'a Scope,
    cte_name: &'a str,
    /// The name of the table in which DataFusion keeps the rows of the step before.
    work_table_name: &'a str,
    /// The fields of the part before `UNION`, which give the CTE's columns their names.
    anchor_fields: &'a [ScopeField],
}

impl QueryPlanner<'_> {
    /// Plans one use of a CTE. Each use gets a plan and column names of its own.
    pub(super) fn plan_cte(&self, cte: &Cte) -> Result<RelationPlan> {
        match cte {
            Cte::LastStep { rows, is_used } => {
                if is_used.replace(true) {
                    return Err(PlanError::mistake(
                        "a recursive CTE names itself twice",
                        "Name it once.",
                    ));
                }
                Ok(RelationPlan {
                    plan: rows.plan.clone(),
                    fields: rows.fields.clone(),
                })
            }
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
                let relation = self.plan_query(&definition.query, scope)?;
                aliased(relation, Some(&definition.alias))
            }
        }
    }

    /// Returns `None` unless the CTE is a union whose second part names it.
    fn plan_recursive_cte(
        &self,
        definition: &ast::Cte,
        scope: &Scope,
    ) -> Result<Option<RelationPlan>> {
        let query = &definition.query;
        let SetExpr::SetOperation {
            left,
            op: SetOperator::Union,
            set_quantifier,
            right,
        } = &*query.body
        else {
            return Ok(None);
        };
        let anchor = self.plan_body(left, &OrderAndLimit::default(), scope)?;
        let anchor = aliased(anchor, Some(&definition.alias))?;
        let work_table_name = self.unique_name(&definition.alias.name.value);
        let term = RecursiveTerm {
            body: right,
            scope,
            cte_name: &definition.alias.name.value,
            work_table_name: &work_table_name,
            anchor_fields: &anchor.fields,
        };

        // The step is planned over the anchor's types first, to learn how wide the columns must be.
        let anchor_types: Vec<_> = anchor
            .fields
            .iter()
            .map(|field| field.symbol.data_type.clone())
            .collect();
        let Some(first_step) = self.plan_recursive_step(&term, &anchor_types)? else {
            return Ok(None);
        };
        if first_step.fields.len() != anchor_types.len()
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
        let mut types = Vec::new();
        for (anchor_type, field) in anchor_types.iter().zip(&first_step.fields) {
            let both = [anchor_type, &field.symbol.data_type];
            types.push(common_type(both.into_iter(), "a recursive CTE")?);
        }

        let step = self
            .plan_recursive_step(&term, &types)?
            .unwrap_or(first_step);
        let adds_digits = step
            .fields
            .iter()
            .zip(&types)
            .any(|(field, data_type)| field.symbol.data_type.scale() > data_type.scale());
        if adds_digits {
            return Err(PlanError::mistake(
                "each step of the recursive CTE adds digits to a column",
                "Cast that column to one type in both parts.",
            ));
        }

        let symbols: Vec<_> = types
            .iter()
            .map(|data_type| self.new_symbol("column", data_type))
            .collect();
        let fields = with_symbols(&anchor.fields, &symbols);
        let is_distinct = *set_quantifier != SetQuantifier::All;
        let plan = LogicalPlanBuilder::new(anchor.project_as(&symbols)?)
            .to_recursive_query(work_table_name, step.project_as(&symbols)?, is_distinct)?
            .build()?;
        Ok(Some(RelationPlan { plan, fields }))
    }

    /// Plans the second part over rows of these types. It returns `None` if that part does not name
    /// the CTE.
    fn plan_recursive_step(
        &self,
        term: &RecursiveTerm,
        types: &[SqlType],
    ) -> Result<Option<RelationPlan>> {
        let arrow_fields: Vec<_> = types
            .iter()
            .map(|data_type| Field::new(self.unique_name("column"), data_type.to_arrow(), true))
            .collect();
        let work_table = CteWorkTable::new(term.work_table_name, Schema::new(arrow_fields).into());
        let plan = self.scan(term.work_table_name, Arc::new(work_table))?;
        let symbols: Vec<_> = plan
            .schema()
            .columns()
            .into_iter()
            .zip(types.iter().cloned())
            .map(|(column, data_type)| Symbol { column, data_type })
            .collect();
        let fields = with_symbols(term.anchor_fields, &symbols);
        let last_step = Rc::new(Cte::LastStep {
            rows: RelationPlan { plan, fields },
            is_used: Cell::new(false),
        });

        let scope = term.scope.with_cte(term.cte_name, last_step.clone());
        let step = self.plan_body(term.body, &OrderAndLimit::default(), &scope)?;
        let names_cte = matches!(&*last_step, Cte::LastStep { is_used, .. } if is_used.get());
        Ok(names_cte.then_some(step))
    }
}

/// Returns the same names for other columns.
fn with_symbols(fields: &[ScopeField], symbols: &[Symbol]) -> Vec<ScopeField> {
    fields
        .iter()
        .zip(symbols)
        .map(|(field, symbol)| ScopeField {
            symbol: symbol.clone(),
            ..field.clone()
        })
        .collect()
}
