//! One of the scanner's relations, as a DataFusion table.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use async_trait::async_trait;
use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties,
};
use futures::stream;
use icesonde_core::relation::{ReadTotals, ScanFilter, ScanPlan};
use icesonde_functions::{SqlType, conform};
use icesonde_protocol::ipc;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::{NextBatch, PlanScan};
use icesonde_protocol::scan::ResultProgress;

use crate::execution::to_datafusion_error;
use crate::{page, pushdown, top_k};

/// What the scans of one query add up to.
#[derive(Debug, Default)]
pub struct QueryTotals {
    pub planned: Vec<ReadTotals>,
    pub notes: Vec<String>,
    pub result_rows: u64,
    read: HashMap<SessionId, ReadTotals>,
}

#[derive(Debug, Clone)]
pub struct QueryRun {
    pub id: u32,
    totals: Arc<Mutex<QueryTotals>>,
}

impl QueryRun {
    pub(crate) fn new(id: u32) -> Self {
        Self {
            id,
            totals: Arc::default(),
        }
    }

    pub(crate) fn totals(&self) -> MutexGuard<'_, QueryTotals> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn report_progress(&self) {
        let totals = self.totals();
        page::report(ResultProgress {
            rows: totals.result_rows,
            reads: totals.read.values().copied().sum(),
            is_done: false,
        });
    }
}

#[derive(Debug)]
pub struct ScannedTable {
    pub run: QueryRun,
    pub session: SessionId,
    pub relation: u32,
    pub schema: SchemaRef,
    /// For each column of `schema`. The scanner's own arrays are brought to these.
    pub types: Vec<SqlType>,
}

#[async_trait]
impl TableProvider for ScannedTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let projection = projection
            .cloned()
            .unwrap_or_else(|| (0..self.types.len()).collect());
        let schema = Arc::new(self.schema.project(&projection)?);
        let question = PlanScan {
            run: self.run.id,
            relation: self.relation,
            columns: Some(projection.iter().map(|column| *column as u32).collect()),
            narrowing: ScanFilter::Hints(filters.iter().map(pushdown::to_hint).collect()),
            limit: limit
                .filter(|_| filters.is_empty())
                .map(|limit| limit as u64),
        };
        let plan = page::ask(self.session, question)
            .await
            .map_err(to_datafusion_error)?;
        let mut totals = self.run.totals();
        totals.planned.push(plan.reads);
        totals.notes.extend(plan.notes.clone());
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(1),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Arc::new(RemoteScan {
            run: self.run.clone(),
            session: self.session,
            plan,
            types: projection
                .iter()
                .map(|column| self.types[*column].clone())
                .collect(),
            properties: Arc::new(properties),
            cutoff: OnceLock::new(),
        }))
    }
}

#[derive(Debug)]
pub struct RemoteScan {
    run: QueryRun,
    session: SessionId,
    plan: ScanPlan,
    types: Arc<[SqlType]>,
    properties: Arc<PlanProperties>,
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
                .map(|cutoff| pushdown::to_hint(&top_k::current_condition(cutoff)));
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
