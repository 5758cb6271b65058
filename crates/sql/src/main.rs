//! The SQL worker. It plans and computes, and gets every row from the scanner, by way of the page.

mod checked;
mod context;
mod errors;
mod exact;
mod export;
mod in_subqueries;
mod page;
mod pushdown;
mod query;
mod table;
mod top_k;

use icesonde_port as port;
use icesonde_protocol::message::{FromWorker, ToWorker, encode};
use icesonde_protocol::sql::{Job, SqlError};
use icesonde_storage::{Cause, Problem};
use tokio::runtime::Builder;
use tokio::sync::Notify;

/// Signalled when every task waits for the page.
static IDLE: Notify = Notify::const_new();

/// DataFusion spawns Tokio tasks, but a worker may not block. So the runtime runs after each message, until it is idle.
fn main() {
    let runtime = Builder::new_current_thread().on_thread_park(|| IDLE.notify_one()).build();
    port::listen(move |message, payload| match (&runtime, message) {
        (Ok(runtime), ToWorker::Start(job)) => {
            runtime.spawn(async { port::send(&FromWorker::Finished, &answer(job).await) });
            runtime.block_on(IDLE.notified());
        }
        (Ok(runtime), ToWorker::Reply { id }) => {
            page::deliver(id, payload);
            runtime.block_on(IDLE.notified());
        }
        _ => port::send(
            &FromWorker::Finished,
            &encode(&Err::<(), SqlError>(Problem::new(Cause::Crashed, "the SQL worker did not start").into())),
        ),
    });
}

async fn answer(job: Job) -> Vec<u8> {
    match job {
        Job::Query { session, run, sql } => encode(&query::run(session, run, &sql).await),
        Job::WriteParquet { session, query } => encode(&export::parquet(session, query).await.map_err(SqlError::from)),
    }
}
