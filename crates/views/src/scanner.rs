//! Answers the questions about rows: scans, and the results that they and queries fill.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use icesonde_core::relation::ScanShare;
use icesonde_core::{Result, Storage};
use icesonde_protocol::grid::{ResultQuery, TextFormat};
use icesonde_protocol::ipc;
use icesonde_protocol::question::{FindRowCondition, PreviewSorted, ScannerRequest};
use icesonde_protocol::scan::{Ipc, ResultProgress, ScanStep};
use icesonde_scan::planned_scan::rows_lost_problem;
use icesonde_scan::row_buffer::OUTPUT_BATCH_ROWS;
use icesonde_scan::row_condition::condition_for_row;
use icesonde_scan::run::{ScanRequest, ScanRun};
use icesonde_table::pin;
use icesonde_table::table::Table;

use crate::answer_cache::AnswerCache;
use crate::definition::describe_relation;
use crate::grid::arranged_rows::ArrangedRows;
use crate::grid::selection::selected_text;
use crate::reply::reply;
use crate::result_plot::plot_result;
use crate::results::QueryResult;
use crate::row_sample;
use crate::shared_metadata::{EngineClient, EngineMetadataSource};
use crate::trino_rows::trino_batch;

/// Answers the scanner's requests, about the table that an
/// [`EngineSession`](crate::EngineSession) has open.
pub struct ScannerSession {
    storage: Arc<dyn Storage>,
    metadata_source: EngineMetadataSource,
    /// The version of the table that the engine had when it was last asked.
    table: RefCell<Option<Arc<Table>>>,
    grids: AnswerCache<ResultGridKey, Arc<ArrangedRows>>,
    /// The runs that have not ended, by id.
    runs: RefCell<HashMap<u32, Rc<ScanRun>>>,
    /// The Iceberg types of the columns that each of those runs has described last, by name.
    column_types: RefCell<HashMap<u32, Arc<BTreeMap<String, String>>>>,
    /// Each run's result, by the run's id. It may outlast the run.
    results: RefCell<HashMap<u32, QueryResult>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ResultGridKey {
    query: ResultQuery,
    /// How many rows the result had, so that it is arranged again as it grows.
    rows: usize,
}

/// A result, with its rows in the order that a query asks for.
struct ResultGrid {
    result: QueryResult,
    arranged: Arc<ArrangedRows>,
}

impl ScannerSession {
    /// Creates a session that reads data files from `storage`, and gets metadata from `engine`.
    pub fn new(storage: Arc<dyn Storage>, engine: Arc<dyn EngineClient>) -> Self {
        Self {
            storage,
            metadata_source: EngineMetadataSource(engine),
            table: RefCell::default(),
            grids: AnswerCache::new(),
            runs: RefCell::default(),
            column_types: RefCell::default(),
            results: RefCell::default(),
        }
    }

    /// Returns the encoded `Result` of the request's answer. Dropping the future cancels the work.
    pub async fn answer(&self, request: ScannerRequest) -> Vec<u8> {
        match request {
            ScannerRequest::Describe(question) => {
                reply(question, async |question| {
                    let run = self.run(question.run);
                    let described =
                        describe_relation(run.open(self.table(), question.relation).await?)?;
                    let top_level = described
                        .columns
                        .iter()
                        .filter(|column| column.path.len() == 1);
                    let types =
                        top_level.map(|column| (column.path[0].clone(), column.type_name.clone()));
                    self.column_types
                        .borrow_mut()
                        .insert(question.run, Arc::new(types.collect()));
                    Ok(described)
                })
                .await
            }
            ScannerRequest::PlanScan(question) => {
                reply(question, async |question| {
                    let scan = ScanRequest {
                        relation: question.relation,
                        columns: question.columns,
                        filter: question.filter,
                        limit: question.limit,
                        options: question.options,
                    };
                    self.run(question.run).plan(scan).await
                })
                .await
            }
            ScannerRequest::NextBatch(question) => {
                reply(question, async |question| {
                    let run = self.run(question.run);
                    if let Some(condition) = &question.cutoff {
                        run.set_cutoff(question.plan, condition);
                    }
                    let batch = run
                        .next_batch(question.plan, question.pass, question.share)
                        .await?;
                    let encoded = batch.as_ref().map(ipc::encode).transpose()?;
                    Ok(ScanStep {
                        batch: encoded,
                        bytes_read: run.reads().bytes,
                        new_files: run.file_hashes_after(question.known_files as usize),
                    })
                })
                .await
            }
            ScannerRequest::PreviewRows(question) => {
                reply(question, async |question| {
                    self.preview(question.run, question.plan).await
                })
                .await
            }
            ScannerRequest::PreviewSorted(question) => {
                reply(question, async |question| {
                    self.preview_sorted(question).await
                })
                .await
            }
            ScannerRequest::AppendResultRows(question) => {
                reply(question, async |question| {
                    let batch = ipc::decode(question.rows)?;
                    self.append(question.run, batch, ResultState::done_if(question.is_last))?;
                    Ok(())
                })
                .await
            }
            ScannerRequest::AppendTrinoRows(question) => {
                reply(question, async |question| {
                    let batch = trino_batch(&question.columns, &question.rows)?;
                    self.append(question.run, batch, ResultState::done_if(question.is_last))?;
                    Ok(())
                })
                .await
            }
            ScannerRequest::ResultRows(question) => {
                reply(question, async |question| {
                    let grid = self.grid(question.query).await?;
                    Ok(grid.arranged.page(question.offset, question.limit))
                })
                .await
            }
            ScannerRequest::ResultExport(question) => {
                reply(question, async |question| {
                    self.export(question.query, question.format).await
                })
                .await
            }
            ScannerRequest::ResultCells(question) => {
                reply(question, async |question| {
                    let grid = self.grid(question.query).await?;
                    selected_text(&grid.arranged, &question.range, question.wanted).await
                })
                .await
            }
            ScannerRequest::PlotResult(question) => {
                reply(question, async |question| {
                    let grid = self.grid(question.query).await?;
                    grid.result.check_done()?;
                    plot_result(&grid.arranged, &question.choice)
                })
                .await
            }
            ScannerRequest::ResultBatch(question) => {
                reply(question, async |question| {
                    self.result_batch(question.query, question.offset as usize)
                        .await
                })
                .await
            }
            ScannerRequest::ResultJson(question) => {
                reply(question, async |question| self.result(question.run)?.json()).await
            }
            ScannerRequest::ResultValue(question) => {
                reply(question, async |question| {
                    self.result(question.run)?.only_value()
                })
                .await
            }
            ScannerRequest::ChangeCounts(question) => {
                reply(question, async |question| {
                    Ok(self.result(question.run)?.change_counts())
                })
                .await
            }
            ScannerRequest::FindRowCondition(question) => {
                reply(question, async |question| {
                    self.row_condition(question).await
                })
                .await
            }
            ScannerRequest::SampleRows(question) => {
                reply(question, async |question| {
                    row_sample::read(&self.table().await?, &question).await
                })
                .await
            }
            ScannerRequest::EndRun(question) => {
                reply(question, async |question| {
                    self.runs.borrow_mut().remove(&question.run);
                    self.column_types.borrow_mut().remove(&question.run);
                    if !question.keeps_result {
                        self.drop_result(question.run);
                    }
                    Ok(())
                })
                .await
            }
        }
    }

    /// Returns the version of the table that the engine has now.
    async fn table(&self) -> Result<Arc<Table>> {
        let known = self.table.borrow().clone();
        let table = self
            .metadata_source
            .table(self.storage.clone(), known)
            .await?;
        Ok(self.table.borrow_mut().insert(table).clone())
    }

    /// Writes a filter that finds one row of a result's grid in the table.
    async fn row_condition(&self, question: FindRowCondition) -> Result<String> {
        let table = self.table().await?;
        let grid = self.grid(question.query).await?;
        let position = question.row as usize;
        let rows = grid.arranged.rows(position..position + 1);
        let row = rows.first().copied().ok_or_else(rows_lost_problem)?;

        let schema = table.schema(pin::pin_version(&table, &question.version)?.schema_id)?;
        condition_for_row(schema, &grid.result.buffer.gather(&[row])?)
    }

    /// Returns the run with this id, and starts it if there is none.
    fn run(&self, run: u32) -> Rc<ScanRun> {
        self.runs
            .borrow_mut()
            .entry(run)
            .or_insert_with(|| Rc::new(ScanRun::new(self.storage.clone())))
            .clone()
    }

    fn drop_result(&self, run: u32) {
        self.results.borrow_mut().remove(&run);
        self.grids.forget(|key| key.query.source == run);
    }

    /// Adds the plan's next batch to the run's result.
    async fn preview(&self, run_id: u32, plan: u32) -> Result<ResultProgress> {
        let run = self.run(run_id);
        let batch = run.next_batch(plan, plan, ScanShare::WHOLE).await?;
        let is_done = batch.is_none();
        let batch = batch.unwrap_or(run.empty_batch(plan)?);
        Ok(ResultProgress {
            rows: self.append(run_id, batch, ResultState::done_if(is_done))?,
            reads: run.reads(),
            is_done,
        })
    }

    /// Adds the plan's next batch to a result that keeps only the first rows in some order.
    ///
    /// The result holds at most about twice the limit, however many rows the plan gives.
    async fn preview_sorted(&self, question: PreviewSorted) -> Result<ResultProgress> {
        let PreviewSorted {
            run: run_id,
            plan,
            sort,
            limit,
        } = question;
        let run = self.run(run_id);
        let batch = run.next_batch(plan, plan, ScanShare::WHOLE).await?;
        let is_done = batch.is_none();
        let batch = batch.unwrap_or(run.empty_batch(plan)?);
        let mut rows = self.append(run_id, batch, ResultState::Growing)?;

        if is_done || rows > limit.saturating_mul(2) {
            let result = self
                .results
                .borrow_mut()
                .remove(&run_id)
                .ok_or_else(rows_lost_problem)?;
            let query = ResultQuery {
                source: run_id,
                sort: Some(sort),
                search: String::new(),
            };
            let first_rows = ArrangedRows::new(Arc::new(result.clone()), &query, None)
                .await
                .rows(0..limit.min(rows) as usize);
            let kept = result.buffer.gather(&first_rows)?;
            rows = self.append(run_id, kept, ResultState::done_if(is_done))?;
        }
        Ok(ResultProgress {
            rows: if is_done { rows } else { 0 },
            reads: run.reads(),
            is_done,
        })
    }

    /// Adds a batch to a run's result, and returns how many rows the result then has.
    fn append(&self, run: u32, batch: RecordBatch, state: ResultState) -> Result<u64> {
        let mut results = self.results.borrow_mut();
        let result = results.entry(run).or_default();
        result.buffer.append(batch)?;
        if let Some(types) = self.column_types.borrow().get(&run) {
            result.column_types = types.clone();
        }
        result.is_done = matches!(state, ResultState::Done);
        Ok(result.buffer.row_count() as u64)
    }

    fn result(&self, run: u32) -> Result<QueryResult> {
        self.results
            .borrow()
            .get(&run)
            .cloned()
            .ok_or_else(rows_lost_problem)
    }

    async fn grid(&self, query: ResultQuery) -> Result<ResultGrid> {
        let result = self.result(query.source)?;
        let key = ResultGridKey {
            query,
            rows: result.buffer.row_count(),
        };
        let arrange = async {
            let arranged = ArrangedRows::new(Arc::new(result.clone()), &key.query, None);
            Ok(Arc::new(arranged.await))
        };
        let arranged = self.grids.get_or_make(key.clone(), arrange).await?;
        // The result may have been dropped during a search, and its grid must not keep its rows.
        if !self.results.borrow().contains_key(&key.query.source) {
            self.drop_result(key.query.source);
        }
        Ok(ResultGrid { result, arranged })
    }

    async fn export(&self, query: ResultQuery, format: TextFormat) -> Result<String> {
        let ResultGrid { result, arranged } = self.grid(query).await?;
        result.check_done()?;
        match format.delimiter() {
            Some(delimiter) => arranged.export(delimiter).await,
            None => result.json_lines(&arranged).await,
        }
    }

    async fn result_batch(&self, query: ResultQuery, offset: usize) -> Result<Ipc> {
        let ResultGrid { result, arranged } = self.grid(query).await?;
        let rows = arranged.rows(offset..offset.saturating_add(OUTPUT_BATCH_ROWS));
        ipc::encode(&result.batch(&rows)?)
    }
}

/// Whether more rows may be added to a result.
enum ResultState {
    Growing,
    Done,
}

impl ResultState {
    fn done_if(is_last_batch: bool) -> Self {
        if is_last_batch {
            Self::Done
        } else {
            Self::Growing
        }
    }
}
