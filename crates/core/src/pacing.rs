//! Lets long work give its worker a turn, so that the worker hears a cancellation.

use std::future::poll_fn;
use std::sync::OnceLock;
use std::task::{Poll, Waker};

/// Says whether the work has held its thread for long enough. If it has, this also sees to it that
/// the waker is woken once the thread has taken its waiting messages.
pub type Scheduler = fn(&Waker) -> bool;

static SCHEDULER: OnceLock<Scheduler> = OnceLock::new();

/// Sets the program's scheduler. Until it has one, no work yields.
pub fn set_scheduler(scheduler: Scheduler) {
    SCHEDULER.get_or_init(|| scheduler);
}

/// Yields the thread if the work has held it for long. A loop that may never have to wait for
/// storage calls this between its steps.
pub async fn yield_if_due() {
    let mut scheduler = SCHEDULER.get();
    poll_fn(|context| match scheduler.take() {
        Some(is_due) if is_due(context.waker()) => Poll::Pending,
        _ => Poll::Ready(()),
    })
    .await;
}
