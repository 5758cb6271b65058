//! Answers the page's questions about what one connection has opened.

use std::sync::{Arc, Mutex};

use futures::future::LocalBoxFuture;
use icesonde_core::{Cause, Paths, Problem, Result, Storage};
use icesonde_protocol::SnapshotId;
use icesonde_protocol::grid::{GridQuery, Source, TextFormat};
use icesonde_protocol::message::encode;
use icesonde_protocol::question::{Question, Request};
use icesonde_protocol::report::{Coverage, Figures, TableInfo, Totals};
use icesonde_protocol::selection::{FileKind, Scope};
use icesonde_spec::manifest_entry::ManifestEntry;

use crate::diagnosis::Doctor;
use crate::footer::{Footer, Recorded};
use crate::live::LiveFiles;
use crate::pruning::Pruner;
use crate::recent::Recent;
use crate::sheet::{Arranged, Rows, json_rows, key_value_rows};
use crate::store::ManifestDecoder;
use crate::table::{PAST_LIMIT, Supply, Table};
use crate::{commits, evolution, files, footer, history, lending, lock, pin, reach, sizes, skew, tree};

/// A table, or with none opened, single files.
pub struct Session {
    decoder: Arc<dyn ManifestDecoder>,
    current: Mutex<Arc<Version>>,
}

/// One version of the table. A question keeps the one that it began with.
struct Version {
    storage: Arc<dyn Storage>,
    table: Option<Arc<Table>>,
    /// Keyed also by how much has been read, where the rows depend on that.
    grids: Recent<(GridQuery, u64, Option<Coverage>), Arc<Arranged>>,
    doctor: Doctor,
    footers: Recent<String, Footer>,
    entries: Recent<(String, u32), Arc<ManifestEntry>>,
}

impl Session {
    pub fn new(storage: Arc<dyn Storage>, decoder: Arc<dyn ManifestDecoder>) -> Self {
        Self { decoder, current: Mutex::new(Version::new(storage, None, Doctor::new())) }
    }

    /// The encoded `Result` of the question's answer. Dropping the future cancels the work.
    pub async fn answer(&self, request: Request, progress: &dyn Fn(Coverage)) -> Vec<u8> {
        let current = lock(&self.current).clone();
        match request {
            Request::OpenTable(q) => reply(q, async |q| self.open(&current, &q.location, q.paths).await).await,
            other => current.answer(other, progress).await,
        }
    }

    async fn open(&self, earlier: &Version, location: &str, paths: Paths) -> Result<TableInfo> {
        let advise =
            |problem: Problem| if problem.cause == Cause::TooLarge { problem.remedy(PAST_LIMIT) } else { problem };
        let (storage, file) = (earlier.storage.clone(), earlier.storage.read(location).await.map_err(advise)?);
        let table = Table::new(storage.clone(), Supply::Own(self.decoder.clone()), location, paths, file)?;
        let table = Arc::new(table.after(earlier.table.as_deref()));
        *lock(&self.current) = Version::new(storage, Some(table.clone()), earlier.doctor.for_next_version());
        Ok(tree::table_info(&table))
    }
}

impl Version {
    fn new(storage: Arc<dyn Storage>, table: Option<Arc<Table>>, doctor: Doctor) -> Arc<Self> {
        Arc::new(Self { storage, table, grids: Recent::new(), doctor, footers: Recent::new(), entries: Recent::new() })
    }

    async fn answer(&self, request: Request, progress: &dyn Fn(Coverage)) -> Vec<u8> {
        let table = || self.table();
        match request {
            Request::Pin(q) => reply(q, async |q| pin::pin(table()?, q.at.as_deref(), q.filter)).await,
            Request::Load(q) => {
                reply(q, async |q| {
                    let pruner = Pruner::of(table()?, q.filter.as_ref())?;
                    Ok(table()?.load(q.snapshot, pruner.as_ref(), q.allows_sample, progress).await)
                })
                .await
            }
            Request::Summary(q) => reply(q, async |q| self.summary(q.snapshot).await).await,
            Request::Plan(q) => {
                reply(q, async |q| table()?.plan(q.snapshot, &Pruner::new(table()?, &q.filter)?).await).await
            }
            Request::Reach(q) => {
                reply(q, async |q| reach::reach(table()?, q.snapshot, q.with_data, q.limit as usize).await).await
            }
            Request::Folders(q) => reply(q, async |_| Ok(crate::diagnosis::footprint(table()?).await)).await,
            Request::Headline(q) => reply(q, async |q| self.headline(&q.scope)).await,
            Request::Sizes(q) => reply(q, async |q| sizes::sizes(table()?, &q.scope, q.kind)).await,
            Request::Skew(q) => reply(q, async |q| skew::skew(table()?, &q)).await,
            Request::Timeline(q) => reply(q, async |_| Ok(history::history(&table()?.metadata))).await,
            Request::Commit(q) => reply(q, async |q| commits::commit(table()?, q.snapshot)).await,
            Request::Evolution(q) => reply(q, async |_| Ok(evolution::evolution(table()?))).await,
            Request::ManifestFacts(q) => {
                reply(q, async |q| tree::manifest_facts(table()?, q.snapshot, &q.manifest).await).await
            }
            Request::EntryFacts(q) => {
                reply(q, async |q| {
                    let entry = self.entry(q.snapshot, &q.manifest, q.entry).await?;
                    let live = tree::one_manifest(table()?, q.snapshot, &q.manifest).await?;
                    tree::entry_facts(table()?, &live, &q.manifest, q.entry, &entry)
                })
                .await
            }
            Request::File(q) => {
                reply(q, async |q| {
                    let recorded = self.recorded(q.snapshot, &q.path)?;
                    let footer = self.footer(&recorded).await;
                    Ok(recorded.report(footer))
                })
                .await
            }
            Request::Diagnose(q) => {
                reply(q, async |q| Ok(self.doctor.diagnose(table()?, q.inquiry).sections.clone())).await
            }
            Request::Survey(q) => {
                reply(q, async |q| self.doctor.survey(table()?, &q.inquiry, q.work, progress).await).await
            }
            Request::Examine(q) => reply(q, async |q| self.doctor.examine(table()?, &q.inquiry)).await,
            Request::HealthReport(q) => reply(q, async |q| self.doctor.health_report(table()?, &q)).await,
            Request::Expiry(q) => reply(q, async |q| self.doctor.expiry(table()?, &q, progress).await).await,
            Request::Rows(q) => reply(q, async |q| Ok(self.grid(q.query).await?.page(q.offset, q.limit))).await,
            Request::Export(q) => reply(q, async |q| self.export(q.query, q.format).await).await,
            Request::Lend(q) => reply(q, async |q| Ok(lending::lend(table()?, q).await?.into())).await,
            _ => misdirected(),
        }
    }

    async fn export(&self, query: GridQuery, format: TextFormat) -> Result<String> {
        self.grid(query).await?.export(format.delimiter().ok_or_else(only_for_rows)?)
    }

    fn table(&self) -> Result<&Arc<Table>> {
        self.table
            .as_ref()
            .ok_or_else(|| Problem::new(Cause::BadInput, "no table is open").remedy("Open the table again."))
    }

    async fn summary(&self, snapshot: Option<SnapshotId>) -> Result<(Totals, Vec<String>)> {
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
                Problem::new(Cause::TooLarge, "too many snapshots were read at once").remedy("Ask for one at a time.")
            );
        }
        Ok((live.totals(), report.warnings))
    }

    fn headline(&self, scope: &Scope) -> Result<Figures> {
        let table = self.table()?;
        let snapshot = scope.snapshot.map(|id| table.snapshot(id)).transpose()?;
        let live = LiveFiles::in_scope(table, scope)?;
        let filter = live.filter(&scope.selection, FileKind::All)?;
        Ok(Figures {
            coverage: live.coverage,
            all: live.totals(),
            is_all_read: live.is_all_read,
            selected: (!scope.selection.is_empty() || scope.filter.is_some()).then(|| live.totals_of(&filter)),
            stated: snapshot.map(history::stated).unwrap_or_default(),
            committed_ms: snapshot.map(|snapshot| snapshot.timestamp_ms),
            writer: snapshot.and_then(history::writer),
        })
    }

    fn recorded(&self, snapshot: Option<SnapshotId>, path: &str) -> Result<Recorded> {
        Recorded::find(self.table.as_deref(), snapshot, path)
    }

    async fn footer(&self, recorded: &Recorded) -> Result<Footer> {
        self.footers.get(recorded.location.clone(), recorded.read(&*self.storage)).await
    }

    async fn entry(&self, snapshot: SnapshotId, manifest: &str, entry: u32) -> Result<Arc<ManifestEntry>> {
        let read = async { Ok(Arc::new(tree::read_entry(self.table()?, snapshot, manifest, entry).await?)) };
        self.entries.get((manifest.to_owned(), entry), read).await
    }

    async fn grid(&self, query: GridQuery) -> Result<Arc<Arranged>> {
        let generation = if query.source.follows_loading() { self.doctor.generation(self.table()?) } else { 0 };
        let coverage = match &query.source {
            Source::Files { scope, .. } | Source::Partitions { scope } => {
                Some(self.table()?.coverage(scope.snapshot, Pruner::of(self.table()?, scope.filter.as_ref())?.as_ref()))
            }
            _ => None,
        };
        let arrange = async { Ok(Arc::new(Arranged::new(self.rows(&query.source).await?, &query, coverage))) };
        // An outdated grid would hold on to manifests that the store has let go.
        self.grids.forget(|(own, earlier, _)| own.source.follows_loading() && *earlier < generation);
        self.grids.get((query.clone(), generation, coverage), arrange).await
    }

    async fn rows(&self, source: &Source) -> Result<Arc<dyn Rows>> {
        let table = || self.table();
        Ok(Arc::from(match source {
            Source::Diagnosis { inquiry, index } => return self.doctor.grid(table()?, inquiry, *index),
            Source::Files { scope, kind } => files::file_rows(table()?, scope, *kind)?,
            Source::Partitions { scope } => skew::partition_rows(table()?, scope)?,
            Source::Result { .. } => return Err(wrong_worker()),
            Source::Commits => commits::commit_rows(table()?),
            Source::Refs => commits::ref_rows(table()?),
            Source::SnapshotLog => commits::log_rows(table()?),
            Source::Fields { schema_id } => evolution::field_rows(table()?, *schema_id)?,
            Source::Properties => {
                key_value_rows(table()?.metadata.properties.clone().into_iter().map(|(k, v)| (k, Some(v))).collect())
            }
            Source::MetadataJson => tree::metadata_json_rows(table()?)?,
            Source::MetadataLog => tree::metadata_log_rows(table()?),
            Source::Statistics => tree::statistics_rows(table()?),
            Source::Manifests { snapshot } => tree::manifest_rows(table()?, *snapshot).await?,
            Source::Entries { snapshot, manifest } => {
                files::entry_rows(table()?, tree::one_manifest(table()?, *snapshot, manifest).await?)
            }
            Source::EntryMetrics { snapshot, manifest, entry } => {
                tree::metric_rows(table()?, &*self.entry(*snapshot, manifest, *entry).await?)
            }
            Source::EntryJson { snapshot, manifest, entry } => {
                json_rows(&self.entry(*snapshot, manifest, *entry).await?.raw)
            }
            Source::Footer { snapshot, path, part } => {
                let footer = self.footer(&self.recorded(*snapshot, path)?).await?;
                footer::rows(&*self.storage, self.table.clone(), footer, *part).await?
            }
        }))
    }
}

/// Boxed, or every answer would be inlined into one function, which a browser takes long to optimise.
#[inline(never)]
pub(crate) fn reply<'a, Q: Question>(
    question: Q,
    work: impl AsyncFnOnce(Q) -> Result<Q::Answer> + 'a,
) -> LocalBoxFuture<'a, Vec<u8>> {
    std::hint::black_box(Box::pin(async { encode(&work(question).await) }))
}

pub(crate) fn misdirected() -> Vec<u8> {
    encode(&Err::<(), _>(wrong_worker()))
}

fn wrong_worker() -> Problem {
    Problem::new(Cause::Crashed, "a question went to the wrong worker").remedy("Reload the page.")
}

pub(crate) fn only_for_rows() -> Problem {
    Problem::new(Cause::Unsupported, "only a table's rows are saved in that format").remedy("Save it as CSV.")
}
