//! Answers the questions about rows: scans, and the results that they and queries fill.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use icesonde_core::{Result, Storage};
use icesonde_protocol::grid::{ResultQuery, TextFormat};
use icesonde_protocol::ipc;
use icesonde_protocol::question::{FindRowCondition, PlanScan, PreviewSorted, ScannerRequest};
use icesonde_protocol::scan::{Ipc, ResultProgress};
use icesonde_scan::planned_scan::lost;
use icesonde_scan::row_buffer::EXPORT_STEP;
use icesonde_scan::row_condition::condition;
use icesonde_scan::run::{ScanRequest, ScanRun};
use icesonde_table::pin;
use icesonde_table::table::Table;

use crate::answer_cache::AnswerCache;
use crate::definition::describe_relation;
use crate::grid::arranged_rows::ArrangedRows;
use crate::reply::reply;
use crate::results::QueryResult;
use crate::shared_metadata::{EngineClient, EngineMetadataSource};

/// The scanner's side of a [`EngineSession`](crate::EngineSession).
pub struct ScannerSession {
    storage: Arc<dyn Storage>,
    metadata_source: EngineMetadataSource,
    table: RefCell<Option<Arc<Table>>>,
    /// Keyed also by how many rows the result had.
    grids: AnswerCache<(ResultQuery, usize), Arc<ArrangedRows>>,
    runs: RefCell<HashMap<u32, Rc<ScanRun>>>,
    /// By run.
    results: RefCell<HashMap<u32, QueryResult>>,
}

impl ScannerSession {
    pub fn new(storage: Arc<dyn Storage>, engine: Arc<dyn EngineClient>) -> Self {
        Self {
            storage,
            metadata_source: EngineMetadataSource(engine),
            table: RefCell::default(),
            grids: AnswerCache::new(),
            runs: RefCell::default(),
            results: RefCell::default(),
        }
    }

    /// The encoded `Result` of the question's answer. Dropping the future cancels the work.
    pub async fn answer(&self, request: ScannerRequest) -> Vec<u8> {
        match request {
            ScannerRequest::Describe(q) => {
                reply(q, async |q| {
                    describe_relation(self.run(q.run).describe(self.table(), q.relation).await?)
                })
                .await
            }
            ScannerRequest::PlanScan(q) => {
                reply(
                    q,
                    async |PlanScan {
                               run,
                               relation,
                               columns,
                               narrowing,
                               limit,
                           }| {
                        self.run(run)
                            .plan(ScanRequest {
                                relation,
                                columns,
                                narrowing,
                                limit,
                            })
                            .await
                    },
                )
                .await
            }
            ScannerRequest::NextBatch(q) => {
                reply(q, async |q| {
                    let run = self.run(q.run);
                    if let Some(condition) = &q.cutoff {
                        run.cut_off(q.plan, condition);
                    }
                    Ok((
                        run.next_batch(q.plan, q.pass)
                            .await?
                            .as_ref()
                            .map(ipc::encode)
                            .transpose()?,
                        run.reads(),
                    ))
                })
                .await
            }
            ScannerRequest::PreviewRows(q) => {
                reply(q, async |q| self.preview(q.run, q.plan).await).await
            }
            ScannerRequest::PreviewSorted(q) => {
                reply(q, async |q| self.preview_sorted(q).await).await
            }
            ScannerRequest::AppendResultRows(q) => {
                reply(q, async |q| {
                    self.append(q.run, ipc::decode(q.rows)?, q.is_last)
                        .map(drop)
                })
                .await
            }
            ScannerRequest::ResultRows(q) => {
                reply(q, async |q| {
                    Ok(self.grid(q.query)?.1.page(q.offset, q.limit))
                })
                .await
            }
            ScannerRequest::ResultExport(q) => {
                reply(q, async |q| self.export(q.query, q.format)).await
            }
            ScannerRequest::ResultBatch(q) => {
                reply(q, async |q| self.result_batch(q.query, q.offset as usize)).await
            }
            ScannerRequest::ResultJson(q) => reply(q, async |q| self.result(q.run)?.json()).await,
            ScannerRequest::ResultValue(q) => {
                reply(q, async |q| self.result(q.run)?.only_value()).await
            }
            ScannerRequest::ChangeCounts(q) => {
                reply(q, async |q| Ok(self.result(q.run)?.change_counts())).await
            }
            ScannerRequest::FindRowCondition(q) => {
                reply(q, async |q| self.row_condition(q).await).await
            }
            ScannerRequest::EndRun(q) => {
                reply(q, async |q| {
                    self.end(q.run, q.keeps_result);
                    Ok(())
                })
                .await
            }
        }
    }

    /// The version that the engine has now.
    async fn table(&self) -> Result<Arc<Table>> {
        let known = self.table.borrow().clone();
        let table = self
            .metadata_source
            .table(self.storage.clone(), known)
            .await?;
        Ok(self.table.borrow_mut().insert(table).clone())
    }

    async fn row_condition(
        &self,
        FindRowCondition {
            query,
            row,
            version,
        }: FindRowCondition,
    ) -> Result<String> {
        let (table, (result, arranged)) = (self.table().await?, self.grid(query)?);
        let row = arranged
            .rows(row as usize..row as usize + 1)
            .first()
            .copied()
            .ok_or_else(lost)?;
        condition(
            table.schema(pin::version(&table, &version)?.schema_id)?,
            &result.buffer.gathered(&[row])?,
        )
    }

    fn run(&self, run: u32) -> Rc<ScanRun> {
        self.runs
            .borrow_mut()
            .entry(run)
            .or_insert_with(|| Rc::new(ScanRun::new(self.storage.clone())))
            .clone()
    }

    fn end(&self, run: u32, keeps_result: bool) {
        self.runs.borrow_mut().remove(&run);
        if !keeps_result {
            self.results.borrow_mut().remove(&run);
            self.grids.forget(|(query, _)| query.source == run);
        }
    }

    async fn preview(&self, id: u32, plan: u32) -> Result<ResultProgress> {
        let run = self.run(id);
        let batch = run.next_batch(plan, plan).await?;
        let is_done = batch.is_none();
        Ok(ResultProgress {
            rows: self.append(id, batch.unwrap_or(run.no_rows(plan)?), is_done)?,
            reads: run.reads(),
            is_done,
        })
    }

    /// It holds at most about twice the limit, however many rows the plan gives.
    async fn preview_sorted(
        &self,
        PreviewSorted {
            run: id,
            plan,
            sort,
            limit,
        }: PreviewSorted,
    ) -> Result<ResultProgress> {
        let run = self.run(id);
        let batch = run.next_batch(plan, plan).await?;
        let is_done = batch.is_none();
        let mut rows = self.append(id, batch.unwrap_or(run.no_rows(plan)?), false)?;
        if is_done || rows > limit.saturating_mul(2) {
            let result = self.results.borrow_mut().remove(&id).ok_or_else(lost)?;
            let query = ResultQuery {
                source: id,
                sort: Some(sort),
                search: String::new(),
            };
            let first = ArrangedRows::new(Arc::new(result.clone()), &query, None)
                .rows(0..limit.min(rows) as usize);
            rows = self.append(id, result.buffer.gathered(&first)?, is_done)?;
        }
        Ok(ResultProgress {
            rows: if is_done { rows } else { 0 },
            reads: run.reads(),
            is_done,
        })
    }

    /// Returns how many rows the result then has.
    fn append(&self, run: u32, batch: RecordBatch, is_last: bool) -> Result<u64> {
        let mut results = self.results.borrow_mut();
        let result = results.entry(run).or_default();
        result.buffer.append(batch)?;
        result.is_done = is_last;
        Ok(result.buffer.rows() as u64)
    }

    fn result(&self, run: u32) -> Result<QueryResult> {
        self.results.borrow().get(&run).cloned().ok_or_else(lost)
    }

    fn grid(&self, query: ResultQuery) -> Result<(QueryResult, Arc<ArrangedRows>)> {
        let run = query.source;
        let result = self.result(run)?;
        let key = (query, result.buffer.rows());
        let arrange = || {
            self.grids.put(
                key.clone(),
                Arc::new(ArrangedRows::new(Arc::new(result.clone()), &key.0, None)),
            )
        };
        let arranged = self.grids.peek(&key).unwrap_or_else(arrange);
        Ok((result, arranged))
    }

    fn export(&self, query: ResultQuery, format: TextFormat) -> Result<String> {
        let (result, arranged) = self.grid(query)?;
        result.whole()?;
        match format.delimiter() {
            Some(delimiter) => arranged.export(delimiter),
            None => result.json_lines(&arranged.rows(0..usize::MAX)),
        }
    }

    fn result_batch(&self, query: ResultQuery, offset: usize) -> Result<Ipc> {
        let (result, arranged) = self.grid(query)?;
        ipc::encode(&result.batch(&arranged.rows(offset..offset.saturating_add(EXPORT_STEP)))?)
    }
}
