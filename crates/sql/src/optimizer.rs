//! Chooses the rules of DataFusion's that rewrite a plan.
//!
//! A rule is here only if plans are much slower without it. Among those left out, the simplifier
//! drops narrowing casts and nulls, and the rules for subqueries lose empty groups and nulls. The
//! planner does their work itself.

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

/// Orders the joins, pushes down filters, limits and projections, and then makes `AND` and `OR`
/// short-circuit.
pub(crate) fn optimize(plan: LogicalPlan, state: &SessionState) -> Result<LogicalPlan> {
    // Joins are put in order once, while they have no keys, because that rule gives all of them one
    // way to compare nulls.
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

/// Returns the rules for physical plans, which choose a join's sides and add the sorts that a plan
/// needs. None moves a filter or a limit.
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

/// Makes each filter under a limit stop once it has enough rows. It would otherwise gather a whole
/// batch before it gave any.
pub(crate) fn with_limited_filters(plan: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
    let limit_filter = |node: Arc<dyn ExecutionPlan>| match limited_input(&*node) {
        Some(filter) => node.map_children(|_| Ok(Transformed::yes(filter.clone()))),
        None => Ok(Transformed::no(node)),
    };
    plan.transform_up(limit_filter).data()
}

/// If `node` is a limit over a filter, returns that filter with a limit of its own.
fn limited_input(node: &dyn ExecutionPlan) -> Option<Arc<dyn ExecutionPlan>> {
    let limit = node.downcast_ref::<GlobalLimitExec>()?;
    if !limit.input().is::<FilterExec>() {
        return None;
    }
    let rows_needed = limit.skip().checked_add(limit.fetch()?)?;
    limit.input().with_fetch(Some(rows_needed))
}

/// Pushes filters down where that is safe. DataFusion's rule moves a condition wherever its columns
/// are known. That is wrong for one that calls `random()`, and below an aggregate that gives a row
/// even for no rows.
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

        let is_over_total = matches!(&**input, LogicalPlan::Aggregate(aggregate)
            if matches!(aggregate.group_expr[..], [] | [Expr::GroupingSet(_)]));
        let (kept, moved): (Vec<_>, Vec<_>) = conditions
            .into_iter()
            .cloned()
            .partition(|condition| is_over_total || condition.is_volatile());

        let mut below = LogicalPlan::clone(input);
        if !moved.is_empty() {
            below = PushDownFilter::new()
                .rewrite(with_filter(below, moved)?, config)?
                .data;
        }
        with_filter(below, kept).map(Transformed::yes)
    }
}

fn with_filter(input: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(conditions) {
        Some(condition) => Filter::try_new(condition, input.into()).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}
