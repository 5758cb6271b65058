//! Sends a request until it gets an answer worth having.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use icesonde_core::{Cause, Problem, Result};

use crate::http::{
    FetchError, HttpMethod, HttpRequest, HttpResponse, MAX_SILENCE_SECONDS, stall_problem,
};
use crate::network_diagnosis::{Service, UnansweredRequest, diagnose};
use crate::platform::Platform;
use crate::s3::SignaturePlacement;
use crate::urls::origin_of;

/// The wait before each further try. Where one request in five fails, one in 400,000 fails them
/// all.
const BACK_OFF_MS: [u32; 7] = [50, 100, 200, 400, 800, 1600, 3200];
/// A host that has never answered gets fewer retries, as the cause is more likely a setting.
const FIRST_CONTACT_RETRIES: usize = 4;
/// One request waits no longer than this in all, whatever `Retry-After` asks for.
const MAX_TOTAL_WAIT_MS: u32 = 70_000;
/// The user is told of a request that has stalled, or has had to wait this long in all.
const REPORTED_WAIT_MS: u32 = 3000;
/// How long each try of a read from a store may stall. A store answers at once or not at all.
const STORE_SILENCE_SECONDS: [u32; 3] = [7, 15, MAX_SILENCE_SECONDS];
/// A smaller difference between two clocks is put down to the request's own delay. It is less than
/// the time by which a signature is dated back.
const SYNC_TOLERANCE_MS: i64 = 20 * 1000;

/// Retries requests, and remembers what it has learnt of their servers.
pub(crate) struct HttpClient {
    pub platform: Rc<dyn Platform>,
    clock_offset_ms: Cell<i64>,
    /// The origins from which a reply has been read, each with whether it still seems to be up.
    answered_origins: RefCell<HashMap<String, bool>>,
    /// Where each bucket has been seen to take a signature.
    pub accepted_placements: RefCell<HashMap<String, SignaturePlacement>>,
}

impl HttpClient {
    /// Makes a client that takes this computer's clock for the server's, until it learns better.
    pub(crate) fn new(platform: Rc<dyn Platform>) -> Rc<Self> {
        Rc::new(Self {
            platform,
            clock_offset_ms: Cell::new(0),
            answered_origins: RefCell::default(),
            accepted_placements: RefCell::default(),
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
            Some(server_ms) if (server_ms - self.now_ms()).abs() > SYNC_TOLERANCE_MS => {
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
            Err(FetchError::Stalled(seconds)) => Err(stall_problem(seconds)),
            Err(FetchError::NoAnswer) => {
                let detail = format!(
                    "no response to a {} request could be read",
                    request.method.name()
                );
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
        let mut request = Cow::Borrowed(request);
        let mut silences = silence_limits(&request, service).iter();
        let mut is_stalled = true;
        let mut retries = 0;
        let mut waited_ms: u32 = 0;
        let mut notice = None;
        let outcome = loop {
            if is_stalled && let Some(seconds) = silences.next() {
                request.to_mut().silence_seconds = Some(*seconds);
            }
            let outcome = self.platform.send(&request).await;
            if outcome.is_ok() {
                self.answered_origins
                    .borrow_mut()
                    .insert(origin.clone(), true);
            }
            is_stalled = matches!(outcome, Err(FetchError::Stalled(_)));
            if is_stalled && silences.len() == 0 {
                break outcome;
            }
            let Some(wait_ms) = self.retry_wait_ms(&outcome, retries, &origin) else {
                break outcome;
            };
            waited_ms = waited_ms.saturating_add(wait_ms);
            if waited_ms > MAX_TOTAL_WAIT_MS {
                break outcome;
            }
            if notice.is_none() && (is_stalled || waited_ms >= REPORTED_WAIT_MS) {
                notice = self
                    .platform
                    .report_outage(&failure_text(&origin, &outcome));
            }
            self.platform.pause(wait_ms).await;
            retries += 1;
        };

        match outcome {
            Ok(reply) => Ok(reply),
            Err(FetchError::Known(problem)) => Err(problem),
            Err(FetchError::Stalled(seconds)) => Err(stall_problem(seconds)),
            Err(FetchError::NoAnswer) => self.explain_no_answer(&request, service).await,
        }
    }

    /// Finds out why a request got no answer. It gives a reply after all if the server has come back.
    async fn explain_no_answer(
        &self,
        request: &HttpRequest,
        service: Service,
    ) -> Result<HttpResponse> {
        let origin = origin_of(&request.url);
        let origin_has_answered = self.answered_origins.borrow().contains_key(&origin);
        let unanswered = UnansweredRequest {
            url: &request.url,
            service,
            origin_has_answered,
        };
        let problem = diagnose(&*self.platform, &unanswered).await;
        if !origin_has_answered {
            return Err(problem);
        }

        // The probe cannot tell CORS from a server that came back just after the last try.
        let is_up = problem.cause == Cause::Cors;
        self.answered_origins.borrow_mut().insert(origin, is_up);
        if is_up && let Ok(reply) = self.platform.send(request).await {
            return Ok(reply);
        }
        Err(problem)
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
                Some(back_off_ms.max(asked_seconds.saturating_mul(1000)))
            }
            Err(FetchError::NoAnswer)
                if self.has_answered(origin) || retries < FIRST_CONTACT_RETRIES =>
            {
                Some(back_off_ms)
            }
            Err(FetchError::Stalled(_)) => Some(back_off_ms),
            Err(FetchError::Known(problem)) if problem.cause == Cause::Unavailable => {
                Some(back_off_ms)
            }
            _ => None,
        }
    }

    /// Whether a reply from this origin has been read, and it has not been found down since.
    pub(crate) fn has_answered(&self, origin: &str) -> bool {
        self.answered_origins.borrow().get(origin) == Some(&true)
    }
}

/// Gives how long each try may stall. With none, a request has one try, of the longest silence.
fn silence_limits(request: &HttpRequest, service: Service) -> &'static [u32] {
    match service {
        _ if request.method != HttpMethod::Get => &[],
        Service::S3 | Service::OtherStore | Service::Web => &STORE_SILENCE_SECONDS,
        _ => &[MAX_SILENCE_SECONDS; 2],
    }
}

/// Says how a try failed, as a clause. It holds no path, so that it is the same for every file.
fn failure_text(origin: &str, outcome: &std::result::Result<HttpResponse, FetchError>) -> String {
    match outcome {
        Ok(reply) => format!("{origin} answers with HTTP {}", reply.head.status),
        Err(FetchError::Stalled(_) | FetchError::NoAnswer) => format!("{origin} does not answer"),
        Err(FetchError::Known(problem)) => format!("at {origin}, {}", problem.detail),
    }
}
