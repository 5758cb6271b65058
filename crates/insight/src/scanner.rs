//! Answers the questions about rows: scans, and the results that they and queries fill.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::RecordBatch;
use icesonde_core::{Result, Storage};
use icesonde_protocol::grid::{GridQuery, Source, TextFormat};
use icesonde_protocol::ipc;
use icesonde_protocol::question::{PreviewSorted, Request, RowCondition};
use icesonde_protocol::scan::{Filled, Ipc};

use crate::lending::{Borrower, Lender};
use crate::pin;
use crate::recent::Recent;
use crate::results::{EXPORT_STEP, Held};
use crate::row_condition::condition;
use crate::scanning::{Run, lost};
use crate::session::{misdirected, only_for_rows, reply};
use crate::sheet::Arranged;
use crate::table::Table;

/// The scanner's side of a [`Session`](crate::Session).
pub struct Scanner {
    storage: Arc<dyn Storage>,
    borrower: Borrower,
    table: RefCell<Option<Arc<Table>>>,
    /// Keyed also by how many rows the result had.
    grids: Recent<(GridQuery, usize), Arc<Arranged>>,
    runs: RefCell<HashMap<u32, Rc<Run>>>,
    /// By run.
    results: RefCell<HashMap<u32, Held>>,
}

impl Scanner {
    pub fn new(storage: Arc<dyn Storage>, lender: Arc<dyn Lender>) -> Self {
        Self {
            storage,
            borrower: Borrower(lender),
            table: RefCell::default(),
            grids: Recent::new(),
            runs: RefCell::default(),
            results: RefCell::default(),
        }
    }

    /// The encoded `Result` of the question's answer. Dropping the future cancels the work.
    pub async fn answer(&self, request: Request) -> Vec<u8> {
        match request {
            Request::Describe(q) => reply(q, async |q| self.run(q.run).describe(self.table(), q.relation).await).await,
            Request::PlanScan(q) => reply(q, async |q| self.run(q.run).plan(q).await).await,
            Request::NextBatch(q) => {
                reply(q, async |q| {
                    let run = self.run(q.run);
                    if let Some(condition) = &q.cutoff {
                        run.cut_off(q.plan, condition);
                    }
                    Ok((run.next_batch(q.plan, q.pass).await?.as_ref().map(ipc::encode).transpose()?, run.reads()))
                })
                .await
            }
            Request::Preview(q) => reply(q, async |q| self.preview(q.run, q.plan).await).await,
            Request::PreviewSorted(q) => reply(q, async |q| self.preview_sorted(q).await).await,
            Request::Append(q) => {
                reply(q, async |q| self.append(q.run, ipc::decode(q.rows)?, q.is_last).map(drop)).await
            }
            Request::Rows(q) => reply(q, async |q| Ok(self.grid(q.query)?.1.page(q.offset, q.limit))).await,
            Request::Export(q) => reply(q, async |q| self.export(q.query, q.format)).await,
            Request::ResultBatch(q) => reply(q, async |q| self.result_batch(q.query, q.offset as usize)).await,
            Request::ResultJson(q) => reply(q, async |q| self.result(q.run)?.json()).await,
            Request::ResultValue(q) => reply(q, async |q| self.result(q.run)?.only_value()).await,
            Request::ChangeCounts(q) => reply(q, async |q| Ok(self.result(q.run)?.change_counts())).await,
            Request::RowCondition(q) => reply(q, async |q| self.row_condition(q).await).await,
            Request::EndRun(q) => {
                reply(q, async |q| {
                    self.end(q.run, q.keeps_result);
                    Ok(())
                })
                .await
            }
            _ => misdirected(),
        }
    }

    /// The version that the engine has now.
    async fn table(&self) -> Result<Arc<Table>> {
        let known = self.table.borrow().clone();
        let table = self.borrower.table(self.storage.clone(), known).await?;
        Ok(self.table.borrow_mut().insert(table).clone())
    }

    async fn row_condition(&self, RowCondition { query, row, version }: RowCondition) -> Result<String> {
        let (table, (held, arranged)) = (self.table().await?, self.grid(query)?);
        let row = arranged.rows(row as usize..row as usize + 1).first().copied().ok_or_else(lost)?;
        condition(table.schema(pin::version(&table, &version)?.schema_id)?, &held.gathered(&[row])?)
    }

    fn run(&self, run: u32) -> Rc<Run> {
        self.runs.borrow_mut().entry(run).or_insert_with(|| Rc::new(Run::new(self.storage.clone()))).clone()
    }

    fn end(&self, run: u32, keeps_result: bool) {
        self.runs.borrow_mut().remove(&run);
        if !keeps_result {
            self.results.borrow_mut().remove(&run);
            self.grids.forget(|(query, _)| query.source == Source::Result { run });
        }
    }

    async fn preview(&self, id: u32, plan: u32) -> Result<Filled> {
        let run = self.run(id);
        let batch = run.next_batch(plan, plan).await?;
        let is_done = batch.is_none();
        Ok(Filled { rows: self.append(id, batch.unwrap_or(run.no_rows(plan)?), is_done)?, reads: run.reads(), is_done })
    }

    /// It holds at most about twice the limit, however many rows the plan gives.
    async fn preview_sorted(&self, PreviewSorted { run: id, plan, sort, limit }: PreviewSorted) -> Result<Filled> {
        let run = self.run(id);
        let batch = run.next_batch(plan, plan).await?;
        let is_done = batch.is_none();
        let mut rows = self.append(id, batch.unwrap_or(run.no_rows(plan)?), false)?;
        if is_done || rows > limit.saturating_mul(2) {
            let held = self.results.borrow_mut().remove(&id).ok_or_else(lost)?;
            let query = GridQuery { source: Source::Result { run: id }, sort: Some(sort), search: String::new() };
            let first = Arranged::new(Arc::new(held.clone()), &query, None).rows(0..limit.min(rows) as usize);
            rows = self.append(id, held.gathered(&first)?, is_done)?;
        }
        Ok(Filled { rows: if is_done { rows } else { 0 }, reads: run.reads(), is_done })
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

    fn grid(&self, query: GridQuery) -> Result<(Held, Arc<Arranged>)> {
        let Source::Result { run } = query.source else { return Err(only_for_rows()) };
        let held = self.result(run)?;
        let key = (query, held.rows());
        let arrange = || self.grids.put(key.clone(), Arc::new(Arranged::new(Arc::new(held.clone()), &key.0, None)));
        let arranged = self.grids.peek(&key).unwrap_or_else(arrange);
        Ok((held, arranged))
    }

    fn export(&self, query: GridQuery, format: TextFormat) -> Result<String> {
        let (held, arranged) = self.grid(query)?;
        held.whole()?;
        match format.delimiter() {
            Some(delimiter) => arranged.export(delimiter),
            None => held.json_lines(&arranged.rows(0..usize::MAX)),
        }
    }

    fn result_batch(&self, query: GridQuery, offset: usize) -> Result<Ipc> {
        let (held, arranged) = self.grid(query)?;
        ipc::encode(&held.batch(&arranged.rows(offset..offset.saturating_add(EXPORT_STEP)))?)
    }
}
