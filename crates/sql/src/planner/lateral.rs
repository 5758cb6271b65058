//! Joins whose right side names columns of the left, as a correlated subquery does, made into plain joins.
//!
//! A correlated condition is moved up into the join where it can be. A group, a window or a limit on its way is made to
//! work for each value of its equalities apart. Anything else is computed once for each distinct value of the outer
//! columns, and joined back on them. This is the method of Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::builder::unnest_with_options;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Aggregate, BinaryExpr, Expr, ExprSchemable, FetchType, JoinType, Limit, LogicalPlan, Operator,
    SkipType, binary_expr, lit, out_ref_col, when,
};

use super::error::{PlanError, Result};
use super::nodes;
use super::outer_references::{correlated_columns, refers_to, resolve_references};
use super::query_planner::QueryPlanner;
use super::typed::TypedExpr;

fn owned(plan: &Arc<LogicalPlan>) -> LogicalPlan {
    LogicalPlan::clone(plan)
}

/// A plan that no longer names the left side, and the conditions on which the two are to be joined.
struct Decorrelated {
    plan: LogicalPlan,
    conditions: Vec<Expr>,
}

/// The input of a node that is to work on each value of `keys` apart, with the node's own expressions.
struct KeyedInput {
    input: LogicalPlan,
    keys: Vec<Column>,
    exprs: Vec<Expr>,
    conditions: Vec<Expr>,
}

/// The distinct values of the outer columns, and the right side as it reads over them.
struct OuterDomain {
    values: LogicalPlan,
    right: LogicalPlan,
    /// They match each left row with its own value.
    conditions: Vec<Expr>,
}

impl QueryPlanner<'_> {
    /// Each left row with the rows that the right side gives for it.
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
        let below = |input: &Arc<LogicalPlan>| self.cross_join_lateral(left.clone(), owned(input));
        match &right {
            LogicalPlan::Projection(node) => nodes::project(
                below(&node.input)?,
                [
                    nodes::columns(&left),
                    resolve_references(&left, &node.expr)?,
                ]
                .concat(),
            ),
            LogicalPlan::Filter(node) => nodes::filter(
                below(&node.input)?,
                resolve_references(&left, [&node.predicate])?,
            ),
            LogicalPlan::Unnest(node) => Ok(unnest_with_options(
                below(&node.input)?,
                node.exec_columns.clone(),
                node.options.clone(),
            )?),
            LogicalPlan::Join(node) if node.join_type == JoinType::Inner => {
                self.cross_join_lateral(below(&node.left)?, owned(&node.right))
            }
            LogicalPlan::Join(node) if node.join_type != JoinType::Full => self.join_lateral(
                below(&node.left)?,
                owned(&node.right),
                node.join_type,
                resolve_references(&left, &node.filter)?,
            ),
            LogicalPlan::Join(_) => Err(unsupported_correlation("a FULL JOIN")),
            LogicalPlan::Aggregate(node) if node.group_expr.is_empty() => {
                self.join_global_aggregate(left, &right, node)
            }
            _ => self.join_lateral(left, right, JoinType::Inner, Vec::new()),
        }
    }

    /// An inner, a left, a semi or an anti join.
    pub(super) fn join_lateral(
        &self,
        left: LogicalPlan,
        right: LogicalPlan,
        kind: JoinType,
        conditions: Vec<Expr>,
    ) -> Result<LogicalPlan> {
        let right = self.decorrelate(&left, right)?;
        let conditions = [resolve_references(&left, &right.conditions)?, conditions].concat();
        nodes::join(left, right.plan, kind, conditions)
    }

    /// An aggregate with no keys gives a row even for a left row that nothing matches.
    fn join_global_aggregate(
        &self,
        left: LogicalPlan,
        right: &LogicalPlan,
        node: &Aggregate,
    ) -> Result<LogicalPlan> {
        let keyed = self.keyed_input(&left, right, &node.aggr_expr)?;
        let groups = nodes::aggregate(keyed.input, keyed.keys, keyed.exprs)?;
        let mut exprs = nodes::columns(&left);
        for (aggregate, column) in node.aggr_expr.iter().zip(right.schema().columns()) {
            let value = Expr::Column(column.clone());
            let Expr::AggregateFunction(call) = aggregate.clone().unalias() else {
                return Err(unsupported_correlation("this aggregate"));
            };
            exprs.push(
                match call.func.default_value(&value.get_type(right.schema())?)? {
                    nothing if nothing.is_null() => value,
                    zero => when(value.clone().is_null(), lit(zero))
                        .otherwise(value)?
                        .alias(column.name),
                },
            );
        }
        let conditions = resolve_references(&left, &keyed.conditions)?;
        nodes::project(
            nodes::join(left, groups, JoinType::Left, conditions)?,
            exprs,
        )
    }

    fn decorrelate(&self, left: &LogicalPlan, right: LogicalPlan) -> Result<Decorrelated> {
        if correlated_columns(left, &right).is_empty() {
            return Ok(Decorrelated {
                plan: right,
                conditions: Vec::new(),
            });
        }
        match &right {
            LogicalPlan::Filter(node) => {
                let below = self.decorrelate(left, owned(&node.input))?;
                let (moved, kept): (Vec<_>, Vec<_>) = split_conjunction(&node.predicate)
                    .into_iter()
                    .cloned()
                    .partition(|part| refers_to(left, part));
                Ok(Decorrelated {
                    plan: nodes::filter(below.plan, kept)?,
                    conditions: [below.conditions, moved].concat(),
                })
            }
            LogicalPlan::Projection(node)
                if !node.expr.iter().any(|expr| refers_to(left, expr)) =>
            {
                let Decorrelated { plan, conditions } =
                    self.decorrelate(left, owned(&node.input))?;
                let needed = conditions
                    .iter()
                    .flat_map(Expr::column_refs)
                    .filter(|column| !right.schema().has_column(column));
                let mut needed = nodes::without_repeats(needed);
                needed.sort();
                let exprs = node
                    .expr
                    .iter()
                    .cloned()
                    .chain(needed.into_iter().map(Expr::Column))
                    .collect();
                Ok(Decorrelated {
                    plan: nodes::project(plan, exprs)?,
                    conditions,
                })
            }
            LogicalPlan::Sort(node) => self.decorrelate(left, owned(&node.input)),
            LogicalPlan::Aggregate(node) if !node.group_expr.is_empty() => {
                let own_keys: Option<Vec<_>> = node
                    .group_expr
                    .iter()
                    .map(|key| key.try_as_col().cloned())
                    .collect();
                let KeyedInput {
                    input,
                    keys,
                    exprs,
                    conditions,
                } = self.keyed_input(left, &right, &node.aggr_expr)?;
                let keys = [
                    own_keys
                        .ok_or_else(|| unsupported_correlation("ROLLUP, CUBE or GROUPING SETS"))?,
                    keys,
                ]
                .concat();
                Ok(Decorrelated {
                    plan: nodes::aggregate(input, keys, exprs)?,
                    conditions,
                })
            }
            LogicalPlan::Window(node) => {
                let KeyedInput {
                    input,
                    keys,
                    exprs,
                    conditions,
                } = self.keyed_input(left, &right, &node.window_expr)?;
                let plan = exprs.into_iter().try_fold(input, |plan, function| {
                    nodes::window(plan, nodes::with_partition_keys(function, &keys)?)
                })?;
                Ok(Decorrelated { plan, conditions })
            }
            LogicalPlan::Limit(node) => self.decorrelate_limit(left, &right, node),
            LogicalPlan::Union(_) => {
                let OuterDomain {
                    values,
                    right,
                    conditions,
                } = self.outer_domain(left, &right)?;
                let branch = |input: &LogicalPlan| {
                    nodes::project(
                        self.cross_join_lateral(values.clone(), input.clone())?,
                        [nodes::columns(&values), nodes::columns(input)].concat(),
                    )
                };
                Ok(Decorrelated {
                    plan: nodes::union(
                        right
                            .inputs()
                            .into_iter()
                            .map(branch)
                            .collect::<Result<_>>()?,
                    )?,
                    conditions,
                })
            }
            LogicalPlan::Projection(_)
            | LogicalPlan::Unnest(_)
            | LogicalPlan::Join(_)
            | LogicalPlan::Aggregate(_) => {
                let OuterDomain {
                    values,
                    right,
                    conditions,
                } = self.outer_domain(left, &right)?;
                Ok(Decorrelated {
                    plan: self.cross_join_lateral(values, right)?,
                    conditions,
                })
            }
            _ => Err(unsupported_correlation("a recursive CTE")),
        }
    }

    fn decorrelate_limit(
        &self,
        left: &LogicalPlan,
        right: &LogicalPlan,
        node: &Limit,
    ) -> Result<Decorrelated> {
        let (SkipType::Literal(skip), FetchType::Literal(fetch)) =
            (node.get_skip_type()?, node.get_fetch_type()?)
        else {
            return Err(unsupported_correlation("this LIMIT"));
        };
        let order = if let LogicalPlan::Sort(sort) = &*node.input {
            sort.expr.clone()
        } else {
            Vec::new()
        };
        let KeyedInput {
            input,
            keys,
            conditions,
            ..
        } = self.keyed_input(left, right, &[])?;
        let (plan, number) = self.add_row_numbers(input, &keys, order)?;
        let bounds = [number.clone().gt(lit(skip as u64))]
            .into_iter()
            .chain(fetch.map(|count| number.lt_eq(lit(skip as u64 + count as u64))));
        Ok(Decorrelated {
            plan: nodes::filter(plan, bounds.collect())?,
            conditions,
        })
    }

    /// `exprs` are those of `node`, which has one input.
    fn keyed_input(
        &self,
        left: &LogicalPlan,
        node: &LogicalPlan,
        exprs: &[Expr],
    ) -> Result<KeyedInput> {
        let input = |node: &LogicalPlan| {
            node.inputs()
                .first()
                .map_or_else(nodes::one_row, |input| (*input).clone())
        };
        if !exprs.iter().any(|expr| refers_to(left, expr))
            && let Some(keyed) =
                self.key_by_equalities(left, self.decorrelate(left, input(node))?)?
        {
            return Ok(KeyedInput {
                exprs: exprs.to_vec(),
                ..keyed
            });
        }
        let OuterDomain {
            values,
            right,
            conditions,
        } = self.outer_domain(left, node)?;
        let own_exprs = right.expressions();
        let exprs = resolve_references(&values, &own_exprs[own_exprs.len() - exprs.len()..])?;
        Ok(KeyedInput {
            keys: values.schema().columns(),
            input: self.cross_join_lateral(values, input(&right))?,
            exprs,
            conditions,
        })
    }

    /// `None` unless each condition that names both sides is an equality between them.
    fn key_by_equalities(
        &self,
        left: &LogicalPlan,
        input: Decorrelated,
    ) -> Result<Option<KeyedInput>> {
        let mut computed = Vec::new();
        let mut keys = Vec::new();
        let mut conditions = Vec::new();
        for condition in input.conditions {
            let (inner, operator, outer) = match condition {
                _ if condition.is_volatile() => return Ok(None),
                _ if !condition.any_column_refs() => {
                    conditions.push(condition);
                    continue;
                }
                Expr::BinaryExpr(BinaryExpr {
                    left: one,
                    op: op @ (Operator::Eq | Operator::IsNotDistinctFrom),
                    right: other,
                }) => {
                    if one.any_column_refs() {
                        (*one, op, *other)
                    } else {
                        (*other, op, *one)
                    }
                }
                _ => return Ok(None),
            };
            if refers_to(left, &inner) || outer.any_column_refs() {
                return Ok(None);
            }
            let key = Column::new_unqualified(self.unique_name("key"));
            computed.push(without_negative_zero(inner, &input.plan)?.alias(&key.name));
            conditions.push(binary_expr(outer, operator, Expr::Column(key.clone())));
            keys.push(key);
        }
        if keys.is_empty() {
            return Ok(None);
        }
        Ok(Some(KeyedInput {
            input: nodes::extend(input.plan, computed)?,
            keys,
            exprs: Vec::new(),
            conditions,
        }))
    }

    fn outer_domain(&self, left: &LogicalPlan, right: &LogicalPlan) -> Result<OuterDomain> {
        let columns = correlated_columns(left, right);
        let source = smallest_source(left, &columns);
        if source.exists(|node| Ok(node.expressions().iter().any(Expr::is_volatile)))? {
            return Err(unsupported_correlation("a condition on a random value"));
        }
        let mut copies = HashMap::new();
        let mut exprs = Vec::new();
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
            exprs.push(without_negative_zero(value, left)?.alias(&copy.name));
            copies.insert(column, copy);
        }
        let rename = |expr: Expr| match &expr {
            Expr::OuterReferenceColumn(field, column) if let Some(copy) = copies.get(column) => Ok(
                Transformed::yes(Expr::OuterReferenceColumn(field.clone(), copy.clone())),
            ),
            _ => Ok(Transformed::no(expr)),
        };
        let right = right
            .clone()
            .transform_up(|node| node.map_expressions(|expr| expr.transform_up(rename)))
            .data()?;
        Ok(OuterDomain {
            values: nodes::distinct(nodes::project(source.clone(), exprs)?)?,
            right,
            conditions,
        })
    }
}

/// A join takes -0 for 0, so the two must make one group.
fn without_negative_zero(key: Expr, input: &LogicalPlan) -> Result<Expr> {
    let data_type = icesonde_functions::SqlType::from_arrow(&key.get_type(input.schema())?);
    Ok(if data_type.is_floating() {
        TypedExpr {
            expr: key,
            data_type,
        }
        .into_key("a subquery")?
        .expr
    } else {
        key
    })
}

/// The smallest part of a plan that has every value of the columns. It leaves out the subqueries joined so far.
fn smallest_source<'a>(plan: &'a LogicalPlan, columns: &[Column]) -> &'a LogicalPlan {
    let parts = match plan {
        LogicalPlan::Join(node) if node.join_type == JoinType::Inner => {
            vec![&*node.left, &*node.right]
        }
        LogicalPlan::Join(node) if node.join_type != JoinType::Full => vec![&*node.left],
        // A projection may give a count that was null its zero, under the same name.
        LogicalPlan::Projection(node)
            if columns.iter().all(|column| {
                node.expr
                    .iter()
                    .any(|expr| expr.try_as_col() == Some(column))
            }) =>
        {
            vec![&*node.input]
        }
        LogicalPlan::Window(node) => vec![&*node.input],
        _ => Vec::new(),
    };
    let has_all = |part: &&LogicalPlan| {
        columns
            .iter()
            .all(|column| part.schema().has_column(column))
    };
    parts
        .into_iter()
        .find(has_all)
        .map_or(plan, |part| smallest_source(part, columns))
}

fn unsupported_correlation(form: &str) -> PlanError {
    PlanError::unsupported(
        &format!("a correlated subquery with {form}"),
        "Write the subquery as a join.",
    )
}
