//! Turns a logical expression into a physical one, outside any plan.

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};

/// Makes an expression ready to evaluate over batches of `schema`.
pub(crate) fn compile(
    expr: &Expr,
    schema: &DFSchema,
    options: &Arc<ConfigOptions>,
) -> Result<Arc<dyn PhysicalExpr>> {
    let mut properties = ExecutionProps::new();
    properties.mark_start_execution(options.clone());
    create_physical_expr(
        expr,
        schema,
        &properties,
        &PhysicalPlanningContext::default(),
    )
}
