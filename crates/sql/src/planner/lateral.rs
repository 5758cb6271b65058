//! Turns a join whose right side names columns of the left, as a correlated subquery does, into
//! plain joins.
//!
//! A correlated condition is moved up into the join where it can be. A group, a window or a limit
//! on its way is made to work for each value of its equalities apart. Anything else is computed
//! once for each distinct value of the outer columns, and joined back on them. This is the method
//! of Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).

use std::collections::HashMap;

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::builder::unnest_with_options;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Expr, ExprSchemable, FetchType, Filter, JoinType, Limit, LogicalPlan,
    Operator, Projection, SkipType, binary_expr, lit, out_ref_col, when,
};
use icesonde_functions::SqlType;

use super::error::{PlanError, Result};
use super::nodes;
use super::outer_references::{correlated_columns, refers_to, resolve_references};
use super::query_planner::QueryPlanner;
use super::typed::TypedExpr;

/// A plan that no longer names the left side, and the conditions on which the two are to be joined.
struct Decorrelated {
    plan: LogicalPlan,
    conditions: Vec<Expr>,
}

/// The input of a node that is to work on each value of `keys` apart.
struct KeyedInput {
    input: LogicalPlan,
    keys: Vec<Column>,
    /// The node's own expressions, as they read over `input`.
    exprs: Vec<Expr>,
    /// The conditions that match each left row with its own value of the keys.
    conditions: Vec<Expr>,
}

/// The distinct values of the outer columns, and the right side as it reads over them.
struct OuterDomain {
    values: LogicalPlan,
    right: LogicalPlan,
    /// The conditions that match each left row with its own value.
    conditions: Vec<Expr>,
}

impl QueryPlanner<'_> {
    /// Pairs each left row with the rows that the right side gives for it.
    pub(super) fn cross_join_lateral(
        &self,
        left: LogicalPlan,
        right: LogicalPlan,
    ) -> Result<LogicalPlan> {
        if matches!(&right, LogicalPlan::EmptyRelation(empty) if empty.produce_one_row) {
            return Ok(left);
        }
        if correlated_columns(&left, &right).is_empty() {
            return nodes::join(left, right, JoinType::Inner, Vec::new());
        }

        // The join moves below the right side's top node, which then has the left's columns.
        let join_below = |input: &LogicalPlan| self.cross_join_lateral(left.clone(), input.clone());
        match &right {
            LogicalPlan::Projection(node) => {
                let input = join_below(&node.input)?;
                let exprs = resolve_references(&left, &node.expr)?;
                nodes::project(input, [nodes::columns(&left), exprs].concat())
            }
            LogicalPlan::Filter(node) => {
                let input = join_below(&node.input)?;
                nodes::filter(input, resolve_references(&left, [&node.predicate])?)
            }
            LogicalPlan::Unnest(node) => {
                let input = join_below(&node.input)?;
                let arrays = node.exec_columns.clone();
                Ok(unnest_with_options(input, arrays, node.options.clone())?)
            }
            LogicalPlan::Join(node) if node.join_type == JoinType::Full => {
                Err(unsupported_correlation("a FULL JOIN"))
            }
            LogicalPlan::Join(node) => {
                let first = join_below(&node.left)?;
                let second = LogicalPlan::clone(&node.right);
                if node.join_type == JoinType::Inner {
                    return self.cross_join_lateral(first, second);
                }
                let conditions = resolve_references(&left, &node.filter)?;
                self.join_lateral(first, second, node.join_type, conditions)
            }
            LogicalPlan::Aggregate(node) if node.group_expr.is_empty() => {
                self.join_global_aggregate(left, &right, node)
            }
            _ => self.join_lateral(left, right, JoinType::Inner, Vec::new()),
        }
    }

    /// Makes an inner, a left, a semi or an anti join whose right side may name the left's columns.
    pub(super) fn join_lateral(
        &self,
        left: LogicalPlan,
        right: LogicalPlan,
        join_type: JoinType,
        conditions: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let right = self.decorrelate(&left, right)?;
        let conditions = [resolve_references(&left, &right.conditions)?, conditions].concat();
        nodes::join(left, right.plan, join_type, conditions)
    }

    /// Joins `node`, the aggregate with no keys at the top of `right`. It gives a row even for a
    /// left row that nothing matches.
    fn join_global_aggregate(
        &self,
        left: LogicalPlan,
        right: &LogicalPlan,
        node: &Aggregate,
    ) -> Result<LogicalPlan> {
        let keyed = self.keyed_input(&left, right, &node.aggr_expr)?;
        let groups = nodes::aggregate(keyed.input, keyed.keys, keyed.exprs)?;

        // The left join gives a null for no rows, where a count must give 0.
        let mut exprs = nodes::columns(&left);
        for (aggregate, column) in node.aggr_expr.iter().zip(right.schema().columns()) {
            let value = Expr::Column(column.clone());
            let Expr::AggregateFunction(call) = aggregate.clone().unalias() else {
                return Err(unsupported_correlation("this aggregate"));
            };
            let value_for_no_rows = call.func.default_value(&value.get_type(right.schema())?)?;
            if value_for_no_rows.is_null() {
                exprs.push(value);
            } else {
                let value =
                    when(value.clone().is_null(), lit(value_for_no_rows)).otherwise(value)?;
                exprs.push(value.alias(column.name));
            }
        }

        let conditions = resolve_references(&left, &keyed.conditions)?;
        let joined = nodes::join(left, groups, JoinType::Left, conditions)?;
        nodes::project(joined, exprs)
    }

    /// Rewrites `right` so that it names no column of `left`.
    fn decorrelate(&self, left: &LogicalPlan, right: LogicalPlan) -> Result<Decorrelated> {
        if correlated_columns(left, &right).is_empty() {
            return Ok(Decorrelated {
                plan: right,
                conditions: Vec::new(),
            });
        }
        match &right {
            LogicalPlan::Filter(node) => self.decorrelate_filter(left, node),
            LogicalPlan::Projection(node)
                if !node.expr.iter().any(|expr| refers_to(left, expr)) =>
            {
                self.decorrelate_projection(left, node)
            }
            // A join does not keep the order. A limit over the sort has already taken its keys.
            LogicalPlan::Sort(node) => self.decorrelate(left, LogicalPlan::clone(&node.input)),
            LogicalPlan::Aggregate(node) if !node.group_expr.is_empty() => {
                self.decorrelate_aggregate(left, &right, node)
            }
            LogicalPlan::Window(node) => {
                let keyed = self.keyed_input(left, &right, &node.window_expr)?;
                let mut plan = keyed.input;
                for function in keyed.exprs {
                    plan = nodes::window(plan, nodes::with_partition_keys(function, &keyed.keys)?)?;
                }
                let conditions = keyed.conditions;
                Ok(Decorrelated { plan, conditions })
            }
            LogicalPlan::Limit(node) => self.decorrelate_limit(left, &right, node),
            LogicalPlan::Union(_) => self.decorrelate_union(left, &right),
            LogicalPlan::Projection(_)
            | LogicalPlan::Unnest(_)
            | LogicalPlan::Join(_)
            | LogicalPlan::Aggregate(_) => {
                let domain = self.outer_domain(left, &right)?;
                Ok(Decorrelated {
                    plan: self.cross_join_lateral(domain.values, domain.right)?,
                    conditions: domain.conditions,
                })
            }
            _ => Err(unsupported_correlation("a recursive CTE")),
        }
    }

    /// Moves the conditions that name the left side up into the join.
    fn decorrelate_filter(&self, left: &LogicalPlan, node: &Filter) -> Result<Decorrelated> {
        let input = self.decorrelate(left, LogicalPlan::clone(&node.input))?;
        let (moved, kept): (Vec<_>, Vec<_>) = split_conjunction(&node.predicate)
            .into_iter()
            .cloned()
            .partition(|condition| refers_to(left, condition));
        Ok(Decorrelated {
            plan: nodes::filter(input.plan, kept)?,
            conditions: [input.conditions, moved].concat(),
        })
    }

    /// Makes a projection pass on the columns that the join's conditions need.
    fn decorrelate_projection(
        &self,
        left: &LogicalPlan,
        node: &Projection,
    ) -> Result<Decorrelated> {
        let input = self.decorrelate(left, LogicalPlan::clone(&node.input))?;
        let dropped = input
            .conditions
            .iter()
            .flat_map(Expr::column_refs)
            .filter(|column| !node.schema.has_column(column));
        let mut dropped = nodes::without_repeats(dropped);
        dropped.sort();

        let mut exprs = node.expr.clone();
        exprs.extend(dropped.into_iter().map(Expr::Column));
        Ok(Decorrelated {
            plan: nodes::project(input.plan, exprs)?,
            conditions: input.conditions,
        })
    }

    /// Adds the join's keys to those of `node`, the aggregate at the top of `right`.
    fn decorrelate_aggregate(
        &self,
        left: &LogicalPlan,
        right: &LogicalPlan,
        node: &Aggregate,
    ) -> Result<Decorrelated> {
        let keyed = self.keyed_input(left, right, &node.aggr_expr)?;
        let group_keys: Vec<_> = node
            .group_expr
            .iter()
            .map(|key| key.try_as_col().cloned())
            .collect::<Option<_>>()
            .ok_or_else(|| unsupported_correlation("ROLLUP, CUBE or GROUPING SETS"))?;
        let keys = [group_keys, keyed.keys].concat();
        Ok(Decorrelated {
            plan: nodes::aggregate(keyed.input, keys, keyed.exprs)?,
            conditions: keyed.conditions,
        })
    }

    /// Turns `node`, the limit at the top of `right`, into a filter on each key's row numbers.
    fn decorrelate_limit(
        &self,
        left: &LogicalPlan,
        right: &LogicalPlan,
        node: &Limit,
    ) -> Result<Decorrelated> {
        let SkipType::Literal(skip) = node.get_skip_type()? else {
            return Err(unsupported_correlation("this LIMIT"));
        };
        let FetchType::Literal(fetch) = node.get_fetch_type()? else {
            return Err(unsupported_correlation("this LIMIT"));
        };
        let order = match &*node.input {
            LogicalPlan::Sort(sort) => sort.expr.clone(),
            _ => Vec::new(),
        };
        let keyed = self.keyed_input(left, right, &[])?;
        let numbered = self.add_row_numbers(keyed.input, &keyed.keys, order)?;

        let mut bounds = vec![numbered.row_number.clone().gt(lit(skip as u64))];
        if let Some(count) = fetch {
            bounds.push(numbered.row_number.lt_eq(lit(skip as u64 + count as u64)));
        }
        Ok(Decorrelated {
            plan: nodes::filter(numbered.plan, bounds)?,
            conditions: keyed.conditions,
        })
    }

    /// Computes each branch of the union for each distinct value of the outer columns.
    fn decorrelate_union(&self, left: &LogicalPlan, union: &LogicalPlan) -> Result<Decorrelated> {
        let domain = self.outer_domain(left, union)?;
        let mut branches = Vec::new();
        for input in domain.right.inputs() {
            let joined = self.cross_join_lateral(domain.values.clone(), input.clone())?;
            let exprs = [nodes::columns(&domain.values), nodes::columns(input)].concat();
            branches.push(nodes::project(joined, exprs)?);
        }
        Ok(Decorrelated {
            plan: nodes::union(branches)?,
            conditions: domain.conditions,
        })
    }

    /// Decorrelates the one input of `node`. The keys come from its equalities with the left side
    /// if they can, and are else the outer columns. `exprs` are the last of the node's expressions.
    fn keyed_input(
        &self,
        left: &LogicalPlan,
        node: &LogicalPlan,
        exprs: &[Expr],
    ) -> Result<KeyedInput> {
        if !exprs.iter().any(|expr| refers_to(left, expr)) {
            let input = self.decorrelate(left, only_input(node))?;
            if let Some(keyed) = self.key_by_equalities(left, input)? {
                return Ok(KeyedInput {
                    exprs: exprs.to_vec(),
                    ..keyed
                });
            }
        }

        let domain = self.outer_domain(left, node)?;
        let all_exprs = domain.right.expressions();
        let exprs =
            resolve_references(&domain.values, &all_exprs[all_exprs.len() - exprs.len()..])?;
        Ok(KeyedInput {
            keys: domain.values.schema().columns(),
            input: self.cross_join_lateral(domain.values, only_input(&domain.right))?,
            exprs,
            conditions: domain.conditions,
        })
    }

    /// Makes a key of the inner operand of each equality. It returns `None` if there is none, or if
    /// some other condition is random or names both sides.
    fn key_by_equalities(
        &self,
        left: &LogicalPlan,
        input: Decorrelated,
    ) -> Result<Option<KeyedInput>> {
        let mut key_definitions = Vec::new();
        let mut keys = Vec::new();
        let mut conditions = Vec::new();
        for condition in input.conditions {
            if condition.is_volatile() {
                return Ok(None);
            }
            // An outer reference is not a column reference, so this one names only the left side.
            if !condition.any_column_refs() {
                conditions.push(condition);
                continue;
            }
            let Expr::BinaryExpr(BinaryExpr {
                left: mut inner,
                op: op @ (Operator::Eq | Operator::IsNotDistinctFrom),
                right: mut outer,
            }) = condition
            else {
                return Ok(None);
            };
            if !inner.any_column_refs() {
                std::mem::swap(&mut inner, &mut outer);
            }
            if refers_to(left, &inner) || outer.any_column_refs() {
                return Ok(None);
            }

            let key = Column::new_unqualified(self.unique_name("key"));
            key_definitions.push(without_negative_zero(*inner, &input.plan)?.alias(&key.name));
            conditions.push(binary_expr(*outer, op, Expr::Column(key.clone())));
            keys.push(key);
        }

        if keys.is_empty() {
            return Ok(None);
        }
        Ok(Some(KeyedInput {
            input: nodes::extend(input.plan, key_definitions)?,
            keys,
            exprs: Vec::new(),
            conditions,
        }))
    }

    /// Plans the distinct values of the left's columns that `right` names, under new names.
    fn outer_domain(&self, left: &LogicalPlan, right: &LogicalPlan) -> Result<OuterDomain> {
        let columns = correlated_columns(left, right);
        // The source runs a second time, and must then give the same values.
        let source = smallest_source(left, &columns);
        if source.exists(|node| Ok(node.expressions().iter().any(Expr::is_volatile)))? {
            return Err(unsupported_correlation("a condition on a random value"));
        }

        let mut copies = HashMap::new();
        let mut copy_definitions = Vec::new();
        let mut conditions = Vec::new();
        for column in columns {
            let copy = Column::new_unqualified(self.unique_name(&column.name));
            let value = Expr::Column(column.clone());
            let outer = out_ref_col(value.get_type(left.schema())?, column.clone());
            conditions.push(binary_expr(
                outer,
                Operator::IsNotDistinctFrom,
                Expr::Column(copy.clone()),
            ));
            copy_definitions.push(without_negative_zero(value, left)?.alias(&copy.name));
            copies.insert(column, copy);
        }

        let right = rename_outer_references(right.clone(), &copies)?;
        Ok(OuterDomain {
            values: nodes::distinct(nodes::project(source.clone(), copy_definitions)?)?,
            right,
            conditions,
        })
    }
}

fn only_input(node: &LogicalPlan) -> LogicalPlan {
    match node.inputs().first() {
        Some(input) => (*input).clone(),
        None => nodes::one_row(),
    }
}

fn rename_outer_references(
    plan: LogicalPlan,
    new_names: &HashMap<Column, Column>,
) -> Result<LogicalPlan> {
    let rename = |expr: Expr| {
        if let Expr::OuterReferenceColumn(field, column) = &expr
            && let Some(new_name) = new_names.get(column)
        {
            let renamed = Expr::OuterReferenceColumn(field.clone(), new_name.clone());
            return Ok(Transformed::yes(renamed));
        }
        Ok(Transformed::no(expr))
    };
    let renamed = plan.transform_up(|node| node.map_expressions(|expr| expr.transform_up(rename)));
    Ok(renamed.data()?)
}

/// A join takes -0 for 0, so the two must make one group.
fn without_negative_zero(key: Expr, input: &LogicalPlan) -> Result<Expr> {
    let data_type = SqlType::from_arrow(&key.get_type(input.schema())?);
    if !data_type.is_floating() {
        return Ok(key);
    }
    let key = TypedExpr {
        expr: key,
        data_type,
    };
    Ok(key.into_key("a subquery")?.expr)
}

/// Returns the smallest part of a plan that has every value of the columns. It leaves out the
/// subqueries joined so far.
fn smallest_source<'a>(plan: &'a LogicalPlan, columns: &[Column]) -> &'a LogicalPlan {
    let passes_all_on = |projection: &Projection| {
        columns.iter().all(|column| {
            projection
                .expr
                .iter()
                .any(|expr| expr.try_as_col() == Some(column))
        })
    };
    let inputs = match plan {
        LogicalPlan::Join(node) if node.join_type == JoinType::Inner => {
            vec![&*node.left, &*node.right]
        }
        LogicalPlan::Join(node) if node.join_type != JoinType::Full => vec![&*node.left],
        // A projection may give a count that was null its zero, under the same name.
        LogicalPlan::Projection(node) if passes_all_on(node) => vec![&*node.input],
        LogicalPlan::Window(node) => vec![&*node.input],
        _ => Vec::new(),
    };

    let has_all = |input: &&LogicalPlan| {
        columns
            .iter()
            .all(|column| input.schema().has_column(column))
    };
    match inputs.into_iter().find(has_all) {
        Some(input) => smallest_source(input, columns),
        None => plan,
    }
}

fn unsupported_correlation(form: &str) -> PlanError {
    PlanError::unsupported(
        &format!("a correlated subquery with {form}"),
        "Write the subquery as a join.",
    )
}
