//! Keeps DataFusion from trusting what it believes of the rows that some operators give.
//!
//! After an outer join, a grouping set, a union or an unnest, it takes a column that was constant
//! to be so still, and then neither sorts nor groups by that column. It takes `min`, `max` and
//! `count` over a frame to be in order, though an empty frame gives a null.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::window::StandardWindowExpr;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};

/// The rule that puts an [`UnknownRows`] above each such operator. It must run before sorts are
/// added and taken away.
#[derive(Debug)]
pub(crate) struct ForgetConstants;

impl PhysicalOptimizerRule for ForgetConstants {
    fn name(&self) -> &str {
        "forget_constants"
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let wrap_if_needed = |node: Arc<dyn ExecutionPlan>| {
            Ok(if adds_values(&*node) || aggregates_frames(&*node) {
                Transformed::yes(UnknownRows::over(node))
            } else {
                Transformed::no(node)
            })
        };
        plan.transform_up(wrap_if_needed).data()
    }
}

/// Returns whether the operator can put other values in a column that was constant.
fn adds_values(node: &dyn ExecutionPlan) -> bool {
    if let Some(join) = node.downcast_ref::<HashJoinExec>() {
        join.join_type().is_outer()
    } else if let Some(join) = node.downcast_ref::<NestedLoopJoinExec>() {
        join.join_type().is_outer()
    } else if let Some(aggregate) = node.downcast_ref::<AggregateExec>() {
        aggregate.group_expr().has_grouping_set()
    } else {
        node.is::<UnionExec>() || node.is::<UnnestExec>()
    }
}

/// Returns whether the operator computes one of DataFusion's aggregates over a window.
fn aggregates_frames(node: &dyn ExecutionPlan) -> bool {
    let functions = if let Some(window) = node.downcast_ref::<WindowAggExec>() {
        window.window_expr()
    } else if let Some(window) = node.downcast_ref::<BoundedWindowAggExec>() {
        window.window_expr()
    } else {
        return false;
    };
    functions
        .iter()
        .any(|function| !function.as_any().is::<StandardWindowExpr>())
}

/// An operator that gives its input's rows, with no claim about their order or their values.
#[derive(Debug)]
struct UnknownRows {
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl UnknownRows {
    fn over(input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        let properties = PlanProperties::clone(input.properties())
            .with_eq_properties(EquivalenceProperties::new(input.schema()));
        Arc::new(Self {
            input,
            properties: Arc::new(properties),
        })
    }
}

impl DisplayAs for UnknownRows {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for UnknownRows {
    fn name(&self) -> &str {
        "Unordered"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(children.pop().map_or(self, Self::over))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        self.input.execute(partition, context)
    }
}
