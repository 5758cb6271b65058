//! Fetches the batches of a planned scan from the scanner, as an operator of DataFusion's.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, stream};
use icesonde_functions::{SqlType, conform};
use icesonde_protocol::ipc;
use icesonde_protocol::scan::Ipc;

use crate::execution::to_datafusion_error;
use crate::scan_passes::{PlannedScan, ScanPasses};

/// The operator at the leaves of a plan, which gives the rows that the scanner reads.
#[derive(Debug)]
pub(crate) struct RemoteScan {
    /// The scan, as the first scanner has planned it.
    pub scan: Arc<PlannedScan>,
    /// The type of each column that the scan gives.
    pub types: Arc<[SqlType]>,
    /// What DataFusion is told of the rows: their schema, one partition, and no order.
    pub properties: Arc<PlanProperties>,
    /// A condition that tightens as the query runs. Rows that fail it are not wanted.
    pub cutoff: OnceLock<Arc<dyn PhysicalExpr>>,
    /// Whether the query needs all of its rows, and in no particular order.
    pub is_shared: AtomicBool,
}

impl DisplayAs for RemoteScan {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "Scan: files={}, bytes<={}",
            self.scan.plan.reads.files, self.scan.plan.reads.bytes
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
        let row_count = match self.scan.plan.rows.map(i32::try_from) {
            Some(Ok(rows)) if self.scan.plan.is_exact => Precision::Exact(rows as usize),
            Some(rows) => Precision::Inexact(rows.unwrap_or(i32::MAX) as usize),
            None => Precision::Absent,
        };
        let statistics = Statistics::new_unknown(&self.schema()).with_num_rows(row_count);
        Ok(Arc::new(statistics))
    }

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let scan = self.scan.clone();
        let cutoff = self.cutoff.get().cloned();
        let is_shared = self.is_shared.load(Ordering::Relaxed);
        let passes = stream::once(async move {
            let others = if is_shared {
                scan.plan_on_other_scanners().await
            } else {
                Vec::new()
            };
            ScanPasses::start(scan, &others, cutoff)
        });

        let schema = self.schema();
        let types = self.types.clone();
        let batches = passes
            .flat_map(|passes| {
                stream::try_unfold(passes, async |mut passes| {
                    let batch = passes.next().await.map_err(to_datafusion_error)?;
                    Ok(batch.map(|batch| (batch, passes)))
                })
            })
            .map(move |encoded: Result<Ipc>| decode_batch(encoded?, schema.clone(), &types));
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches,
        )))
    }
}

/// Has several scanners share each long scan that an aggregate or a sort reads to its end. Any other
/// scan gives its rows in the order of the files.
pub(crate) fn share_whole_scans(plan: &Arc<dyn ExecutionPlan>, is_read_whole: bool) {
    if let Some(remote) = plan.downcast_ref::<RemoteScan>() {
        let is_shareable = remote.scan.plan.shareable_version.is_some();
        let is_shared = is_read_whole && is_shareable && remote.cutoff.get().is_none();
        remote.is_shared.store(is_shared, Ordering::Relaxed);
    }
    let reads_whole = plan.is::<AggregateExec>() || plan.is::<SortExec>();
    for child in plan.children() {
        share_whole_scans(
            child,
            reads_whole || (is_read_whole && plan.fetch().is_none()),
        );
    }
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
