//! Answers the page's questions about what one connection has opened.

use std::sync::{Arc, Mutex};

use icesonde_core::coverage::{Coverage, LoadReport};
use icesonde_core::selection::{FileKind, FileScope};
use icesonde_core::totals::SnapshotTotals;
use icesonde_core::{Cause, PathResolution, Problem, Result, SnapshotId, Storage, lock};
use icesonde_protocol::grid::{GridQuery, TableGrid, TextFormat};
use icesonde_protocol::question::EngineRequest;
use icesonde_protocol::report::{SnapshotFigures, TableInfo};
use icesonde_spec::manifest_entry::ManifestEntry;
use icesonde_table::history;
use icesonde_table::live_files::LiveFiles;
use icesonde_table::manifest_cache::ManifestDecoder;
use icesonde_table::pruning::Pruner;
use icesonde_table::table::{ManifestSupply, PAST_LIMIT, Table};

use crate::answer_cache::AnswerCache;
use crate::diagnosis::analyzer::Analyzer;
use crate::footer::recorded_file::{FileFooter, RecordedFile};
use crate::grid::arranged_rows::ArrangedRows;
use crate::grid::sheet::SheetRows;
use crate::grid::text_rows::{json_rows, key_value_rows};
use crate::load_warnings::load_warnings;
use crate::pinning::pin_with_filter;
use crate::reply::{reply, unsupported_format};
use crate::{
    commits, evolution, files, footer, reachable_files, schema_fields, shared_metadata, sizes,
    skew, tree,
};

/// A table, or with none opened, single files.
pub struct EngineSession {
    decoder: Arc<dyn ManifestDecoder>,
    current: Mutex<Arc<OpenVersion>>,
}

/// One version of the table. A question keeps the one that it began with.
struct OpenVersion {
    storage: Arc<dyn Storage>,
    table: Option<Arc<Table>>,
    /// Keyed also by how much has been read, where the rows depend on that.
    grids: AnswerCache<(GridQuery<TableGrid>, u64, Option<Coverage>), Arc<ArrangedRows>>,
    analyzer: Analyzer,
    footers: AnswerCache<String, FileFooter>,
    entries: AnswerCache<(String, u32), Arc<ManifestEntry>>,
}

impl EngineSession {
    pub fn new(storage: Arc<dyn Storage>, decoder: Arc<dyn ManifestDecoder>) -> Self {
        Self {
            decoder,
            current: Mutex::new(OpenVersion::new(storage, None, Analyzer::new())),
        }
    }

    /// The encoded `Result` of the question's answer. Dropping the future cancels the work.
    pub async fn answer(&self, request: EngineRequest, progress: &dyn Fn(Coverage)) -> Vec<u8> {
        let current = lock(&self.current).clone();
        current.answer(self, request, progress).await
    }

    async fn open(
        &self,
        earlier: &OpenVersion,
        location: &str,
        paths: PathResolution,
    ) -> Result<TableInfo> {
        let advise = |problem: Problem| {
            if problem.cause == Cause::TooLarge {
                problem.remedy(PAST_LIMIT)
            } else {
                problem
            }
        };
        let (storage, file) = (
            earlier.storage.clone(),
            earlier.storage.read(location).await.map_err(advise)?,
        );
        let table = Table::new(
            storage.clone(),
            ManifestSupply::Own(self.decoder.clone()),
            location,
            paths,
            file,
        )?;
        let table = Arc::new(table.after(earlier.table.as_deref()));
        *lock(&self.current) = OpenVersion::new(
            storage,
            Some(table.clone()),
            earlier.analyzer.for_next_version(),
        );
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
        match request {
            EngineRequest::OpenTable(q) => {
                reply(q, async |q| session.open(self, &q.location, q.paths).await).await
            }
            EngineRequest::PinSnapshot(q) => {
                reply(q, async |q| {
                    pin_with_filter(table()?, q.at.as_deref(), q.filter)
                })
                .await
            }
            EngineRequest::LoadSnapshot(q) => {
                reply(q, async |q| {
                    let pruner = Pruner::of(table()?, q.filter.as_ref())?;
                    let report = table()?
                        .load(q.snapshot, pruner.as_ref(), q.allows_sample, progress)
                        .await;
                    Ok(LoadReport {
                        warnings: load_warnings(table()?, q.snapshot),
                        ..report
                    })
                })
                .await
            }
            EngineRequest::CountTotals(q) => {
                reply(q, async |q| self.summary(q.snapshot).await).await
            }
            EngineRequest::PlanFiles(q) => {
                reply(q, async |q| {
                    table()?
                        .plan(q.snapshot, &Pruner::new(table()?, &q.filter)?)
                        .await
                })
                .await
            }
            EngineRequest::ListReachableFiles(q) => {
                reply(q, async |q| {
                    reachable_files::list_reachable_files(
                        table()?,
                        q.snapshot,
                        q.with_data,
                        q.limit as usize,
                    )
                    .await
                })
                .await
            }
            EngineRequest::Folders(q) => {
                reply(q, async |_| {
                    Ok(icesonde_maintenance::table_folders::footprint(table()?).await)
                })
                .await
            }
            EngineRequest::Headline(q) => reply(q, async |q| self.headline(&q.scope)).await,
            EngineRequest::Sizes(q) => {
                reply(q, async |q| sizes::size_report(table()?, &q.scope, q.kind)).await
            }
            EngineRequest::Skew(q) => reply(q, async |q| skew::skew_report(table()?, &q)).await,
            EngineRequest::Timeline(q) => {
                reply(q, async |_| {
                    Ok(crate::timeline::history(&table()?.metadata))
                })
                .await
            }
            EngineRequest::InspectCommit(q) => {
                reply(q, async |q| commits::commit_report(table()?, q.snapshot)).await
            }
            EngineRequest::Evolution(q) => {
                reply(q, async |_| Ok(evolution::schema_report(table()?))).await
            }
            EngineRequest::ManifestFacts(q) => {
                reply(q, async |q| {
                    tree::manifest_facts(table()?, q.snapshot, &q.manifest).await
                })
                .await
            }
            EngineRequest::EntryFacts(q) => {
                reply(q, async |q| {
                    let entry = self.entry(q.snapshot, &q.manifest, q.entry).await?;
                    let live = tree::load_manifest(table()?, q.snapshot, &q.manifest).await?;
                    tree::entry_facts(table()?, &live, &q.manifest, q.entry, &entry)
                })
                .await
            }
            EngineRequest::InspectFile(q) => {
                reply(q, async |q| {
                    let recorded = self.recorded(q.snapshot, &q.path)?;
                    let footer = self.footer(&recorded).await;
                    Ok(recorded.report(footer))
                })
                .await
            }
            EngineRequest::Analyze(q) => {
                reply(q, async |q| {
                    Ok(self
                        .analyzer
                        .topic_report(table()?, q.inquiry)
                        .sections
                        .clone())
                })
                .await
            }
            EngineRequest::Collect(q) => {
                reply(q, async |q| {
                    self.analyzer
                        .collect(table()?, &q.inquiry, q.work, progress)
                        .await
                })
                .await
            }
            EngineRequest::CheckHealth(q) => {
                reply(q, async |q| {
                    self.analyzer.check_health(table()?, &q.inquiry)
                })
                .await
            }
            EngineRequest::ExportHealthReport(q) => {
                reply(q, async |q| {
                    self.analyzer.export_health_report(table()?, &q)
                })
                .await
            }
            EngineRequest::SimulateExpiry(q) => {
                reply(q, async |q| {
                    self.analyzer.simulate_expiry(table()?, &q, progress).await
                })
                .await
            }
            EngineRequest::TableRows(q) => {
                reply(q, async |q| {
                    Ok(self.grid(q.query).await?.page(q.offset, q.limit))
                })
                .await
            }
            EngineRequest::TableExport(q) => {
                reply(q, async |q| self.export(q.query, q.format).await).await
            }
            EngineRequest::ShareMetadata(q) => {
                reply(q, async |q| {
                    Ok(shared_metadata::answer_metadata_request(table()?, q)
                        .await?
                        .into())
                })
                .await
            }
        }
    }

    async fn export(&self, query: GridQuery<TableGrid>, format: TextFormat) -> Result<String> {
        self.grid(query)
            .await?
            .export(format.delimiter().ok_or_else(unsupported_format)?)
    }

    fn table(&self) -> Result<&Arc<Table>> {
        self.table.as_ref().ok_or_else(|| {
            Problem::new(Cause::BadInput, "no table is open").remedy("Open the table again.")
        })
    }

    async fn summary(&self, snapshot: Option<SnapshotId>) -> Result<(SnapshotTotals, Vec<String>)> {
        let table = self.table()?;
        if let Some(id) = snapshot {
            table.check_limit(id, &table.manifest_list(id).await?)?;
        }
        let report = table.load(snapshot, None, false, &|_| ()).await;
        if let Some(problem) = report.problems.into_iter().next() {
            return Err(problem);
        }
        let live = LiveFiles::new(table, snapshot);
        if !live.coverage.is_whole() {
            return Err(
                Problem::new(Cause::TooLarge, "too many snapshots were read at once")
                    .remedy("Ask for one at a time."),
            );
        }
        Ok((live.totals(), load_warnings(table, snapshot)))
    }

    fn headline(&self, scope: &FileScope) -> Result<SnapshotFigures> {
        let table = self.table()?;
        let snapshot = scope.snapshot.map(|id| table.snapshot(id)).transpose()?;
        let live = LiveFiles::in_scope(table, scope)?;
        let filter = live.filter(&scope.selection, FileKind::All)?;
        Ok(SnapshotFigures {
            coverage: live.coverage,
            all: live.totals(),
            is_all_read: live.is_all_read,
            selected: (!scope.selection.is_empty() || scope.filter.is_some())
                .then(|| live.totals_of(&filter)),
            stated: snapshot.map(history::stated).unwrap_or_default(),
            committed_ms: snapshot.map(|snapshot| snapshot.timestamp_ms),
            writer: snapshot.and_then(history::writer),
        })
    }

    fn recorded(&self, snapshot: Option<SnapshotId>, path: &str) -> Result<RecordedFile> {
        RecordedFile::find(self.table.as_deref(), snapshot, path)
    }

    async fn footer(&self, recorded: &RecordedFile) -> Result<FileFooter> {
        self.footers
            .get(recorded.location.clone(), recorded.read(&*self.storage))
            .await
    }

    async fn entry(
        &self,
        snapshot: SnapshotId,
        manifest: &str,
        entry: u32,
    ) -> Result<Arc<ManifestEntry>> {
        let read = async {
            Ok(Arc::new(
                tree::read_entry(self.table()?, snapshot, manifest, entry).await?,
            ))
        };
        self.entries.get((manifest.to_owned(), entry), read).await
    }

    async fn grid(&self, query: GridQuery<TableGrid>) -> Result<Arc<ArrangedRows>> {
        let generation = if query.source.follows_loading() {
            self.analyzer.generation(self.table()?)
        } else {
            0
        };
        let coverage = match &query.source {
            TableGrid::Files { scope, .. } | TableGrid::Partitions { scope } => {
                Some(self.table()?.coverage(
                    scope.snapshot,
                    Pruner::of(self.table()?, scope.filter.as_ref())?.as_ref(),
                ))
            }
            _ => None,
        };
        let arrange = async {
            Ok(Arc::new(ArrangedRows::new(
                self.rows(&query.source).await?,
                &query,
                coverage,
            )))
        };
        // An outdated grid would hold on to manifests that the store has let go.
        self.grids
            .forget(|(own, earlier, _)| own.source.follows_loading() && *earlier < generation);
        self.grids
            .get((query.clone(), generation, coverage), arrange)
            .await
    }

    async fn rows(&self, source: &TableGrid) -> Result<Arc<dyn SheetRows>> {
        let table = || self.table();
        Ok(Arc::from(match source {
            TableGrid::Diagnosis { inquiry, index } => {
                return self.analyzer.grid(table()?, inquiry, *index);
            }
            TableGrid::Files { scope, kind } => files::file_rows(table()?, scope, *kind)?,
            TableGrid::Partitions { scope } => skew::partition_rows(table()?, scope)?,

            TableGrid::Commits => commits::commit_rows(table()?),
            TableGrid::Refs => commits::ref_rows(table()?),
            TableGrid::SnapshotLog => commits::snapshot_log_rows(table()?),
            TableGrid::Fields { schema_id } => schema_fields::field_rows(table()?, *schema_id)?,
            TableGrid::Properties => key_value_rows(
                table()?
                    .metadata
                    .properties
                    .clone()
                    .into_iter()
                    .map(|(k, v)| (k, Some(v)))
                    .collect(),
            ),
            TableGrid::MetadataJson => tree::metadata_json_rows(table()?)?,
            TableGrid::MetadataLog => tree::metadata_log_rows(table()?),
            TableGrid::Statistics => tree::statistics_rows(table()?),
            TableGrid::Manifests { snapshot } => tree::manifest_rows(table()?, *snapshot).await?,
            TableGrid::Entries { snapshot, manifest } => files::entry_rows(
                table()?,
                tree::load_manifest(table()?, *snapshot, manifest).await?,
            ),
            TableGrid::EntryMetrics {
                snapshot,
                manifest,
                entry,
            } => tree::metric_rows(table()?, &*self.entry(*snapshot, manifest, *entry).await?),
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
                let footer = self.footer(&self.recorded(*snapshot, path)?).await?;
                footer::rows(&*self.storage, self.table.clone(), footer, *part).await?
            }
        }))
    }
}
