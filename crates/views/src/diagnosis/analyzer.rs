//! Answers the page's requests for diagnoses, and keeps what has been read for them.

use std::hash::Hash;
use std::sync::Arc;

use icesonde_core::coverage::Progress;
use icesonde_core::{Cause, Problem, Result};
use icesonde_maintenance::collect::collector::Collector;
use icesonde_maintenance::expire_snapshots;
use icesonde_protocol::diagnosis::{AnalysisRequest, ExpiryTotals, ExtraReading, HealthReport};
use icesonde_protocol::question::{ExportHealthReport, KeepRowSample, SampleRows, SimulateExpiry};
use icesonde_spec::instant::parse_instant;
use icesonde_table::table::Table;

use super::analysis::Analysis;
use super::report::TopicReport;
use super::{export, topics};
use crate::answer_cache::AnswerCache;
use crate::findings::checks::{findings_only, health_report};
use crate::grid::sheet::SheetRows;
use crate::row_sample;

/// Makes the diagnoses of one version of a table.
pub(crate) struct Analyzer {
    collector: Collector,
    reports: AnswerCache<TopicReportKey, Arc<TopicReport>>,
}

/// A request, and how much had been read when its report was written.
#[derive(Clone, PartialEq, Eq, Hash)]
struct TopicReportKey {
    request: AnalysisRequest,
    generation: u64,
    has_manifest_list: bool,
}

impl Analyzer {
    /// Creates an analyzer that has read nothing.
    pub(crate) fn new() -> Self {
        Self {
            collector: Collector::default(),
            reports: AnswerCache::new(),
        }
    }

    /// Creates the analyzer for after a commit, when only a comparison of snapshots still holds.
    pub(crate) fn for_next_version(&self) -> Self {
        Self {
            collector: self.collector.for_next_version(),
            ..Self::new()
        }
    }

    /// Returns a number that grows whenever more has been read.
    pub(crate) fn generation(&self, table: &Table) -> u64 {
        table.manifest_cache.generation() + self.revision()
    }

    /// Returns a number that grows whenever more has been read besides the manifests.
    pub(crate) fn revision(&self) -> u64 {
        self.collector.collected().revision
    }

    fn analysis<'a>(
        &self,
        table: &'a Arc<Table>,
        request: &'a AnalysisRequest,
    ) -> Result<Analysis<'a>> {
        Analysis::new(table, request, self.collector.collected())
    }

    /// Writes a topic from what has been read.
    ///
    /// A problem only ends the report, so that the controls before it can still be changed.
    pub(crate) fn topic_report(
        &self,
        table: &Arc<Table>,
        request: AnalysisRequest,
    ) -> Arc<TopicReport> {
        let list = request.scope.snapshot.and_then(|id| table.cached_list(id));
        let key = TopicReportKey {
            request,
            generation: self.generation(table),
            has_manifest_list: list.is_some(),
        };
        if let Some(report) = self.reports.get(&key) {
            return report;
        }
        self.reports
            .forget(|kept| kept.generation != key.generation);

        let mut report = TopicReport::default();
        let written = self
            .analysis(table, &key.request)
            .and_then(|analysis| topics::write(&analysis, &mut report));
        if let Err(problem) = written {
            report.fail(key.request.topic.title(), problem);
        }
        self.reports.put(key, Arc::new(report))
    }

    /// Returns the rows of one of a topic's grids, or fails if its report no longer has that many.
    pub(crate) fn grid(
        &self,
        table: &Arc<Table>,
        request: &AnalysisRequest,
        index: u8,
    ) -> Result<Arc<dyn SheetRows>> {
        let report = self.topic_report(table, request.clone());
        let Some(grid) = report.grids.get(usize::from(index)) else {
            let detail =
                "these rows are out of date, because more of the table has been read since";
            return Err(Problem::new(Cause::Cancelled, detail));
        };
        Ok(grid.clone())
    }

    /// Does the reading that an offer proposed, and keeps the result for later reports.
    pub(crate) async fn collect(
        &self,
        table: &Arc<Table>,
        request: &AnalysisRequest,
        work: ExtraReading,
        progress: Progress<'_>,
    ) -> Result<()> {
        let analysis = self.analysis(table, request)?;
        let collector = &self.collector;
        match work {
            ExtraReading::History => collector.read_history(table, progress).await.map(drop),
            ExtraReading::Listing => collector.read_listing(table, progress).await,
            ExtraReading::Bounds => collector.read_bounds(&analysis, progress).await.map(drop),
            ExtraReading::Footers => collector.read_footers(&analysis, progress).await,
            ExtraReading::Difference => {
                let snapshots = topics::compared_snapshots(&analysis)?;
                collector.read_difference(table, snapshots).await
            }
            ExtraReading::ColumnTotals => {
                let snapshot = request.scope.snapshot;
                collector
                    .read_column_totals(table, snapshot, progress)
                    .await
            }
            ExtraReading::MetadataLog => collector.read_metadata_log(table, progress).await,
            ExtraReading::RowGroups => collector.prune_row_groups(&analysis, progress).await,
            ExtraReading::RowSample => Err(Problem::new(
                Cause::Unsupported,
                "rows can only be sampled by the SQL worker",
            )),
        }
    }

    /// Gives the scanner's questions for a sample of rows under the request's partition fields.
    pub(crate) fn plan_row_sample(
        &self,
        table: &Arc<Table>,
        request: &AnalysisRequest,
    ) -> Result<Vec<SampleRows>> {
        let analysis = self.analysis(table, request)?;
        analysis.require_fully_read()?;
        Ok(row_sample::plan(&analysis, analysis.partition_fields()))
    }

    /// Keeps the sample that the scanner has read for those questions.
    pub(crate) fn keep_row_sample(
        &self,
        table: &Arc<Table>,
        question: &KeepRowSample,
    ) -> Result<()> {
        let analysis = self.analysis(table, &question.request)?;
        let sample = row_sample::join(&analysis, analysis.partition_fields(), &question.parts)?;
        self.collector.keep_row_sample(sample);
        Ok(())
    }

    /// Makes every check that what has been read allows.
    pub(crate) fn check_health(
        &self,
        table: &Arc<Table>,
        request: &AnalysisRequest,
    ) -> Result<HealthReport> {
        Ok(health_report(&self.analysis(table, request)?))
    }

    /// Makes those checks without their statements. Other questions are answered between them.
    pub(crate) async fn list_findings(
        &self,
        table: &Arc<Table>,
        request: &AnalysisRequest,
    ) -> Result<HealthReport> {
        Ok(findings_only(&self.analysis(table, request)?.without_statements()).await)
    }

    /// Makes those checks, and writes their report as the text of a file.
    pub(crate) fn export_health_report(
        &self,
        table: &Arc<Table>,
        question: &ExportHealthReport,
    ) -> Result<String> {
        let analysis = self.analysis(table, &question.request)?;
        Ok(export::write(&analysis, health_report(&analysis), question))
    }

    /// Works out what an expiry would remove. It reads all history if any snapshot would expire.
    pub(crate) async fn simulate_expiry(
        &self,
        table: &Table,
        question: &SimulateExpiry,
        progress: Progress<'_>,
    ) -> Result<ExpiryTotals> {
        let older_than = parse_instant(&question.older_than).ok_or_else(|| {
            Problem::new(Cause::BadInput, "olderThan is not an ISO 8601 instant")
                .with_remedy("Write the instant as 2026-03-14T09:30:00Z.")
        })?;
        let older_than_ms = older_than.and_utc().timestamp_millis();
        let expiry = expire_snapshots::Expiry::plan_before(
            table,
            question.now_ms,
            older_than_ms,
            question.retain_last,
        )?;
        let expired: Vec<_> = expiry
            .expired_snapshots(&table.metadata)
            .map(|snapshot| snapshot.snapshot_id)
            .collect();

        let mut freed = expire_snapshots::FreedFiles::default();
        if !expired.is_empty() {
            let reachable = self.collector.read_history(table, progress).await?;
            reachable.check_complete()?;
            freed = expire_snapshots::find_freed_files(&reachable, &expiry.retentions)?;
        }
        Ok(ExpiryTotals {
            snapshots: expired,
            data: freed.data,
            deletes: freed.deletes,
            metadata: freed.metadata,
        })
    }
}
