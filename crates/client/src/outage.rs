//! Pauses work while its store is down, and goes on with it when the store is back.

use std::cell::Cell;

use futures::lock::Mutex;
use icesonde_core::{Cause, Problem, Result};

use crate::platform::Platform;

const PAUSE_MS: u32 = 1000;

/// The steps of some work on one store. Of those that an outage has paused, one tries at a time.
#[derive(Default)]
pub struct OutageGate {
    turn: Mutex<()>,
    open_steps: Cell<usize>,
}

/// Counts a step as open until it is dropped.
struct OpenStep<'a>(&'a Cell<usize>);

impl Drop for OpenStep<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}

/// What a test of a store has found.
pub enum StoreState {
    /// Nothing has been read from it yet, so the cause of a failure is more likely a setting.
    NeverReached,
    /// It serves what it served before.
    Up,
    /// It fails, or does not answer.
    Down,
}

impl StoreState {
    /// Judges a store by a repeat of work that once succeeded.
    pub fn after<T>(repeat: &Result<T>) -> Self {
        match repeat {
            Err(problem) if may_be_outage(problem) => Self::Down,
            _ => Self::Up,
        }
    }
}

/// Whether the store, or the way to it, may be what has failed.
fn may_be_outage(problem: &Problem) -> bool {
    matches!(problem.cause, Cause::Unavailable | Cause::Unreachable)
}

impl OutageGate {
    /// Counts the steps that are running or paused.
    pub(crate) fn open_steps(&self) -> usize {
        self.open_steps.get()
    }

    /// Does `step`, and repeats it for as long as it fails because of an outage. A failure is the
    /// step's own if `probe` finds the store up both before and after it. With no user to tell,
    /// every failure is returned.
    pub async fn run<T>(
        &self,
        platform: &dyn Platform,
        step: impl AsyncFn() -> Result<T>,
        probe: impl AsyncFn() -> StoreState,
    ) -> Result<T> {
        self.open_steps.set(self.open_steps.get() + 1);
        let _open = OpenStep(&self.open_steps);
        let mut notice = None;
        let mut was_up = false;
        let mut result = step().await;
        while let Err(problem) = &result
            && may_be_outage(problem)
        {
            notice = notice.or_else(|| platform.report_outage(&problem.detail));
            if notice.is_none() {
                break;
            }
            was_up = match probe().await {
                StoreState::NeverReached => break,
                StoreState::Up if was_up => break,
                StoreState::Up => true,
                StoreState::Down => false,
            };
            platform.pause(PAUSE_MS).await;
            let _turn = self.turn.lock().await;
            result = step().await;
        }
        result
    }
}
