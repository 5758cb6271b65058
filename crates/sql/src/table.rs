//! Presents one of the scanner's relations as a DataFusion table.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::{ExecutionPlan, Partitioning, PlanProperties};
use icesonde_core::relation::{Relation, ScanFilter, ScanOptions, ScanOrder};
use icesonde_functions::SqlType;
use icesonde_protocol::message::SessionId;
use icesonde_protocol::question::PlanScan;

use crate::execution::to_datafusion_error;
use crate::query_run::QueryRun;
use crate::remote_scan::RemoteScan;
use crate::scan_passes::PlannedScan;
use crate::{page, pushdown};

/// A relation that the scanner has described. Planning a scan of it has the scanner plan one too.
#[derive(Debug)]
pub(crate) struct ScannedTable {
    /// The run that the relation was opened for, and whose totals count its scans.
    pub run: QueryRun,
    /// The session whose scanner reads the relation.
    pub session: SessionId,
    /// What is scanned.
    pub relation: Relation,
    /// The number by which the first scanner knows the relation within the run.
    pub relation_id: u32,
    /// All of its columns, with the hidden ones last.
    pub schema: SchemaRef,
    /// The type of each column of `schema`, to which the scanner's own arrays are converted.
    pub types: Vec<SqlType>,
    /// The order in which the query wants its first rows, if this is its only scan.
    pub order: OnceLock<ScanOrder>,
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

        // Rows that the scanner gives may yet fail a filter, and so do not count towards a limit.
        let limit = if filters.is_empty() { limit } else { None };
        let question = PlanScan {
            run: self.run.id,
            relation: self.relation_id,
            columns: Some(projection.iter().map(|column| *column as u32).collect()),
            filter: ScanFilter::Hints(filters.iter().map(pushdown::to_hint).collect()),
            limit: limit.map(|limit| limit as u64),
            options: ScanOptions {
                order: self.order.get().copied(),
                keeps_dictionaries: true,
            },
        };
        let plan = page::ask(self.session, question.clone())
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
            scan: Arc::new(PlannedScan {
                run: self.run.clone(),
                session: self.session,
                relation: self.relation.clone(),
                question,
                plan,
            }),
            types: projection
                .iter()
                .map(|column| self.types[*column].clone())
                .collect(),
            properties: Arc::new(properties),
            cutoff: OnceLock::new(),
            is_shared: false.into(),
        }))
    }
}
