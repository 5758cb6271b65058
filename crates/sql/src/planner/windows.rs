//! `OVER`, and the functions that need it.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::logical_expr::expr::{WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{
    AggregateUDF, Expr, SortExpr, WindowFrame, WindowFunctionDefinition, lit,
};
use sqlparser::ast;
use sqlparser::ast::NamedWindowExpr;

use super::clause_planner::ClausePlanner;
use super::error::{PlanError, Result};
use super::order_by::sort_key;
use super::scope::{Scope, is_same_name};
use super::steps::PlanStep;
use super::typed::TypedExpr;
use crate::execution::FrameComputation;

/// What `OVER` says, over columns.
#[derive(Clone)]
pub struct OverClause {
    pub partition: Vec<Expr>,
    pub order: Vec<SortExpr>,
    pub frame: WindowFrame,
}

impl ClausePlanner<'_> {
    /// Rows with -0 and with 0 are peers.
    pub(crate) fn plan_sort_keys(
        &mut self,
        keys: &[ast::OrderByExpr],
        scope: &Scope,
    ) -> Result<Vec<SortExpr>> {
        let values = self.plan_all(keys.iter().map(|key| &key.expr), scope)?;
        values
            .into_iter()
            .zip(keys)
            .map(|(value, key)| self.sort_column(value, key))
            .collect()
    }

    fn sort_column(&mut self, value: TypedExpr, key: &ast::OrderByExpr) -> Result<SortExpr> {
        let value = value.require_order("ORDER BY")?.into_key("ORDER BY")?;
        Ok(sort_key(self.column_for(value).expr(), &key.options))
    }

    /// Plans a part of a window function, in which no other may stand.
    pub(crate) fn without_windows<T>(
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

    pub(crate) fn plan_over_clause(
        &mut self,
        over: &ast::WindowType,
        scope: &Scope,
    ) -> Result<OverClause> {
        let named = self.windows.ok_or_else(|| {
            PlanError::mistake(
                format!("a window function cannot stand in {}", self.name),
                "Compute it in an inner query, and use its column.",
            )
        })?;
        let spec = match over {
            ast::WindowType::WindowSpec(spec) => resolve_window_spec(spec, named)?,
            ast::WindowType::NamedWindow(name) => resolve_window_name(name, named)?,
        };
        self.without_windows(|clause| {
            let mut partition = Vec::new();
            for key in clause.plan_all(&spec.partition_by, scope)? {
                partition.push(clause.column_for(key.into_key("PARTITION BY")?).expr());
            }
            let mut keys = clause.plan_all(spec.order_by.iter().map(|key| &key.expr), scope)?;
            let frame = clause.plan_frame(spec.window_frame.as_ref(), &mut keys, scope)?;
            let order = keys
                .into_iter()
                .zip(&spec.order_by)
                .map(|(value, key)| clause.sort_column(value, key))
                .collect::<Result<_>>()?;
            Ok(OverClause {
                partition,
                order,
                frame,
            })
        })
    }

    pub(crate) fn add_window(
        &mut self,
        window: &OverClause,
        function: impl Into<WindowFunctionDefinition>,
        args: Vec<Expr>,
    ) -> Expr {
        let fun = function.into();
        let name = self.planner.unique_name(fun.name());
        let OverClause {
            partition: partition_by,
            order: order_by,
            frame: window_frame,
        } = window.clone();
        let params = WindowFunctionParams {
            args,
            partition_by,
            order_by,
            window_frame,
            filter: None,
            null_treatment: None,
            distinct: false,
        };
        self.steps.push(PlanStep::Window(
            Expr::from(WindowFunction { fun, params }).alias(&name),
        ));
        Expr::Column(Column::new_unqualified(name))
    }

    /// The column of one of DataFusion's aggregates over each row's frame.
    pub(crate) fn aggregate_over(
        &mut self,
        window: &OverClause,
        function: Arc<AggregateUDF>,
        arguments: Vec<TypedExpr>,
        is_distinct: bool,
        filter: Option<TypedExpr>,
        result: &DataType,
    ) -> Result<Expr> {
        let is_exact = !arguments
            .iter()
            .any(|argument| argument.data_type.is_floating());
        let can_slide = ["count", "sum", "min", "max"].contains(&function.name())
            && is_exact
            && !is_distinct
            && filter.is_none();
        let mut exprs: Vec<_> = arguments
            .into_iter()
            .map(|argument| self.column_for(argument).expr())
            .collect();
        // A frame that shrinks towards the partition's end would otherwise take time quadratic in its rows.
        if can_slide
            && !window.frame.start_bound.is_unbounded()
            && window.frame.end_bound.is_unbounded()
        {
            return Ok(self.add_window(window, function, exprs));
        }
        exprs.push(filter.map_or(lit(true), |filter| filter.expr));
        Ok(self.add_window(
            window,
            FrameComputation::Aggregate {
                function,
                is_distinct,
            }
            .function(result.clone()),
            exprs,
        ))
    }
}

/// The window with what it takes from the one that it names.
fn resolve_window_spec(
    spec: &ast::WindowSpec,
    named: &[ast::NamedWindowDefinition],
) -> Result<ast::WindowSpec> {
    let Some(name) = &spec.window_name else {
        return Ok(spec.clone());
    };
    let base = resolve_window_name(name, named)?;
    if !spec.partition_by.is_empty()
        || base.window_frame.is_some()
        || !(spec.order_by.is_empty() || base.order_by.is_empty())
    {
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

/// A window can name only those before it.
fn resolve_window_name(
    name: &ast::Ident,
    named: &[ast::NamedWindowDefinition],
) -> Result<ast::WindowSpec> {
    let place = named
        .iter()
        .position(|window| is_same_name(&window.0.value, &name.value));
    let place = place.ok_or_else(|| {
        PlanError::mistake(format!("there is no window {name}"), "Define it in WINDOW.")
            .at(name.span)
    })?;
    match &named[place].1 {
        NamedWindowExpr::NamedWindow(other) => resolve_window_name(other, &named[..place]),
        NamedWindowExpr::WindowSpec(spec) => resolve_window_spec(spec, &named[..place]),
    }
}
