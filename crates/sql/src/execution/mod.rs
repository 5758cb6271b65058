//! What the planner adds to DataFusion's operators: our functions, in the forms in which DataFusion calls them, and one guard.

mod call;
mod closure;
mod frames;
mod pick;
mod unknown_rows;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::config::ConfigOptions;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{Expr, ScalarUDFImpl, Signature, Volatility};
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use icesonde_core::Problem;

pub use self::call::{as_function_call, call};
pub use self::closure::{Closure, Evaluation, with_short_circuits};
pub use self::frames::FrameComputation;
pub use self::pick::Pick;
pub use self::unknown_rows::ForgetConstants;

/// Carries a problem through DataFusion, from where [`crate::errors`] takes it out again.
pub(crate) fn to_datafusion_error(problem: Problem) -> DataFusionError {
    DataFusionError::External(Box::new(problem))
}

/// DataFusion takes two expressions of one name for the same. Its own names spell a call out, which takes time cubic in
/// the call's depth, and would not tell two casts apart.
fn distinct_name(function: &(impl ScalarUDFImpl + Hash), arguments: &[Expr]) -> String {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((function, arguments));
    format!("{}#{hash:x}", function.name())
}

/// The planner has already checked the arguments' types.
fn any_arguments(count: usize, volatility: Volatility) -> Signature {
    if count == 0 {
        Signature::nullary(volatility)
    } else {
        Signature::any(count, volatility)
    }
}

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
