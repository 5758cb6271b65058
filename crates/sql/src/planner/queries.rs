//! A whole query: its `WITH`, its body, and the `ORDER BY` and `LIMIT` at its end.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Field as ArrowField, Schema};
use datafusion::catalog::cte_worktable::CteWorkTable;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, SortExpr};
use icesonde_functions::{SqlType, SqlValue, encode};
use sqlparser::ast;
use sqlparser::ast::{LimitClause, OrderByKind, SetExpr, SetOperator, SetQuantifier, Spanned};

use super::expressions::ClausePlanner;
use super::from::aliased;
use super::scope::{Cte, RelationPlan, Scope, ScopeField, Symbol};
use super::select::SelectOutput;
use super::typed::{TypedExpr, common_type};
use super::{PlanError, QueryPlanner, Result, nodes};

/// What follows a query's body.
#[derive(Default)]
pub struct OrderAndLimit<'a> {
    pub order: &'a [ast::OrderByExpr],
    skip: i64,
    fetch: Option<i64>,
}

impl OrderAndLimit<'_> {
    /// `order` is [`Self::order`] over the plan's columns.
    pub(crate) fn apply(
        &self,
        plan: LogicalPlan,
        order: Vec<SortExpr>,
        fields: Vec<ScopeField>,
    ) -> Result<RelationPlan> {
        let plan = nodes::limit(nodes::sort(plan, order), self.skip, self.fetch);
        Ok(RelationPlan {
            plan: nodes::keep(plan, fields.iter().map(|field| &field.symbol))?,
            fields,
        })
    }
}

impl QueryPlanner<'_> {
    /// The plan has the columns of the fields, and no others.
    pub(super) fn plan_query(&self, query: &ast::Query, outer: &Scope) -> Result<RelationPlan> {
        let mut scope = outer.clone();
        for (with, definition) in query
            .with
            .iter()
            .flat_map(|with| with.cte_tables.iter().map(move |cte| (with, cte)))
        {
            let cte = Cte::Query {
                definition: definition.clone().into(),
                is_recursive: with.recursive,
                scope: scope.clone(),
            };
            scope = scope.with_cte(&definition.alias.name.value, Rc::new(cte));
        }
        self.plan_body(&query.body, &self.plan_order_and_limit(query)?, &scope)
    }

    pub(super) fn plan_body(
        &self,
        body: &SetExpr,
        ending: &OrderAndLimit,
        scope: &Scope,
    ) -> Result<RelationPlan> {
        self.count_relation()?;
        let RelationPlan { plan, fields } = match body {
            SetExpr::Select(select) => return self.plan_select(select, ending, scope),
            SetExpr::Query(query) => self.plan_query(query, scope)?,
            SetExpr::Values(values) => self.plan_values(values, scope)?,
            SetExpr::SetOperation {
                left,
                op,
                set_quantifier,
                right,
            } => self.plan_set_operation(left, *op, *set_quantifier, right, scope)?,
            _ => {
                return Err(PlanError::unsupported(
                    "this kind of query",
                    "Start it with SELECT or VALUES.",
                ));
            }
        };
        self.sort_and_limit(
            plan,
            &SelectOutput {
                items: &[],
                outputs: &fields,
                scope,
            },
            ending,
            scope,
        )
    }

    fn plan_order_and_limit<'q>(&self, query: &'q ast::Query) -> Result<OrderAndLimit<'q>> {
        if !query.locks.is_empty() || query.for_clause.is_some() {
            return Err(PlanError::unsupported(
                "FOR at the end of a query",
                "Leave it out.",
            ));
        }
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => &keys[..],
            Some(OrderByKind::All(_)) => {
                return Err(PlanError::unsupported(
                    "ORDER BY ALL",
                    "Write ORDER BY 1, 2.",
                ));
            }
            None => &[],
        };
        let (limit, offset) = match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            None => (None, None),
        };
        let fetch = match (&query.fetch, limit) {
            (Some(fetch), None) if !fetch.with_ties && !fetch.percent => Some(
                fetch
                    .quantity
                    .as_ref()
                    .map_or(Ok(1), |count| self.plan_row_count(count))?,
            ),
            (Some(_), _) => {
                return Err(PlanError::unsupported(
                    "this FETCH",
                    "Write LIMIT, or for ties filter on rank() in an outer query.",
                ));
            }
            (None, limit) => limit.map(|count| self.plan_row_count(count)).transpose()?,
        };
        let skip = offset.map_or(Ok(0), |count| self.plan_row_count(count))?;
        // DataFusion adds the two in 32 bits here. No result has that many rows.
        Ok(OrderAndLimit {
            order,
            skip: skip.min(i32::MAX.into()),
            fetch: fetch.filter(|count| *count < i32::MAX.into()),
        })
    }

    fn plan_row_count(&self, expr: &ast::Expr) -> Result<i64> {
        let count = ClausePlanner::new(self, "LIMIT").plan(expr, &Scope::default())?;
        match count.constant().filter(|_| count.data_type.is_integer()) {
            Some(SqlValue::Integer(count @ 0..)) => Ok(count.try_into().unwrap_or(i64::MAX)),
            _ => Err(PlanError::mistake(
                "LIMIT and OFFSET need a whole number that is not negative",
                "Write it as LIMIT 100.",
            )
            .at(expr.span())),
        }
    }

    fn plan_values(&self, values: &ast::Values, scope: &Scope) -> Result<RelationPlan> {
        let mut rows = Vec::new();
        for row in &values.rows {
            let mut clause = ClausePlanner::new(self, "VALUES");
            let mut cells = clause.plan_all(&row.content, scope)?;
            // As in VALUES (ROW(1, 2)), which has two columns.
            if let [
                TypedExpr {
                    data_type: SqlType::Row(fields),
                    ..
                },
            ] = &cells[..]
                && !values.explicit_row
            {
                cells = (0..fields.len())
                    .map(|place| cells[0].clone().field(place))
                    .collect::<Result<_>>()?;
            }
            rows.push((cells, clause.steps));
        }
        let width = rows.first().map_or(0, |(cells, _)| cells.len());
        if width == 0 || rows.iter().any(|(cells, _)| cells.len() != width) {
            return Err(PlanError::mistake(
                "the rows of VALUES differ in length",
                "Give each the same number of values.",
            )
            .at(values.span()));
        }
        let column = |place: usize| {
            TypedExpr::unify(
                rows.iter().map(|(cells, _)| cells[place].clone()).collect(),
                "a column of VALUES",
            )
        };
        let columns: Vec<_> = (0..width).map(column).collect::<Result<_>>()?;
        let array = |cells: &Vec<TypedExpr>| {
            encode(
                cells
                    .iter()
                    .map(TypedExpr::constant)
                    .collect::<Option<_>>()?,
                &cells[0].data_type,
            )
            .ok()
        };
        let plan = match columns.iter().map(array).collect() {
            Some(arrays) => self.scan_arrays(arrays)?,
            None => {
                let symbols: Vec<_> = columns
                    .iter()
                    .map(|cells| self.new_symbol("column", &cells[0].data_type))
                    .collect();
                let row = |(place, (_, steps))| {
                    let cells = symbols.iter().zip(&columns).map(
                        |(symbol, cells): (_, &Vec<TypedExpr>)| {
                            symbol.defined_as(TypedExpr::clone(&cells[place]).expr)
                        },
                    );
                    nodes::project(self.apply_steps(nodes::one_row(), steps)?, cells.collect())
                };
                nodes::union(
                    rows.into_iter()
                        .enumerate()
                        .map(row)
                        .collect::<Result<_>>()?,
                )?
            }
        };
        let field = |(place, (column, cells)): (usize, (_, &Vec<TypedExpr>))| {
            ScopeField::new(
                format!("column{}", place + 1),
                Symbol {
                    column,
                    data_type: cells[0].data_type.clone(),
                },
            )
        };
        let fields = plan
            .schema()
            .columns()
            .into_iter()
            .zip(&columns)
            .enumerate()
            .map(field)
            .collect();
        Ok(RelationPlan { plan, fields })
    }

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
