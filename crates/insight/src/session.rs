//! Answers the page's questions about what one connection has opened.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};

use arrow::array::RecordBatch;
use icesonde_format::manifest_entry::ManifestEntry;
use icesonde_protocol::SnapshotId;
use icesonde_protocol::grid::{GridQuery, Source, TextFormat};
use icesonde_protocol::ipc;
use icesonde_protocol::message::encode;
use icesonde_protocol::question::{Question, Request};
use icesonde_protocol::report::{Coverage, Figures, TableInfo, Totals};
use icesonde_protocol::scan::Filled;
use icesonde_protocol::selection::{FileKind, Scope};
use icesonde_storage::{Cause, Problem, Result, Storage};

use crate::footer::{Footer, Recorded};
use crate::live::LiveFiles;
use crate::pruning::Pruner;
use crate::results::Held;
use crate::scanning::{Run, lost};
use crate::sheet::{Arranged, Rows, json_rows, key_value_rows};
use crate::store::ManifestDecoder;
use crate::table::Table;
use crate::{commits, evolution, files, footer, history, lock, pin, sizes, skew, tree};

/// A table, or with none opened, single files.
pub struct Session {
    storage: Arc<dyn Storage>,
    decoder: Arc<dyn ManifestDecoder>,
    table: OnceLock<Arc<Table>>,
    /// Keyed also by how much has been read, where the rows depend on that.
    grids: Recent<(GridQuery, u64, Option<Coverage>), Arc<Arranged>>,
    footers: Recent<String, Footer>,
    entries: Recent<(String, u32), Arc<ManifestEntry>>,
    runs: RefCell<HashMap<u32, Rc<Run>>>,
    /// By run.
    results: RefCell<HashMap<u32, Held>>,
}

impl Session {
    pub fn new(storage: Arc<dyn Storage>, decoder: Arc<dyn ManifestDecoder>) -> Self {
        Self {
            storage,
            decoder,
            table: OnceLock::new(),
            grids: Recent::new(),
            footers: Recent::new(),
            entries: Recent::new(),
            runs: RefCell::default(),
            results: RefCell::default(),
        }
    }

    /// The encoded `Result` of the question's answer. Dropping the future cancels the work.
    pub async fn answer(&self, request: Request, progress: &dyn Fn(Coverage)) -> Vec<u8> {
        async fn reply<Q: Question>(question: Q, work: impl AsyncFnOnce(Q) -> Result<Q::Answer>) -> Vec<u8> {
            encode(&work(question).await)
        }
        let table = || self.table();
        match request {
            Request::OpenTable(q) => reply(q, async |q| self.open(&q.location).await).await,
            Request::Pin(q) => reply(q, async |q| pin::pin(table()?, q.at.as_deref(), q.filter)).await,
            Request::Load(q) => {
                reply(q, async |q| {
                    Ok(table()?.load(q.snapshot, Pruner::of(table()?, q.filter.as_ref())?.as_ref(), progress).await)
                })
                .await
            }
            Request::Summary(q) => reply(q, async |q| self.summary(q.snapshot).await).await,
            Request::Plan(q) => {
                reply(q, async |q| table()?.plan(q.snapshot, &Pruner::new(table()?, &q.filter)?).await).await
            }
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
            Request::Rows(q) => reply(q, async |q| Ok(self.grid(q.query).await?.page(q.offset, q.limit))).await,
            Request::Export(q) => reply(q, async |q| self.export(q.query, q.format).await).await,
            Request::Describe(q) => reply(q, async |q| self.run(q.run).describe(table(), q.relation).await).await,
            Request::PlanScan(q) => reply(q, async |q| self.run(q.run).plan(q).await).await,
            Request::NextBatch(q) => {
                reply(q, async |q| {
                    let run = self.run(q.run);
                    Ok((run.next_batch(q.plan, q.pass).await?.as_ref().map(ipc::encode).transpose()?, run.reads()))
                })
                .await
            }
            Request::Preview(q) => reply(q, async |q| self.preview(q.run, q.plan).await).await,
            Request::Append(q) => {
                reply(q, async |q| self.append(q.run, ipc::decode(q.rows)?, q.is_last).map(drop)).await
            }
            Request::ResultBatch(q) => {
                reply(q, async |q| {
                    let held = self.result_of(&q.query)?;
                    ipc::encode(&held.batch(&self.grid(q.query).await?.order, q.offset as usize)?)
                })
                .await
            }
            Request::ResultJson(q) => reply(q, async |q| self.result(q.run)?.json()).await,
            Request::EndRun(q) => {
                reply(q, async |q| {
                    self.end(q.run, q.keeps_result);
                    Ok(())
                })
                .await
            }
        }
    }

    fn run(&self, run: u32) -> Rc<Run> {
        self.runs.borrow_mut().entry(run).or_insert_with(|| Rc::new(Run::new(self.storage.clone()))).clone()
    }

    fn end(&self, run: u32, keeps_result: bool) {
        self.runs.borrow_mut().remove(&run);
        if !keeps_result {
            self.results.borrow_mut().remove(&run);
            lock(&self.grids.0).retain(|((query, ..), _)| query.source != Source::Result { run });
        }
    }

    async fn preview(&self, id: u32, plan: u32) -> Result<Filled> {
        let run = self.run(id);
        let batch = run.next_batch(plan, plan).await?;
        let is_done = batch.is_none();
        Ok(Filled { rows: self.append(id, batch.unwrap_or(run.no_rows(plan)?), is_done)?, reads: run.reads(), is_done })
    }

    /// Returns how many rows the result then has.
    fn append(&self, run: u32, batch: RecordBatch, is_last: bool) -> Result<u64> {
        let mut results = self.results.borrow_mut();
        let held = results.entry(run).or_default();
        held.append(batch)?;
        held.is_done = is_last;
        Ok(held.rows() as u64)
    }

    fn result(&self, run: u32) -> Result<Held> {
        self.results.borrow().get(&run).cloned().ok_or_else(lost)
    }

    fn result_of(&self, query: &GridQuery) -> Result<Held> {
        match query.source {
            Source::Result { run } => self.result(run),
            _ => Err(Problem::new(Cause::Unsupported, "only a table's rows are saved in that format")
                .remedy("Save it as CSV.")),
        }
    }

    async fn export(&self, query: GridQuery, format: TextFormat) -> Result<String> {
        if let Source::Result { run } = query.source {
            self.result(run)?.whole()?;
        }
        let arranged = self.grid(query.clone()).await?;
        match format {
            TextFormat::Csv => arranged.export(b','),
            TextFormat::Tabs => arranged.export(b'\t'),
            TextFormat::JsonLines => self.result_of(&query)?.json_lines(&arranged.order),
        }
    }

    fn table(&self) -> Result<&Arc<Table>> {
        self.table
            .get()
            .ok_or_else(|| Problem::new(Cause::BadInput, "no table is open").remedy("Open the table again."))
    }

    async fn open(&self, location: &str) -> Result<TableInfo> {
        let table = Table::open(self.storage.clone(), self.decoder.clone(), location).await?;
        Ok(tree::table_info(self.table.get_or_init(|| Arc::new(table))))
    }

    async fn summary(&self, snapshot: Option<SnapshotId>) -> Result<(Totals, Vec<String>)> {
        let table = self.table()?;
        let report = table.load(snapshot, None, &|_| ()).await;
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
            selected: (!scope.selection.is_empty() || scope.filter.is_some()).then(|| live.totals_of(&filter)),
            stated: snapshot.map(history::stated).unwrap_or_default(),
            committed_ms: snapshot.map(|snapshot| snapshot.timestamp_ms),
            writer: snapshot.and_then(history::writer),
        })
    }

    fn recorded(&self, snapshot: Option<SnapshotId>, path: &str) -> Result<Recorded> {
        Recorded::find(self.table.get().map(|table| &**table), snapshot, path)
    }

    async fn footer(&self, recorded: &Recorded) -> Result<Footer> {
        self.footers.get(recorded.location.clone(), recorded.read(&*self.storage)).await
    }

    async fn entry(&self, snapshot: SnapshotId, manifest: &str, entry: u32) -> Result<Arc<ManifestEntry>> {
        let read = async { Ok(Arc::new(tree::read_entry(self.table()?, snapshot, manifest, entry).await?)) };
        self.entries.get((manifest.to_owned(), entry), read).await
    }

    async fn grid(&self, query: GridQuery) -> Result<Arc<Arranged>> {
        let generation = match query.source {
            Source::Result { run } => self.result(run)?.rows() as u64,
            _ if query.source.follows_loading() => self.table()?.store.generation(),
            _ => 0,
        };
        let coverage = match &query.source {
            Source::Files { scope, .. } | Source::Partitions { scope } => {
                Some(self.table()?.coverage(scope.snapshot, Pruner::of(self.table()?, scope.filter.as_ref())?.as_ref()))
            }
            _ => None,
        };
        let arrange = async { Ok(Arc::new(Arranged::new(self.rows(&query.source).await?, &query, coverage))) };
        self.grids.get((query.clone(), generation, coverage), arrange).await
    }

    async fn rows(&self, source: &Source) -> Result<Box<dyn Rows>> {
        let table = || self.table();
        Ok(match source {
            Source::Files { scope, kind } => files::file_rows(table()?, scope, *kind)?,
            Source::Partitions { scope } => skew::partition_rows(table()?, scope)?,
            Source::Result { run } => Box::new(self.result(*run)?),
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
                footer::rows(&*self.storage, self.table.get().cloned(), footer, *part).await?
            }
        })
    }
}

/// The last few values that were made. Failures are not kept.
struct Recent<K, V>(Mutex<VecDeque<(K, V)>>);

impl<K: PartialEq, V: Clone> Recent<K, V> {
    const KEPT: usize = 4;

    fn new() -> Self {
        Self(Mutex::default())
    }

    async fn get(&self, key: K, make: impl Future<Output = Result<V>>) -> Result<V> {
        if let Some((_, value)) = lock(&self.0).iter().find(|(known, _)| *known == key) {
            return Ok(value.clone());
        }
        let value = make.await?;
        let mut kept = lock(&self.0);
        kept.push_front((key, value.clone()));
        kept.truncate(Self::KEPT);
        Ok(value)
    }
}
