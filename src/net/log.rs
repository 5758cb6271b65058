//! What has been read since the page loaded.

use std::cell::{Cell, RefCell};

use icesonde_client::platform::WantedBytes;
use icesonde_ui_model::network::{LoggedRequest, NetworkLog, RequestOutcome};
use leptos::prelude::*;

use crate::now_ms;
use crate::throttled::Throttled;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Traffic {
    pub requests: u64,
    pub bytes: u64,
}

thread_local! {
    static LOG: RefCell<NetworkLog> = RefCell::default();
    static TOTAL: Cell<Traffic> = Cell::default();
    static TRAFFIC: ArcRwSignal<Traffic> = ArcRwSignal::default();
    static PACED: Throttled<Traffic> = Throttled::new(|total| traffic().set(total));
}

/// Changes soon after the log does.
pub fn traffic() -> ArcRwSignal<Traffic> {
    TRAFFIC.with(Clone::clone)
}

pub fn with<T>(read: impl FnOnce(&NetworkLog) -> T) -> T {
    LOG.with_borrow(read)
}

/// Goes into the log when it is dropped: as cancelled, unless it has ended.
pub struct PendingLogEntry(LoggedRequest);

impl PendingLogEntry {
    pub fn begin(method: &'static str, url: String, want: &WantedBytes) -> Self {
        let range = if let WantedBytes::Range(range) = want {
            Some(range.clone())
        } else {
            None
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

    pub fn end(&mut self, outcome: RequestOutcome, bytes: u64) {
        (self.0.outcome, self.0.bytes) = (outcome, bytes);
    }
}

impl Drop for PendingLogEntry {
    fn drop(&mut self) {
        LOG.with_borrow_mut(|log| {
            log.add(LoggedRequest {
                took_ms: now_ms() - self.0.started_ms,
                ..self.0.clone()
            })
        });
        TOTAL.set(Traffic {
            requests: TOTAL.get().requests + 1,
            bytes: TOTAL.get().bytes + self.0.bytes,
        });
        PACED.with(|paced| paced.set(TOTAL.get()));
    }
}
