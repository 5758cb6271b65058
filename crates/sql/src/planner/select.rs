//! Plans one `SELECT`, with the `ORDER BY` and `LIMIT` that follow it.

use datafusion::common::Column;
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
    /// Plans the clauses in the order in which SQL evaluates them.
    ///
    /// The expressions after `GROUP BY` are all planned before the groups' node is made, as each
    /// may add an aggregate to it.
    pub(super) fn plan_select(
        &'a self,
        select: &'a ast::Select,
        order_and_limit: &OrderAndLimit,
        outer: &Scope,
    ) -> Result<RelationPlan> {
        refuse_other_clauses(select)?;
        let RelationPlan {
            mut plan,
            fields: input_fields,
        } = self.plan_from(&select.from, outer)?;
        let input_scope = outer.with_fields(input_fields.clone());
        if let Some(condition) = &select.selection {
            plan = self.plan_filter(plan, condition, "WHERE", &input_scope)?;
        }
        let items = self.expand_select_items(select, &input_fields, &input_scope)?;

        let grouping = if self.is_grouped(select, &items, order_and_limit) {
            Some(self.plan_group_by(select, &items, &input_scope)?)
        } else {
            None
        };
        let visible_fields = match &grouping {
            Some(grouping) => grouping.grouped_fields(&input_fields),
            None => input_fields,
        };
        let scope = outer.with_fields(visible_fields.clone());

        let mut clause = ClausePlanner {
            grouping,
            select_items: &select.projection,
            ..ClausePlanner::new(self, "HAVING")
        };
        let having = match &select.having {
            Some(condition) => clause.plan_conjuncts(condition, &scope)?,
            None => Vec::new(),
        };
        let having_steps = std::mem::take(&mut clause.steps);

        clause.name = "SELECT";
        clause.windows = Some(&select.named_window);
        clause.select_items = &[];
        let values: Vec<_> = items
            .iter()
            .map(|item| clause.plan_item(item, &scope))
            .collect::<Result<_>>()?;
        let item_steps = std::mem::take(&mut clause.steps);
        let is_distinct = select.distinct == Some(Distinct::Distinct);
        let mut output_fields = Vec::new();
        for (item, mut value) in items.iter().zip(values) {
            if is_distinct {
                value = value.into_key("DISTINCT")?;
            }
            output_fields.push(ScopeField::new(&item.name, clause.column_for(value)));
        }

        clause.name = "QUALIFY";
        let mut qualify = Vec::new();
        if let Some(condition) = &select.qualify {
            let scope = outer
                .with_fields(output_fields.clone())
                .with_fields(visible_fields);
            qualify.push(clause.plan_condition(condition, &scope, "QUALIFY")?.expr);
        }

        clause.name = "ORDER BY";
        let output = SelectOutput {
            items: &items,
            fields: &output_fields,
            item_scope: &scope,
        };
        let sort_keys = if is_distinct {
            Vec::new()
        } else {
            output.plan_order_by(&mut clause, order_and_limit.order_by, &scope)?
        };
        let distinct_on = plan_distinct_on(select, &output, &mut clause)?;

        if let Some(grouping) = clause.grouping {
            plan = grouping.apply(self, plan)?;
            plan = self.filter_with_steps(plan, having_steps, having)?;
        }
        plan = self.apply_steps(plan, item_steps)?;
        plan = self.apply_steps(plan, clause.steps)?;
        plan = nodes::filter(plan, qualify)?;

        if is_distinct {
            plan = nodes::keep(plan, output_fields.iter().map(|field| &field.symbol))?;
            plan = nodes::distinct(plan)?;
            return self.sort_and_limit(plan, &output, order_and_limit, outer);
        }
        if !distinct_on.is_empty() {
            let numbered = self.add_row_numbers(plan, &distinct_on, sort_keys.clone())?;
            plan = nodes::filter(numbered.plan, vec![numbered.row_number.eq(lit(1_u64))])?;
        }
        order_and_limit.apply(plan, sort_keys, output_fields)
    }

    /// Returns whether the query has `GROUP BY` or `HAVING`, or calls an aggregate after them.
    fn is_grouped(
        &self,
        select: &ast::Select,
        items: &[OutputItem],
        order_and_limit: &OrderAndLimit,
    ) -> bool {
        select.group_by != GroupByExpr::Expressions(Vec::new(), Vec::new())
            || select.having.is_some()
            || items
                .iter()
                .filter_map(OutputItem::syntax)
                .chain(&select.qualify)
                .chain(order_and_limit.order_by.iter().map(|key| &key.expr))
                .any(|expr| self.has_aggregate(expr))
    }

    /// Keeps the rows of `input` that meet the condition of a `WHERE` or an `ON`.
    pub(super) fn plan_filter(
        &self,
        input: LogicalPlan,
        condition: &ast::Expr,
        clause_name: &'static str,
        scope: &Scope,
    ) -> Result<LogicalPlan> {
        let mut clause = ClausePlanner::new(self, clause_name);
        let conditions = clause.plan_conjuncts(condition, scope)?;
        self.filter_with_steps(input, clause.steps, conditions)
    }

    /// The conditions that need no step come first, and so spare the subqueries their rows.
    fn filter_with_steps(
        &self,
        input: LogicalPlan,
        steps: Vec<PlanStep>,
        conditions: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let can_come_first = |condition: &Expr| {
            let mut columns = condition.column_refs().into_iter();
            columns.all(|column| input.schema().has_column(column)) && !condition.is_volatile()
        };
        let (before_steps, after_steps) = conditions.into_iter().partition(can_come_first);

        let plan = nodes::filter(input, before_steps)?;
        let plan = self.apply_steps(plan, steps)?;
        nodes::filter(plan, after_steps)
    }
}

/// Returns the columns that hold the keys of `DISTINCT ON`. Without that clause there are none.
fn plan_distinct_on(
    select: &ast::Select,
    output: &SelectOutput,
    clause: &mut ClausePlanner,
) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    if let Some(Distinct::On(keys)) = &select.distinct {
        for key in keys {
            let value = output.key_column(clause, key, output.item_scope)?.typed();
            columns.push(clause.column_for(value.into_key("DISTINCT ON")?).column);
        }
    }
    Ok(columns)
}

/// Fails if the query has a clause of another dialect's, which would otherwise be ignored.
fn refuse_other_clauses(select: &ast::Select) -> Result<()> {
    let refuse =
        |form, remedy| Err(PlanError::unsupported(form, remedy).at(select.select_token.0.span));
    if !select.lateral_views.is_empty() {
        return refuse("LATERAL VIEW", "Write CROSS JOIN UNNEST(tags) AS u(tag).");
    }
    if select.top.is_some() {
        return refuse("TOP", "Write LIMIT at the end.");
    }
    if select.into.is_some() {
        return refuse(
            "SELECT INTO",
            "Write CREATE TABLE … AS SELECT, with writing turned on.",
        );
    }
    if !select.sort_by.is_empty()
        || !select.cluster_by.is_empty()
        || !select.distribute_by.is_empty()
    {
        return refuse("SORT BY, CLUSTER BY or DISTRIBUTE BY", "Write ORDER BY.");
    }
    if select.prewhere.is_some()
        || !select.connect_by.is_empty()
        || select.exclude.is_some()
        || select.value_table_mode.is_some()
    {
        return refuse("this form of SELECT", "Write it in Trino's SQL.");
    }
    Ok(())
}
