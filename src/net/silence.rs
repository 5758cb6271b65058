//! Finds out when a request has stalled.

use std::cell::Cell;

use gloo_timers::future::TimeoutFuture;

use super::queue::open_requests;

/// Over HTTP/1.1, a browser holds back the requests to a host beyond this many.
const BROWSER_CONNECTIONS: usize = 6;
const TICK_MS: u32 = 1000;

thread_local! {
    /// Counts the times that bytes have come while the browser may have held some request back.
    static CROWDED_ARRIVALS: Cell<u64> = Cell::default();
}

/// Counts the times that something of one request's response has come.
#[derive(Default)]
pub struct SilenceWatch(Cell<u64>);

impl SilenceWatch {
    /// Records that the response's head, or a piece of its body, has come.
    pub fn note_arrival(&self) {
        self.0.set(self.0.get() + 1);
        if open_requests() > BROWSER_CONNECTIONS {
            CROWDED_ARRIVALS.set(CROWDED_ARRIVALS.get() + 1);
        }
    }

    /// Returns once nothing has come for this many seconds. Time does not count while the request
    /// may only be waiting behind others that make progress.
    pub async fn stalled(&self, seconds: u32) {
        let signs_of_life = || match self.0.get() {
            0 => (0, CROWDED_ARRIVALS.get()),
            arrivals => (arrivals, 0),
        };
        let mut silent_seconds = 0;
        while silent_seconds < seconds {
            let before = signs_of_life();
            TimeoutFuture::new(TICK_MS).await;
            silent_seconds = if signs_of_life() == before {
                silent_seconds + 1
            } else {
                0
            };
        }
    }
}
