//! Sends a request until it gets an answer worth having.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use icesonde_core::{Cause, Problem, Result};

use crate::http::{FetchError, HttpRequest, HttpResponse};
use crate::network_diagnosis::{Service, UnansweredRequest, diagnose};
use crate::platform::Platform;
use crate::urls::origin_of;

/// The wait before each further try. Where one request in five fails, one in 400,000 fails them
/// all.
const BACK_OFF_MS: [u32; 7] = [50, 100, 200, 400, 800, 1600, 3200];
/// A host that has never answered gets fewer retries, as the cause is more likely a setting.
const FIRST_CONTACT_RETRIES: usize = 4;
const MAX_RETRY_AFTER_SECONDS: u32 = 10;
/// A smaller difference between two clocks is put down to the request's own delay.
pub(crate) const CLOCK_TOLERANCE_MS: i64 = 2 * 60 * 1000;

/// Retries requests, and remembers the server's clock and which origins have answered.
pub(crate) struct HttpClient {
    pub platform: Rc<dyn Platform>,
    clock_offset_ms: Cell<i64>,
    answered_origins: RefCell<HashSet<String>>,
}

impl HttpClient {
    /// Makes a client that takes this computer's clock for the server's, until it learns better.
    pub(crate) fn new(platform: Rc<dyn Platform>) -> Rc<Self> {
        Rc::new(Self {
            platform,
            clock_offset_ms: Cell::new(0),
            answered_origins: RefCell::default(),
        })
    }

    /// Gives the milliseconds since 1970 by the server's clock, as far as that is known.
    pub(crate) fn now_ms(&self) -> i64 {
        self.platform.now_ms() + self.clock_offset_ms.get()
    }

    /// Gives how far the server's clock is known to be ahead of this computer's.
    pub(crate) fn clock_offset_ms(&self) -> i64 {
        self.clock_offset_ms.get()
    }

    /// Adopts the server's time if it differs by more than the tolerance, and says whether it did.
    pub(crate) fn sync_clock(&self, server_ms: Option<i64>) -> bool {
        match server_ms {
            Some(server_ms) if (server_ms - self.now_ms()).abs() > CLOCK_TOLERANCE_MS => {
                self.clock_offset_ms.set(server_ms - self.platform.now_ms());
                true
            }
            _ => false,
        }
    }

    /// Sends a request that is not safe to repeat. After an error, it may still have arrived.
    pub(crate) async fn send_once(&self, request: &HttpRequest) -> Result<HttpResponse> {
        match self.platform.send(request).await {
            Ok(reply) => Ok(reply),
            Err(FetchError::Known(problem)) => Err(problem),
            Err(FetchError::NoAnswer) => {
                let detail = format!("no reply to a {} could be read", request.method.name());
                Err(Problem::new(Cause::Unreachable, detail).with_remedy(
                    "The network failed, or the server's CORS rule does not allow this method and \
                     its headers.",
                ))
            }
        }
    }

    /// Sends a request that must be safe to repeat, and retries a failure that may pass. The reply
    /// may have any status.
    pub(crate) async fn send(
        &self,
        request: &HttpRequest,
        service: Service,
    ) -> Result<HttpResponse> {
        let origin = origin_of(&request.url);
        let mut retries = 0;
        let outcome = loop {
            let outcome = self.platform.send(request).await;
            if outcome.is_ok() {
                self.answered_origins.borrow_mut().insert(origin.clone());
            }
            match self.retry_wait_ms(&outcome, retries, &origin) {
                Some(wait_ms) => self.platform.pause(wait_ms).await,
                None => break outcome,
            }
            retries += 1;
        };

        match outcome {
            Ok(reply) => Ok(reply),
            Err(FetchError::Known(problem)) => Err(problem),
            Err(FetchError::NoAnswer) => {
                let unanswered = UnansweredRequest {
                    url: &request.url,
                    service,
                    origin_has_answered: self.has_answered(&origin),
                };
                let problem = diagnose(&*self.platform, &unanswered).await;
                if problem.cause != Cause::Cors {
                    self.answered_origins.borrow_mut().remove(&origin);
                }
                Err(problem)
            }
        }
    }

    /// Gives how long to wait before another try, or `None` if this outcome is final.
    fn retry_wait_ms(
        &self,
        outcome: &std::result::Result<HttpResponse, FetchError>,
        retries: usize,
        origin: &str,
    ) -> Option<u32> {
        let back_off_ms = *BACK_OFF_MS.get(retries)?;
        match outcome {
            Ok(reply) if reply.head.is_transient() => {
                let asked_seconds = reply.head.retry_after_seconds.unwrap_or(0);
                Some(back_off_ms.max(asked_seconds.min(MAX_RETRY_AFTER_SECONDS) * 1000))
            }
            Err(FetchError::NoAnswer)
                if self.has_answered(origin) || retries < FIRST_CONTACT_RETRIES =>
            {
                Some(back_off_ms)
            }
            Err(FetchError::Known(problem)) if problem.cause == Cause::Unavailable => {
                Some(back_off_ms)
            }
            _ => None,
        }
    }

    fn has_answered(&self, origin: &str) -> bool {
        self.answered_origins.borrow().contains(origin)
    }
}
