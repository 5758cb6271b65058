//! Builds the nodes of a plan. DataFusion's own builder would resolve names and add casts by its
//! rules.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::catalog::{MemTable, TableProvider};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{
    Column, DFSchema, NullEquality, NullHandling, TableReference, UnnestOptions,
};
use datafusion::datasource::provider_as_source;
use datafusion::error::DataFusionError;
use datafusion::functions_window::row_number::row_number;
use datafusion::logical_expr::builder::unnest_with_options;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    Aggregate, EmptyRelation, Expr, ExprSchemable, Filter, GroupingSet, Join, JoinConstraint,
    JoinType, Limit, LogicalPlan, LogicalPlanBuilder, Projection, Sort, SortExpr, Union, Window,
    cast, lit,
};
use icesonde_functions::{Function, SqlType};

use super::error::Result;
use super::query_planner::QueryPlanner;
use super::symbol::Symbol;
use crate::execution::call;

/// Returns one row with no columns.
pub(super) fn one_row() -> LogicalPlan {
    LogicalPlan::EmptyRelation(EmptyRelation {
        produce_one_row: true,
        schema: Arc::new(DFSchema::empty()),
    })
}

/// Returns a reference to each of the plan's columns.
pub(super) fn columns(plan: &LogicalPlan) -> Vec<Expr> {
    column_exprs(&plan.schema().columns())
}

fn column_exprs(columns: &[Column]) -> Vec<Expr> {
    columns.iter().cloned().map(Expr::Column).collect()
}

/// Computes these expressions, and drops the input's columns.
pub(super) fn project(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    let projection = Projection::try_new(exprs, input.into())?;
    Ok(LogicalPlan::Projection(projection))
}

/// Adds these expressions after the input's columns.
pub(super) fn extend(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    if exprs.is_empty() {
        return Ok(input);
    }
    let all_exprs = [columns(&input), exprs].concat();
    project(input, all_exprs)
}

/// Keeps only these columns, each once.
pub(super) fn keep<'a>(
    input: LogicalPlan,
    symbols: impl Iterator<Item = &'a Symbol>,
) -> Result<LogicalPlan> {
    let kept = without_repeats(symbols.map(|symbol| &symbol.column));
    project(input, column_exprs(&kept))
}

/// Returns each column once, in the order in which they first come.
pub(super) fn without_repeats<'a>(columns: impl Iterator<Item = &'a Column>) -> Vec<Column> {
    let mut seen = HashSet::new();
    columns
        .filter(|column| seen.insert(*column))
        .cloned()
        .collect()
}

/// Keeps the rows that meet all the conditions. With none, it adds no node.
pub(super) fn filter(input: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    let Some(condition) = conjunction(conditions) else {
        return Ok(input);
    };
    Ok(LogicalPlan::Filter(Filter::try_new(
        condition,
        input.into(),
    )?))
}

/// Joins two plans, neither of which names the other's columns.
///
/// The optimizer finds the keys among the conditions. Those of an inner join stand above it, where
/// they can also put several joins in order.
pub(super) fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    join_type: JoinType,
    conditions: Vec<Expr>,
) -> Result<LogicalPlan> {
    let join_on = |condition: Option<Expr>| {
        let keys = Vec::new();
        let is_null_aware = false;
        Join::try_new(
            left.into(),
            right.into(),
            keys,
            condition,
            join_type,
            JoinConstraint::On,
            NullEquality::NullEqualsNothing,
            is_null_aware,
        )
        .map(LogicalPlan::Join)
    };
    if join_type == JoinType::Inner {
        return filter(join_on(None)?, conditions);
    }
    let condition = conjunction(conditions).unwrap_or(lit(true));
    Ok(join_on(Some(condition))?)
}

/// Groups the input. The result's columns are the keys, and then the aggregates.
pub(super) fn aggregate(
    input: LogicalPlan,
    keys: Vec<Column>,
    aggregates: Vec<Expr>,
) -> Result<LogicalPlan> {
    if keys.is_empty() && aggregates.is_empty() {
        return Ok(one_row());
    }
    let node = Aggregate::try_new(input.into(), column_exprs(&keys), aggregates)?;
    let plan = LogicalPlan::Aggregate(node);

    // DataFusion remembers that the keys are unique even past an unnest or an outer join, and then
    // drops other keys of a later group as redundant. Behind a cast to their own type it forgets.
    let mut exprs = columns(&plan);
    for (expr, key) in exprs.iter_mut().zip(keys) {
        let key_type = SqlType::from_arrow(&expr.get_type(plan.schema())?);
        let identity_cast = call(Function::cast(&key_type, &key_type)?, vec![expr.clone()]);
        *expr = identity_cast.alias_qualified(key.relation, key.name);
    }
    project(plan, exprs)
}

/// Groups the input once for each set of keys.
///
/// The column `absent_keys` gets a bit for each key that a row's set lacks. With the keys in the
/// order in which the sets first name them, the lowest bit is for the last.
pub(super) fn aggregate_sets(
    input: LogicalPlan,
    sets: &[Vec<Column>],
    aggregates: Vec<Expr>,
    absent_keys: &Symbol,
) -> Result<LogicalPlan> {
    let sets = sets.iter().map(|set| column_exprs(set)).collect();
    let keys = vec![Expr::GroupingSet(GroupingSet::GroupingSets(sets))];
    let plan = LogicalPlan::Aggregate(Aggregate::try_new(input.into(), keys, aggregates)?);

    let to_output = |column: Column| {
        if column.name == Aggregate::INTERNAL_GROUPING_ID {
            absent_keys.defined_as(cast(Expr::Column(column), absent_keys.data_type.to_arrow()))
        } else {
            Expr::Column(column)
        }
    };
    let exprs = plan.schema().columns().into_iter().map(to_output).collect();
    project(plan, exprs)
}

/// Keeps one of each set of equal rows.
pub(super) fn distinct(input: LogicalPlan) -> Result<LogicalPlan> {
    let keys = input.schema().columns();
    aggregate(input, keys, Vec::new())
}

/// Adds the column of one window function.
pub(super) fn window(input: LogicalPlan, function: Expr) -> Result<LogicalPlan> {
    let node = Window::try_new(vec![function], input.into())?;
    Ok(LogicalPlan::Window(node))
}

/// Adds `keys` to the `PARTITION BY` of a window function, which may be under an alias.
pub(super) fn with_partition_keys(function: Expr, keys: &[Column]) -> Result<Expr> {
    let add_keys = |mut expr: Expr| {
        let Expr::WindowFunction(call) = &mut expr else {
            return Ok(Transformed::no(expr));
        };
        call.params.partition_by.extend(column_exprs(keys));
        Ok(Transformed::yes(expr))
    };
    Ok(function.transform_up(add_keys).data()?)
}

/// Sorts the rows. With no keys, it adds no node.
pub(super) fn sort(input: LogicalPlan, keys: Vec<SortExpr>) -> LogicalPlan {
    if keys.is_empty() {
        return input;
    }
    LogicalPlan::Sort(Sort {
        expr: keys,
        input: input.into(),
        fetch: None,
    })
}

/// Passes over `skip` rows, and gives at most `fetch` of the rest, or with `None` all of them.
pub(super) fn limit(input: LogicalPlan, skip: i64, fetch: Option<i64>) -> LogicalPlan {
    if skip == 0 && fetch.is_none() {
        return input;
    }
    // DataFusion cannot sort for the first 0 rows.
    if fetch == Some(0) {
        return LogicalPlan::EmptyRelation(EmptyRelation {
            produce_one_row: false,
            schema: input.schema().clone(),
        });
    }
    LogicalPlan::Limit(Limit {
        skip: Some(lit(skip).into()),
        fetch: fetch.map(|count| lit(count).into()),
        input: input.into(),
    })
}

/// Gives the rows of all inputs, which must have the same columns, with no qualifier.
pub(super) fn union(mut inputs: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    if inputs.len() == 1 {
        return Ok(inputs.remove(0));
    }
    let node = Union::try_new_with_loose_types(inputs.into_iter().map(Arc::new).collect())?;
    Ok(LogicalPlan::Union(node))
}

/// Gives a row for each element of some array columns, side by side. `empty_arrays` says whether a
/// row with no elements is dropped, or stays with nulls.
pub(super) fn unnest(
    input: LogicalPlan,
    arrays: Vec<Column>,
    empty_arrays: NullHandling,
) -> Result<LogicalPlan> {
    if arrays.is_empty() {
        return Ok(input);
    }
    let options = UnnestOptions::new().with_null_handling(empty_arrays);
    Ok(unnest_with_options(input, arrays, options)?)
}

/// A plan whose rows have been numbered.
pub(super) struct NumberedRows {
    /// The plan, with the numbers as its last column.
    pub plan: LogicalPlan,
    /// A reference to that column, whose type is an unsigned long.
    pub row_number: Expr,
}

impl QueryPlanner<'_> {
    /// Scans a table, under a name that no other scan has.
    pub(super) fn scan(&self, hint: &str, table: Arc<dyn TableProvider>) -> Result<LogicalPlan> {
        let name = TableReference::bare(self.unique_name(hint));
        Ok(LogicalPlanBuilder::scan(name, provider_as_source(table), None)?.build()?)
    }

    /// Scans arrays of one length, each of which becomes a column.
    pub(super) fn scan_arrays(&self, arrays: Vec<ArrayRef>) -> Result<LogicalPlan> {
        let fields: Vec<_> = arrays
            .iter()
            .map(|array| Field::new(self.unique_name("column"), array.data_type().clone(), true))
            .collect();
        let schema = Arc::new(Schema::new(fields));
        let batch = RecordBatch::try_new(schema.clone(), arrays).map_err(DataFusionError::from)?;
        let table = MemTable::try_new(schema, vec![vec![batch]])?;
        self.scan("values", Arc::new(table))
    }

    /// Numbers the rows of each value of `keys` from 1, in this order.
    pub(super) fn add_row_numbers(
        &self,
        input: LogicalPlan,
        keys: &[Column],
        order: Vec<SortExpr>,
    ) -> Result<NumberedRows> {
        let name = self.unique_name("row_number");
        let mut function = with_partition_keys(row_number(), keys)?;
        if let Expr::WindowFunction(call) = &mut function {
            call.params.order_by = order;
        }
        Ok(NumberedRows {
            plan: window(input, function.alias(&name))?,
            row_number: Expr::Column(Column::new_unqualified(name)),
        })
    }
}
