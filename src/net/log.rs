//! Records what has been read since the page loaded.

use std::cell::{Cell, RefCell};

use icesonde_client::platform::WantedBytes;
use icesonde_ui_model::network::{LoggedRequest, NetworkLog, RequestOutcome};
use leptos::prelude::*;

use crate::clock::now_ms;
use crate::throttled::Throttled;

/// The totals of the requests and local reads since the page loaded.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Traffic {
    /// How many have ended, whatever their outcome.
    pub requests: u64,
    /// How many bytes they received.
    pub bytes: u64,
}

thread_local! {
    static LOG: RefCell<NetworkLog> = RefCell::default();
    static LATEST_TRAFFIC: Cell<Traffic> = Cell::default();
    static SHOWN_TRAFFIC: ArcRwSignal<Traffic> = ArcRwSignal::default();
    static THROTTLE: Throttled<Traffic> = Throttled::new(|latest| traffic().set(latest));
}

/// Returns the signal of the totals, which changes soon after the log does.
pub fn traffic() -> ArcRwSignal<Traffic> {
    SHOWN_TRAFFIC.with(Clone::clone)
}

/// Lends the log of recent requests to `read`.
pub fn with_log<T>(read: impl FnOnce(&NetworkLog) -> T) -> T {
    LOG.with_borrow(read)
}

/// A request under way. It goes into the log when it is dropped: as cancelled, unless it has ended.
pub struct PendingLogEntry(LoggedRequest);

impl PendingLogEntry {
    /// Starts timing a request. `url` must hold no signature.
    pub fn begin(method: &'static str, url: String, wanted: &WantedBytes) -> Self {
        let range = match wanted {
            WantedBytes::Range(range) => Some(range.clone()),
            _ => None,
        };
        Self(LoggedRequest {
            started_ms: now_ms(),
            method,
            url,
            range,
            outcome: RequestOutcome::Cancelled,
            bytes: 0,
            took_ms: 0,
        })
    }

    /// Records how the request ended, and how many bytes it received.
    pub fn end(&mut self, outcome: RequestOutcome, bytes: u64) {
        self.0.outcome = outcome;
        self.0.bytes = bytes;
    }
}

impl Drop for PendingLogEntry {
    fn drop(&mut self) {
        let request = LoggedRequest {
            took_ms: now_ms() - self.0.started_ms,
            ..self.0.clone()
        };
        LOG.with_borrow_mut(|log| log.add(request));

        let mut latest = LATEST_TRAFFIC.get();
        latest.requests += 1;
        latest.bytes += self.0.bytes;
        LATEST_TRAFFIC.set(latest);
        THROTTLE.with(|throttle| throttle.set(latest));
    }
}
