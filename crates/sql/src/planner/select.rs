//! One `SELECT`, with the `ORDER BY` and `LIMIT` that follow it.

use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use sqlparser::ast;
use sqlparser::ast::{Distinct, GroupByExpr};

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::nodes;
use super::order_by::{OrderAndLimit, SelectOutput};
use super::query_planner::QueryPlanner;
use super::scope::{RelationPlan, Scope, ScopeField};
use super::select_items::OutputItem;
use super::steps::PlanStep;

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
