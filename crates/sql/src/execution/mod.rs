//! Holds what the planner adds to DataFusion's operators: our functions, in the forms in which
//! DataFusion calls them, and one guard against its optimizer.

mod call;
mod closure;
mod compile;
mod frames;
mod pick;
mod problems;
mod udf;
mod unknown_rows;

pub(crate) use self::call::{FunctionCall, as_function_call, call};
pub(crate) use self::closure::{Closure, Evaluation, with_short_circuits};
pub(crate) use self::compile::compile;
pub(crate) use self::frames::{FrameAggregate, FrameComputation, NthValue};
pub(crate) use self::pick::Pick;
pub(crate) use self::problems::{find_problem, to_datafusion_error};
pub(crate) use self::unknown_rows::ForgetConstants;
