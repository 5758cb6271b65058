//! The worker itself, which runs jobs as messages arrive.

use std::sync::Arc;

use icesonde_core::sql_text::SqlError;
use icesonde_core::{Cause, Problem};
use icesonde_protocol::message::{FromWorker, ToWorker, encode};
use icesonde_protocol::sql::SqlJob;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;

use crate::{export, page, query};

/// Runs one job at a time. A thread can have one worker.
pub struct SqlWorker {
    runtime: Option<Runtime>,
    /// Signalled when every task waits for the page.
    idle: Arc<Notify>,
}

impl SqlWorker {
    /// `send` carries a message and its payload to the page.
    pub fn new(send: impl Fn(&FromWorker, &[u8]) + 'static) -> Self {
        page::connect(Box::new(send));
        let idle = Arc::new(Notify::new());
        let on_park = idle.clone();
        let runtime = Builder::new_current_thread()
            .on_thread_park(move || on_park.notify_one())
            .build();
        Self {
            runtime: runtime.ok(),
            idle,
        }
    }

    /// DataFusion spawns Tokio tasks, but a web worker may not block. So the runtime runs after each message, until
    /// it is idle.
    pub fn hear(&self, message: ToWorker, payload: Vec<u8>) {
        match (&self.runtime, message) {
            (Some(runtime), ToWorker::Start(job)) => {
                runtime.spawn(async { page::send(&FromWorker::Finished, &run_job(job).await) });
                runtime.block_on(self.idle.notified());
            }
            (Some(runtime), ToWorker::Reply { id }) => {
                page::deliver(id, payload);
                runtime.block_on(self.idle.notified());
            }
            _ => {
                let problem = Problem::new(Cause::Crashed, "the SQL worker did not start");
                page::send(
                    &FromWorker::Finished,
                    &encode(&Err::<(), SqlError>(problem.into())),
                );
            }
        }
    }
}

async fn run_job(job: SqlJob) -> Vec<u8> {
    match job {
        SqlJob::Query { session, run, sql } => encode(&query::run(session, run, &sql).await),
        SqlJob::WriteParquet { session, query } => encode(
            &export::write_parquet(session, query)
                .await
                .map_err(SqlError::from),
        ),
    }
}
