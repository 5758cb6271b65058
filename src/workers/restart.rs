//! Ends a worker that goes on with work which the user has cancelled.
//!
//! Most work yields often enough to hear a cancellation. This is for the rest.

use std::pin::pin;
use std::rc::Rc;

use futures::future::{Either, select};
use gloo_timers::future::TimeoutFuture;
use icesonde_protocol::message::ToWorker;

use super::link::Program;
use super::questions::{Outcome, end_worker, new_id, open_question, open_questions};
use super::running::{self, WorkerId, send, with_worker};
use crate::net::JsBytes;

const PATIENCE_MS: u32 = 700;

/// Sees to it that the engine is soon free. Call it when the user has cancelled the engine's work.
pub fn free_engine() {
    free(Program::Engine);
}

/// Sees to it that the scanners are soon free. Call it when the user has cancelled a scan.
pub fn free_scanners() {
    free(Program::Scanner);
}

fn free(program: Program) {
    let first_later_id = new_id();
    for worker in running::ids() {
        if worker.program == program
            && with_worker(worker, |running| running.link.is_ready()) == Some(true)
        {
            wasm_bindgen_futures::spawn_local(restart_if_busy(worker, first_later_id));
        }
    }
}

async fn restart_if_busy(worker: WorkerId, first_later_id: u32) {
    // The cancellation is sent once its task has been dropped.
    TimeoutFuture::new(0).await;
    let (id, answer) = open_question(worker, None, Rc::new(drop));
    send(worker, &ToWorker::Ping { id }, JsBytes::default());
    let is_busy = matches!(
        select(pin!(answer), TimeoutFuture::new(PATIENCE_MS)).await,
        Either::Right(_)
    );

    // The worker may be busy with an earlier question, whose answer is still wanted.
    let is_work_wanted = open_questions(worker).iter().any(|id| *id < first_later_id);
    if is_busy && !is_work_wanted {
        end_worker(worker, Outcome::Restarted);
    }
}
