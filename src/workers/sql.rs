//! The SQL worker, which is downloaded for its first job. A job that is dropped ends the worker.

use std::rc::Rc;

use futures::channel::mpsc;
use futures::future::LocalBoxFuture;
use futures::lock::Mutex;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, select};
use icesonde_core::relation::ReadTotals;
use icesonde_core::sql_text::{EngineQueries, SqlError};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::message::{Decodable, FromWorker, ToWorker, decode, encode};
use icesonde_protocol::scan::ResultProgress;
use icesonde_protocol::sql::{NamesRequest, NamesResponse, ResolvedName, SqlCall, SqlJob};
use js_sys::Uint8Array;

use super::link::{Program, WorkerEvent, WorkerLink};
use super::questions::{relay, warm_up};

/// Answers the calls that are not for the scanner.
pub trait SqlCallHandler {
    fn resolve(&self, name: Vec<String>) -> LocalBoxFuture<'_, Result<ResolvedName>>;
    fn list(&self, listed: NamesRequest) -> LocalBoxFuture<'_, Result<NamesResponse>>;
    fn begin(&self, planned: ReadTotals, handoff: EngineQueries) -> LocalBoxFuture<'_, Result<()>>;
    fn report(&self, filled: ResultProgress);
}

struct RunningSqlWorker {
    link: WorkerLink,
    heard: mpsc::UnboundedReceiver<WorkerEvent>,
}

thread_local! {
    /// Locked for the length of a job.
    static IDLE: Rc<Mutex<Option<RunningSqlWorker>>> = Rc::default();
}

pub async fn perform<T: Decodable>(
    job: SqlJob,
    caller: Option<&dyn SqlCallHandler>,
) -> std::result::Result<T, SqlError> {
    let idle = IDLE.with(Rc::clone);
    let mut idle = idle.lock().await;
    let mut worker = match idle.take() {
        Some(worker) => worker,
        None => {
            warm_up(Program::Scanner);
            let (sender, heard) = mpsc::unbounded();
            RunningSqlWorker {
                link: WorkerLink::start(Program::Sql, move |one| drop(sender.unbounded_send(one)))?,
                heard,
            }
        }
    };
    worker.link.send(&ToWorker::Start(job), None);
    let mut calls = FuturesUnordered::new();
    let answer: std::result::Result<T, SqlError> = loop {
        select! {
            heard = worker.heard.next() => match heard.ok_or_else(Problem::cancelled)?? {
                (FromWorker::Finished, answer) => break decode(&answer.to_vec())?,
                (FromWorker::Call { call: SqlCall::Report(filled), .. }, _) => caller.into_iter().for_each(|caller| caller.report(filled)),
                (FromWorker::Call { id, call }, payload) => calls.push(answer(call, payload, caller).map(move |reply| (id, reply))),
                _ => {}
            },
            (id, reply) = calls.select_next_some() => worker.link.send(&ToWorker::Reply { id }, Some(reply)),
        }
    };
    crate::offline::keep_sql();
    // A worker never gives memory back, so one that ran out is replaced.
    *idle = Some(worker).filter(|_| {
        !answer
            .as_ref()
            .is_err_and(|error| error.problem.cause == Cause::TooLarge)
    });
    answer
}

async fn answer(
    call: SqlCall,
    payload: Uint8Array,
    caller: Option<&dyn SqlCallHandler>,
) -> Uint8Array {
    let reply = match (call, caller) {
        (SqlCall::Scanner(session), _) => match relay(Program::Scanner, session, payload).await {
            Ok(answer) => return answer,
            Err(problem) => encode::<Result<()>>(&Err(problem)),
        },
        (SqlCall::Resolve(name), Some(caller)) => encode(&caller.resolve(name).await),
        (SqlCall::List(listed), Some(caller)) => encode(&caller.list(listed).await),
        (SqlCall::Begin { planned, handoff }, Some(caller)) => {
            encode(&caller.begin(planned, handoff).await)
        }
        _ => encode::<Result<()>>(&Err(Problem::cancelled())),
    };
    reply[..].into()
}
