//! Has long work yield, so that the worker takes its messages, and so hears a cancellation.

use std::cell::Cell;
use std::task::Waker;

use wasm_bindgen::prelude::*;

use crate::port;

const TURN_MS: f64 = 25.0;

thread_local! {
    static TURN_STARTED_MS: Cell<f64> = const { Cell::new(0.0) };
}

/// Makes this the scheduler of all the worker's work.
pub(crate) fn install() {
    icesonde_core::pacing::set_scheduler(postpone_if_due);
}

/// Records that the browser has just handed the thread to the worker.
pub(crate) fn begin_turn() {
    TURN_STARTED_MS.set(js_sys::Date::now());
}

fn postpone_if_due(waker: &Waker) -> bool {
    if (js_sys::Date::now() - TURN_STARTED_MS.get()).abs() < TURN_MS {
        return false;
    }
    let waker = waker.clone();
    let resume = Closure::once_into_js(move || {
        begin_turn();
        waker.wake();
    });
    port::scope()
        .set_timeout_with_callback(resume.unchecked_ref())
        .is_ok()
}
