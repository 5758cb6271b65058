//! The rewrites of DataFusion's that a plan goes through. A rule is here only if the plan is much slower without it.
//!
//! Among those left out, the simplifier drops narrowing casts and nulls, and the rules for subqueries lose empty groups
//! and nulls. The planner does their work itself.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Expr, Filter, LogicalPlan};
use datafusion::optimizer::eliminate_cross_join::EliminateCrossJoin;
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::push_down_limit::PushDownLimit;
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::aggregate_statistics::AggregateStatistics;
use datafusion::physical_optimizer::combine_partial_final_agg::CombinePartialFinalAggregate;
use datafusion::physical_optimizer::ensure_requirements::EnsureRequirements;
use datafusion::physical_optimizer::join_selection::JoinSelection;
use datafusion::physical_optimizer::output_requirements::OutputRequirements;
use datafusion::physical_optimizer::sanity_checker::SanityCheckPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::GlobalLimitExec;

use crate::execution::{ForgetConstants, with_short_circuits};

pub(crate) fn optimize(plan: LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    // Joins are put in order once, while they have no keys. That rule gives all of them one way to compare nulls.
    let rules: Vec<Arc<dyn OptimizerRule + Send + Sync>> = vec![
        Arc::new(EliminateCrossJoin::new()),
        Arc::new(GuardedFilterPushdown),
        Arc::new(ExtractEquijoinPredicate::new()),
        Arc::new(GuardedFilterPushdown),
        Arc::new(PushDownLimit::new()),
        Arc::new(OptimizeProjections::new()),
    ];
    let plan = Optimizer::with_rules(rules).optimize(plan, state, |_, _| {})?;
    let short_circuit = |node: LogicalPlan| match node {
        // The scanner reads these filters, and does not evaluate them.
        LogicalPlan::TableScan(_) => Ok(Transformed::no(node)),
        _ => node.map_expressions(|expr| with_short_circuits(expr).map(Transformed::yes)),
    };
    plan.transform_up(short_circuit).data()
}

/// These choose a join's sides and add the sorts that a plan needs. None moves a filter or a limit.
pub(crate) fn physical_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    vec![
        Arc::new(OutputRequirements::new_add_mode()),
        Arc::new(AggregateStatistics::new()),
        Arc::new(JoinSelection::new()),
        Arc::new(ForgetConstants),
        Arc::new(EnsureRequirements::new()),
        Arc::new(CombinePartialFinalAggregate::new()),
        Arc::new(OutputRequirements::new_remove_mode()),
        Arc::new(SanityCheckPlan::new()),
    ]
}

/// A filter gathers a whole batch of rows before it gives any. Under a limit, it is to stop once it has enough.
pub(crate) fn with_limited_filters(plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    let limit_filter = |node: Arc<dyn ExecutionPlan>| {
        let limited = node.downcast_ref::<GlobalLimitExec>().and_then(|limit| {
            let filter = Some(limit.input()).filter(|input| input.is::<FilterExec>())?;
            filter.with_fetch(Some(limit.skip().checked_add(limit.fetch()?)?))
        });
        match limited {
            Some(filter) => node.map_children(|_| Ok(Transformed::yes(filter.clone()))),
            None => Ok(Transformed::no(node)),
        }
    };
    plan.transform_up(limit_filter).data()
}

/// DataFusion's rule moves a condition wherever its columns are known. That is wrong for one that calls `random()`,
/// and below an aggregate that gives a row even for no rows.
#[derive(Debug)]
struct GuardedFilterPushdown;

impl OptimizerRule for GuardedFilterPushdown {
    fn name(&self) -> &str {
        "guarded_filter_pushdown"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Filter(filter) = &plan else {
            return PushDownFilter::new().rewrite(plan, config);
        };
        // The rule would merge filters in a row, and go on to what is under them.
        let mut conditions = split_conjunction(&filter.predicate);
        let mut input = &filter.input;
        while let LogicalPlan::Filter(below) = &**input {
            conditions.splice(..0, split_conjunction(&below.predicate));
            input = &below.input;
        }
        let has_total = matches!(&**input, LogicalPlan::Aggregate(aggregate)
            if matches!(aggregate.group_expr[..], [] | [Expr::GroupingSet(_)]));
        let (kept, moved): (Vec<_>, Vec<_>) = conditions
            .into_iter()
            .cloned()
            .partition(|condition| has_total || condition.is_volatile());
        let filtered = |conditions: Vec<Expr>, input: LogicalPlan| match conjunction(conditions) {
            Some(condition) => Filter::try_new(condition, input.into()).map(LogicalPlan::Filter),
            None => Ok(input),
        };
        let mut below = LogicalPlan::clone(input);
        if !moved.is_empty() {
            below = PushDownFilter::new()
                .rewrite(filtered(moved, below)?, config)?
                .data;
        }
        filtered(kept, below).map(Transformed::yes)
    }
}
