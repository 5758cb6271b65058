//! Plans `OVER`, and adds the columns of window functions to a clause.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::logical_expr::expr::{WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{Expr, SortExpr, WindowFrame, WindowFunctionDefinition, lit};
use sqlparser::ast;
use sqlparser::ast::NamedWindowExpr;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::order_by::sort_key;
use super::scope::{Scope, is_same_name};
use super::steps::PlanStep;
use super::typed::TypedExpr;
use crate::execution::{FrameAggregate, FrameComputation};

/// What `OVER` says, with each key as a column.
#[derive(Clone)]
pub(super) struct OverClause {
    partition: Vec<Expr>,
    order: Vec<SortExpr>,
    frame: WindowFrame,
}

impl OverClause {
    /// Returns the same partitions in the same order, with another frame.
    pub(super) fn with_frame(&self, frame: WindowFrame) -> Self {
        Self {
            frame,
            ..self.clone()
        }
    }
}

impl ClausePlanner<'_> {
    /// Plans the `ORDER BY` inside an aggregate's call. Rows with -0 and with 0 are peers.
    pub(super) fn plan_sort_keys(
        &mut self,
        keys: &[ast::OrderByExpr],
        scope: &Scope,
    ) -> Result<Vec<SortExpr>> {
        let values = self.plan_all(keys.iter().map(|key| &key.expr), scope)?;
        self.sort_columns(values, keys)
    }

    /// Puts each value in a column, and sorts by it in the direction of its key.
    fn sort_columns(
        &mut self,
        values: Vec<TypedExpr>,
        keys: &[ast::OrderByExpr],
    ) -> Result<Vec<SortExpr>> {
        let mut sort_keys = Vec::new();
        for (value, key) in values.into_iter().zip(keys) {
            let value = value.require_order("ORDER BY")?.into_key("ORDER BY")?;
            sort_keys.push(sort_key(self.column_for(value).expr(), &key.options));
        }
        Ok(sort_keys)
    }

    /// Plans a part of a window function, in which no other may stand.
    pub(super) fn without_windows<T>(
        &mut self,
        plan: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let windows = self.windows.take();
        let name = std::mem::replace(&mut self.name, "another window function");
        let planned = plan(self);
        self.windows = windows;
        self.name = name;
        planned
    }

    /// Plans what follows `OVER`, and fails in a clause that allows no window function.
    pub(super) fn plan_over_clause(
        &mut self,
        over: &ast::WindowType,
        scope: &Scope,
    ) -> Result<OverClause> {
        let Some(definitions) = self.windows else {
            return Err(PlanError::mistake(
                format!("a window function is not allowed in {}", self.name),
                "Compute it in an inner query, and use its column.",
            ));
        };
        let spec = match over {
            ast::WindowType::WindowSpec(spec) => resolve_window_spec(spec, definitions)?,
            ast::WindowType::NamedWindow(name) => resolve_window_name(name, definitions)?,
        };
        self.without_windows(|clause| clause.plan_window_spec(&spec, scope))
    }

    fn plan_window_spec(&mut self, spec: &ast::WindowSpec, scope: &Scope) -> Result<OverClause> {
        let mut partition = Vec::new();
        for key in self.plan_all(&spec.partition_by, scope)? {
            partition.push(self.column_for(key.into_key("PARTITION BY")?).expr());
        }

        let mut order_values = self.plan_all(spec.order_by.iter().map(|key| &key.expr), scope)?;
        let frame = self.plan_frame(spec.window_frame.as_ref(), &mut order_values, scope)?;
        let order = self.sort_columns(order_values, &spec.order_by)?;
        Ok(OverClause {
            partition,
            order,
            frame,
        })
    }

    /// Adds the step that computes a function over the window, and returns its column.
    pub(super) fn add_window(
        &mut self,
        window: &OverClause,
        function: impl Into<WindowFunctionDefinition>,
        arguments: Vec<Expr>,
    ) -> Expr {
        let function = function.into();
        let name = self.planner.unique_name(function.name());
        let call = WindowFunction {
            fun: function,
            params: WindowFunctionParams {
                args: arguments,
                partition_by: window.partition.clone(),
                order_by: window.order.clone(),
                window_frame: window.frame.clone(),
                filter: None,
                null_treatment: None,
                distinct: false,
            },
        };
        self.steps
            .push(PlanStep::Window(Expr::from(call).alias(&name)));
        Expr::Column(Column::new_unqualified(name))
    }

    /// Adds the step that computes one of DataFusion's aggregates over each row's frame, and
    /// returns its column. With a `filter`, only the rows for which it holds count.
    pub(super) fn add_window_aggregate(
        &mut self,
        window: &OverClause,
        aggregate: FrameAggregate,
        arguments: Vec<TypedExpr>,
        filter: Option<Expr>,
        result_type: &DataType,
    ) -> Expr {
        let has_floats = arguments
            .iter()
            .any(|argument| argument.data_type.is_floating());
        let can_slide = ["count", "sum", "min", "max"].contains(&aggregate.function.name())
            && !has_floats
            && !aggregate.is_distinct
            && filter.is_none();
        let mut columns: Vec<_> = arguments
            .into_iter()
            .map(|argument| self.column_for(argument).expr())
            .collect();

        // A frame that shrinks towards the partition's end would otherwise take time quadratic in
        // its rows.
        let shrinks =
            !window.frame.start_bound.is_unbounded() && window.frame.end_bound.is_unbounded();
        if can_slide && shrinks {
            return self.add_window(window, aggregate.function, columns);
        }
        columns.push(filter.unwrap_or(lit(true)));
        let function = FrameComputation::Aggregate(aggregate).function(result_type.clone());
        self.add_window(window, function, columns)
    }
}

/// Completes a window with what it takes from the one that it names.
fn resolve_window_spec(
    spec: &ast::WindowSpec,
    definitions: &[ast::NamedWindowDefinition],
) -> Result<ast::WindowSpec> {
    let Some(name) = &spec.window_name else {
        return Ok(spec.clone());
    };
    let base = resolve_window_name(name, definitions)?;
    let both_have_order = !spec.order_by.is_empty() && !base.order_by.is_empty();
    if !spec.partition_by.is_empty() || base.window_frame.is_some() || both_have_order {
        return Err(PlanError::mistake(
            format!("a window can add only an order and a frame to {name}"),
            "Write the window out in full.",
        ));
    }
    Ok(ast::WindowSpec {
        order_by: [&base.order_by[..], &spec.order_by].concat(),
        window_frame: spec.window_frame.clone(),
        ..base
    })
}

/// Returns the window that `WINDOW` defines under a name. A window can name only those before it.
fn resolve_window_name(
    name: &ast::Ident,
    definitions: &[ast::NamedWindowDefinition],
) -> Result<ast::WindowSpec> {
    for (index, ast::NamedWindowDefinition(defined_name, window)) in definitions.iter().enumerate()
    {
        if is_same_name(&defined_name.value, &name.value) {
            let earlier = &definitions[..index];
            return match window {
                NamedWindowExpr::NamedWindow(other) => resolve_window_name(other, earlier),
                NamedWindowExpr::WindowSpec(spec) => resolve_window_spec(spec, earlier),
            };
        }
    }
    let error = PlanError::mistake(format!("there is no window {name}"), "Define it in WINDOW.");
    Err(error.at(name.span))
}
