//! Fetches the batches of a planned scan from the scanner, as an operator of DataFusion's.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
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
use icesonde_protocol::scan::{Ipc, ScanStep};

use crate::cutoff::cutoff_hint;
use crate::execution::to_datafusion_error;
use crate::page;
use crate::query_run::QueryRun;

/// The operator at the leaves of a plan, which gives the rows that the scanner reads.
#[derive(Debug)]
pub(crate) struct RemoteScan {
    /// The run whose totals count what the scan reads.
    pub run: QueryRun,
    /// The session whose scanner planned the scan.
    pub session: SessionId,
    /// The scanner's number for the scan, and its bounds on the files, bytes and rows.
    pub plan: ScanPlan,
    /// The type of each column that the scan gives.
    pub types: Arc<[SqlType]>,
    /// What DataFusion is told of the rows: their schema, one partition, and no order.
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

    /// An exact count answers `count(*)`, and any count picks a join's smaller side.
    fn partition_statistics(&self, _: Option<usize>) -> Result<Arc<Statistics>> {
        // A `usize` has 32 bits in WebAssembly.
        let row_count = match self.plan.rows.map(i32::try_from) {
            Some(Ok(rows)) if self.plan.is_exact => Precision::Exact(rows as usize),
            Some(rows) => Precision::Inexact(rows.unwrap_or(i32::MAX) as usize),
            None => Precision::Absent,
        };
        let statistics = Statistics::new_unknown(&self.schema()).with_num_rows(row_count);
        Ok(Arc::new(statistics))
    }

    /// From the third batch on, the scanner decodes the next batch while this one is used. A short
    /// query never gets that far.
    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let run = self.run.clone();
        let session = self.session;
        let schema = self.schema();
        let plan = self.plan.id;
        let pass = page::new_id();
        let cutoff = self.cutoff.get().cloned();
        let types = self.types.clone();

        let start = ReadAheadState {
            pending_answer: None,
            is_first_batch: true,
        };
        let batches = stream::try_unfold(start, move |state| {
            let question = NextBatch {
                run: run.id,
                plan,
                pass,
                cutoff: cutoff.as_ref().map(cutoff_hint),
            };
            let run = run.clone();
            let schema = schema.clone();
            let types = types.clone();
            async move {
                let ask = || page::ask(session, question.clone());
                let answer = Option::unwrap_or_else(state.pending_answer, ask);
                let ScanStep { batch, reads } = answer.await.map_err(to_datafusion_error)?;
                run.totals().read.insert(session, reads);
                run.report_progress();
                let Some(encoded) = batch else {
                    return Ok(None);
                };

                let next_state = ReadAheadState {
                    pending_answer: (!state.is_first_batch).then(ask),
                    is_first_batch: false,
                };
                Ok(Some((decode_batch(encoded, schema, &types)?, next_state)))
            }
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
    }
}

/// What a running scan keeps from one batch to the next.
struct ReadAheadState<Answer> {
    /// The future of the next batch, if the scanner has already been asked for it.
    pending_answer: Option<Answer>,
    is_first_batch: bool,
}

/// Decodes one of the scanner's batches, and converts its columns to `types`.
fn decode_batch(encoded: Ipc, schema: SchemaRef, types: &[SqlType]) -> Result<RecordBatch> {
    let batch = ipc::decode(encoded).map_err(to_datafusion_error)?;
    let columns = batch
        .columns()
        .iter()
        .zip(types)
        .map(|(column, data_type)| conform(column, data_type).map_err(to_datafusion_error))
        .collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        schema, columns, &options,
    )?)
}
