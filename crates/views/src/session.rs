//! Answers the page's questions about what one connection has opened.

use std::hash::Hash;
use std::sync::{Arc, Mutex};

use icesonde_core::coverage::{Coverage, LoadReport};
use icesonde_core::selection::{FileKind, FileScope};
use icesonde_core::{Cause, PathResolution, Problem, Result, SnapshotId, Storage, lock};
use icesonde_maintenance::damage::evidence::check_still_missing;
use icesonde_maintenance::table_folders;
use icesonde_protocol::grid::{GridQuery, TableGrid, TextFormat};
use icesonde_protocol::question::{EngineRequest, LoadSnapshot};
use icesonde_protocol::report::{CountedTotals, SnapshotFigures, TableInfo};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_table::history;
use icesonde_table::live_files::LiveFiles;
use icesonde_table::live_rows::live_row_range;
use icesonde_table::load_limits::SamplePolicy;
use icesonde_table::manifest_decoder::ManifestDecoder;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::{METADATA_TOO_LARGE_REMEDY, ManifestSupply, Table};

use crate::answer_cache::AnswerCache;
use crate::column_queries::column_queries;
use crate::diagnosis::analyzer::Analyzer;
use crate::footer::recorded_file::{FileFooter, RecordedFile};
use crate::grid::arranged_rows::ArrangedRows;
use crate::grid::selection::selected_text;
use crate::grid::sheet::SheetRows;
use crate::grid::text_rows::{json_rows, property_rows};
use crate::inventory::{inventory_rows, table_figures};
use crate::load_warnings::load_warnings;
use crate::pinning::pin_with_filter;
use crate::reachable_files::list_reachable_files;
use crate::reply::{reply, unsupported_format};
use crate::shared_metadata::answer_metadata_request;
use crate::summary_cache::{SummaryCache, SummaryKey};
use crate::{commits, evolution, files, footer, schema_fields, sizes, skew, timeline, tree};

/// Answers the engine's requests about one table or, with none opened, about single files.
pub struct EngineSession {
    decoder: Arc<dyn ManifestDecoder>,
    current: Mutex<Arc<OpenVersion>>,
}

/// One version of the table. A question keeps the one that it began with.
struct OpenVersion {
    storage: Arc<dyn Storage>,
    table: Option<Arc<Table>>,
    grids: AnswerCache<TableGridKey, Arc<ArrangedRows>>,
    analyzer: Analyzer,
    summaries: SummaryCache,
    /// Footers by the location of their file.
    footers: AnswerCache<String, FileFooter>,
    entries: AnswerCache<EntryKey, Arc<ManifestEntry>>,
}

/// A grid's query, and how much had been read when its rows were made.
#[derive(Clone, PartialEq, Eq, Hash)]
struct TableGridKey {
    query: GridQuery<TableGrid>,
    /// The analyzer's generation, or 0 for a grid whose rows do not change as more is read.
    generation: u64,
    /// How many manifests had been read, for a grid of files or partitions.
    coverage: Option<Coverage>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct EntryKey {
    manifest_path: String,
    position: u32,
}

impl EngineSession {
    /// Creates a session with no table open, which gives the manifests that it reads to `decoder`.
    pub fn new(storage: Arc<dyn Storage>, decoder: Arc<dyn ManifestDecoder>) -> Self {
        Self {
            decoder,
            current: Mutex::new(OpenVersion::new(storage, None, Analyzer::new())),
        }
    }

    /// Returns the encoded `Result` of the request's answer. Dropping the future cancels the work.
    pub async fn answer(&self, request: EngineRequest, progress: &dyn Fn(Coverage)) -> Vec<u8> {
        let current = lock(&self.current).clone();
        let key = current.summary_key(&request);
        if let Some(answer) = key.as_ref().and_then(|key| current.summaries.get(key)) {
            return answer;
        }
        let answer = current.answer(self, request, progress).await;
        if let Some(key) = key {
            current.summaries.put(key, &answer);
        }
        answer
    }

    /// Reads a metadata file and makes it the current version, which keeps what `earlier` has read.
    async fn open(
        &self,
        earlier: &OpenVersion,
        location: &str,
        paths: PathResolution,
    ) -> Result<TableInfo> {
        let storage = earlier.storage.clone();
        let file = match storage.read(location).await {
            Err(problem) if problem.cause == Cause::TooLarge => {
                return Err(problem.with_remedy(METADATA_TOO_LARGE_REMEDY));
            }
            read => read?,
        };
        let supply = ManifestSupply::Decoder(self.decoder.clone());
        let table = Table::new(storage.clone(), supply, location, paths, file)?;
        let table = Arc::new(table.reuse_caches(earlier.table.as_deref()));

        let analyzer = earlier.analyzer.for_next_version();
        *lock(&self.current) = OpenVersion::new(storage, Some(table.clone()), analyzer);
        Ok(tree::table_info(&table))
    }
}

impl OpenVersion {
    fn new(storage: Arc<dyn Storage>, table: Option<Arc<Table>>, analyzer: Analyzer) -> Arc<Self> {
        Arc::new(Self {
            storage,
            table,
            grids: AnswerCache::new(),
            analyzer,
            summaries: SummaryCache::new(),
            footers: AnswerCache::new(),
            entries: AnswerCache::new(),
        })
    }

    async fn answer(
        &self,
        session: &EngineSession,
        request: EngineRequest,
        progress: &dyn Fn(Coverage),
    ) -> Vec<u8> {
        let table = || self.table();
        let analyzer = &self.analyzer;
        match request {
            EngineRequest::OpenTable(question) => {
                reply(question, async |question| {
                    session.open(self, &question.location, question.paths).await
                })
                .await
            }
            EngineRequest::PinSnapshot(question) => {
                reply(question, async |question| {
                    pin_with_filter(table()?, question.at.as_deref(), question.filter)
                })
                .await
            }
            EngineRequest::LoadSnapshot(question) => {
                reply(question, async |question| {
                    self.load_snapshot(&question, progress).await
                })
                .await
            }
            EngineRequest::CountTotals(question) => {
                reply(question, async |question| {
                    self.count_totals(question.snapshot).await
                })
                .await
            }
            EngineRequest::PlanFiles(question) => {
                reply(question, async |question| {
                    let pruner = Pruner::new(table()?, &question.filter)?;
                    table()?
                        .matching_data_totals(question.snapshot, &pruner)
                        .await
                })
                .await
            }
            EngineRequest::ListReachableFiles(question) => {
                reply(question, async |question| {
                    list_reachable_files(table()?, &question).await
                })
                .await
            }
            EngineRequest::GetTableFolders(question) => {
                reply(question, async |_| {
                    Ok(table_folders::find_table_folders(table()?).await)
                })
                .await
            }
            EngineRequest::CheckStillMissing(question) => {
                reply(question, async |question| {
                    check_still_missing(table()?, &question.paths).await
                })
                .await
            }
            EngineRequest::GetSnapshotFigures(question) => {
                reply(question, async |question| self.headline(&question.scope)).await
            }
            EngineRequest::GetSizeReport(question) => {
                reply(question, async |question| {
                    sizes::size_report(table()?, &question.scope, question.kind)
                })
                .await
            }
            EngineRequest::GetSkewReport(question) => {
                reply(question, async |question| {
                    skew::skew_report(table()?, &question)
                })
                .await
            }
            EngineRequest::GetHistory(question) => {
                reply(question, async |_| {
                    Ok(timeline::history(&table()?.metadata))
                })
                .await
            }
            EngineRequest::InspectCommit(question) => {
                reply(question, async |question| {
                    commits::commit_report(table()?, question.snapshot)
                })
                .await
            }
            EngineRequest::GetSchemaReport(question) => {
                reply(question, async |_| Ok(evolution::schema_report(table()?))).await
            }
            EngineRequest::ManifestFacts(question) => {
                reply(question, async |question| {
                    tree::manifest_facts(table()?, question.snapshot, &question.manifest).await
                })
                .await
            }
            EngineRequest::EntryFacts(question) => {
                reply(question, async |question| {
                    let path = &question.manifest;
                    let entry = self.entry(question.snapshot, path, question.entry).await?;
                    let live = tree::load_manifest(table()?, question.snapshot, path).await?;
                    tree::entry_facts(table()?, &live, path, question.entry, &entry)
                })
                .await
            }
            EngineRequest::InspectFile(question) => {
                reply(question, async |question| {
                    let recorded = self.recorded_file(question.snapshot, &question.path)?;
                    let footer = self.footer(&recorded).await;
                    Ok(recorded.report(footer))
                })
                .await
            }
            EngineRequest::Analyze(question) => {
                reply(question, async |question| {
                    let report = analyzer.topic_report(table()?, question.request);
                    Ok(report.sections.clone())
                })
                .await
            }
            EngineRequest::Collect(question) => {
                reply(question, async |question| {
                    analyzer
                        .collect(table()?, &question.request, question.collection, progress)
                        .await
                })
                .await
            }
            EngineRequest::PlanRowSample(question) => {
                reply(question, async |question| {
                    analyzer.plan_row_sample(table()?, &question.request)
                })
                .await
            }
            EngineRequest::KeepRowSample(question) => {
                reply(question, async |question| {
                    analyzer.keep_row_sample(table()?, &question)
                })
                .await
            }
            EngineRequest::CheckHealth(question) => {
                reply(question, async |question| {
                    analyzer.check_health(table()?, &question.request)
                })
                .await
            }
            EngineRequest::ListFindings(question) => {
                reply(question, async |question| {
                    analyzer.list_findings(table()?, &question.request).await
                })
                .await
            }
            EngineRequest::GetTableFigures(question) => {
                reply(question, async |question| {
                    let metadata = &table()?.metadata;
                    let mut request = question.request;
                    request.scope.snapshot = metadata.current_snapshot_id;
                    let health = analyzer.list_findings(table()?, &request).await?;
                    Ok(table_figures(metadata, health, request.identity.now_ms))
                })
                .await
            }
            EngineRequest::GetColumnQueries(question) => {
                reply(question, async |question| {
                    column_queries(table()?, &question)
                })
                .await
            }
            EngineRequest::TableGridCells(question) => {
                reply(question, async |question| {
                    let grid = self.grid(question.query).await?;
                    selected_text(&grid, &question.range, question.wanted).await
                })
                .await
            }
            EngineRequest::ExportHealthReport(question) => {
                reply(question, async |question| {
                    analyzer.export_health_report(table()?, &question)
                })
                .await
            }
            EngineRequest::SimulateExpiry(question) => {
                reply(question, async |question| {
                    analyzer
                        .simulate_expiry(table()?, &question, progress)
                        .await
                })
                .await
            }
            EngineRequest::TableRows(question) => {
                reply(question, async |question| {
                    let grid = self.grid(question.query).await?;
                    Ok(grid.page(question.offset, question.limit))
                })
                .await
            }
            EngineRequest::TableExport(question) => {
                reply(question, async |question| {
                    self.export(question.query, question.format).await
                })
                .await
            }
            EngineRequest::ShareMetadata(question) => {
                reply(question, async |question| {
                    Ok(answer_metadata_request(table()?, question).await?.into())
                })
                .await
            }
        }
    }

    fn summary_key(&self, request: &EngineRequest) -> Option<SummaryKey> {
        SummaryKey::new(self.table.as_ref()?, request, self.analyzer.revision())
    }

    fn table(&self) -> Result<&Arc<Table>> {
        self.table.as_ref().ok_or_else(|| {
            Problem::new(Cause::BadInput, "no table is open").with_remedy("Open the table again.")
        })
    }

    async fn load_snapshot(
        &self,
        question: &LoadSnapshot,
        progress: &dyn Fn(Coverage),
    ) -> Result<LoadReport> {
        let table = self.table()?;
        let snapshot = question.snapshot;
        let pruner = Pruner::for_optional_filter(table, question.filter.as_ref())?;
        let policy = if question.allows_sample {
            SamplePolicy::Allowed
        } else {
            SamplePolicy::Forbidden
        };
        let report = table
            .load(snapshot, pruner.as_ref(), policy, progress)
            .await;
        if let Some(problem) = report.stopped_by {
            return Err(problem);
        }
        Ok(LoadReport {
            warnings: load_warnings(table, snapshot),
            ..report
        })
    }

    /// Reads every manifest of a snapshot and counts its files, or fails if any cannot be read.
    async fn count_totals(&self, snapshot: Option<SnapshotId>) -> Result<CountedTotals> {
        let table = self.table()?;
        if let Some(id) = snapshot {
            table.check_limit(id, &table.manifest_list(id).await?)?;
        }
        let report = table
            .load(snapshot, None, SamplePolicy::Forbidden, &|_| ())
            .await;
        if let Some(problem) = report.problems.into_iter().next() {
            return Err(problem);
        }

        let live = LiveFiles::new(table, snapshot);
        if !live.coverage.is_complete() {
            let problem = Problem::new(Cause::TooLarge, "too many snapshots were read at once");
            return Err(problem.with_remedy("Read one snapshot at a time."));
        }
        Ok(CountedTotals {
            totals: live.totals(),
            warnings: load_warnings(table, snapshot),
        })
    }

    fn headline(&self, scope: &FileScope) -> Result<SnapshotFigures> {
        let table = self.table()?;
        let snapshot = scope.snapshot.map(|id| table.snapshot(id)).transpose()?;
        let live = LiveFiles::in_scope(table, scope)?;
        let filter = live.entry_filter(&scope.selection, FileKind::All)?;
        let is_narrowed = !scope.selection.is_empty() || scope.filter.is_some();
        Ok(SnapshotFigures {
            coverage: live.coverage,
            all: live.totals(),
            is_all_read: live.is_all_read,
            selected: is_narrowed.then(|| live.filtered_totals(&filter)),
            live_rows: (live.is_all_read && !is_narrowed)
                .then(|| live_row_range(table, &live))
                .flatten(),
            stated: snapshot.map(history::summary_totals).unwrap_or_default(),
            committed_ms: snapshot.map(|snapshot| snapshot.timestamp_ms),
            writer: snapshot.and_then(history::engine_name),
        })
    }

    fn recorded_file(&self, snapshot: Option<SnapshotId>, path: &str) -> Result<RecordedFile> {
        RecordedFile::find(self.table.as_deref(), snapshot, path)
    }

    async fn footer(&self, recorded: &RecordedFile) -> Result<FileFooter> {
        let location = recorded.location.clone();
        self.footers
            .get_or_make(location, recorded.read_footer(&*self.storage))
            .await
    }

    async fn entry(
        &self,
        snapshot: SnapshotId,
        manifest_path: &str,
        position: u32,
    ) -> Result<Arc<ManifestEntry>> {
        let key = EntryKey {
            manifest_path: manifest_path.to_owned(),
            position,
        };
        let read = async {
            let entry = tree::read_entry(self.table()?, snapshot, manifest_path, position).await?;
            Ok(Arc::new(entry))
        };
        self.entries.get_or_make(key, read).await
    }

    async fn export(&self, query: GridQuery<TableGrid>, format: TextFormat) -> Result<String> {
        let grid = self.grid(query).await?;
        grid.export(format.delimiter().ok_or_else(unsupported_format)?)
            .await
    }

    async fn grid(&self, query: GridQuery<TableGrid>) -> Result<Arc<ArrangedRows>> {
        let generation = if query.source.follows_loading() {
            self.analyzer.generation(self.table()?)
        } else {
            0
        };
        let coverage = match &query.source {
            TableGrid::Files { scope, .. } | TableGrid::Partitions { scope } => {
                let table = self.table()?;
                let pruner = Pruner::for_optional_filter(table, scope.filter.as_ref())?;
                Some(table.coverage(scope.snapshot, pruner.as_ref()))
            }
            _ => None,
        };

        // An outdated grid would hold on to manifests that the store has let go.
        self.grids
            .forget(|key| key.query.source.follows_loading() && key.generation < generation);

        let key = TableGridKey {
            query: query.clone(),
            generation,
            coverage,
        };
        let arrange = async {
            let rows = self.rows(&query.source).await?;
            Ok(Arc::new(ArrangedRows::new(rows, &query, coverage).await))
        };
        self.grids.get_or_make(key, arrange).await
    }

    async fn rows(&self, source: &TableGrid) -> Result<Arc<dyn SheetRows>> {
        let table = || self.table();
        let rows = match source {
            TableGrid::Diagnosis { request, index } => {
                return self.analyzer.grid(table()?, request, *index);
            }
            TableGrid::Files { scope, kind } => files::file_rows(table()?, scope, *kind)?,
            TableGrid::Partitions { scope } => skew::partition_rows(table()?, scope)?,
            TableGrid::Commits => commits::commit_rows(table()?),
            TableGrid::Refs => commits::ref_rows(table()?),
            TableGrid::SnapshotLog => commits::snapshot_log_rows(table()?),
            TableGrid::Fields { schema_id } => schema_fields::field_rows(table()?, *schema_id)?,
            TableGrid::Properties => property_rows(&table()?.metadata.properties),
            TableGrid::MetadataJson => tree::metadata_json_rows(table()?)?,
            TableGrid::Inventory(rows) => inventory_rows(rows.clone()),
            TableGrid::Statistics => tree::statistics_rows(table()?),
            TableGrid::Manifests { snapshot } => tree::manifest_rows(table()?, *snapshot).await?,
            TableGrid::Entries { snapshot, manifest } => {
                let live = tree::load_manifest(table()?, *snapshot, manifest).await?;
                files::entry_rows(table()?, live)
            }
            TableGrid::EntryMetrics {
                snapshot,
                manifest,
                entry,
            } => {
                let entry = self.entry(*snapshot, manifest, *entry).await?;
                tree::metric_rows(table()?, &entry)
            }
            TableGrid::EntryJson {
                snapshot,
                manifest,
                entry,
            } => json_rows(&self.entry(*snapshot, manifest, *entry).await?.raw),
            TableGrid::Footer {
                snapshot,
                path,
                part,
            } => {
                let footer = self.footer(&self.recorded_file(*snapshot, path)?).await?;
                footer::rows(&*self.storage, self.table.clone(), footer, *part).await?
            }
        };
        Ok(Arc::from(rows))
    }
}
