//! The SQL worker, which is downloaded for its first job. A job that is dropped ends the worker.

use std::rc::Rc;

use futures::channel::mpsc;
use futures::future::LocalBoxFuture;
use futures::lock::Mutex;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, select};
use icesonde_client::platform::ResponseBody;
use icesonde_core::relation::ReadTotals;
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::message::{Decodable, FromWorker, ToWorker, decode, encode};
use icesonde_protocol::scan::ResultProgress;
use icesonde_protocol::sql::{NamesRequest, NamesResponse, ResolvedName, SqlCall, SqlJob};

use super::link::{Program, ReceivedMessage, WorkerEvent, WorkerLink};
use super::scanner_ports::{connect_scanner, scanner_count};
use super::sessions;
use crate::net::JsBytes;
use crate::offline::keep_sql;

/// Answers the SQL worker's calls that are not for the scanner.
pub trait SqlCallHandler {
    /// Finds the table or the files that a name in the query stands for.
    fn resolve(&self, name: Vec<String>) -> LocalBoxFuture<'_, Result<ResolvedName>>;

    /// Lists the names that `SHOW TABLES` or `SHOW SCHEMAS` asks for.
    fn list(&self, request: NamesRequest) -> LocalBoxFuture<'_, Result<NamesResponse>>;

    /// Approves what the query plans to read. The scans start when this returns `Ok`.
    fn begin(
        &self,
        planned: ReadTotals,
        engine_queries: EngineQueries,
    ) -> LocalBoxFuture<'_, Result<()>>;

    /// Hears how much has been read, and how many rows the result has so far.
    fn report(&self, progress: ResultProgress);
}

struct RunningSqlWorker {
    link: WorkerLink,
    events: mpsc::UnboundedReceiver<WorkerEvent>,
}

impl RunningSqlWorker {
    fn start() -> Result<Self> {
        let (sender, events) = mpsc::unbounded();
        let link = WorkerLink::start(Program::Sql, move |event| {
            sender.unbounded_send(event).unwrap_or_default()
        })?;
        Ok(Self { link, events })
    }
}

thread_local! {
    /// The worker between two jobs. The lock is held for the length of a job.
    static IDLE_WORKER: Rc<Mutex<Option<RunningSqlWorker>>> = Rc::default();
}

/// Runs a job once the earlier ones have ended. A job that names no table needs no `handler`.
pub async fn run_sql_job<T: Decodable>(
    job: SqlJob,
    handler: Option<&dyn SqlCallHandler>,
) -> std::result::Result<T, SqlError> {
    let idle_worker = IDLE_WORKER.with(Rc::clone);
    let mut idle_worker = idle_worker.lock().await;
    let (SqlJob::Query { session, .. } | SqlJob::WriteParquet { session, .. }) = job;
    // A session that has been closed is asked nothing.
    sessions::connection(session)?;
    let mut worker = match idle_worker.take() {
        Some(worker) => worker,
        None => RunningSqlWorker::start()?,
    };

    let mut scanners = FuturesUnordered::new();
    scanners.push(connect_scanner(&worker.link, 0, session)?);
    worker.link.send(&ToWorker::Start(job), JsBytes::default());
    let mut calls = FuturesUnordered::new();
    let result: std::result::Result<T, SqlError> = loop {
        select! {
            event = worker.events.next() => {
                let ReceivedMessage { message, payload } = event.ok_or_else(Problem::cancelled)??;
                match message {
                    FromWorker::Finished => break decode(&payload.to_vec())?,
                    FromWorker::Call { call: SqlCall::Report(progress), .. } => {
                        if let Some(handler) = handler {
                            handler.report(progress);
                        }
                    }
                    FromWorker::Call { id, call: SqlCall::AddScanners } => {
                        for scanner in scanners.len() as u8..scanner_count() {
                            scanners.push(connect_scanner(&worker.link, scanner, session)?);
                        }
                        let reply = encode(&Result::Ok(scanners.len() as u8));
                        worker.link.send(&ToWorker::Reply { id }, reply[..].into());
                    }
                    FromWorker::Call { id, call } => {
                        let reply = answer_call(call, handler);
                        calls.push(reply.map(move |reply| (id, reply)));
                    }
                    _ => {}
                }
            },
            (id, reply) = calls.select_next_some() => {
                worker.link.send(&ToWorker::Reply { id }, reply);
            },
            problem = scanners.select_next_some() => return Err(problem.into()),
        }
    };
    keep_sql();

    // A worker never gives memory back, so one that ran out is replaced.
    let ran_out_of_memory = result
        .as_ref()
        .is_err_and(|error| error.problem.cause == Cause::TooLarge);
    if !ran_out_of_memory {
        *idle_worker = Some(worker);
    }
    result
}

async fn answer_call(call: SqlCall, handler: Option<&dyn SqlCallHandler>) -> JsBytes {
    let reply = match (call, handler) {
        (SqlCall::Resolve(name), Some(handler)) => encode(&handler.resolve(name).await),
        (SqlCall::List(request), Some(handler)) => encode(&handler.list(request).await),
        (SqlCall::Begin { planned, handoff }, Some(handler)) => {
            encode(&handler.begin(planned, handoff).await)
        }
        _ => encode::<Result<()>>(&Err(Problem::cancelled())),
    };
    reply[..].into()
}
