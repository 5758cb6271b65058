//! The plan node that fetches batches from the scanner.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::stream;
use icesonde_core::relation::ScanPlan;
use icesonde_functions::{SqlType, conform};
use icesonde_protocol::ipc;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::NextBatch;

use crate::cutoff::current_condition;
use crate::execution::to_datafusion_error;
use crate::query_run::QueryRun;
use crate::{page, pushdown};

#[derive(Debug)]
pub struct RemoteScan {
    pub run: QueryRun,
    pub session: SessionId,
    pub plan: ScanPlan,
    pub types: Arc<[SqlType]>,
    pub properties: Arc<PlanProperties>,
    /// A condition that tightens as the query runs. Rows that fail it are not wanted.
    pub cutoff: OnceLock<Arc<dyn PhysicalExpr>>,
}

impl DisplayAs for RemoteScan {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "Scan: files={}, bytes<={}",
            self.plan.reads.files, self.plan.reads.bytes
        )
    }
}

impl ExecutionPlan for RemoteScan {
    fn name(&self) -> &str {
        "Scan"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    /// An exact count answers `count(*)`, and any count picks a join's smaller side. A `usize` has 32 bits here.
    fn partition_statistics(&self, _: Option<usize>) -> Result<Arc<Statistics>> {
        let rows = match self
            .plan
            .rows
            .map(|rows| i32::try_from(rows).map(|rows| rows as usize))
        {
            Some(Ok(rows)) if self.plan.is_exact => Precision::Exact(rows),
            Some(rows) => Precision::Inexact(rows.unwrap_or(i32::MAX as usize)),
            None => Precision::Absent,
        };
        Ok(Arc::new(
            Statistics::new_unknown(&self.schema()).with_num_rows(rows),
        ))
    }

    /// From the third batch on, the scanner decodes the next while this one is used. A short query never gets that far.
    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (run, session, schema) = (self.run.clone(), self.session, self.schema());
        let (plan, pass, cutoff) = (self.plan.plan, page::new_id(), self.cutoff.get().cloned());
        let types = self.types.clone();
        let batches = stream::try_unfold((None, true), move |(asked, is_first)| {
            let cutoff = cutoff
                .as_ref()
                .map(|cutoff| pushdown::to_hint(&current_condition(cutoff)));
            let types = types.clone();
            let (question, run, schema) = (
                NextBatch {
                    run: run.id,
                    plan,
                    pass,
                    cutoff,
                },
                run.clone(),
                schema.clone(),
            );
            async move {
                let ask = || page::ask(session, question.clone());
                let (batch, reads) = Option::unwrap_or_else(asked, ask)
                    .await
                    .map_err(to_datafusion_error)?;
                run.totals().read.insert(session, reads);
                run.report_progress();
                let Some(batch) = batch else { return Ok(None) };
                let (next, batch) = (
                    (!is_first).then(ask),
                    ipc::decode(batch).map_err(to_datafusion_error)?,
                );
                let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
                let columns = batch
                    .columns()
                    .iter()
                    .zip(&*types)
                    .map(|(column, data_type)| {
                        conform(column, data_type).map_err(to_datafusion_error)
                    });
                Ok(Some((
                    RecordBatch::try_new_with_options(
                        schema,
                        columns.collect::<Result<_>>()?,
                        &options,
                    )?,
                    (next, false),
                )))
            }
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
    }
}
