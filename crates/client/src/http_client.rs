//! Sends a request until it gets an answer worth having.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use icesonde_core::{Cause, Problem, Result};

use crate::http::{FetchError, HttpRequest, HttpResponse};
use crate::network_diagnosis::{Service, diagnose};
use crate::platform::Platform;
use crate::urls::origin_of;

/// The wait before each further try. Where one request in five fails, one in 400,000 fails them all.
const BACK_OFF_MS: [u32; 7] = [50, 100, 200, 400, 800, 1600, 3200];
/// A host that has never answered gets fewer, as the cause is more likely a setting.
const FIRST_CONTACT_RETRIES: usize = 4;
const MAX_RETRY_AFTER_SECONDS: u32 = 10;
/// A smaller difference is put down to the request's own delay.
pub(crate) const CLOCK_TOLERANCE_MS: i64 = 2 * 60 * 1000;

pub(crate) struct HttpClient {
    pub platform: Rc<dyn Platform>,
    clock_offset_ms: Cell<i64>,
    answered_origins: RefCell<HashSet<String>>,
}

impl HttpClient {
    pub(crate) fn new(platform: Rc<dyn Platform>) -> Rc<Self> {
        Rc::new(Self {
            platform,
            clock_offset_ms: Cell::new(0),
            answered_origins: RefCell::default(),
        })
    }

    /// By the server's clock, as far as that is known.
    pub(crate) fn now_ms(&self) -> i64 {
        self.platform.now_ms() + self.clock_offset_ms.get()
    }

    pub(crate) fn clock_offset_ms(&self) -> i64 {
        self.clock_offset_ms.get()
    }

    /// Whether the server's time was news.
    pub(crate) fn sync_clock(&self, server_ms: Option<i64>) -> bool {
        let news =
            server_ms.filter(|server_ms| (server_ms - self.now_ms()).abs() > CLOCK_TOLERANCE_MS);
        news.inspect(|server_ms| self.clock_offset_ms.set(server_ms - self.platform.now_ms()))
            .is_some()
    }

    /// For a request that is not safe to repeat. After an error, it may still have arrived.
    pub(crate) async fn send_once(&self, request: &HttpRequest) -> Result<HttpResponse> {
        self.platform.send(request).await.map_err(|fault| match fault {
            FetchError::Known(problem) => problem,
            FetchError::NoAnswer => {
                Problem::new(Cause::Unreachable, format!("no reply to a {} could be read", request.method.name()))
                    .remedy("The network failed, or the server's CORS rule does not allow this method and its headers.")
            }
        })
    }

    /// The reply may have any status. Every request that comes here must be safe to repeat.
    pub(crate) async fn send(
        &self,
        request: &HttpRequest,
        service: Service,
    ) -> Result<HttpResponse> {
        let origin = origin_of(&request.url);
        let mut retries = 0;
        loop {
            let outcome = self.platform.send(request).await;
            let has_answered = self.answered_origins.borrow().contains(&origin);
            let wait = BACK_OFF_MS.get(retries).copied();
            let wait = match &outcome {
                Ok(reply) => {
                    self.answered_origins.borrow_mut().insert(origin.clone());
                    let asked = reply
                        .head
                        .retry_after_seconds
                        .unwrap_or(0)
                        .min(MAX_RETRY_AFTER_SECONDS)
                        * 1000;
                    wait.filter(|_| reply.head.is_transient())
                        .map(|wait| wait.max(asked))
                }
                Err(FetchError::NoAnswer) => {
                    wait.filter(|_| has_answered || retries < FIRST_CONTACT_RETRIES)
                }
                Err(FetchError::Known(Problem { cause, .. })) => {
                    wait.filter(|_| *cause == Cause::Unavailable)
                }
            };
            match (wait, outcome) {
                (Some(wait), _) => self.platform.pause(wait).await,
                (None, Ok(reply)) => return Ok(reply),
                (None, Err(FetchError::Known(problem))) => return Err(problem),
                (None, Err(FetchError::NoAnswer)) => {
                    let problem =
                        diagnose(&*self.platform, &request.url, service, has_answered).await;
                    if problem.cause != Cause::Cors {
                        self.answered_origins.borrow_mut().remove(&origin);
                    }
                    return Err(problem);
                }
            }
            retries += 1;
        }
    }
}
