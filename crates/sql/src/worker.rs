//! Runs the page's jobs as their messages arrive.

use std::sync::Arc;

use icesonde_core::sql_text::SqlError;
use icesonde_core::{Cause, Problem};
use icesonde_protocol::message::{FromWorker, ToWorker, encode};
use icesonde_protocol::sql::SqlJob;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;

use crate::{export, page, query};

/// The SQL worker, which runs one job at a time. A thread can have only one.
pub struct SqlWorker {
    /// It is `None` if Tokio did not start, and every message is then answered with an error.
    runtime: Option<Runtime>,
    /// It is signalled when every task waits for the page.
    idle: Arc<Notify>,
}

impl SqlWorker {
    /// Starts this thread's worker. `send` carries a message and its payload to the page.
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

    /// Starts a job or takes the reply to a call, and returns once the job has finished or waits
    /// for the page. Any other message is answered with an error.
    ///
    /// DataFusion spawns Tokio tasks, but a web worker may not block. So the runtime runs only
    /// after each message, until it is idle.
    pub fn handle_message(&self, message: ToWorker, payload: Vec<u8>) {
        match (&self.runtime, message) {
            (Some(runtime), ToWorker::Start(job)) => {
                runtime.spawn(async {
                    page::send(&FromWorker::Finished, &run_job(job).await);
                    page::drop_open_calls();
                });
                runtime.block_on(self.idle.notified());
            }
            (Some(runtime), ToWorker::Reply { id }) => {
                page::deliver(id, payload);
                runtime.block_on(self.idle.notified());
            }
            _ => {
                let problem = Problem::new(Cause::Crashed, "the SQL worker did not start");
                let answer = Err::<(), SqlError>(problem.into());
                page::send(&FromWorker::Finished, &encode(&answer));
            }
        }
    }
}

/// Runs a job to its end, and returns its encoded answer.
async fn run_job(job: SqlJob) -> Vec<u8> {
    match job {
        SqlJob::Query { session, run, sql } => encode(&query::run(session, run, &sql).await),
        SqlJob::WriteParquet { session, query } => {
            let file = export::write_parquet(session, query).await;
            encode(&file.map_err(SqlError::from))
        }
    }
}
