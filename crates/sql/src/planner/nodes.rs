//! The nodes of a plan. DataFusion's own builder would resolve names and add casts by its rules.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::catalog::{MemTable, TableProvider};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{
    Column, DFSchema, NullEquality, NullHandling, TableReference, UnnestOptions,
};
use datafusion::datasource::provider_as_source;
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

/// One row with no columns.
pub(crate) fn one_row() -> LogicalPlan {
    LogicalPlan::EmptyRelation(EmptyRelation {
        produce_one_row: true,
        schema: Arc::new(DFSchema::empty()),
    })
}

pub(crate) fn columns(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema()
        .columns()
        .into_iter()
        .map(Expr::Column)
        .collect()
}

pub(crate) fn project(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::try_new(
        exprs,
        input.into(),
    )?))
}

/// The input's columns, and then these.
pub(crate) fn extend(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    if exprs.is_empty() {
        return Ok(input);
    }
    let all = [columns(&input), exprs].concat();
    project(input, all)
}

/// Only these columns, each once.
pub(crate) fn keep<'a>(
    input: LogicalPlan,
    symbols: impl Iterator<Item = &'a Symbol>,
) -> Result<LogicalPlan> {
    project(
        input,
        without_repeats(symbols.map(|symbol| &symbol.column))
            .into_iter()
            .map(Expr::Column)
            .collect(),
    )
}

pub(crate) fn without_repeats<'a>(columns: impl Iterator<Item = &'a Column>) -> Vec<Column> {
    let mut seen = std::collections::HashSet::new();
    columns
        .filter(|column| seen.insert(*column))
        .cloned()
        .collect()
}

pub(crate) fn filter(input: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(conditions) {
        Some(condition) => Ok(LogicalPlan::Filter(Filter::try_new(
            condition,
            input.into(),
        )?)),
        None => Ok(input),
    }
}

/// The optimizer finds the keys among the conditions. Those of an inner join stand above it, where they can also put
/// several joins in order.
pub(crate) fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    conditions: Vec<Expr>,
) -> Result<LogicalPlan> {
    let node = |condition: Option<Expr>| {
        let nulls = NullEquality::NullEqualsNothing;
        Join::try_new(
            left.into(),
            right.into(),
            Vec::new(),
            condition,
            kind,
            JoinConstraint::On,
            nulls,
            false,
        )
        .map(LogicalPlan::Join)
    };
    if kind == JoinType::Inner {
        return filter(node(None)?, conditions);
    }
    Ok(node(Some(conjunction(conditions).unwrap_or(lit(true))))?)
}

/// Its columns are the keys, and then the aggregates.
///
/// DataFusion remembers that the keys are unique even past an unnest or an outer join, and then drops other keys of a
/// later group as redundant. Behind a cast to their own type it forgets them.
pub(crate) fn aggregate(
    input: LogicalPlan,
    keys: Vec<Column>,
    aggregates: Vec<Expr>,
) -> Result<LogicalPlan> {
    if keys.is_empty() && aggregates.is_empty() {
        return Ok(one_row());
    }
    let key_exprs = keys.iter().cloned().map(Expr::Column).collect();
    let plan = LogicalPlan::Aggregate(Aggregate::try_new(input.into(), key_exprs, aggregates)?);
    let mut exprs = columns(&plan);
    for (expr, key) in exprs.iter_mut().zip(keys) {
        let own_type = SqlType::from_arrow(&expr.get_type(plan.schema())?);
        *expr = call(Function::cast(&own_type, &own_type)?, vec![expr.clone()])
            .alias_qualified(key.relation, key.name);
    }
    project(plan, exprs)
}

/// As [`aggregate`], once for each set of keys. `absent` gets a bit for each key that a row's set lacks: the lowest is
/// for the key that the sets name last for the first time.
pub(crate) fn aggregate_sets(
    input: LogicalPlan,
    sets: &[Vec<Column>],
    aggregates: Vec<Expr>,
    absent: &Symbol,
) -> Result<LogicalPlan> {
    let sets = sets
        .iter()
        .map(|set| set.iter().cloned().map(Expr::Column).collect())
        .collect();
    let keys = vec![Expr::GroupingSet(GroupingSet::GroupingSets(sets))];
    let plan = LogicalPlan::Aggregate(Aggregate::try_new(input.into(), keys, aggregates)?);
    let renamed = |column: Column| match &*column.name {
        Aggregate::INTERNAL_GROUPING_ID => {
            absent.defined_as(cast(Expr::Column(column), absent.data_type.to_arrow()))
        }
        _ => Expr::Column(column),
    };
    let exprs = plan.schema().columns().into_iter().map(renamed).collect();
    project(plan, exprs)
}

pub(crate) fn distinct(input: LogicalPlan) -> Result<LogicalPlan> {
    let keys = input.schema().columns();
    aggregate(input, keys, Vec::new())
}

pub(crate) fn window(input: LogicalPlan, function: Expr) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Window(Window::try_new(
        vec![function],
        input.into(),
    )?))
}

pub(crate) fn sort(input: LogicalPlan, keys: Vec<SortExpr>) -> LogicalPlan {
    if keys.is_empty() {
        input
    } else {
        LogicalPlan::Sort(Sort {
            expr: keys,
            input: input.into(),
            fetch: None,
        })
    }
}

pub(crate) fn limit(input: LogicalPlan, skip: i64, fetch: Option<i64>) -> LogicalPlan {
    if (skip, fetch) == (0, None) {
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

/// The inputs have the same columns, and those have no qualifier.
pub(crate) fn union(mut inputs: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    if let ([_], Some(only)) = (&inputs[..], inputs.first().cloned()) {
        return Ok(only);
    }
    Ok(LogicalPlan::Union(Union::try_new_with_loose_types(
        inputs.drain(..).map(Arc::new).collect(),
    )?))
}

impl QueryPlanner<'_> {
    /// A scan of a table, under a name of its own.
    pub(super) fn scan(&self, hint: &str, table: Arc<dyn TableProvider>) -> Result<LogicalPlan> {
        let name = TableReference::bare(self.unique_name(hint));
        Ok(LogicalPlanBuilder::scan(name, provider_as_source(table), None)?.build()?)
    }

    /// A scan of arrays that are at hand.
    pub(super) fn scan_arrays(&self, arrays: Vec<ArrayRef>) -> Result<LogicalPlan> {
        let field = |array: &ArrayRef| {
            Field::new(self.unique_name("column"), array.data_type().clone(), true)
        };
        let schema = Arc::new(Schema::new(Vec::from_iter(arrays.iter().map(field))));
        let batch = RecordBatch::try_new(schema.clone(), arrays)
            .map_err(datafusion::error::DataFusionError::from)?;
        self.scan(
            "values",
            Arc::new(MemTable::try_new(schema, vec![vec![batch]])?),
        )
    }
}

/// Gives a row for each element of some array columns, side by side.
pub struct Unnesting {
    pub columns: Vec<Column>,
    /// A row with no elements then stays, with nulls.
    pub keeps_empty: bool,
}

impl Unnesting {
    pub(crate) fn over(self, input: LogicalPlan) -> Result<LogicalPlan> {
        if self.columns.is_empty() {
            return Ok(input);
        }
        let nulls = if self.keeps_empty {
            NullHandling::PreserveAndExpandEmpty
        } else {
            NullHandling::Drop
        };
        Ok(unnest_with_options(
            input,
            self.columns,
            UnnestOptions::new().with_null_handling(nulls),
        )?)
    }
}

impl QueryPlanner<'_> {
    /// Adds a column that numbers the rows of each value of `keys` from 1, as an unsigned long.
    pub(super) fn add_row_numbers(
        &self,
        input: LogicalPlan,
        keys: &[Column],
        order: Vec<SortExpr>,
    ) -> Result<(LogicalPlan, Expr)> {
        let name = self.unique_name("row_number");
        let mut function = with_partition_keys(row_number(), keys)?;
        if let Expr::WindowFunction(call) = &mut function {
            call.params.order_by = order;
        }
        Ok((
            window(input, function.alias(&name))?,
            Expr::Column(Column::new_unqualified(name)),
        ))
    }
}

pub(crate) fn with_partition_keys(function: Expr, keys: &[Column]) -> Result<Expr> {
    let add_keys = |mut expr: Expr| {
        let Expr::WindowFunction(call) = &mut expr else {
            return Ok(Transformed::no(expr));
        };
        call.params
            .partition_by
            .extend(keys.iter().cloned().map(Expr::Column));
        Ok(Transformed::yes(expr))
    };
    Ok(function.transform_up(add_keys).data()?)
}
