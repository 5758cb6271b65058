//! Connects the SQL worker straight to the scanners, so that no batch passes through the page.

use std::rc::Rc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use icesonde_core::{Cause, Problem, Result};
use icesonde_protocol::message::{SessionId, ToWorker};
use web_sys::MessageChannel;

use super::link::{Program, WorkerLink, core_count};
use super::questions::{Outcome, ensure_started, open_question};
use super::running::{WorkerId, with_worker};

const MAX_SCANNERS: usize = 4;

/// A connection to one scanner, which ends when this is dropped. It gives the reason if it is lost.
pub type ScannerConnection = LocalBoxFuture<'static, Problem>;

/// Returns how many scanners share a long scan. One core is left for the SQL worker.
pub fn scanner_count() -> u8 {
    (core_count() - 1).clamp(1, MAX_SCANNERS) as u8
}

/// Starts a scanner if need be, and connects it to the SQL worker for a job under `session`.
pub fn connect_scanner(
    sql: &WorkerLink,
    scanner: u8,
    session: SessionId,
) -> Result<ScannerConnection> {
    let worker = WorkerId {
        program: Program::Scanner,
        number: scanner,
    };
    ensure_started(worker)?;
    let channel = MessageChannel::new().map_err(|_| {
        Problem::new(
            Cause::Crashed,
            "the browser's workers could not be connected to each other",
        )
        .with_remedy("Reload the page.")
    })?;

    let (id, outcome) = open_question(worker, Some(session), Rc::new(drop));
    // Only the first scanner holds anything that outlasts the job.
    let connect = ToWorker::Connect {
        id,
        is_private: scanner > 0,
    };
    with_worker(worker, |running| {
        running.link.send_port(&connect, channel.port1())
    });
    sql.send_port(&ToWorker::UseScanner { scanner }, channel.port2());

    let loss = outcome.map(|outcome| match outcome {
        Ok(Outcome::Crashed(problem)) => problem,
        _ => Problem::cancelled(),
    });
    Ok(loss.boxed_local())
}
