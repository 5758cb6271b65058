//! Answers the page's requests for diagnoses, and keeps what has been read for them.

use std::sync::Arc;

use icesonde_core::coverage::Progress;
use icesonde_core::{Cause, Problem, Result};
use icesonde_maintenance::collect::collector::Collector;
use icesonde_maintenance::expire_snapshots;
use icesonde_protocol::diagnosis::{AnalysisRequest, Collection, ExpiryTotals, HealthReport};
use icesonde_protocol::question::{ExportHealthReport, SimulateExpiry};
use icesonde_spec::instant::parse_instant;
use icesonde_table::table::Table;

use super::analysis::Analysis;
use super::report::TopicReport;
use super::{export, topics};
use crate::answer_cache::AnswerCache;
use crate::findings::checks::health_report;
use crate::grid::sheet::SheetRows;

pub(crate) struct Analyzer {
    collector: Collector,
    /// Keyed also by how much has been read, and whether that includes the manifest list.
    reports: AnswerCache<(AnalysisRequest, u64, bool), Arc<TopicReport>>,
}

impl Analyzer {
    pub(crate) fn new() -> Self {
        Self {
            collector: Collector::default(),
            reports: AnswerCache::new(),
        }
    }

    /// Only a comparison of two snapshots still holds after a commit.
    pub(crate) fn for_next_version(&self) -> Self {
        Self {
            collector: self.collector.with_only_difference(),
            ..Self::new()
        }
    }

    /// Changes whenever more has been read.
    pub(crate) fn generation(&self, table: &Table) -> u64 {
        table.store.generation() + self.collector.surveys().revision
    }

    fn analysis<'a>(
        &self,
        table: &'a Arc<Table>,
        request: &'a AnalysisRequest,
    ) -> Result<Analysis<'a>> {
        Analysis::new(table, request, self.collector.surveys())
    }

    /// A problem ends the report, so that the controls before it can still be changed.
    pub(crate) fn topic_report(
        &self,
        table: &Arc<Table>,
        request: AnalysisRequest,
    ) -> Arc<TopicReport> {
        let list = request.scope.snapshot.and_then(|id| table.cached_list(id));
        let key = (request, self.generation(table), list.is_some());
        self.reports.peek(&key).unwrap_or_else(|| {
            self.reports
                .forget(|(_, generation, _)| *generation != key.1);
            let mut report = TopicReport::default();
            if let Err(problem) = self
                .analysis(table, &key.0)
                .and_then(|analysis| topics::write(&analysis, &mut report))
            {
                report.fail(key.0.topic.title(), problem);
            }
            self.reports.put(key, Arc::new(report))
        })
    }

    pub(crate) fn grid(
        &self,
        table: &Arc<Table>,
        request: &AnalysisRequest,
        index: u8,
    ) -> Result<Arc<dyn SheetRows>> {
        let grid = self
            .topic_report(table, request.clone())
            .grids
            .get(usize::from(index))
            .cloned();
        grid.ok_or_else(|| {
            Problem::new(
                Cause::Cancelled,
                "these rows are from before more of the table was read",
            )
        })
    }

    pub(crate) async fn collect(
        &self,
        table: &Arc<Table>,
        request: &AnalysisRequest,
        work: Collection,
        progress: Progress<'_>,
    ) -> Result<()> {
        let (analysis, collector) = (self.analysis(table, request)?, &self.collector);
        match work {
            Collection::History => collector.history(table, progress).await.map(drop),
            Collection::Listing => collector.listing(table, progress).await,
            Collection::Bounds => collector.bounds(&analysis, progress).await.map(drop),
            Collection::Footers => collector.footers(&analysis, progress).await,
            Collection::Difference => {
                collector
                    .difference(table, topics::compared_snapshots(&analysis)?)
                    .await
            }
            Collection::RowGroups => collector.row_groups(&analysis, progress).await,
        }
    }

    pub(crate) fn check_health(
        &self,
        table: &Arc<Table>,
        request: &AnalysisRequest,
    ) -> Result<HealthReport> {
        Ok(health_report(&self.analysis(table, request)?))
    }

    pub(crate) fn export_health_report(
        &self,
        table: &Arc<Table>,
        question: &ExportHealthReport,
    ) -> Result<String> {
        let analysis = self.analysis(table, &question.inquiry)?;
        Ok(export::write(
            &analysis,
            health_report(&analysis),
            question.format,
            question.is_redacted,
        ))
    }

    pub(crate) async fn simulate_expiry(
        &self,
        table: &Table,
        question: &SimulateExpiry,
        progress: Progress<'_>,
    ) -> Result<ExpiryTotals> {
        let older_than = parse_instant(&question.older_than).ok_or_else(|| {
            Problem::new(Cause::BadInput, "olderThan is not an ISO 8601 instant")
                .remedy("Write it as 2026-03-14T09:30:00Z.")
        })?;
        let older_than_ms = older_than.and_utc().timestamp_millis();
        let policy =
            expire_snapshots::policy(table, question.now_ms, older_than_ms, question.retain_last)?;
        let fates = policy.apply(&table.metadata, 0).fates;
        let snapshots = table
            .metadata
            .snapshots()
            .iter()
            .zip(&fates)
            .filter(|(_, fate)| !fate.is_retained());
        let snapshots: Vec<_> = snapshots
            .map(|(snapshot, _)| snapshot.snapshot_id)
            .collect();
        let mut freed = expire_snapshots::FreedStorage::default();
        if !snapshots.is_empty() {
            let reachable = self.collector.history(table, progress).await?;
            reachable.whole()?;
            freed = expire_snapshots::freed(&reachable, &fates)?;
        }
        Ok(ExpiryTotals {
            snapshots,
            data: freed.data,
            deletes: freed.deletes,
            metadata: freed.metadata,
        })
    }
}
