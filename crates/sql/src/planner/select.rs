//! One `SELECT`, with the `ORDER BY` and `LIMIT` that follow it.

use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr, lit};
use sqlparser::ast;
use sqlparser::ast::{Distinct, GroupByExpr};

use super::expressions::{ClausePlanner, span_of};
use super::grouping::canonical;
use super::queries::OrderAndLimit;
use super::scope::{RelationPlan, Scope, ScopeField, Symbol};
use super::select_items::{OutputItem, by_position};
use super::steps::PlanStep;
use super::windows::sort_key;
use super::{PlanError, QueryPlanner, Result, nodes};

impl<'a> QueryPlanner<'a> {
    /// The rows of `input` that meet a condition.
    pub(super) fn plan_filter(
        &self,
        input: LogicalPlan,
        condition: Option<&ast::Expr>,
        name: &'static str,
        scope: &Scope,
    ) -> Result<LogicalPlan> {
        let mut clause = ClausePlanner::new(self, name);
        let conditions = condition
            .map(|condition| clause.plan_conjuncts(condition, scope))
            .transpose()?;
        self.filter_with_steps(input, clause.steps, conditions.unwrap_or_default())
    }

    /// The conditions that need no step come first, and so spare the subqueries their rows.
    fn filter_with_steps(
        &self,
        input: LogicalPlan,
        steps: Vec<PlanStep>,
        conditions: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let is_ready = |condition: &Expr| {
            condition
                .column_refs()
                .into_iter()
                .all(|column| input.schema().has_column(column))
                && !condition.is_volatile()
        };
        let (early, late) = conditions.into_iter().partition(is_ready);
        nodes::filter(self.apply_steps(nodes::filter(input, early)?, steps)?, late)
    }

    pub(super) fn plan_select(
        &'a self,
        select: &'a ast::Select,
        ending: &OrderAndLimit,
        outer: &Scope,
    ) -> Result<RelationPlan> {
        refuse_other_clauses(select)?;
        let RelationPlan { plan, fields } = self.plan_from(&select.from, outer)?;
        let input_scope = outer.with_fields(fields.clone());
        let mut plan = self.plan_filter(plan, select.selection.as_ref(), "WHERE", &input_scope)?;
        let items = self.expand_select_items(select, &fields, &input_scope)?;

        let is_grouped = select.group_by != GroupByExpr::Expressions(Vec::new(), Vec::new())
            || select.having.is_some()
            || items
                .iter()
                .filter_map(OutputItem::syntax)
                .chain(&select.qualify)
                .any(|expr| self.has_aggregate(expr))
            || ending.order.iter().any(|key| self.has_aggregate(&key.expr));
        let grouping = is_grouped
            .then(|| self.plan_group_by(select, &items, &input_scope))
            .transpose()?;
        let scope = grouping.as_ref().map_or(input_scope, |grouping| {
            outer.with_fields(grouping.grouped_fields(&fields))
        });

        let mut clause = ClausePlanner {
            grouping,
            select_items: &select.projection,
            ..ClausePlanner::new(self, "HAVING")
        };
        let having = select
            .having
            .as_ref()
            .map(|having| clause.plan_conjuncts(having, &scope))
            .transpose()?;
        let having_steps = std::mem::take(&mut clause.steps);

        clause = ClausePlanner {
            name: "SELECT",
            windows: Some(&select.named_window),
            select_items: &[],
            ..clause
        };
        let values: Vec<_> = items
            .iter()
            .map(|item| clause.plan_item(item, &scope))
            .collect::<Result<_>>()?;
        let item_steps = std::mem::take(&mut clause.steps);
        let is_distinct = select.distinct == Some(Distinct::Distinct);
        let mut outputs = Vec::new();
        for (item, value) in items.iter().zip(values) {
            let value = if is_distinct {
                value.into_key("DISTINCT")?
            } else {
                value
            };
            outputs.push(ScopeField::new(&item.name, clause.column_for(value)));
        }

        clause.name = "QUALIFY";
        let qualify_scope = outer.with_fields(outputs.clone()).with_fields(
            clause
                .grouping
                .as_ref()
                .map_or(fields.clone(), |grouping| grouping.grouped_fields(&fields)),
        );
        let qualify = select
            .qualify
            .as_ref()
            .map(|qualify| clause.plan_condition(qualify, &qualify_scope, "QUALIFY"))
            .transpose()?;

        clause.name = "ORDER BY";
        let selected = SelectOutput {
            items: &items,
            outputs: &outputs,
            scope: &scope,
        };
        let order = if is_distinct {
            Vec::new()
        } else {
            selected.plan_order_by(&mut clause, ending.order, &scope)?
        };
        let mut distinct_on = Vec::new();
        if let Some(Distinct::On(keys)) = &select.distinct {
            for key in keys {
                let key = selected
                    .key_column(&mut clause, key, &scope)?
                    .typed()
                    .into_key("DISTINCT ON")?;
                distinct_on.push(clause.column_for(key).column);
            }
        }

        if let Some(grouping) = clause.grouping {
            plan = self.filter_with_steps(
                grouping.apply(self, plan)?,
                having_steps,
                having.unwrap_or_default(),
            )?;
        }
        plan = self.apply_steps(self.apply_steps(plan, item_steps)?, clause.steps)?;
        plan = nodes::filter(
            plan,
            Vec::from_iter(qualify.map(|condition| condition.expr)),
        )?;
        if is_distinct {
            let plan = nodes::distinct(nodes::keep(
                plan,
                outputs.iter().map(|field| &field.symbol),
            )?)?;
            return self.sort_and_limit(plan, &selected, ending, outer);
        }
        if !distinct_on.is_empty() {
            let (numbered, number) = self.add_row_numbers(plan, &distinct_on, order.clone())?;
            plan = nodes::filter(numbered, vec![number.eq(lit(1_u64))])?;
        }
        ending.apply(plan, order, outputs)
    }

    /// Sorts and limits rows of which only the selected columns are left.
    pub(super) fn sort_and_limit(
        &self,
        plan: LogicalPlan,
        selected: &SelectOutput,
        ending: &OrderAndLimit,
        outer: &Scope,
    ) -> Result<RelationPlan> {
        let mut clause = ClausePlanner {
            windows: Some(&[]),
            ..ClausePlanner::new(self, "ORDER BY")
        };
        let order = selected.plan_order_by(&mut clause, ending.order, outer)?;
        ending.apply(
            self.apply_steps(plan, clause.steps)?,
            order,
            selected.outputs.to_vec(),
        )
    }
}

/// The result of a `SELECT`, as `ORDER BY` sees it.
pub struct SelectOutput<'a> {
    pub items: &'a [OutputItem],
    pub outputs: &'a [ScopeField],
    /// That of the items.
    pub scope: &'a Scope,
}

impl SelectOutput<'_> {
    fn plan_order_by(
        &self,
        clause: &mut ClausePlanner,
        keys: &[ast::OrderByExpr],
        rest: &Scope,
    ) -> Result<Vec<SortExpr>> {
        let mut sorted = Vec::new();
        for (place, key) in keys.iter().enumerate() {
            let value = self.key_column(clause, &key.expr, rest)?.typed();
            let value = value
                .require_order("ORDER BY")
                .map_err(|failure| failure.at(span_of(&key.expr)))?;
            // Between -0 and 0, the next key decides.
            let value = if place + 1 < keys.len() {
                value.into_key("ORDER BY")?
            } else {
                value
            };
            sorted.push(sort_key(clause.column_for(value).expr(), &key.options));
        }
        Ok(sorted)
    }

    /// A key is a position, or an expression in which the result's names come before those of `rest`.
    fn key_column(
        &self,
        clause: &mut ClausePlanner,
        key: &ast::Expr,
        rest: &Scope,
    ) -> Result<Symbol> {
        if let Some(output) = by_position(key, self.outputs, "ORDER BY")? {
            return Ok(output.symbol.clone());
        }
        // An item that is written again is not computed again, and is known even after DISTINCT.
        let wanted = canonical(key, &self.scope.with_fields(self.outputs.to_vec()));
        if let Some(place) = self
            .items
            .iter()
            .position(|item| item.canonical(self.scope) == wanted)
        {
            return Ok(self.outputs[place].symbol.clone());
        }
        let value = clause
            .plan(key, &rest.with_fields(self.outputs.to_vec()))
            .map_err(|failure| match key {
                ast::Expr::Identifier(name)
                    if matches!(self.scope.find(std::slice::from_ref(name)), Ok(Some(_)))
                        && matches!(rest.find(std::slice::from_ref(name)), Ok(None)) =>
                {
                    PlanError::mistake(
                        format!(
                            "after DISTINCT, ORDER BY cannot use {name}, which is not selected"
                        ),
                        "Select it too, or use GROUP BY with min or max.",
                    )
                    .at(name.span)
                }
                _ => failure,
            })?;
        Ok(clause.column_for(value))
    }
}

fn refuse_other_clauses(select: &ast::Select) -> Result<()> {
    let (form, remedy) = if !select.lateral_views.is_empty() {
        ("LATERAL VIEW", "Write CROSS JOIN UNNEST(tags) AS u(tag).")
    } else if select.top.is_some() {
        ("TOP", "Write LIMIT at the end.")
    } else if select.into.is_some() {
        (
            "SELECT INTO",
            "Write CREATE TABLE … AS SELECT, with writing turned on.",
        )
    } else if !(select.sort_by.is_empty()
        && select.cluster_by.is_empty()
        && select.distribute_by.is_empty())
    {
        ("SORT BY, CLUSTER BY or DISTRIBUTE BY", "Write ORDER BY.")
    } else if select.prewhere.is_some()
        || !select.connect_by.is_empty()
        || select.exclude.is_some()
        || select.value_table_mode.is_some()
    {
        ("this form of SELECT", "Write it in Trino's SQL.")
    } else {
        return Ok(());
    };
    Err(PlanError::unsupported(form, remedy).at(select.select_token.0.span))
}
