//! What the planner adds to DataFusion's operators: our functions, in the forms in which DataFusion calls them.

mod call;
mod closure;
mod frames;
mod pick;

use std::sync::Arc;

pub use call::{call, called};
pub use closure::{Closure, Evaluation, with_short_circuits};
use datafusion::common::DFSchema;
use datafusion::config::ConfigOptions;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
pub use frames::OverFrame;
use icesonde_storage::Problem;
pub use pick::Pick;

/// Carries a problem through DataFusion, from where [`crate::errors`] takes it out again.
pub fn external(problem: Problem) -> DataFusionError {
    DataFusionError::External(Box::new(problem))
}

/// Makes an expression ready to evaluate over batches of `schema`.
pub fn compile(expr: &Expr, schema: &DFSchema, options: &Arc<ConfigOptions>) -> Result<Arc<dyn PhysicalExpr>> {
    let mut properties = ExecutionProps::new();
    properties.mark_start_execution(options.clone());
    create_physical_expr(expr, schema, &properties, &PhysicalPlanningContext::default())
}
