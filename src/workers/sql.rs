//! The SQL worker, which is downloaded for its first job. A job that is dropped ends the worker.

use std::rc::Rc;

use futures::channel::mpsc;
use futures::future::LocalBoxFuture;
use futures::lock::Mutex;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, select};
use icesonde_core::relation::Reads;
use icesonde_core::sql_text::{Handoff, SqlError};
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::message::{Decodable, FromWorker, ToWorker, decode, encode};
use icesonde_protocol::scan::Filled;
use icesonde_protocol::sql::{Call, Job, Listed, Names, Resolved};
use js_sys::Uint8Array;

use super::engine::{relay, warm_up};
use super::link::{Heard, Link, Program};

/// Answers the calls that are not for the scanner.
pub trait Caller {
    fn resolve(&self, name: Vec<String>) -> LocalBoxFuture<'_, Result<Resolved>>;
    fn list(&self, listed: Listed) -> LocalBoxFuture<'_, Result<Names>>;
    fn begin(&self, planned: Reads, handoff: Handoff) -> LocalBoxFuture<'_, Result<()>>;
    fn report(&self, filled: Filled);
}

struct Worker {
    link: Link,
    heard: mpsc::UnboundedReceiver<Heard>,
}

thread_local! {
    /// Locked for the length of a job.
    static IDLE: Rc<Mutex<Option<Worker>>> = Rc::default();
}

pub async fn perform<T: Decodable>(job: Job, caller: Option<&dyn Caller>) -> std::result::Result<T, SqlError> {
    let idle = IDLE.with(Rc::clone);
    let mut idle = idle.lock().await;
    let mut worker = match idle.take() {
        Some(worker) => worker,
        None => {
            warm_up(Program::Scanner);
            let (sender, heard) = mpsc::unbounded();
            Worker { link: Link::start(Program::Sql, move |one| drop(sender.unbounded_send(one)))?, heard }
        }
    };
    worker.link.send(&ToWorker::Start(job), None);
    let mut calls = FuturesUnordered::new();
    let answer: std::result::Result<T, SqlError> = loop {
        select! {
            heard = worker.heard.next() => match heard.ok_or_else(Problem::cancelled)?? {
                (FromWorker::Finished, answer) => break decode(&answer.to_vec())?,
                (FromWorker::Call { call: Call::Report(filled), .. }, _) => caller.into_iter().for_each(|caller| caller.report(filled)),
                (FromWorker::Call { id, call }, payload) => calls.push(answer(call, payload, caller).map(move |reply| (id, reply))),
                _ => {}
            },
            (id, reply) = calls.select_next_some() => worker.link.send(&ToWorker::Reply { id }, Some(reply)),
        }
    };
    crate::offline::keep_sql();
    // A worker never gives memory back, so one that ran out is replaced.
    *idle = Some(worker).filter(|_| !answer.as_ref().is_err_and(|error| error.problem.cause == Cause::TooLarge));
    answer
}

async fn answer(call: Call, payload: Uint8Array, caller: Option<&dyn Caller>) -> Uint8Array {
    let reply = match (call, caller) {
        (Call::Scanner(session), _) => match relay(Program::Scanner, session, payload).await {
            Ok(answer) => return answer,
            Err(problem) => encode::<Result<()>>(&Err(problem)),
        },
        (Call::Resolve(name), Some(caller)) => encode(&caller.resolve(name).await),
        (Call::List(listed), Some(caller)) => encode(&caller.list(listed).await),
        (Call::Begin { planned, handoff }, Some(caller)) => encode(&caller.begin(planned, handoff).await),
        _ => encode::<Result<()>>(&Err(Problem::cancelled())),
    };
    reply[..].into()
}
